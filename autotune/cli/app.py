"""The commands, gathered into one Typer application."""

import typer

from . import catalogue, collect, distil, explain, patch, serving, store, tilings, tuning

app = typer.Typer(
    help="Tune the tilings of Ascend NPU operators without a chip. Times are simulated unless marked measured.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("tune", help="Search for better tilings and store them. Skips what is stored.")(tuning.tune)
app.command("compare", help="Rank the vendor's tilings against the tuned ones. Tunes what is missing.")(tuning.tune)
for command in (
    explain.explain,
    distil.distil,
    serving.lookup,
    serving.export,
    patch.patch,
    collect.collect,
    tilings.rule,
    tilings.check,
    tilings.simulate,
    tilings.problems,
    catalogue.calibrate,
    catalogue.ops,
    catalogue.platforms,
):
    app.command()(command)
app.add_typer(store.app, name="db")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("tiletune"))
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Print the version."),
) -> None:
    pass

"""The command line. Exit status: 0 if every problem was served, 1 if one was not, 2 for a wrong call or file."""

import io
import os
import sys

import typer

from ...tiling.errors import TiletuneError
from . import catalogue, serving, store, tilings, tuning
from .output import say

app = typer.Typer(
    help="Tune the tilings of Ascend NPU operators without a chip. Times are simulated unless marked measured.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("tune", help="Search for better tilings and store them. Skips what is stored.")(tuning.tune)
app.command("compare", help="Rank the vendor's tilings against the tuned ones. Tunes what is missing.")(tuning.tune)
for command in (
    serving.lookup,
    serving.export,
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


def main() -> None:
    # Our matrices are tiny, and idle BLAS threads would only take cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tiletune")
    except TiletuneError as error:
        say(f"error: {error}")
        sys.exit(2)

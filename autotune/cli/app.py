"""The commands, gathered into one Typer application."""

from importlib import import_module

import typer

# Each command's module, in the order of `--help`.
_MODULES = {
    "tune": "tuning",
    "compare": "tuning",
    "explain": "explain",
    "distil": "distil",
    "lookup": "serving",
    "export": "export",
    "patch": "patch",
    "collect": "collect",
    "rule": "tilings",
    "check": "tilings",
    "simulate": "tilings",
    "problems": "tilings",
    "calibrate": "catalogue",
    "ops": "catalogue",
    "platforms": "catalogue",
    "db": "store",
}
_JOBS = {
    "tune": "Search for better tilings and store them. Skips what is stored.",
    "compare": "Rank the vendor's tilings against the tuned ones. Tunes what is missing.",
}


def application(first_word: str = "") -> typer.Typer:
    """Where the first word names a command, only that one is loaded, which keeps a cold `lookup` quick."""
    app = typer.Typer(
        help="Tune the tilings of Ascend NPU operators without a chip. Times are simulated unless marked measured.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in [first_word] if first_word in _MODULES else _MODULES:
        module = import_module(f".{_MODULES[name]}", __package__)
        if name == "db":
            app.add_typer(module.app, name=name)
        else:
            app.command(name, help=_JOBS.get(name))(module.tune if name in _JOBS else getattr(module, name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("tiletune"))
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Print the version."),
) -> None:
    pass

"""The commands, gathered into one group."""

import sys
from importlib import import_module
from typing import Any

import rich_click as click

# Each command's module, in the order of `--help`.
_MODULES = {
    "tune": "tuning",
    "compare": "tuning",
    "explain": "explain",
    "distil": "distil",
    "lookup": "lookup",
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


class _Group(click.RichGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)  # unsorted

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which says that a problem failed
            sys.exit(130)


def application(first_word: str = "") -> click.Group:
    """Where the first word names a command, only that one is loaded, which keeps a cold `lookup` quick."""
    names = [first_word] if first_word in _MODULES else _MODULES
    group = _Group(
        commands=[getattr(import_module(f".{_MODULES[name]}", __package__), name) for name in names],
        help="Tune the tilings of Ascend NPU operators without a chip. Times are simulated unless marked measured.",
    )
    return click.version_option(package_name="tiletune", message="%(version)s", help="Print the version.")(group)

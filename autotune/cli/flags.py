"""The flags that several commands share, and the way to hand a group of flags to a command as one value."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import rich_click as click

from ...tiling import registry
from ..options import HELP

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]


def together(*flags: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, flag: flag(inner), reversed(flags), command)


def gathered(name: str, gather: Callable[..., object], **flags: Decorator) -> Decorator:
    """The values of `flags` go to `gather`. The command receives what that returns, as its parameter `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**values: Any) -> None:
            command(**{name: gather(**{flag: values.pop(flag) for flag in flags})}, **values)

        return together(*flags.values())(gathering)

    return decorate


def _declare(context: click.Context, flag: click.Parameter, paths: tuple[str, ...]) -> None:
    for path in paths:
        registry.declare_any(path)


db_flag = click.option("--db", help="The store: a path or a database URL. Default: TILETUNE_DB, else a per-user file.")
json_flag = click.option("--json", is_flag=True, help="Print JSON Lines, and nothing else.")
kernel_flag = click.option(
    "--kernel",
    multiple=True,
    callback=_declare,
    expose_value=False,
    panel="Problems",
    help="A folder of operators' source, or a TOML file that declares a kernel. Repeatable.",
)
limit_flags = together(
    click.option("--same-key", is_flag=True, help=HELP["same_key"]),
    click.option("--same-bits/--no-same-bits", default=True, show_default=True, help=HELP["same_bits"]),
    click.option("--max-cores", type=int, help=HELP["max_cores"]),
)

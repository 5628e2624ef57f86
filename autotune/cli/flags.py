"""The flags that several commands share, and the way to hand a group of flags to a command as one value."""

import functools
from collections.abc import Callable
from dataclasses import Field
from typing import Any, TypeAlias, get_args

import rich_click as click

from ...db.record import Verified
from ...tiling import registry
from ..options import SamplerName, option_fields

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]

# How the options that are not plain values are typed: the flag, and what it takes.
_SPELLINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "same_bits": ("--same-bits/--no-same-bits", {}),
    "sampler": ("--sampler", {"type": click.Choice(get_args(SamplerName)), "help": "What proposes the trials."}),
    "verify": ("--verify", {"type": click.Choice(get_args(Verified))}),
    "pins": ("--pin", {"multiple": True, "help": "KNOB=VALUE: only tilings whose knob has this value. Repeatable."}),
    "offers": (
        "--offer",
        {
            "multiple": True,
            "help": "Your own candidate: [TEMPLATE:]KNOB=VALUE,..., or a file of lines as `check` takes. Repeatable.",
        },
    ),
}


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


def option_flag(option: Field[Any], in_panel: bool = True) -> Decorator:
    """The flag of a field of `JobOptions`. `in_panel` lists it under its group's heading in `--help`."""
    flag, settings = _SPELLINGS.get(option.name, (f"--{option.name.replace('_', '-')}", {}))
    about = option.metadata
    usual = {"help": about["help"], "panel": about["group"] if in_panel else None, "show_default": True}
    if not settings.get("multiple"):
        kind = next((kind for kind in (bool, int, float) if option.type in (kind, kind | None)), str)
        usual |= {"type": kind, "is_flag": kind is bool, "default": about["default"]}
    return click.option(flag, option.name, **usual | settings)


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
    *(option_flag(option, in_panel=False) for option in option_fields("same_key", "same_bits", "max_cores"))
)

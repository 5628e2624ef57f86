"""The flags of `tune`, made from the fields of `JobOptions`, for every command that searches."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import Field
from typing import Annotated, Any, NamedTuple

import typer

from ...tiling.errors import InputError
from ..api.given import option_fields
from ..options import JobOptions, SamplerName, spells_a_tiling
from ..workload import read
from .inputs import Command, with_flags


def assignments(flag: str, texts: list[str] | None) -> dict[str, int]:
    """Read the values of a repeatable flag, each of which is NAME=NUMBER, or several of these with commas between."""
    found: dict[str, int] = {}
    for part in ",".join(texts or ()).replace(" =", "=").replace("= ", "=").replace(",", " ").split():
        name, _, value = part.partition("=")
        if not (name and value.isdecimal() and len(value) < 20):
            raise InputError(f"{flag} takes NAME=NUMBER, as in {flag} cores=32, not {part[:40]!r}")
        if found.setdefault(name, int(value)) != int(value):
            raise InputError(f"{flag} gives {name} two values")
    return found


def _offers(texts: list[str] | None) -> list[Mapping[str, Any]]:
    """Each is knobs, perhaps after a template's name and a colon, or else a file with a tiling on each line."""
    offers: list[Mapping[str, Any]] = []
    for text in texts or ():
        if "=" in text and not os.path.exists(text):  # noqa: PTH110 (`Path` would raise on a very long text)
            template, _, knobs = text.rpartition(":")
            offers.append({"template": template.strip(), "knobs": assignments("--offer", [knobs])})
            continue
        for entry in read([text]).entries:
            best = entry.row.get("best")  # as `tune --json` prints it
            row = {**entry.row, **best} if isinstance(best, Mapping) else entry.row
            if not spells_a_tiling(row):
                raise InputError(f"{entry.where}: {entry.error or 'an offer needs knobs, or a tiling'}")
            offers.append(row)
    return offers


class _Spelling(NamedTuple):
    """How an option that is not a plain value is typed."""

    flag: str
    annotation: Any
    help: str | None = None
    read: Callable[[Any], Any] = lambda value: value


_SPELLINGS = {
    "same_bits": _Spelling("--same-bits/--no-same-bits", bool),
    "sampler": _Spelling("--sampler", SamplerName, "What proposes the trials."),
    "storage": _Spelling("--storage", str | None),
    "pins": _Spelling(
        "--pin",
        list[str] | None,
        "KNOB=VALUE: only tilings whose knob has this value. Repeatable.",
        functools.partial(assignments, "--pin"),
    ),
    "offers": _Spelling(
        "--offer",
        list[str] | None,
        "A candidate of your own: [TEMPLATE:]KNOB=VALUE,..., or a file of lines as `check` takes. Repeatable.",
        _offers,
    ),
}


def takes_options(*names: str) -> Callable[[Command], Command]:
    """Give a command the flags of the named options, or else of all. It receives them as its parameter `options`."""

    def gather(**flags: Any) -> JobOptions:
        return JobOptions(**flags | {name: _SPELLINGS[name].read(flags[name]) for name in _SPELLINGS if name in flags})

    flags = [_flag(option) for option in option_fields(*names) if option.name != "callbacks"]  # only Python has those
    gather.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return functools.partial(with_flags, "options", gather)


def _flag(option: Field[Any]) -> inspect.Parameter:
    spelling = _SPELLINGS.get(option.name) or _Spelling(f"--{option.name.replace('_', '-')}", option.type)
    about = option.metadata
    default = about["default"] if isinstance(about["default"], int | float | str) else None
    flag = typer.Option(spelling.flag, help=spelling.help or about["help"], rich_help_panel=about["group"])
    annotation = Annotated[spelling.annotation, flag]  # type: ignore[name-defined]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

"""The flags of `tune`, made from the fields of `JobOptions`, for every command that searches."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import Field
from typing import Any, get_args

import rich_click as click

from ...db.record import Verified
from ...tiling.errors import InputError
from ..api.given import option_fields
from ..options import JobOptions, SamplerName, spells_a_tiling
from ..workload import read
from .flags import Decorator, gathered


def assignments(flag: str, texts: Sequence[str]) -> dict[str, int]:
    """Read the values of a repeatable flag, each of which is NAME=NUMBER, or several of these with commas between."""
    found: dict[str, int] = {}
    for part in ",".join(texts).replace(" =", "=").replace("= ", "=").replace(",", " ").split():
        name, _, value = part.partition("=")
        if not (name and value.isdecimal() and len(value) < 20):
            raise InputError(f"{flag} takes NAME=NUMBER, as in {flag} cores=32, not {part[:40]!r}")
        if found.setdefault(name, int(value)) != int(value):
            raise InputError(f"{flag} gives {name} two values")
    return found


def _offers(texts: Sequence[str]) -> list[Mapping[str, Any]]:
    """Each is knobs, perhaps after a template's name and a colon, or else a file with a tiling on each line."""
    offers: list[Mapping[str, Any]] = []
    for text in texts:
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


# How the options that are not plain values are typed: the flag, and what it takes.
_SPELLINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "same_bits": ("--same-bits/--no-same-bits", {}),
    "sampler": ("--sampler", {"type": click.Choice(get_args(SamplerName)), "help": "What proposes the trials."}),
    "verify": ("--verify", {"type": click.Choice(get_args(Verified))}),
    "pins": ("--pin", {"help": "KNOB=VALUE: only tilings whose knob has this value. Repeatable."}),
    "offers": (
        "--offer",
        {"help": "Your own candidate: [TEMPLATE:]KNOB=VALUE,..., or a file of lines as `check` takes. Repeatable."},
    ),
}


def takes_options(*names: str) -> Decorator:
    """Give a command the flags of the named options, or else of all. It receives them as its parameter `options`."""

    def gather(pins: Sequence[str], offers: Sequence[str] = (), **plain: Any) -> JobOptions:
        return JobOptions(pins=assignments("--pin", pins), offers=_offers(offers), **plain)

    options = (option for option in option_fields(*names) if option.name != "callbacks")  # only Python has those
    return gathered("options", gather, **{option.name: _flag(option) for option in options})


def _flag(option: Field[Any]) -> Decorator:
    flag, settings = _SPELLINGS.get(option.name, (f"--{option.name.replace('_', '-')}", {}))
    usual = {"help": option.metadata["help"], "panel": option.metadata["group"], "show_default": True}
    if option.name in ("pins", "offers"):
        usual["multiple"] = True
    else:
        kind = next((kind for kind in (bool, int, float) if option.type in (kind, kind | None)), str)
        usual |= {"type": kind, "is_flag": kind is bool, "default": option.metadata["default"]}
    return click.option(flag, option.name, **usual | settings)

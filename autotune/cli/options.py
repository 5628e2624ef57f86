"""The flags of `tune`, made from the fields of `JobOptions`, for every command that searches."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...tiling.errors import InputError
from ..options import JobOptions, option_fields, spells_a_tiling
from ..workload import read
from .flags import Decorator, gathered, option_flag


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


def takes_options(*names: str) -> Decorator:
    """Give a command the flags of the named options, or else of all. It receives them as its parameter `options`."""

    def gather(pins: Sequence[str], offers: Sequence[str] = (), **plain: Any) -> JobOptions:
        return JobOptions(pins=assignments("--pin", pins), offers=_offers(offers), **plain)

    options = (option for option in option_fields(*names) if option.name != "callbacks")  # only Python has those
    return gathered("options", gather, **{option.name: option_flag(option) for option in options})

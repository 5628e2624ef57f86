"""Which of two entries under one primary key stands.

The choice is commutative, associative and idempotent, so a merge gives the same store in any order.
"""

import json
from dataclasses import replace
from typing import Any, TypeVar, get_args

from .record import Admission, Details, DeviceRun, Entry, Record

E = TypeVar("E", bound=Entry)


def standing(first: E, second: E) -> E:
    """Of simulated records the faster, and of everything else the newer: a device's latest word is the truth."""
    winner = max(first, second, key=_rank)
    if isinstance(first, Record) and isinstance(second, Record) and first.stamp.evidence == "simulated":
        assert isinstance(winner, Record)
        both = first.details, second.details
        searches = sorted({tuple(search) for details in both for search in details.get("searches", ())})
        # Whichever search found the winner, none of these found a better one.
        effort: Details = {**winner.details, "timed_out": all(details.get("timed_out") for details in both)}
        if searches:
            effort["searches"] = [list(search) for search in searches]
        return replace(winner, details=effort)
    return winner


def _rank(entry: Entry) -> tuple[Any, ...]:
    """The higher wins. Every field takes part but those of a simulated record that `standing` merges."""
    if isinstance(entry, DeviceRun):
        return entry.created, entry.failure, _text(entry)  # at the same instant, a failure wins
    if not isinstance(entry, Record):
        return entry.created, _text(entry)
    trust = -get_args(Admission).index(entry.admission)
    if entry.stamp.evidence == "measured":
        return entry.created, trust, _text(entry)
    untimed = replace(entry, details={**entry.details, "timed_out": False, "searches": ()})
    return -entry.time_us, [-byte for byte in entry.data], trust, entry.created, _text(untimed)


def _text(entry: Entry) -> str:
    return json.dumps(vars(entry), default=bytes.hex, sort_keys=True)

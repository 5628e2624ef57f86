"""Which of two entries under one primary key stands.

The choice is commutative, associative and idempotent, so a merge gives the same store in any order.
"""

import json
from dataclasses import replace
from typing import Any, TypeVar, get_args

from .record import Admission, DeviceRun, Entry, Record

E = TypeVar("E", bound=Entry)


def standing(first: E, second: E) -> E:
    """Of simulated records the faster, and of everything else the newer: a device's latest word is the truth."""
    winner = max(first, second, key=_rank)
    if isinstance(first, Record) and isinstance(second, Record) and first.stamp.evidence == "simulated":
        assert isinstance(winner, Record)
        finished = not all(record.details.get("timed_out") for record in (first, second))
        if finished and winner.details.get("timed_out"):  # a hurried search was lucky: a whole one found no better
            return replace(winner, details={**winner.details, "timed_out": False})
    return winner


def _rank(entry: Entry) -> tuple[Any, ...]:
    """The higher wins. Every field takes part but a simulated record's `timed_out`, which `standing` settles."""
    if isinstance(entry, DeviceRun):
        return entry.created, entry.failure, _text(entry)  # at the same instant, a failure wins
    if not isinstance(entry, Record):
        return entry.created, _text(entry)
    trust = -get_args(Admission).index(entry.admission)
    if entry.stamp.evidence == "measured":
        return entry.created, trust, _text(entry)
    untimed = replace(entry, details={**entry.details, "timed_out": False})
    return -entry.time_us, [-byte for byte in entry.data], trust, entry.created, _text(untimed)


def _text(entry: Entry) -> str:
    return json.dumps(vars(entry), default=bytes.hex, sort_keys=True)

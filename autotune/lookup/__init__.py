"""Serve a tiling from the store. It never writes, and an exact hit loads neither numba nor Optuna."""

import os
from collections.abc import Mapping
from time import monotonic
from typing import Any, NamedTuple

from ...db.location import Db, Location, locate
from ...db.reader import Reader, open_reader
from ...db.record import Record
from ...tiling.case import Case, resolve
from ...tiling.errors import ProblemError
from ...tiling.problem import Problem
from ..records import by_preference, key_of, policy_note, staleness, tiling_of
from ..results import Found

FRESH_SECONDS = 1.0  # an answer is repeated for this long before the store is asked again
NEIGHBOURS = 3
_MOST_ANSWERS = 20_000


class _Answer(NamedTuple):
    found: Found
    fresh_until: float
    basis: object  # what it was made from


_readers: dict[Location, Reader] = {}
_answers: dict[object, _Answer] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_readers.clear)  # connections do not survive a fork


def forget() -> None:
    """Drop the remembered answers, after this process has changed a store or an operator."""
    _answers.clear()


def lookup(
    problem: Problem | Mapping[str, Any], db: Db = None, *, same_key: bool = False, nearest: bool = True
) -> Found:
    """The stored tiling for a problem; else one adapted from the nearest stored shapes; else the vendor's.

    `same_key` serves only tilings with the vendor's key. With `nearest=False` a miss gives the vendor's tiling.
    """
    asked = repr(problem if type(problem) is dict or not isinstance(problem, Mapping) else dict(problem))
    question = asked, db or os.environ.get("TILETUNE_DB"), same_key, nearest
    answer = _answers.get(question)
    if answer and monotonic() < answer.fresh_until:
        return answer.found
    case, reader = resolve(Problem.of(problem)), _reader(db)
    found, basis = _stored(case, reader.get(key_of(case)), same_key), None
    if found is None:
        neighbours = reader.neighbours(key_of(case), NEIGHBOURS) if nearest else None
        basis = case.platform, case.operator.revision, neighbours
        if answer and answer.basis == basis:
            found = answer.found
        else:
            from .borrow import borrow

            found = borrow(case, neighbours, same_key)
    if len(_answers) >= _MOST_ANSWERS:
        forget()
    _answers[question] = _Answer(found, monotonic() + FRESH_SECONDS, basis)
    return found


def _reader(db: Db) -> Reader:
    location = locate(db)
    if location not in _readers:
        _readers[location] = open_reader(location)
    return _readers[location]


def _stored(case: Case, records: list[Record], same_key: bool) -> Found | None:
    for record in by_preference(case, records, same_key):
        stale = staleness(case, record)
        if stale and not _still_safe(case, record):
            continue
        notes = policy_note(case, record, same_key), stale and f"stale, from {stale}: checked again; tune to refresh it"
        return Found(
            case.problem,
            "tuned",
            tiling_of(case, record),
            evidence=record.stamp.evidence,
            speedup=record.rule_time_us / record.time_us,
            stale=bool(stale),
            unconfirmed=tuple(record.details.get("unconfirmed", ())),
            notes=tuple(filter(None, notes)),
        )
    return None


def _still_safe(case: Case, record: Record) -> bool:
    from ...kernels.check import harm
    from ..options import default_verification

    try:
        return harm(case, tiling_of(case, record), default_verification(case.form)) is None
    except ProblemError:
        return False

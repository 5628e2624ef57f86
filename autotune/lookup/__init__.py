"""Serve a tiling from the store. It never writes, and an exact hit loads neither numba nor Optuna."""

import os
from collections.abc import Mapping
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

from ...db.location import Db, Location, locate
from ...db.reader import Reader, open_reader
from ...tiling.case import Case, resolve
from ...tiling.errors import ProblemError
from ...tiling.problem import Problem
from ..options import NEIGHBOURS, Options
from ..records import key_of
from ..records.select import Usable, held_for, judged, notes, request
from ..results import Found, backing_of
from ..workload.bank import with_installed

FRESH_SECONDS = 1.0  # an answer is repeated for this long before the store is asked again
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
    problem: Problem | Mapping[str, Any],
    db: Db = None,
    *,
    same_key: bool = False,
    nearest: bool = True,
    same_bits: bool = True,
    max_cores: int | None = None,
) -> Found:
    """The stored tiling; else a distilled rule's; else one adapted from the nearest stored shapes; else the vendor's.

    `same_key`, `same_bits` and `max_cores` admit only the tilings that they would in `tune`. With `nearest=False`
    nothing is adapted.
    """
    asked = repr(problem if type(problem) is dict or not isinstance(problem, Mapping) else dict(problem))
    question = asked, db or os.environ.get("TILETUNE_DB"), same_key, nearest, same_bits, max_cores
    answer = _answers.get(question)
    if not answer or monotonic() >= answer.fresh_until:
        wanted = request(same_key, same_bits, max_cores)
        answer = _answer(with_installed(resolve(Problem.of(problem))), _reader(db), wanted, nearest, answer)
        if len(_answers) >= _MOST_ANSWERS:
            forget()
        _answers[question] = answer
    return answer.found


def find(case: Case, db: Db, wanted: Options, nearest: bool) -> Found:
    """`lookup` for a case that is already resolved. It remembers nothing."""
    return _answer(case, _reader(db), wanted, nearest, None).found


def _answer(case: Case, reader: Reader, wanted: Options, nearest: bool, earlier: _Answer | None) -> _Answer:
    key = key_of(case)
    held = held_for(reader, case)
    passed_over = [f"a damaged record was passed over: {row.why}" for row in held.damaged]
    for verdict in judged(case, held, wanted):
        if isinstance(verdict, Usable):
            return _Answer(_tuned(case, verdict, wanted, passed_over), monotonic() + FRESH_SECONDS, None)
        passed_over.append(f"a stored tiling {verdict.why}")

    neighbours = reader.neighbours(key, NEIGHBOURS) if nearest else None
    rules = reader.rules(key.op, key.platform)
    basis = case.platform, case.operator.revision, held, rules, neighbours
    if earlier and earlier.basis == basis:
        return earlier._replace(fresh_until=monotonic() + FRESH_SECONDS)
    from .distilled import from_rules

    wanted, found = replace(wanted, withdrawn=frozenset(held.withdrawn)), None
    try:
        found = from_rules(case, rules, wanted)
    except ProblemError as error:
        passed_over.append(f"a distilled rule was passed over: {error}")
    if found is None:
        from .borrow import borrow

        # Where a device has failed a tiling, none is guessed from the neighbours.
        found = borrow(case, () if neighbours and held.withdrawn else neighbours, wanted)
    found = replace(found, notes=(*found.notes, *dict.fromkeys(passed_over)))
    return _Answer(found, monotonic() + FRESH_SECONDS, basis)


def _reader(db: Db) -> Reader:
    location = locate(db)
    if location not in _readers:
        _readers[location] = open_reader(location)
    return _readers[location]


def _tuned(case: Case, usable: Usable, wanted: Options, passed_over: list[str]) -> Found:
    record = usable.record
    stale = [f"stale, from {usable.stale}: checked again; tune to refresh it"] if usable.stale else []
    return Found(
        case.problem,
        "tuned",
        usable.tiling,
        speedup=record.speedup,
        stale=bool(stale),
        notes=(*notes(case, record, wanted), *stale, *dict.fromkeys(passed_over)),
        **vars(backing_of(case, record, usable.tiling)),
    )

"""Serve a tiling from the store. It never writes, and an exact hit loads neither numba nor Optuna."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...db.location import Db, Location, locate
from ...db.reader import Reader, open_reader
from ...tiling.case import Case, resolve
from ...tiling.problem import Problem
from ..options import NEIGHBOURS, Options
from ..records import key_of
from ..records.gate import record_bit_change
from ..records.select import Usable, judged, notes, request
from ..results import Found, backing_of

_MOST_MISSES = 20_000

_readers: dict[Location, Reader] = {}
_misses: dict[str, tuple[object, Found]] = {}  # by request: what its answer was made from, and that answer
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_readers.clear)  # connections do not survive a fork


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
    return find(_resolved(problem), db, request(same_key, same_bits, max_cores), nearest)


def _resolved(problem: Problem | Mapping[str, Any]) -> Case:
    case = resolve(Problem.of(problem))
    if case.operator.deployment.bank is None:
        return case
    from ..workload.bank.installed import InstalledBank  # loads the readers of workloads

    return InstalledBank().applied_to(case)


def find(case: Case, db: Db, wanted: Options, nearest: bool) -> Found:
    """`lookup` for a case that is already resolved. Every call reads the store, so a withdrawal holds at once."""
    reader, key = _reader(db), key_of(case)
    held = reader.held(key)
    passed_over = [f"a damaged record was passed over: {row.why}" for row in held.damaged]
    for verdict in judged(case, held, wanted):
        if isinstance(verdict, Usable):
            return _tuned(case, verdict, wanted, passed_over)
        passed_over.append(f"a stored tiling {verdict.why}")

    neighbours = reader.neighbours(key, NEIGHBOURS) if nearest else None
    rules = reader.rules(key.op, key.platform)
    asked, basis = repr((case.problem, wanted)), (case.platform, case.operator.revision, held, rules, neighbours)
    if asked not in _misses or _misses[asked][0] != basis:  # a miss runs the simulator, so its answer is kept
        from .missed import answer

        if len(_misses) >= _MOST_MISSES:
            _misses.clear()
        wanted = replace(wanted, withdrawn=frozenset(held.withdrawn))
        _misses[asked] = basis, answer(case, rules, neighbours, wanted)
    found = _misses[asked][1]
    return replace(found, notes=(*found.notes, *dict.fromkeys(passed_over)))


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
        **vars(backing_of(record, record_bit_change(case, record, usable.tiling))),
    )

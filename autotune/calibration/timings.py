"""Read measured times: JSON Lines of problems with `time_us`, or the measured records of a store or its export."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from ...db.interchange import read_records
from ...db.location import locate
from ...kernels.isa import Fault
from ...kernels.program import unroll
from ...kernels.timing import Schedule
from ...tiling.case import Case, resolve
from ...tiling.errors import InputError, ProblemError
from ..workload import Entry, expand, read

_NOT_MODELLED = ("l2_bypass", "variant", "simt")  # attributes that mark a row as another kernel than ours
_DIRTY_L2 = "back_to_back"


class Timing(NamedTuple):
    case: Case
    schedule: Schedule
    dirty_l2: bool
    measured_us: float
    group: str  # rows of one group are one kernel and shape under several tilings


def read_timings(source: str | PathLike[str], platform: str | None) -> tuple[list[Timing], dict[str, int]]:
    """The usable rows, and how many were skipped for each cause."""
    timings, skipped = [], Counter[str]()
    for entry in _measured(source) if _holds_records(source) else read([source], platform).entries:
        if entry.problem is None:
            raise InputError(f"{entry.where}: {entry.error}")
        measured = entry.row.get("time_us")
        if type(measured) not in (int, float) or not 0 < measured < math.inf:  # type: ignore[operator]
            raise InputError(f"{entry.where}: time_us must be a positive number of microseconds, not {measured!r}")
        try:
            timings.append(_timing(entry))
        except (ProblemError, Fault) as error:
            skipped[str(error).split(". ")[0]] += 1
    if not timings:
        causes = "".join(f"; {count} skipped: {cause}" for cause, count in skipped.items())
        raise InputError(f"{locate(source)}: no measured time that can be simulated{causes}")
    return timings, dict(skipped)


def _timing(entry: Entry) -> Timing:
    assert entry.problem
    row, attrs = dict(entry.row), entry.problem.attrs
    if other := [name for name in _NOT_MODELLED if attrs.get(name)]:
        raise ProblemError(f"{other[0]} marks a kernel that is not modelled")
    if isinstance(row.get("knobs"), Mapping):
        row["knobs"] = {name: value for name, value in row["knobs"].items() if name != "burst_bytes"}
    plain = {name: value for name, value in attrs.items() if name != _DIRTY_L2}
    case = resolve(entry.problem.parse(entry.problem.to_json() | {"attrs": plain}))
    schedule = Schedule(unroll(case, case.tiling_in(row)))
    return Timing(
        case, schedule, bool(attrs.get(_DIRTY_L2)), float(row["time_us"]), str(row.get("group") or entry.where)
    )


def _holds_records(source: str | PathLike[str]) -> bool:
    if "://" in fspath(source):
        return True
    try:
        with Path(source).open("rb") as file:
            head = file.read(256)
    except OSError:
        return False  # the readers say why
    return head.startswith(b"SQLite format 3") or b'"tiletune-records"' in head


def _measured(source: str | PathLike[str]) -> Iterator[Entry]:
    for number, record in enumerate(read_records(source), 1):
        rows: list[dict[str, Any]] = record.details.get("measurements", [])
        for row in rows:
            yield from expand(
                record.problem | row | {"group": repr(record.key)}, f"{locate(source)}: record {number}", None
            )

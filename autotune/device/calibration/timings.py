"""Read measured times: a profile, JSON Lines of problems with `time_us`, or the measured records of a store."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....db.interchange import read_records
from ....db.location import locate
from ....kernels.lang.isa import LOAD, STORE, Fault
from ....kernels.sim.timing import Schedule, Simulation
from ....tiling.case import Case, resolve
from ....tiling.errors import InputError, ProblemError
from ....tiling.operator import Tiling
from ....tiling.platform import Platform
from ....tiling.problem import Problem
from ...evaluate import evaluator
from ...records import case_of
from ...workload import Entry, read
from ...workload.formats import NotAWorkload
from ...workload.launches import NO_SHAPES
from ...workload.sources import identify

MOST_MEASUREMENTS = 1000  # of one operator in one context; a model with dynamic shapes has no end of them

PIPES = {"vector": "aiv_vec_time", LOAD: "aiv_mte2_time", STORE: "aiv_mte3_time"}  # ours, and the profiler's counters


@dataclass(frozen=True)
class Timing:
    """One measurement."""

    case: Case
    tiling: Tiling
    sketch: Schedule  # quicker to run than `schedule`, and rougher
    measured_us: float
    group: str  # a group is one kernel and shape under several tilings
    counters_us: Mapping[str, float]  # by pipe, on the mean core
    mhz: float | None  # if the chip ran at another clock than its platform states

    @cached_property
    def schedule(self) -> Schedule:
        return evaluator(self.case).schedule(self.tiling)

    @property
    def shape(self) -> tuple[object, ...]:
        """Measurements that share it are left out of a fit together, whatever their chip, context and tiling."""
        return self.case.operator.name, self.case.form.sizes

    def clocked(self, platform: Platform) -> Platform:
        return replace(platform, mhz=self.mhz) if self.mhz else platform

    def simulated_us(self, platform: Platform) -> float:
        return self.schedule.run(self.clocked(platform)).time_us


class _Row(NamedTuple):
    cells: Mapping[str, Any]
    problem: Problem
    case: Callable[[], Case]


def read_timings(source: str | PathLike[str], platform: str | None) -> tuple[list[Timing], dict[str, int]]:
    """The usable measurements, and how many were skipped for each cause."""
    if _holds_records(source):
        rows = list(_of_records(source))
    else:
        workload = read([source], platform)
        rows = [_of_entry(entry) for entry in workload.entries]
        if not rows and any(NO_SHAPES in summary.skipped for summary in workload.summaries):
            raise InputError(f"{fspath(source)}: {NO_SHAPES}")
    timings, skipped, taken = dict[int, Timing](), Counter[str](), Counter[tuple[str, str]]()
    for number in random.Random(0).sample(range(len(rows)), len(rows)):
        cells, problem, case = rows[number]
        try:
            if not cells["time_us"]:
                raise ProblemError("the profile has no time for it")
            if taken[problem.op, problem.context] == MOST_MEASUREMENTS:
                raise ProblemError(f"{MOST_MEASUREMENTS:,} random measurements of each operator are enough")
            timings[number] = _timing(
                {"group": f"row {number}"} | {k: v for k, v in cells.items() if v is not None}, case()
            )
            taken[problem.op, problem.context] += 1
        except (ProblemError, Fault) as error:
            skipped[str(error).split(". ")[0]] += 1
    if not timings:
        causes = "".join(f"; {count} skipped: {cause}" for cause, count in skipped.items())
        raise InputError(f"{locate(source)}: no measured time that can be simulated{causes}")
    return [timings[number] for number in sorted(timings)], dict(skipped)


def _of_entry(entry: Entry) -> _Row:
    if (problem := entry.problem) is None:
        raise InputError(f"{entry.where}: {entry.error}")
    time_us, is_of_a_profile = entry.row.get("time_us"), "counters" in entry.row
    for name in ("time_us", "mhz"):
        optional = name == "mhz" or is_of_a_profile
        if not (_is_positive(value := entry.row.get(name)) or (optional and not value)):
            raise InputError(f"{entry.where}: {name} must be a positive number, not {value!r}")
    return _Row({**entry.row, "time_us": time_us}, problem, partial(resolve, problem))


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


def _timing(row: Mapping[str, Any], case: Case) -> Timing:
    tiling = case.tiling_in(row)
    same_blocks = row.get("block_dim") in (None, tiling.block_dim)
    if case.operator.author == "vendor" and not same_blocks:
        raise ProblemError("its block count shows that it ran under another tiling than the vendor's rule gives")
    counters = row["counters"] if same_blocks and isinstance(row.get("counters"), Mapping) else {}
    by_pipe = {pipe: counters[name] for pipe, name in PIPES.items() if _is_positive(counters.get(name))}
    sketch = evaluator(case).sketch(tiling)
    return Timing(case, tiling, sketch, row["time_us"], str(row["group"]), by_pipe, row.get("mhz"))


def _holds_records(source: str | PathLike[str]) -> bool:
    if "://" in fspath(source):
        return True
    try:
        with Path(source).open("rb") as file:
            head = file.read(256)
    except OSError:
        return False  # the readers say why
    return b'"tiletune-records"' in head or (head.startswith(b"SQLite format 3") and not _is_profile(source))


def _is_profile(source: str | PathLike[str]) -> bool:
    try:
        return identify(fspath(source), Path(source)).kind.is_profile
    except NotAWorkload:
        return False


def _of_records(source: str | PathLike[str]) -> Iterator[_Row]:
    for record in read_records(source):
        for timed in record.details.get("measurements", []):
            yield _Row({**timed, "group": repr(record.key)}, Problem.parse(record.problem), partial(case_of, record))


def counters_us(schedule: Schedule, run: Simulation) -> dict[str, float]:
    """For how long each pipe has an instruction in flight, on the mean core. The run must have recorded its starts."""
    phase = schedule.main
    ops, timed, pipes = phase.ops, run.phases[schedule.phases.index(phase)], list(phase.core.pipes)
    previous_done = np.append(0.0, timed.done)
    previous_done[ops.lanes] = 0
    in_flight = (timed.done - np.maximum(timed.starts, previous_done[:-1])) * ops.weight
    by_lane = np.diff(np.append(0, in_flight.cumsum())[ops.lanes])
    return dict(zip(pipes, (by_lane.reshape(-1, len(pipes)).mean(axis=0) / 1000).tolist()))

"""Reduce two simulated runs to strips of a fixed size, on one time axis.

A *strip* says how busy a core or a pipe is in each of `BINS` equal slices of time. It is a list of runs: each has a
level, from 0 (idle) to `LEVELS` (busy throughout), and a number of slices.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ....kernels.lang.isa import SCALAR, Array, Fault
from ....kernels.sim.timeline import Timeline
from ....tiling.case import resolve
from ....tiling.errors import TiletuneError
from ...evaluate import evaluator
from ...results import Result

BINS, LEVELS = 300, 8
MOST_CHARTS = 100
_MOST_INSTRUCTIONS = 100_000_000  # simulated for one page; a count, not seconds, so that a page is repeatable


def charts(results: Sequence[Result]) -> dict[int, dict[str, Any]]:
    """By position in `results`, for as many as the budget allows: first those whose tiling changed."""
    drawn: dict[int, dict[str, Any]] = {}
    instructions = 0
    for place in sorted(range(len(results)), key=lambda n: results[n].best == results[n].rule)[:MOST_CHARTS]:
        result = results[place]
        try:
            case = resolve(result.problem)
            schedules = map(evaluator(case).schedule, dict.fromkeys((result.rule, result.best)))
            timelines = [Timeline(schedule, case.platform) for schedule in schedules]
        except (TiletuneError, Fault) as error:  # a user's kernel or platform file may have gone since
            drawn[place] = {"error": str(error)}
            continue
        span_us = max(timeline.run.time_us for timeline in timelines)
        edges_us = np.linspace(0, span_us, BINS + 1)
        drawn[place] = {"span_us": span_us, "runs": [_run(timeline, edges_us) for timeline in timelines]}
        instructions += sum(timeline.schedule.size for timeline in timelines)
        if instructions > _MOST_INSTRUCTIONS:
            break
    return drawn


def _run(timeline: Timeline, edges_us: Array) -> dict[str, Any]:
    """Every core's occupancy, and the pipes of the core that finishes last."""
    blocks = np.flatnonzero(timeline.schedule.main.steps_by_block)
    core, start_ns, end_ns = timeline.placed[blocks].T
    cores = [
        strip(start_ns[core == n] / 1000, end_ns[core == n] / 1000, edges_us)
        for n in range(timeline.platform.core_count(timeline.schedule.main.core))
    ]
    last = int(core[end_ns.argmax()])
    spans = [spans for block in blocks[core == last].tolist() for spans in timeline.spans(block)]
    pipes = []
    for pipe in (pipe for pipe in timeline.schedule.main.core.pipes if pipe != SCALAR):
        own = [(each.start, each.released, each.done) for each in spans if each.pipe == pipe]
        start, released, done = map(np.concatenate, zip(*own))
        busy, flying = strip(start, released, edges_us), strip(start, done, edges_us)
        pipes.append({"name": pipe, "busy": busy, "flying": flying, "us": float((released - start).sum())})
    return {
        "us": timeline.run.time_us,
        "cores": cores,
        "busy_cores": len(np.unique(core)),
        "occupancy": float((end_ns - start_ns).sum() / 1000 / timeline.run.time_us / len(cores)),
        "last_core": last,
        "pipes": pipes,
    }


def strip(start: Array, end: Array, edges: Array) -> list[tuple[int, int]]:
    """The spans come in order of their starts, and may overlap. A slice with any work in it is never shown idle."""
    if not len(start):
        return [(0, len(edges) - 1)]
    end = np.minimum(np.maximum.accumulate(end), np.append(start[1:], np.inf))
    so_far = np.append(0, (end - start).cumsum())
    covered = np.interp(edges, np.column_stack([start, end]).ravel(), so_far.repeat(2)[1:-1])
    share = np.diff(covered) / np.diff(edges)
    levels = np.maximum(np.rint(share * LEVELS), share > 1e-9).astype(int).tolist()
    return [(level, len(list(run))) for level, run in groupby(levels)]

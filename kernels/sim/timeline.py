"""Where a simulated run spends its time: per core and pipe, and as a trace that Perfetto opens."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...tiling.platform import Platform
from ..lang.isa import LOAD, SCALAR, STORE, Array
from . import engine
from .timing import PhaseRun, PhaseSchedule, Schedule

MOST_TRACE_EVENTS = 400_000


class Spans(NamedTuple):
    """The instructions of one pipe of one block, in microseconds."""

    block: int
    core: int
    pipe: str
    weight: Array  # how many like it each stands for
    start: Array
    released: Array  # the pipe is free again
    done: Array  # a transfer has landed


def _spans(phase: PhaseSchedule, run: PhaseRun, block: int) -> Iterator[Spans]:
    """An instruction that stands for several is drawn out over the time of them all."""
    lanes = phase.ops.lanes[block * len(phase.core.pipes) :][: len(phase.core.pipes) + 1]
    in_order = phase.ops.in_order[lanes[0] : lanes[-1]]
    reached = np.maximum.accumulate(np.append(run.starts[in_order].min(initial=np.inf), run.done[in_order]))
    stretched = np.append(0, (np.diff(reached) * phase.ops.weight[in_order]).cumsum())
    _, begin, end = run.placed[block]
    stretched = begin + stretched * ((end - begin) / max(stretched[-1], 1e-9))
    for pipe, ops in zip(phase.core.pipes, map(slice, lanes, lanes[1:])):
        start, busy = run.starts[ops], run.prices[phase.ops.row[ops], engine.BUSY]
        times_us = (np.interp(times, reached, stretched) / 1000 for times in (start, start + busy, run.done[ops]))
        yield Spans(block, int(run.placed[block, engine.CORE]), pipe, phase.ops.weight[ops], *times_us)


class Timeline:
    def __init__(self, schedule: Schedule, platform: Platform) -> None:
        self.schedule, self.platform = schedule, platform
        self.run = schedule.run(platform, record_starts=True)
        self.phases = list(zip(schedule.phases, self.run.phases))

    @property
    def placed(self) -> Array:
        """The core, start and end in nanoseconds of each block of the main phase."""
        return dict(self.phases)[self.schedule.main].placed

    def spans(self, block: int) -> Iterator[Spans]:
        """Of the main phase."""
        return _spans(self.schedule.main, dict(self.phases)[self.schedule.main], block)

    def breakdown(self) -> dict[str, float]:
        """Simulated microseconds on the block of each phase that finishes last. Pipes overlap, so they need not add up.

        `launch_us` passes before the block starts, and `waiting_us` with transfers in flight but no pipe busy.
        `hbm_us` is how long HBM needs for the bytes of the whole chip. `steps` are those of the core that has most.
        """
        times = dict.fromkeys(("launch_us", f"{LOAD}_us", "vector_us", f"{STORE}_us", "waiting_us"), 0.0)
        moved = np.zeros(4)
        for phase, run in self.phases:
            working = phase.steps_by_block > 0
            block = int(np.argmax(run.placed[: len(working), engine.END] * working))
            pipes = list(_spans(phase, run, block))
            for pipe in pipes:
                busy_us = float((pipe.released - pipe.start).sum())
                times[f"{pipe.pipe}_us"] = times.get(f"{pipe.pipe}_us", 0) + busy_us
            times["launch_us"] = times["launch_us"] or float(run.placed[block, engine.START]) / 1000
            times["waiting_us"] += _waiting_us([pipe for pipe in pipes if pipe.pipe != SCALAR])
            columns = [engine.HBM_READ, engine.HBM_WRITE, engine.NEW_READ_BYTES, engine.WRITE_BYTES]
            moved += phase.demands.runs @ run.prices[:, columns]
        read_ns, write_ns, new_bytes, written_bytes = moved.tolist()
        spilled = max(0.0, 1 - self.schedule.caches.clean_l2_bytes(self.platform) / max(1, new_bytes + written_bytes))
        by_block = self.schedule.main.steps_by_block
        steps = np.bincount(self.placed[: len(by_block), engine.CORE].astype(np.int64), by_block)
        counts = {"busy_cores": int((steps > 0).sum()), "steps": int(steps.max())}
        return times | {"hbm_us": (read_ns + spilled * write_ns) / 1000} | counts

    def trace(self, title: str) -> dict[str, Any]:
        """Chrome's trace format: a process per core and a thread per pipe."""
        events: list[dict[str, Any]] = []
        first_process, truncated = 1, False
        for number, (phase, run) in enumerate(self.phases, 1):
            blocks, pipes = len(phase.steps_by_block), list(phase.core.pipes)
            most, cores = max(1, MOST_TRACE_EVENTS // (blocks * len(pipes))), self.platform.core_count(phase.core)
            for core in range(min(blocks, cores)):
                name = f"phase {number}, core {core:02}" if len(self.phases) > 1 else f"core {core:02}"
                process = first_process + core
                events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}})
                for place, (pipe, vendor_name) in enumerate(phase.core.pipes.items()):
                    named = {"ph": "M", "name": "thread_name", **_track(process, place)}
                    events.append(named | {"args": {"name": f"{vendor_name} ({pipe})"}})
            for spans in (spans for block in range(blocks) for spans in _spans(phase, run, block)):
                where = {"ph": "X", "name": spans.pipe, **_track(first_process + spans.core, pipes.index(spans.pipe))}
                # Whole nanoseconds, so that neighbours never overlap once a viewer has rounded them.
                times_ns = ((times[:most] * 1000).astype(np.int64).tolist() for times in spans[-3:])
                for weight, start, released, done in zip(spans.weight.tolist(), *times_ns):
                    more = {"block": spans.block, "done_us": done / 1000}
                    if weight > 1:
                        more["stands_for"] = weight
                    span = {"ts": start / 1000, "dur": max(0, released - start - 1) / 1000}
                    events.append(where | span | {"args": more})
            first_process += cores
            truncated = truncated or phase.thinned or bool(np.diff(phase.ops.lanes).max() > most)
        about = {"problem": title, "evidence": "simulated", "time_us": self.run.time_us, "truncated": truncated}
        return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}


def _waiting_us(pipes: list[Spans]) -> float:
    start, released, done = (np.concatenate(column) for column in zip(*(pipe[-3:] for pipe in pipes)))
    if not len(start):
        return 0.0
    order = start.argsort()
    covered = np.maximum.accumulate(released[order])
    return float(np.maximum(0, start[order][1:] - covered[:-1]).sum() + done.max() - covered[-1])


def _track(process: int, pipe: int) -> dict[str, int]:
    return {"pid": process, "tid": 1000 + 16 * process + pipe}

"""Where a simulated run spends its time: per core and pipe, and as a trace that Perfetto opens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..tiling.case import Case
from ..tiling.operator import Tiling
from ..tiling.platform import Platform
from . import machine
from .isa import Array, Pipe
from .program import unroll
from .timing import Schedule

PIPE_NAMES = {Pipe.MTE2: "load", Pipe.VECTOR: "vector", Pipe.MTE3: "store"}
MOST_TRACE_EVENTS = 400_000


@dataclass(frozen=True)
class Breakdown:
    """Simulated microseconds on the block that finishes last. The pipes overlap, so they need not add up."""

    launch_us: float  # before the block starts
    load_us: float
    vector_us: float
    store_us: float
    waiting_us: float  # no pipe is busy: transfers are in flight
    hbm_us: float  # for the whole chip: how long HBM needs for the bytes that reach it
    busy_cores: int
    steps: int  # on the core that has most


class Spans(NamedTuple):
    """The instructions of one pipe of one block, in microseconds."""

    block: int
    core: int
    pipe: Pipe
    start: Array
    released: Array  # the pipe is free again
    done: Array  # a transfer has landed


class Timeline:
    def __init__(self, schedule: Schedule, platform: Platform) -> None:
        self.schedule, self.platform = schedule, platform
        self.run = schedule.run(platform, record_starts=True)

    @classmethod
    def of(cls, case: Case, tiling: Tiling) -> "Timeline":
        return cls(Schedule(unroll(case, tiling)), case.platform)

    def spans(self, block: int) -> Iterator[Spans]:
        for pipe in Pipe:
            ops = slice(*self.schedule.lanes[block * machine.PIPES + pipe :][:2])
            start, busy = self.run.starts[ops], self.run.prices[self.schedule.ops[ops, 0], machine.BUSY]
            core = int(self.run.placed[block, 0])
            yield Spans(block, core, pipe, start / 1000, (start + busy) / 1000, self.run.done[ops] / 1000)

    def breakdown(self) -> Breakdown:
        placed, counts = self.run.placed, self.schedule.counts
        block = int(np.argmax(placed[: len(counts), 2] * (counts > 0)))
        pipes = list(self.spans(block))
        start, released = (np.concatenate([getattr(pipe, end) for pipe in pipes]) for end in ("start", "released"))
        order = start.argsort()
        covered = np.maximum.accumulate(released[order])
        gaps = np.maximum(0, start[order][1:] - covered[:-1]).sum() + self.run.time_us - covered[-1]
        read, write, new, written = (
            np.bincount(self.schedule.ops[:, 0], minlength=len(self.run.prices))
            @ self.run.prices[:, [machine.HBM_READ, machine.HBM_WRITE, machine.NEW_READ_BYTES, machine.WRITE_BYTES]]
        )
        spilled = max(0.0, 1 - self.platform.timing["l2_share"] * self.platform.l2_bytes / max(1, new + written))
        load_us, vector_us, store_us = (float((pipe.released - pipe.start).sum()) for pipe in pipes)
        steps = np.bincount(placed[: len(counts), 0].astype(np.int64), counts)
        hbm_us, busy = float(read + spilled * write) / 1000, int((steps > 0).sum())
        return Breakdown(float(start.min()), load_us, vector_us, store_us, float(gaps), hbm_us, busy, int(steps.max()))

    def trace(self, title: str) -> dict[str, Any]:
        """Chrome's trace format: a process per core and a thread per pipe. A long run keeps its first instructions."""
        blocks = len(self.schedule.counts)
        most = max(1, MOST_TRACE_EVENTS // (blocks * machine.PIPES))
        events: list[dict[str, Any]] = []
        for core in range(min(blocks, self.platform.vector_cores)):
            events.append({"ph": "M", "name": "process_name", "pid": core + 1, "args": {"name": f"core {core:02}"}})
            for pipe, name in PIPE_NAMES.items():
                label = {"name": f"{pipe.name} ({name})"}
                events.append(
                    {"ph": "M", "name": "thread_name", "pid": core + 1, "tid": _thread(core, pipe), "args": label}
                )
        for spans in (spans for block in range(blocks) for spans in self.spans(block)):
            where = {
                "ph": "X",
                "name": PIPE_NAMES[spans.pipe],
                "pid": spans.core + 1,
                "tid": _thread(spans.core, spans.pipe),
            }
            # Whole nanoseconds, so that neighbours never overlap once a viewer has rounded them.
            for start, released, done in zip(*((times[:most] * 1000).astype(np.int64).tolist() for times in spans[3:])):
                more = {"block": spans.block, "done_us": done / 1000}
                events.append(where | {"ts": start / 1000, "dur": max(0, released - start - 1) / 1000, "args": more})
        cut = bool(np.diff(self.schedule.lanes).max() > most)
        about = {"problem": title, "evidence": "simulated", "time_us": self.run.time_us, "truncated": cut}
        return {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}


def _thread(core: int, pipe: Pipe) -> int:
    return 1000 + core * machine.PIPES + pipe

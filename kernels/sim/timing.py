"""Time a kernel on a simulated chip. `programs` and `recorded` each make a `Schedule`, which runs here.

The results are simulated: they rank tilings, and are not a promise of device latency. The problem's context says what
the caches hold at the launch.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ...tiling.platform import Core, Platform
from ...tiling.problem import Context
from ..lang.isa import Array
from . import engine
from .caches import Caches
from .cube.l2 import L2_CONSTANTS
from .prices import Demands

_blend = lru_cache(maxsize=32)(engine.blend_table)


class PhaseRun(NamedTuple):
    """One phase on one chip, in nanoseconds. Only `placed` counts the steps that thinning left out."""

    prices: Array
    starts: Array
    done: Array
    placed: Array

    @property
    def end(self) -> float:
        return float(self.placed[:, engine.END].max())


class Simulation(NamedTuple):
    phases: list[PhaseRun]

    @property
    def time_us(self) -> float:
        return self.phases[-1].end / 1000


@dataclass(frozen=True, eq=False)
class PhaseSchedule:
    """The instructions between two barriers of all cores, with their waits resolved and their work counted."""

    core: Core
    blocks: int
    demands: Demands
    ops: engine.Ops
    steps_by_block: Array  # of the innermost loops; it may leave out the last blocks if they have no work
    thinned: bool = False

    def written_bytes_by_block(self) -> Array:
        """For the blocks of `steps_by_block`."""
        so_far = np.append(0, (self.demands.written_bytes[self.ops.row] * self.ops.weight).cumsum())
        return np.diff(so_far[self.ops.lanes[:: len(self.core.pipes)]])[: len(self.steps_by_block)]


@dataclass(frozen=True, eq=False)
class Schedule:
    """A launch made ready to run, on its own chip or on any perturbed one."""

    phases: list[PhaseSchedule]
    caches: Caches
    overruns: bool = False  # some instruction may pass its tensor's end

    @cached_property
    def main(self) -> PhaseSchedule:
        """The phase that reports describe."""
        return max(self.phases, key=lambda phase: phase.demands.runs.sum())

    def in_context(self, context: Context) -> "Schedule":
        """The same instructions, launched with what the caches hold there."""
        return replace(self, caches=self.caches._replace(context=context))

    @property
    def size(self) -> int:
        """The instructions that a run steps through."""
        return sum(len(phase.ops.row) for phase in self.phases)

    def work_done(self) -> set[str]:
        """The names of the constants that matter to this kernel in its context, beyond those of every kernel."""
        done = self.caches.constants
        for demands in (phase.demands for phase in self.phases):
            done |= {name for name, units in zip(demands.names, demands.work.sum(axis=0)) if units}
            done |= {name for _, name in demands.latencies}
            if demands.reuses:
                done |= L2_CONSTANTS
        return done

    def start_ns(self, platform: Platform) -> float:
        """What passes before the first block is handed out."""
        blocks = self.phases[0].blocks
        return float(self.caches.launch_ns(platform, blocks) + self.caches.fetch_ns(platform, blocks))

    def run(self, platform: Platform, dirty_l2: bool = False, record_starts: bool = False) -> Simulation:
        c, runs = platform.timing, list[PhaseRun]()
        l2_room, blend = 0.0 if dirty_l2 else self.caches.clean_l2_bytes(platform), _blend(c["contention_exponent"])
        for phase in self.phases:
            opening = (runs[-1].end, 0, 0) if runs else (self.start_ns(platform), c["dispatch_ns"], c["block_start_ns"])
            launch = engine.Launch(platform.core_count(phase.core), *map(float, opening))
            prices, starts = phase.demands.prices(platform, self.caches), np.empty(len(phase.ops.row) * record_starts)
            runs.append(PhaseRun(prices, starts, *engine.run(phase.ops, prices, blend, launch, l2_room, starts)))
            if phase is not self.phases[-1]:
                new_bytes = prices[:, engine.NEW_READ_BYTES] + prices[:, engine.WRITE_BYTES]
                l2_room -= float(phase.demands.runs @ new_bytes)
        return Simulation(runs)

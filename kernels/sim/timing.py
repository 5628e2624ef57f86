"""Time a program on a simulated chip. Start at `Schedule`.

The results are simulated: they rank tilings, and are not a promise of device latency. The problem's context says what
the caches hold at the launch.
"""

from copy import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...tiling.case import Case
from ...tiling.platform import Platform, architecture
from ...tiling.problem import Context
from ..lang.device import device_for
from ..lang.entries import Entries
from ..lang.isa import SCALAR, Array, Fault
from ..lang.program import Program
from ..lang.sequence import active_rows, first_rows, item_of_row, order
from ..lang.structure import Phase
from . import engine
from .caches import Caches
from .cube.l2 import L2_CONSTANTS
from .mechanisms import hbm_share, usage

SIMULATED_ITEMS = 50_000  # a longer program is thinned to about this many
_MOST_ITEMS = 2**26  # that thinning may leave
_blend = lru_cache(maxsize=32)(engine.blend_table)
_READ, _WRITTEN = range(2)
_PAYLOAD, _LINES, _ROWS, _MISALIGNED = range(4)


class PhaseRun(NamedTuple):
    """One phase on one chip, in nanoseconds. Only `placed` counts the steps that thinning left out."""

    prices: Array
    starts: Array
    done: Array
    placed: Array

    @property
    def end(self) -> float:
        return float(self.placed[:, engine.END].max())


class Run(NamedTuple):
    phases: list[PhaseRun]

    @property
    def time_us(self) -> float:
        return self.phases[-1].end / 1000


class PhaseSchedule:
    """A phase with its hazards resolved and its work counted. Its arrays have an entry for each row of `Order`."""

    def __init__(self, program: Program, phase: Phase[Entries], most_items: int) -> None:
        scopes, pipes = phase.scopes, list(phase.core.pipes)
        self.core, self.blocks, active = phase.core, int(phase.blocks), active_rows(scopes)
        self.runs = np.concatenate([scope.kind_runs.repeat(len(scope.items)) for scope in scopes]) * active
        self.steps_by_block = _steps_by_block(scopes)
        try:
            with np.errstate(all="ignore"):
                self._count_work(program, scopes, active)
        except ArithmeticError:
            raise Fault("the kernel overflows on this tiling data") from None
        items = self.runs.sum()
        starts, rows, _, weights = order(phase, active, max(1.0, items / most_items))
        if len(rows) > _MOST_ITEMS:
            raise Fault(f"the kernel takes {len(rows):,} unlike instructions, more than tiletune simulates")
        self.thinned = len(rows) < items
        tables = item_of_row(scopes), phase.item_table(), phase.depths()
        self.ops = engine.Ops(
            *engine.decode(self.blocks, len(pipes), pipes.index(SCALAR), starts, rows, weights, *tables)
        )

    def _count_work(self, program: Program, scopes: list[Entries], active: Array) -> None:
        firsts = first_rows(scopes)
        placed = [
            (slice(first + place, end, len(scope.items)), instruction, usage(instruction))
            for scope, first, end in zip(scopes, firsts, firsts[1:])
            for place, instruction in scope.instructions()
        ]
        self.names = sorted({name for _, _, used in placed for name in used.work})
        self.work, self.issues = np.zeros((len(active), len(self.names))), np.zeros(len(active))
        self.traffic, tensor_read = np.zeros((2, 4, len(active))), np.full(len(active), -1)
        self.reuses = [(rows, each.reuse) for rows, each, _ in placed if each.reuse]
        self.handing_over = [
            (rows, self.core.latencies[each.pipe]) for rows, each, _ in placed if each.pipe in self.core.latencies
        ]
        for rows, instruction, used in placed:
            for name, units in used.work.items():
                self.work[rows, self.names.index(name)] = units
            for side, traffic in enumerate((used.read, used.written)):
                for column, value in enumerate(traffic[1:5] if traffic else ()):
                    self.traffic[side, column, rows] = value
            if bool(used.read) != bool(used.written):
                self.issues[rows] = instruction.issues
            if used.read:
                tensor_read[rows] = used.read.tensor
        self.work *= active[:, None]
        self.traffic *= active
        if not all(0 <= counts.min(initial=0) <= counts.max(initial=0) < 1e15 for counts in (self.work, self.traffic)):
            raise Fault("an instruction has a negative or absurd length")
        # Each tensor's HBM traffic is spread evenly over its loads.
        loaded = np.bincount(tensor_read + 1, self.runs * self.traffic[_READ, _PAYLOAD], len(program.tensors) + 1)
        l2_bytes = program.platform.l2_bytes
        shares = [hbm_share(total, tensor, l2_bytes) for total, tensor in zip(loaded[1:].tolist(), program.tensors)]
        self.hbm_share = np.array([*shares, 0.0])[tensor_read]

    def written_bytes_by_block(self) -> Array:
        """For the blocks that have work."""
        so_far = np.append(0, (self.traffic[_WRITTEN, _PAYLOAD, self.ops.row] * self.ops.weight).cumsum())
        return np.diff(so_far[self.ops.lanes[:: len(self.core.pipes)]])[: len(self.steps_by_block)]

    def prices(self, platform: Platform, caches: Caches) -> Array:
        c, (read, written) = platform.timing, self.traffic
        prices = np.empty((len(self.issues), 7))
        cycles = np.maximum(self.work @ [c[name] for name in self.names], self.issues * c["issue_cycles"])
        served = np.stack([self.hbm_share, np.ones(len(cycles))])  # by HBM, were L2 empty at the launch
        from_hbm = served * (1 - caches.kept(platform))
        for rows, reuse in self.reuses:
            missed = reuse.missed(platform, caches)
            served[:, rows] = from_hbm[:, rows] = missed / reuse.sharers
            cycles[rows] += missed * read[_PAYLOAD, rows] * (c["miss_kib"] / 1024)
        prices[:, engine.BUSY] = cycles * (1000 / platform.mhz)
        moving = self.traffic[:, _PAYLOAD] > 0
        prices[:, engine.LATENCY] = (
            moving[_READ] * caches.load_latency_ns(platform) + moving[_WRITTEN] * c["store_latency_ns"]
        )
        for rows, name in self.handing_over:
            prices[rows, engine.LATENCY] = c[name] * (1000 / platform.mhz)
        bus = self.traffic[:, _PAYLOAD] + self.traffic[:, _ROWS] * c["hbm_row_gap_bytes"]
        bus += self.traffic[:, _MISALIGNED] * c["hbm_misaligned_extra"] + moving * c["hbm_transfer_gap_bytes"]
        bus *= from_hbm
        prices[:, engine.HBM_READ] = bus[_READ] / (platform.hbm_gbps * c["hbm_read_share"])
        prices[:, engine.HBM_WRITE] = bus[_WRITTEN] / (platform.hbm_gbps * c["hbm_write_share"])
        prices[:, engine.L2] = (read[_LINES] + written[_LINES]) / c["l2_gbps"]
        prices[:, engine.NEW_READ_BYTES] = read[_PAYLOAD] * served[_READ]
        prices[:, engine.WRITE_BYTES] = written[_PAYLOAD] * served[_WRITTEN]
        return prices


def _steps_by_block(scopes: list[Entries]) -> Array:
    """The steps of the innermost loops."""
    blocks = len(scopes[0].steps)
    total: Array = np.sum([scope.runs.reshape(-1, blocks).sum(axis=0) for scope in scopes if not scope.loops], axis=0)
    return total.astype(np.int64)


class Schedule:
    """A program made ready to run, on its own chip or on any perturbed one."""

    def __init__(self, program: Program, most_items: int = SIMULATED_ITEMS) -> None:
        self._case, self._key = program.case, program.key
        self.caches = Caches.of(self._case, self._key)
        self.overruns = any(instruction.overruns for _, instruction in program.instructions())
        self.phases = [PhaseSchedule(program, phase, most_items) for phase in program.phases if len(phase.root.steps)]
        self.main = max(self.phases, key=lambda phase: phase.runs.sum())  # the one that reports describe

    def in_context(self, context: Context) -> "Schedule":
        """The same instructions, launched with what the caches hold there."""
        moved = copy(self)
        moved.caches = Caches.of(self._case.in_context(context), self._key)
        return moved

    @property
    def size(self) -> int:
        """The instructions that a run steps through."""
        return sum(len(phase.ops.row) for phase in self.phases)

    def work_done(self) -> set[str]:
        """The names of the constants that matter to this kernel in its context, beyond those of every kernel."""
        done = {name for phase in self.phases for name, units in zip(phase.names, phase.work.sum(axis=0)) if units}
        done |= {name for phase in self.phases for _, name in phase.handing_over}
        done |= L2_CONSTANTS if any(phase.reuses for phase in self.phases) else set()
        return done | self.caches.constants

    def start_ns(self, platform: Platform) -> float:
        """What passes before the first block is handed out."""
        return float(platform.timing["launch_ns"] + self.caches.fetch_ns(platform, self.phases[0].blocks))

    def run(self, platform: Platform, dirty_l2: bool = False, record_starts: bool = False) -> Run:
        c, runs = platform.timing, list[PhaseRun]()
        l2_room, blend = 0.0 if dirty_l2 else self.caches.clean_l2_bytes(platform), _blend(c["contention_exponent"])
        for phase in self.phases:
            opening = (runs[-1].end, 0, 0) if runs else (self.start_ns(platform), c["dispatch_ns"], c["block_start_ns"])
            launch = engine.Launch(platform.core_count(phase.core), *map(float, opening))
            prices, starts = phase.prices(platform, self.caches), np.empty(len(phase.ops.row) * record_starts)
            runs.append(PhaseRun(prices, starts, *engine.run(phase.ops, prices, blend, launch, l2_room, starts)))
            if phase is not self.phases[-1]:
                l2_room -= float(phase.runs @ (prices[:, engine.NEW_READ_BYTES] + prices[:, engine.WRITE_BYTES]))
        return Run(runs)


def bound_us(case: Case) -> float:
    """A floor under every tiling in the problem's context, on a device as well as on the simulator.

    It is the launch, and then whichever is longest of HBM, L2 and the cores' own work. A fitted constant is a middle
    value that half the devices beat, so each is taken at the kind end of its range, and no code is fetched.
    """
    form, device, caches, platform = case.form, device_for(case), Caches.of(case), _at_its_best(case.platform)
    c, inputs = platform.timing, [tensor for tensor in form.tensors if tensor.role == "input"]
    read = sum(tensor._replace(elements=count).size_bytes for tensor, count in zip(inputs, device.least_reads()))
    spilled = max(0.0, form.output_bytes - c["l2_share"] * platform.l2_bytes)
    hbm = (
        (1 - caches.kept(platform)) * (read / c["hbm_read_share"] + spilled / c["hbm_write_share"]) / platform.hbm_gbps
    )
    shared = c["dispatch_ns"] + max(hbm, (read + form.output_bytes) / c["l2_gbps"])
    work = sum(units * c[name] for name, units in device.least_work().items()) * 1000 / platform.mhz
    # Cores start one after another, so on average half of the dispatching is lost to each.
    spread = min(c["dispatch_ns"] * (used + 1) / 2 + work / used for used in range(1, platform.vector_cores + 1))
    return float(c["launch_ns"] + c["block_start_ns"] + max(shared, spread + c["store_latency_ns"])) / 1000


@lru_cache(maxsize=16)
def _at_its_best(platform: Platform) -> Platform:
    """More of a share is better, and less of any other constant."""
    ranges = {name: constant.fit for name, constant in architecture(platform.arch).constants.items() if constant.fit}
    best = {
        name: (max if name.endswith("_share") else min)(platform.timing[name], *ends) for name, ends in ranges.items()
    }
    return platform.with_timing(best)

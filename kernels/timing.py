"""Time a program on a simulated chip. Start at `Schedule`.

The results are simulated: they rank tilings, and are not a promise of device latency. Inputs start in HBM, and L2
starts empty unless `dirty_l2` is set.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..tiling.case import Case
from ..tiling.operator import Tiling
from ..tiling.platform import Platform
from . import machine
from .device import device_for
from .isa import Array, Fault, Pipe
from .mechanisms import Traffic, hbm_share, usage
from .program import Unrolled, unroll

_blend = lru_cache(maxsize=32)(machine.blend_table)
_PAYLOAD, _LINES, _ROWS, _MISALIGNED = range(4)


class Run(NamedTuple):
    """One run on one chip, in nanoseconds."""

    prices: Array
    starts: Array
    done: Array
    placed: Array  # each block's core, start and end

    @property
    def time_us(self) -> float:
        return float(self.placed[:, 2].max()) / 1000


class Schedule:
    """A program with its hazards resolved and its work counted. It can be run on any variant of its chip."""

    def __init__(self, program: Unrolled) -> None:
        form, body = program.form, program.instructions
        self.divisions, self.counts = program.divisions, program.counts
        self.overruns = any(instruction.overruns for instruction in body)
        active = program.by_kind([instruction.when for instruction in body], np.bool_)
        try:
            with np.errstate(all="ignore"):
                usages = [usage(instruction, form.element_bytes) for instruction in body]
                self.names = sorted({name for used in usages for name in used.work})
                self.work = np.zeros((program.kinds, len(body), len(self.names)))
                self.traffic = np.zeros((2, 4, program.kinds, len(body)))  # read or written, then as in `Traffic`
                for j, used in enumerate(usages):
                    for name, units in used.work.items():
                        self.work[:, j, self.names.index(name)] = units
                    for side, traffic in enumerate((used.read, used.written)):
                        for column, value in enumerate(traffic[1:] if traffic else ()):
                            self.traffic[side, column, :, j] = value
        except ArithmeticError:
            raise Fault("the kernel overflows on this tiling data") from None
        self.work *= active[:, :, None]
        self.traffic *= active
        if not (
            0 <= self.work.min() <= self.work.max() < 1e15 and 0 <= self.traffic.min() <= self.traffic.max() < 1e15
        ):
            raise Fault("an instruction has a negative or absurd length")
        self._discount_rereads(program, [used.read for used in usages])
        self.issues = program.by_kind([i.issues if i.pipe != Pipe.VECTOR else 0 for i in body], np.float64)
        self.lanes, self.ops = machine.decode(
            program.block_dim,
            program.counts,
            program.kind,
            active,
            program.by_kind(program.turns, np.bool_),
            np.array([(i.pipe, *i.queues(), i.barrier) for i in body], np.int64),
            np.array([queue.depth for queue in program.queues], np.int64),
        )

    def _discount_rereads(self, program: Unrolled, reads: list[Traffic | None]) -> None:
        """Spread each tensor's HBM traffic evenly over its loads."""
        form = program.form
        loaded = np.bincount(program.kind, minlength=program.kinds) @ self.traffic[0, _PAYLOAD]
        self.hbm_share = np.zeros(len(reads))
        for tensor, elements in enumerate(form.input_elements):
            its = [j for j, read in enumerate(reads) if read and read.tensor == tensor]
            total = float(sum(loaded[j] for j in its))
            self.hbm_share[its] = hbm_share(total, elements * form.element_bytes, program.platform.l2_bytes)

    def work_done(self) -> set[str]:
        return {name for name, units in zip(self.names, self.work.sum(axis=(0, 1))) if units}

    def written_bytes_by_block(self) -> Array:
        """For the blocks that have steps to run."""
        so_far = np.append(0, self.traffic[1, _PAYLOAD].reshape(-1)[self.ops[:, 0]].cumsum())
        return np.diff(so_far[self.lanes[:: machine.PIPES]])[: len(self.counts)]

    def prices(self, platform: Platform) -> Array:
        c, (read, written) = platform.timing, self.traffic
        prices = np.empty((*self.issues.shape, 7))
        cycles = np.maximum(self.work @ [c[name] for name in self.names], self.issues * c["issue_cycles"])
        prices[..., machine.BUSY] = cycles * (1000 / platform.mhz)
        moving = self.traffic[:, _PAYLOAD] > 0
        prices[..., machine.LATENCY] = moving[0] * c["load_latency_ns"] + moving[1] * c["store_latency_ns"]
        bus = self.traffic[:, _PAYLOAD] + self.traffic[:, _ROWS] * c["hbm_row_gap_bytes"]
        bus += self.traffic[:, _MISALIGNED] * c["hbm_misaligned_extra"] + moving * c["hbm_transfer_gap_bytes"]
        prices[..., machine.HBM_READ] = bus[0] * (self.hbm_share / (platform.hbm_gbps * c["hbm_read_share"]))
        prices[..., machine.HBM_WRITE] = bus[1] / (platform.hbm_gbps * c["hbm_write_share"])
        prices[..., machine.L2] = (read[_LINES] + written[_LINES]) / c["l2_gbps"]
        prices[..., machine.NEW_READ_BYTES] = read[_PAYLOAD] * self.hbm_share
        prices[..., machine.WRITE_BYTES] = written[_PAYLOAD]
        return prices.reshape(-1, 7)

    def run(self, platform: Platform, dirty_l2: bool = False, record_starts: bool = False) -> Run:
        c, prices, starts = platform.timing, self.prices(platform), np.empty(len(self.ops) * record_starts)
        done, placed = machine.run(
            self.lanes,
            self.ops,
            prices,
            _blend(c["contention_exponent"]),
            platform.vector_cores,
            float(c["launch_ns"]),
            float(c["dispatch_ns"]),
            float(c["block_start_ns"]),
            (c["loop_step"] + self.divisions * c["division"]) * 1000 / platform.mhz,
            0.0 if dirty_l2 else c["l2_share"] * platform.l2_bytes,
            starts,
        )
        return Run(prices, starts, done, placed)


def time_us(case: Case, tiling: Tiling) -> float:
    return Schedule(unroll(case, tiling)).run(case.platform).time_us


def bound_us(case: Case) -> float:
    """A floor under every tiling: the launch, then whichever is longest of HBM, L2 and the vector units."""
    form, platform, c = case.form, case.platform, case.platform.timing
    device = device_for(case)
    read = sum(device.least_reads()) * form.element_bytes
    spilled = max(0.0, form.output_bytes - c["l2_share"] * platform.l2_bytes)
    hbm = (read / c["hbm_read_share"] + spilled / c["hbm_write_share"]) / platform.hbm_gbps
    shared = c["dispatch_ns"] + max(hbm, (read + form.output_bytes) / c["l2_gbps"])
    vector = sum(units * c[name] for name, units in device.least_work().items()) * 1000 / platform.mhz
    # Cores start one after another, so on average half of the dispatching is lost to each.
    spread = min(c["dispatch_ns"] * (used + 1) / 2 + vector / used for used in range(1, platform.vector_cores + 1))
    return float(c["launch_ns"] + c["block_start_ns"] + max(shared, spread + c["store_latency_ns"])) / 1000

"""Read the cost model's features off a probed kernel: its loops, the busy time of each instruction, and its traffic."""

from typing import NamedTuple

import numpy as np

from ..kernels.lang.isa import SCALAR, Array, Instruction, record
from ..kernels.lang.structure import Phase
from ..kernels.sim import prices
from ..kernels.sim.caches import Caches
from ..kernels.sim.cube import l2
from ..kernels.sim.mechanisms import Traffic, Usage, hbm_share, usage
from ..tiling.splits import is_column
from .probe import Kinds, Probe

IDLE = -1.0  # the busy time of an item that does not run
# `leading` is a bit mask over the numbers of kinds: those that open a loop. `parent` is -1 for the outermost scope.
_SCOPE = record(first_entry=int, kinds=int, outer_entries=int, first_row=int, leading=int, innermost=int, parent=int)
_MOVES = record(loads=int, stores=int, loads_input=int)  # whether an item reads GM, writes it, and reads an input


class Bytes(NamedTuple):
    """What a whole phase reads from HBM, or writes. Each is an array over the candidates."""

    payload: Array
    rows: Array  # strided ones
    misaligned: Array
    transfers: Array
    lines: Array  # as L2 serves them; these count re-reads too


class Loops(NamedTuple):
    """What one core runs. An *entry* is a kind of step of a scope, within a kind of step of each enclosing loop."""

    code: Array
    scopes: Array
    items: Array
    moves: Array  # by item
    depths: Array  # of the queues
    steps: Array  # by entry, probe core and candidate: how many each time that the loop runs
    busy: Array  # by item and entry, probe core and candidate: nanoseconds on its pipe
    scalar_pipe: int
    latencies: Array  # by pipe: nanoseconds until another can use its results


class Predicted(NamedTuple):
    """Nanoseconds on the slowest core, from a kernel that has a model of its own."""

    set_up: float
    working: Array
    waiting: Array


class Features(NamedTuple):
    """Of one phase."""

    loops: Loops | Predicted
    core: Array  # the number of each probe core
    cores: int  # on the chip
    blocks: Array
    read: Bytes
    written: Bytes
    caches: Caches


def features(probe: Probe) -> list[Features]:
    with np.errstate(all="ignore"):
        usages = [
            {id(each): usage(each) for scope in phase.scopes for _, each in scope.instructions()}
            for phase in probe.phases
        ]
        moved, caches = _moved(probe, usages), Caches.of(probe.case, probe.key)
        return [
            Features(
                Predicted(*phase.predict(caches, probe.legal())) if phase.predict else _loops(probe, phase, used),
                phase.root.core,
                probe.platform.core_count(phase.core),
                np.full(probe.candidates, phase.blocks, np.int64),
                *traffic,
                caches,
            )
            for phase, used, traffic in zip(probe.phases, usages, moved)
        ]


def _busy_ns(probe: Probe, instruction: Instruction, used: Usage) -> Array:
    platform, one_way = probe.platform, bool(used.read) != bool(used.written)
    cycles = sum(platform.timing[name] * units for name, units in used.work.items())
    busy = prices.busy_ns(platform, cycles, instruction.issues if one_way else 0)
    if instruction.reuse and used.read:
        missed = l2.missed(instruction.reuse, platform, Caches.of(probe.case)) * used.read.payload
        busy = busy + prices.miss_ns(platform, missed)
    return np.asarray(busy)


def _loops(probe: Probe, phase: Phase[Kinds], usages: dict[int, Usage]) -> Loops:
    scopes, grid = phase.scopes, phase.root.core.shape
    sizes = [2 ** len(scope.all_axes) for scope in scopes]
    steps = np.empty((sum(sizes), *grid))
    busy = np.empty((sum(size * len(scope.items) for size, scope in zip(sizes, scopes)), *grid))
    table, moves, entry, row = [], [], 0, 0
    for scope, size in zip(scopes, sizes):
        kinds, leading = 2 ** len(scope.axes), sum(first << bit for bit, first in enumerate(reversed(scope.leading)))
        parent = scopes.index(scope.parent) if scope.parent else -1
        table.append((entry, kinds, size // kinds, row, leading, not scope.loops, parent))
        probe.by_kind(scope, scope.steps, steps[entry : entry + size])
        for item in scope.items:
            used = usages[id(item)] if isinstance(item, Instruction) else Usage({})
            time = _busy_ns(probe, item, used) if isinstance(item, Instruction) else 0.0
            probe.by_kind(scope, time if item.when is True else np.where(item.when, time, IDLE), busy[row : row + size])
            role = probe.tensors[used.read.tensor].role if used.read else None
            moves.append((bool(used.read), bool(used.written), role == "input"))
            row += size
        entry += size
    pipes = list(phase.core.pipes)
    tables = phase.code(), np.array(table, _SCOPE), phase.item_table(), np.array(moves, _MOVES), phase.depths()
    cycles = [probe.platform.timing[name] if (name := phase.core.latencies.get(pipe)) else 0 for pipe in pipes]
    return Loops(*tables, steps, busy, pipes.index(SCALAR), np.multiply(cycles, 1000 / probe.platform.mhz))


def _moved(probe: Probe, usages: list[dict[int, Usage]]) -> list[tuple[Bytes, Bytes]]:
    """The probe cores only estimate totals, so these are scaled until the outputs come to their known size."""
    platform, caches = probe.platform, Caches.of(probe.case)
    # The first is all traffic. The second is what HBM takes of the transfers whose reuse the kernel states.
    totals = np.zeros((2, len(probe.phases), 2, len(probe.tensors), len(Bytes._fields), probe.candidates))
    followed = np.zeros(totals.shape[1:4], np.bool_)
    rewritten = np.zeros(probe.candidates)
    for number, (phase, used) in enumerate(zip(probe.phases, usages)):
        for scope in phase.scopes:
            steps = scope.runs * phase.root.stands_for
            for _, instruction in scope.instructions():
                for side, traffic in enumerate(used[id(instruction)][1:]):
                    if traffic:
                        runs = steps if instruction.when is True else steps * instruction.when
                        at = number, side, traffic.tensor
                        _add(probe, totals[0][at], runs, traffic)
                        if side and instruction.overwrites:
                            rewritten += probe.total(runs * traffic.payload)
                        if reuse := instruction.reuse:
                            followed[at] = True
                            from_hbm = l2.missed(reuse, platform, caches) / reuse.sharers
                            _add(probe, totals[1][at], runs * from_hbm, traffic)
    stored = totals[0][:, 1, [tensor.number for tensor in probe.outputs], 0].sum(axis=(0, 1)) - rewritten
    moved, missed = totals * (probe.form.output_bytes / np.maximum(stored, 1))
    for read in moved[:, 0]:
        for tensor, sums in zip(probe.form.tensors, read):
            sums[:-1] *= hbm_share(sums[0], tensor, platform.l2_bytes)
    moved[..., :-1, :] *= 1 - caches.kept(platform)
    moved[followed, :-1] = missed[followed, :-1]
    return [(Bytes(*read), Bytes(*written)) for read, written in moved.sum(axis=2)]


def _add(probe: Probe, sums: Array, runs: Array, traffic: Traffic) -> None:
    for total, value in zip(sums, Bytes(traffic.payload, traffic.rows, traffic.misaligned, np.array(1), traffic.lines)):
        if is_column(value) or value:
            total += probe.total(runs * value)

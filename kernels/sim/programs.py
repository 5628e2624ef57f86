"""Make a program of the kernel language ready for the simulator. Its waits follow from the buffers that it uses."""

from typing import Any

import numpy as np

from ..jit import jit
from ..lang.entries import Entries
from ..lang.isa import SCALAR, Array, Fault
from ..lang.program import Program
from ..lang.sequence import ItemOrder, active_rows, first_rows, item_of_row, order
from ..lang.structure import TURN, Phase
from . import engine
from .caches import Caches
from .mechanisms import usage
from .prices import Demands
from .timing import PhaseSchedule, Schedule

SIMULATED_ITEMS = 50_000  # a longer program is thinned to about this many
_MOST_ITEMS = 2**26  # that thinning may leave
_WRITTEN, _TOUCHED = range(2)


def schedule_program(program: Program, most_items: int = SIMULATED_ITEMS) -> Schedule:
    phases = [_schedule_phase(program, phase, most_items) for phase in program.phases if len(phase.root.steps)]
    overruns = any(instruction.overruns for _, instruction in program.instructions())
    return Schedule(phases, Caches.of(program.case, program.key), overruns)


def _schedule_phase(program: Program, phase: Phase[Entries], most_items: int) -> PhaseSchedule:
    scopes, active = phase.scopes, active_rows(phase.scopes)
    try:
        with np.errstate(all="ignore"):
            demands = _demands(program, phase, active)
    except ArithmeticError:
        raise Fault("the kernel overflows on this tiling data") from None
    items = demands.runs.sum()
    ordered = order(phase, active, max(1.0, items / most_items))
    if (kept := len(ordered.row)) > _MOST_ITEMS:
        raise Fault(f"the kernel takes {kept:,} distinct instructions, more than tiletune simulates")
    ops = _ops(phase, ordered)
    return PhaseSchedule(phase.core, int(phase.blocks), demands, ops, _steps_by_block(scopes), kept < items)


def _ops(phase: Phase[Entries], ordered: ItemOrder) -> engine.Ops:
    pipes, depths = list(phase.core.pipes), phase.depths()
    items, counts = phase.item_table()[item_of_row(phase.scopes)], np.zeros((int(phase.blocks), len(pipes)), np.int64)
    _count_by_lane(ordered.starts, ordered.row, items, counts)
    ops = engine.Ops.empty(counts, len(pipes))
    latest, slot = np.empty((len(depths), depths.max(initial=1), 2, len(pipes)), np.int32), np.empty_like(depths)
    _find_hazards(tuple(ordered), items, pipes.index(SCALAR), (depths, latest, slot), ops.lanes.copy(), tuple(ops))
    return ops


@jit
def _count_by_lane(starts: Array, rows: Array, items: Array, counts: Array) -> None:
    for block in range(len(starts) - 1):
        for at in range(starts[block], starts[block + 1]):
            if items[rows[at]].pipe != TURN:
                counts[block, items[rows[at]].pipe] += 1


@jit
def _find_hazards(ordered: Any, items: Array, scalar: int, buffers: Any, cursor: Array, ops: Any) -> None:
    """Fill the fields of `Ops` from those of an `ItemOrder`. `cursor` has each lane's next op.

    `latest` has the last op of each pipe that wrote or touched each buffer, and `slot` each queue's buffer in use.
    """
    starts, rows, _, weights = ordered
    lanes, op_row, awaits, op_weight, in_order = ops
    depths, latest, slot = buffers
    pipes, issued = awaits.shape[1], 0
    for block in range(len(starts) - 1):
        first = block * pipes
        latest[:], slot[:] = -1, 0
        for at in range(starts[block], starts[block + 1]):
            item = items[rows[at]]
            pipe, writes = item.pipe, item.writes
            if pipe == TURN:
                slot[writes] = slot[writes] + 1 if slot[writes] + 1 < depths[writes] else 0
                continue
            op, used, awaited_pipes = cursor[first + pipe], item.reads | writes, item.after | 1 << scalar
            op_row[op], op_weight[op], in_order[issued] = rows[at], weights[at], op
            for other in range(pipes):
                waits = awaited_pipes >> other & 1 and cursor[first + other] > lanes[first + other]
                awaits[op, other] = cursor[first + other] - 1 if waits else -1
            for queue in range(len(depths) if used else 0):
                if used >> queue & 1:
                    hazard = _TOUCHED if writes >> queue & 1 else _WRITTEN
                    for other in range(pipes):
                        if other != pipe:
                            awaits[op, other] = max(awaits[op, other], latest[queue, slot[queue], hazard, other])
                    latest[queue, slot[queue], _TOUCHED, pipe] = op
                    if hazard == _TOUCHED:
                        latest[queue, slot[queue], _WRITTEN, pipe] = op
            cursor[first + pipe], issued = op + 1, issued + 1


def _demands(program: Program, phase: Phase[Entries], active: Array) -> Demands:
    scopes, firsts = phase.scopes, first_rows(phase.scopes)
    placed = [
        (slice(first + place, end, len(scope.items)), instruction, usage(instruction))
        for scope, first, end in zip(scopes, firsts, firsts[1:])
        for place, instruction in scope.instructions()
    ]
    runs = np.concatenate([scope.kind_runs.repeat(len(scope.items)) for scope in scopes]) * active
    demands = Demands(runs, (name for _, _, used in placed for name in used.work))
    for rows, instruction, used in placed:
        demands.add(rows, used, instruction.issues)
        if instruction.reuse:
            demands.reuses.append((rows, instruction.reuse))
        if instruction.pipe in phase.core.latencies:
            demands.latencies.append((rows, phase.core.latencies[instruction.pipe]))
    demands.finish(active, program.form.tensors, program.platform.l2_bytes)
    return demands


def _steps_by_block(scopes: list[Entries]) -> Array:
    """The steps of the innermost loops."""
    blocks = len(scopes[0].steps)
    total: Array = np.sum([scope.runs.reshape(-1, blocks).sum(axis=0) for scope in scopes if not scope.loops], axis=0)
    return total.astype(np.int64)

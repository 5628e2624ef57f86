"""Make a program of the kernel language ready for the simulator. Its waits follow from the buffers that it uses."""

import numpy as np

from ..lang.entries import Entries
from ..lang.isa import SCALAR, Array, Fault
from ..lang.program import Program
from ..lang.sequence import active_rows, first_rows, item_of_row, order
from ..lang.structure import Phase
from . import engine
from .caches import Caches
from .mechanisms import usage
from .prices import Demands
from .timing import PhaseSchedule, Schedule

SIMULATED_ITEMS = 50_000  # a longer program is thinned to about this many
_MOST_ITEMS = 2**26  # that thinning may leave


def schedule_program(program: Program, most_items: int = SIMULATED_ITEMS) -> Schedule:
    phases = [_schedule_phase(program, phase, most_items) for phase in program.phases if len(phase.root.steps)]
    overruns = any(instruction.overruns for _, instruction in program.instructions())
    return Schedule(phases, Caches.of(program.case, program.key), overruns)


def _schedule_phase(program: Program, phase: Phase[Entries], most_items: int) -> PhaseSchedule:
    scopes, pipes, active = phase.scopes, list(phase.core.pipes), active_rows(phase.scopes)
    try:
        with np.errstate(all="ignore"):
            demands = _demands(program, phase, active)
    except ArithmeticError:
        raise Fault("the kernel overflows on this tiling data") from None
    items = demands.runs.sum()
    starts, rows, _, weights = order(phase, active, max(1.0, items / most_items))
    if len(rows) > _MOST_ITEMS:
        raise Fault(f"the kernel takes {len(rows):,} distinct instructions, more than tiletune simulates")
    tables = item_of_row(scopes), phase.item_table(), phase.depths()
    ops = engine.Ops(*engine.decode(int(phase.blocks), len(pipes), pipes.index(SCALAR), starts, rows, weights, *tables))
    return PhaseSchedule(phase.core, int(phase.blocks), demands, ops, _steps_by_block(scopes), len(rows) < items)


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

"""Make a recorded launch ready for the simulator: flat instructions that state their own waits.

Nothing is thinned, so a run steps through every event.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...tiling.case import Case
from ...tiling.operator import Tensor
from ...tiling.platform import Core, architecture
from ..jit import jit
from ..lang.isa import SCALAR, STORE, Array, Fault
from . import engine
from .caches import Caches, code_size
from .mechanisms import Usage, burst, repeats
from .prices import Demands
from .timing import PhaseSchedule, Schedule

NO_TENSOR = -1


class Instructions(NamedTuple):
    """The distinct instructions of a launch, with an entry of each array for each. The fewer, the quicker a run."""

    pipe: Array  # its place among the vector core's pipes
    repeats: Mapping[str, Array]  # of one vector instruction, by the timing constant that prices a repeat
    work: Mapping[str, Array]  # any other units, by the timing constant that prices them
    tensor: Array  # which a transfer reads, or on the store pipe writes; else NO_TENSOR
    rows: Array  # these three describe a transfer's side in global memory
    row_bytes: Array
    stride_bytes: Array  # from the start of one row to that of the next


class Events(NamedTuple):
    """The executed instructions of one phase. Blocks may interleave, but each block's are in program order."""

    block: Array
    instruction: Array  # its entry in `Instructions`
    # A column for each pipe: how many of that pipe's instructions in this block and phase must have completed before
    # this one starts. A pipe runs in order anyway, so its own column is only for a barrier that awaits its transfers.
    # Every instruction also awaits the scalar ones before it, since the scalar unit issues it.
    awaits: Array


class Recording(NamedTuple):
    blocks: int
    instructions: Instructions
    phases: Sequence[Events]  # a barrier between all cores starts the next
    tensors: Sequence[Tensor]
    queue_count: int  # the most that a block set up
    overruns: bool = False


def schedule_recording(case: Case, recording: Recording) -> Schedule:
    core = architecture(case.platform.arch).cores["vector"]
    phases = [
        PhaseSchedule(
            core,
            recording.blocks,
            _demands(recording, events, core, case.platform.l2_bytes),
            _ops(recording, events, core),
            _steps_by_block(recording, events),
        )
        for events in recording.phases
        if len(events.block)
    ]
    if not phases:
        raise Fault("no core does any work: the output is never written")
    caches = Caches(case.problem.context, code_size(recording.queue_count), case.form.moved_bytes)
    return Schedule(phases, caches, recording.overruns)


def _demands(recording: Recording, events: Events, core: Core, l2_bytes: float) -> Demands:
    table, every = recording.instructions, slice(None)
    usages: list[tuple[slice | Array, Usage]] = [(every, Usage(table.work))]
    usages += [(every, Usage(repeats(kind, count, count > 0))) for kind, count in table.repeats.items()]
    stores, moves = table.pipe == list(core.pipes).index(STORE), (table.tensor != NO_TENSOR) & (table.rows > 0)
    for storing in (False, True):
        chosen = np.flatnonzero(moves & (stores == storing))
        rows, length, stride = (
            each[chosen].astype(np.int64) for each in (table.rows, table.row_bytes, table.stride_bytes)
        )
        usages.append((chosen, burst(storing, table.tensor[chosen], rows, length, stride)))
    runs = np.bincount(events.instruction, minlength=len(table.pipe))
    demands = Demands(runs, (name for _, used in usages for name in used.work))
    for entries, used in usages:
        demands.add(entries, used)
    demands.finish(runs > 0, recording.tensors, l2_bytes)
    return demands


def _ops(recording: Recording, events: Events, core: Core) -> engine.Ops:
    pipes, scalar = len(core.pipes), list(core.pipes).index(SCALAR)
    block = np.ascontiguousarray(events.block, np.int64)
    pipe = recording.instructions.pipe.astype(np.int64)[events.instruction]
    by_lane = np.bincount(block * pipes + pipe, minlength=recording.blocks * pipes)
    if len(by_lane) != recording.blocks * pipes or events.awaits.shape != (len(block), pipes):
        raise ValueError("the events do not fit the launch's blocks and the core's pipes")
    ops = engine.Ops.empty(by_lane, pipes)
    counts = np.ascontiguousarray(events.awaits, np.int32)
    if not _number_by_lane(
        block, pipe, events.instruction.astype(np.int32), counts, scalar, ops, np.tile(ops.lanes, (2, 1))
    ):
        raise ValueError("an instruction awaits one that its block has not issued yet")
    return ops


@jit
def _number_by_lane(
    block: Array, pipe: Array, row: Array, counts: Array, scalar: int, ops: engine.Ops, cursors: Array
) -> bool:
    """Fill `ops`, and return whether every awaited instruction came earlier. `cursors` start as its lanes, twice."""
    pipes, cursor, issued = counts.shape[1], cursors[0], cursors[1]
    for event in range(len(block)):
        first = block[event] * pipes
        op = cursor[first + pipe[event]]
        for other in range(pipes):
            so_far = cursor[first + other] - ops.lanes[first + other]
            if counts[event, other] > so_far:
                return False
            count = so_far if other == scalar else counts[event, other]
            ops.awaits[op, other] = ops.lanes[first + other] + count - 1 if count > 0 else -1
        ops.row[op], ops.in_order[issued[first]] = row[event], op
        cursor[first + pipe[event]] += 1
        issued[first] += 1
    return True


def _steps_by_block(recording: Recording, events: Events) -> Array:
    """A recording has no loops, so a block's steps are its transfers of whichever tensor it moves most often."""
    columns = len(recording.tensors) + 1
    cell = events.block.astype(np.int64) * columns + recording.instructions.tensor[events.instruction] + 1
    counts = np.bincount(cell, minlength=recording.blocks * columns).reshape(-1, columns)
    steps: Array = counts[:, 1:].max(axis=1) if counts[:, 1:].any() else np.minimum(counts[:, 0], 1)
    return steps

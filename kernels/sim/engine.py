"""The compiled core of the simulator: order instructions by their buffer hazards, then run them on a chip.

Each core has in-order pipes, tied only by buffers and by the scalar pipe, which issues everything. All cores share HBM
and L2. Times are nanoseconds. An *op* is one executed instruction. Ops are numbered lane by lane, a *lane* being one
pipe of one block.
"""

from typing import NamedTuple

import numpy as np

from ..jit import inline, jit
from ..lang.isa import Array
from ..lang.structure import AFTER, PIPE, READS, TURN, WRITES

BUSY, LATENCY, HBM_READ, HBM_WRITE, L2, NEW_READ_BYTES, WRITE_BYTES = range(7)  # the columns of a price table
CORE, START, END = range(3)  # and of the table of placed blocks
_WRITTEN, _TOUCHED = range(2)
_BLEND_POINTS, _ALIKE = 128, 0.9


class Ops(NamedTuple):
    lanes: Array  # where each lane starts
    row: Array  # of the price table
    awaits: Array  # on each pipe, the op that must complete first, or -1
    weight: Array  # how many like it an op stands for
    in_order: Array  # the ops in program order, block after block


class Launch(NamedTuple):
    """How a phase's blocks get onto the cores."""

    cores: int
    begin: float
    dispatch: float  # blocks are handed out one after another
    block_start: float


@jit
def decode(
    blocks: int,
    pipes: int,
    scalar: int,
    starts: Array,
    rows: Array,
    weights: Array,
    item_of_row: Array,
    items: Array,
    depths: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `Ops`, from those of an `Order`. `items` is the phase's `item_table`."""
    lanes, queues = np.zeros(blocks * pipes + 1, np.int64), len(depths)
    for block in range(len(starts) - 1):
        for at in range(starts[block], starts[block + 1]):
            pipe = items[item_of_row[rows[at]], PIPE]
            if pipe != TURN:
                lanes[block * pipes + pipe + 1] += 1
    for lane in range(blocks * pipes):
        lanes[lane + 1] += lanes[lane]
    op_row, in_order = np.empty(lanes[-1], np.int32), np.empty(lanes[-1], np.int32)
    awaits, op_weight = np.empty((lanes[-1], pipes), np.int32), np.empty(lanes[-1])
    slots = 1
    for queue in range(queues):
        slots = max(slots, depths[queue])
    latest, slot = np.empty((queues, slots, 2, pipes), np.int32), np.empty(queues, np.int64)  # by buffer and pipe
    cursor, issued = np.empty(pipes, np.int64), 0
    for block in range(len(starts) - 1):
        latest.fill(-1)
        slot.fill(0)
        for pipe in range(pipes):
            cursor[pipe] = lanes[block * pipes + pipe]
        for at in range(starts[block], starts[block + 1]):
            item = item_of_row[rows[at]]
            pipe, writes = items[item, PIPE], items[item, WRITES]
            if pipe == TURN:
                slot[writes] = slot[writes] + 1 if slot[writes] + 1 < depths[writes] else 0
                continue
            op, used, awaited_pipes = cursor[pipe], items[item, READS] | writes, items[item, AFTER] | 1 << scalar
            op_row[op], op_weight[op], in_order[issued] = rows[at], weights[at], op
            for other in range(pipes):
                waits = awaited_pipes >> other & 1 and cursor[other] > lanes[block * pipes + other]
                awaits[op, other] = cursor[other] - 1 if waits else -1
            for queue in range(queues if used else 0):
                if used >> queue & 1:
                    hazard = _TOUCHED if writes >> queue & 1 else _WRITTEN
                    for other in range(pipes):
                        if other != pipe:
                            awaits[op, other] = max(awaits[op, other], latest[queue, slot[queue], hazard, other])
                    latest[queue, slot[queue], _TOUCHED, pipe] = op
                    if hazard == _TOUCHED:
                        latest[queue, slot[queue], _WRITTEN, pipe] = op
            cursor[pipe], issued = op + 1, issued + 1
    return lanes, op_row, awaits, op_weight, in_order


@inline
def _add_in_flight(flying: Array, head: Array, tail: Array, pipe: int, end: float, hbm: float, l2: float) -> None:
    if head[pipe] > 512 + tail[pipe] - head[pipe]:  # slide back to the front, to stay in the CPU's cache
        for at in range(tail[pipe] - head[pipe]):
            for column in range(3):
                flying[pipe, at, column] = flying[pipe, head[pipe] + at, column]
        head[pipe], tail[pipe] = 0, tail[pipe] - head[pipe]
    at = tail[pipe]
    while at > head[pipe] and flying[pipe, at - 1, 0] > end:
        for column in range(3):
            flying[pipe, at, column] = flying[pipe, at - 1, column]
        at -= 1
    flying[pipe, at, 0], flying[pipe, at, 1], flying[pipe, at, 2] = end, hbm, l2
    tail[pipe] += 1


@inline
def _push(heap: Array, size: int, key: float, what: float) -> int:
    at = size
    while at > 0 and heap[(at - 1) >> 1, 0] > key:
        parent = (at - 1) >> 1
        heap[at, 0], heap[at, 1] = heap[parent, 0], heap[parent, 1]
        at = parent
    heap[at, 0], heap[at, 1] = key, what
    return size + 1


@inline
def _pop(heap: Array, size: int) -> int:
    size -= 1
    key, at = heap[size, 0], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= key:
            break
        heap[at, 0], heap[at, 1] = heap[child, 0], heap[child, 1]
        at = child
    heap[at, 0], heap[at, 1] = key, heap[size, 1]
    return size


def blend_table(exponent: float) -> Array:
    """(1 + r^p)^(1/p) for r from 0 to 1. Interpolating it spares three calls of pow on every transfer."""
    table: Array = (1 + (np.arange(_BLEND_POINTS + 2) / _BLEND_POINTS) ** exponent) ** (1 / exponent)
    return table


@jit
def run(ops: Ops, prices: Array, blend: Array, launch: Launch, l2_room: float, starts: Array) -> tuple[Array, Array]:
    """Return when each op completes, and the table of placed blocks. Fills `starts` unless it is empty.

    A transfer that alone would take U completes after (U^p + Q^p)^(1/p), where Q is the time that HBM, or L2 if that
    is longer, needs for all transfers in flight. Writes reach HBM only once `l2_room` bytes have been touched.
    """
    lanes, rows, awaits, weights, _ = ops
    pipes = awaits.shape[1]
    blocks = (len(lanes) - 1) // pipes
    done, placed = np.full(len(rows), -1.0), np.zeros((blocks, 3))
    cursor, free, queued = lanes[:-1].copy(), np.zeros(blocks * pipes), np.zeros(blocks * pipes, np.bool_)
    events, pending, launched = np.empty((launch.cores * (pipes + 1) + 1, 2)), 0, 0
    # Transfers in flight, by pipe and sorted by their end. They end nearly in order, which beats a heap.
    flying, head, tail = np.empty((pipes, len(rows) + 1, 3)), np.zeros(pipes, np.int64), np.zeros(pipes, np.int64)
    hbm_queue, l2_queue, dispatcher = 0.0, 0.0, launch.begin
    for core in range(min(launch.cores, blocks)):  # an event is a lane's next transfer, or (as -1 - core) a free core
        pending = _push(events, pending, core * 1e-6, -1.0 - core)
    while pending:
        now, lane = events[0, 0], int(events[0, 1])
        pending = _pop(events, pending)
        if lane < 0:
            if launched == blocks:
                continue
            block, dispatcher = launched, max(dispatcher, now) + launch.dispatch
            placed[block, CORE] = -1 - lane
            placed[block, START] = placed[block, END] = dispatcher + launch.block_start
            launched += 1
        else:
            for pipe in range(pipes):
                while head[pipe] < tail[pipe] and flying[pipe, head[pipe], 0] <= now:
                    hbm_queue -= flying[pipe, head[pipe], 1]
                    l2_queue -= flying[pipe, head[pipe], 2]
                    head[pipe] += 1
            block, op = lane // pipes, cursor[lane]
            row = rows[op]
            written = prices[row, WRITE_BYTES] * weights[op]
            l2_room -= prices[row, NEW_READ_BYTES] * weights[op] + written
            spilled = min(1.0, max(0.0, -l2_room) / written) if written else 0.0
            hbm = prices[row, HBM_READ] + spilled * prices[row, HBM_WRITE]
            hbm_queue, l2_queue = hbm_queue + hbm, l2_queue + prices[row, L2]
            alone, shared = prices[row, BUSY] + prices[row, LATENCY], max(hbm_queue if hbm else 0.0, l2_queue)
            longer = max(alone, shared)
            point = min(alone, shared) / longer * _BLEND_POINTS
            below = int(point)
            end = now + longer * (blend[below] + (blend[below + 1] - blend[below]) * (point - below))
            done[op] = max(end, done[op - 1]) if op > lanes[lane] else end
            _add_in_flight(flying, head, tail, lane - block * pipes, done[op], hbm, prices[row, L2])
            free[lane], queued[lane], cursor[lane] = now + prices[row, BUSY], False, op + 1
            placed[block, END] = max(placed[block, END], done[op])

        # Advance the block's pipes until each waits for another or for its turn in the event queue.
        moved, unfinished = True, False
        while moved:
            moved, unfinished = False, False
            for lane in range(block * pipes, (block + 1) * pipes):
                while not queued[lane] and cursor[lane] < lanes[lane + 1]:
                    op = cursor[lane]
                    start, ready = max(free[lane], placed[block, START]), True
                    for pipe in range(pipes):
                        awaited = awaits[op, pipe]
                        if awaited >= 0:
                            start, ready = max(start, done[awaited]), ready and done[awaited] >= 0
                    if not ready:
                        break
                    if len(starts):
                        starts[op] = start
                    if prices[rows[op], L2] > 0:
                        queued[lane], pending = True, _push(events, pending, start, float(lane))
                    else:
                        free[lane] = start + prices[rows[op], BUSY]
                        done[op] = free[lane] + prices[rows[op], LATENCY]
                        cursor[lane], moved, placed[block, END] = op + 1, True, max(placed[block, END], done[op])
                unfinished = unfinished or cursor[lane] < lanes[lane + 1]
        if not unfinished and launched < blocks:
            pending = _push(events, pending, placed[block, END], -1.0 - placed[block, CORE])
    _stretch(ops, prices, done, placed, launch.cores)
    return done, placed


@inline
def _stretch(ops: Ops, prices: Array, done: Array, placed: Array, cores: int) -> None:
    """Add the time of the steps that thinning left out: what an op adds to its block counts `weight` times.

    Over a long run the luck of single cores evens out, so the blocks that left out most share their mean pace.
    """
    pipes, most = ops.awaits.shape[1], 0.0
    added, left_out = np.zeros(len(placed)), np.zeros(len(placed))
    for block in range(len(placed)):
        reached = placed[block, START]
        for at in range(ops.lanes[block * pipes], ops.lanes[(block + 1) * pipes]):
            op = ops.in_order[at]
            left_out[block] += prices[ops.row[op], BUSY] * (ops.weight[op] - 1)
            added[block] += max(0.0, done[op] - reached) * (ops.weight[op] - 1)
            reached = max(reached, done[op])
        most = max(most, left_out[block])
    if most == 0:
        return
    added_by_all = left_out_by_all = 0.0
    for block in range(len(placed)):
        if left_out[block] > _ALIKE * most:
            added_by_all, left_out_by_all = added_by_all + added[block], left_out_by_all + left_out[block]
    late = np.zeros(cores)
    for block in range(len(placed)):
        core = int(placed[block, CORE])
        placed[block, START] += late[core]
        late[core] += (
            added_by_all * left_out[block] / left_out_by_all if left_out[block] > _ALIKE * most else added[block]
        )
        placed[block, END] += late[core]

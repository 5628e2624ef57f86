"""The compiled core of the simulator: run instructions on a chip.

Each core has in-order pipes, tied only by what their instructions await. All cores share HBM and L2. Times are
nanoseconds. An *op* is one executed instruction. Ops are numbered lane by lane, a *lane* being one pipe of one block.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, jit
from ..lang.isa import Array, record

BUSY, LATENCY, HBM_READ, HBM_WRITE, L2, NEW_READ_BYTES, WRITE_BYTES = range(7)  # the columns of a price table
CORE, START, END = range(3)  # and of the table of placed blocks
_EVENT = record(time=float, lane=int)  # a lane's next transfer, or (as -1 - core) a free core
_TRANSFER = record(end=float, hbm=float, l2=float)
_QUEUE = record(head=int, tail=int)
_LANE = record(op=int, free=float, queued=bool)
_LEFT_OUT = record(busy=float, added=float)  # by thinning, on one block
_BLEND_POINTS, _ALIKE = 128, 0.9


class Ops(NamedTuple):
    lanes: Array  # where each lane starts
    row: Array  # of the price table
    awaits: Array  # on each pipe, the op that must complete first, or -1
    weight: Array  # how many like it an op stands for
    in_order: Array  # the ops in program order, block after block

    @classmethod
    def empty(cls, counts: Array, pipes: int) -> "Ops":
        """With room for `counts` ops in each lane."""
        lanes = np.append(0, counts.cumsum())
        row, in_order = np.empty((2, lanes[-1]), np.int32)
        return cls(lanes, row, np.empty((lanes[-1], pipes), np.int32), np.ones(lanes[-1]), in_order)


class Launch(NamedTuple):
    """How a phase's blocks get onto the cores."""

    cores: int
    begin: float
    dispatch: float  # blocks are handed out one after another
    block_start: float


@helper
def _add_in_flight(flying: Array, queue: Any, end: float, hbm: float, l2: float) -> None:
    if queue.head > 512 + queue.tail - queue.head:  # slide back to the front, to stay in the CPU's cache
        for at in range(queue.tail - queue.head):
            flying[at] = flying[queue.head + at]
        queue.head, queue.tail = 0, queue.tail - queue.head
    at = queue.tail
    while at > queue.head and flying[at - 1].end > end:
        flying[at] = flying[at - 1]
        at -= 1
    flying[at].end, flying[at].hbm, flying[at].l2 = end, hbm, l2
    queue.tail += 1


@helper
def _push(heap: Array, size: int, time: float, lane: int) -> int:
    at = size
    while at > 0 and heap[(at - 1) >> 1].time > time:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].time, heap[at].lane = time, lane
    return size + 1


@helper
def _pop(heap: Array, size: int) -> int:
    size -= 1
    time, at = heap[size].time, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[child + 1].time < heap[child].time
        if heap[child].time >= time:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = heap[size]
    return size


def blend_table(exponent: float) -> Array:
    """(1 + r^p)^(1/p) for r from 0 to 1. Interpolating it spares three calls of pow on every transfer."""
    table: Array = (1 + (np.arange(_BLEND_POINTS + 2) / _BLEND_POINTS) ** exponent) ** (1 / exponent)
    return table


def run(ops: Ops, prices: Array, blend: Array, launch: Launch, l2_room: float, starts: Array) -> tuple[Array, Array]:
    """Return when each op completes, and the table of placed blocks. Fills `starts` unless it is empty.

    A transfer that alone would take U completes after (U^p + Q^p)^(1/p), where Q is the time that HBM, or L2 if that
    is longer, needs for all transfers in flight. Writes reach HBM only once `l2_room` bytes have been touched.
    """
    count, pipes = ops.awaits.shape
    blocks = (len(ops.lanes) - 1) // pipes
    done, placed, lanes = np.full(count, -1.0), np.zeros((blocks, 3)), np.zeros(blocks * pipes, _LANE)
    # Transfers in flight, by pipe and sorted by their end. They end nearly in order, which beats a heap.
    flying, queues = np.empty((pipes, count + 1), _TRANSFER), np.zeros(pipes, _QUEUE)
    scratch = np.empty(launch.cores * (pipes + 1) + 1, _EVENT), lanes, flying, queues
    _run(tuple(ops), prices, blend, tuple(launch), float(l2_room), scratch, (starts, done, placed))
    _stretch(tuple(ops), prices, done, placed, np.zeros(blocks, _LEFT_OUT), np.zeros(launch.cores))
    return done, placed


_Fields = tuple[Any, ...]  # numba takes a plain tuple ten times faster than a named one


@jit
def _run(
    ops: _Fields, prices: Array, blend: Array, launch: _Fields, l2_room: float, scratch: _Fields, out: _Fields
) -> None:
    firsts, rows, awaits, weights, _ = ops
    cores, dispatcher, dispatch, block_start = launch
    events, lanes, flying, queues = scratch
    starts, done, placed = out
    pipes, blocks, hbm_queue, l2_queue = len(queues), len(placed), 0.0, 0.0
    launched, pending = 0, min(cores, blocks)
    for number in range(len(lanes)):
        lanes[number].op = firsts[number]
    for core in range(pending):
        events[core].time, events[core].lane = core * 1e-6, -1 - core
    while pending:
        now, number = events[0].time, events[0].lane
        pending = _pop(events, pending)
        if number < 0:
            if launched == blocks:
                continue
            block, dispatcher = launched, max(dispatcher, now) + dispatch
            placed[block, CORE] = -1 - number
            placed[block, START] = placed[block, END] = dispatcher + block_start
            launched += 1
        else:
            for pipe in range(pipes):
                queue = queues[pipe]
                while queue.head < queue.tail and flying[pipe, queue.head].end <= now:
                    hbm_queue -= flying[pipe, queue.head].hbm
                    l2_queue -= flying[pipe, queue.head].l2
                    queue.head += 1
            block, lane = number // pipes, lanes[number]
            op, pipe = lane.op, number - block * pipes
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
            done[op] = max(end, done[op - 1]) if op > firsts[number] else end
            _add_in_flight(flying[pipe], queues[pipe], done[op], hbm, prices[row, L2])
            lane.free, lane.queued, lane.op = now + prices[row, BUSY], False, op + 1
            placed[block, END] = max(placed[block, END], done[op])

        # Advance the block's pipes until each waits for another or for its turn in the event queue.
        moved, unfinished = True, False
        while moved:
            moved, unfinished = False, False
            for number in range(block * pipes, (block + 1) * pipes):
                lane = lanes[number]
                while not lane.queued and lane.op < firsts[number + 1]:
                    op, start, ready = lane.op, max(lane.free, placed[block, START]), True
                    for pipe in range(pipes):
                        awaited = awaits[op, pipe]
                        if awaited >= 0:
                            start, ready = max(start, done[awaited]), ready and done[awaited] >= 0
                    if not ready:
                        break
                    if len(starts):
                        starts[op] = start
                    if prices[rows[op], L2] > 0:
                        lane.queued, pending = True, _push(events, pending, start, number)
                    else:
                        lane.free = start + prices[rows[op], BUSY]
                        done[op] = lane.free + prices[rows[op], LATENCY]
                        lane.op, moved, placed[block, END] = op + 1, True, max(placed[block, END], done[op])
                unfinished = unfinished or lane.op < firsts[number + 1]
        if not unfinished and launched < blocks:
            pending = _push(events, pending, placed[block, END], -1 - int(placed[block, CORE]))


@jit
def _stretch(ops: _Fields, prices: Array, done: Array, placed: Array, left_out: Array, late: Array) -> None:
    """Add the time of the steps that thinning left out: what an op adds to its block counts `weight` times.

    Over a long run the differences between cores even out, so the blocks that left out most share their mean pace.
    """
    firsts, rows, awaits, weights, in_order = ops
    pipes, most = awaits.shape[1], 0.0
    for block in range(len(placed)):
        reached, own = placed[block, START], left_out[block]
        for at in range(firsts[block * pipes], firsts[(block + 1) * pipes]):
            op = in_order[at]
            own.busy += prices[rows[op], BUSY] * (weights[op] - 1)
            own.added += max(0.0, done[op] - reached) * (weights[op] - 1)
            reached = max(reached, done[op])
        most = max(most, own.busy)
    if most == 0:
        return
    added_by_all = busy_on_all = 0.0
    for own in left_out:
        if own.busy > _ALIKE * most:
            added_by_all, busy_on_all = added_by_all + own.added, busy_on_all + own.busy
    for block in range(len(placed)):
        core, own = int(placed[block, CORE]), left_out[block]
        placed[block, START] += late[core]
        late[core] += added_by_all * own.busy / busy_on_all if own.busy > _ALIKE * most else own.added
        placed[block, END] += late[core]

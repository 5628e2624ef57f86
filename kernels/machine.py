"""The compiled core of the simulator: order instructions by their buffer hazards, then run them on a chip.

Each core has three in-order pipes, tied only by buffers. All cores share HBM and L2. Times are nanoseconds.
An *op* is one executed instruction. Ops are numbered lane by lane, a *lane* being one pipe of one block.
"""

import numpy as np

from .isa import Array
from .jit import inline, jit

PIPES = 3
BUSY, LATENCY, HBM_READ, HBM_WRITE, L2, NEW_READ_BYTES, WRITE_BYTES = range(7)  # the columns of a price table
_BLEND_POINTS = 128


@jit
def decode(
    blocks: int, counts: Array, kind: Array, active: Array, turns: Array, body: Array, depths: Array
) -> tuple[Array, Array]:
    """Return where each lane starts, and for each op its price row, its step, and the op it awaits on each pipe.

    `body` has a row per instruction: pipe, mask of queues read, mask of queues written, barrier.
    """
    instructions, queues = len(body), len(depths)
    lanes, at = np.zeros(blocks * PIPES + 1, np.int64), 0
    for block in range(len(counts)):
        for step in range(at, at + counts[block]):
            for j in range(instructions):
                lanes[block * PIPES + body[j, 0] + 1] += active[kind[step], j]
        at += counts[block]
    for lane in range(blocks * PIPES):
        lanes[lane + 1] += lanes[lane]
    ops = np.empty((lanes[-1], 2 + PIPES), np.int32)
    slots = 1
    for queue in range(queues):
        slots = max(slots, depths[queue])
    # The latest op of each pipe that wrote (0) and that touched (1) each buffer.
    latest, slot = np.empty((queues, slots, 2, PIPES), np.int32), np.empty(queues, np.int64)
    cursor, at = np.empty(PIPES, np.int64), 0
    for block in range(len(counts)):
        latest.fill(-1)
        slot.fill(0)
        for pipe in range(PIPES):
            cursor[pipe] = lanes[block * PIPES + pipe]
        for step in range(counts[block]):
            row = kind[at + step]
            for queue in range(queues):
                if turns[row, queue]:
                    slot[queue] = slot[queue] + 1 if slot[queue] + 1 < depths[queue] else 0
            for j in range(instructions):
                if not active[row, j]:
                    continue
                pipe, reads, writes = body[j, 0], body[j, 1], body[j, 2]
                op = cursor[pipe]
                ops[op, 0], ops[op, 1] = row * instructions + j, step
                for other in range(PIPES):
                    started = cursor[other] > lanes[block * PIPES + other]
                    ops[op, 2 + other] = cursor[other] - 1 if body[j, 3] and started else -1
                for queue in range(queues):
                    if (reads | writes) >> queue & 1:
                        writing = writes >> queue & 1
                        for other in range(PIPES):
                            if other != pipe:
                                ops[op, 2 + other] = max(ops[op, 2 + other], latest[queue, slot[queue], writing, other])
                        latest[queue, slot[queue], 1, pipe] = op
                        if writing:
                            latest[queue, slot[queue], 0, pipe] = op
                cursor[pipe] += 1
        at += counts[block]
    return lanes, ops


@inline
def _take_off(flying: Array, head: Array, tail: Array, pipe: int, end: float, hbm: float, l2: float) -> None:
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
def run(
    lanes: Array,
    ops: Array,
    prices: Array,
    blend: Array,
    cores: int,
    launch: float,
    dispatch: float,
    block_start: float,
    step_time: float,
    l2_room: float,
    starts: Array,
) -> tuple[Array, Array]:
    """Return when each op completes, and each block's core, start and end. Fills `starts` unless it is empty.

    A transfer that alone would take U completes after (U^p + Q^p)^(1/p), where Q is the time that HBM, or L2 if that
    is longer, needs for all transfers in flight. Writes reach HBM only once `l2_room` bytes have been touched.
    """
    blocks = (len(lanes) - 1) // PIPES
    done, placed = np.full(len(ops), -1.0), np.zeros((blocks, 3))
    cursor, free, queued = lanes[:-1].copy(), np.zeros(blocks * PIPES), np.zeros(blocks * PIPES, np.bool_)
    events, pending, launched = np.empty((cores * (PIPES + 1) + 1, 2)), 0, 0
    # Transfers in flight, by pipe and sorted by their end. They end nearly in order, which beats a heap.
    flying, head, tail = np.empty((PIPES, len(ops) + 1, 3)), np.zeros(PIPES, np.int64), np.zeros(PIPES, np.int64)
    hbm_queue, l2_queue, dispatcher = 0.0, 0.0, launch
    for core in range(min(cores, blocks)):  # an event is a lane's next transfer, or (as -1 - core) a free core
        pending = _push(events, pending, core * 1e-6, -1.0 - core)
    while pending:
        now, lane = events[0, 0], int(events[0, 1])
        pending = _pop(events, pending)
        if lane < 0:
            if launched == blocks:
                continue
            block, dispatcher = launched, max(dispatcher, now) + dispatch
            placed[block, 0] = -1 - lane
            placed[block, 1] = placed[block, 2] = dispatcher + block_start
            launched += 1
        else:
            for pipe in range(PIPES):
                while head[pipe] < tail[pipe] and flying[pipe, head[pipe], 0] <= now:
                    hbm_queue, l2_queue = (
                        hbm_queue - flying[pipe, head[pipe], 1],
                        l2_queue - flying[pipe, head[pipe], 2],
                    )
                    head[pipe] += 1
            block, op = lane // PIPES, cursor[lane]
            row = ops[op, 0]
            written = prices[row, WRITE_BYTES]
            l2_room -= prices[row, NEW_READ_BYTES] + written
            spilled = min(1.0, max(0.0, -l2_room) / written) if written else 0.0
            hbm = prices[row, HBM_READ] + spilled * prices[row, HBM_WRITE]
            hbm_queue, l2_queue = hbm_queue + hbm, l2_queue + prices[row, L2]
            alone, shared = prices[row, BUSY] + prices[row, LATENCY], max(hbm_queue if hbm else 0.0, l2_queue)
            longer = max(alone, shared)
            point = min(alone, shared) / longer * _BLEND_POINTS
            below = int(point)
            end = now + longer * (blend[below] + (blend[below + 1] - blend[below]) * (point - below))
            done[op] = max(end, done[op - 1]) if op > lanes[lane] else end
            _take_off(flying, head, tail, lane - block * PIPES, done[op], hbm, prices[row, L2])
            free[lane], queued[lane], cursor[lane] = now + prices[row, BUSY], False, op + 1
            placed[block, 2] = max(placed[block, 2], done[op])

        # Advance the block's pipes until each waits for another or for its turn in the event queue.
        moved, unfinished = True, False
        while moved:
            moved, unfinished = False, False
            for lane in range(block * PIPES, (block + 1) * PIPES):
                while not queued[lane] and cursor[lane] < lanes[lane + 1]:
                    op = cursor[lane]
                    start, ready = max(free[lane], placed[block, 1] + (ops[op, 1] + 1) * step_time), True
                    for pipe in range(PIPES):
                        awaited = ops[op, 2 + pipe]
                        if awaited >= 0:
                            start, ready = max(start, done[awaited]), ready and done[awaited] >= 0
                    if not ready:
                        break
                    if len(starts):
                        starts[op] = start
                    if prices[ops[op, 0], L2] > 0:
                        queued[lane], pending = True, _push(events, pending, start, float(lane))
                    else:
                        done[op] = free[lane] = start + prices[ops[op, 0], BUSY]
                        cursor[lane], moved, placed[block, 2] = op + 1, True, max(placed[block, 2], done[op])
                unfinished = unfinished or cursor[lane] < lanes[lane + 1]
        if not unfinished and launched < blocks:
            pending = _push(events, pending, placed[block, 2], -1.0 - placed[block, 0])
    return done, placed

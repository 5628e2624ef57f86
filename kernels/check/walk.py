"""Compiled loops over the addresses of a program: their range, their coverage of the output, and moving data.

A *geometry* row describes one kind of step: the count of elements, the box's extents, then its strides.
Callers check ranges first; nothing here tests a bound.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, jit
from ..lang.isa import Array

# What a move of a replay does. `LOG` copies an operand of an `Apply` to its log, `PAUSE` waits for NumPy to fill in
# the results, and `PLACE` copies those to their target.
COPY, LOG, LOG_INDEX, PAUSE, PLACE, SUM, MAXIMUM, TURN = range(8)
# The columns of the table of moves. The last two are followed by one for each of the other two views.
ACTION, APPLY, LAST, FIRST_KIND, FIRST_ENTRY, SIZE, QUEUE = 0, 1, 2, 3, 4, 5, 8
BFLOAT16 = 11  # a mask of the views that hold bfloat16
_AT, _MOVE, _LOGGED = range(3)  # the columns of a running block's state: its item, its next move, its place in a log


class Moves(NamedTuple):
    """The moves of one phase. A move has up to three views: its target, its source, and a second source."""

    table: Array
    geometry: Array  # by move and kind; after the strides of three views comes whether the target is cleared
    addresses: Array  # by move and entry, in elements; for a copy, the third is the elements to skip
    first_move: Array  # by row of the order, or -1
    row: Array
    entry: Array
    kind: Array  # by entry
    queues: Array  # the bytes of a buffer, and the depth
    local_bytes: int  # the cores' own memories lie side by side from address 0, this far apart
    halves: Array  # the value of each float16, and of each bfloat16
    box: Array  # scratch, from `new_box`
    at: Array  # scratch: the addresses of a move's three views


@jit
def address_range(lows: Array, highs: Array, kind: Array, reach: Array) -> tuple[float, float]:
    """The lowest address and the end of the highest, given each kind's reach from its offsets. Floats cannot wrap."""
    low, high = 0.0, 0.0
    for step in range(len(kind)):
        below, above = reach[kind[step], 0], reach[kind[step], 1]
        if above > below:
            low, high = min(low, lows[step] + below), max(high, highs[step] + above)
    return low, high


Memory = tuple[Array, ...]  # one block of bytes, as `views_of` gives it


def views_of(memory: Array) -> Memory:
    return tuple(memory.view(dtype) for dtype in (np.uint8, np.uint16, np.uint32, np.int64, np.float32))


def new_box(rank: int) -> Array:
    """Scratch for walking a box: a row for each axis, with its extent, two strides and the present digit."""
    return np.empty((rank, 4), np.int64)


@helper
def _squeeze(row: Array, rank: int, box: Array) -> int:
    """Copy a geometry row into `box` (extent, two strides; innermost first), joining axes where both views allow."""
    axes = 0
    for axis in range(rank - 1, -1, -1):
        extent, first, second = row[1 + axis], row[1 + rank + axis], row[1 + 2 * rank + axis]
        if extent == 1:
            continue
        if axes and first == box[axes - 1, 0] * box[axes - 1, 1] and second == box[axes - 1, 0] * box[axes - 1, 2]:
            box[axes - 1, 0] *= extent
        else:
            box[axes, 0], box[axes, 1], box[axes, 2] = extent, first, second
            axes += 1
    if not axes:
        box[0, 0], box[0, 1], box[0, 2] = 1, 1, 1
    return max(axes, 1)


@helper
def _seek(box: Array, axes: int, skip: int, dst: int, src: int) -> tuple[int, int]:
    """Set the digits, kept in column 3, to element number `skip`, and return the addresses of its row."""
    for axis in range(axes):
        box[axis, 3] = 0
        if skip:
            box[axis, 3], skip = skip % box[axis, 0], skip // box[axis, 0]
            if axis:
                dst, src = dst + box[axis, 3] * box[axis, 1], src + box[axis, 3] * box[axis, 2]
    return dst, src


@helper
def _next_row(box: Array, axes: int, dst: int, src: int) -> tuple[int, int]:
    box[0, 3] = 0
    for axis in range(1, axes):
        box[axis, 3] += 1
        dst, src = dst + box[axis, 1], src + box[axis, 2]
        if box[axis, 3] < box[axis, 0]:
            break
        box[axis, 3] = 0
        dst, src = dst - box[axis, 0] * box[axis, 1], src - box[axis, 0] * box[axis, 2]
    return dst, src


@jit
def cover(
    bits: Array, size: int, offsets: Array, skips: Array, kind: Array, geometry: Array, box: Array
) -> tuple[int, int]:
    """Mark the written elements below `size`. Returns how many, and an element written twice or else -1."""
    rank, marked, every = len(box), 0, ~np.uint64(0)
    for step in range(len(kind)):
        left = geometry[kind[step], 0]
        if left <= 0:
            continue
        axes = _squeeze(geometry[kind[step]], rank, box)
        row, _ = _seek(box, axes, skips[step], offsets[step], 0)
        while left > 0:
            count = min(left, box[0, 0] - box[0, 3])
            runs, length = (1, count) if box[0, 1] == 1 else (count, 1)
            for run in range(runs):
                start = row + (box[0, 3] + run) * box[0, 1]
                stop = min(start + length, size)
                while start < stop:
                    if start & 63 == 0 and stop - start >= 64 and bits[start >> 6] == 0:
                        bits[start >> 6], start, marked = every, start + 64, marked + 64
                        continue
                    width = min(stop - start, 64 - (start & 63))
                    mask = every >> np.uint64(64 - width) << np.uint64(start & 63)
                    if bits[start >> 6] & mask:
                        while not bits[start >> 6] >> np.uint64(start & 63) & np.uint64(1):
                            start += 1
                        return marked, start
                    bits[start >> 6] |= mask
                    start, marked = start + width, marked + width
            left -= count
            row, _ = _next_row(box, axes, row, 0)
    return marked, -1


@helper
def _copy(memory: Array, dst: int, src: int, count: int, dst_step: int, src_step: int) -> None:
    for i in range(count):
        memory[np.uint64(dst + i * dst_step)] = memory[np.uint64(src + i * src_step)]


@helper
def _copy_box(memory: Memory, size: int, row: Array, rank: int, box: Array, dst: int, src: int, skip: int) -> None:
    """A `size` of 0 writes the source's addresses, as int64."""
    m1, m2, m4, m8, _ = memory
    left, axes = row[0], _squeeze(row, rank, box)
    dst, src = _seek(box, axes, skip, dst, src)
    dst_step, src_step = box[0, 1], box[0, 2]
    while left > 0:
        count = min(left, box[0, 0] - box[0, 3])
        to, of = dst + box[0, 3] * dst_step, src + box[0, 3] * src_step
        if size == 1:
            _copy(m1, to, of, count, dst_step, src_step)
        elif size == 2:
            _copy(m2, to, of, count, dst_step, src_step)
        elif size == 4:
            _copy(m4, to, of, count, dst_step, src_step)
        elif size == 8:
            _copy(m8, to, of, count, dst_step, src_step)
        else:
            for i in range(count):
                m8[to + i * dst_step] = of + i * src_step
        left -= count
        dst, src = _next_row(box, axes, dst, src)


@helper
def _accumulate(memory: Memory, halves: Array, move: Array, row: Array, rank: int, at: Array) -> None:
    """`at` has the addresses of the three views. A second source of size 0 is absent."""
    m2, floats, length = memory[1], memory[4], row[rank]
    dst_step, a_step, b_step = row[2 * rank], row[3 * rank], row[4 * rank]
    a_table, b_table = move[BFLOAT16] >> 1 & 1, move[BFLOAT16] >> 2 & 1
    for clearing in range(row[-1], -1, -1):
        for line in range(row[0] // length):
            dst, a, b = at[0], at[1], at[2]
            for axis in range(rank - 1, 0, -1):
                line, digit = divmod(line, row[axis])
                dst += digit * row[rank + axis]
                a, b = a + digit * row[2 * rank + axis], b + digit * row[3 * rank + axis]
            total = 0.0  # in float64 while the target stays, as a device adds long rows as a tree
            for i in range(length if dst_step or not clearing else 1):
                if clearing:
                    floats[dst + i * dst_step] = 0.0 if move[ACTION] == SUM else -np.inf
                    continue
                term = floats[a + i * a_step] if move[SIZE + 1] == 4 else halves[a_table, m2[a + i * a_step]]
                if move[SIZE + 2]:
                    term *= floats[b + i * b_step] if move[SIZE + 2] == 4 else halves[b_table, m2[b + i * b_step]]
                if dst_step or not i:
                    total = floats[dst + i * dst_step]
                total = total + term if move[ACTION] == SUM else total if term <= total or total != total else term
                floats[dst + i * dst_step] = total


@jit
def advance(memory: Memory, tables: tuple[Any, ...], state: Array, ends: Array, slots: Array, logged: Array) -> bool:
    """Run some blocks, each until its next `Apply` or its end. Returns whether any waits for an `Apply`.

    `state` starts with each block's first place in the order and -1. `logged` counts the elements logged by `Apply`.
    """
    plan = Moves(*tables)  # numba takes a plain tuple ten times faster than a named one
    moves, box, at, rank, waiting = plan.table, plan.box, plan.at, len(plan.box), False
    for block in range(len(state)):
        place, move = state[block, _AT], state[block, _MOVE]
        while place < ends[block]:
            move = move if move >= 0 else plan.first_move[plan.row[place]]
            if move < 0:
                place += 1
                continue
            this, entry, action = move, plan.entry[place], moves[move, ACTION]
            place, move = (place + 1, -1) if moves[this, LAST] else (place, move + 1)
            if action == TURN:
                queue = moves[this, QUEUE]
                slots[block, queue] = (slots[block, queue] + 1) % plan.queues[queue, 1]
                continue
            row, apply = plan.geometry[moves[this, FIRST_KIND] + plan.kind[entry]], moves[this, APPLY]
            if row[0] <= 0:
                continue
            if action == PAUSE:
                state[block, _LOGGED], waiting = logged[apply], True
                logged[apply] += row[0]
                break
            for view in range(3):
                at[view], queue = plan.addresses[moves[this, FIRST_ENTRY] + entry, view], moves[this, QUEUE + view]
                if queue >= 0:
                    ahead = block * plan.local_bytes + slots[block, queue] * plan.queues[queue, 0]
                    at[view] += ahead // moves[this, SIZE + view]
            if action in (SUM, MAXIMUM):
                _accumulate(memory, plan.halves, moves[this], row, rank, at)
                continue
            dst = at[0] + logged[apply] if action in (LOG, LOG_INDEX) else at[0]
            src = at[1] + state[block, _LOGGED] if action == PLACE else at[1]
            _copy_box(memory, 0 if action == LOG_INDEX else moves[this, SIZE], row, rank, box, dst, src, at[2])
        state[block, _AT], state[block, _MOVE] = place, move
    return waiting

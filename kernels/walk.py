"""Compiled loops over the addresses of a program: their range, their coverage of the output, and moving data.

A *geometry* row describes one kind of step: the count of elements, the box's extents, then its strides.
Callers check ranges first; nothing here tests a bound.
"""

import numpy as np

from .isa import Array
from .jit import inline, jit

INDEX_SIZE = 0  # in place of an element size: write the source's address, as int64


@jit
def address_range(offsets: Array, kind: Array, reach: Array) -> tuple[float, float]:
    """The lowest address and the end of the highest, given each kind's reach from its offset. Floats cannot wrap."""
    low, high = 0.0, 0.0
    for step in range(len(kind)):
        below, above = reach[kind[step], 0], reach[kind[step], 1]
        if above > below:
            low, high = min(low, offsets[step] + below), max(high, offsets[step] + above)
    return low, high


@inline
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


@inline
def _seek(box: Array, axes: int, skip: int, dst: int, src: int) -> tuple[int, int]:
    """Set the digits, kept in column 3, to element number `skip`, and return the addresses of its row."""
    for axis in range(axes):
        box[axis, 3] = 0
        if skip:
            box[axis, 3], skip = skip % box[axis, 0], skip // box[axis, 0]
            if axis:
                dst, src = dst + box[axis, 3] * box[axis, 1], src + box[axis, 3] * box[axis, 2]
    return dst, src


@inline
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
def cover(bits: Array, size: int, offsets: Array, skips: Array, kind: Array, geometry: Array) -> tuple[int, int]:
    """Mark the written elements below `size`. Returns how many, and an element written twice or else -1."""
    rank, marked = (geometry.shape[1] - 1) // 3, 0
    box, every = np.empty((rank, 4), np.int64), ~np.uint64(0)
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


@inline
def _copy(memory: Array, dst: int, src: int, count: int, dst_step: int, src_step: int) -> None:
    for i in range(count):
        memory[np.uint64(dst + i * dst_step)] = memory[np.uint64(src + i * src_step)]


@jit
def move(
    memory: Array, ub: tuple[int, int], fresh: Array, kind: Array, sizes: Array, geometry: Array, addresses: Array
) -> None:
    """Run the moves of some steps in program order. UB, the bytes `ub` of memory, is poisoned on `fresh` steps.

    `addresses` holds, by move and step: the target, the source, and the elements to skip.
    """
    m2, m4, m8 = memory.view(np.uint16), memory.view(np.uint32), memory.view(np.int64)
    rank = (geometry.shape[2] - 1) // 3
    box = np.empty((rank, 4), np.int64)
    for step in range(len(kind)):
        if fresh[step]:
            for word in range(ub[0] // 8, ub[1] // 8):
                m8[word] = -1
        for j in range(len(sizes)):
            left, size = geometry[j, kind[step], 0], sizes[j]
            if left <= 0:
                continue
            axes = _squeeze(geometry[j, kind[step]], rank, box)
            dst, src = _seek(box, axes, addresses[j, 2, step], addresses[j, 0, step], addresses[j, 1, step])
            dst_step, src_step = box[0, 1], box[0, 2]
            while left > 0:
                count = min(left, box[0, 0] - box[0, 3])
                to, of = dst + box[0, 3] * dst_step, src + box[0, 3] * src_step
                if size == 1:
                    _copy(memory, to, of, count, dst_step, src_step)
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

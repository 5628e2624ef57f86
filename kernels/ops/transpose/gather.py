"""Key 10006: load input rows, gather them into output rows, store those. All three stages overlap."""

from collections.abc import Iterator
from typing import NamedTuple

from ....tiling.ops.transpose.form import MAX_AXES
from ....tiling.ops.transpose.gather import LEVELS, TILE_AXES, gather_lanes, index_bytes
from ....tiling.platform import BLOCK_BYTES, REGISTER_BYTES
from ....tiling.splits import Ints, cdiv, maximum, product, row_major, up, where
from ...lang.device import TilingData
from ...lang.isa import Copy, Fault
from ...lang.kernel import Kernel
from ...lang.step import Step
from ...sim.mechanisms import indexed_access
from .boxes import MOST_BURSTS, checked, pad

_TABLE_INSTRUCTIONS = (2, 10, 18)  # for 256 B of an index table, by the axes in an output row


def _check_axes(k: Kernel, t: TilingData) -> None:
    """The struct states the tile twice over, and the kernel reads both."""
    axes, a, b = t.ubAxesCnt, t.inUbInCutPos, t.inUbOutCutPos
    if not (axes <= TILE_AXES and all(0 <= place < axes for place in (a, b, t.outUbInCutPos, t.outUbOutCutPos))):
        raise Fault("wrong output: a cut position lies outside the tile's axes")
    if max(a, t.outUbOutCutPos, axes - t.outUbOutCutPos) > LEVELS:
        raise Fault(f"wrong output: the DMA loops and the index builder take {LEVELS} axes each")
    perm = checked(t.ubPerm[:axes])
    k.require(
        (perm[t.outUbInCutPos], perm[t.outUbOutCutPos]) == (a, b),
        "wrong output: the cut positions disagree with ubPerm",
    )
    agree = (t.inUbAxes[a] == t.inUbCutAxisFactor) & (t.inUbAxes[b] == t.outUbCutAxisFactor)
    for extent, axis in zip(t.outUbAxes, perm):
        agree = agree & (extent == t.inUbAxes[axis])
    k.require(agree, "wrong output: inUbAxes, outUbAxes and the two factors describe different tiles")
    in_tail, out_tail = t.blkInUbCutPos != -1, t.blkOutUbCutPos != -1
    pinned = (in_tail & (t.outUbInCutPos > t.outUbOutCutPos)) | (out_tail & (b >= a))
    k.require(pinned == 0, "wrong output: only the outermost axis of a row can have a tail, and only one")
    for place in (t.blkInUbCutPos, t.blkOutUbCutPos):
        k.require((place >= -1) & (place < t.blkAxesCnt), "a tail position lies outside the grid's axes")
    k.require((t.blkAxesCnt >= 0) & (t.blkAxesCnt <= MAX_AXES), f"the grid has at most {MAX_AXES} axes")


def _index_tables(k: Kernel, t: TilingData) -> None:
    """Each core builds a table for every kind of tile, whether or not it meets that kind."""
    row, in_tail, out_tail = t.outUbAxes[t.outUbOutCutPos : t.ubAxesCnt], t.blkInUbCutPos != -1, t.blkOutUbCutPos != -1
    table = product(row) * index_bytes(k.element_bytes)
    needed = (in_tail + 2 * out_tail) * up(table, BLOCK_BYTES) + maximum(table, REGISTER_BYTES * (len(row) > 1))
    k.require(t.indexTensorSize >= needed, "overruns UB: the index tables do not fit indexTensorSize")
    k.require(k.element_bytes > 1 or product(row[1:]) <= 32000, "wrong output: the index builder's coordinates wrap")
    k.reserve(t.indexTensorSize)
    tables = (1 + in_tail) * (1 + out_tail)
    registers = tables * cdiv(table, REGISTER_BYTES)
    work = {"vector_call": tables, "integer": registers * _TABLE_INSTRUCTIONS[len(row) - 1], "register_move": registers}
    k.vector(work)


def gather(k: Kernel, t: TilingData) -> None:
    _check_axes(k, t)
    k.require(t.dataTensorSize % BLOCK_BYTES == 0, "dataTensorSize is not a multiple of 32 B")
    radices = [where(axis < t.blkAxesCnt, count, 1) for axis, count in enumerate(t.blkAxes)]
    k.require(product(radices) < 2**31, "wrong output: tile numbers do not fit in 31 bits")
    tails = list(_tails(k, t, radices))
    closing_tails = sum(tail.exists * tail.inner for tail in tails)
    first, count = k.tail_last(t.usedCoreCnt, t.blkFactor, t.blkTailFactor, product(radices) - closing_tails)
    _index_tables(k, t)
    for step in k.loop(count, first, radices, divisions=2 * t.blkAxesCnt):
        _move_tile(k, t, step, tails)


class _Tail(NamedTuple):
    """The tail of a cut axis. It belongs to the tiles whose digit `number // inner % radix` is the last."""

    axis: int  # of the tile
    exists: Ints
    length: Ints
    radix: Ints
    inner: Ints


def _tails(k: Kernel, t: TilingData, radices: list[Ints]) -> Iterator[_Tail]:
    cuts = (t.inUbInCutPos, t.blkInUbCutPos, t.inUbCutAxisSize), (t.inUbOutCutPos, t.blkOutUbCutPos, t.outUbCutAxisSize)
    for axis, place, size in cuts[: 1 + (t.inUbInCutPos != t.inUbOutCutPos)]:
        radix, inner, piece = 1, 1, t.inUbAxes[axis]
        for digit, base in enumerate(radices):
            if not (isinstance(base, int) and base == 1):
                radix, inner = where(digit == place, base, radix), where(digit > place, inner * base, inner)
        agrees = where(place == -1, size % piece == 0, radix == cdiv(size, piece))
        k.require(agrees, "wrong output: a cut axis's size, factor and tail position disagree")
        yield _Tail(axis, place != -1, size % piece, radix, inner)


def _move_tile(k: Kernel, t: TilingData, step: Step, tails: list[_Tail]) -> None:
    source, target = step.offsets(t.blkAxesInAOffset, t.blkAxesOutAOffset)
    box, a, perm = t.inUbAxes[: t.ubAxesCnt], t.inUbInCutPos, t.ubPerm[: t.ubAxesCnt]
    k.require(product(box[:a][-1:]) <= MOST_BURSTS, f"a load has more than {MOST_BURSTS} bursts")
    for tail in tails:
        box[tail.axis] = where(step.last_of(tail.radix, tail.inner) & tail.exists, tail.length, box[tail.axis])
    loaded, stored = (k.queue(name, t.dataTensorSize, depth=2) for name in ("input", "output"))

    # Rows of the innermost level follow each other unpadded; the slab that they form is padded.
    in_row, counts = product(box[a:]), box[:a]
    slabs = row_major([*counts[:-1], pad(k, product(counts[-1:]) * in_row)])[:-1]
    pitches: list[Ints] = [*slabs, *([in_row] if a else []), *row_major(box[a:])]
    strides = [getattr(t, f"axis{level}InSrcStride") for level in reversed(range(a))]
    k.copy(loaded.at(0, [*pitches[:a], 1]), k.inputs[0].at(source, [*strides, 1]), [*counts, in_row])

    extents, split, lanes = [box[axis] for axis in perm], t.outUbOutCutPos, gather_lanes(k.element_bytes)
    rows, out_row = extents[:split], product(extents[split:])
    row_strides, chunks = row_major([*rows, pad(k, out_row)]), cdiv(out_row, lanes)
    gathers = chunks * product(rows)  # rows never share a register
    work = indexed_access(gathers, pitches[perm[-1]] * k.element_bytes, extents[-1], lanes)
    laid_out = stored.at(0, row_strides[:-1] + row_major(extents[split:]))
    shuffle = Copy(laid_out, loaded.at(0, [pitches[axis] for axis in perm]), extents)
    k.vector(work | {"vector_call": 1, "integer": gathers, "register_move": gathers + chunks}, shuffle)
    strides = [getattr(t, f"axis{level}OutDstStride") for level in reversed(range(split))]
    k.copy(k.output.at(target, [*strides, 1]), stored.at(0, row_strides), [*rows, out_row])

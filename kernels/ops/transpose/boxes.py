"""Keys 10000, 10001, 10004 and 10005."""

from collections.abc import Sequence

from ....tiling.ops.transpose.boxes import NDDMA_AXES
from ....tiling.ops.transpose.form import MAX_AXES
from ....tiling.platform import BLOCK_BYTES
from ....tiling.splits import Ints, cdiv, product, row_major, up, where
from ...lang.device import TilingData
from ...lang.isa import Fault
from ...lang.kernel import Kernel
from ..plain_copy import plain_copy

MOST_BURSTS = 4095  # the documented limit of a DMA's burst count


def deal(k: Kernel, t: TilingData, *drops: Ints) -> tuple[Ints, Ints]:
    k.require(t.blkTailFactor >= 0, "blkTailFactor is negative")
    return k.balanced(t.realCoreNum, t.blkTailFactor, t.blkFactor + 1, t.blkFactor, *drops)


def pad(k: Kernel, elements: Ints) -> Ints:
    return up(elements, BLOCK_BYTES // k.element_bytes)


def checked(perm: Sequence[int]) -> Sequence[int]:
    if sorted(perm) != list(range(len(perm))):
        raise Fault(f"wrong output: {list(perm)} is not a permutation")
    return perm


def output_strides(shape: Sequence[Ints], perm: Sequence[int]) -> list[Ints]:
    """The output's stride for each input axis."""
    by_position = row_major([shape[axis] for axis in perm])
    return [by_position[perm.index(axis)] for axis in range(len(perm))]


def _axes(t: TilingData, least_rank: int) -> tuple[list[int], Sequence[int]]:
    if not least_rank <= t.permSize <= MAX_AXES:
        raise Fault(f"this key takes ranks {least_rank} to {MAX_AXES}: at rank {t.permSize} the output is wrong")
    return t.inputShape[: t.permSize], checked(t.perm[: t.permSize])


def _output_shape(k: Kernel, t: TilingData, shape: list[int], perm: Sequence[int]) -> list[int]:
    output: list[int] = t.outputShape[: len(perm)]
    k.require(output == [shape[axis] for axis in perm], "wrong output: outputShape is not inputShape under perm")
    return output


def move(k: Kernel, t: TilingData) -> None:
    plain_copy(k, *deal(k, t), t.inUbFactor, t.ubSize // 2)


def small(k: Kernel, t: TilingData) -> None:
    """SIMT threads copy element by element, from GM to GM."""
    shape, perm = _axes(t, 2)
    output, strides = _output_shape(k, t, shape, perm), row_major(shape)
    k.require(list(perm) != [0, 1], "wrong output: at rank 2 the kernel swaps the axes whatever perm says")
    k.require(product(shape) < 2**31, "wrong output: indices do not fit in 31 bits")
    first, count = k.tail_last(t.realCoreNum, t.blkFactor, where(t.blkTailFactor, t.blkTailFactor, t.blkFactor))
    source = k.inputs[0].at(0, [strides[axis] for axis in perm])
    for _ in k.loop(1):
        k.copy(k.output.at(first), source, output, "simt", span=(first, count))


def n_last(k: Kernel, t: TilingData) -> None:
    """A tile is a contiguous piece of the input, and the store scatters its rows."""
    (shape, perm), axis, piece = _axes(t, 2), t.inCutIndex, t.inUbFactor
    k.require(0 <= axis < len(shape), "inCutIndex names no axis")
    k.require(perm[-1] == len(perm) - 1, "wrong output: this key keeps the last axis last")
    k.require(
        t.inTailFactor == shape[axis] % piece, "wrong output: inTailFactor is not what inUbFactor leaves of its axis"
    )
    pieces, (first, count) = cdiv(shape[axis], piece), deal(k, t)
    for step in k.loop(count, first, [*shape[:axis], pieces], divisions=axis + 1):
        box = [where(step.last_of(pieces) & (t.inTailFactor != 0), t.inTailFactor, piece), *shape[axis + 1 :]]
        strides = row_major(shape), output_strides(shape, perm)
        source, target = step.offsets(*([*each[:axis], each[axis] * piece] for each in strides))
        pair = k.queue("tile", t.ubSize // 2, depth=2)
        padded = pair.at(0, row_major([*box[:-1], pad(k, box[-1])]))
        if len(box) == 1 or pad(k, shape[-1]) == shape[-1]:
            k.copy(pair.at(), k.inputs[0].at(source), [product(box)])
        else:
            k.copy(padded, k.inputs[0].at(source, strides[0][axis:]), box)
        k.copy(k.output.at(target, strides[1][axis:]), padded, box, issues=product(box[:-4]))


def big_dim(k: Kernel, t: TilingData) -> None:
    """A tile is a contiguous piece of the output, which one NDDMA load gathers."""
    (shape, perm), position, piece = _axes(t, NDDMA_AXES), t.outCutIndex, t.outUbFactor
    output = _output_shape(k, t, shape, perm)
    k.require(len(perm) - NDDMA_AXES <= position < len(perm), "wrong output: a tile spans at most five axes")
    if t.nddmaIdx != sorted(perm[-NDDMA_AXES:]):
        raise Fault("wrong output: nddmaIdx are not the last five output axes")
    inner, places = row_major(output), [perm.index(axis) for axis in t.nddmaIdx]
    k.require(piece <= output[position], "outUbFactor is above its axis: writes outside the output")
    k.require(t.outTailFactor == output[position] % piece, "wrong output: outTailFactor is not what outUbFactor leaves")
    k.require(t.totalNddmaNum == piece * inner[position], "wrong output: totalNddmaNum is not the tile's size")
    for place, stride in zip(places, t.baseNddmaShape):
        dense = inner[place] if place >= position else t.totalNddmaNum
        k.require(stride == dense, "wrong output: baseNddmaShape does not lay the tile out in output order")
    pieces, (first, count) = cdiv(output[position], piece), deal(k, t)
    for step in k.loop(count, first, [*output[:position], pieces], divisions=position + 1):
        extent = where(step.last_of(pieces) & (t.outTailFactor != 0), t.outTailFactor, piece)
        strides = [t.baseInShape[axis] for axis in perm], inner
        weights = ([*each[:position], each[position] * piece] for each in strides)
        source, target = step.offsets(*weights)
        box = [1 if place < position else extent if place == position else output[place] for place in places]
        buffer = k.queue("tile", t.ubSize)
        gathered = k.inputs[0].at(source, [t.baseInShape[axis] for axis in t.nddmaIdx])
        k.copy(buffer.at(0, t.baseNddmaShape), gathered, box, "nddma")
        k.copy(k.output.at(target), buffer.at(), [extent * inner[position]])

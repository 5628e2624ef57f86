"""Keys 10002 and 10003: NDDMA lays a box down in output order, and a strided store writes its rows.

There is one buffer, so on a core nothing overlaps.
"""

from collections.abc import Sequence

from ....tiling.ops.transpose.boxes import BOXES, NDDMA_AXES
from ....tiling.splits import Ints, cdiv, maximum, minimum, product, row_major, where
from ...lang.device import TilingData
from ...lang.isa import Fault
from ...lang.kernel import Kernel
from ...lang.step import PAST_THE_LAST_TILE
from .boxes import MOST_BURSTS, checked, deal, output_strides, pad


class _Box:
    """The tiling data without the leading axes of length 1 that fill its arrays up to five."""

    def __init__(self, k: Kernel, t: TilingData) -> None:
        spare, self.position = NDDMA_AXES - t.permSize, t.outCutIndex
        if not (0 <= spare <= NDDMA_AXES - 2 and 0 <= self.position < t.permSize):
            raise Fault(f"outCutIndex {self.position} and permSize {t.permSize} name no axis of a rank from 2 to 5")
        self.k, self.t, self.spare, self.buffer = k, t, spare, k.queue("tile", t.ubSize)
        self.perm = checked([axis - spare for axis in checked(t.expandedPerm)[spare:]])
        self.shape, self.main = t.expandedInputShape[spare:], t.inUbMainSrcShape[spare:]
        self.axis = self.perm[self.position]
        k.require(t.expandedPerm[:spare] == list(range(spare)), "wrong output: expandedPerm moves a filler axis")
        self.agree("expandedInputShape", "expandedOutputShape", self.shape)
        self.stored("Main", {})
        for axis in self.perm[self.position + 1 :]:
            k.require(self.main[axis] == self.shape[axis], "wrong output: an axis after the output cut is not whole")
        k.require(self.main[self.axis] < self.shape[self.axis], "wrong output: the output factor is not below its axis")
        tail = self.shape[self.axis] % self.main[self.axis]
        k.require(t.outTailFactor == tail, "wrong output: outTailFactor is not what the box leaves of its axis")
        for extent, stride in zip(self.main[:-3], row_major(self.shape)):
            k.require((extent == 1) | (stride < 2**32), "wrong output: an input stride is cut to 32 bits")

    def agree(self, source: str, target: str, box: Sequence[Ints], unread: Ints = False) -> None:
        """The device reads a box from two arrays, in input and in output order."""
        ones, same = [1] * self.spare, True
        for name, wanted in ((source, box), (target, [box[axis] for axis in self.perm])):
            for given, extent in zip(getattr(self.t, name), [*ones, *wanted]):
                same = same if given is extent else same & (given == extent)
        self.k.require(same | unread, f"wrong output: {source} or {target} disagrees with the other fields")

    def stored(self, name: str, tails: dict[int, Ints]) -> None:
        box = [tails.get(axis, extent) for axis, extent in enumerate(self.main)]
        self.agree(f"inUb{name}SrcShape", f"inUb{name}DstShape", box, product(tails.values()) == 0)

    def move(self, box: Sequence[Ints], source: Ints, target: Ints, bursts: Ints, issues: Ints) -> None:
        k, extents = self.k, [box[axis] for axis in self.perm]
        k.require(bursts <= MOST_BURSTS, f"a store has more than {MOST_BURSTS} bursts")
        rows, row = extents[: self.position], product(extents[self.position :])
        row_strides = row_major([*rows, pad(k, row)])
        by_position = row_strides[:-1] + row_major(extents[self.position :])
        laid_out = self.buffer.at(0, [by_position[self.perm.index(axis)] for axis in range(len(box))])
        k.copy(laid_out, k.inputs[0].at(source, row_major(self.shape)), box, "nddma")
        strides = row_major([self.shape[axis] for axis in self.perm])[: self.position]
        k.copy(k.output.at(target, [*strides, 1]), self.buffer.at(0, row_strides), [*rows, row], issues=issues)

    def weights(self) -> list[list[Ints]]:
        """How far one box moves along each axis, in the input and in the output."""
        both = row_major(self.shape), output_strides(self.shape, self.perm)
        return [[stride * extent for stride, extent in zip(strides, self.main)] for strides in both]


def once(k: Kernel, t: TilingData) -> None:
    """Tiles are numbered in output order, and only the output cut has a tail."""
    box = _Box(k, t)
    outer, main = box.perm[: box.position], box.main
    k.require(t.outUbFactor == main[box.axis], "wrong output: outUbFactor disagrees with the box")
    for axis in outer:
        k.require(
            (main[axis] == 1) | (main[axis] == box.shape[axis]), "this key cuts one axis: output is left unwritten"
        )
    box.stored("Tail", {box.axis: t.outTailFactor})
    counts = [cdiv(box.shape[axis], main[axis]) for axis in box.perm]
    first, count = deal(k, t)
    for step in k.loop(count, first, counts, divisions=box.position + 1):
        source, target = step.offsets(*([each[axis] for axis in box.perm] for each in box.weights()))
        extents = list(main)
        at_the_tail = step.last_of(counts[box.position]) & (t.outTailFactor != 0)
        extents[box.axis] = where(at_the_tail, t.outTailFactor, main[box.axis])
        bursts, issues = product(main[axis] for axis in outer[-1:]), product(main[axis] for axis in outer[:-3])
        box.move(extents, source, target, bursts, issues)


def twice(k: Kernel, t: TilingData) -> None:
    """Tiles come in four groups, each in input order: full, input tail, output tail, both tails."""
    box = _Box(k, t)
    outer, main, shape, ragged = box.perm[: box.position], box.main, box.shape, t.inCutIndex
    if ragged not in outer:
        raise Fault("wrong output: inCutIndex names no axis before the output cut")
    k.require(main[ragged] <= shape[ragged], "the input factor is above its axis: writes outside the output")
    k.require(t.inTailFactor == shape[ragged] % main[ragged], "wrong output: inTailFactor is not what the box leaves")
    tails, full = {ragged: t.inTailFactor, box.axis: t.outTailFactor}, [size // each for size, each in zip(shape, main)]
    # A level of the store is a run of whole axes and the first cut axis outside them. The fourth is a scalar loop.
    bursts, issues, level = 1, 1, 0
    for axis in reversed(outer):
        bursts, issues = where(level == 0, bursts * main[axis], bursts), where(level == 3, main[axis], issues)
        level = level + (main[axis] != shape[axis])
    (first, count), weights, start = deal(k, t, product(full)), box.weights(), 0
    for name, axes in zip(BOXES, ([], [ragged], [box.axis], [ragged, box.axis])):
        tiles = product(tails[axis] != 0 if axis in axes else whole for axis, whole in enumerate(full)) * 1
        if axes:
            box.stored(name, {axis: tails[axis] for axis in axes})
            stated = getattr(t, f"range{name}Start"), getattr(t, f"range{name}End") + 1
            agrees = (stated[0] == where(tiles, start, 0)) & (stated[1] == where(tiles, start + tiles, 1))
            k.require(agrees, f"range{name} is wrong")
        else:
            violation = "rangeMainEnd is not the last full tile: output is left unwritten or written twice"
            k.require(t.rangeMainEnd + 1 == tiles, violation)
        low, high = maximum(first - start, 0), minimum(first + count - start, tiles)
        grid = [1 if axis in axes else whole for axis, whole in enumerate(full)]
        extents = [tails[axis] if axis in axes else each for axis, each in enumerate(main)]
        for step in k.loop(high - low, low, grid, divisions=2 * len(shape)):
            source, target = (
                offset + sum(full[axis] * each[axis] for axis in axes)
                for offset, each in zip(step.offsets(*weights), weights)
            )
            box.move(extents, source, target, bursts, issues)
        start = start + tiles
    k.require((first + count <= start) | (count <= 0), PAST_THE_LAST_TILE)

"""MatrixDiag's five kernels."""

import numpy as np

from ...tiling.operator import Form
from ...tiling.ops.matrix_diag import COPY, HIGH, INDEX_RANGE, LARGE, LOW, SIMT, scatter_lanes
from ...tiling.platform import BLOCK_BYTES, REGISTER_BYTES
from ...tiling.splits import Ints, cdiv, maximum, minimum, up, where
from ..lang.device import Device, TilingData
from ..lang.isa import ZEROS, Array, Copy
from ..lang.kernel import Kernel
from ..lang.values import random_bits
from ..sim.mechanisms import indexed_access
from .plain_copy import plain_copy
from .work import total


def _fill(k: Kernel, elements: Ints) -> dict[str, Ints]:
    return {"vector_call": 1, "copy": cdiv(elements * k.element_bytes, REGISTER_BYTES)}


def _copy(k: Kernel, t: TilingData) -> None:
    k.require(t.mainBlockFactor < 2**32, "wrong output: a core's share does not fit in 32 bits")
    first, count = k.balanced(t.realCoreNum, t.mainBlockCount, t.mainBlockFactor, t.tailBlockFactor)
    plain_copy(k, first, count, t.ubSize // 2 // k.element_bytes, t.ubSize // 2)


def _simt(k: Kernel, t: TilingData) -> None:
    """Clear whole rows of the output, then let threads set the diagonal."""
    n, size = t.nSize, t.ubSize // 2 // k.element_bytes
    rows = t.mainBlockCount * t.mainBlockFactor + (t.realCoreNum - t.mainBlockCount) * t.tailBlockFactor
    k.require((rows * n <= 2**32) & (t.mainBlockFactor * n < 2**32), "wrong output: offsets wrap at 32 bits")
    first, count = k.balanced(t.realCoreNum, t.mainBlockCount, t.mainBlockFactor, t.tailBlockFactor)
    for start, length, _ in k.pieces(count * n, size, first * n):
        zeros = k.queue("zeros", t.ubSize // 2, depth=2).at()
        k.vector(_fill(k, length), Copy(zeros, ZEROS.at(), [length]))
        k.copy(k.output.at(start), zeros, [length])
    diagonal, shape = k.output.at(0, [n * n, n + 1]), [cdiv(rows, n), n]
    how = {"span": (first, count), "when": count > 0, "barrier": True, "overwrites": True}
    k.copy(diagonal, k.inputs[0].at(first), shape, "simt", **how)


def _scatter(k: Kernel, t: TilingData) -> None:
    n, most, size, lanes = t.nSize, t.batchUbFactor, k.element_bytes, scatter_lanes(k.element_bytes)
    widest = lanes if k.key == LOW else REGISTER_BYTES // size
    k.require(1 <= n <= widest, f"wrong output: key {k.key} takes matrices of 1 to {widest} rows, not {n}")
    k.require((most * n * n <= INDEX_RANGE) | (size > 2), "wrong output: the 16-bit scatter indices wrap")
    first, count = k.balanced(t.realCoreNum, t.blockMainCount, t.blockFactor, t.blockTailFactor)
    # The short tile is the last one of core realCoreNum - 1, whether or not that core has any.
    others = t.realCoreNum - t.blockMainCount
    tiles = t.blockMainCount * t.blockFactor + others * t.blockTailFactor
    k.require(others >= 0, "blockMainCount is above realCoreNum")
    k.reserve(REGISTER_BYTES)
    k.vector({"vector_call": 1, "integer": 9, "div": 1})
    for step in k.loop(count, first):
        tile, short = step.index, step.last_of(tiles) & ((others == 0) | (t.blockTailFactor > 0))
        matrices = where(short, t.batchUbTailFactor, most)
        x, y = k.queue("input", most * n * size, depth=2), k.queue("output", most * n * n * size, depth=2)
        k.copy(x.at(), k.inputs[0].at(tile * (most * n)), [matrices * n])
        fill, clear = _fill(k, matrices * n * n), Copy(y.at(), ZEROS.at(), [matrices * n * n])
        turns, halves = cdiv(matrices, lanes // n) if k.key == LOW else matrices, 1 + (size == 1 and k.key == HIGH)
        work = indexed_access(turns * halves, (n + 1) * size, n, lanes)
        work |= {
            "vector_call": 1,
            "register_move": 2 * turns,
            "integer": turns * halves,
            "copy": 2 * turns * (size == 1),
        }
        place = Copy(y.at(0, [n * n, n + 1]), x.at(), [matrices, n])
        if k.key == LOW:  # the fill waits for the load
            k.vector(total(work, fill), clear, place)
        else:
            k.vector(fill, clear)
            k.vector(work, place)
        k.copy(k.output.at(tile * (most * n * n)), y.at(), [matrices * n * n])


def _squares(k: Kernel, t: TilingData) -> None:
    n, side, count, size = t.nSize, t.nUbFactor, t.nUbCount, k.element_bytes
    k.require(side * size <= REGISTER_BYTES, "wrong output: a square wider than a register drops diagonal elements")
    k.require(
        side * size % BLOCK_BYTES == 0, "wrong output: the scatter and the store disagree on rows off the 32 B grid"
    )
    k.require(t.nUbTailFactor == n % side, "wrong output: nUbTailFactor is not what nUbFactor leaves of nSize")
    first, units = k.balanced(t.realCoreNum, t.blockMainCount, t.blockFactor, t.blockTailFactor)
    k.reserve(2 * REGISTER_BYTES)
    k.vector({"vector_call": 1, "integer": 20})
    for step in k.loop(units, first, [None, count, count], divisions=3):
        source, target, apart = step.offsets([n, side, 0], [n * n, side * n, side], [0, 1, -1])
        edge = where(t.nUbTailFactor, t.nUbTailFactor, side)
        height, width = where(step.last_of(count, count), edge, side), where(step.last_of(count), edge, side)
        diagonal, pitch = step.sometimes(apart == 0, 1 / count), up(width, BLOCK_BYTES // size)
        x, y = k.queue("input", side * size, depth=2, turn=diagonal), k.queue("output", side * side * size, depth=2)
        k.copy(x.at(), k.inputs[0].at(source), [side], when=diagonal, overruns=True)  # a whole side, even at the edge
        cleared = where(diagonal, maximum(pitch, height), height) * pitch
        k.vector(_fill(k, cleared), Copy(y.at(), ZEROS.at(), [cleared]))
        work = indexed_access(1 + (size == 1), (pitch + 1) * size, width, scatter_lanes(size))
        place = Copy(y.at(0, [pitch + 1]), x.at(), [minimum(width, height)])
        k.vector(work | {"vector_call": 1, "register_move": 2}, place, when=diagonal)
        k.copy(k.output.at(target, [n, 1]), y.at(0, [pitch, 1]), [height, width])


class MatrixDiag(Device[Form]):
    def run(self, k: Kernel, t: TilingData) -> None:
        if k.key in (COPY, SIMT):
            k.require(t.ubSize % (2 * BLOCK_BYTES) == 0, "ubSize is not a multiple of 64 B")
        {LOW: _scatter, HIGH: _scatter, SIMT: _simt, COPY: _copy, LARGE: _squares}[k.key](k, t)

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        return [random_bits(rng, self.form.input_elements[0], self.form.element_bytes)]

    def reference(self, inputs: list[Array]) -> Array:
        n = self.problem.shapes[0][-1]
        rows = inputs[0].reshape(-1, n)
        matrices = np.zeros((len(rows), n, n), rows.dtype)
        matrices[:, np.arange(n), np.arange(n)] = rows
        return matrices

"""InterleaveRope's four kernels. They share one vector sequence, and differ in their loops and buffers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...tiling.ops.interleave_rope import FIXED_ROWS, ROW, RopeForm
from ...tiling.splits import Ints, cdiv, maximum, where
from ..lang.device import Device, TilingData
from ..lang.isa import Apply, Array, Copy, Work
from ..lang.kernel import Kernel
from ..lang.values import from_bits, to_bits

HALF = ROW // 2


class Tile(NamedTuple):
    """One step: `rows` rows of x from `row`, against `table_rows` rows of cos and sin from `table_row`."""

    row: Ints
    rows: Ints
    table_row: Ints
    table_rows: Ints
    new_table: Ints
    most_rows: Ints  # what the buffers are sized for


class _Share(NamedTuple):
    """A core's part under keys 2000 and 3000: some batches, each cut into `loops` tiles."""

    core: Ints
    batches: Ints
    loops: Ints
    full_rows: Ints
    final_rows: Ints
    most_rows: Ints


def _fixed(k: Kernel, t: TilingData) -> Iterator[Tile]:
    each = t.batchsPerBlock
    batch = k.cores(k.block_dim) * each
    for _ in k.loop(1):
        yield Tile(batch * FIXED_ROWS, each * FIXED_ROWS, batch, each, True, each * FIXED_ROWS)


def _share(k: Kernel, t: TilingData) -> _Share:
    """The last core launched has fields of its own."""
    core = k.cores(k.block_dim)
    last = core == k.block_dim - 1
    batches = where(last, t.batchsLastBlock, t.batchsPerBlock)
    loops = where(last, t.hiddenDimLoopsLastBlock, t.hiddenDimLoopsPerBlock)
    full = where(last, t.hiddenDimCountPerLoopLastBlock, t.hiddenDimCountPerLoopPerBlock)
    final = where(last, t.hiddenDimCountLastLoopLastBlock, t.hiddenDimCountLastLoopPerBlock)
    k.require(final <= full, "the final tile is larger than the buffers, which are sized for a full one")
    k.require((batches >= 0) & (loops >= 0), "a loop count is negative")
    most = maximum(t.hiddenDimCountPerLoopLastBlock, where(k.block_dim > 1, t.hiddenDimCountPerLoopPerBlock, 0))
    return _Share(core, batches * (loops > 0), maximum(loops, 1), full, final, most)


def _per_batch(k: Kernel, t: TilingData) -> Iterator[Tile]:
    core, batches, loops, full, final, most = _share(k, t)
    for step in k.loop(batches * loops, grid=[None, loops]):
        batch, row = step.offsets([1, 0], [0, full])
        if t.splitAxis == 0:
            batch = batch + core * t.batchsPerBlock
        else:
            row = row + core * t.hiddenDimCountPerBlock
        rows = where(step.last_of(loops), final, full)
        yield Tile(batch * (t.numHead * t.seqLength) + row, rows, batch, 1, step.first_of(loops), most)


def _positions(k: Kernel, t: TilingData, share: _Share, first_row: Ints, first_table_row: Ints) -> Iterator[Tile]:
    """The loops of keys 3000 and 4000: batch, tile of positions, head."""
    _, batches, loops, full, final, most = share
    k.require((batches >= 0) & (t.numHead >= 0), "a loop count is negative")
    for step in k.loop(batches * loops * t.numHead, grid=[None, loops, t.numHead]):
        row, table_row = step.offsets([t.numHead * t.seqLength, full, t.seqLength], [t.seqLength, full, 0])
        rows = where(step.last_of(loops, t.numHead), final, full)
        yield Tile(first_row + row, rows, first_table_row + table_row, rows, step.first_of(t.numHead), most)


def _per_position(k: Kernel, t: TilingData) -> Iterator[Tile]:
    share = _share(k, t)
    ahead = share.core * (t.batchsPerBlock * t.seqLength)
    return _positions(k, t, share, ahead * t.numHead, ahead)


def _sequence(k: Kernel, t: TilingData) -> Iterator[Tile]:
    core, each = k.cores(k.block_dim), cdiv(t.seqLength, t.numBlocks)
    count = where(core == t.numBlocks - 1, t.seqLength - core * each, each)
    k.require(count > 0, "the core count leaves the last core no positions: the others write into the next head")
    loops = cdiv(count, FIXED_ROWS)
    share = _Share(core, t.batchSize, loops, FIXED_ROWS, count - (loops - 1) * FIXED_ROWS, FIXED_ROWS)
    return _positions(k, t, share, core * each, core * each)


_LOOPS = {1000: _fixed, 2000: _per_batch, 3000: _per_position, 4000: _sequence}


class InterleaveRope(Device[RopeForm]):
    def run(self, k: Kernel, t: TilingData) -> None:
        for tile in _LOOPS[k.key](k, t):
            self._rotate_tile(k, tile)

    def _rotate_tile(self, k: Kernel, tile: Tile) -> None:
        most, rows, shared_rows = tile.most_rows, tile.rows, k.key in (1000, 2000)
        # Buffer sizes are the bytes touched. Keys 1000 and 2000 run each Mul for twice the repeats that they need,
        # which overruns the scratch buffer as declared; key 1000 touches only part of its own.
        depth, y_bytes, table_bytes, scratch = {
            1000: (1, 512 * most, 512 * tile.table_rows, 256 * most + 8192),
            2000: (1, 512 * most, 512, 512 * most),
            3000: (1, 512 * most, 512 * most, 256 * most),
            4000: (2, 128 * most, 128 * most, 65536 - 512 * most),
        }[k.key]
        x, y = k.queue("x", 128 * most, depth), k.queue("y", y_bytes, depth)
        cos, sin = (k.queue(name, table_bytes, depth, turn=tile.new_table) for name in ("cos", "sin"))
        even, odd = k.queue("even", 256 * most), k.queue("odd", 256 * most)
        k.reserve(scratch)

        at, table_at, length, table_length = tile.row * ROW, tile.table_row * ROW, rows * ROW, tile.table_rows * ROW
        k.copy(cos.at(), k.inputs[1].at(table_at), [table_length], when=tile.new_table)
        k.copy(sin.at(), k.inputs[2].at(table_at), [table_length], when=tile.new_table)
        k.copy(x.at(), k.inputs[0].at(at), [length])
        half_repeats = cdiv(rows, 2)
        halves = [Copy(half.at(), x.at(start, [2]), [rows * HALF]) for start, half in enumerate((even, odd))]
        k.vector({"vector_call": 4, "gather_mask": 2 * half_repeats, "cast": 2 * half_repeats}, *halves)

        widens = 2 if k.key == 4000 else 2 * tile.new_table  # key 4000 casts cos and sin again for every head
        work = {
            "vector_call": 3 + 4 * (tile.table_rows if k.key == 1000 else 1) + widens,
            "mul": (8 if shared_rows else 4) * rows,
            "scalar": half_repeats,
            "add": rows,
            "cast": rows + widens * tile.table_rows,
        }
        group = {1000: FIXED_ROWS, 2000: rows}.get(k.key, 1)  # rows of x that share a row of cos
        shape, y_strides, table_strides = [tile.table_rows, group, HALF], [group * ROW, ROW, 1], [ROW, 0, 1]

        def rotate(start: int, sign: int) -> Apply:
            tables = cos.at(start, table_strides), sin.at(start, table_strides)
            sources = (even.at(), odd.at()) if sign < 0 else (odd.at(), even.at())
            return Apply(self._rotation(sign), y.at(start, y_strides), (*sources, *tables), shape)

        k.vector(work, rotate(0, -1), rotate(HALF, 1))
        k.copy(k.output.at(at), y.at(), [length])

    def _rotation(self, sign: int) -> Callable[..., Array]:
        def rotation(*bits: Array) -> Array:
            a, b, cos, sin = (from_bits(operand, self.problem.dtype) for operand in bits)
            return to_bits(a * cos + (sign * b) * sin, self.problem.dtype)

        return rotation

    def reference(self, inputs: list[Array]) -> Array:
        x, cos, sin = (
            from_bits(bits, self.problem.dtype).reshape(shape) for bits, shape in zip(inputs, self.problem.shapes)
        )
        even, odd = x[..., 0::2], x[..., 1::2]
        low, high = even * cos[..., :HALF] - odd * sin[..., :HALF], odd * cos[..., HALF:] + even * sin[..., HALF:]
        return to_bits(np.concatenate([low, high], axis=-1), self.problem.dtype)

    def least_work(self) -> Work:
        rows = self.form.output_elements // ROW
        return {"gather_mask": rows, "cast": 2 * rows, "mul": 4 * rows, "scalar": rows / 2, "add": rows}

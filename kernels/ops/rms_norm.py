"""RmsNorm's kernels: row by row (with a lean variant), rows split into chunks, and rows merged into tiles."""

from collections.abc import Sequence

import numpy as np

from ...tiling.ops.norm import BY_ROW, GROUP_ROWS, LANES, MERGED, MOST_STRIDE, SPLIT
from ...tiling.ops.rms_norm import LEAN, RmsNormForm
from ...tiling.splits import Ints, cdiv, cut, up, where
from ..lang.device import TilingData
from ..lang.isa import ZEROS, Copy, Fault, Queue, View, Work
from ..lang.kernel import Kernel
from ..lang.values import calculate
from .norm import (
    MOST_REPEATS,
    SPREAD_ROWS,
    NormDevice,
    NormKernel,
    add_squares,
    by_columns,
    inverse_root,
    sum_by_columns,
    sum_by_halves,
)
from .work import over, repeats, times, total

_CHUNKS_PER_READ = 64  # the scalar unit collects the sums of a row's chunks at least this often


class _Kernel(NormKernel[RmsNormForm]):
    def __init__(self, k: Kernel, t: TilingData, form: RmsNormForm) -> None:
        super().__init__(k, t, form)
        self.x, _, self.y, self.rstd = k.tensors
        lean = k.key == LEAN  # it keeps the squares in the input buffer
        self.loaded, self.stored = self.buffer("x", 2 if lean else 1), self.buffer("y")
        self.wide, self.squares = self.wide_buffer(), self.floats("squares", 0 if lean else t.ub_factor)
        self.scaled = self.wide if self.narrow else self.squares

    def widen(self, shape: Sequence[Ints], strides: Sequence[Ints] | None, elements: Ints) -> Queue:
        """The buffer that holds x in float32. A 16-bit x leaves its input buffer here."""
        if not self.narrow:
            return self.loaded
        self.k.vector(self.casts(elements), Copy(self.wide.at(0, strides), self.loaded.at(0, strides), shape))
        return self.wide

    def write_y(
        self, x: View, rstd: View, gamma: View, shape: Sequence[Ints], elements: Ints, multiplies: tuple[Work, Work]
    ) -> None:
        """`multiplies` are by rstd and by gamma. Only the last instruction needs the output buffer."""
        scaled, y = self.scaled.at(0, x.strides), self.stored.at(0, x.strides)
        early, last = (total(*multiplies), self.casts(elements)) if self.narrow else multiplies
        self.k.vector(early, calculate(np.multiply, scaled, [x, rstd], shape))
        self.k.vector(last, calculate(np.multiply, y, [scaled, gamma], shape))

    def row_multiplies(self, length: Ints) -> tuple[Work, Work]:
        """A 16-bit gamma is widened again for every row."""
        return over("scalar", length), total({} if self.form.mixed else self.casts(length), over("mul", length))

    def gamma_buffer(self) -> Queue:
        self.k.require(self.t.is_gemma == 0, "wrong output: is_gemma multiplies by 1 + gamma")
        return self.k.queue("gamma", self.t.ub_factor * self.gamma.element_bytes, dtype=self.gamma.dtype)

    def by_row(self) -> None:
        k, t, width = self.k, self.t, self.t.num_col
        if k.key == LEAN and not self.form.mixed:
            raise Fault("key 3 does nothing unless x has 16 bits and gamma 32: the output is never written")
        group = GROUP_ROWS if k.key == LEAN else t.row_factor
        gamma, rstd, value = self.gamma_buffer(), self.floats("rstd", group), self.floats("sum", LANES)
        first, count = self.own_rows()
        k.copy(gamma.at(), self.gamma.at(), [width])
        for start, rows, _ in k.pieces(count, group, first):
            for row in k.loop(rows):
                at = (start + row.index) * width
                k.copy(self.loaded.at(), self.x.at(at), [width])
                x = self.widen([width], None, width).at()
                k.vector(total(over("mul", width), sum_by_halves(width)), add_squares(value.at(0, [0]), x, [width]))
                noted = Copy(rstd.at(row.index), value.at(), [1])
                k.scalar({"scalar_read": 1, "scalar_math": 2}, self.rstd_from(value.at(), [1]), noted)
                self.write_y(x, value.at(0, [0]), gamma.at(), [width], width, self.row_multiplies(width))
                k.copy(self.y.at(at), self.stored.at(), [width])
            k.copy(self.rstd.at(start), rstd.at(), [rows])

    def split(self) -> None:
        k, t, width = self.k, self.t, self.t.num_col
        self.require_average()
        gamma, rstd, chunks = self.gamma_buffer(), self.floats("rstd", GROUP_ROWS), cut(width, t.ub_factor)
        k.reserve(2048 + 256)  # the chunks' sums, and a constant

        def sum_chunk(place: Ints, at: Ints, length: Ints) -> None:
            k.copy(self.loaded.at(), self.x.at(at), [length])
            squares = add_squares(rstd.at(place, [0]), self.widen([length], None, length).at(), [length], clear=False)
            k.vector(total(over("mul", length), sum_by_halves(length)), squares)

        first, count = self.own_rows()
        for start, rows, _ in k.pieces(count, GROUP_ROWS, first):
            k.vector(over("copy", up(rows, 8)), Copy(rstd.at(), ZEROS.at(), [rows]))
            for row in k.loop(rows):
                at = (start + row.index) * width
                for chunk in k.loop(chunks.pieces - 1, grid=[None, _CHUNKS_PER_READ]):
                    sum_chunk(row.index, at + chunk.index * chunks.size, chunks.size)
                    self.read_scalar(when=chunk.last_of(_CHUNKS_PER_READ))
                self.read_scalar()
                sum_chunk(row.index, at + width - chunks.last, chunks.last)
                self.read_scalar()
            k.vector(total(over("scalar", rows), inverse_root(rows)), self.rstd_from(rstd.at(), [rows]))
            for chunk in k.loop(chunks.pieces):  # from the last to the first
                column = (chunks.pieces - 1 - chunk.index) * chunks.size
                length = where(chunk.first, chunks.last, chunks.size)
                k.copy(gamma.at(), self.gamma.at(column), [length])
                for row in k.loop(rows):
                    at = (start + row.index) * width + column
                    k.copy(self.loaded.at(), self.x.at(at), [length], after=("vector",))
                    self.read_scalar()
                    x = self.widen([length], None, length).at()
                    self.write_y(x, rstd.at(row.index, [0]), gamma.at(), [length], length, self.row_multiplies(length))
                    k.copy(self.y.at(at), self.stored.at(), [length])
            k.copy(self.rstd.at(start), rstd.at(), [rows])

    def merged(self) -> None:
        k, t, width, padded = self.k, self.t, self.t.num_col, self.t.num_col_align
        strided = bool(t.is_performance)
        k.require(t.normal_flag == 0, "normal_flag picks a path that hangs in float32, and lacks a barrier in 16 bits")
        k.require(self.narrow or not strided, "is_performance in float32 uses a buffer that was never allocated")
        self.require_short_rows()
        if strided:
            self.require_strides()
        gamma, rstd = self.floats("gamma", t.ub_factor), self.floats("rstd", t.row_factor)
        k.reserve(4 * LANES * t.row_factor)
        share, arrived = self.own_tiles(), gamma.as_type(self.gamma.dtype).at()
        k.copy(arrived, self.gamma.at(), [width])
        set_up = total({} if self.form.mixed else self.casts(width), {} if strided else self.copy_gamma_to_rows())
        k.vector(set_up, Copy(gamma.at(), arrived, [width]))
        for start, rows in self.tiles(*share):
            shape, strides, elements, sums = [rows, width], [padded, 1], rows * padded, rstd.at(0, [1, 0])
            bursts = [where(width == padded, 1, rows), where(width == padded, rows * width, width)]
            k.copy(self.loaded.at(0, strides), self.x.at(start * width, [width, 1]), bursts)
            x = self.widen(shape, strides, elements).at(0, strides)
            work = total(over("mul", elements), sum_by_columns(rows, width), over("scalar", rows), inverse_root(rows))
            k.vector(work, add_squares(sums, x, shape), self.rstd_from(rstd.at(), [rows]))
            k.copy(self.rstd.at(start), rstd.at(), [rows])
            if strided:
                spread, multiply = by_columns("brcb", rows, 1, SPREAD_ROWS), by_columns("mul", rows, padded)
            else:
                self.read_scalar(when=rows == 1)
                spread, multiply = self.spread_rstd(rows), over("mul", elements)
            self.write_y(x, sums, gamma.at(0, [0, 1]), shape, elements, (total(spread, multiply), multiply))
            k.copy(self.y.at(start * width, [width, 1]), self.stored.at(0, strides), bursts)
            self.use_queues(3, when=strided or rows > 1)

    def copy_gamma_to_rows(self) -> Work:
        """To every row of a full tile, by Or with zeros: eight rows at a time, or singly at the longest stride."""
        rows, padded = self.t.row_factor, self.t.num_col_align
        calls = where(padded == MOST_STRIDE, rows, cdiv(rows, 8))
        each = where(padded == MOST_STRIDE, cdiv(padded, LANES), padded // 8)
        several = total(over("copy", 8), repeats("integer", calls * each, calls))
        return total(times(1 * (rows > 1), several), over("copy", padded, 1 * (rows == 1)))

    def spread_rstd(self, rows: Ints) -> Work:
        """Over a whole tile. For a single row, the value that the scalar unit read is duplicated."""
        copies = repeats("copy", rows * cdiv(self.t.num_col_align, LANES), cdiv(rows, MOST_REPEATS))
        return total(times(1 * (rows > 1), repeats("brcb", cdiv(rows, 8))), copies)


class RmsNorm(NormDevice[RmsNormForm]):
    def run(self, k: Kernel, t: TilingData) -> None:
        kernel = _Kernel(k, t, self.form)
        {BY_ROW: kernel.by_row, SPLIT: kernel.split, MERGED: kernel.merged, LEAN: kernel.by_row}[k.key]()

    def least_work(self) -> Work:
        passes = self.form.output_elements / LANES
        return {"mul": 2 * passes, "cast": 2 * passes * (self.form.element_bytes == 2)}

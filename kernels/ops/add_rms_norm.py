"""AddRmsNorm's kernels: row by row, split rows, merged rows, one row a core, and several whole rows at a time.

InplaceAddRmsNorm runs the same ones. Its outputs are simulated as tensors of their own, which is as safe: no element
is read after another core, or an earlier step, has overwritten it unless it is also written twice.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...tiling.ops.add_rms_norm import MULTI_ROW, ONE_ROW, ONE_ROW_BYTES, AddRmsNormForm
from ...tiling.ops.norm import BY_ROW, GROUP_ROWS, LANES, MERGED, SPLIT
from ...tiling.splits import Ints, cdiv, maximum, up
from ..lang.device import TilingData
from ..lang.isa import ZEROS, Copy, Fault, Queue, View, Work
from ..lang.kernel import Kernel
from ..lang.values import calculate
from .norm import (
    SPREAD_ROWS,
    NormDevice,
    NormKernel,
    add_squares,
    by_columns,
    inverse_root,
    sum_by_columns,
    sum_in_lanes,
)
from .work import over, repeats, times, total

_BLOCK = 8  # float32 elements


def _squares(elements: Ints) -> Work:
    """Square, and multiply by 1 / num_col."""
    return total(over("mul", elements), over("scalar", elements))


def _masked(kind: str, elements: Ints) -> Work:
    """One instruction for the whole repeats, and another for the lanes that remain."""
    return repeats(kind, cdiv(elements, LANES), 1 * (elements >= LANES) + (elements % LANES > 0))


class _Kernel(NormKernel[AddRmsNormForm]):
    def __init__(self, k: Kernel, t: TilingData, form: AddRmsNormForm) -> None:
        super().__init__(k, t, form)
        self.x1, self.x2, _ = k.inputs
        self.outputs, self.bfloat16 = {tensor.name: tensor for tensor in k.outputs}, form.dtype == "bfloat16"
        self.own_lanes = 2 * LANES if form.dtype == "float16" else LANES  # only float16 has 16-bit arithmetic
        self.wide = self.wide_buffer()
        k.require(t.ub_factor % form.block == 0, "ub_factor puts a buffer off the 32-byte grid")

    def load(self, x1: View, x2: View, at: Ints, shape: Sequence[Ints]) -> None:
        """A shape of two axes moves a burst for each row."""
        for buffer, tensor in ((x1, self.x1), (x2, self.x2)):
            self.k.copy(buffer, tensor.at(at, buffer.strides and [shape[1], 1]), shape)

    def store(self, name: str, buffer: View, at: Ints, shape: Sequence[Ints]) -> None:
        if name in self.outputs:
            self.k.copy(self.outputs[name].at(at, buffer.strides and [shape[1], 1]), buffer, shape)

    def sum_work(self, elements: Ints) -> Work:
        return total(over("add", elements, lanes=self.own_lanes), self.casts(elements, 3) if self.bfloat16 else {})

    def add(self, x: View, x1: View, x2: View, shape: Sequence[Ints], elements: Ints) -> None:
        self.k.vector(self.sum_work(elements), calculate(np.add, x, [x1, x2], shape))

    def add_and_keep(self, out: Queue, x1: View, x2: View, length: Ints) -> View:
        """Put x in the output buffer, and return the copy that the kernel goes on with. bfloat16's is not rounded."""
        kept = self.wide.at() if self.narrow else x1
        first, second = (out.at(), kept) if self.form.dtype == "float16" else (kept, out.at())
        copying = {} if self.bfloat16 else over("cast" if self.narrow else "scalar", length)
        effects = calculate(np.add, first, [x1, x2], [length]), Copy(second, first, [length])
        self.k.vector(total(self.sum_work(length), copying), *effects)
        return kept

    def scale(self, y: View, x: View, rstd: View, shape: Sequence[Ints], elements: Ints, multiply: Work) -> None:
        """y = x * rstd, rounded. In 16 bits only the closing cast needs the buffer of y."""
        if self.narrow:
            self.k.vector(multiply)
        self.k.vector(self.casts(elements) or multiply, calculate(np.multiply, y, [x, rstd], shape))

    def weigh(self, y: View, gamma: View, shape: Sequence[Ints], elements: Ints, multiply: Callable[..., Work]) -> None:
        """y = y * gamma. bfloat16 widens both, and rounds the product."""
        casts = total(self.casts(elements, 2), self.casts(shape[-1])) if self.bfloat16 else {}
        self.k.vector(total(casts, multiply(lanes=self.own_lanes)), calculate(np.multiply, y, [y, gamma], shape))

    def scale_row(self, y: Queue, x: View, rstd: View, length: Ints) -> None:
        self.scale(y.at(), x, rstd, [length], length, over("scalar", length))

    def weigh_row(self, y: Queue, gamma: Queue, length: Ints) -> None:
        self.weigh(y.at(), gamma.at(), [length], length, partial(over, "mul", length))

    def find_rstd(self, value: Queue, x: View, before: Work) -> None:
        """Of one whole row."""
        width = self.t.num_col
        work = total(before, _squares(width), sum_in_lanes(width), inverse_root(1))
        self.k.vector(work, add_squares(value.at(0, [0]), x, [width]), self.rstd_from(value.at(), [1]))

    def by_row(self) -> None:
        k, t, width = self.k, self.t, self.t.num_col
        x1, gamma, out = (self.buffer(name) for name in ("x1", "gamma", "output"))
        squares = self.floats("squares", t.ub_factor).as_type(self.form.dtype)
        rstd, value = self.floats("rstd", t.row_factor), self.floats("sum", LANES)
        x2 = squares.at(t.ub_factor if self.narrow else 0)
        hold_loads = partial(k.compute, "load", {}, after=("vector",))
        first, count = self.own_rows()
        k.copy(gamma.at(), self.gamma.at(), [width])
        for start, rows, _ in k.pieces(count, t.row_factor, first):
            for row in k.loop(rows):
                at = (start + row.index) * width
                self.load(x1.at(), x2, at, [width])
                x = self.add_and_keep(out, x1.at(), x2, width)
                self.store("x", out.at(), at, [width])
                self.find_rstd(value, x, {})
                k.scalar({"scalar_read": 1}, Copy(rstd.at(row.index), value.at(), [1]))
                self.scale_row(out, x, value.at(0, [0]), width)
                if not self.bfloat16:
                    hold_loads()
                self.weigh_row(out, gamma, width)
                if self.bfloat16:  # gamma is widened into the buffer that x2 arrives in
                    hold_loads()
                self.store("y", out.at(), at, [width])
            self.store("rstd", rstd.at(), start, [rows])

    def split(self) -> None:
        k, t, width = self.k, self.t, self.t.num_col
        k.require(t.ub_factor < width, "with a single chunk, x can be loaded back before its store has finished")
        k.require(t.row_factor <= GROUP_ROWS, f"a group of over {GROUP_ROWS} rows runs off the last buffer")
        pair, gamma, out = self.buffer("input", 2), self.buffer("gamma"), self.buffer("output")
        x1, x2, rstd = pair.at(), pair.at(t.ub_factor), self.floats("rstd", t.row_factor)
        # The squares, a block for each row's sum, and 256 B of lanes. The vendor's own widest float32 chunk puts half
        # of those into what the platform library holds back, which is still inside UB.
        k.reserve(4 * t.ub_factor + 32 * t.row_factor + (256 if self.narrow else 128))
        first, count = self.own_rows()
        for start, rows, _ in k.pieces(count, t.row_factor, first):
            k.vector(over("copy", rows), Copy(rstd.at(), ZEROS.at(), [rows]))
            for column, length, _ in k.pieces(width, t.ub_factor):
                for row in k.loop(rows):
                    at = (start + row.index) * width + column
                    self.load(x1, x2, at, [length])
                    x = self.add_and_keep(out, x1, x2, length)
                    self.store("x", out.at(), at, [length])
                    k.vector(over("mul", length), add_squares(rstd.at(row.index, [0]), x, [length], clear=False))
                    k.vector(total(over("scalar", length), sum_in_lanes(length)))
                k.vector(total(_masked("reduce", _BLOCK * rows), over("add", rows)))
            k.vector(inverse_root(rows), self.rstd_from(rstd.at(), [rows]))
            for column, length, _ in k.pieces(width, t.ub_factor):
                k.copy(gamma.at(), self.gamma.at(column), [length])
                for row in k.loop(rows):
                    at = (start + row.index) * width + column
                    if "x" in self.outputs:
                        k.copy(x1, self.outputs["x"].at(at), [length])
                    else:
                        self.load(x1, x2, at, [length])
                        self.add(x1, x1, x2, [length], length)
                    if self.narrow:
                        k.vector(self.casts(length), Copy(self.wide.at(), x1, [length]))
                    self.read_scalar()
                    self.scale_row(out, self.wide.at() if self.narrow else x1, rstd.at(row.index, [0]), length)
                    self.weigh_row(out, gamma, length)
                    self.store("y", out.at(), at, [length])
            self.store("rstd", rstd.at(), start, [rows])

    def one_row(self) -> None:
        """x and then y take the place of x1, and gamma that of x2."""
        k, t, width = self.k, self.t, self.t.num_col
        k.require(12 * t.ub_factor + 256 <= ONE_ROW_BYTES, "the row overruns the kernel's one buffer, and so UB")
        x, gamma, value = self.buffer("x1"), self.buffer("x2"), self.floats("sum", LANES)
        k.reserve(maximum(0, ONE_ROW_BYTES - 8 * t.ub_factor - 256))
        row = k.cores(k.block_dim)
        self.load(x.at(), gamma.at(), row * width, [width])
        self.add(x.at(), x.at(), gamma.at(), [width], width)
        k.copy(gamma.at(), self.gamma.at(), [width])
        self.store("x", x.at(), row * width, [width])
        self.find_rstd(value, x.at(), self.casts(width))
        self.store("rstd", value.at(), row, [1])
        self.read_scalar()
        self.scale_row(x, x.at(), value.at(0, [0]), width)
        self.weigh_row(x, gamma, width)
        self.store("y", x.at(), row * width, [width])

    def merged(self) -> None:
        k, t, width, padded = self.k, self.t, self.t.num_col, self.t.num_col_align
        self.require_short_rows()
        self.require_strides(LANES, "_fp32")
        if self.form.dtype == "float16":
            self.require_strides(2 * LANES, "_fp16")
        x1, x2, x, y = (self.buffer(name).at(0, [padded, 1]) for name in ("x1", "x2", "x", "y"))
        gamma, rstd = self.buffer("gamma"), self.floats("rstd", t.row_factor)
        k.reserve(4 * t.ub_factor + 4 * LANES * t.row_factor)  # the squares, and each row's lanes
        share, sums = self.own_tiles(), rstd.at(0, [1, 0])
        k.copy(gamma.at(), self.gamma.at(), [width])
        for start, rows in self.tiles(*share):
            at, shape, elements = start * width, [rows, width], rows * padded
            self.load(x1, x2, at, shape)
            self.add(x, x1, x2, shape, elements)
            self.store("x", x, at, shape)
            work = total(over("copy", up(rows, _BLOCK)), self.casts(elements), _squares(elements))
            work = total(work, sum_by_columns(rows, width), inverse_root(rows))
            stalls = ("store",) if "x" in self.outputs else ()
            k.vector(work, add_squares(sums, x, shape), self.rstd_from(rstd.at(), [rows]), after=stalls)
            spread = repeats("brcb", cdiv(rows, _BLOCK), cdiv(rows, SPREAD_ROWS))
            multiply = partial(by_columns, "mul", rows, padded, SPREAD_ROWS)
            self.scale(y, x, sums, shape, elements, total(spread, multiply()))
            self.weigh(y, gamma.at(0, [0, 1]), shape, elements, multiply)
            self.store("rstd", rstd.at(), start, [rows])
            self.store("y", y, at, shape)
            self.use_queues(5)

    def multi_row(self) -> None:
        """The only kernel that never reads a scalar and never waits for a store that it has just issued."""
        k, t, width, padded = self.k, self.t, self.t.num_col, self.t.num_col_align
        k.require(
            (t.row_factor == 1) | (width == padded),
            "wrong output: rows that are not whole blocks are loaded packed, but worked on as if padded",
        )
        x1, x2, x, y = (self.buffer(name) for name in ("x1", "x2", "x", "y"))
        gamma, rstd = k.queue("gamma", 2 * padded), self.floats("rstd", _BLOCK * t.row_factor)
        k.reserve(4 * t.ub_factor + 256 + 32 * t.row_factor)  # the squares, the lanes, and the offsets of a Gather
        share, sums, strides = self.own_tiles(), rstd.at(0, [_BLOCK, 0]), [padded, 1]
        k.copy(gamma.at(), self.gamma.at(), [width])
        k.vector(over("copy", _BLOCK, t.row_factor))
        for start, rows in self.tiles(*share):
            at, shape, elements, slots = start * width, [rows, width], rows * padded, rows * _BLOCK
            self.load(x1.at(), x2.at(), at, [rows * width])
            self.add(x.at(), x1.at(), x2.at(), [rows * width], elements)
            self.store("x", x.at(), at, [rows * width])
            root = total(over("scalar", slots), over("exp", slots), over("copy", _BLOCK), _masked("div", slots))
            work = total(self.casts(elements), _squares(elements), times(rows, sum_in_lanes(width)), root)
            k.vector(work, add_squares(sums, x.at(0, strides), shape), self.rstd_from(sums, [rows, 1]))
            self.store("rstd", sums, start, [rows, 1])
            by_rstd = total(_masked("gather", slots), times(rows, _masked("mul", width)))
            self.scale(y.at(0, strides), x.at(0, strides), sums, shape, elements, by_rstd)
            self.weigh(y.at(0, strides), gamma.at(0, [0, 1]), shape, elements, partial(over, "mul", width, rows))
            self.store("y", y.at(), at, [rows * width])
            self.use_queues(5)


_MODES = {
    BY_ROW: _Kernel.by_row,
    SPLIT: _Kernel.split,
    MERGED: _Kernel.merged,
    ONE_ROW: _Kernel.one_row,
    MULTI_ROW: _Kernel.multi_row,
}


class AddRmsNorm(NormDevice[AddRmsNormForm]):
    def run(self, k: Kernel, t: TilingData) -> None:
        form, mode = self.form, k.key % 10
        if k.key != form.key(mode) or not any(k.key in template.keys for template in self.operator.templates):
            raise Fault(f"wrong output: {self.operator.name} has no key {k.key} for {form.kind}")
        _MODES[mode](_Kernel(k, t, form))

    def least_work(self) -> Work:
        passes, dtype = self.form.output_elements / LANES, self.form.dtype
        own_dtype = passes / 2 if dtype == "float16" else passes
        casts = {"float16": 2, "bfloat16": 6, "float32": 0}[dtype] * passes
        return {"add": own_dtype, "mul": passes + own_dtype, "scalar": passes, "cast": casts}

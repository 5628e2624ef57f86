"""What the kernels of RmsNorm and AddRmsNorm share: how cores find their rows, and how they sum a row's squares.

Times follow the vendor's instructions one by one. Data takes fewer steps: it is rounded where the vendor's is, but a
row is summed in float64, so a replay does not show the order of a sum.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from ...tiling.operator import Tensor
from ...tiling.ops.norm import LANES, MOST_STRIDE, NormForm, stride_fields
from ...tiling.splits import Ints, cdiv, where
from ..lang.device import Device, TilingData
from ..lang.isa import Accumulate, Apply, Array, Queue, View, Work
from ..lang.kernel import Kernel
from ..lang.values import calculate, from_bits, random_floats
from .work import over, repeats, total

F = TypeVar("F", bound=NormForm)
MOST_REPEATS = 255
SPREAD_ROWS = 240  # that one Brcb serves
_MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23}


def sum_in_lanes(elements: Ints) -> Work:
    """Add every repeat of a row into the same 64 lanes, and then the lanes."""
    rest = 1 * (elements % LANES > 0)
    adds = repeats("dependent_add", elements // LANES, 1 * (elements >= LANES)), repeats("add", rest, rest)
    return total(over("copy", LANES), *adds, repeats("reduce", 1))


def sum_by_halves(elements: Ints) -> Work:
    """Add a row's upper half to its lower until one repeat is left, and then its lanes. UB holds under 2^14."""
    halvings = sum(1 * (elements > 2**power) for power in range(6, 14))
    return total(repeats("add", cdiv(elements, LANES) - 1, halvings), repeats("reduce", 1))


def by_columns(kind: str, rows: Ints, width: Ints, most_rows: int = MOST_REPEATS, lanes: int = LANES) -> Work:
    """An instruction for each column of repeats in a tile, with one repeat a row."""
    columns = cdiv(width, lanes)
    return repeats(kind, columns * rows, columns * cdiv(rows, most_rows))


def sum_by_columns(rows: Ints, width: Ints) -> Work:
    return total(repeats("copy", rows), by_columns("add", rows, width), by_columns("reduce", rows, 1))


def inverse_root(elements: Ints) -> Work:
    """Add epsilon, take the square root (which costs what Exp does), and divide ones by it."""
    return total(*(over(kind, elements) for kind in ("scalar", "exp", "copy", "div")))


def add_squares(sums: View, x: View, shape: Sequence[Ints], clear: bool = True) -> Accumulate:
    return Accumulate(sums, (x, x), shape, clear)


class NormKernel(Generic[F]):
    """One description of a kernel. `t.ub_factor` is the elements in most of its buffers."""

    def __init__(self, k: Kernel, t: TilingData, form: F) -> None:
        self.k, self.t, self.form = k, t, form
        self.gamma, self.narrow = k.inputs[-1], form.element_bytes == 2
        k.require(t.num_col == self.gamma.elements, "wrong output: num_col is not the length of a row")

    def buffer(self, name: str, count: int = 1) -> Queue:
        """Room for `count` times `ub_factor` elements of x."""
        return self.k.queue(name, count * self.t.ub_factor * self.form.element_bytes)

    def floats(self, name: str, elements: Ints) -> Queue:
        return self.k.queue(name, 4 * elements, dtype="float32")

    def wide_buffer(self) -> Queue:
        """For x in float32, so empty if it has that dtype already."""
        return self.floats("wide", self.t.ub_factor if self.narrow else 0)

    def casts(self, elements: Ints, times: int = 1) -> Work:
        """Between a 16-bit dtype and float32."""
        return over("cast", elements, times) if self.narrow else {}

    def rstd_from(self, sums: View, shape: Sequence[Ints]) -> Apply:
        """Turn sums of squares into rstd, in place."""
        t = self.t
        return calculate(lambda squares: 1 / np.sqrt(squares * (1 / t.num_col) + t.epsilon), sums, [sums], shape)

    def read_scalar(self, when: Ints = True) -> None:
        """The scalar unit waits for the vector pipe to drain, and reads one value."""
        self.k.scalar({"scalar_read": 1}, after=("vector",), when=when)

    def use_queues(self, count: int, when: Ints = True) -> None:
        """The scalar unit runs ahead of the other pipes, so its work on queues only sets a least time for a tile.

        Steps that read a scalar leave it out. It would lengthen each of them, and device times show no such delay.
        """
        self.k.scalar({"queue_use": count}, when=when)

    def require_average(self) -> None:
        """For the modes that read 1 / num_col from the tiling data."""
        error = self.t.avg_factor * self.t.num_col - 1
        self.k.require((error > -1e-6) & (error < 1e-6), "wrong output: avg_factor is not 1 / num_col")

    def require_strides(self, lanes: int = LANES, suffix: str = "") -> None:
        """For instructions that step through a tile with one repeat a row."""
        for name, right in stride_fields(self.form.padded, lanes, suffix).items():
            unused = self.t.row_factor == 1 if name.startswith("dst_rep_stride") else False
            self.k.require(unused | (getattr(self.t, name) == right), f"wrong output: {name} does not match a row")

    def require_short_rows(self) -> None:
        self.k.require(
            (self.t.row_factor == 1) | (self.form.padded <= MOST_STRIDE),
            f"wrong output: rows of over {MOST_STRIDE:,} elements are merged, so an 8-bit stride wraps",
        )

    def own_rows(self) -> tuple[Ints, Ints]:
        """A core's first row and its count of rows, in the modes that read `num_row`."""
        k, t = self.k, self.t
        last = t.num_row - (k.block_dim - 1) * t.block_factor
        k.require((last > 0) & (t.block_factor > 0), "a core is left no rows: its count wraps, and it reads outside x")
        return k.tail_last(k.block_dim, t.block_factor, last)

    def own_tiles(self) -> tuple[Ints, Ints, Ints]:
        """A core's first row, its count of tiles and the rows of the final one, in the modes that merge rows."""
        k, t = self.k, self.t
        self.require_average()
        k.require(t.num_col_align == self.form.padded, "wrong output: num_col_align is not a row padded to 32 B")
        k.require(t.row_factor * t.num_col_align <= t.ub_factor, "a tile is larger than ub_factor, its buffers' size")
        core = k.cores(k.block_dim)
        last = core == k.block_dim - 1
        count, final = where(last, t.last_block_row_loop, t.row_loop), where(last, t.last_block_row_tail, t.row_tail)
        k.require((count > 0) & (final > 0), "a core has no tile, or an empty one")
        k.require(final <= t.row_factor, "the final tile is larger than the buffers, which are sized for a full one")
        return core * t.block_factor, count, final

    def tiles(self, first: Ints, count: Ints, final: Ints) -> Iterator[tuple[Ints, Ints]]:
        """The first row of each tile, and its count of rows."""
        for step in self.k.loop(count):
            yield first + step.index * self.t.row_factor, where(step.last, final, self.t.row_factor)


class NormDevice(Device[F]):
    def inputs(self, rng: np.random.Generator) -> list[Array]:
        """Each row has a scale of its own. Otherwise long rows would all have nearly one rstd."""
        *summands, gamma = (tensor for tensor in self.form.tensors if tensor.role == "input")
        rows, dtype = self.form.sizes[0], self.form.dtype
        scales = rng.integers(6 << _MANTISSA_BITS[dtype], size=(rows, 1), dtype=f"u{self.form.element_bytes}")
        drawn = (random_floats(rng, each.elements, dtype, 1 / 32, 1 / 2).reshape(rows, -1) for each in summands)
        return [*((each + scales).ravel() for each in drawn), random_floats(rng, gamma.elements, gamma.dtype, 0.25, 4)]

    def reference(self, inputs: list[Array]) -> list[Array]:
        *summands, gamma = (
            from_bits(bits, tensor.dtype).astype(np.float64) for bits, tensor in zip(inputs, self.form.tensors)
        )
        x = sum(summands[1:], summands[0]).reshape(-1, len(gamma))
        epsilon = self.operator.call_fields(self.problem)["epsilon"]
        rstd = 1 / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + epsilon)
        outputs = {"y": x * rstd * gamma, "rstd": rstd, "x": x}
        return [outputs[tensor.name] for tensor in self.form.tensors if tensor.role == "output"]

    def tolerance(self, tensor: Tensor) -> tuple[float, float]:
        """A sum that was rounded to 16 bits passes its error on to rstd."""
        return super().tolerance(self.form.tensors[0] if self.operator.input_count == 3 else tensor)

"""Pow's two kernels: one exponent for the whole tensor, or NumPy broadcasting done by the loads."""

from typing import Any

import numpy as np

from ...tiling.dtypes import FLOATS
from ...tiling.ops.pow import GENERAL, MAX_AXES, NDDMA_AXES, SCRATCH_BYTES, PowForm, broadcast_key, scalar_key
from ...tiling.splits import Ints, cdiv, maximum, minimum, product, row_major, up, where
from ..lang.device import Device, TilingData
from ..lang.isa import Apply, Array, Copy, Fault, View, Work
from ..lang.kernel import Kernel
from ..lang.values import from_bits, random_bits, random_floats, to_bits

EXPONENT_BITS = 8  # the integer routine walks the exponent's bits; times assume this many

# Register instructions of the shortcuts that a one-element exponent selects.
_SHORTCUTS = {
    "0": {"copy": 1},
    "1": {"copy": 1},
    "2": {"mul": 1},
    "3": {"mul": 2},
    "0.5": {"exp": 1},
    "-0.5": {"copy": 1, "exp": 1, "div": 1},
    "-1": {"div": 1, "mul": 4},  # the high-precision divide is taken to add two refinement steps
    "-2": {"div": 1, "mul": 5},
}


class Pow(Device[PowForm]):
    @property
    def floating(self) -> bool:
        return self.form.dtype in FLOATS

    @property
    def ulps(self) -> int:  # type: ignore[override]
        """The reference computes in float64, the kernel in float32."""
        return (4 if self.form.element_bytes == 4 else 1) if self.floating else 0

    def run(self, k: Kernel, t: TilingData) -> None:
        dtype = self.form.dtype
        if k.key == scalar_key(dtype):
            k.require(self.form.input_elements[1] == 1, "wrong output: the scalar kernel reads only the first exponent")
            self._scalar(k, t)
        elif k.key in (broadcast_key(dtype, False), broadcast_key(dtype, True)):
            shortcut = self.floating and self.form.axes is None
            k.require(not shortcut, "wrong output: the broadcast kernel lacks the shortcuts for a one-element exponent")
            self._broadcast(k, t, loops=k.key == broadcast_key(dtype, True))
        else:
            raise Fault(f"wrong output: key {k.key} runs the kernel of another dtype than {dtype}")

    def _work(self, elements: Ints) -> dict[str, Any]:
        """The vector work on a tile, by the path that the exponent's value takes."""
        form = self.form
        narrow = form.element_bytes < max(2, form.compute_bytes)  # widened on the way in, narrowed on the way out
        repeats = cdiv(elements, 256 // form.element_bytes if form.path in ("0", "1") else form.lanes)
        each: dict[str, float]
        if form.path != GENERAL:
            calls, each = 1, {**_SHORTCUTS[form.path], "register_move": 2}
            each |= {"cast": 2 if self.floating else 4} if narrow and form.path not in ("0", "1") else {}
        elif self.floating:
            wrapped = narrow and form.axes is None
            calls = 4 + 2 * wrapped
            each = {"power": 1, "cast": narrow * (2 if wrapped else 7), "register_move": 4 * wrapped}
        else:
            searches = form.axes is not None and not narrow  # a pass for the largest exponent
            arithmetic = 7 * EXPONENT_BITS + (6 if form.dtype == "uint8" else 21) + 2 * searches
            calls, each = 1 + searches, {"integer": arithmetic, "cast": 4 * narrow, "register_move": 3 + searches}
        return {"vector_call": calls, **{name: count * repeats for name, count in each.items() if count}}

    def _scratch(self, k: Kernel, elements: Ints) -> None:
        """The float routine takes what UB is left, and overruns it when that is too little. Any exponent may come."""
        if self.floating:
            k.reserve(SCRATCH_BYTES * up(elements, 32))

    def _scalar(self, k: Kernel, t: TilingData) -> None:
        first = k.cores(k.block_dim) * t.blockFactor
        tiles = minimum(t.blockFactor, t.ubOuter - first)
        largest = maximum(t.ubFactor, t.ubTail)
        k.require(largest * self.form.compute_bytes <= t.ubSize, "wrong output: a tile is larger than ubSize holds")
        k.require(t.ubSize % 32 == 0, "ubSize is not a multiple of 32 B")
        base = k.queue("base", t.ubSize, depth=2)
        out, temporary = k.queue("output", t.ubSize), k.queue("temporary", t.ubSize)
        k.reserve(t.ubSize + 512)
        self._scratch(k, largest)
        exponent = k.inputs[1].at(0, [0])
        if self.form.path == "0":  # nothing is loaded, and the output buffer is filled once
            k.require(t.ubTail <= t.ubFactor, "wrong output: the last tile is longer than the part that is filled")
            ones = Apply(self._power, out.at(), [exponent, exponent], [t.ubFactor])
            k.vector(self._work(t.ubFactor), ones, when=tiles > 0)
        for step in k.loop(tiles, first):
            count, start = where(step.last_of(maximum(t.ubOuter, 1)), t.ubTail, t.ubFactor), step.index * t.ubFactor
            k.turn(base)
            if self.form.path != "0":
                k.copy(base.at(), k.inputs[0].at(start), [count])
                self._raise(k, out.at(), temporary.at(), [base.at(), exponent], count)
            k.copy(k.output.at(start), out.at(), [count])

    def _raise(self, k: Kernel, out: View, temporary: View, operands: list[View], count: Ints) -> None:
        work = self._work(count)
        if self.form.path == GENERAL and self.floating and self.form.element_bytes == 2:
            # Only the final cast touches the output buffer, so the routine overlaps the previous store.
            final = {"vector_call": 1, "cast": work["cast"] // 2, "register_move": work["register_move"] // 2}
            rest = {name: units - final.get(name, 0) for name, units in work.items()}
            k.vector(rest, Apply(self._power, temporary, operands, [count]))
            k.vector(final, Copy(out, temporary, [count]))
        else:
            k.vector(work, Apply(self._power, out, operands, [count]))

    def _broadcast(self, k: Kernel, t: TilingData, loops: bool) -> None:
        rank, axis = t.shapeLen, t.ubSplitAxis
        if not 0 <= axis < rank <= MAX_AXES:
            raise Fault(f"ubSplitAxis {axis} and shapeLen {rank} name no axis")
        dims, inner = t.outputDims[:rank], t.outputStrides[axis]
        k.require(
            loops == (rank - axis > NDDMA_AXES),
            "wrong output: the key's NDDMA loops address other axes than the tile has",
        )
        k.require(t.outputStrides[:rank] == row_major(dims), "wrong output: outputStrides are not those of outputDims")
        tiles = product(dims[:axis]) * t.ubOuter
        k.require(
            t.dimProductBeforeUbInner == tiles, "wrong output: dimProductBeforeUbInner is not the number of tiles"
        )
        k.require(t.ubTail <= t.ubFormer, "wrong output: a skipped load leaves the long last tile short of data")
        first, count = k.tail_last(k.block_dim, t.blockFormer, t.blockTail)
        self._scratch(k, where(t.ubOuter > 1, t.ubFormer, t.ubTail) * inner)
        for step in k.loop(count, first, [*dims[:axis], t.ubOuter]):
            extent = where(step.last_of(t.ubOuter), t.ubTail, t.ubFormer)
            elements, operands = extent * inner, (t.input0Strides[:rank], t.input1Strides[:rank])
            weights = [[*strides[:axis], strides[axis] * t.ubFormer] for strides in (*operands, t.outputStrides)]
            *starts, target = step.offsets(*weights)
            queues = [k.queue(name, t.elemNum * k.element_bytes, depth=2) for name in ("base", "exponent", "output")]
            needed: Ints = True
            if any(strides[axis] == 0 for strides in operands):  # the buffer still has that data from two tiles ago
                needed = step.between(t.ubOuter, 0, minimum(2, t.ubOuter)) | step.among_first(2)
            for tensor, queue, start, strides in zip(k.inputs, queues, starts, operands):
                when, shape = needed if strides[axis] == 0 else True, [extent, *dims[axis + 1 :]]
                if strides[axis] == inner:
                    k.copy(queue.at(), tensor.at(start), [elements], when=when)
                else:
                    source, issues = tensor.at(start, strides[axis:]), product(shape[:-NDDMA_AXES])
                    k.copy(queue.at(0, t.outputStrides[axis:rank]), source, shape, "nddma", when=when, issues=issues)
            base, exponent, out = (queue.at() for queue in queues)
            k.vector(self._work(elements), Apply(self._power, out, [base, exponent], [elements]))
            k.copy(k.output.at(target), out, [elements])

    def _power(self, base: Array, exponent: Array) -> Array:
        dtype = self.form.dtype
        if self.floating:
            return to_bits(np.power(from_bits(base, dtype), from_bits(exponent, dtype)), dtype)
        result = np.ones_like(base)
        for bit in range(EXPONENT_BITS):  # square and multiply, wrapping
            result, base = np.where(exponent >> bit & 1, result * base, result), base * base
        return result

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        """Odd integers never wrap to zero, and odd powers keep them distinct."""
        form, (bases, exponents) = self.form, self.form.input_elements
        if self.floating:
            data = [random_floats(rng, bases, form.dtype, 1.25, 8), random_floats(rng, exponents, form.dtype, 0.5, 4)]
        else:
            base, exponent = (random_bits(rng, count, form.element_bytes) for count in (bases, exponents))
            data = [base | 3 if bases == 1 else base | 1, exponent & 63 | (exponents == 1)]
        if form.path != GENERAL:
            data[1] = to_bits(np.array([float(form.path)]), form.dtype)
        return data

    def reference(self, inputs: list[Array]) -> Array:
        dtype = self.form.dtype
        base, exponent = (from_bits(bits, dtype).reshape(shape) for bits, shape in zip(inputs, self.problem.shapes))
        return to_bits(np.power(base, exponent, dtype=np.float64 if self.floating else dtype).reshape(-1), dtype)

    def least_reads(self) -> tuple[int, ...]:
        return self.form.input_elements if self.form.axes else (self.form.output_elements * (self.form.path != "0"),)

    def least_work(self) -> Work:
        return self._work(self.form.output_elements * (self.form.path != "0"))

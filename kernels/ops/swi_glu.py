"""SwiGlu's kernel. Tiles are numbered row by row and handed to the cores round-robin."""

from typing import Any

import numpy as np

from ...tiling.ops.swi_glu import KEYS, MOST_GAP, SwiGluForm
from ...tiling.platform import BLOCK_BYTES
from ...tiling.splits import Cut, Ints, cdiv, cut, maximum, minimum, up, where
from ..lang.device import Device, TilingData
from ..lang.isa import Array, Copy, Fault, Work
from ..lang.kernel import Kernel
from ..lang.values import calculate, from_bits, random_floats
from .work import FLOAT32_LANES, over, total

_SAMPLED_STEPS = 12


def _swiglu(u: Array, v: Array) -> Array:
    gated: Array = u / (1 + np.exp(-u)) * v
    return gated


def _sigmoid(elements: Ints) -> Work:
    return total(over("scalar", elements, 2), over("exp", elements), over("div", elements))


def _share_at_the_edge(core: Ints, cores: Ints, steps: Ints, across: Ints) -> Any:
    """The share of a core's tiles that end a row of `across` tiles, judged by its first steps.

    It can be anything from none to all, as a core meets only some columns if `across` and `cores` have a common factor.
    """
    whole_rounds = where(across > _SAMPLED_STEPS, _SAMPLED_STEPS, _SAMPLED_STEPS // across * across)
    sampled = where(steps > _SAMPLED_STEPS, whole_rounds, steps)
    hits = sum(1 * ((step < sampled) & ((core + step * cores + 1) % across == 0)) for step in range(_SAMPLED_STEPS))
    return hits / maximum(sampled, 1)


class SwiGlu(Device[SwiGluForm]):
    def _require_limits(self, k: Kernel, t: TilingData, across: Cut) -> None:
        form, in_blocks = self.form, t.is32BAligned == 1
        k.require(t.colLen == form.sizes[1], "wrong output: the second half of a row does not start at colLen")
        k.require(
            (t.is32BAligned != 1)
            | ((t.colLen % form.block == 0) & (across.last % form.block == 0))
            & ((across.pieces == 1) | (across.size % form.block == 0)),
            "is32BAligned rounds transfers down to whole blocks: part of the output is never written",
        )
        gap_bytes = (2 * t.colLen - across.last) * form.element_bytes
        k.require(
            (minimum(t.baseRowLen, t.rowLen) == 1) | (gap_bytes <= MOST_GAP * where(in_blocks, BLOCK_BYTES, 1)),
            "wrong output: the gap between a tile's rows wraps in its 16-bit field",
        )

    def run(self, k: Kernel, t: TilingData) -> None:
        if k.key != KEYS[self.form.kind]:
            raise Fault(f"wrong output: key {k.key} is for another dtype than {self.form.kind}")
        (x, y), size, block = k.tensors, self.form.element_bytes, self.form.block
        # An absurd colLen is refused below. Capping it spares spelling out a row of millions of tiles first.
        down, across = cut(t.rowLen, t.baseRowLen), cut(minimum(t.colLen, y.elements), t.baseColLen)
        self._require_limits(k, t, across)
        room, depth = t.baseRowLen * up(t.baseColLen, block), 2 if t.isDoubleBuffer == 1 else 1
        u, v, out = (k.queue(name, room * size, depth) for name in ("first half", "second half", "y"))
        scratch = k.queue("scratch", room * (8 if size == 2 else 4))

        tiles, cores = down.pieces * across.pieces, k.block_dim
        core = k.cores(minimum(cores, tiles), tiles % cores, (tiles - across.pieces) % cores)
        steps, above_the_bottom = cdiv(tiles - core, cores), cdiv(tiles - across.pieces - core, cores)
        if size == 4:
            k.vector(over("copy", room))  # the constant 1.0, which is the sigmoid's numerator
        # After as many steps as a row has tiles, a core is back in the same column. Saying so lets the loop fold.
        for step in k.loop(steps, grid=[None, across.pieces], divisions=1):
            tile = core + step.index * cores
            band = tile // across.pieces
            place = tile - band * across.pieces
            bottom = step.sometimes(band == down.pieces - 1, 1 - above_the_bottom / maximum(steps, 1))
            edge = step.sometimes(place == across.pieces - 1, _share_at_the_edge(core, cores, steps, across.pieces))
            shape = [where(bottom, down.last, down.size), where(edge, across.last, across.size)]
            row, column, strides = band * down.size, place * across.size, [up(shape[1], block), 1]
            k.turn(u, v, out)
            for buffer, half in ((u, 0), (v, t.colLen)):
                k.copy(buffer.at(0, strides), x.at(2 * row * t.colLen + half + column, [2 * t.colLen, 1]), shape)

            # Only the last instruction computes the result. The others copy each half out before its buffer is freed.
            m, first, second = shape[0] * strides[0], out.at(0, strides), v.at(0, strides)
            claim = Copy(first, u.at(0, strides), shape)
            if size == 2:
                k.vector(over("cast", m), claim)
                k.vector(_sigmoid(m))
                k.vector(over("cast", m), Copy(scratch.at(0, strides), second, shape))
                second, closing = scratch.at(0, strides), total(over("mul", m), over("cast", m))
            else:
                k.vector(total(_sigmoid(m), over("mul", m)), claim)
                closing = over("mul", m)
            k.vector(closing, calculate(_swiglu, first, [first, second], shape))
            k.copy(y.at(row * t.colLen + column, [t.colLen, 1]), first, shape)
            k.scalar({"queue_use": 3})

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        x = random_floats(rng, self.form.input_elements[0], self.form.kind, 0.25, 4)
        return [x | rng.integers(2, size=len(x), dtype=x.dtype) << 8 * x.itemsize - 1]  # with either sign

    def reference(self, inputs: list[Array]) -> Array:
        x = from_bits(inputs[0], self.form.kind).astype(np.float64).reshape(self.problem.shapes[0])
        u, v = np.split(x, 2, axis=int(self.problem.attrs.get("dim", -1)))
        gated: Array = u * (0.5 + 0.5 * np.tanh(u / 2)) * v
        return gated

    def least_work(self) -> Work:
        passes, narrow = self.form.output_elements / FLOAT32_LANES, self.form.element_bytes == 2
        rest = {"cast": 3 * passes, "mul": passes} if narrow else {"mul": 2 * passes}
        return {"scalar": 2 * passes, "exp": passes, "div": passes, **rest}

"""What both cube kernels do on a core: load slabs into L1, feed L0A and L0B from them, and multiply into L0C."""

from typing import NamedTuple, TypeVar

import numpy as np

from ....tiling.ops.matmul.form import FRACTAL
from ....tiling.splits import Ints, cdiv, maximum, minimum, up, where
from ...lang.device import TilingData
from ...lang.isa import Accumulate, Copy, Count, Operand, Reuse, View, Work
from ...lang.kernel import Kernel
from ...sim.cube.l2 import UNTOUCHED
from ...sim.cube.rows import Rows
from .rounds import Stripes

T = TypeVar("T")
_DRAIN_DEPTH = 128  # reading a block out of L0C takes as long as multiplying it over this much of K


class Span(NamedTuple):
    """A stretch of M, N or K."""

    start: Ints
    length: Ints


class Place(NamedTuple):
    """Where stretches of one axis begin, as far as costs depend on it: at `offset` plus a multiple of `apart`."""

    offset: Ints
    apart: Ints = 0


class Factor:
    """x1 or x2. Its *side* is the axis that it shares with y. In L1 it keeps the layout that it has in memory."""

    def __init__(self, k: Kernel, t: TilingData, letter: str, blocked: bool, l0_buffers: int) -> None:
        first, self.k = letter == "A", k
        converted = getattr(t, f"nd2nz{letter}")
        self.tensor: Operand = (k.workspaces if converted else k.inputs)[not first]
        self.blocked, self.k_inner = bool(blocked or converted), not t.transA if first else bool(t.transB)
        self.base, self.steps = t.baseM if first else t.baseN, getattr(t, f"stepK{letter.lower()}")
        self.stored = self._orient(t.M if first else t.N, t.Ka)
        self.sum_bytes = t.Ka * k.element_bytes
        copies = (each.elements for each, flag in zip(k.workspaces, (t.nd2nzA, t.nd2nzB)) if flag)
        self.first_distance_bytes = 2.0 * k.element_bytes * sum(copies) if converted else UNTOUCHED

        blocks, self.slab_depth = t.stepM if first else t.stepN, self.steps * t.baseK
        self.slab_shape, self.l0_shape = (
            self._orient(blocks * self.base, self.slab_depth),
            self._orient(self.base, t.baseK),
        )
        slabs = 2 if np.all(getattr(t, f"depth{letter}1") >= 2 * blocks * self.steps) else 1
        name, block_bytes = k.inputs[not first].name, self.base * t.baseK * k.element_bytes
        self.l1 = k.queue(f"L1 {name}", blocks * self.steps * block_bytes, slabs, False, memory="L1")
        self.l0 = k.queue(f"L0{letter}", block_bytes, l0_buffers, False, memory=f"L0{letter}")

    def _orient(self, side: T, depth: T) -> tuple[T, T]:
        """Reorder (side, K) as (outer, inner) axis in memory. It is its own inverse."""
        return (side, depth) if self.k_inner else (depth, side)

    def stripes(self, number: Ints, side: Ints) -> Stripes:
        return Stripes(number, side * self.sum_bytes, self.first_distance_bytes)

    def loading(self, side: Ints, depth: Ints, place: Place) -> Work:
        """Of a slab."""
        (outer, inner), size = self._orient(side, depth), self.k.element_bytes
        if self.blocked:
            return {"l1_load_kib": up(inner, FRACTAL) * outer * (size / 1024)}
        if self.k_inner:
            place = Place(0, where(self.slab_depth < self.stored[1], self.slab_depth, 0))
        return Rows(outer, inner * size, place.offset * size, (self.stored[1] * size, place.apart * size)).loading()

    def load(self, side: Span, depth: Span, place: Place, reuse: Reuse, when: Ints = True) -> None:
        if when is False:
            return
        k, (outer, inner) = self.k, self._orient(side, depth)
        if self.blocked:
            height, shape = up(self.stored[0], FRACTAL), [cdiv(inner.length, FRACTAL), outer.length * FRACTAL]
            source = self.tensor.at(inner.start * height + outer.start * FRACTAL, [height * FRACTAL, 1])
            pitch = self.slab_shape[0] * FRACTAL
        else:
            width, shape = self.stored[1], [outer.length, inner.length]
            source, pitch = self.tensor.at(outer.start * width + inner.start, [width, 1]), self.slab_shape[1]
        k.turn(self.l1, when=when)
        work = self.loading(side.length, depth.length, place)
        k.copy(self.l1.at(0, [pitch, 1]), source, shape, work=work, reuse=reuse, when=when)

    def feed(self, side: Span, depth: Span) -> Copy:
        """The spans are relative to the start of the slab."""
        (outer, inner), pitch = self._orient(side, depth), self.l0_shape[1]
        if not self.blocked:
            width = self.slab_shape[1]
            source = self.l1.at(outer.start * width + inner.start, [width, 1])
            return Copy(self.l0.at(0, [pitch, 1]), source, [outer.length, inner.length])
        height = self.slab_shape[0]
        source = self.l1.at(inner.start * height + outer.start * FRACTAL, [height * FRACTAL, FRACTAL, 1])
        return Copy(self.l0.at(0, [FRACTAL, pitch, 1]), source, [cdiv(inner.length, FRACTAL), outer.length, FRACTAL])

    @property
    def l0_strides(self) -> tuple[Ints, Ints]:
        """Along its side, and along K."""
        return self._orient(self.l0_shape[1], 1)


class CubeCore:
    """Starts the phase of the cube cores, and takes their buffers."""

    def __init__(self, k: Kernel, t: TilingData, weight_nz: bool, l0c_buffers: int) -> None:
        self.k, self.t = k, t
        self.number = k.cores(t.usedCoreNum, kind="cube")
        l0_buffers = 2 if t.dbL0A == t.dbL0B == 2 else 1
        self.x1, self.x2 = Factor(k, t, "A", False, l0_buffers), Factor(k, t, "B", weight_nz, l0_buffers)
        self.l0c = k.queue("L0C", 4 * t.baseM * t.baseN, l0c_buffers, False, dtype="float32", memory="L0C")
        if t.isBias:
            self.l1_bias, self.table = (
                k.queue(f"{memory} bias", 4 * t.baseN, dtype="float32", memory=memory)
                for memory in ("L1", "bias table")
            )
        self.terms = k.tally("the terms of the sums", t.M * t.N * t.Ka)
        k.scalar({"cube_start": 1})

    @property
    def sums(self) -> View:
        return self.l0c.at(0, [self.t.baseN, 1])

    def start_from_bias(self, rows: Span, columns: Span, when: Ints = True) -> None:
        k, shape = self.k, [rows.length, columns.length]
        k.copy(self.l1_bias.at(), k.inputs[2].at(columns.start), shape[1:], when=when)
        k.copy(self.table.at(), self.l1_bias.at(), shape[1:], when=when)
        k.compute("cube", {}, Accumulate(self.sums, [self.table.at(0, [0, 1])], shape, clear=True), when=when)

    def step_work(self, m: Ints, n: Ints, depth: Ints) -> tuple[Work, Work]:
        """Of feeding L0A and L0B, and of the multiply."""
        high, wide, deep = (cdiv(length, FRACTAL) for length in (m, n, depth))
        kib = deep * (FRACTAL**2 * self.k.element_bytes / 1024)
        return {"l0a_kib": high * kib, "l0b_kib": wide * kib}, {"cube_fractal": high * wide * deep, "cube_call": 1}

    def writing(self, m: Ints, n: Ints, place: Place) -> Work:
        """A block of y. That overlaps the multiplies before and after it, so only the remainder is charged."""
        t, size = self.t, self.k.element_bytes
        exposed = maximum(0.0, 1 - minimum(2 * t.baseK, t.singleCoreK) / _DRAIN_DEPTH)
        rows = Rows(m, n * size, place.offset * size, (t.N * size, place.apart * size))
        return {"l0c_kib": m * n * (exposed * 4 / 1024), "short_store": rows.short_stores()}

    def multiply(self, box: tuple[Span, Span, Span], in_x1: tuple[Ints, Ints], in_x2: Ints, clear: Ints) -> None:
        """One base block. `in_x1` is its place in the slab of x1 along M and K, and `in_x2` in that of x2 along K."""
        k, t, (m, n, depth) = self.k, self.t, (span.length for span in box)
        feeding, multiplying = self.step_work(m, n, depth)
        k.turn(self.x1.l0, self.x2.l0)
        k.compute(
            "feed",
            feeding,
            self.x1.feed(Span(in_x1[0], m), Span(in_x1[1], depth)),
            self.x2.feed(Span(0, n), Span(in_x2, depth)),
        )
        (along_m, x1_along_k), (along_n, x2_along_k) = self.x1.l0_strides, self.x2.l0_strides
        factors = [self.x1.l0.at(0, [along_m, 0, x1_along_k]), self.x2.l0.at(0, [0, along_n, x2_along_k])]
        first_term = (box[0].start * t.N + box[1].start) * t.Ka + box[2].start
        k.compute(
            "cube",
            multiplying,
            Accumulate(self.l0c.at(0, [t.baseN, 1, 0]), factors, [m, n, depth], clear),
            Count(self.terms.at(first_term, [t.N * t.Ka, t.Ka, 1]), [m, n, depth]),
        )

"""The block kernel: a core computes one block of y at a time, over the whole of K."""

from functools import partial

from ....tiling.ops.matmul.launch import SHIFT
from ....tiling.splits import Ints, cdiv, maximum, minimum, where
from ...lang.device import TilingData
from ...lang.isa import Reuse
from ...lang.kernel import Kernel
from ...lang.step import Step
from ...sim.cube.l2 import UNTOUCHED, Stripes, bunched, follow_visits
from ...sim.cube.rows import Rows
from .core import CubeCore, Place, Span
from .limits import require_filled_tiles
from .order import Axis, BlockOrder

_DRAIN_DEPTH = 128  # reading a block out of L0C takes as long as multiplying it over this much of K


def multiply_blocks(k: Kernel, t: TilingData, weight_nz: bool) -> None:
    order = BlockOrder(t)
    for axis in (order.m, order.n):
        require_filled_tiles(k, axis.tiles, axis.tile, axis.blocks)
    core = CubeCore(k, t, weight_nz, l0c_buffers=1)  # whatever dbL0C says
    for step in k.loop(order.rounds(core.number), work={"cube_block": 1}):
        _Block(core, order, step).run()


class _Block:
    def __init__(self, core: CubeCore, order: BlockOrder, step: Step) -> None:
        self.core, self.k, self.t = core, core.k, core.t
        row, column = step.exact(lambda index: order.locate(core.number, index), lambda: (0, 0))

        def cut(axis: Axis, number: Ints) -> tuple[Span, Place]:
            short = step.sometimes(number == axis.blocks - 1, order.short_share(axis, core.number))
            span = Span(number * axis.size, where(short, axis.last_size, minimum(axis.size, axis.length)))
            return span, step.exact(lambda _: Place(span.start), lambda: Place(0, (axis.blocks > 1) * axis.size))

        (self.rows, self.row_place), (self.columns, self.column_place) = cut(order.m, row), cut(order.n, column)

        def visits(height: Ints, width: Ints) -> tuple[tuple[Stripes, Stripes], Ints]:
            return (core.x1.stripes(row, height), core.x2.stripes(column, width)), height * width * core.k.element_bytes

        def estimate() -> list[Reuse]:
            stripes, written = visits(*(axis.length / axis.blocks for axis in (order.m, order.n)))
            return bunched(order.estimate_reuse(*stripes, written), partial(step.sometimes, True))

        self.x1_reuse, self.x2_reuse = step.exact(
            lambda _: follow_visits(step.count, *visits(self.rows.length, self.columns.length)), estimate
        )

    def run(self) -> None:
        """The operand with the longer slabs is loaded in the outer loop, and the other in the inner."""
        k, t, x1, x2 = self.k, self.t, self.core.x1, self.core.x2
        if t.isBias:
            self.core.start_from_bias(self.rows, self.columns)
        longer, shorter = maximum(x1.slab_depth, x2.slab_depth), minimum(x1.slab_depth, x2.slab_depth)
        x1_outer, x2_outer = x1.slab_depth == longer, x2.slab_depth == longer
        for start, length, step in k.pieces(t.singleCoreK, longer, work={"cube_slab": 1 * x1_outer + x2_outer}):
            slab = self._shifted(Span(start, length), step, longer) if k.key & SHIFT else Span(start, length)
            self._load(slab, x1_outer, x2_outer)
            for part, part_length, _ in k.pieces(slab.length, shorter, work={"cube_slab": 1 * (shorter < longer)}):
                self._load(Span(slab.start + part, part_length), x1.slab_depth < longer, x2.slab_depth < longer)
                for at, depth, _ in k.pieces(part_length, t.baseK, work={"cube_step": 1}):
                    box = self.rows, self.columns, Span(slab.start + part + at, depth)
                    clear = not t.isBias and start + part + at == 0
                    self.core.multiply(box, (0, at + part * x1_outer), at + part * x2_outer, clear)
        self._write_out()

    def _shifted(self, slab: Span, step: Step, size: Ints) -> Span:
        """Each core begins at another slab, and wraps round."""

        def rotated(index: Ints) -> Span:
            start = (index + self.core.number) % cdiv(self.t.singleCoreK, size) * size
            return Span(start, minimum(size, self.t.singleCoreK - start))

        return step.exact(rotated, lambda: slab)

    def _load(self, depth: Span, x1_when: Ints, x2_when: Ints) -> None:
        self.core.x1.load(self.rows, depth, self.row_place, self.x1_reuse, x1_when)
        self.core.x2.load(self.columns, depth, self.column_place, self.x2_reuse, x2_when)

    def _write_out(self) -> None:
        """Writing a block out overlaps the multiplies before and after it, so only the remainder is charged."""
        k, t, size = self.k, self.t, self.k.element_bytes
        (top, m), (left, n), place = self.rows, self.columns, self.column_place
        exposed = maximum(0.0, 1 - minimum(2 * t.baseK, t.singleCoreK) / _DRAIN_DEPTH)
        rows = Rows(m, n * size, place.offset * size, (t.N * size, place.apart * size))
        work = {"l0c_kib": m * n * (exposed * 4 / 1024), "short_store": rows.short_stores()}
        target = k.output.at(top * t.N + left, [t.N, 1])
        k.copy(target, self.core.sums, [m, n], work=work, reuse=Reuse(1, [1], [UNTOUCHED]))

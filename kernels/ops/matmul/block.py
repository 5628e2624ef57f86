"""The block kernel: a core computes one block of y at a time, over the whole of K."""

from functools import partial

from ....tiling.ops.matmul.launch import SHIFT
from ....tiling.splits import Ints, cdiv, maximum, minimum
from ...lang.device import TilingData
from ...lang.isa import Reuse
from ...lang.kernel import Kernel
from ...lang.step import Step
from ...sim.cube.l2 import UNTOUCHED
from .core import CubeCore, Place, Span
from .limits import require_filled_tiles
from .order import BlockOrder
from .predict import predict
from .rounds import follow_visits


def multiply_blocks(k: Kernel, t: TilingData, weight_nz: bool) -> None:
    order = BlockOrder(t)
    for axis in (order.m, order.n):
        require_filled_tiles(k, axis.tiles, axis.tile, axis.blocks)
    core = CubeCore(k, t, weight_nz, l0c_buffers=1)  # whatever dbL0C says
    k.predict_by(partial(predict, core, order))
    for step in k.loop(order.rounds(core.number), work={"cube_block": 1}):
        _Block(core, order, step).run()


class _Block:
    def __init__(self, core: CubeCore, order: BlockOrder, step: Step) -> None:
        self.core, self.k, self.t = core, core.k, core.t
        row, column = step.exact(lambda index: order.locate(core.number, index), lambda: (0, 0))
        self.rows, self.columns = (
            Span(number * axis.size, axis.extent(number == axis.blocks - 1))
            for axis, number in ((order.m, row), (order.n, column))
        )
        self.row_place, self.column_place = Place(self.rows.start), Place(self.columns.start)
        stripes = core.x1.stripes(row, self.rows.length), core.x2.stripes(column, self.columns.length)
        written = self.rows.length * self.columns.length * core.k.element_bytes
        unused = [Reuse(1, [], [])] * 2  # `predict` follows the visits itself
        self.x1_reuse, self.x2_reuse = step.exact(lambda _: follow_visits(step.count, stripes, written), lambda: unused)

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
        k, t, (top, m), (left, n) = self.k, self.t, self.rows, self.columns
        target, work = k.output.at(top * t.N + left, [t.N, 1]), self.core.writing(m, n, self.column_place)
        k.copy(target, self.core.sums, [m, n], work=work, reuse=Reuse(1, [1], [UNTOUCHED]))

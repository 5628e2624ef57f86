"""The chunk kernel: a strip of x1 stays in L1 for a chunk of K, and partial sums gather in the workspace in float32.

y is cut into cells, listed column by column, and each core takes a run of that list. A cell is cut into strips.
"""

from ....tiling.ops.matmul.form import ALIGNED
from ....tiling.splits import Ints, cdiv, maximum, minimum, up, where
from ...lang.device import TilingData
from ...lang.isa import Reuse
from ...lang.kernel import Kernel
from ...lang.step import Step
from ...sim.cube.l2 import UNTOUCHED
from .core import CubeCore, Place, Span
from .rounds import follow_visits


class _Cells:
    def __init__(self, t: TilingData) -> None:
        self.height, self.width = minimum(t.singleCoreM, t.M), minimum(t.singleCoreN, t.N)
        self.down, self.across = cdiv(t.M, self.height), cdiv(t.N, self.width)
        self.strip = t.stepM * t.baseM
        self.strips = cdiv(self.height, self.strip)  # of a whole cell
        self.column_strips = (self.down - 1) * self.strips + cdiv(t.M - (self.down - 1) * self.height, self.strip)
        self.each, self.spare = divmod(self.down * self.across, t.usedCoreNum)

    def first_strip(self, core: Ints) -> Ints:
        column, row = divmod(core * self.each + minimum(core, self.spare), self.down)
        return column * self.column_strips + row * self.strips


def multiply_chunks(k: Kernel, t: TilingData, weight_nz: bool) -> None:
    cells, core = _Cells(t), CubeCore(k, t, weight_nz, l0c_buffers=2)
    first = cells.first_strip(core.number)
    for step in k.loop(cells.first_strip(core.number + 1) - first, first, work={"cube_block": 1}):
        _Strip(core, cells, step).run()
    k.sync_all()


class _Strip:
    def __init__(self, core: CubeCore, cells: _Cells, step: Step) -> None:
        self.core, self.cells, self.k, self.t = core, cells, core.k, core.t
        self.rows, self.columns, self.row_place, self.reuse = step.exact(
            lambda index: self._located(index, step), lambda: self._typical(step)
        )

    def _located(self, index: Ints, step: Step) -> tuple[Span, Span, Place, list[Reuse]]:
        t, cells = self.t, self.cells
        column, number = divmod(minimum(index, cells.across * cells.column_strips - 1), cells.column_strips)
        below = number % cells.strips * cells.strip
        top, left = number // cells.strips * cells.height + below, column * cells.width
        rows = Span(top, minimum(minimum(cells.strip, cells.height - below), t.M - top))
        columns = Span(left, minimum(cells.width, t.N - left))
        stripes = [self.core.x1.stripes(number, rows.length), self.core.x2.stripes(column, columns.length)]
        return rows, columns, Place(top), follow_visits(step.count, stripes, 4 * rows.length * columns.length)

    def _typical(self, step: Step) -> tuple[Span, Span, Place, list[Reuse]]:
        """Cores in different columns of cells often run the same strip at once, and those in one column share x2."""
        t, cells = self.t, self.cells
        height = where(step.last_of(cells.strips), cells.height - (cells.strips - 1) * cells.strip, cells.strip)
        x1, x2 = self.core.x1.stripes(0, t.M / cells.column_strips), self.core.x2.stripes(0, t.N / cells.across)
        busy = minimum(t.usedCoreNum, cells.down * cells.across)
        columns, in_step = minimum(busy, cells.across), cells.down % maximum(cells.each + (cells.spare > 0), 1) == 0
        sharers = where(in_step, columns, 1), busy / columns
        near = busy / sharers[0] * x1.nbytes + columns * x2.nbytes + 4 * busy * cells.strip * cells.width
        far = near + cells.column_strips * x1.nbytes
        firsts = sharers[0] / cells.across, minimum(sharers[1] / cells.column_strips, 1.0)
        reuse = [
            Reuse(count, [first, 1 - first], [stripes.first_distance_bytes, distance])
            for count, first, stripes, distance in zip(sharers, firsts, (x1, x2), (far, near))
        ]
        return Span(0, height), Span(0, cells.width), Place(0, t.baseM | (cells.down > 1) * cells.height), reuse

    def run(self) -> None:
        k, t, core = self.k, self.t, self.core
        for start, length, _ in k.pieces(t.Ka, t.singleCoreK, work={"cube_chunk": 1}):
            chunk = Span(start, length)
            core.x1.load(self.rows, chunk, self.row_place, self.reuse[0])
            for left, width, _ in k.pieces(self.columns.length, t.baseN, self.columns.start, work={"cube_slab": 1}):
                core.x2.load(Span(left, width), chunk, Place(0, (t.baseN < t.N) * t.baseN), self.reuse[1])
                for below, height, _ in k.pieces(self.rows.length, t.baseM):
                    self._partial_sum(Span(self.rows.start + below, height), below, Span(left, width), chunk)

    def _partial_sum(self, rows: Span, below: Ints, columns: Span, chunk: Span) -> None:
        k, t, core = self.k, self.t, self.core
        k.turn(core.l0c)
        if t.isBias:
            core.start_from_bias(rows, columns, when=chunk.start == 0)
        for at, depth, _ in k.pieces(chunk.length, t.baseK, work={"cube_step": 1}):
            clear = (at == 0) & (not t.isBias or chunk.start > 0)
            core.multiply((rows, columns, Span(chunk.start + at, depth)), (below, at), at, clear)
        pitch, shape, first = up(t.N, ALIGNED), [rows.length, columns.length], 1 / cdiv(t.Ka, t.singleCoreK)
        # Between two chunks, every core passes once over its strip of the sums and loads a chunk of x2.
        between = t.usedCoreNum * self.cells.width * (4 * self.cells.strip + k.element_bytes * t.singleCoreK)
        k.copy(
            k.workspaces[2].at(rows.start * pitch + columns.start, [pitch, 1]),
            core.sums,
            shape,
            add=chunk.start > 0,
            work={"partial_sum_kib": shape[0] * shape[1] * (4 / 1024)},
            reuse=Reuse(1, [first, 1 - first], [UNTOUCHED, between]),
        )

"""What the vector cores do for MatMulV3, two for each cube core: convert operands before, and round sums after."""

from collections.abc import Iterator

import numpy as np

from ....tiling.ops.matmul.form import ALIGNED, FRACTAL
from ....tiling.ops.matmul.launch import HALF_UB_ELEMENTS
from ....tiling.splits import Ints, cdiv, minimum, up, where
from ...lang.device import TilingData
from ...lang.isa import Copy, Reuse
from ...lang.kernel import Kernel
from ...sim.cube.l2 import UNTOUCHED
from .core import Span

_ROUNDED_ELEMENTS = 8192  # at a time; inferred
_THIN_HEIGHT = 8192


def _tiles(
    k: Kernel, core: Ints, cores: Ints, shape: tuple[int, int], tile: tuple[Ints, int]
) -> Iterator[tuple[Span, Span]]:
    """Loop over a core's run of the tiles of a matrix. Runs differ by at most one."""
    down, across = map(cdiv, shape, tile)
    each, spare = divmod(down * across, cores)
    for step in k.loop(each + (core < spare), core * each + minimum(core, spare), (down, across)):
        top, left = step.offsets([tile[0], 0], [0, tile[1]])
        height = where(step.last_of(down, across), shape[0] - (down - 1) * tile[0], tile[0])
        yield Span(top, height), Span(left, where(step.last_of(across), shape[1] - (across - 1) * tile[1], tile[1]))


def _is_thin(outer: int, inner: int) -> bool:
    widest = 256 if inner % 4 == 0 else 192 if inner % 2 == 0 else 96
    return outer > _THIN_HEIGHT and inner <= widest and inner not in (1, FRACTAL)


def _split_lines(rows: Ints, between_bytes: Ints) -> Reuse:
    """A tile's stores of 32 B a row may end inside a 512 B line, which the tile below completes `between_bytes` later.

    If L2 has lost the line by then, HBM moves it four times and not once: each half has it read and written.
    """
    split = 1 - np.gcd(rows, FRACTAL) / FRACTAL
    return Reuse(1, [1, 3 * split * FRACTAL / rows], [UNTOUCHED, between_bytes])


def convert_operands(k: Kernel, t: TilingData) -> None:
    """Copy them into the workspace in FRACTAL_NZ, with no overlap between a tile's load, its copy and its store."""
    cores = 2 * t.usedCoreNum
    core = k.cores(cores, per_block=2)
    plain, blocked = (k.queue(name, HALF_UB_ELEMENTS * k.element_bytes) for name in ("rows", "fractals"))
    k.scalar({"convert_start": 1})
    shapes = (t.Ka, t.M) if t.transA else (t.M, t.Ka), (t.N, t.Ka) if t.transB else (t.Ka, t.N)
    tiles = (t.baseAN, t.baseAD), (t.baseBN, t.baseBD)
    for wanted, source, target, (outer, inner), (rows, columns) in zip(
        (t.nd2nzA, t.nd2nzB), k.inputs, k.workspaces, shapes, tiles
    ):
        if not wanted:
            continue
        # The vendor has another path for thin operands, which ignores the tile. Even shares are the simplest reading.
        thin = _is_thin(outer, inner)
        # One tile of the vendor's also takes the bytes that UB holds back, and loses a row here.
        rows = minimum(cdiv(outer, cores) if thin else rows, HALF_UB_ELEMENTS // columns)
        height, reuse = up(outer, FRACTAL), _split_lines(rows, 2 * cores * rows * inner * k.element_bytes)
        for (top, m), (left, n) in _tiles(k, core, cores, (outer, inner), (rows, columns)):
            loaded, shape = source.at(top * inner + left, None if thin else [inner, 1]), [cdiv(n, FRACTAL), m, FRACTAL]
            k.copy(plain.at(0, [columns, 1]), loaded, [m, n], after=("store",))
            k.vector(
                {"convert_kib": shape[0] * m * (FRACTAL * k.element_bytes / 1024)},
                Copy(blocked.at(), plain.at(0, [FRACTAL, columns, 1]), shape),
            )
            stored = target.at(left * height + top * FRACTAL, [height * FRACTAL, 1])
            k.copy(stored, blocked.at(), [shape[0], m * FRACTAL], reuse=reuse)
    k.sync_all()


def round_sums(k: Kernel, t: TilingData) -> None:
    """Always after the last cube core. On aligned shapes the device rounds all but a core's last strip earlier."""
    cores, pitch, columns = 2 * t.usedCoreNum, up(t.N, ALIGNED), min(t.N, _ROUNDED_ELEMENTS)
    core = k.cores(cores, per_block=2)
    wide = k.queue("sums", 4 * _ROUNDED_ELEMENTS, 2, False, dtype="float32")
    narrow = k.queue("rounded", k.element_bytes * _ROUNDED_ELEMENTS, 2, False)
    for (top, m), (left, n) in _tiles(k, core, cores, (t.M, t.N), (_ROUNDED_ELEMENTS // columns, columns)):
        k.turn(wide, narrow)
        k.copy(wide.at(), k.workspaces[2].at(top * pitch + left, [pitch, 1]), [m, n])
        k.vector({"vector_call": 1, "cast": cdiv(m * n, 64)}, Copy(narrow.at(), wide.at(), [m * n]))
        k.copy(k.output.at(top * t.N + left, [t.N, 1]), narrow.at(), [m, n])

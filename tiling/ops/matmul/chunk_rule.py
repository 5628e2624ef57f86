"""The part of the vendor's rule that chooses the chunk kernel, which it calls single-core split-K."""

from array import array

from ...splits import cdiv, up
from .form import ALIGNED, FRACTAL, Product, ragged
from .record import CHUNK, CHUNK_BLOCK, RECIPES, SCHEDULED_CHUNK, BankRecord

LONG_SUM = 27392
_WIDEST_CELL = 3072


def chunk_record(form: Product, cores: int, blocks: BankRecord, tiled: bool) -> BankRecord | None:
    """None if the block kernel's record stands. `tiled` is whether an L2 tile was found for it."""
    if not _is_considered(form, cores, tiled):
        return None
    m, n, _ = form.sizes
    if not form.bias and min(m, n) < 384:
        recipe = RECIPES[0]
    else:
        recipe = RECIPES[1 if not form.bias and cdiv(m, 384) * cdiv(n, _WIDEST_CELL) < cores else 2]
    strips = cdiv(m, CHUNK_BLOCK * recipe.rows)
    rows, columns, used = _cells(form, cores, strips) or (blocks.singleCoreM, blocks.singleCoreN, cores)
    fill = _float32(_float32(m * n) / _float32(rows * columns * cores))
    if columns < 512 or fill < 0.7 or (896 <= n <= 2048 and not ragged(n) and (columns <= 640 or fill < 0.85)):
        return None
    if 256 < rows <= 384:
        recipe, used = RECIPES[2], cores
    convertible = not any(form.conversions(cores)) or max(form.x1.outer, form.x2.outer) <= 65535
    kernel = SCHEDULED_CHUNK if not form.bias and not ragged(n) and convertible else CHUNK
    return blocks._replace(
        usedCoreNum=used, singleCoreM=rows, singleCoreN=columns, tilingEnable=kernel, **recipe.fields()
    )


def _float32(value: float) -> float:
    return array("f", [value])[0]


def _is_considered(form: Product, cores: int, tiled: bool) -> bool:
    m, n, k = form.sizes
    if k >= LONG_SUM or (not tiled and min(m, k) >= 384 and n >= 1024 and m * k >= 737280 and m * n >= 393216 * cores):
        return True
    if form.layout == "TN":
        return not ragged(n) and k >= 11000 and any(a % 8192 == 0 and b >= 6144 for a, b in ((m, n), (n, m)))
    middling = 1280 <= min(m, n) <= max(m, n) <= 8192
    return form.layout == "NT" and cores == 24 and k % 16384 == 0 and middling and not form.conversions(cores)[1]


def _cells(form: Product, cores: int, strips: int) -> tuple[int, int, int] | None:
    """The rows and columns of a cell, and the cores to use. The aim is about one cell for each core."""
    m, n, _ = form.sizes

    def cut(ways: int) -> tuple[int, int, int]:
        """The cell and the number of cells, when N is cut this many ways."""
        rows = up(cdiv(m, max(1, cores // ways)), ALIGNED if form.transpose_x1 else FRACTAL)
        columns = up(cdiv(n, ways), ALIGNED)
        return rows, columns, cdiv(m, rows) * cdiv(n, columns)

    divisors, least = [ways for ways in range(1, cores + 1) if cores % ways == 0], cdiv(n, _WIDEST_CELL)
    nearest_multiple = (least + (cores - 1) // 2) // cores * cores
    first, found = next((ways for ways in divisors if ways >= least), nearest_multiple), None
    if strips * first >= cores:
        rows, columns, cells = cut(first)
        found, strips = (min(m, rows), columns, min(cores, cells)), max(1, cores // first)
        if cells >= cores:
            return found
    if n < 1024:
        return found
    most = 0
    for rows, columns, cells in (cut(ways) for ways in divisors if ways >= cores // strips):
        if cells > most:
            found, most = (min(m, rows), min(n, columns), cells), cells
        if cells >= cores or columns < 1024:
            break
    return found

"""The tilings that are searched, and the record that each set of knobs stands for.

Knobs carry the names of the record's fields. The block kernel has millions of tilings, so it is searched in stages:
every block size first, and then the other knobs around the best blocks. A knob at 0 is derived from the block.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...errors import ProblemError
from ...platform import Platform
from ...space import Knob, Knobs, Layout, cores
from ...splits import Ints, cdiv, maximum, minimum, up, where
from .form import ALIGNED, FRACTAL, Product, cube_cores
from .record import CHUNK, CHUNK_BLOCK, RECIPES, BankRecord, block_record
from .rule import BIAS_COLUMNS, HALF_L0_ELEMENTS, HALF_L1_ELEMENTS, L0C_ELEMENTS, L2_SHARE

DERIVED = 0
BLOCK_KNOBS = "baseM", "baseN", "baseK", "stepKa", "stepKb", "l2MTileBlock", "l2NTileBlock", "l2IterateOrder"
CHUNK_KNOBS = "singleCoreM", "singleCoreN", "stepM"
_LONGEST_SIDE = HALF_L0_ELEMENTS // FRACTAL
_BANDS = 0, 128, 176, 240, _LONGEST_SIDE  # of baseM
_DEPTHS = (16, 32, 48, 64, 80, 96, 128, 192, 256)  # of one multiply
_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_TILE_SIDES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)
_SHORTEST_CHUNKED_SUM = 4096  # no device has been timed on much less, and the chunk kernel pays only on long sums


def block_layouts(form: Product, platform: Platform, for_measuring: bool, keeps_bits: bool) -> Iterator[Layout]:
    """A box for each band of heights holds every block that fits L0C. The search refines the best of each box."""
    (m, n, k), chip = form.sizes, cube_cores(platform)
    rows = _sides(m, n, chip, _LONGEST_SIDE)
    columns = _sides(n, m, chip, BIAS_COLUMNS if form.bias else _LONGEST_SIDE)
    later = {
        "baseK": [depth for depth in _DEPTHS if depth <= up(k, FRACTAL)],
        "stepKa": _STEPS,
        "stepKb": _STEPS,
        "l2MTileBlock": [side for side in _TILE_SIDES if side <= cdiv(m, rows[0])],
        "l2NTileBlock": [side for side in _TILE_SIDES if side <= cdiv(n, columns[0])],
        "l2IterateOrder": (1, 2),
    }
    for low, high in pairwise(_BANDS):
        if heights := [side for side in rows if low < side <= high]:
            widths = [side for side in columns if side * heights[0] <= L0C_ELEMENTS]
            block = Knob("baseM", heights, m, FRACTAL), Knob("baseN", widths, n, FRACTAL)
            derived = (Knob(name, [DERIVED]) for name in later)
            yield (
                first := Layout("block", (*block, *derived, Knob("cores", [chip])), {}, None, for_measuring, keeps_bits)
            )
            others = (Knob(name, [DERIVED, *values]) for name, values in later.items())
            yield replace(first, knobs=(*block, *others, cores(chip)), variant_of=first)


def _sides(length: int, other: int, chip: int, most: int) -> Sequence[int]:
    """A block with a very short side only adds loads, once longer ones give each core many blocks."""
    least = 64 if length // 64 * cdiv(other, 512) >= 4 * chip else FRACTAL
    return range(least, min(most, up(length, FRACTAL)) + 1, FRACTAL)


def _power_of_two_below(limit: Ints, most: int) -> Ints:
    """From 1 to `most`."""
    return 1 + sum((limit >= 2 << bit) * (1 << bit) for bit in range(most.bit_length() - 1))


def _chosen(knobs: Knobs, name: str, derived: Ints) -> Ints:
    return where(knobs.get(name, DERIVED) == DERIVED, derived, knobs.get(name))


def block_choice(form: Product, platform: Platform, knobs: Knobs) -> BankRecord:
    (m, n, k), rows, columns = form.sizes, knobs["baseM"], knobs["baseN"]
    deepest = _power_of_two_below(HALF_L0_ELEMENTS // maximum(rows, columns), _DEPTHS[-1])
    depth = _chosen(knobs, "baseK", minimum(deepest, up(k, FRACTAL)))

    # Steps are powers of two, so that one divides the other and rows along K stay aligned. The wider operand may take
    # half of L1, and the narrower what is left. Past 512 elements a slab gains nothing, and the first takes longer.
    def steps(side: Ints, room: Ints) -> Ints:
        return _power_of_two_below(minimum(room // (2 * side), 512) // depth, _STEPS[-1])

    wider = maximum(rows, columns)
    wide_steps = steps(wider, HALF_L1_ELEMENTS)
    left = 2 * (HALF_L1_ELEMENTS - wide_steps * depth * wider - form.bias * BIAS_COLUMNS)
    narrow_steps = steps(minimum(rows, columns), left)
    usual = where(rows <= columns, narrow_steps, wide_steps), where(rows <= columns, wide_steps, narrow_steps)
    x1_steps = _chosen(knobs, "stepKa", usual[0])
    # Slabs pay best when they shrink together, so that a search must be able to do that by moving one knob.
    x2_steps = _chosen(knobs, "stepKb", maximum(usual[1] * x1_steps // usual[0], 1))

    grid, (height, width) = (cdiv(m, rows), cdiv(n, columns)), _l2_extents(form, platform)
    tile = (
        _chosen(knobs, name, cdiv(blocks, cdiv(blocks, maximum(cdiv(extent, side), least))))
        for name, blocks, extent, side, least in zip(
            ("l2MTileBlock", "l2NTileBlock"), grid, (height, width), (rows, columns), (4, 5)
        )
    )
    tile_rows, tile_columns = map(minimum, tile, grid)
    tiles = cdiv(grid[0], tile_rows), cdiv(grid[1], tile_columns), tile_rows, tile_columns
    order = knobs.get("l2IterateOrder", 0)
    return block_record(knobs["cores"], (rows, columns, depth), k, (x1_steps, x2_steps), (*tiles, order))


def _l2_extents(form: Product, platform: Platform) -> tuple[int, int]:
    """The squarest part of y that fits the vendor's share of L2, with the stripes of x1 and x2 that it needs."""
    (m, n, k), room = form.sizes, int(platform.l2_bytes * L2_SHARE) // form.element_bytes

    def beside(extent: int) -> int:
        return (room - extent * k) // (k + extent)

    height = min(m, beside(min(n, math.isqrt(k * k + room) - k)))
    return height, min(n, beside(height))


def chunk_layouts(form: Product, platform: Platform, for_measuring: bool) -> Iterator[Layout]:
    (m, n, k), chip = form.sizes, cube_cores(platform)
    if form.weight_nz or k < _SHORTEST_CHUNKED_SUM:
        return
    ways = range(1, 2 * chip + 1)
    columns = Knob("singleCoreN", sorted({up(cdiv(n, count), ALIGNED) for count in ways}), n, ALIGNED)
    for recipe in RECIPES[-1:] if form.bias else RECIPES:
        grains = FRACTAL, CHUNK_BLOCK, CHUNK_BLOCK * recipe.rows
        heights = sorted({up(cdiv(m, count), grain) for count in ways for grain in grains})
        knobs = Knob("singleCoreM", heights, m, FRACTAL), columns, cores(chip)
        yield Layout("chunk", knobs, {"stepM": recipe.rows}, for_measuring=for_measuring)


def chunk_choice(form: Product, platform: Platform, knobs: Knobs) -> BankRecord:
    (m, n, _), rows, columns = form.sizes, knobs["singleCoreM"], knobs["singleCoreN"]
    if not 1 <= knobs["stepM"] <= len(RECIPES):
        raise ProblemError(f"stepM must be from 1 to {len(RECIPES)}, not {knobs['stepM']}")
    return BankRecord(
        usedCoreNum=minimum(knobs["cores"], cdiv(m, rows) * cdiv(n, columns)),
        singleCoreM=rows,
        singleCoreN=columns,
        **RECIPES[knobs["stepM"] - 1].fields(),
        **dict.fromkeys(("l2MTileCnt", "l2NTileCnt", "l2MTileBlock", "l2NTileBlock"), 1),
        l2IterateOrder=0,
        tilingEnable=CHUNK,
    )

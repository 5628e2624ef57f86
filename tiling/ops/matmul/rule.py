"""The vendor's rule for MatMulV3, as of CANN 8.5 and 9.0 (hicann/ops-nn@fcebf031, matmul/mat_mul_v3).

Start at `vendor_record`. Its thresholds are the vendor's, and most come without a reason.
"""

from typing import NamedTuple

from ...platform import Platform
from ...splits import cdiv, down, up
from .chunk_rule import chunk_record
from .form import FRACTAL, Product, cube_cores, ragged
from .record import BankRecord, block_record
from .scope import refuse_divided_sum, refuse_other_kernels

L0C_ELEMENTS = 32768
HALF_L0_ELEMENTS = 16384  # of L0A or L0B
HALF_L1_ELEMENTS = 131072
BIAS_COLUMNS = 256  # what the bias table holds
L2_SHARE = 100 / 192  # what the vendor lets a tile take


class Block(NamedTuple):
    m: int
    n: int
    k: int


_WIDE, _TALL = Block(128, 256, 64), Block(256, 128, 64)


def vendor_record(form: Product, platform: Platform) -> BankRecord:
    cores, (m, n, k) = cube_cores(platform), form.sizes
    if not form.weight_nz:
        refuse_other_kernels(form, cores, platform.l2_bytes)
    block = _starting_block(form, cores)
    if m < 256 or n < 256 or (up(m, 128) // block.m) * (up(n, 256) // block.n) < cores:
        block = _trimmed(form, _SmallProblem(form, cores).block(block))
    steps = _steps(form, block)
    block = _balanced(form, cores, block)
    found = _l2_tile(form, cores, block, platform.l2_bytes)
    grid = cdiv(m, block.m), cdiv(n, block.n)
    tile = found or (grid if form.weight_nz else (min(4, grid[0]), min(max(1, cores // 4), grid[1])))
    record = block_record(cores, block, k, steps, (cdiv(grid[0], tile[0]), cdiv(grid[1], tile[1]), *tile, 0))
    if not form.weight_nz:
        if chunks := chunk_record(form, cores, record, tiled=found is not None):
            return chunks
        refuse_divided_sum(form, cores)
    if form.bias and block.n > BIAS_COLUMNS:  # the steps and the L2 tiles stay those of the wider block
        block = block._replace(n=BIAS_COLUMNS)
    if _wants_short_slabs(form, cores, block):
        steps = tuple(4 if step == 8 else step for step in steps)
    return block_record(cores, block, k, steps, record[-6:-1])


def _starting_block(form: Product, cores: int) -> Block:
    m, n, _ = form.sizes
    if form.layout in ("NN", "TT") or form.weight_nz:
        return _TALL if form.layout == "TT" else _WIDE
    many_rows, many_columns = m >= 128 * cores, n >= 128 * cores
    if many_rows and many_columns:
        tall = n * cdiv(m, 256) + m * cdiv(n, 128) < n * cdiv(m, 128) + m * cdiv(n, 256)
    else:
        tall = many_rows or (not many_columns and m > n)
    return _TALL if tall else _WIDE


class _SmallProblem:
    """Shrinks the block of a product that would leave cores idle."""

    def __init__(self, form: Product, cores: int) -> None:
        self.form, self.cores, (self.m, self.n, self.k) = form, cores, form.sizes

    def block(self, start: Block) -> Block:
        m, n = self.m, self.n
        match self.form.layout, ragged(m), ragged(n), ragged(self.k):
            case "NN", _, False, False:
                return self._best_nn()
            case "NN", _, False, True:
                return Block(self._fit(m, cdiv(n, 256), 128), 256, 64)
            case "NN", _, True, False:
                return self._squeeze(self._best_nn(), _WIDE)
            case "NT", _, _, False:
                return self._cheapest(
                    [self._squeeze(cap, cap) for cap in (Block(64, 64, 256), Block(128, 128, 128), _WIDE)]
                )
            case "TN", False, False, _:
                return start
            case "TN", True, False, _:
                return Block(self._fit(m, cdiv(n, start.n), 128), start.n, 64)
            case "TN", False, True, _:
                return Block(start.m, self._fit(n, cdiv(m, start.m), 256), 64)
            case ("TT", False, _, _) | ("TT", True, _, True):
                tall = Block(256, self._fit(n, cdiv(m, 256), 256), 64)
                return self._squeeze(tall, _WIDE) if ragged(m) else tall
        return self._even()

    def _fit(self, length: int, other_blocks: int, most: int) -> int:
        """One side of the block, given the number of blocks along the other."""
        return min(most, up(max(1, length // max(1, self.cores // other_blocks)), FRACTAL))

    def _squeeze(self, block: Block, cap: Block) -> Block:
        rows, columns = cdiv(self.m, cap.m), cdiv(self.n, cap.n)
        m, n = (
            (block.m, self._fit(self.n, rows, cap.n))
            if rows < columns
            else (self._fit(self.m, columns, cap.m), block.n)
        )
        return Block(up(min(m, self.m), FRACTAL), up(min(n, self.n), FRACTAL), cap.k)

    def _cheapest(self, blocks: list[Block]) -> Block:
        return min(blocks, key=lambda b: (b.m + b.n) * cdiv(cdiv(self.m, b.m) * cdiv(self.n, b.n), self.cores))

    def _best_nn(self) -> Block:
        caps = _WIDE, Block(128, 128, 128), Block(64, 512, 32)
        return self._cheapest([cap._replace(m=self._fit(self.m, cdiv(self.n, cap.n), cap.m)) for cap in caps])

    def _even(self) -> Block:
        m, n, cores = self.m, self.n, self.cores
        if m >= 128:
            return Block(128, min(256, up(cdiv(n, max(1, cores // cdiv(m, 128))), FRACTAL)), 64)
        rows = up(m, FRACTAL)
        columns = min(max(up(n // cores, FRACTAL), 128 if m >= 64 else 1024), down(L0C_ELEMENTS // rows, FRACTAL))
        if columns > 256 and (self.form.bias or cdiv(n, columns) % cores < cdiv(n, 256) % cores):
            columns = 256
        depth = down(HALF_L0_ELEMENTS // max(rows, columns), FRACTAL)
        return Block(rows, columns, depth) if depth else _WIDE


def _trimmed(form: Product, block: Block) -> Block:
    (m, n, _), middling = block, range(129, 256)
    if form.sizes[0] in middling and n > 128:
        n = 128
    elif form.sizes[1] in middling and m > 128:
        m = 128
    elif m * n > L0C_ELEMENTS:
        m, n = (128 if side in middling else side for side in (m, n))
    return Block(min(m, L0C_ELEMENTS // n), n, block.k)


def _steps(form: Product, block: Block) -> tuple[int, ...]:
    """The base blocks along K in one load of x1, and of x2. Each operand gets half of L1."""
    depths = [HALF_L1_ELEMENTS // (side * block.k) for side in (block.m, block.n)]
    if form.bias and (depths[0] * block.m + depths[1] * block.n) * block.k > 2 * HALF_L1_ELEMENTS - 2 * BIAS_COLUMNS:
        depths[block.m > block.n] //= 2
    steps = []
    for step in (depth // 2 for depth in depths):
        slab = step * block.k
        grain = 256 if slab > 256 else 128
        steps.append(down(step, grain // block.k) if 128 < slab < form.sizes[2] and grain % block.k == 0 else step)
    return tuple(down(step, min(steps)) for step in steps)


def _is_full_on_24_cores(cores: int, block: Block) -> bool:
    return cores == 24 and block.m * block.n == L0C_ELEMENTS and block.k == 64


def _balanced(form: Product, cores: int, block: Block) -> Block:
    if form.transpose_x1 or not _is_full_on_24_cores(cores, block):
        return block
    m, n, _ = form.sizes
    rows, columns = cdiv(m, block.m), cdiv(n, block.n)
    if rows * columns < 96:
        rows = up(rows * columns, cores) // columns
    elif not 128 < m <= 672:
        return block
    return block._replace(m=up(cdiv(m, rows), FRACTAL))


def _l2_tile(form: Product, cores: int, block: Block, l2_bytes: float) -> tuple[int, int] | None:
    """The blocks of a tile along M and N, or None if no tile that would keep the cores busy fits."""
    m, n, k = form.sizes

    def fits(rows: int, columns: int) -> bool:
        return 2 * (rows * k + columns * k + rows * columns) * 192 <= 100 * l2_bytes

    def proposals(length: int, side: int, narrow: bool) -> list[tuple[int, int]]:
        """Extents, each with the most cores that would share a stripe in the last tile."""
        most_sharing = (3 if narrow else 6) if cores == 24 else 4 if narrow else 5
        found = []
        for blocks in range(cores, max(1, cores // most_sharing) - 1, -1):
            extent = up(cdiv(length, max(1, length // (side * blocks))), side)
            last = cdiv((length - 1) % extent + 1, side)
            found += [(extent, cdiv(cores, last))] if last * most_sharing >= cores else []
        return found

    if fits(m, n):
        return cdiv(m, block.m), cdiv(n, block.n)
    n_leads = block.n >= block.m
    along_m = proposals(m, block.m, n_leads and form.transpose_x1)
    along_n = proposals(n, block.n, not n_leads and not form.transpose_x2)
    pairs = [(a, b) for b in along_n for a in along_m] if n_leads else [(a, b) for a in along_m for b in along_n]
    tile, sharing = None, (cores, cores)
    for (rows, by_row), (columns, by_column) in pairs:
        if fits(rows, columns) and by_row <= sharing[0] and by_column <= sharing[1]:
            tile, sharing = (rows // block.m, columns // block.n), (by_row, by_column)
    return tile


def _wants_short_slabs(form: Product, cores: int, block: Block) -> bool:
    m, n, k = form.sizes
    if any(form.conversions(cores)) or not _is_full_on_24_cores(cores, block):
        return False
    if m * n <= 786432 or m % 16384 == 0 or n % 16384 == 0:
        return False
    return (
        (m % 256 == n % 256 == k % 256 == 0 and min(m, n) >= 768 and k.bit_count() > 1)
        or (10368 <= m <= 18000 and 1280 <= n <= 5120 and 1280 <= k <= 5120)
        or (1280 <= m <= 5120 and 1280 <= n <= 5120 and 13788 <= k <= 19304)
        or (320000 <= m <= 380000 and 960 <= n <= 3500 and 1280 <= k <= 3328)
    )

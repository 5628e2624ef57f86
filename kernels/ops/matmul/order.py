"""The order in which the block kernel's cores visit the blocks of y."""

from typing import Any, NamedTuple

import numpy as np

from ....tiling.splits import Ints, cdiv, maximum, minimum, where
from ...lang.device import TilingData
from ...lang.isa import Reuse
from ...sim.cube.l2 import Stripes

_DIAGONAL, _BY_ROWS, _BY_COLUMNS = range(3)


class Axis(NamedTuple):
    """The blocks along M or N, in `tiles` L2 tiles of `tile` blocks. The last takes what remains, more or less."""

    length: Ints
    size: Ints
    tiles: Ints
    tile: Ints

    @property
    def blocks(self) -> Ints:
        return cdiv(self.length, self.size)

    @property
    def last_size(self) -> Ints:
        return self.length - (self.blocks - 1) * self.size

    @property
    def last_tile(self) -> Ints:
        return maximum(self.blocks - (self.tiles - 1) * self.tile, 1)

    @property
    def usual_tile(self) -> Ints:
        return where(self.tiles == 1, self.blocks, self.tile)

    def extent_of(self, tile: Ints) -> Ints:
        return where(tile == self.tiles - 1, self.last_tile, self.tile)


class BlockOrder:
    """Tile rows go top to bottom, and in turn left to right and right to left. Cores never wait for each other."""

    def __init__(self, t: TilingData) -> None:
        self.cores, self.within = t.usedCoreNum, t.calOrder
        axes = (
            Axis(t.M, t.singleCoreM, t.mTileCntL2, t.mTileBlock),
            Axis(t.N, t.singleCoreN, t.nTileCntL2, t.nTileBlock),
        )
        unset = (t.mTileBlock == 0) | (t.nTileBlock == 0)
        self.m, self.n = (axis._replace(tile=where(unset, cdiv(axis.blocks, axis.tiles), axis.tile)) for axis in axes)
        self.blocks = self.m.blocks * self.n.blocks

    def rounds(self, core: Ints) -> Ints:
        return cdiv(self.blocks - core, self.cores)

    def locate(self, core: Ints, round_: Ints) -> tuple[Ints, Ints]:
        """The row and the column of a core's block.

        Tiles hand out their blocks round-robin, the next tile going on from the core where this one stopped.
        That decides how many blocks of a tile a core gets; which ones depends on `calOrder`.
        """
        m, n, cores = self.m, self.n, self.cores
        dealt = minimum(round_ * cores + core, self.blocks - 1)
        tile_row = minimum(dealt // (m.tile * n.blocks), m.tiles - 1)
        height, in_row = m.extent_of(tile_row), dealt - tile_row * m.tile * n.blocks
        backwards, passed = tile_row % 2 == 1, in_row // height
        tile_column = minimum(where(backwards, n.blocks - 1 - passed, passed) // n.tile, n.tiles - 1)
        width, left = n.extent_of(tile_column), tile_column * n.tile
        turn = in_row - height * where(backwards, n.blocks - left - width, left)

        each, spare = divmod(height * width, cores)
        first_core = (dealt - turn) % cores
        spare_before = minimum(maximum(core - first_core, 0), spare) + minimum(
            core, maximum(first_core + spare - cores, 0)
        )
        in_run = core * each + spare_before + turn // cores
        diagonal = (turn + turn // np.lcm(height, width)) % width
        by_rows = self.within == _BY_ROWS
        row = where(by_rows, in_run // width, where(self.within == _DIAGONAL, turn, in_run) % height)
        column = where(by_rows, in_run % width, where(self.within == _DIAGONAL, diagonal, in_run // height))
        return tile_row * m.tile + row, left + column

    def short_share(self, axis: Axis, core: Ints) -> Any:
        """About what share of the slowest core's blocks lie in the last row, or column, and are shorter for it."""
        rounds = maximum(self.rounds(core), 1)
        evenly_dealt = (self.within != _DIAGONAL) | (np.gcd(axis.usual_tile, self.cores) == 1) | (axis.tiles > 1)
        return (rounds // axis.blocks) * evenly_dealt * (axis.last_size < axis.size) / rounds * (axis.blocks > 1)

    def estimate_reuse(self, x1: Stripes, x2: Stripes, written_bytes: Ints) -> list[Reuse]:
        """What `follow_visits` finds on average. A round that spans small tiles counts as one tile."""
        m, n, busy = self.m, self.n, minimum(self.cores, self.blocks)
        width = minimum(n.blocks, maximum(n.usual_tile, cdiv(busy, m.usual_tile)))
        height = minimum(m.blocks, maximum(m.usual_tile, cdiv(busy, width)))

        def touched(rounds: Any) -> Any:
            blocks = rounds * busy
            rows = where(self.within == _BY_ROWS, busy, blocks)
            columns = where(self.within == _BY_COLUMNS, busy, blocks)
            return minimum(rows, height) * x1.nbytes + minimum(columns, width) * x2.nbytes + blocks * written_bytes

        def reuse(stripes: Stripes, axis: Axis, extent: Ints, stays: Ints, returns: Ints) -> Reuse:
            sharers, near = busy / minimum(busy, extent), touched(where(stays, 1.0, maximum(extent / busy, 1.0)))
            first = minimum(axis.blocks * sharers / self.blocks, 1.0)
            again = minimum(first * returns, 1 - first)
            far = near + (n.blocks - width) * (x2.nbytes + height * written_bytes) * (2 / 3)
            return Reuse(sharers, [first, again, 1 - first - again], [stripes.first_distance_bytes, far, near])

        return [
            reuse(x1, m, height, self.within == _BY_ROWS, 0),
            reuse(x2, n, width, self.within == _BY_COLUMNS, cdiv(m.blocks, height) - 1),
        ]

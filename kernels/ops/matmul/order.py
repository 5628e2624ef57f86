"""The order in which the block kernel's cores visit the blocks of y."""

from typing import NamedTuple

import numpy as np

from ....tiling.splits import Ints, cdiv, minimum, where
from ...lang.device import TilingData
from .rounds import deal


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
    def grid(self) -> tuple[Ints, Ints, Ints]:
        """As `deal` takes it, without the empty tiles that break a limit."""
        return self.blocks, minimum(self.tiles, cdiv(self.blocks, self.tile)), self.tile

    def extent(self, last: Ints) -> Ints:
        """Of the last block, or of any other."""
        return where(last, self.length - (self.blocks - 1) * self.size, minimum(self.size, self.length))


class BlockOrder:
    """Cores never wait for each other: a tile is only an order of visits."""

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
        """The row and the column of a core's block."""
        blocks = np.zeros((self.rounds(0), self.cores, 2), np.int64)
        deal(tuple(map(int, self.m.grid)), tuple(map(int, self.n.grid)), int(self.within), blocks)
        return blocks[round_, core, 0], blocks[round_, core, 1]

"""The work of moving rows between global memory and a cube core.

A row moves in pieces of 512, 256, 128, 64 or 32 B, each the largest that is aligned to its own size and fits in what is
left. A short piece holds the port for longer than its bytes need. This is inferred from timings: no vendor document
describes it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ....tiling.platform import BLOCK_BYTES
from ....tiling.splits import Ints, cdiv, maximum
from ...lang.isa import Array, Work

LONGEST_PIECE_BYTES = 512
_LINE = LONGEST_PIECE_BYTES // BLOCK_BYTES  # in blocks, as are the sizes below
_SIZES = 16, 8, 4, 2, 1


class Rows(NamedTuple):
    """`count` rows, each of which starts at `offset_bytes` plus some multiple of each of `apart_bytes`."""

    count: Ints
    length_bytes: Ints
    offset_bytes: Ints
    apart_bytes: tuple[Ints, ...]

    def pieces(self) -> Any:
        """How many there are of each size, along a last axis. It is the mean over the starts that a row can have."""
        starts = LONGEST_PIECE_BYTES
        for distance in self.apart_bytes:
            starts = starts | distance
        grain = starts & -starts
        blocks = maximum(cdiv(self.length_bytes + (grain < BLOCK_BYTES) * (BLOCK_BYTES - grain), BLOCK_BYTES), 0)
        whole_lines = maximum(blocks // _LINE - 1, 0)
        ends = _mean_pieces()[
            grain // BLOCK_BYTES, self.offset_bytes // BLOCK_BYTES % _LINE, blocks - whole_lines * _LINE
        ]
        return (ends + np.multiply.outer(whole_lines, np.equal(_SIZES, _LINE))) * np.expand_dims(self.count, -1)

    def loading(self) -> Work:
        pieces = self.pieces()
        return {
            "l1_load_kib": pieces[..., 0] * (LONGEST_PIECE_BYTES / 1024),
            "short_load": pieces[..., 1:].sum(axis=-1),
        }

    def short_stores(self) -> Any:
        """The write port is slower, so that 256 B still fill it."""
        return self.pieces()[..., 2:].sum(axis=-1)


@cache
def _mean_pieces() -> Array:
    """By the grain of the starts, a start, and a length of under two lines."""
    exact = np.zeros((_LINE, 2 * _LINE, len(_SIZES)))
    for start, length in np.ndindex(*exact.shape[:2]):
        at, end = start, start + length
        while at < end:
            size = next(size for size in _SIZES if at % size == 0 and at + size <= end)
            exact[start, length, _SIZES.index(size)] += 1
            at += size
    mean = np.zeros((_LINE + 1, *exact.shape))
    for grain in (0, *_SIZES):
        step = max(grain, 1)
        mean[grain] = [exact[start % step :: step].mean(axis=0) for start in range(_LINE)]
    return mean

"""The Philox4x32-10 generator, and the exponential stream that PyTorch's CUDA kernel makes of it."""

import numpy as np

from ...tiling.ops.sim_thread_exponential import LANES, SM_COUNT, THREADS, grid_blocks
from ..jit import jit
from ..lang.isa import Array


def words(key0: int, key1: int, first_draw: np.uint64, threads: Array, numbers: Array) -> Array:
    """Word `numbers[i]` of the stream of thread `threads[i]`, counting from its draw `first_draw`."""
    out = np.empty(len(threads), np.uint32)
    _draw(key0, key1, first_draw, threads, numbers, out)
    return out


@jit
def _draw(key0: int, key1: int, first_draw: np.uint64, threads: Array, numbers: Array, out: Array) -> None:
    low, shift = np.uint64(0xFFFFFFFF), np.uint64(32)
    for i in range(len(threads)):
        draw, lane = first_draw + (numbers[i] >> np.uint64(2)), numbers[i] & np.uint64(3)
        c0, c1, c2, c3 = draw & low, draw >> shift, threads[i] & low, np.uint64(0)
        for turn in range(10):
            k0, k1 = np.uint64(key0 + turn * 0x9E3779B9) & low, np.uint64(key1 + turn * 0xBB67AE85) & low
            a, b = np.uint64(0xD2511F53) * c0, np.uint64(0xCD9E8D57) * c2
            c0, c1, c2, c3 = (b >> shift) ^ c1 ^ k0, b & low, (a >> shift) ^ c3 ^ k1, a & low
        out[i] = c0 if lane == 0 else c1 if lane == 1 else c2 if lane == 2 else c3


def skipped_words(offset: int) -> int:
    """The words of the first draw that an offset passes over. The vendor's kernel takes 1 for 0."""
    return (0, 0, 2, 3)[offset % LANES]


def exponential(word: Array, rate: float) -> Array:
    uniform = word.astype(np.float32) * np.float32(2**-32) + np.float32(2**-33)
    values: Array = -np.where(uniform < 1 - 2**-24, np.log(uniform), np.float32(-(2**-24))) / np.float32(rate)
    return values


def stream(count: int, rate: float, seed: int, offset: int, sm_count: int = SM_COUNT) -> Array:
    """What a GPU of `sm_count` SMs writes to a float32 tensor of `count` elements."""
    seed, offset, width = seed % 2**64, offset % 2**64, THREADS * grid_blocks(count, sm_count)
    out, threads = np.empty(count, np.float32), np.arange(width, dtype=np.uint64)
    for number, start in enumerate(range(0, count, width)):
        numbers = np.full(min(width, count - start), number + skipped_words(offset), np.uint64)
        drawn = words(seed % 2**32, seed >> 32, np.uint64(offset // LANES), threads[: len(numbers)], numbers)
        out[start : start + width] = exponential(drawn, rate)
    return out

"""Convert between raw bits and numbers. bfloat16 is done by hand, as NumPy lacks it."""

from collections.abc import Callable, Sequence

import numpy as np

from ...tiling.splits import Ints
from .isa import Apply, Array, View


def random_bits(rng: np.random.Generator, count: int, element_bytes: int) -> Array:
    return np.asarray(rng.bit_generator.random_raw(count * element_bytes // 8 + 1)).view(f"u{element_bytes}")[:count]


def random_floats(rng: np.random.Generator, count: int, dtype: str, low: float, high: float) -> Array:
    """The bits of positive floats from `low` to `high`, spread evenly over their bit patterns."""
    first, last = to_bits(np.array([low, high], np.float32), dtype)
    return rng.integers(first, last, count, dtype=first.dtype)


def from_bits(bits: Array, dtype: str) -> Array:
    """Floats widen to float32."""
    if dtype == "bfloat16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.view(dtype).astype(np.float32) if dtype == "float16" else bits.view(dtype)


def to_bits(values: Array, dtype: str) -> Array:
    """Floats round to nearest even."""
    if dtype == "bfloat16":
        wide = values.astype(np.float32, copy=False).view(np.uint32)
        return ((wide + (0x7FFF + ((wide >> 16) & 1))) >> 16).astype(np.uint16)
    narrow = values.astype(dtype, copy=False)
    return narrow.view(f"u{narrow.itemsize}")


def calculate(function: Callable[..., Array], dst: View, sources: Sequence[View], shape: Sequence[Ints]) -> Apply:
    """Elementwise arithmetic on numbers. Floats arrive as float32, and the result is rounded to the target's dtype."""

    def on_bits(*operands: Array) -> Array:
        numbers = (from_bits(bits, view.space.dtype) for bits, view in zip(operands, sources))
        return to_bits(np.asarray(function(*numbers)), dst.space.dtype)

    return Apply(on_bits, dst, sources, shape)

"""Data to run a source kernel on, and whether two of its outputs agree. Tensors are flat; bfloat16 is held as bits."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...kernels.lang.isa import Array
from ...kernels.lang.values import from_bits, to_bits
from ...tiling.dtypes import FLOATS
from ...tiling.source.settings import Domain, Settings
from ...tiling.source.values import Operand

Domains = tuple[Domain | None, ...]  # one for each input; None where the problem gives its values

_PERIOD = 1_000_003  # a large input repeats this many values; a prime, so that no tile is a multiple of it
_SIGNED, _POSITIVE = Domain("uniform", -2, 2), Domain("uniform", 0.25, 2)
_BYTES = {"int8": Domain("integers", -128, 128), "uint8": Domain("integers", 0, 256), "bool": Domain("integers", 0, 2)}
# Wider integers are often indices or counts, of which few values are safe.
_INDICES = Domain("integers", 0, 8), Domain("integers", 0, 2), Domain("constant", 1), Domain("constant", 0)
# Two units in the last place, or for float32 what a long sum in another order can lose.
_RELATIVE = {"float16": 2**-9, "bfloat16": 2**-6, "float32": 1e-5, "float64": 1e-12}
_MOST_TIES = 0.02  # of 8-bit results that a last bit before the rounding may move by one
_CHUNK = 2**20


def likely_domains(operands: Sequence[Operand], settings: Settings, positive: bool) -> Iterator[Domains]:
    """From the most telling inputs to the most harmless. `positive` suits a root or a logarithm."""

    def domain(operand: Operand, indices: Domain) -> Domain | None:
        stated = settings.domain(operand.name.partition("[")[0])
        if operand.values is not None or isinstance(stated, list):
            return None
        usual = (
            (_POSITIVE if positive else _SIGNED) if operand.dtype in _RELATIVE else _BYTES.get(operand.dtype, indices)
        )
        return stated or usual

    yield from dict.fromkeys(tuple(domain(each, indices) for each in operands) for indices in _INDICES)


def draw(operands: Sequence[Operand], domains: Domains, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)

    def numbers(operand: Operand, domain: Domain | None) -> Array:
        count = min(operand.elements, _PERIOD)
        if domain is None:
            return np.array(operand.values)
        if domain.kind == "constant":
            return np.full(count, domain.first)
        if domain.kind == "integers":
            return rng.integers(int(domain.first), int(domain.second), count)
        return (rng.uniform if domain.kind == "uniform" else rng.normal)(domain.first, domain.second, count)

    return [
        np.resize(stored(numbers(each, domain), each.dtype), each.elements) for each, domain in zip(operands, domains)
    ]


def stored(numbers: Array, dtype: str) -> Array:
    return to_bits(numbers, dtype) if dtype == "bfloat16" else numbers.astype(dtype, copy=False)


def readable(tensor: Array, dtype: str) -> Array:
    """As NumPy can compute with it: bfloat16 widens to float32."""
    return from_bits(tensor, dtype) if dtype == "bfloat16" else tensor


def is_mostly_finite(tensor: Array, dtype: str) -> bool:
    """Outputs that are NaN agree with each other whatever a kernel did."""
    sample = tensor.reshape(-1)[:: tensor.size // _CHUNK + 1]
    return dtype not in FLOATS or not sample.size or bool(np.isfinite(readable(sample, dtype)).mean() > 0.99)


def disagreement(
    operand: Operand, got: Array, wanted: Array, tolerance: tuple[float, float] | None, slack: float = 1
) -> str | None:
    """How far `got` is from `wanted`, or None if rounding explains it. `slack` widens the usual tolerance."""
    got, wanted = got.reshape(-1), wanted.reshape(-1)
    relative, absolute = tolerance or (slack * _RELATIVE.get(operand.dtype, 0), 0)
    if tolerance is None and relative:  # a result near zero carries the error of the terms that cancelled
        sample = abs(wanted[:: wanted.size // _CHUNK + 1].astype(np.float64))
        absolute = relative / 4 * float(sample[np.isfinite(sample)].mean()) if np.isfinite(sample).any() else 0
    wrong, ties = [], 0
    for start in range(0, got.size, _CHUNK):
        ours, theirs = (each[start : start + _CHUNK] for each in (got, wanted))
        if np.array_equal(ours, theirs):
            continue
        if relative or absolute:
            off = ~np.isclose(ours.astype(np.float64), theirs.astype(np.float64), relative, absolute, equal_nan=True)
        elif operand.dtype in ("int8", "uint8"):
            distance = abs(ours.astype(np.float64) - theirs)
            off, ties = distance > 1, ties + int((distance == 1).sum())
        else:
            off = ours != theirs
        wrong.append(start + np.flatnonzero(off))
    places = np.concatenate(wrong) if wrong else np.zeros(0, np.int64)
    if len(places):
        first = f"the first at {places[0]:,}: {got[places[0]]:.6g} for {wanted[places[0]]:.6g}"
        return f"{len(places):,} of {got.size:,} elements of {operand.name} differ, {first}"
    return (
        f"{ties:,} of {got.size:,} elements of {operand.name} are off by one" if ties > _MOST_TIES * got.size else None
    )

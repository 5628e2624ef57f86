"""Data to run a source kernel on, and whether two of its outputs agree. Tensors are flat; bfloat16 is held as bits."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from math import prod
from typing import Final

import numpy as np

from ...kernels.lang.isa import Array
from ...kernels.lang.values import from_bits, to_bits
from ...tiling.dtypes import FLOATS
from ...tiling.errors import ProblemError
from ...tiling.source.settings import Domain, Settings
from ...tiling.source.values import Operand

Domains = tuple[Domain | None, ...]  # one for each input; None where the problem gives its values

_PERIOD = 1_000_003  # a large input repeats this many values; a prime, so that no tile is a multiple of it
_SIGNED, _POSITIVE = Domain("uniform", -2, 2), Domain("uniform", 0.25, 2)
_BYTES = {"int8": Domain("integers", -128, 128), "uint8": Domain("integers", 0, 256), "bool": Domain("integers", 0, 2)}
# Wider integers are often indices or counts, of which few values are safe.
_SMALL = Domain("integers", 0, 8)
_HARMLESS = Domain("integers", 0, 2), Domain("constant", 1), Domain("constant", 0)
_SCALARS = Domain("constant", 2), Domain("constant", 1)  # a kernel may take only some exponents or factors
GROUP_KINDS: Final = "sizes", "ends", "offsets"
_GROUP_LIST = re.compile(r"group|count|cu_?seq|cumsum|offset|start_?loc|seq_?len|tokens|split", re.IGNORECASE)
_MOST_MIXTURES = 8  # of one input's guess with another's
# Two units in the last place, or for float32 what a long sum in another order can lose.
_RELATIVE = {"float16": 2**-9, "bfloat16": 2**-6, "float32": 1e-5, "float64": 1e-12}
_MOST_TIES = 0.02  # of 8-bit results that a last bit before the rounding may move by one
_CHUNK = 2**20


def likely_domains(operands: Sequence[Operand], settings: Settings, positive: bool) -> Iterator[Domains]:
    """From the most telling inputs to the most harmless. `positive` suits a root or a logarithm."""

    def guesses(operand: Operand) -> list[Domain | None]:
        stated = settings.domain(operand.name.partition("[")[0])
        if operand.values is not None or isinstance(stated, list):
            return [None]
        usual = (_POSITIVE if positive else _SIGNED) if operand.dtype in _RELATIVE else _BYTES.get(operand.dtype)
        if not stated and operand.dtype in _RELATIVE and operand.elements == 1:
            return [usual, *_SCALARS]
        if stated or usual:
            return [stated or usual]
        return [*group_lists(operand, operands[0]), _SMALL, Domain("distinct", operand.elements), *_HARMLESS]

    choices = list(map(guesses, operands))
    telling = [each[: -len(_HARMLESS)] or each for each in choices]
    in_step = [
        tuple(each[min(at, len(each) - 1)] for each in telling) for at in range(max(map(len, telling), default=1))
    ]
    harmless = [tuple(each[max(at, -len(each))] for each in choices) for at in range(-len(_HARMLESS), 0)]
    yield from dict.fromkeys([*in_step, *islice(product(*telling), _MOST_MIXTURES), *harmless])


def group_lists(operand: Operand, first: Operand) -> list[Domain]:
    """The ways in which an input that is named like a list of groups could share out the rows of the first input."""
    if operand is first or len(operand.shape) != 1 or not first.shape or not _GROUP_LIST.search(operand.name):
        return []
    totals = dict.fromkeys((prod(first.shape[:-1] or first.shape), first.shape[0]))
    return [Domain(kind, total) for total in totals for kind in GROUP_KINDS]


def _groups(domain: Domain, count: int, seed: int) -> Array:
    """Even for the first sample, which is timed. The second has uneven and empty groups, and the third only one."""
    groups, total = count - (domain.kind == "offsets"), int(domain.first)
    if groups < 1:
        return np.zeros(count)
    ends = np.linspace(0, total, groups + 1)[1:].round()
    if seed > 1:
        ends[:] = total
    elif seed:
        ends[:-1] = np.sort(np.random.default_rng(seed).choice(np.linspace(0, total, 2 * groups).round(), groups - 1))
    return np.diff(ends, prepend=0) if domain.kind == "sizes" else np.append(np.zeros(count - groups), ends)


def draw(operands: Sequence[Operand], domains: Domains, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)

    def numbers(operand: Operand, domain: Domain | None) -> Array:
        count = min(operand.elements, _PERIOD)
        if domain is None:
            return np.array(operand.values)
        if domain.kind == "constant":
            return np.full(count, domain.first)
        if domain.kind in GROUP_KINDS:
            return _groups(domain, operand.elements, seed)
        if domain.kind == "distinct":
            if domain.first < operand.elements:
                raise ProblemError(f"{operand.name} has {operand.elements} elements, too many for {domain}")
            return rng.choice(int(domain.first), operand.elements, replace=False)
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

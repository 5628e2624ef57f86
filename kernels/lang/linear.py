"""Values that change by a fixed amount from step to step, so that a run of steps can be evaluated at once.

A `Linear` takes part in a kernel's arithmetic like an array. Whatever is asked of it is answered exactly for every
step of the run, or else `NotLinear` names the loop that must be spelled out further.
"""

from collections.abc import Mapping
from typing import Any, NoReturn, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...tiling.splits import Ints
from .isa import Array


class Folded(Protocol):
    """A loop whose entries each stand for a run of steps."""

    span: Array  # the steps of a run after its first
    active: Array
    depth: int


class NotLinear(Exception):
    def __init__(self, loop: Folded) -> None:
        self.loop = loop


class Linear(NDArrayOperatorsMixin):
    """`base`, plus for each loop its slope times the steps taken within the run."""

    ndim = 1  # so that `where`, `minimum` and `maximum` hand it to NumPy, and NumPy hands it back

    def __init__(self, base: Ints, slopes: Mapping[Folded, Ints]) -> None:
        self.base, self.slopes = base, slopes

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__" and ufunc in _RULES:  # `out` is ignored: `a += b` then binds a new value
            return _RULES[ufunc](*operands)
        options.pop("out", None)
        return getattr(ufunc, method)(*map(constant, operands), **options)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.where:
            return _choose(constant(operands[0]), *operands[1:])
        return function(*map(constant, operands), **options)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(constant(self), dtype)

    def __bool__(self) -> bool:
        return bool(constant(self))


def parts(value: Ints) -> tuple[Ints, Mapping[Folded, Ints]]:
    return (value.base, value.slopes) if isinstance(value, Linear) else (value, {})


def extremes(value: Ints, dtype: type = np.int64) -> tuple[Ints, Ints]:
    """The least and the greatest value along each run."""
    low, slopes = parts(value)
    high = low
    for loop, slope in slopes.items():
        change = np.multiply(slope, loop.span, dtype=dtype)
        low, high = low + np.minimum(change, 0), high + np.maximum(change, 0)
    return low, high


def constant(value: Any) -> Any:
    """The value as a plain array, if it is the same on every step of each run."""
    if not isinstance(value, Linear):
        return value
    _demand(np.equal(*extremes(value)), value)
    return value.base


def _demand(holds: Array, value: Linear) -> None:
    loops = sorted(value.slopes, key=lambda loop: -loop.depth)
    if loops and (failing := loops[0].active & ~holds).any():
        _blame(loops, failing, value)


def _blame(loops: list[Folded], failing: Array, value: Linear) -> NoReturn:
    """The innermost loop along which the value moves where it must not."""
    moving = (loop for loop in loops if (failing & (loop.span > 0) & (value.slopes[loop] != 0)).any())
    raise NotLinear(next(moving, loops[0]))


def _linear(base: Ints, slopes: Mapping[Folded, Ints]) -> Ints:
    moving = {loop: slope for loop, slope in slopes.items() if (slope if type(slope) is int else np.any(slope))}
    return Linear(base, moving) if moving else base


def _pairwise(combine: Any, a: Ints, b: Ints) -> Ints:
    (a, of_a), (b, of_b) = parts(a), parts(b)
    return _linear(combine(a, b), {loop: combine(of_a.get(loop, 0), of_b.get(loop, 0)) for loop in {**of_a, **of_b}})


def _add(a: Ints, b: Ints) -> Ints:
    return _pairwise(lambda x, y: x + y, a, b)


def _subtract(a: Ints, b: Ints) -> Ints:
    return _pairwise(lambda x, y: x - y, a, b)


def _choose(mask: Ints, a: Ints, b: Ints) -> Ints:
    return _pairwise(lambda x, y: np.where(mask, x, y), a, b)


def _multiply(a: Ints, b: Ints) -> Ints:
    a, factor = (a, constant(b)) if isinstance(a, Linear) else (b, a)
    if np.result_type(factor).kind == "f":
        return constant(a) * factor
    return _linear(a.base * factor, {loop: slope * factor for loop, slope in a.slopes.items()})


def _floor_divide(a: Ints, b: Ints) -> Ints:
    """Slopes that the divisor divides pass into the quotient. The others must not carry the value past a multiple."""
    divisor = constant(b)
    base, slopes = parts(a)
    rest = {loop: slope * (slope % divisor != 0) for loop, slope in slopes.items()}
    low, high = extremes(uneven := Linear(base, rest))
    _demand(np.equal(low // divisor, high // divisor), uneven)
    return _linear(base // divisor, {loop: (slope - rest[loop]) // divisor for loop, slope in slopes.items()})


def _ordering(compare: np.ufunc) -> Any:
    def ordered(a: Ints, b: Ints) -> Ints:
        low, high = extremes(difference := _subtract(a, b))
        holds = compare(low, 0)
        if isinstance(difference, Linear):
            _demand(holds == compare(high, 0), difference)
        return holds

    return ordered


def _equal(a: Ints, b: Ints) -> Ints:
    low, high = extremes(difference := _subtract(a, b))
    if isinstance(difference, Linear):
        _demand((low > 0) | (high < 0) | (low == high), difference)
    return np.equal(low, 0) & np.equal(high, 0)


def _at_most(a: Ints, b: Ints) -> Ints:
    """Whether `a` is the lesser along the whole run. A tie at one end may go either way."""
    low, high = extremes(difference := _subtract(a, b))
    if isinstance(difference, Linear):
        _demand((high <= 0) | (low >= 0), difference)
    return np.less_equal(high, 0)


_RULES: dict[np.ufunc, Any] = {
    np.add: _add,
    np.subtract: _subtract,
    np.negative: lambda a: _subtract(0, a),
    np.multiply: _multiply,
    np.floor_divide: _floor_divide,
    np.remainder: lambda a, b: a - a // b * b,
    np.equal: _equal,
    np.not_equal: lambda a, b: ~_equal(a, b),
    np.minimum: lambda a, b: _choose(_at_most(a, b), a, b),
    np.maximum: lambda a, b: _choose(_at_most(a, b), b, a),
    **{compare: _ordering(compare) for compare in (np.less, np.less_equal, np.greater, np.greater_equal)},
}

"""Integer arithmetic for cutting work, on plain ints, arrays and symbols alike.

Ints stay ints, so a single tiling is exact and cheap; arrays derive a whole batch in one call. Symbols, from
which C++ is generated, pass for arrays and take over NumPy's functions.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

Ints: TypeAlias = Any  # an int, an integer or boolean array, or a symbol


def cdiv(a: Ints, b: Ints) -> Ints:
    return (a + (b - 1)) // b


def up(a: Ints, step: Ints) -> Ints:
    return cdiv(a, step) * step


def down(a: Ints, step: Ints) -> Ints:
    return a // step * step


def is_column(value: object) -> bool:
    """Whether it is an array. A single tiling has none, so looking one up never loads NumPy."""
    return type(value) is not int and getattr(value, "ndim", 0) > 0


@cache
def _numpy() -> Any:
    return import_module("numpy")


def where(condition: Ints, a: Ints, b: Ints) -> Ints:
    return _numpy().where(condition, a, b) if is_column(condition) else a if condition else b


def minimum(a: Ints, b: Ints) -> Ints:
    return _numpy().minimum(a, b) if is_column(a) or is_column(b) else min(a, b)


def maximum(a: Ints, b: Ints) -> Ints:
    return _numpy().maximum(a, b) if is_column(a) or is_column(b) else max(a, b)


def product(values: Iterable[Ints]) -> Ints:
    plain, varying = 1, None
    for value in values:
        if is_column(value):
            varying = value if varying is None else varying * value
        else:
            plain *= value
    return plain if varying is None else varying if plain == 1 else varying * plain


def table_entry(table: Any, *indices: Ints) -> Any:
    """`table[indices]` of a NumPy array. Symbols give a value that is good for pricing work and no more."""
    symbol = next((index for index in indices if hasattr(index, "unknown")), None)
    return table[indices] if symbol is None else symbol.unknown("an entry of a table")


def row_major(shape: Sequence[Ints]) -> list[Ints]:
    """The element strides of a dense tensor."""
    strides = [1] * len(shape)
    for axis in range(len(shape) - 2, -1, -1):
        strides[axis] = strides[axis + 1] * shape[axis + 1]
    return strides


def divisors(number: int) -> list[int]:
    small = _numpy().arange(1, int(number**0.5) + 2)
    small = small[number % small == 0]
    return sorted({*small.tolist(), *(number // small).tolist()})


def largest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest value up to `most` that fits, or 1. Whatever is below a fitting value must fit too."""
    return max(1, bisect_left(range(1, most + 1), True, key=lambda value: not fits(value)))


class Cut(NamedTuple):
    """`pieces` pieces of `size`, of which the final one holds `last`."""

    pieces: Ints
    size: Ints
    last: Ints


def cut(total: Ints, size: Ints) -> Cut:
    pieces = cdiv(total, size)
    return Cut(pieces, size, total - (pieces - 1) * size)


def share(total: Ints, cores: Ints) -> Cut:
    """Equal shares for at most `cores` cores; the last core takes what remains."""
    return cut(total, cdiv(total, cores))

"""Find the stored shapes that are nearest to a given one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from .record import Key
from .rows import RECORDS, Row, key_columns, parse_sizes, volume

Sizes = tuple[int, ...]

# The answer is exact unless more shapes than this, on one side, are closer in volume than the answer is in distance.
MAX_WINDOW = 512

_SIDES = [
    f"SELECT DISTINCT volume, sizes FROM {RECORDS.name} WHERE op = :op AND platform = :platform AND kind = :kind "
    f"AND (volume, sizes) {side} (:volume, :sizes) ORDER BY volume {order}, sizes {order} LIMIT :window"
    for side, order in (("<", "DESC"), (">", "ASC"))
]


def distance(a: Sizes, b: Sizes) -> float:
    """The sum of the absolute log ratios of the sizes. Rounded, so that equal ratios tie on every host."""
    return round(sum(abs(math.log((x or 1) / (y or 1))) for x, y in zip_longest(a, b, fillvalue=1)), 9)


def nearest_sizes(query: Callable[[str, Mapping[str, Any]], Sequence[Row]], key: Key, count: int) -> list[Sizes]:
    """Up to `count` other sizes of the key's operator, kind and platform: nearest first, then smallest first.

    A distance is never less than the log ratio of the volumes, so a walk along the volume index can stop as soon as
    that ratio passes the distances already found.
    """
    if count <= 0:
        return []
    columns = key_columns(key)
    window = 2 * count
    while True:
        sides = [list(_readable(query(sql, columns | {"window": window}))) for sql in _SIDES]
        best = sorted((distance(key.sizes, sizes), sizes) for side in sides for sizes in side)[:count]
        edges = [distance((columns["volume"],), (volume(side[-1]),)) for side in sides if len(side) == window]
        if not edges or min(edges) > best[-1][0] or window >= MAX_WINDOW:
            return [sizes for _, sizes in best]
        window = min(4 * window, MAX_WINDOW)


def _readable(rows: Sequence[Row]) -> Iterator[Sizes]:
    for _, text in rows:
        with suppress(AttributeError, TypeError, ValueError):  # a damaged row
            if min(sizes := parse_sizes(text), default=0) >= 0:
                yield sizes

"""Turn a JSON-like row into entries: one, or one for each shape of a sweep such as `n=128..4096+128`."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from reprlib import repr as brief
from typing import Any

from ...tiling.errors import ProblemError
from ...tiling.problem import Problem
from .workload import Entry

MOST_SHAPES = 100_000
_SIZE = r"\s*(0|[1-9][0-9]{0,18})\s*"  # a leading zero is what is left of a thousands separator, as in 4,096
_PIECE = re.compile(rf"{_SIZE}(?:\.\.{_SIZE}(?:([+*]){_SIZE})?)?")
_FORMS = "write a size without separators, or a sweep such as 1..8, 128..4096+128, 1..4096*2 or 1|8|24"

Variable = str | tuple[int, int]  # a sweep's name, or else its input and axis


def expand(row: Mapping[str, Any], where: str, platform: str | None) -> list[Entry]:
    """Swept shapes come in ascending order, each with a row of its own. A bad row gives one entry with an error."""
    try:
        _check_attrs(row.get("attrs"))
        return [Entry(where, one, Problem.parse(one, platform)) for one in _rows(row)]
    except ProblemError as error:
        return [Entry(where, row, error=str(error))]
    except RecursionError:
        return [Entry(where, {}, error="the values are nested too deeply")]


def _check_attrs(value: object, name: object = "attrs", depth: int = 0) -> None:
    """Attributes are repeated in JSON output, which has neither NaN nor infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ProblemError(f"{name} must be a finite number, not {value!r}")
    if depth > 8:
        raise ProblemError(f"{name} is nested too deeply")
    if isinstance(value, dict):
        for key, item in value.items():
            _check_attrs(item, key, depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_attrs(item, name, depth + 1)


def _rows(row: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    shapes = row.get("shapes")
    if not (
        isinstance(shapes, list | tuple)
        and all(isinstance(shape, list | tuple) for shape in shapes)
        and any(isinstance(axis, str) for shape in shapes for axis in shape)
    ):
        yield row
        return
    places, sizes = _variables(shapes)
    _check_count(math.prod(map(len, sizes.values())))
    for values in itertools.product(*sizes.values()):
        chosen, filled = dict(zip(sizes, values)), [list(shape) for shape in shapes]
        for (tensor, axis), variable in places.items():
            filled[tensor][axis] = chosen[variable]
        yield {**row, "shapes": filled}


def _variables(shapes: Any) -> tuple[dict[tuple[int, int], Variable], dict[Variable, list[int]]]:
    """The variable at each swept place, and the sizes of each variable in order of first use."""
    places: dict[tuple[int, int], Variable] = {}
    sizes: dict[Variable, list[int]] = {}
    for tensor, shape in enumerate(shapes):
        for axis, text in enumerate(shape):
            if not isinstance(text, str):
                continue
            name, equals, sweep = (part.strip() for part in text.partition("="))
            variable = places[tensor, axis] = name if name.isidentifier() else (tensor, axis)
            if name.isidentifier() and not equals:
                continue
            values = _sizes(sweep if name.isidentifier() else text)
            if sizes.setdefault(variable, values) != values:
                raise ProblemError(f"the sweep {name} is defined twice; write only {name} the second time")
    for variable in places.values():
        if variable not in sizes:
            raise ProblemError(f"the axis {brief(variable)} is no size, and no sweep has that name, as in n=1..8")
    return places, {variable: sizes[variable] for variable in places.values()}


def _sizes(sweep: str) -> list[int]:
    sizes: set[int] = set()
    for piece in sweep.split("|"):
        match = _PIECE.fullmatch(piece)
        if match is None:
            raise ProblemError(f"cannot read the axis {brief(sweep)}; {_FORMS}")
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[4] or 1)
        if last < first:
            raise ProblemError(f"the sweep {piece.strip()} is empty; put the smaller size first")
        if step < 1 or (match[3] == "*" and first * step <= first):
            raise ProblemError(f"the sweep {piece.strip()} never grows")
        if match[3] == "*":
            sizes.update(itertools.takewhile(last.__ge__, (first * step**power for power in itertools.count())))
        else:
            _check_count((last - first) // step + 1)
            sizes.update(range(first, last + 1, step))
        _check_count(len(sizes))
    return sorted(sizes)


def _check_count(shapes: int) -> None:
    if shapes > MOST_SHAPES:
        count = f"{min(shapes, 10**19):,}"
        raise ProblemError(f"the sweep has at least {count} shapes and the limit is {MOST_SHAPES:,}; use larger steps")

"""Turn a JSON-like row into entries: one for each chip, and for each shape of a sweep such as `n=128..4096+128`."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, TypeAlias

from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.problem import Context, Problem, context_named
from ..families.family import has_sweep, name_sweeps
from .workload import Entry

MOST_SHAPES = 100_000
Platforms: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Reading:
    """How one command reads its rows. `platforms` and `context` fill in where a row names none."""

    platforms: tuple[str, ...] = ()
    context: Context | None = None
    expand: bool = True  # if not, a row keeps its sweeps, and its entry's problem is the smallest shape

    @classmethod
    def of(cls, platform: Platforms, context: str | None = None, expand: bool = True) -> "Reading":
        named = [platform] if isinstance(platform, str | PathLike) else platform or ()
        with raised_as(InputError):
            known = context_named(context) if context else None
        return cls(tuple(dict.fromkeys(fspath(name) for name in named if name)), known, expand)

    def entries(self, row: Mapping[str, Any], where: str) -> list[Entry]:
        """Swept shapes come in ascending order, each with a row of its own. A bad row gives one entry with an error."""
        placed = [{}] if row.get("platform") or not self.platforms else [{"platform": name} for name in self.platforms]
        if self.context and not row.get("context"):
            row = {**row, "context": self.context}
        try:
            _check_attrs(row.get("attrs"))
            shaped = _shaped(row, self.expand)
            return [
                Entry(where, {**(one if self.expand else row), **place}, Problem.parse({**one, **place}))
                for one in shaped
                for place in placed
            ]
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


def _shaped(row: Mapping[str, Any], every: bool) -> Iterator[Mapping[str, Any]]:
    """The row with sizes in place of its sweeps: for every shape, or else for the smallest."""
    if not has_sweep(row.get("shapes")):
        yield row
        return
    shapes, sweeps = name_sweeps(row["shapes"])
    count = math.prod(sweep.count for sweep in sweeps.values())
    if every and count > MOST_SHAPES:
        raise ProblemError(
            f"the sweep has {min(count, 10**19):,} shapes and the limit is {MOST_SHAPES:,}; "
            "use larger steps, or `tiletune distil`"
        )
    for point in itertools.product(*(sweep.sizes() if every else [sweep.low] for sweep in sweeps.values())):
        sizes = dict(zip(sweeps, point))
        # A scalar's shape, and the None of an absent input, stay as they are.
        filled = [shape and [sizes[axis] if isinstance(axis, str) else axis for axis in shape] for shape in shapes]
        yield {**row, "shapes": filled}

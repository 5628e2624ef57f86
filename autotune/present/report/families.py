"""Find the families among results: problems that differ in one size, which may stand at several axes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....tiling.problem import Problem
from ...results import Result
from .overview import Setting, grouped, saving_us

LEAST_SIZES = 4
Axes = tuple[int, ...]  # places among the axes of all of a problem's shapes, in order


@dataclass(frozen=True)
class Series:
    axes: Axes
    results: Sequence[Result]  # by ascending size

    @property
    def sizes(self) -> list[int]:
        return [_sizes(result)[self.axes[0]] for result in self.results]

    @property
    def problem(self) -> Problem:
        """With a sweep over the whole range in place of the size."""
        return swept(self.results[0].problem, self.axes, self.sizes[0], self.sizes[-1])


def swept(problem: Problem, axes: Axes, low: int, high: int) -> Problem:
    """A problem to describe, not to resolve: its shapes hold text."""
    written, places = dict.fromkeys(axes, "n") | {axes[0]: f"n={low}..{high}"}, itertools.count()
    shapes: Any = tuple(tuple(written.get(next(places), size) for size in shape) for shape in problem.shapes)
    return replace(problem, shapes=shapes)


def families(results: Sequence[Result]) -> list[Series]:
    """A result is in one family at most, the largest. They come in order of their savings."""

    def all_but_sizes(result: Result) -> object:
        problem = result.problem
        ranks = tuple(map(len, problem.shapes))
        return problem.op, problem.dtype, repr(problem.attrs), Setting.of(problem), result.evidence, ranks

    found = []
    for alike in grouped(results, all_but_sizes).values():
        unused = {_sizes(result): result for result in alike}
        for axes, members in sorted(_lines(sorted(unused)), key=lambda line: -len(line[1])):
            if len(free := [sizes for sizes in members if sizes in unused]) >= LEAST_SIZES:
                found.append(Series(axes, [unused.pop(sizes) for sizes in free]))
    return sorted(found, key=lambda series: -sum(map(saving_us, series.results)))


def _sizes(result: Result) -> tuple[int, ...]:
    return tuple(itertools.chain(*result.problem.shapes))


def _lines(ordered: list[tuple[int, ...]]) -> Iterator[tuple[Axes, list[tuple[int, ...]]]]:
    """For each set of axes that may vary together, the shapes that agree everywhere else."""
    # Axes vary together if they are equal in every shape, or are what two neighbouring shapes differ in.
    tied = grouped(range(len(ordered[0])), lambda axis: tuple(sizes[axis] for sizes in ordered)).values()
    changed = (
        tuple(axis for axis, (one, other) in enumerate(zip(*pair)) if one != other)
        for pair in itertools.pairwise(ordered)
    )
    for axes in sorted({*map(tuple, tied), *changed}):
        lines: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
        for sizes in ordered:
            if len({sizes[axis] for axis in axes}) == 1:
                rest = tuple(size for axis, size in enumerate(sizes) if axis not in axes)
                lines.setdefault(rest, []).append(sizes)
        yield from ((axes, members) for members in lines.values() if len(members) >= LEAST_SIZES)

"""Which shapes of a family to look at: spread over it, on the edges of a rule's branches, or near a given shape."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ...kernels.lang.isa import Array
from ..families.family import Family, Sweep
from ..families.formula import evaluate
from ..families.rule import Path, Tree, leaves

Point: TypeAlias = tuple[int, ...]  # the value of each variable, in the family's order
_ROUND = (8, 16, 32, 64, 128)
_MOST_CORNERS = 64


def values_at(family: Family, point: Point) -> dict[str, int]:
    return dict(zip(family.sweeps, point))


def columns(family: Family, points: Sequence[Point]) -> dict[str, Array]:
    """The values of many shapes at once."""
    return dict(zip(family.sweeps, np.array(points, np.int64).reshape(-1, len(family.sweeps)).T))


def every(family: Family) -> list[Point]:
    return list(itertools.product(*(sweep.sizes() for sweep in family.sweeps.values())))


def corners(family: Family) -> list[Point]:
    ends = itertools.product(*((sweep.low, sweep.high) for sweep in family.sweeps.values()))
    return list(dict.fromkeys(itertools.islice(ends, _MOST_CORNERS)))


def _nearest(sweep: Sweep, size: float) -> int:
    below, above = sweep.at_most(round(size)), sweep.at_least(round(size))
    return below if size * size <= below * above else above


def _on_log_scale(sweep: Sweep, share: float) -> int:
    return _nearest(sweep, sweep.low * (sweep.high / sweep.low) ** share)


def typical(family: Family, rng: random.Random, count: int) -> list[Point]:
    """Even on a log scale, so that every order of magnitude counts alike. Small shapes come more than once."""
    strata = [rng.sample(range(count), count) for _ in family.sweeps]
    shares = ([(place + rng.random()) / count for place in places] for places in zip(*strata))
    return [tuple(map(_on_log_scale, family.sweeps.values(), each)) for each in shares]


def varied(family: Family, rng: random.Random, count: int) -> list[Point]:
    """Typical, large and round sizes, mixed. Models use round ones, and vendors' rules are at their best there."""

    def size(sweep: Sweep, large: bool, rounded: bool) -> int:
        drawn = rng.randint(sweep.low, sweep.high) if large else _on_log_scale(sweep, rng.random())
        step = rng.choice(_ROUND) if rounded else 1
        return sweep.at_least(drawn // step * step or 2 ** (drawn.bit_length() - 1))

    kinds = ((rng.choice((0, 0, 0.5, 1)), rng.choice((0, 0, 0.5, 1))) for _ in range(count))
    return [
        tuple(size(sweep, rng.random() < large, rng.random() < rounded) for sweep in family.sweeps.values())
        for large, rounded in kinds
    ]


def near(family: Family, rng: random.Random, point: Point, count: int) -> list[Point]:
    """Each variable stays, or moves by anything from one step to about half its size."""

    def moved(sweep: Sweep, size: int) -> int:
        reach = round((1 + size / 2) ** rng.random())
        return rng.choice((size, sweep.at_least(size + reach), sweep.at_most(size - reach)))

    return [tuple(map(moved, family.sweeps.values(), point)) for _ in range(count)]


def on_path(family: Family, path: Path, points: Sequence[Point]) -> Array:
    """Which of the shapes reach a leaf."""
    values, reached = columns(family, points), np.ones(len(points), np.bool_)
    for test, outcome in path:
        reached &= test.holds(values) == outcome
    return reached


def within_leaves(family: Family, tree: Tree, rng: random.Random, pool: Sequence[Point], each: int) -> list[Point]:
    """Shapes of the pool and their neighbours, `each` for every leaf that tunes, however narrow the leaf."""
    found: list[Point] = []
    for path, recipe in leaves(tree):
        own = list(itertools.compress(pool, on_path(family, path, pool))) if recipe else []
        around = [point for seed in rng.sample(own, min(len(own), each)) for point in near(family, rng, seed, 4)]
        around += [point for seed in own[:4] for point in near(family, rng, seed, each)]
        found += list(dict.fromkeys(itertools.compress(around, on_path(family, path, around))))[:each]
    return found


def edges(family: Family, tree: Tree, rng: random.Random, pool: Sequence[Point], seeds: int) -> list[Point]:
    """The last shapes inside each leaf and the first outside, along every variable from `seeds` shapes of the pool."""
    found = corners(family)
    for path, _ in leaves(tree):
        own = list(itertools.compress(pool, on_path(family, path, pool)))
        for seed in rng.sample(own, min(len(own), seeds)):
            found += _edges_from(family, path, seed, rng)
    return list(dict.fromkeys(found))


def _edges_from(family: Family, path: Path, seed: Point, rng: random.Random) -> Iterator[Point]:
    steps = [(test.formula[1], test.formula[2]) for test, _ in path if _is_remainder(test.formula)]  # type: ignore[index]
    bounds = [(test, outcome) for test, outcome in path if not _is_remainder(test.formula)]
    sweeps = list(family.sweeps.values())

    def inside(point: Point) -> bool:
        return all(test.holds(values_at(family, point)) == outcome for test, outcome in bounds)

    for first, upward in itertools.product(range(len(sweeps)), (False, True)):
        point = seed
        for variable in (first, *rng.sample(range(len(sweeps)), len(sweeps))):  # to a side, and along it to a corner
            point, beyond = _last_inside(sweeps[variable], point, variable, upward, inside)
            yield from (point, beyond)
            upward = rng.random() < 0.5
            for name, step in steps:  # a leaf for multiples ends at the last multiple
                place, by = list(family.sweeps).index(str(name)), evaluate(step, {})
                for multiple in (point[place] // by * by, -(-point[place] // by) * by):
                    yield _with(point, place, sweeps[place].at_least(multiple))


def _is_remainder(formula: object) -> bool:
    return isinstance(formula, tuple) and formula[0] == "%"


def _with(point: Point, variable: int, size: int) -> Point:
    return (*point[:variable], size, *point[variable + 1 :])


def _last_inside(
    sweep: Sweep, point: Point, variable: int, upward: bool, inside: Callable[[Point], bool]
) -> tuple[Point, Point]:
    """By bisection; with it comes the next shape, which is the same one at the end of the sweep."""
    back, onward, sign = (sweep.at_most, sweep.at_least, 1) if upward else (sweep.at_least, sweep.at_most, -1)
    good, bad = point[variable], (sweep.high if upward else sweep.low) + sign
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if inside(_with(point, variable, back(middle))) else (good, middle)
    return _with(point, variable, back(good)), _with(point, variable, onward(bad))


def log_weight(point: Point) -> float:
    """How often `typical` draws a shape, up to a constant."""
    return 1 / math.prod(point)

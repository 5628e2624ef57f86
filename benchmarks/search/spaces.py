"""The problems, and the time that a tuner should reach on each.

A small space has every distinct tiling simulated. A large one is judged against the best of many seeds.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.options import Options
from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.space import Point, Space
from tiletune.costmodel.library import model_for
from tiletune.tiling.case import Case, resolve_on
from tiletune.tiling.chips import find_platform
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.operator import Operator
from tiletune.tiling.ops import built_in

CHIPS = {"c220": ("Ascend910B2", "Ascend910B4"), "c310": ("Ascend950PR_9599", "Ascend950PR_9579")}
OPERATORS = [operator for operator in built_in() if operator.author == "vendor"]
LEAST_TILINGS, MOST_TILINGS, MOST_STEPS = 40, 3000, 2_000_000  # of a small space
LARGE_POINTS = 250_000  # a space with more points than this is large
OPTIONS = Options(same_bits=False)  # every tuner searches the whole space
_DRAWS = 40  # random problems, after which an operator is taken to have no space of the wanted size


@dataclass
class Solved:
    case: Case
    best_us: float
    legal: list[Point] | None = None  # these two only for a small space
    distinct: list[Point] | None = None  # one for each tiling

    @cached_property
    def rule_is_unsafe(self) -> bool:
        return bool(evaluator(self.case).violation(self.case.rule))


def small(number: int) -> Solved:
    """Problem `number`, with its optimum."""
    for case in _cases(number, 11, 23):
        space = Space(case, OPTIONS)
        if space.size <= LARGE_POINTS and (batches := _distinct_batches(space)):
            return Solved(case, *_simulate_all(space, batches))
    raise AssertionError("the cases never end")


def large(number: int) -> Solved:
    """Problem `number`. Its best time is left for the runs to find."""
    cases = _cases(number, 16, 25)
    return Solved(next(case for case in cases if Space(case, OPTIONS).size > LARGE_POINTS), math.inf)


def _cases(number: int, least_log2: int, most_log2: int) -> Iterator[Case]:
    """Random problems of the operator whose turn it is, and then of random ones."""
    rng, operator = random.Random(number), OPERATORS[number % len(OPERATORS)]
    while True:
        yield from filter(None, (_case(operator, rng, 2 ** rng.uniform(least_log2, most_log2)) for _ in range(_DRAWS)))
        operator = rng.choice(OPERATORS)


def _case(operator: Operator, rng: random.Random, elements: float) -> Case | None:
    platform = find_platform(rng.choice(CHIPS[operator.archs[0]]))
    try:
        return resolve_on(operator, platform, operator.example(rng, int(elements)))
    except ProblemError:
        return None


def _distinct_batches(space: Space) -> list[tuple] | None:
    """For each layout: its legal points, the first of each distinct tiling, and which of these each point gives."""
    case, batches, steps, count = space.case, [], 0, 0
    for layout, lattice in enumerate(space.lattices):
        points, template = lattice.every(), lattice.layout.template
        scores = model_for(case.platform).score(case, template, lattice.knobs(points))
        points = points[:, scores.legal]
        if points.size:
            _, block_dim, fields = case.launch(template, lattice.knobs(points))
            flat = [entry for value in fields.values() for entry in (value if isinstance(value, list) else [value])]
            varying = [np.broadcast_to(block_dim, points.shape[1]), *(c for c in flat if isinstance(c, np.ndarray))]
            signature = np.random.default_rng(0).integers(2**62, size=len(varying)) @ np.array(varying, np.int64)
            _, firsts, same_as = np.unique(signature, return_index=True, return_inverse=True)
            batches.append((layout, points.T, firsts, same_as))
            steps, count = steps + scores.steps[scores.legal][firsts].sum(), count + len(firsts)
        if count > MOST_TILINGS or steps > MOST_STEPS:
            return None
    return batches if count >= LEAST_TILINGS else None


def _simulate_all(space: Space, batches: list[tuple]) -> tuple[float, list[Point], list[Point]]:
    finalists, legal, distinct = Finalists(space.case), [], {}
    for layout, array, firsts, same_as in batches:
        points = [Point(layout, tuple(values)) for values in array.tolist()]
        tilings = [space.tiling(points[first]) for first in firsts]
        safe = [finalists.time(tiling) < math.inf for tiling in tilings]
        legal += [point for point, number in zip(points, same_as) if safe[number]]
        distinct |= {tiling: points[first] for tiling, first, ok in zip(tilings, firsts, safe) if ok}
    best = next(tiling for tiling in finalists.ranked() if not finalists.violation(tiling))
    return finalists.times_us[best], legal, list(distinct.values())

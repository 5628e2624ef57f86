"""Problems small enough to simulate every distinct tiling, and their optimum."""

import random
from dataclasses import dataclass

import numpy as np

from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.pool import Candidate, Pool
from tiletune.costmodel.library import model_for
from tiletune.tiling.case import Case, resolve_on
from tiletune.tiling.chips import find_platform
from tiletune.tiling.operator import Tiling
from tiletune.tiling.ops import built_in

Point = tuple[int, tuple[int, ...]]  # a layout, and its knobs' values
CHIPS = {"c220": ("Ascend910B2", "Ascend910B4"), "c310": ("Ascend950PR_9599", "Ascend950PR_9579")}
OPERATORS = [operator for operator in built_in() if operator.vendor]
LEAST_TILINGS, MOST_TILINGS, MOST_POINTS, MOST_STEPS = 40, 12_000, 250_000, 8_000_000


@dataclass
class Space:
    case: Case
    legal: list[Point]
    distinct: list[Point]  # one for each tiling
    optimum_us: float


def new_pool(case: Case) -> Pool:
    return Pool(case, model_for(case.platform))


def tiling_at(pool: Pool, point: Point) -> Tiling:
    return pool.tiling(Candidate(*point, 0.0))


def solve(number: int) -> Space:
    """Problem `number`: the first random one of its operator whose space is neither trivial nor too large."""
    rng, operator = random.Random(number), OPERATORS[number % len(OPERATORS)]
    while True:
        platform = find_platform(rng.choice(CHIPS[operator.archs[0]]))
        case = resolve_on(operator, platform, operator.example(rng, int(2 ** rng.uniform(11, 23))))
        pool = new_pool(case)
        if sum(sampler.size for sampler in pool.samplers) <= MOST_POINTS and (space := _enumerate(case, pool)):
            return space


def _enumerate(case: Case, pool: Pool) -> Space | None:
    batches, steps, count = [], 0, 0
    for sampler in pool.samplers:
        points, template = sampler.every(), sampler.layout.template
        scores = pool.model.score(case, template, sampler.knobs(points))
        points = points[:, scores.legal]
        if points.size:
            _, block_dim, fields = case.launch(template, sampler.knobs(points))
            flat = [entry for value in fields.values() for entry in (value if isinstance(value, list) else [value])]
            varying = [np.broadcast_to(block_dim, points.shape[1]), *(c for c in flat if isinstance(c, np.ndarray))]
            signature = np.random.default_rng(0).integers(2**62, size=len(varying)) @ np.array(varying, np.int64)
            _, firsts, same_as = np.unique(signature, return_index=True, return_inverse=True)
            batches.append((pool.samplers.index(sampler), points.T, firsts, same_as))
            steps, count = steps + scores.steps[scores.legal][firsts].sum(), count + len(firsts)
        if count > MOST_TILINGS or steps > MOST_STEPS:
            return None
    if count < LEAST_TILINGS:
        return None
    finalists, legal, distinct = Finalists(case), [], {}
    for layout, array, firsts, same_as in batches:
        points = array.tolist()
        tilings = [tiling_at(pool, (layout, tuple(points[first]))) for first in firsts]
        safe = [finalists.time(tiling) < np.inf for tiling in tilings]
        legal += [(layout, tuple(point)) for point, number in zip(points, same_as) if safe[number]]
        distinct |= {tiling: (layout, tuple(points[first])) for tiling, first, ok in zip(tilings, firsts, safe) if ok}
    return Space(case, legal, list(distinct.values()), finalists.best_time_us)

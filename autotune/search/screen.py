"""The default search strategy: score thousands of candidates with the cost model, and propose only the promising.

Every layout is screened, the best are refined, and then candidates go to the machine one by one. Each simulated time
corrects the predictions near it, and the proposals end when no candidate is likely to beat the best so far.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...kernels.isa import Array
from ..records import Hint
from .finalists import Finalists
from .pool import Candidate, Pool
from .residual import Residuals

_SCREENED, _LEAST_PER_LAYOUT, _MOST_PER_LAYOUT = 3000, 160, 900
_REFINED = 600
_REFINE_EVERY = 14  # proposals
_HOPE = 2.6  # a candidate is worth simulating if this many deviations of luck ...
_WORTH = 0.003  # ... would make it this much faster than the best
_CONTENDERS = 600


def screen(pool: Pool, finalists: Finalists, hints: Sequence[Hint], seed: int) -> Iterator[Candidate]:
    """The caller times each proposal in `finalists` before asking for the next."""
    rng, starts = np.random.default_rng(seed), pool.adapted(hints)
    usual = [layout for layout, sampler in enumerate(pool.samplers) if sampler.layout.variant_of is None]
    each = min(_MOST_PER_LAYOUT, max(_LEAST_PER_LAYOUT, _SCREENED // len(usual)))
    for layout in dict.fromkeys([*starts, *usual]):
        if pool.points and finalists.out_of_time():
            break
        points = pool.samplers[layout].draw(rng, each)
        pool.add(layout, np.hstack([starts[layout], points]) if layout in starts else points)
    if not pool.points:
        return
    partial = np.array([sampler.size > each for sampler in pool.samplers])

    def refine(merit: Array, slack: float, layouts: int) -> None:
        parents = [entry for entry in _leaders(pool, merit, slack, layouts) if partial[pool.layout[entry]]]
        if parents and not finalists.out_of_time():
            pool.vary(rng, parents, _REFINED)

    seen: dict[int, float] = {}

    def propose(entry: int) -> Iterator[Candidate]:
        candidate = pool.candidate(entry)
        if pool.tiling(candidate) not in finalists.times_us:
            yield candidate
        seen[entry] = math.log(finalists.times_us[pool.tiling(candidate)] / candidate.predicted_us)

    yield from propose(int(pool.predicted_us.argmin()))  # something to show for a short timeout
    refine(np.log(pool.predicted_us), 0.3, 8)
    if not finalists.out_of_time():
        pool.add_variants(rng, _leaders(pool, np.log(pool.predicted_us), 0.08, 4), each)
    refine(np.log(pool.predicted_us), 0.08, 4)

    for entry in _best_of_each_template(pool, finalists.rule_time_us):
        yield from propose(entry)
    refined = False
    while True:
        entries = np.union1d(pool.predicted_us.argsort(kind="stable")[:_CONTENDERS], list(seen))
        belief, predicted = Residuals(pool.layout[entries], pool.traits[entries]), np.log(pool.predicted_us[entries])
        unseen, before = np.ones(len(entries), np.bool_), finalists.best_time_us
        for entry, residual in seen.items():
            unseen[place := int(entries.searchsorted(entry))] = False
            belief.observe(place, min(residual, 1.0))
        proposals = 0
        while proposals < _REFINE_EVERY:
            hope = np.where(unseen, predicted + belief.mean - _HOPE * belief.deviation, np.inf)
            place = int(hope.argmin())
            if hope[place] > math.log(finalists.best_time_us) - _WORTH:
                break
            yield from propose(int(entries[place]))
            unseen[place], proposals = False, proposals + 1
            belief.observe(place, min(seen[int(entries[place])], 1.0))
        settled = refined and finalists.best_time_us > before * (1 - _WORTH)
        if proposals < _REFINE_EVERY and (settled or not partial.any()):
            return
        merit = np.full(len(pool.points), np.inf)
        merit[entries], refined = predicted + belief.mean, True
        refine(merit, 0.03, 3)


def _leaders(pool: Pool, merit: Array, slack: float, layouts: int) -> list[int]:
    """A few good entries from each of the layouts whose best is within `slack` of the best of all."""
    order = merit.argsort(kind="stable")
    order = order[merit[order] <= merit[order[0]] + slack]
    leaders: list[int] = []
    for layout in list(dict.fromkeys(pool.layout[order].tolist()))[:layouts]:
        own = order[pool.layout[order] == layout]
        leaders += own[[rank for rank in (0, 1, 2, 4, 7, 12, 20, 35) if rank < len(own)]].tolist()
    return leaders


def _best_of_each_template(pool: Pool, rule_time_us: float) -> list[int]:
    """If the fastest template's gain proves fragile, another's may still hold."""
    best: dict[str, int] = {}
    order = pool.predicted_us.argsort(kind="stable")
    for entry in order[np.sort(np.unique(pool.layout[order], return_index=True)[1])].tolist():
        if not best or pool.predicted_us[entry] < rule_time_us:
            best.setdefault(pool.samplers[pool.layout[entry]].layout.template, entry)
    return list(best.values())

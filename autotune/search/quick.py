"""A search of a few simulations and no study, for a lookup that missed and for an estimate."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...tiling.errors import ProblemError
from ..options import Options
from ..records import Hint, rule_hint
from .candidates import Candidates, Effort
from .choose import hedges
from .finalists import Finalists
from .residual import LIKELY, belief
from .space import Space

NEARBY = Effort(drawn=0, varied=400, rounds=2)  # the right cut for one size is rarely exact for the next
EVERYWHERE = Effort(drawn=1200, varied=400, rounds=2)
_SIMULATED = 3  # beside the best of a few layouts
_UNVARIED = 2  # for each hint


def quick_search(finalists: Finalists, options: Options, effort: Effort, hints: Sequence[Hint] = ()) -> None:
    """Add the most promising tilings to `finalists`."""
    space, model = Space(finalists.case, options), finalists.evaluator.model
    if model is None:
        for point in space.unvaried(hints):
            with suppress(ProblemError):
                finalists.time(space.tiling(point))
        return
    candidates = Candidates(space, model)
    candidates.explore(effort, np.random.default_rng(0), [*hints, rule_hint(finalists.case)])
    leaders = candidates.best_of_each()[: len(hints) + 1]
    times_us = {entry: finalists.time(candidates.tiling(entry)) for entry in leaders}
    for _ in range(_SIMULATED):  # the best predictions are often near twins, so each pick knows the times before it
        untried = np.array([entry for entry in candidates.ranked() if entry not in times_us])
        if len(untried):
            entry = int(untried[belief(candidates, times_us, untried).lower_bound(LIKELY).argmin()])
            times_us[entry] = finalists.time(candidates.tiling(entry))
    if sturdier := hedges(finalists, options, model):  # the fastest are fragile, which the hints' own winners were not
        for point in (*sturdier, *(point for hint in hints for point, _ in candidates.adapted(hint)[:_UNVARIED])):
            finalists.time(space.tiling(point))

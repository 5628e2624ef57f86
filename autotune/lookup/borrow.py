"""Answer a lookup that missed: adapt the knobs of nearby stored shapes, or fall back on the vendor's rule."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ...costmodel.library import model_for
from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..options import LOOKUP_REPLAY_BYTES, Options
from ..records import hints, rule_hint
from ..records.select import ranked
from ..results import Found
from ..search.candidates import Candidates, Effort
from ..search.choose import choose, hedges
from ..search.finalists import Finalists
from ..search.residual import LIKELY, belief
from ..search.space import Space
from .found import found_for

_NEARBY = Effort(drawn=0, varied=400, rounds=2)  # the right cut for one size is rarely exact for the next
_EVERYWHERE = Effort(drawn=1200, varied=400, rounds=2)  # where the vendor's tiling cannot be served
_SIMULATED = 3  # beside the best of a few layouts
_AS_LENT = 2  # for each lender


def borrow(case: Case, neighbours: Sequence[Record] | None, wanted: Options) -> Found:
    """`neighbours` is None when only the vendor's tiling is wanted."""
    vendor, baseline = Found(case.problem, "rule", case.rule), case.baseline_name
    try:
        finalists = Finalists(case)
    except ProblemError as error:
        return replace(vendor, notes=(f"not checked: {error}",))
    if unsafe := finalists.violation(case.rule):
        vendor = replace(vendor, ok=False, notes=(f"{baseline} is unsafe: {unsafe}",))
    elif objection := wanted.objection(case, case.rule):
        vendor = replace(vendor, notes=(f"{baseline} {objection}",))
    own = (record for record in neighbours or () if record.stamp.revision == case.operator.revision)
    lenders = [ranked(case, group, wanted)[0] for _, group in groupby(own, lambda record: record.key.sizes)]
    lent = hints(case, lenders)
    if neighbours is None or not (lent or vendor.notes):
        return vendor

    options = replace(wanted, verify="data" if case.form.replay_bytes <= LOOKUP_REPLAY_BYTES else "addresses")
    if lenders:  # be as cautious as the search of the nearest shape was
        nearest = lenders[0].policy
        options = replace(options, min_gain=nearest.min_gain, same_bits=wanted.same_bits or nearest.same_bits)
    model = model_for(case.platform)
    candidates = Candidates(Space(case, options), model)
    candidates.explore(_EVERYWHERE if vendor.notes else _NEARBY, np.random.default_rng(0), [*lent, rule_hint(case)])
    _simulate_hopeful(candidates, finalists, len(lent) + 1)
    if sturdier := hedges(finalists, options, model):  # the fastest are fragile, as the lenders' own winners were not
        for point in (*sturdier, *(point for hint in lent for point, _ in candidates.as_lent(hint)[:_AS_LENT])):
            finalists.time(candidates.space.tiling(point))
    try:
        best = choose(finalists, options).tiling
    except ProblemError:
        return vendor
    if best == case.rule:
        return vendor
    origin = f"adapted from sizes {', '.join(str(list(hint.sizes)) for hint in lent)}" if lent else "a safe stand-in"
    speedup = finalists.rule_time_us / finalists.times_us[best]
    return found_for(case, "nearest", best, "simulated", speedup, [origin, *vendor.notes])


def _simulate_hopeful(candidates: Candidates, finalists: Finalists, layouts: int) -> None:
    """The best predictions are often near twins, so each is picked knowing the times of those before it."""
    times_us = {entry: finalists.time(candidates.tiling(entry)) for entry in candidates.best_of_each()[:layouts]}
    for _ in range(_SIMULATED):
        untried = np.array([entry for entry in candidates.ranked() if entry not in times_us])
        if len(untried):
            entry = int(untried[belief(candidates, times_us, untried).with_luck(LIKELY).argmin()])
            times_us[entry] = finalists.time(candidates.tiling(entry))

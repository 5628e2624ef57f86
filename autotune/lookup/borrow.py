"""Answer a lookup that missed: adapt the knobs of nearby stored shapes, or fall back on the vendor's rule."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ...costmodel.library import model_for
from ...db.record import Record, Verified
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..options import DEFAULT_MIN_GAIN, LOOKUP_REPLAY_BYTES, Options
from ..records import Hint, hints, rule_hint
from ..records.select import ranked
from ..results import Found
from ..search.choose import choose
from ..search.finalists import Finalists
from ..search.pool import Pool

_ROUNDS, _VARIATIONS, _PARENTS, _PICKS = 2, 400, 8, 4


def borrow(case: Case, neighbours: Sequence[Record] | None, wanted: Options) -> Found:
    """`neighbours` is None when only the vendor's tiling is wanted."""
    vendor = Found(case.problem, "rule", case.rule)
    try:
        finalists = Finalists(case)
    except ProblemError as error:
        return replace(vendor, notes=(f"not checked: {error}",))
    if unsafe := finalists.address_harm(case.rule):
        vendor = replace(vendor, ok=False, notes=(f"the vendor's tiling is unsafe: {unsafe}",))
    lenders = [ranked(case, group, wanted)[0] for _, group in groupby(neighbours or (), lambda r: r.key.sizes)]
    lent = hints(case, lenders)
    if neighbours is None or not (lent or unsafe):
        return vendor

    pool = Pool(case, model_for(case.platform), wanted.same_key)
    _adapt(pool, [*lent, rule_hint(case)], widely=bool(unsafe))
    order = pool.predicted_us.argsort(kind="stable")
    for entry in [*order[:_PICKS], *order[np.unique(pool.layout[order], return_index=True)[1]][: len(lent) + 1]]:
        if wanted.admits(case, tiling := pool.tiling(pool.candidate(entry))):
            finalists.time(tiling)
    # The margin, and with it the test on perturbed chips, is the one that the nearest shape was tuned with.
    margin = lenders[0].policy.min_gain if lenders else DEFAULT_MIN_GAIN
    verify: Verified = "data" if case.form.output_bytes <= LOOKUP_REPLAY_BYTES else "addresses"
    try:
        best = choose(finalists, replace(wanted, verify=verify, min_gain=margin), pool.model).tiling
    except ProblemError:
        return vendor
    if best == case.rule or not wanted.admits(case, best):
        return vendor
    origin = f"adapted from sizes {', '.join(str(list(hint.sizes)) for hint in lent)}" if lent else "a safe stand-in"
    return Found(
        case.problem,
        "nearest",
        best,
        evidence="simulated",
        speedup=finalists.rule_time_us / finalists.times_us[best],
        unconfirmed=tuple(case.operator.unconfirmed(case.form, best, case.rule)),
        notes=(origin, *vendor.notes),
    )


def _adapt(pool: Pool, lent: Sequence[Hint], widely: bool) -> None:
    """Score the lent knobs and their surroundings: the right cut for one size is rarely exact for the next."""
    rng = np.random.default_rng(0)
    for layout, points in pool.adapted(lent).items():
        pool.add(layout, np.hstack([points, pool.samplers[layout].vary(rng, points, _VARIATIONS)]))
    for layout, sampler in enumerate(pool.samplers if widely else ()):
        pool.add(layout, sampler.draw(rng, _VARIATIONS))
    for _ in range(_ROUNDS if pool.points else 0):
        pool.vary(rng, pool.predicted_us.argsort(kind="stable")[:_PARENTS], _VARIATIONS)

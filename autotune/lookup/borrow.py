"""Answer a lookup that missed: adapt the knobs of nearby stored shapes, or fall back on the vendor's rule."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..options import LOOKUP_REPLAY_BYTES, Options
from ..records import hints
from ..records.select import ranked
from ..results import Found
from ..search.choose import choose
from ..search.finalists import Finalists
from ..search.quick import EVERYWHERE, NEARBY, quick_search
from .found import found_for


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
    nearest = [ranked(case, group, wanted)[0] for _, group in groupby(own, lambda record: record.key.sizes)]
    starts = hints(case, nearest)
    if neighbours is None or not (starts or vendor.notes):
        return vendor

    options = replace(wanted, verify="data" if case.form.replay_bytes <= LOOKUP_REPLAY_BYTES else "addresses")
    if nearest:  # be as cautious as the search of the nearest shape was
        policy = nearest[0].policy
        options = replace(options, min_gain=policy.min_gain, same_bits=wanted.same_bits or policy.same_bits)
    quick_search(finalists, options, EVERYWHERE if vendor.notes else NEARBY, starts)
    try:
        best = choose(finalists, options).tiling
    except ProblemError:
        return vendor
    if best == case.rule:
        return vendor
    origin = (
        f"adapted from sizes {', '.join(str(list(hint.sizes)) for hint in starts)}" if starts else "a safe stand-in"
    )
    speedup = finalists.rule_time_us / finalists.times_us[best]
    return found_for(case, "nearest", best, "simulated", speedup, [origin, *vendor.notes])

"""Answer a lookup that missed: from a distilled rule, from the knobs of nearby stored shapes, or with the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from ...db.record import Record, StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import bit_change
from ..families.stored import holding, in_precedence, objection, rule_of
from ..options import LOOKUP_REPLAY_BYTES, Options
from ..records import hints
from ..records.select import check, ranked
from ..results import Found
from ..search.choose import choose
from ..search.finalists import Finalists
from ..search.quick import EVERYWHERE, NEARBY, quick_search


def answer(case: Case, rules: Sequence[StoredRule], neighbours: Sequence[Record] | None, wanted: Options) -> Found:
    """`neighbours` is None when nothing is to be adapted."""
    passed_over = []
    try:
        if found := _from_rules(case, rules, wanted):
            return found
    except ProblemError as error:
        passed_over.append(f"a distilled rule was passed over: {error}")
    # Where a device has failed a tiling, none is guessed from the neighbours.
    found = _from_neighbours(case, () if neighbours and wanted.withdrawn else neighbours, wanted)
    return replace(found, notes=(*found.notes, *passed_over))


def _from_rules(case: Case, rules: Sequence[StoredRule], wanted: Options) -> Found | None:
    """What the exported header launches; None outside every family. Raises `ProblemError` if that may not go out."""
    if not (rivals := holding(rules, [case])):
        return None
    offered = next(iter(in_precedence(rivals, wanted)), None)
    if offered is None:
        raise ProblemError(f"it {objection(rivals[0][0], case, wanted)}")
    rule = rule_of(offered.stored, case)
    # A header keeps its rules away from a shape on which any tiling has failed.
    tiling = case.rule if wanted.withdrawn else rule.tiling(case) or case.rule
    if tiling == case.rule and (limit := wanted.objection(case, tiling)):
        raise ProblemError(f"it leaves this shape to the baseline, which {limit}")
    check(case, tiling, "addresses")
    origin = f"from the rule for {offered.family.describe()}"
    if tiling == case.rule:
        origin += f", which keeps {case.baseline_name} here"
    notes = origin, *offered.notes(case, wanted)
    return Found(case.problem, "distilled", tiling, stale=bool(offered.stale), notes=notes, **_backing(case, tiling))


def _from_neighbours(case: Case, neighbours: Sequence[Record] | None, wanted: Options) -> Found:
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
    sizes = ", ".join(str(list(hint.sizes)) for hint in starts)
    notes = f"adapted from sizes {sizes}" if starts else "a safe stand-in", *vendor.notes
    return Found(case.problem, "nearest", best, speedup=finalists.speedup(best), notes=notes, **_backing(case, best))


def _backing(case: Case, tiling: Tiling) -> dict[str, Any]:
    unconfirmed = tuple(case.operator.unconfirmed(case.form, tiling, case.rule))
    return {"evidence": "simulated", "unconfirmed": unconfirmed, "bit_change": bit_change(case, tiling)}

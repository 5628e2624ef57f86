"""Settle which record, if any, may serve the problems that share one key of the bank.

The host checks nothing, and a key stands for up to 15 sizes in each dimension.
"""

from collections.abc import Sequence
from itertools import product as combinations

from ....tiling.case import Case, resolve_on
from ....tiling.ops.matmul.form import FRACTAL, Product
from ....tiling.ops.matmul.launch import record_of
from ....tiling.ops.matmul.record import BankRecord
from ....tiling.splits import down
from ...evaluate import evaluator
from ..selection import Pick


def record_in(pick: Pick) -> BankRecord:
    return record_of(pick.outcome.tiling.key, pick.outcome.tiling.fields)


def by_merit(picks: Sequence[Pick]) -> list[Pick]:
    """What a device has measured comes first, and then what saves the most time."""

    def merit(pick: Pick) -> tuple[bool, float]:
        saved_us = (pick.outcome.rule_time_us - pick.outcome.time_us) * (pick.case.problem.calls or 1)
        return pick.outcome.evidence == "measured", saved_us

    return sorted(picks, key=merit, reverse=True)


def objection(pick: Pick, sharers: Sequence[Pick]) -> str | None:
    """Why the pick's tiling must not become the record of its key."""
    case, record = pick.case, record_in(pick)
    if record.ignored or case.parse_knobs(record._asdict()) != pick.outcome.tiling:
        return "no bank record makes the host launch this tiling"
    if not record.split and case.form.sizes[2] % FRACTAL:
        return f"K is no multiple of {FRACTAL}, so the record would also serve other K, and sum them over this length"
    for extreme in _extremes(case):
        if fault := evaluator(extreme).violation(extreme.parse_knobs(record._asdict())):
            return f"the record would also serve {size_of(extreme)}, where it is unsafe: {fault}"
    judged = [each.case for each in sharers if each.outcome.evidence == "measured" and record_in(each) != record]
    if judged and pick.outcome.evidence != "measured":
        return f"the record would also serve {size_of(judged[0])}, for which a device chose another tiling"
    for other in (each.case for each in sharers if each.case.form.sizes != case.form.sizes):
        if evaluator(other).time_us(other.parse_knobs(record._asdict())) > evaluator(other).time_us(other.rule):
            return f"the record would also serve {size_of(other)}, and is simulated to slow it down"
    return None


def size_of(case: Case) -> str:
    return "x".join(map(str, case.form.sizes))


def _extremes(case: Case) -> list[Case]:
    """The least and the greatest sizes of a key. Those between have the same blocks, and tails between theirs."""
    form = case.form
    assert isinstance(form, Product)
    ends = [
        {down(size, FRACTAL) + rest for rest in (1, FRACTAL - 1)} if size % FRACTAL else {size} for size in form.sizes
    ]
    return [
        resolve_on(case.operator, case.platform, case.problem.to_json() | {"shapes": form.shapes_for(*sizes)})
        for sizes in sorted(set(combinations(*ends)) - {form.sizes})
    ]

"""Tune one problem: search, choose, and write the result up as a record. Touches no store."""

from collections.abc import Sequence
from typing import Any

from ...costmodel.library import model_for
from ...costmodel.model import CostModel
from ...db.record import Policy, Record
from ...kernels.program import refuse_oversized
from ...kernels.timing import bound_us
from ...tiling.case import Case
from ..options import Options
from ..records import Hint, make_record
from .choose import Choice, choose
from .explain import why_faster
from .finalists import Finalists
from .pool import Pool
from .study import search
from .warm import warm_up


def find_finalists(
    case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None
) -> Finalists:
    """`model` spares a worker from calibrating a user's platform itself."""
    refuse_oversized(case)
    pool = Pool(case, model or model_for(case.platform), options.same_key)
    if options.timeout:
        warm_up(case, pool.model)
    finalists = Finalists(case, options.timeout)
    search(pool, finalists, hints, options)
    return finalists


def describe(finalists: Finalists, choice: Choice) -> dict[str, Any]:
    """A record's `details`."""
    case, best = finalists.case, choice.tiling
    if best == case.rule:
        reason = f"kept the vendor's tiling: {choice.passed_over or 'nothing faster was found'}"
    elif choice.rule_harm:
        reason = f"the vendor's tiling is unsafe: {choice.rule_harm}"
    else:
        reason = why_faster(case, best, (finalists.schedule(case.rule), finalists.schedule(best)))
    return {
        "rule_harm": choice.rule_harm,
        "speedup_range": list(choice.speedup_range),
        "bound_us": bound_us(case),
        "reason": reason,
        "unconfirmed": list(case.operator.unconfirmed(case.form, best, case.rule)),
        "simulations": len(finalists.times_us),
        "timed_out": finalists.timed_out,
    }


def tune_case(case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None) -> Record:
    finalists = find_finalists(case, options, hints, model)
    choice = choose(finalists, options, model or model_for(case.platform))
    policy = Policy(options.same_key, float(options.min_gain), choice.verified)
    times = finalists.times_us[choice.tiling], finalists.rule_time_us
    return make_record(case, policy, "simulated", choice.tiling, times, describe(finalists, choice))

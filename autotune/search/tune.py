"""Tune one problem: search, choose, and write the result up as a record. Touches no store."""

from collections.abc import Sequence

from ...costmodel.model import CostModel
from ...db.record import Details, Record
from ...tiling.case import Case
from ..evaluate import evaluator
from ..options import Options
from ..records import Hint, make_record, policy_of
from .choose import Choice, choose, hedges
from .finalists import Finalists
from .reasons import why_chosen
from .sampler import plan_for
from .study import TilingStudy


def run_study(case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None) -> TilingStudy:
    """`model` spares a worker from calibrating a user's platform itself."""
    model = model or evaluator(case).model
    assert model
    if options.timeout:
        evaluator(case).warm_up()
    study = TilingStudy(case, options, hints, model, plan_for(options))
    study.search()
    study.hedge(hedges(study.finalists, options, model))
    return study


def find_finalists(
    case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None
) -> Finalists:
    return run_study(case, options, hints, model).finalists


def describe(finalists: Finalists, choice: Choice) -> Details:
    case, best = finalists.case, choice.tiling
    return {
        "rule_harm": choice.rule_harm,
        "speedup_range": list(choice.speedup_range),
        "bound_us": finalists.evaluator.bound_us(),
        "reason": why_chosen(finalists, choice),
        "unconfirmed": list(case.operator.unconfirmed(case.form, best, case.rule)),
        "simulations": len(finalists.times_us),
        "timed_out": finalists.budget.timed_out,
    }


def tune_case(case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None) -> Record:
    finalists = find_finalists(case, options, hints, model)
    choice = choose(finalists, options)
    policy = policy_of(options, choice.verified)
    times = finalists.times_us[choice.tiling], finalists.rule_time_us
    return make_record(case, policy, "simulated", choice.tiling, times, describe(finalists, choice))

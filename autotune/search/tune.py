"""Tune one problem: search, choose, and write the result up as a record. Touches no store."""

from collections.abc import Sequence
from dataclasses import replace

from ...costmodel.model import CostModel
from ...db.record import Details, Record
from ...tiling.case import Case
from ..evaluate import evaluator
from ..options import Options
from ..records import Hint, make_record, policy_of
from .choose import Choice, choose, hedges
from .core_limit import best_core_limit, note_core_limit
from .finalists import Finalists
from .quick import EVERYWHERE, quick_search
from .reasons import why_chosen
from .sampler import plan_for
from .study import TilingStudy

_CLEARLY = 1.01


def run_study(case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None) -> TilingStudy:
    """`model` spares a worker from calibrating a user's platform itself."""
    model = model or evaluator(case).model
    evaluator(case).require_tunable()
    if options.timeout:
        evaluator(case).warm_up()
    if case.left_alone:  # only the baseline may win
        options = replace(options, trials=1)
    study = TilingStudy(case, options, hints, model, plan_for(options, model is not None))
    study.search()
    if model and not options.cores_only:
        study.hedge(hedges(study.finalists, options, model))
    return study


def describe(finalists: Finalists, options: Options, choice: Choice) -> Details:
    left_alone, best = finalists.case.left_alone, choice.tiling
    details: Details = {
        "rule_harm": choice.rule_violation,
        "speedup_range": list(choice.speedup_range),
        "bound_us": finalists.evaluator.bound_us(),
        "reason": f"left alone: {left_alone}" if left_alone else why_chosen(finalists, choice),
        "unconfirmed": finalists.evaluator.cautions(best),
        "context_speedups": finalists.context_speedups(best),
        "searches": [] if finalists.budget.timed_out else [list(options.search)],
        "simulations": len(finalists.times_us),
        "timed_out": finalists.budget.timed_out,
    }
    if options.cores_only:
        note_core_limit(details, finalists, choice)
    return details


def tune_case(
    case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None, other_bits: bool = True
) -> Record:
    """`other_bits` adds estimates of what `--no-same-bits` would gain, and a core limit alone."""
    study = run_study(case, options, hints, model)
    finalists = study.finalists
    choice = choose(finalists, options)
    times = finalists.times_us[choice.tiling], finalists.rule_time_us
    details = describe(finalists, options, choice)
    if other_bits and (speedup := _other_bits_speedup(study, choice)):
        details["other_bits_speedup"] = speedup
    if other_bits and not options.cores_only and (limited := best_core_limit(finalists, options, choice)):
        note_core_limit(details, finalists, limited)
    return make_record(case, policy_of(options, choice.verified), "simulated", choice.tiling, times, details)


def _other_bits_speedup(study: TilingStudy, choice: Choice) -> float | None:
    """None unless a tiling that changes the output's bits would pass every other test, and clearly beat the winner."""
    finalists, free = study.finalists, replace(study.options, same_bits=False, verify="addresses")
    to_beat_us = finalists.times_us[choice.tiling] / _CLEARLY
    if finalists.budget.out_of_time():
        return None
    if study.candidates is not None and study.candidates.other_bits_us < to_beat_us:
        quick_search(finalists, free, EVERYWHERE)
    elif not choice.lost_to_bits:
        return None
    best = choose(finalists, free).tiling
    if finalists.times_us[best] < to_beat_us and finalists.evaluator.bit_change(best):
        return finalists.speedup(best)
    return None

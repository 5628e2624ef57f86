"""Explain a result by repeating its seeded search and asking the simulator more; and say what became of offers."""

import math
from collections.abc import Sequence
from dataclasses import replace

from optuna.trial import FrozenTrial

from ....kernels.sim.timeline import Timeline
from ....tiling.case import Case
from ....tiling.operator import Tiling
from ...options import Options
from ...records import Hint
from ...results import Result
from ...search.choose import objection_to
from ...search.finalists import Finalists
from ...search.space import Space, violation_of_offer
from ...search.study import KNOBS, ORIGIN, PREDICTED, PRUNED_BECAUSE, SIMULATED, TilingStudy
from ...search.tune import run_study
from ...wording import microseconds
from .explanation import Explanation, Sample, Trial
from .slices import slices
from .time_spent import time_spent, why

_AS_FAST = 0.0005  # a gain over the winner that needs no explaining
_NOTICEABLE = 0.005  # the search does not look for a smaller one


def explain_case(case: Case, result: Result, options: Options, hints: Sequence[Hint]) -> Explanation:
    study = run_study(case, options, hints)
    finalists, winner, notes = study.finalists, result.best, []
    if winner.knobs and winner.template == case.rule.template and case.default_knobs != case.rule.knobs:
        winner = replace(winner, knobs={**case.default_knobs, **winner.knobs})  # so that each constant has its slice
    if winner not in finalists.times_us:
        notes.append("The stored winner is not among these trials: it came from an earlier search.")
    if result.evidence == "measured":
        notes.append("A device chose the winner. The trials, slices and parts of the time are simulated.")
    winner_us, model = finalists.time(winner), finalists.evaluator.model

    def passed_over(tiling: Tiling) -> str | None:
        if tiling == winner or finalists.times_us[tiling] >= winner_us * (1 - _AS_FAST):
            return None
        if objection := objection_to(tiling, finalists, options):
            return objection
        if result.evidence == "measured":
            return "it did not win on the device, or was not run there"
        if finalists.times_us[tiling] > winner_us * (1 - _NOTICEABLE):
            return f"it is less than {_NOTICEABLE:.1%} faster, and the search stops short of that"
        return "the search that was stored missed it; `tune --offer` with its knobs would store it"

    trials: list[Trial] = []
    for trial in study.get_trials(deepcopy=False):
        if trial.state.is_finished() and KNOBS in (attrs := trial.user_attrs):  # not one that a timeout left waiting
            tiling = study.tiling_of(trial) if SIMULATED in attrs else None
            known = tiling is not None and finalists.time(tiling) < math.inf
            reason = attrs.get(PRUNED_BECAUSE) or (passed_over(tiling) if tiling and known else None)
            won = tiling == winner and not reason and not any(each.won for each in trials)
            trials.append(_trial(study, trial, won, reason))

    def is_legal(tiling: Tiling) -> bool:
        unscreened = model is None and tiling != winner and finalists.violation(tiling)
        return not unscreened and finalists.time(tiling) < math.inf

    changed = {}
    for knob, along in slices(case, winner, model).items():
        if len(legal := [each for each in along if is_legal(each.tiling)]) > 1:
            changed[knob] = legal
    samples = {
        knob: [
            Sample(value, predicted_us, finalists.time(tiling), value == winner.knobs[knob], passed_over(tiling))
            for value, tiling, predicted_us in along
        ]
        for knob, along in changed.items()
    }
    parts = time_spent(*(Timeline(finalists.schedule(tiling), case.platform) for tiling in (case.rule, winner)))
    # A tiling that was passed over would lend its own gain to every change.
    tilings = (each.tiling for along in changed.values() for each in along)
    nearby = (tiling for tiling in tilings if options.admits(case, tiling) and not passed_over(tiling))
    changes = [
        replace(each, knobs=case.telling_knobs(each.knobs))
        for each in finalists.evaluator.kernel_changes(winner, nearby)
    ]
    return Explanation(result, why(parts), parts, trials, samples, changes, notes)


def _trial(study: TilingStudy, trial: FrozenTrial, won: bool, passed_over: str | None) -> Trial:
    attrs = trial.user_attrs
    times = attrs.get(PREDICTED), attrs.get(SIMULATED)
    knobs = study.case.telling_knobs(attrs[KNOBS])
    return Trial(trial.number, attrs[ORIGIN], study.template_of(trial), knobs, *times, won, passed_over)


def with_offers(case: Case, result: Result, options: Options) -> Result:
    if not (offered := options.offered(case)):
        return result
    finalists, space = Finalists(case), Space(case, options)

    def fate(tiling: Tiling) -> str:
        if tiling == result.best:
            return "it won"
        if fault := violation_of_offer(space, tiling):
            return f"it is unsafe: {fault}"
        time_us, winner_us = finalists.time(tiling), finalists.time(result.best)
        if limit := options.objection(case, tiling):
            return f"it {limit}"
        if time_us >= winner_us:
            return f"it takes {microseconds(time_us)} µs simulated, {time_us / winner_us - 1:.1%} more than the winner"
        objection = objection_to(tiling, finalists, options) or "a device has chosen the winner"
        return f"it takes {microseconds(time_us)} µs simulated, but {objection}"

    return replace(result, offers=tuple(map(fate, offered)))

"""Choose among the finalists: the fastest that is safe, beats the margin, and wins even if our constants are off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel
from ...db.record import Verified
from ...kernels.sim.perturb import Variant, variants
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from .candidates import Candidates, Effort
from .finalists import Finalists
from .space import Point, Space, needs_measuring

MOST_FINALISTS, LEAST_HEDGES, _MOST_HEDGES = 64, 4, 20
_HEDGING = Effort(drawn=1200, varied=300, rounds=1)
_MOST_ADVERSE_CHIPS, _HEDGE_POOL = 3, 200  # each chip's best predictions are scored on the others too
_WORTH_HEDGING = 0.08  # a fragile gain of this size is worth a second look for a sturdier one
_REPLAY_SECONDS_PER_BYTE = 2e-8  # generous; it only decides whether a replay fits a timeout


class Choice(NamedTuple):
    tiling: Tiling
    speedup_range: tuple[float, float]
    verified: Verified
    rule_harm: str | None
    passed_over: str | None  # why the fastest finalist that the limits allow was not chosen
    objections: Mapping[Tiling, str] = {}  # to each finalist that is faster than the winner


class _Doubt(NamedTuple):
    """Why a gain is not trusted."""

    text: str
    lost_on: Variant | None = None


def choose(finalists: Finalists, options: Options) -> Choice:
    case, judge = finalists.case, _Judge(finalists, options)
    objections: dict[Tiling, str] = {}
    passed_over = None
    while tiling := next((tiling for tiling in finalists.ranked() if tiling not in objections), None):
        if limit := judge.broken_limit(tiling):
            objections[tiling] = f"it {limit}"
        elif doubt := judge.doubt(tiling):
            objections[tiling], passed_over = doubt.text, passed_over or doubt.text
        else:
            verified = _verification(finalists, options)
            fault = evaluator(case).violation(tiling, "data") if verified == "data" else finalists.violation(tiling)
            if not fault:
                return Choice(tiling, judge.speedup_range(tiling), verified, judge.rule_harm, passed_over, objections)
            objections[tiling] = f"it is unsafe: {fault}"
            if tiling == case.rule and not judge.rule_harm:  # only the replay showed it, so the margin falls away
                judge.rule_harm, objections = fault, {tiling: objections[tiling]}
    baseline = case.baseline_name
    if judge.rule_harm:
        raise ProblemError(f"no safe tiling was found, and {baseline} is unsafe: {judge.rule_harm}")
    raise ProblemError(f"no safe tiling was found within the limits, and {baseline} {judge.broken_limit(case.rule)}")


def objection_to(tiling: Tiling, finalists: Finalists, options: Options) -> str | None:
    """Why a finalist could not win, even if it were the fastest. Only its addresses are checked."""
    judge = _Judge(finalists, options)
    if limit := judge.broken_limit(tiling):
        return f"it {limit}"
    if doubt := judge.doubt(tiling):
        return doubt.text
    fault = finalists.violation(tiling)
    return fault and f"it is unsafe: {fault}"


def hedges(finalists: Finalists, options: Options, model: CostModel) -> list[Point]:
    """If large gains are lost on perturbed chips: the points of `Space(case, options)` that may hold on them all."""
    case, chips = finalists.case, _adverse_chips(finalists, options)
    if not chips:
        return []
    adverse = [Candidates(Space(replace(case, platform=chip.platform), options), model) for chip in chips]
    for each in adverse:
        each.explore(_HEDGING, np.random.default_rng(0), out_of_time=finalists.budget.out_of_time)
    points = list(dict.fromkeys(each.points[entry] for each in adverse for entry in each.ranked()[:_HEDGE_POOL]))
    slowdowns = [each.predict(points) / finalists.time_on(case.rule, chip) for each, chip in zip(adverse, chips)]
    room = 0 if finalists.budget.spent else MOST_FINALISTS - len(finalists.times_us)
    wanted, found = min(max(room, LEAST_HEDGES), _MOST_HEDGES), dict[Tiling, Point]()
    for at in np.max(slowdowns, axis=0).argsort(kind="stable"):
        tiling = adverse[0].space.tiling(points[at])
        # The model can be wrong about a whole template, so no template gets every hedge.
        if tiling not in finalists.times_us and sum(t.template == tiling.template for t in found) < 0.75 * wanted:
            found.setdefault(tiling, points[at])
        if len(found) == wanted:
            break
    return list(found.values())


def _adverse_chips(finalists: Finalists, options: Options) -> list[Variant]:
    """Those on which some kind of work costs so much that a finalist's large gain is lost."""
    judge, chips = _Judge(finalists, options), dict[str, Variant]()
    for tiling in finalists.ranked():
        if judge.broken_limit(tiling):
            continue
        doubt = judge.doubt(tiling)
        if doubt is None or judge.gain(tiling) <= _WORTH_HEDGING:
            break
        if doubt.lost_on and doubt.lost_on.work:
            chips[doubt.lost_on.name] = doubt.lost_on
    return list(chips.values())[:_MOST_ADVERSE_CHIPS]


class _Judge:
    """The tests that a finalist must pass before it is checked for safety."""

    def __init__(self, finalists: Finalists, options: Options) -> None:
        self._finalists, self._options, self._case = finalists, options, finalists.case
        self.rule_harm = finalists.violation(self._case.rule)
        self._rule_allowed = any(
            tiling == self._case.rule and options.admits(self._case, tiling) for tiling in finalists.times_us
        )
        self._last_loss: Variant | None = None

    def gain(self, tiling: Tiling) -> float:
        return self._finalists.rule_time_us / self._finalists.times_us[tiling] - 1

    def broken_limit(self, tiling: Tiling) -> str | None:
        if needs_measuring(self._case, tiling):
            return "can only be judged on a device (--measure)"
        return self._options.objection(self._case, tiling)

    def doubt(self, tiling: Tiling) -> _Doubt | None:
        """There is none where the rule's tiling cannot be kept: any safe tiling is then better than none."""
        finalists, operator, rule = self._finalists, self._case.operator, self._case.rule
        if tiling == rule or not self._options.min_gain or self.rule_harm or not self._rule_allowed:
            return None
        gain, margin = self.gain(tiling), self._options.margin(self._case)
        if gain * 100 < margin:
            return _Doubt(f"a gain of {gain:.1%} is under the {margin:g}% margin")
        for name, changes in operator.gain_policy.timings.items():
            chip = Variant(name, self._case.platform.with_timing(changes))
            there = finalists.time_on(rule, chip) / finalists.time_on(tiling, chip) - 1
            if there * 100 < margin:
                return _Doubt(f"a gain of {gain:.0%} is {there:.1%} with {name}, under the {margin:g}% margin")
        for chip in self._chips(tiling):
            if not (finalists.is_timed_on(tiling, chip) or self._has_time()):
                return _Doubt(f"a gain of {gain:.0%} could not be retimed in time")
            if finalists.time_on(tiling, chip) > finalists.time_on(rule, chip):
                self._last_loss = chip
                return _Doubt(f"a gain of {gain:.0%} turns into a loss with {chip.name}", chip)
        return None

    def speedup_range(self, tiling: Tiling) -> tuple[float, float]:
        """Over the perturbed chips, as far as a timeout allows."""
        finalists, rule, speedups = self._finalists, self._case.rule, [self.gain(tiling) + 1]
        for chip in self._chips(tiling) if tiling != rule else ():
            if finalists.is_timed_on(tiling, chip) or self._has_time():
                speedups.append(finalists.time_on(rule, chip) / finalists.time_on(tiling, chip))
        return min(speedups), max(speedups)

    def _chips(self, tiling: Tiling) -> list[Variant]:
        """The one on which the last finalist lost comes first."""
        work = self._finalists.schedule(self._case.rule).work_done() | self._finalists.schedule(tiling).work_done()
        return sorted(variants(self._case.platform, work), key=lambda chip: chip is not self._last_loss)

    def _has_time(self) -> bool:
        return self._finalists.budget.has_time_for(3 * self._finalists.budget.run_seconds)


def _verification(finalists: Finalists, options: Options) -> Verified:
    """A replay that nobody asked for gives way to a timeout."""
    form = finalists.case.form
    if options.verify is None and options.verification(form) == "data":
        return "data" if finalists.budget.has_time_for(form.replay_bytes * _REPLAY_SECONDS_PER_BYTE) else "addresses"
    return options.verification(form)

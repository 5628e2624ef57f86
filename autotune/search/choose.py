"""Choose among the finalists: the fastest that is safe, beats the margin, and wins even if our constants are off."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel
from ...db.record import Verified
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from .candidates import Candidates, Effort
from .finalists import Finalists
from .gain import Condition, conditions, other_contexts
from .space import Point, Space, needs_measuring

MOST_FINALISTS, LEAST_HEDGES, _MOST_HEDGES = 64, 4, 20
_HEDGING = Effort(drawn=1200, varied=300, rounds=1)
_MOST_ADVERSE, _HEDGE_POOL = 3, 200  # the best predictions under each condition are scored under the others too
_WORTH_HEDGING = 0.08  # a fragile gain of this size is worth a second look for a sturdier one
_REPLAY_SECONDS_PER_BYTE = 2e-8  # generous; it only decides whether a replay fits a timeout


class Choice(NamedTuple):
    tiling: Tiling
    speedup_range: tuple[float, float]
    verified: Verified
    rule_violation: str | None
    passed_over: str | None  # why the fastest finalist that the limits allow was not chosen
    objections: Mapping[Tiling, str] = {}  # to each finalist that is faster than the winner
    lost_to_bits: bool = False  # one of those passed every other test, but can change the output's bits


class _Doubt(NamedTuple):
    """Why a gain is not trusted."""

    text: str
    lost_under: Condition | None = None


def choose(finalists: Finalists, options: Options) -> Choice:
    case, judge = finalists.case, _Judge(finalists, options)
    objections: dict[Tiling, str] = {}
    while tiling := next((tiling for tiling in finalists.ranked() if tiling not in objections), None):
        if objection := judge.objection(tiling):
            objections[tiling] = objection
            continue
        verified = _verification(finalists, options)
        fault = evaluator(case).violation(tiling, "data") if verified == "data" else finalists.violation(tiling)
        if not fault:
            found = judge.rule_violation, judge.first_doubt, objections, judge.lost_to_bits
            return Choice(tiling, judge.speedup_range(tiling), verified, *found)
        objections[tiling] = f"it is unsafe: {fault}"
        if tiling == case.rule and not judge.rule_violation:  # only the replay showed it, so the margin falls away
            judge.rule_violation, objections = fault, {tiling: objections[tiling]}
    baseline = case.baseline_name
    if judge.rule_violation:
        raise ProblemError(f"no safe tiling was found, and {baseline} is unsafe: {judge.rule_violation}")
    raise ProblemError(f"no safe tiling was found within the limits, and {baseline} {judge.broken_limit(case.rule)}")


def objection_to(tiling: Tiling, finalists: Finalists, options: Options) -> str | None:
    """Why a finalist could not win, even if it were the fastest. Only its addresses are checked."""
    if objection := _Judge(finalists, options).objection(tiling):
        return objection
    fault = finalists.violation(tiling)
    return fault and f"it is unsafe: {fault}"


def may_lead(tiling: Tiling, finalists: Finalists, options: Options) -> bool:
    """Whether a search may build on a finalist: it is right on data, within the limits, and slower in no context."""
    case, judge = finalists.case, _Judge(finalists, options)
    if judge.broken_limit(tiling):
        return False
    if judge.must_gain and any(finalists.speedup(tiling, each) < each.least_speedup for each in other_contexts(case)):
        return False
    return options.admits(case, tiling) and not finalists.evaluator.violation(tiling, "data")


def hedges(finalists: Finalists, options: Options, model: CostModel) -> list[Point]:
    """If large gains are lost under some conditions: the points of `Space(case, options)` that may hold under all."""
    case, lost = finalists.case, _adverse_conditions(finalists, options)
    if not lost:
        return []
    adverse = [Candidates(Space(condition.moved(case), options), model) for condition in lost]
    for each in adverse:
        each.explore(_HEDGING, np.random.default_rng(0), out_of_time=finalists.budget.out_of_time)
    points = list(dict.fromkeys(each.points[entry] for each in adverse for entry in each.ranked()[:_HEDGE_POOL]))
    slowdowns = [each.predict(points) / finalists.time_under(case.rule, at) for each, at in zip(adverse, lost)]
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


def _adverse_conditions(finalists: Finalists, options: Options) -> list[Condition]:
    """Other contexts, and chips on which some kind of work costs more, where a finalist's large gain is lost."""
    judge, found = _Judge(finalists, options), dict[str, Condition]()
    for tiling in finalists.ranked():
        if judge.broken_limit(tiling):
            continue
        doubt = judge.doubt(tiling)
        if doubt is None or finalists.speedup(tiling) <= 1 + _WORTH_HEDGING:
            break
        if (lost := doubt.lost_under) and (lost.chip.work or lost.kind == "context"):
            found[lost.name] = lost
    return list(found.values())[:_MOST_ADVERSE]


class _Judge:
    """The tests that a finalist must pass before it is checked for safety."""

    def __init__(self, finalists: Finalists, options: Options) -> None:
        self._finalists, self._options, self._case = finalists, options, finalists.case
        self.rule_violation = finalists.rule_violation
        self.first_doubt: str | None = None
        self.lost_to_bits = False
        listed = next(tiling for tiling in finalists.times_us if tiling == self._case.rule)  # perhaps by pinned knobs
        self._rule_allowed = options.admits(self._case, listed)
        self._last_loss = ""

    @property
    def must_gain(self) -> bool:
        """Not where the baseline cannot be kept: any safe tiling is then better than none."""
        return bool(self._options.min_gain) and self._rule_allowed and not self.rule_violation

    def objection(self, tiling: Tiling) -> str | None:
        """The test of the output's bits comes last, as it may have to run the kernel."""
        if limit := self.broken_limit(tiling):
            return f"it {limit}"
        if doubt := self.doubt(tiling):
            self.first_doubt = self.first_doubt or doubt.text
            return doubt.text
        if bits := self._options.objection(self._case, tiling):
            self.lost_to_bits = True
        return bits and f"it {bits}"

    def broken_limit(self, tiling: Tiling) -> str | None:
        if needs_measuring(self._case, tiling):
            return "can only be judged on a device (--measure)"
        return self._options.broken_limit(self._case, tiling)

    def doubt(self, tiling: Tiling) -> _Doubt | None:
        finalists, margin = self._finalists, self._options.margin(self._case)
        if tiling == self._case.rule or not self.must_gain:
            return None
        gain = finalists.speedup(tiling) - 1
        if gain * 100 < margin:
            return _Doubt(f"a gain of {gain:.1%} is under the {margin:g}% margin")
        for condition in self._conditions(tiling):
            if not self._can_time(tiling, condition):
                return _Doubt(f"a gain of {gain:.0%} could not be retimed in time")
            if (there := finalists.speedup(tiling, condition)) < condition.least_speedup:
                self._last_loss = condition.name
                fate = "turns into a loss" if there < 1 else f"falls under the {margin:g}% margin"
                return _Doubt(f"a gain of {gain:.0%} {fate} {condition.name}", condition)
        if finalists.evaluator.loses_on_other_data(tiling):
            return _Doubt(f"a gain of {gain:.0%} turns into a loss on other values of the inputs")
        return None

    def speedup_range(self, tiling: Tiling) -> tuple[float, float]:
        """Over the perturbed chips, as far as a timeout allows."""
        chips = (each for each in self._conditions(tiling) if each.kind == "perturbed" and tiling != self._case.rule)
        speedups = [self._finalists.speedup(tiling, each) for each in chips if self._can_time(tiling, each)]
        speedups.append(self._finalists.speedup(tiling))
        return min(speedups), max(speedups)

    def _conditions(self, tiling: Tiling) -> list[Condition]:
        """The one under which the last finalist lost comes first."""
        schedules = map(self._finalists.schedule, (self._case.rule, tiling))
        return sorted(conditions(self._case, self._options, *schedules), key=lambda each: each.name != self._last_loss)

    def _can_time(self, tiling: Tiling, condition: Condition) -> bool:
        budget = self._finalists.budget
        return self._finalists.is_timed_under(tiling, condition) or budget.has_time_for(3 * budget.run_seconds)


def _verification(finalists: Finalists, options: Options) -> Verified:
    """A replay that nobody asked for gives way to a timeout."""
    form = finalists.case.form
    if options.verify is None and not form.always_replayed and options.verification(form) == "data":
        return "data" if finalists.budget.has_time_for(form.replay_bytes * _REPLAY_SECONDS_PER_BYTE) else "addresses"
    return options.verification(form)

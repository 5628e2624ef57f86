"""What a worker does with one shape: tune it, predict many recipes on it, or run one recipe on the simulator."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...db.record import Verified
from ...kernels.lang.isa import Array, Fault
from ...kernels.sim.timing import Schedule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.space import Knob, Layout
from ..evaluate import Evaluator, evaluator
from ..families.rule import CANNOT_RUN, Recipe, guarded_tiling
from ..records.alike import lookalikes, possible_calls, variant
from ..records.gate import TIE, context_speedups
from ..search.gain import Condition, conditions, other_contexts
from ..search.tune import tune_case
from .shapes import Point, values_at
from .spread import Setting
from .structures import Outline, holds_knobs, layouts_of

# A time is infinite where a tiling may not be served. A fragile one is expected to lose on some perturbed chip.
PREDICTION = np.dtype([("us", np.float64), ("fragile", np.bool_)])
UNFIT = np.array((np.inf, False), PREDICTION)


class Weakness(NamedTuple):
    """A perturbed chip or another context in which a template has lost at some shape."""

    template: str
    condition: Condition
    most_us: float  # the time predicted there at which it would tie with the vendor's tiling


class Winner(NamedTuple):
    template: str
    knobs: Mapping[str, int]
    speedup: float
    timed_out: bool


class Attempt(NamedTuple):
    """A recipe to try on one shape."""

    point: Point
    recipe: Recipe | None
    verify: Verified | None = None  # None only times it


class Trial(NamedTuple):
    """A recipe against the vendor's tiling, on the simulator."""

    vendor_key: int
    vendor_us: float  # NaN if it cannot be simulated, or if a check has nothing to compare it with
    time_us: float  # the vendor's, where its tiling stands
    applied: bool
    vendor_may_stay: bool = True  # False if it is unsafe, or if the steering flags rule it out
    objection: str | None = None  # why the recipe's tiling may not be served here, though it may be safe
    violation: str | None = None
    unconfirmed: tuple[str, ...] = ()
    bit_change: str | None = None
    least_speedup: float = 1  # over all contexts; once it is checked, also over the calls that share it
    forced: bool = False  # it loses to a vendor's tiling that only the steering flags rule out

    @property
    def slowdown(self) -> float:
        """As a share of the vendor's time, in the worst context. There is none against a tiling that had to go."""
        return 1 / self.least_speedup - 1 if self.applied and self.vendor_may_stay else 0.0

    @property
    def fails(self) -> bool:
        return self.applied and bool(self.violation or self.objection or self.slowdown > 1 / TIE - 1)


def case_at(setting: Setting, point: Point) -> Case | None:
    """None for a shape that the operator refuses."""
    try:
        return setting.family.case_at(values_at(setting.family, point))
    except ProblemError:
        return None


def tune_shape(setting: Setting, point: Point) -> Winner | str:
    """The text says why there is no winner. A winner is only learnt from, so its addresses are all that is checked."""
    try:
        case = setting.family.case_at(values_at(setting.family, point))
        record = tune_case(case, replace(setting.options, verify="addresses"), (), setting.model, other_bits=False)
    except ProblemError as error:
        return str(error)
    return Winner(record.template, record.knobs, record.speedup, record.details.get("timed_out", False))


def predict(setting: Setting, asked: tuple[Point, Sequence[tuple[Outline, Array]], Sequence[Weakness]]) -> list[Array]:
    """For each outline and its batch of knobs, an array of `PREDICTION`."""
    point, batches, weaknesses = asked
    case, found = case_at(setting, point), []
    assert case
    layouts = {name: layouts_of(case, name) for name in {outline.template for outline, _ in batches}}
    for outline, knobs in batches:
        found.append(predicted := np.full(knobs.shape[1], UNFIT))
        own = [weakness for weakness in weaknesses if weakness.template == outline.template]
        for layout in (layout for layout in layouts[outline.template] if Outline.of(layout) == outline):
            inside = np.ones(len(predicted), np.bool_)
            for knob, row in zip(layout.knobs, knobs):
                inside &= _among(knob, row)
            if inside.any():
                predicted[inside] = _predict(setting, case, layout, knobs[:, inside], own)
    return found


def _among(knob: Knob, row: Array) -> Array:
    if isinstance(values := knob.values, range):
        return np.asarray((row >= values.start) & (row < values.stop) & ((row - values.start) % values.step == 0))
    return np.isin(row, values)


def _predict(setting: Setting, case: Case, layout: Layout, points: Array, weaknesses: Sequence[Weakness]) -> Array:
    places: dict[tuple[int, ...], int] = {}
    back = [places.setdefault(tuple(column), len(places)) for column in points.T.tolist()]
    options, names = setting.options, [knob.name for knob in layout.knobs]
    knobs = layout.fixed | dict(zip(names, np.array(list(places), np.int64).T))
    try:
        if options.same_key and case.launch(layout.template, knobs).key != case.rule.key:
            return UNFIT
        scores = setting.model.score(case, layout.template, knobs)
    except CANNOT_RUN:
        return UNFIT
    times = np.where(scores.blocks <= (options.max_cores or math.inf), scores.time_us, np.inf)
    if options.judges_each_tiling(case):
        for point, place in places.items():
            if times[place] < np.inf:
                tiling = case.tiling(layout.template, layout.fixed | dict(zip(names, point)))
                times[place] = times[place] if options.admits(case, tiling) else np.inf
    predicted = np.zeros(len(times), PREDICTION)
    predicted["us"] = times
    for weakness in weaknesses:
        there = setting.model.score(weakness.condition.moved(case), layout.template, knobs)
        predicted["fragile"] |= there.time_us > weakness.most_us
    return predicted[back]


def _tiling(setting: Setting, case: Case, attempt: Attempt) -> Tiling | None:
    """As `Rule.tiling` finds it. None where the vendor's stands."""
    tiling = attempt.recipe and guarded_tiling(case, attempt.recipe, values_at(setting.family, attempt.point))
    if not tiling or tiling == case.rule or (setting.options.same_key and tiling.key != case.rule.key):
        return None
    return tiling


def run_trial(setting: Setting, attempt: Attempt) -> Trial | None:
    """None for a shape that the operator refuses, which a rule never answers."""
    case = case_at(setting, attempt.point)
    if case is None:
        return None
    own, tiling = evaluator(case), _tiling(setting, case, attempt)
    try:
        vendors = own.schedule(case.rule)
    except (Fault, ProblemError) as error:
        return Trial(case.rule.key, math.nan, math.nan, bool(tiling), objection=str(error) if tiling else None)
    vendor_us = vendors.run(case.platform).time_us if tiling or not attempt.verify else math.nan
    trial = Trial(case.rule.key, vendor_us, vendor_us, applied=False)
    if tiling:
        trial = _applied(setting, own, trial, vendors, tiling, attempt.verify)
    if not tiling or trial.least_speedup < 1:
        allowed = setting.options.admits(case, case.rule)
        forced = not allowed and trial.least_speedup < TIE
        trial = trial._replace(vendor_may_stay=allowed and not own.violation(case.rule), forced=forced)
    return trial


def _applied(
    setting: Setting, own: Evaluator, trial: Trial, vendors: Schedule, tiling: Tiling, verify: Verified | None
) -> Trial:
    case = own.case
    inside = any(holds_knobs(layout, tiling.knobs) for layout in layouts_of(case, tiling.template))
    trial = trial._replace(
        applied=True,
        objection=setting.options.objection(case, tiling) if inside else "lies outside the template's space",
        unconfirmed=tuple(case.operator.unconfirmed(case.form, tiling, case.rule)),
        bit_change=case.bit_change(tiling),
    )
    try:
        schedule = own.schedule(tiling)
    except Fault as error:
        return trial._replace(time_us=math.nan, violation=str(error))
    verify = verify or ("addresses" if schedule.overruns else None)  # the kernel's limits do not cover overruns
    time_us = schedule.run(case.platform).time_us
    elsewhere = (each.time_us(vendors) / each.time_us(schedule) for each in other_contexts(case))
    return trial._replace(
        time_us=time_us,
        least_speedup=min(trial.vendor_us / time_us, *elsewhere),
        violation=own.violation(tiling, verify) if verify else None,
    )


def shared_penalty(setting: Setting, attempt: Attempt) -> float:
    """The least speed-up of any call that shares this shape's answer in a header, over the shape's own least."""
    case = case_at(setting, attempt.point)
    assert case
    tiling = _tiling(setting, case, attempt)
    assert tiling

    def least_speedup(call: Case) -> float:
        schedules = map(evaluator(call).schedule, (call.rule, tiling))
        return min(context_speedups(call, *schedules).values())

    calls = possible_calls(case, {}) if variant(case, {}).form == case.form else [case]  # a variant is exported alone
    return min(least_speedup(each) for call in calls for each in lookalikes(call)) / least_speedup(case)


def simulate(setting: Setting, attempt: Attempt) -> float | None:
    """The recipe's time: infinite if it may not be served, and None if the vendor's tiling stands."""
    trial = run_trial(setting, attempt)
    if not trial or not trial.applied:
        return None
    return math.inf if trial.fails else trial.time_us


def retime(setting: Setting, attempt: Attempt) -> dict[tuple[str, str], float]:
    """By the kind and the name of each condition, the speed-up there over the one that it asks for."""
    return {(each.kind, each.name): speedup for each, speedup in _speedups(setting, attempt, None)}


def find_weakness(setting: Setting, asked: tuple[Attempt, Collection[str]]) -> Weakness | None:
    """Of the named conditions, the one under which the recipe loses most. None if it loses under none."""
    attempt, names = asked
    worst = min(_speedups(setting, attempt, names), key=lambda each: each[1], default=None)
    if worst is None or worst[1] >= 1:
        return None
    (condition, speedup), case = worst, case_at(setting, attempt.point)
    assert case and attempt.recipe
    template, knobs = attempt.recipe.template, attempt.recipe.knobs(values_at(setting.family, attempt.point))
    predicted_us = setting.model.score(condition.moved(case), template, knobs).time_us.item()
    return Weakness(template, condition, predicted_us * speedup)


def _speedups(setting: Setting, attempt: Attempt, names: Collection[str] | None) -> Iterator[tuple[Condition, float]]:
    case = case_at(setting, attempt.point)
    if not case or not (tiling := _tiling(setting, case, attempt)):
        return
    vendors, ours = map(evaluator(case).schedule, (case.rule, tiling))
    for each in conditions(case, setting.options, vendors, ours):
        if names is None or each.name in names:
            yield each, each.time_us(vendors) / each.time_us(ours) / each.least_speedup

"""What a worker does with one shape: tune it, predict many recipes on it, or run one recipe on the machine."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...db.record import Verified
from ...kernels.lang.isa import Array, Fault
from ...kernels.sim.perturb import variants
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.platform import Platform
from ...tiling.space import Knob, Layout
from ..evaluate import evaluator
from ..families.rule import CANNOT_RUN, Recipe, guarded_tiling
from ..search.tune import tune_case
from .shapes import Point, values_at
from .spread import Setting
from .structures import Outline, holds_knobs, layouts_of

# A time is infinite where a tiling may not be served. A fragile one is expected to lose on some perturbed chip.
PREDICTION = np.dtype([("us", np.float64), ("fragile", np.bool_)])
UNFIT = np.array((np.inf, False), PREDICTION)


class Hazard(NamedTuple):
    """A perturbed chip on which a template has lost at some shape."""

    template: str
    name: str
    chip: Platform
    most_us: float  # the time predicted on that chip at which it would tie with the vendor's tiling


class Winner(NamedTuple):
    template: str
    knobs: Mapping[str, int]
    speedup: float
    timed_out: bool


class Order(NamedTuple):
    """A trial to be made."""

    point: Point
    recipe: Recipe | None
    verify: Verified | None = None  # None only times it


class Trial(NamedTuple):
    """A recipe against the vendor's tiling, on the machine."""

    vendor_key: int
    vendor_us: float  # NaN if it cannot be simulated, or if a check has nothing to compare it with
    time_us: float  # the vendor's, where its tiling stands
    applied: bool
    vendor_may_stay: bool = True  # False if it is unsafe, or if the steering flags rule it out
    objection: str | None = None  # why the recipe's tiling may not be served here, though it may be safe
    violation: str | None = None
    unconfirmed: tuple[str, ...] = ()
    bit_change: str | None = None

    @property
    def slowdown(self) -> float:
        """As a share of the vendor's time. There is none against a tiling that had to go."""
        return self.time_us / self.vendor_us - 1 if self.applied and self.vendor_may_stay else 0.0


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
        record = tune_case(case, replace(setting.options, verify="addresses"), (), setting.model)
    except ProblemError as error:
        return str(error)
    return Winner(
        record.template, record.knobs, record.rule_time_us / record.time_us, record.details.get("timed_out", False)
    )


def predict(setting: Setting, asked: tuple[Point, Sequence[tuple[Outline, Array]], Sequence[Hazard]]) -> list[Array]:
    """For each outline and its batch of knobs, an array of `PREDICTION`."""
    point, batches, hazards = asked
    case, found = case_at(setting, point), []
    assert case
    layouts = {name: layouts_of(case, name) for name in {outline.template for outline, _ in batches}}
    for outline, knobs in batches:
        found.append(predicted := np.full(knobs.shape[1], UNFIT))
        own = [hazard for hazard in hazards if hazard.template == outline.template]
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


def _predict(setting: Setting, case: Case, layout: Layout, points: Array, hazards: Sequence[Hazard]) -> Array:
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
    if options.same_bits:
        for point, place in places.items():
            if times[place] < np.inf:
                tiling = case.tiling(layout.template, layout.fixed | dict(zip(names, point)))
                times[place] = times[place] if options.admits(case, tiling) else np.inf
    predicted = np.zeros(len(times), PREDICTION)
    predicted["us"] = times
    for hazard in hazards:
        there = setting.model.score(replace(case, platform=hazard.chip), layout.template, knobs)
        predicted["fragile"] |= there.time_us > hazard.most_us
    return predicted[back]


def _tiling(setting: Setting, case: Case, order: Order) -> Tiling | None:
    """As `Rule.tiling` finds it. None where the vendor's stands."""
    tiling = order.recipe and guarded_tiling(case, order.recipe, values_at(setting.family, order.point))
    return (
        None
        if not tiling or tiling == case.rule or (setting.options.same_key and tiling.key != case.rule.key)
        else tiling
    )


def run_trial(setting: Setting, order: Order) -> Trial | None:
    """None for a shape that the operator refuses, which a rule never answers."""
    case, options = case_at(setting, order.point), setting.options
    if case is None:
        return None
    tiling = _tiling(setting, case, order)
    own = evaluator(case)
    try:
        vendor_us = own.time_us(case.rule) if tiling or not order.verify else math.nan
    except (Fault, ProblemError) as error:
        return Trial(case.rule.key, math.nan, math.nan, bool(tiling), objection=str(error) if tiling else None)
    trial = Trial(case.rule.key, vendor_us, vendor_us, bool(tiling))
    if tiling:
        time, objection, fault = _run(setting, case, tiling, order.verify)
        unconfirmed = tuple(case.operator.unconfirmed(case.form, tiling, case.rule))
        bit_change = case.operator.bit_change(case.form, tiling, case.rule)
        trial = Trial(case.rule.key, vendor_us, time, True, True, objection, fault, unconfirmed, bit_change)
    if not tiling or trial.time_us >= vendor_us:
        trial = trial._replace(vendor_may_stay=options.admits(case, case.rule) and not own.violation(case.rule))
    return trial


def simulate(setting: Setting, order: Order) -> float | None:
    """The recipe's time alone: infinite if it may not be served, and None if the vendor's tiling stands."""
    case = case_at(setting, order.point)
    if not case or not (tiling := _tiling(setting, case, order)):
        return None
    time, objection, fault = _run(setting, case, tiling, None)
    return math.inf if objection or fault else time


def _run(setting: Setting, case: Case, tiling: Tiling, verify: Verified | None) -> tuple[float, str | None, str | None]:
    """The time, an objection and the violation."""
    objection = setting.options.objection(case, tiling)
    if not any(holds_knobs(layout, tiling.knobs) for layout in layouts_of(case, tiling.template)):
        objection = "lies outside the template's space"
    try:
        schedule = (own := evaluator(case)).schedule(tiling)
        verify = verify or ("addresses" if schedule.overruns else None)  # the kernel's limits do not cover overruns
        return schedule.run(case.platform).time_us, objection, own.violation(tiling, verify) if verify else None
    except Fault as error:
        return math.nan, objection, str(error)


def retime(setting: Setting, order: Order) -> dict[str, float]:
    """The speed-up on each perturbed chip, and in each other context in which the operator's gains must hold."""
    return {name: speedup for name, _, speedup in _speedups(setting, order, lambda _: True)}


def find_hazard(setting: Setting, asked: tuple[Order, Collection[str]]) -> Hazard | None:
    """Of the named chips and contexts, the one on which the recipe loses most. None if it loses on none."""
    order, names = asked
    worst = min(_speedups(setting, order, names.__contains__), key=lambda each: each[2], default=None)
    if worst is None or worst[2] >= 1:
        return None
    (name, chip, speedup), case = worst, case_at(setting, order.point)
    assert case and order.recipe
    template, knobs = order.recipe.template, order.recipe.knobs(values_at(setting.family, order.point))
    predicted_us = setting.model.score(replace(case, platform=chip), template, knobs).time_us.item()
    return Hazard(template, name, chip, predicted_us * speedup)


def _speedups(setting: Setting, order: Order, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Platform, float]]:
    case = case_at(setting, order.point)
    if not case or not (tiling := _tiling(setting, case, order)):
        return
    pair = [evaluator(case).schedule(each) for each in (case.rule, tiling)]
    for chip in variants(case.platform, pair[0].work_done() | pair[1].work_done()):
        if wanted(chip.name):
            vendors, ours = (schedule.run(chip.platform, chip.dirty_l2).time_us for schedule in pair)
            yield chip.name, chip.platform, vendors / ours

"""The table that a rule is chosen from: the time of each plan on each sampled shape, and what is lost by it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...kernels.lang.isa import Array
from ..families.formula import evaluate, length
from .plans import Plan, recipe_of
from .shapes import Point, columns
from .spread import Spread
from .structures import Outline
from .trials import PREDICTION, UNFIT, Attempt, Weakness, predict, run_trial, simulate

# Losses are in units of the logarithm of a time, on a shape of weight 1.
FORBIDDEN = 50.0
_TOLERATED, _SLOWER_PRICE = 0.015, 40.0  # a slowdown costs this many times more, as far as it passes the tolerance
_UNWANTED_VENDOR = 0.5  # where the vendor's tiling is unsafe, or ruled out by the flags
_OPERATION_PRICE, _PLAN_PRICE = 1e-4, 1e-3  # of equals, a short formula is better, and the vendor's tiling is best
_HOPELESS = 1.3  # an outline that is this much slower than another at a shape is not scored there again


@dataclass
class Shape:
    """A row of the table."""

    point: Point
    weight: float
    vendor_us: float
    vendor_may_stay: bool
    best_us: dict[Outline, float] = field(default_factory=dict)  # predicted
    corrections: dict[Outline, float] = field(default_factory=dict)  # simulated time over predicted time
    simulated: set[float] = field(default_factory=set)  # the tilings that have been, known by their predicted times
    weaknesses: dict[tuple[str, str], Weakness] = field(default_factory=dict)  # by template and condition

    def promising(self, outline: Outline) -> bool:
        return self.best_us.get(outline, 0) <= _HOPELESS * min(self.best_us.values(), default=0)


class Table:
    """Column 0 of the losses is the vendor's tiling, and the plans follow."""

    def __init__(self, spread: Spread) -> None:
        self.spread, self.family = spread, spread.setting.family
        self.shapes: list[Shape] = []
        self.plans: list[Plan] = []
        self._predicted: Array = np.zeros((0, 0), PREDICTION)

    @property
    def points(self) -> list[Point]:
        return [shape.point for shape in self.shapes]

    @property
    def rows(self) -> Array:
        return np.arange(len(self.shapes))

    def add_shapes(self, weights: Mapping[Point, float]) -> None:
        """Shapes that cannot be simulated are left out."""
        known = set(self.points)
        attempts = [Attempt(point, None) for point in weights if point not in known]
        self.shapes += [
            Shape(point, weights[point], trial.vendor_us, trial.vendor_may_stay)
            for (point, *_), trial in zip(attempts, self.spread.map("timing the vendor's tiling", run_trial, attempts))
            if trial and not math.isnan(trial.vendor_us)
        ]
        (new,) = self.predict([(self.plans, self.rows[len(known) :])])
        self._predicted = np.vstack([self._predicted, new])

    def add_plans(self, plans: Iterable[Plan]) -> None:
        new = [plan for plan in dict.fromkeys(plans) if plan not in self.plans]
        self._predicted = np.hstack([self._predicted, *self.predict([(new, self.rows)])])
        self.plans += new

    def add_weaknesses(self, weaknesses: Mapping[int, Weakness]) -> None:
        """By row. An outline that was too slow to matter there may now be the best that is sturdy."""
        for row, weakness in weaknesses.items():
            self.shapes[row].weaknesses[weakness.template, weakness.condition.name] = weakness
            self.shapes[row].best_us.clear()
        rows = np.array(list(weaknesses), np.int64)
        (self._predicted[rows],) = self.predict([(self.plans, rows)])

    def keep(self, kept_columns: Iterable[int]) -> None:
        kept = sorted({column - 1 for column in kept_columns if column})
        self.plans, self._predicted = [self.plans[place] for place in kept], self._predicted[:, kept]

    def predict(self, blocks: Sequence[tuple[Sequence[Plan], Array]]) -> list[Array]:
        """For each block of plans and rows, a `PREDICTION` by row and plan."""
        asked: list[tuple[Point, list[tuple[Outline, Array]], list[Weakness]]] = []
        places: list[tuple[Shape, Array, list[list[int]]]] = []
        found = [np.full((len(rows), len(plans)), UNFIT) for plans, rows in blocks]
        for (plans, rows), times in zip(blocks, found):
            groups = _by_outline(plans)
            knobs = {outline: self._knobs([plans[place] for place in own], rows) for outline, own in groups.items()}
            for number, row in enumerate(rows):
                shape = self.shapes[row]
                if outlines := [outline for outline in groups if shape.promising(outline)]:
                    batches = [(outline, knobs[outline][number]) for outline in outlines]
                    asked.append((shape.point, batches, list(shape.weaknesses.values())))
                    places.append((shape, times[number], [groups[outline] for outline in outlines]))
        answers = self.spread.map("predicting", predict, asked)
        for (shape, row_times, owns), (_, batches, _), answer in zip(places, asked, answers):
            for own, (outline, _), predicted in zip(owns, batches, answer):
                row_times[own] = predicted
                least_us = predicted["us"].min(initial=np.inf, where=~predicted["fragile"])
                if least_us < shape.best_us.get(outline, np.inf):
                    shape.best_us[outline] = least_us
        return found

    def _knobs(self, plans: Sequence[Plan], rows: Array) -> Array:
        """By row, knob and plan."""
        values = columns(self.family, [self.shapes[row].point for row in rows])
        outline = plans[0].structure.outline
        knobs = np.empty((len(rows), len(outline.knobs), len(plans)), np.int64)
        for number, plan in enumerate(plans):
            for place, (_, formula) in enumerate(recipe_of(plan).formulas[len(outline.fixed) :]):
                knobs[:, place, number] = evaluate(formula, values)
        return knobs

    def correct(self, chosen: Array) -> None:
        """Simulate the column chosen for each row. Its error is taken to hold for its whole outline at that shape."""
        attempts: dict[tuple[int, int], Attempt] = {}
        for row, (shape, column) in enumerate(zip(self.shapes, chosen.tolist())):
            if column and self.predicted_us(row, column) not in shape.simulated:
                attempts[row, column - 1] = Attempt(shape.point, recipe_of(self.plans[column - 1]))
        for (row, place), time_us in zip(attempts, self.spread.map("simulating", simulate, list(attempts.values()))):
            shape, predicted_us = self.shapes[row], self.predicted_us(row, place + 1)
            shape.simulated.add(predicted_us)
            if time_us is not None and predicted_us < np.inf:
                shape.corrections[self.plans[place].structure.outline] = time_us / predicted_us

    def predicted_us(self, row: int, column: int) -> float:
        return float(self._predicted["us"][row, column - 1])

    def losses(self) -> Array:
        vendor = [(not shape.vendor_may_stay) * _UNWANTED_VENDOR * shape.weight for shape in self.shapes]
        return np.column_stack([vendor, self.losses_of(self.plans, self.rows, self._predicted)])

    def losses_of(self, plans: Sequence[Plan], rows: Array, predicted: Array) -> Array:
        """Against the vendor's tiling, so a gain is negative. A gain within the margin counts for nothing."""
        shapes, ratio = [self.shapes[row] for row in rows], predicted["us"].copy()
        for outline, own in _by_outline(plans).items():
            scale = [shape.corrections.get(outline, 1) / shape.vendor_us for shape in shapes]
            ratio[:, own] *= np.c_[scale]
        ratio = np.maximum(ratio, predicted["fragile"] * (1 + _TOLERATED))
        weight = np.c_[[shape.weight for shape in shapes]]
        rival = np.c_[[shape.vendor_may_stay for shape in shapes]].astype(np.bool_)
        slight = rival & (ratio < 1) & (ratio * (1 + self.spread.setting.margin) > 1)
        prices = [_PLAN_PRICE + _OPERATION_PRICE * _operations(plan) for plan in plans]
        slower = np.where(rival, _SLOWER_PRICE * np.maximum(ratio - 1 - _TOLERATED, 0), 0)
        losses: Array = np.minimum(weight * (np.where(slight, 0, np.log(ratio)) + prices) + slower, FORBIDDEN)
        return losses


def _operations(plan: Plan) -> int:
    return sum(length(formula) for _, formula in recipe_of(plan).formulas)


def _by_outline(plans: Sequence[Plan]) -> dict[Outline, list[int]]:
    groups: dict[Outline, list[int]] = {}
    for place, plan in enumerate(plans):
        groups.setdefault(plan.structure.outline, []).append(place)
    return groups


def most_useful(losses: Array, start: Array, count: int) -> list[int]:
    """Columns chosen one by one, each for what it saves if every row may take its best, or else `start`."""
    chosen: list[int] = []
    while len(chosen) < count and losses.size:
        saved = np.maximum(start[:, None] - losses, 0).sum(axis=0)
        if saved.max() <= 0:
            break
        chosen.append(int(saved.argmax()))
        start = np.minimum(start, losses[:, chosen[-1]])
    return chosen

"""Learn a family's tree: tune a few shapes, restate the winners as plans, and improve plans and tree in turn."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ...kernels.lang.isa import Array
from ...tiling.errors import ProblemError
from ..families.rule import Recipe, Tree, choose
from . import shapes
from .plans import Breeder, Plan, recipe_of
from .shapes import Point, values_at
from .spread import Spread
from .structures import Outline, Structure, infer, layouts_of
from .table import Table, most_useful
from .tree import Node, features, fit
from .trials import Attempt, Winner, case_at, find_weakness, retime, run_trial, tune_shape

# Shapes for a family of one variable. Each further variable, up to three in all, adds half as many again.
_TUNED, _TYPICAL, _VARIED, _HUNTED = 32, 150, 50, 200
_VARIED_WEIGHT, _FOUND_WEIGHT = 0.5, 0.25  # a typical shape weighs 1 each time that it is drawn
_RESTATEMENTS = 24  # of each winner
_MOST_OUTLINES = 4  # for each kind of problem: every one is a function in the C++ header
_ROUNDS, _HUNTS = 4, 2  # of improving the plans; the last ones end with a hunt for slower shapes
_OFFSPRING, _BRED_ON, _KEPT_PLANS = 160, 10, 60  # the plans tried for a leaf, and the shapes that they are tried on
_LEAF_PRICE, _LEAST_LEAF_PRICE = 0.002, 0.0003  # shares of the gain that all plans offer, and of all shapes' time
_MOST_LEAVES = 24
_SUSPECT = 0.02  # a shape that is this much slower than the vendor's is learnt from
_MODEL_ERROR = 0.05
_RETIMED = 5  # shapes of each leaf


class Learner:
    """`learn` gives the tree. Afterwards `table` holds the shapes that it was learnt from."""

    def __init__(self, spread: Spread, rng: random.Random) -> None:
        self._spread, self._rng, self._family = spread, rng, spread.setting.family
        self._scale = (1 + min(3, len(self._family.sweeps))) / 2
        self._breeder = Breeder(self._family, rng, spread.setting.options.max_cores)
        self.table = Table(spread)
        self.tuned: dict[Point, Winner] = {}
        self._retimed: dict[Attempt, dict[tuple[str, str], float]] = {}  # on every chip
        self._judged: set[Attempt] = set()  # on the chips that their leaf lost on

    def learn(self) -> Tree:
        self._start()
        for remaining in reversed(range(_ROUNDS)):
            self._mark_fragile(self._fit())
            self._breed()
            if remaining < _HUNTS:
                self._hunt(self._fit())
        self._simulate(self._fit())
        for _ in range(_HUNTS):
            if not self._mark_fragile(self._fit()):
                break
        return self._tree(self._fit())

    def _many(self, count: int) -> int:
        return round(count * self._scale)

    def _start(self) -> None:
        family, rng, table = self._family, self._rng, self.table
        others = [*shapes.corners(family), *shapes.varied(family, rng, self._many(_VARIED))]
        tuned = list(
            dict.fromkeys([*shapes.typical(family, rng, self._many(_TUNED)), *others[: self._many(_TUNED) // 3]])
        )
        winners = self._spread.map("tuning", tune_shape, tuned)
        self.tuned = {point: winner for point, winner in zip(tuned, winners) if isinstance(winner, Winner)}
        if not self.tuned:
            raise ProblemError(f"no sampled shape could be tuned: {winners[0]}")
        weights: dict[Point, float] = dict.fromkeys([*self.tuned, *others], _VARIED_WEIGHT)
        table.add_shapes(weights | Counter(shapes.typical(family, rng, self._many(_TYPICAL))))
        plans = self._restate(self.tuned)
        rows = np.array([row for row, point in enumerate(table.points) if point in self.tuned])
        (predicted,) = table.predict([(plans, rows)])
        templates = np.array([plan.structure.outline.template for plan in plans], np.str_)
        for own, shape in zip(predicted, (table.shapes[row] for row in rows)):
            winner = self.tuned[shape.point]  # tuning had a reason to pass over whatever beats it
            beats_it = own["us"] * winner.speedup * (1 + _MODEL_ERROR) < shape.vendor_us
            own["fragile"] = beats_it & (templates != winner.template)
        losses, vendor = table.losses_of(plans, rows, predicted), table.losses()[rows, 0]
        losses[:, ~self._in_best_outlines(plans, losses, vendor)] = np.inf
        table.add_plans(plans[column] for column in most_useful(losses, vendor, _KEPT_PLANS))

    def _restate(self, winners: Mapping[Point, Winner]) -> list[Plan]:
        setting, plans = self._spread.setting, list[Plan]()
        cases = {point: case for point in self.table.points if (case := case_at(setting, point))}
        structures: dict[tuple[Outline, str], Structure | None] = {}
        for point, winner in winners.items():
            case = cases[point]
            own = [each for each in layouts_of(case, winner.template) if each.fixed.items() <= winner.knobs.items()]
            if not own:  # the vendor's knobs can lie outside every layout
                continue
            layout = max(own, key=lambda each: len(each.fixed))
            for outline in map(Outline.of, filter(None, (layout, layout.variant_of))):
                if (key := (outline, case.form.kind)) not in structures:
                    alike = [
                        (values_at(self._family, at), each) for at, each in cases.items() if each.form.kind == key[1]
                    ]
                    structures[key] = infer(self._family, outline, alike, setting.options.pins)
                if structure := structures[key]:
                    values = values_at(self._family, point)
                    plans += (self._breeder.restate(structure, winner.knobs, values) for _ in range(_RESTATEMENTS))
        return list(dict.fromkeys(plans))

    def _in_best_outlines(self, plans: Sequence[Plan], losses: Array, vendor: Array) -> Array:
        """Which plans belong to the few outlines that between them give nearly all of the gain."""
        outlines = list(dict.fromkeys(plan.structure.outline for plan in plans))
        own = np.array([outlines.index(plan.structure.outline) for plan in plans], np.int64)
        best = np.array([losses[:, own == number].min(axis=1) for number in range(len(outlines))]).T
        kinds = {case.form.kind for point in self.tuned if (case := case_at(self._spread.setting, point))}
        return np.isin(own, most_useful(best, vendor, _MOST_OUTLINES + len(kinds) - 1))

    def _fit(self, price_share: float = 1) -> Node:
        table = self.table
        losses, tests = table.losses(), features(self._family, table.points)
        offered, time = (losses[:, 0] - losses.min(axis=1)).sum(), sum(shape.weight for shape in table.shapes)
        price = price_share * max(_LEAF_PRICE * offered, _LEAST_LEAF_PRICE * time)
        while len(list((node := fit(losses, tests, price)).leaves(table.rows))) > _MOST_LEAVES:
            price *= 1.4
        return node

    def _recipes(self) -> list[Recipe | None]:
        return [None, *map(recipe_of, self.table.plans)]

    def _tree(self, node: Node) -> Tree:
        return node.tree(self._recipes())

    def _breed(self) -> None:
        """Vary the best plans of each leaf, twice over, and keep those that do better there or on a part of it."""
        table, rng, node = self.table, self._rng, self._fit(0.3)
        if not table.plans:
            return
        losses, used = table.losses(), node.columns(table.rows, len(table.shapes))
        parts = [
            np.array(sorted(rng.sample(part.tolist(), min(len(part), _BRED_ON))))
            for _, rows in node.leaves(table.rows)
            for part in np.array_split(self._by_size(rows), -(-len(rows) // (4 * _BRED_ON)))
        ]
        parents = [[table.plans[column] for column in _best(losses[rows, 1:])] for rows in parts]
        for _ in range(2):
            broods = [self._offspring(own, rows) for own, rows in zip(parents, parts)]
            predicted = table.predict(list(zip(broods, parts)))
            parents = [
                [brood[column] for column in _best(table.losses_of(brood, rows, times))]
                for brood, rows, times in zip(broods, parts, predicted)
            ]
        table.keep([*used, *most_useful(losses, losses[:, 0], _KEPT_PLANS)])
        table.add_plans(plan for own in parents for plan in own)

    def _by_size(self, rows: Array) -> Array:
        return np.array(sorted(rows, key=lambda row: math.prod(self.table.shapes[row].point)))

    def _offspring(self, parents: Sequence[Plan], rows: Array) -> list[Plan]:
        places = [values_at(self._family, self.table.shapes[row].point) for row in rows]
        varied = (self._breeder.vary(self._rng.choice(parents), self._rng.choice(places)) for _ in range(_OFFSPRING))
        return list(dict.fromkeys([*parents, *varied]))

    def _simulate(self, node: Node) -> None:
        self.table.correct(node.columns(self.table.rows, len(self.table.shapes)))

    def _hunt(self, node: Node) -> None:
        """Look for shapes on which the tree does badly, then around the worst of them, and learn from those."""
        family, rng, table, tree = self._family, self._rng, self.table, self._tree(node)
        borders = shapes.edges(family, tree, rng, table.points, 1)
        suspects = self._suspects(tree, [*borders, *shapes.varied(family, rng, self._many(_HUNTED))])
        around = [point for worst in suspects[:8] for point in shapes.near(family, rng, worst, 10)]
        found = [
            *suspects[:30],
            *self._suspects(tree, around)[:20],
            *around[::4],
            *rng.sample(borders, min(30, len(borders))),
        ]
        table.add_shapes(dict.fromkeys(found, _FOUND_WEIGHT))
        self._simulate(self._fit())

    def _suspects(self, tree: Tree, points: Sequence[Point]) -> list[Point]:
        """The worst first."""
        attempts = [Attempt(point, choose(tree, values_at(self._family, point))) for point in dict.fromkeys(points)]
        attempts = [attempt for attempt in attempts if attempt.recipe]
        badness = {
            attempt.point: 1 if trial.violation or trial.objection else trial.slowdown
            for attempt, trial in zip(attempts, self._spread.map("looking for slower shapes", run_trial, attempts))
            if trial
        }
        return sorted((point for point in badness if badness[point] > _SUSPECT), key=badness.__getitem__, reverse=True)

    def _mark_fragile(self, node: Node) -> bool:
        """Find the leaves that lose on some perturbed chip, and tell the table where, so that it shuns the like."""
        table, recipes = self.table, self._recipes()
        groups: list[list[tuple[int, Attempt]]] = []
        for leaf, rows in node.leaves(table.rows) if self._spread.setting.options.min_gain else ():
            own = [row for row in self._by_size(rows) if leaf.column and table.shapes[row].vendor_may_stay]
            groups.append([(row, Attempt(table.shapes[row].point, recipes[leaf.column])) for row in own])
        probes = [[attempt for _, attempt in group[:: len(group) // _RETIMED + 1]] for group in groups]
        new = [attempt for attempt in itertools.chain(*probes) if attempt not in self._retimed]
        self._retimed |= zip(new, self._spread.map("retiming", retime, new))
        doubtful = {
            row: (attempt, chips)
            for group, probed in zip(groups, probes)
            if (chips := _losing_chips([self._retimed[attempt] for attempt in probed]))
            for row, attempt in group
            if attempt not in self._judged
        }
        self._judged.update(attempt for attempt, _ in doubtful.values())
        found = self._spread.map("retiming", find_weakness, list(doubtful.values()))
        table.add_weaknesses({row: weakness for row, weakness in zip(doubtful, found) if weakness})
        return any(found)


def _best(losses: Array) -> list[int]:
    """The two best columns over all rows, and those that best make up for the first."""
    order = losses.sum(axis=0).argsort(kind="stable")[:2].tolist()
    return list(dict.fromkeys([*order, *most_useful(losses, losses[:, order[0]], 2)]))


def _losing_chips(speedups: Sequence[Mapping[tuple[str, str], float]]) -> set[str]:
    """Those on which the geometric mean over the shapes is a loss."""
    chips = {chip for by_chip in speedups for chip in by_chip}
    return {chip[1] for chip in chips if math.prod(by_chip.get(chip, 1) for by_chip in speedups) < 1}

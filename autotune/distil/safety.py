"""Check a tree on the simulator before it is stored, and hand back to the vendor the shapes on which it fails."""

import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

from ...db.record import StoredRule, Verified
from ...tiling.errors import ProblemError
from ..evaluate import MAX_REPLAY_BYTES, evaluator
from ..families.rule import Branch, Path, Recipe, Tree, choose, leaves
from ..families.stored import rule_of
from ..options import REPLAY_BYTES
from . import shapes
from .shapes import Point, values_at
from .spread import Spread
from .tree import features, fit
from .trials import Attempt, Trial, case_at, run_trial, shared_penalty

SMALL_FAMILY = 10_000  # shapes; every one of so few is checked
RANDOM_SHAPES = 2000
_EDGE_SEEDS, _PER_LEAF = 3, 20
_MOST_DRAWS = 20  # to find that many different ones, since small shapes come up again and again
_FRESH_SHAPES, _MOST_CLOSINGS = 200, 8
_REPLAYED, _CHEAP_REPLAY_BYTES = 3, 2**20  # shapes of each leaf that are replayed on data, and their preferred size
_SHARED = 12  # shapes of each leaf on which the other chips and calls that share it are simulated
_LEAF_PRICE = 0.002  # of the whole gain, as in learning


class Checker:
    """`check` gives a tree that passed on every shape in `trials`."""

    def __init__(self, spread: Spread, rng: random.Random, tree: Tree) -> None:
        self._spread, self._rng, self._family, self.tree = spread, rng, spread.setting.family, tree
        self.exhaustive = self._family.count <= SMALL_FAMILY
        self.trials: dict[Point, Trial] = {}
        self.replayed: set[Point] = set()
        self._penalties: dict[Recipe | None, dict[Point, float]] = {}
        self.handed_back = 0  # checked shapes on which the tree as learnt had failed

    def check(self, known: Sequence[Point]) -> Tree:
        """`known` has a shape in every leaf."""
        failed = self._try(shapes.every(self._family) if self.exhaustive else self._sample(known))
        failed += self._try(self._for_replay(), "data")
        if self.exhaustive:
            self._close(failed)
        else:
            self._close_until_clean(failed)
        return self.tree

    def _sample(self, known: Sequence[Point]) -> list[Point]:
        family, rng, drawn = self._family, self._rng, dict[Point, None]()
        for _ in range(_MOST_DRAWS):
            drawn |= dict.fromkeys(shapes.varied(family, rng, RANDOM_SHAPES - len(drawn)))
        pool = [*known, *drawn]
        inside = shapes.within_leaves(family, self.tree, rng, pool, _PER_LEAF)
        return [*drawn, *inside, *shapes.edges(family, self.tree, rng, pool, _EDGE_SEEDS)]

    def _close_until_clean(self, failed: Sequence[Point]) -> None:
        """After each closing, try the new edges and new random shapes. A leaf that keeps failing is given up."""
        family, rng = self._family, self._rng
        for _ in range(_MOST_CLOSINGS):
            if not failed:
                return
            around = [point for worst in failed[:20] for point in shapes.near(family, rng, worst, 8)]
            self._close([*failed, *self._try(around)])
            borders = shapes.edges(family, self.tree, rng, list(self.trials), 1)
            failed = self._try([*borders, *shapes.varied(family, rng, _FRESH_SHAPES)])
        self._close(failed, whole_leaves=True)

    def _recipe(self, point: Point) -> Recipe | None:
        return choose(self.tree, values_at(self._family, point))

    def _try(self, points: Sequence[Point], verify: Verified | None = None) -> list[Point]:
        """Returns those that fail."""
        new = [point for point in dict.fromkeys(points) if verify or point not in self.trials]
        attempts = [Attempt(point, self._recipe(point), verify or self._verification(point)) for point in new]
        made = {
            attempt: trial
            for attempt, trial in zip(attempts, self._spread.map("checking", run_trial, attempts))
            if trial
        }
        self._sample_penalties([attempt for attempt, trial in made.items() if trial.applied and not trial.fails])
        for attempt, trial in made.items():
            self.trials[attempt.point] = trial._replace(least_speedup=trial.least_speedup * self._penalty(attempt))
            if attempt.verify == "data" and trial.applied:
                self.replayed.add(attempt.point)
        return [attempt.point for attempt in made if self.trials[attempt.point].fails]

    def _sample_penalties(self, attempts: Sequence[Attempt]) -> None:
        """A header also serves other chips and calls. They are simulated on a few shapes of each new leaf."""
        sampled: list[Attempt] = []
        for recipe in dict.fromkeys(attempt.recipe for attempt in attempts if attempt.recipe not in self._penalties):
            own = sorted(
                (attempt for attempt in attempts if attempt.recipe == recipe), key=lambda each: math.prod(each.point)
            )
            sampled += (own[int(place) - 1] for place in np.unique(np.geomspace(1, len(own), _SHARED).round()))
        for attempt, penalty in zip(sampled, self._spread.map("simulating like chips", shared_penalty, sampled)):
            self._penalties.setdefault(attempt.recipe, {})[attempt.point] = penalty

    def _penalty(self, attempt: Attempt) -> float:
        """That of the nearest sampled shape of its leaf."""

        def distance(point: Point) -> float:
            return sum(abs(math.log(one / other)) for one, other in zip(point, attempt.point))

        sampled = self._penalties.get(attempt.recipe)
        return sampled[min(sampled, key=distance)] if sampled else 1

    def _verification(self, point: Point) -> Verified:
        asked = self._spread.setting.options.verify == "data"
        return "data" if asked and self._replay_bytes(point) <= MAX_REPLAY_BYTES else "addresses"

    def _replay_bytes(self, point: Point) -> int:
        case = case_at(self._spread.setting, point)
        return case.form.replay_bytes if case else 0

    def _for_replay(self) -> list[Point]:
        """A few shapes of each leaf: small ones if it has any, and else its smallest."""
        chosen: list[Point] = []
        applied = [point for point, trial in self.trials.items() if trial.applied]
        for path, _ in leaves(self.tree) if self._spread.setting.options.verify is None else ():
            own = sorted(itertools.compress(applied, shapes.on_path(self._family, path, applied)), key=math.prod)
            cheap = list(itertools.takewhile(lambda point: self._replay_bytes(point) <= _CHEAP_REPLAY_BYTES, own))
            chosen += self._rng.sample(cheap, min(len(cheap), _REPLAYED))
            chosen += [point for point in own[:1] if not cheap and self._replay_bytes(point) <= REPLAY_BYTES]
        return chosen

    def _close(self, failed: Sequence[Point], whole_leaves: bool = False) -> None:
        """Give each leaf that failed somewhere the tests that send those shapes, and few others, to the vendor."""
        if not failed:
            return
        self.handed_back += len(set(failed))
        points, trials = list(self.trials), list(self.trials.values())
        weights = np.array([shapes.log_weight(point) if self.exhaustive else 1 for point in points])
        gains = weights * np.nan_to_num([math.log(trial.vendor_us / trial.time_us) for trial in trials])
        gains += weights * [trial.applied and not trial.vendor_may_stay for trial in trials]
        failing = np.array([trial.fails for trial in trials])
        unsafe = np.array([bool(trial.violation) for trial in trials])
        losses = np.column_stack([np.zeros(len(points)), np.where(failing, 2 * abs(gains).sum() + 1, -gains)])
        tests, price = features(self._family, points), _LEAF_PRICE * abs(gains).sum()

        def closed(tree: Tree, path: Path) -> Tree:
            if isinstance(tree, Branch):
                yes, no = closed(tree.yes, (*path, (tree.test, True))), closed(tree.no, (*path, (tree.test, False)))
                return Branch(tree.test, yes, no) if yes or no else None
            own = shapes.on_path(self._family, path, points)
            if tree is None or not failing[own].any():
                return tree
            # A violation that the kernel's limits let through may lie anywhere among the unchecked shapes.
            if whole_leaves or (unsafe[own].any() and not self.exhaustive):
                return None
            return fit(losses, tests, price, np.flatnonzero(own)).tree([None, tree])

        self.tree = closed(self.tree, ())
        for point, trial in self.trials.items():
            if trial.applied and self._recipe(point) is None:
                self.trials[point] = Trial(
                    trial.vendor_key, trial.vendor_us, trial.vendor_us, False, trial.vendor_may_stay
                )
                self.replayed.discard(point)


def fault(stored: StoredRule) -> str | None:
    """Why a rule from another store may not be trusted. It is checked on the edges of its leaves, and inside each."""
    try:
        rule, rng = rule_of(stored), random.Random(0)
        family, tree = rule.family, rule.tree
        pool = [*shapes.corners(family), *shapes.varied(family, rng, RANDOM_SHAPES)]
        points = [*shapes.edges(family, tree, rng, pool, 1), *shapes.within_leaves(family, tree, rng, pool, _PER_LEAF)]
        for point in dict.fromkeys(points):
            try:
                case = family.case_at(values_at(family, point))
            except ProblemError:
                continue
            tiling = rule.tiling(case)
            if tiling and tiling != case.rule and (found := evaluator(case).violation(tiling)):
                return f"on {case.problem.describe()} its tiling is unsafe: {found}"
    except (ProblemError, ArithmeticError) as error:
        return str(error)
    return None

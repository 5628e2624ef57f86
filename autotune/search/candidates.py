"""The points of a space that the cost model has scored, and the one loop that looks for good ones: `explore`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel, Scores
from ...kernels.lang.isa import Array
from ...tiling.operator import Tiling
from ...tiling.sampling import Points
from ..records import Hint
from .space import Point, Space

_KEPT_PER_BATCH = 96
_STEP_PENALTY = 2e-8  # of two equally fast tilings, the one with fewer steps is cheaper to simulate and check
_LEAST_BATCH, _MOST_BATCH = 160, 900  # points drawn from one layout
_LINE = 80  # values along each knob, through a layout's best point
_PARENT_RANKS = (0, 1, 2, 4, 7, 12, 20, 35)  # within a layout; the later ones lie in other valleys
_HASH_WEIGHTS = np.random.default_rng(0).integers(2**63, size=256)
_PROGRESS = 0.002  # a round of refining that gains less than this has found nothing


class Effort(NamedTuple):
    """How hard `explore` looks."""

    drawn: int  # points from all over the space; with 0 it looks only around the starts
    varied: int  # points near the best so far, in each round
    rounds: int  # at most
    patience: int = 1  # rounds in a row that may find nothing


class Reach(NamedTuple):
    """Which layouts a round refines: the best few of those whose best candidate is near the best of all."""

    slack: float  # in the logarithm of the time
    layouts: int


WIDE, NARROW = Reach(0.3, 8), Reach(0.08, 4)


class Candidates:
    """Keeps the best of every batch. Entries are numbered as they come, and each array has a row for each."""

    def __init__(self, space: Space, model: CostModel) -> None:
        self.space, self.model = space, model
        self.points: list[Point] = []
        self.layout: Array = np.zeros(0, np.int64)
        self.predicted_us: Array = np.zeros(0)
        self.shares: Array = np.zeros((0, 0))  # of each cost term in the prediction
        self.blocks: Array = np.zeros(0)
        self.steps: Array = np.zeros(0)  # of all blocks
        self.other_bits_us = np.inf  # the best prediction among those left out for changing the output's bits
        self._judges_each = [
            space.options.judges_each_tiling(space.case, each.layout.keeps_bits) for each in space.lattices
        ]
        self._entries: dict[Point, int] = {}
        self._tilings: dict[int, Tiling] = {}
        self._scored: dict[int, set[int]] = {}  # by layout, the hashes of its points
        self._complete: set[int] = set()  # layouts of which every point has been scored

    def __len__(self) -> int:
        return len(self.points)

    def tiling(self, entry: int) -> Tiling:
        if entry not in self._tilings:
            self._tilings[entry] = self.space.tiling(self.points[entry])
        return self._tilings[entry]

    def ranked(self) -> list[int]:
        """Every entry, from the best prediction down."""
        order: list[int] = _ranking_us(self.predicted_us, self.steps).argsort(kind="stable").tolist()
        return order

    def best_of_each(self, group: Callable[[int], object] = lambda layout: layout) -> list[int]:
        """The best entry of each layout, or of each group of layouts, from the best prediction down."""
        order = np.array(self.ranked(), np.int64)
        best: dict[object, int] = {}
        for entry in order[np.sort(np.unique(self.layout[order], return_index=True)[1])].tolist():
            best.setdefault(group(self.points[entry].layout), entry)
        return list(best.values())

    def entry(self, point: Point) -> int | None:
        """Scores the point if it is new. None if it breaks a limit of the kernel's or of the user's."""
        if point not in self._entries:
            points = np.array(point.values)[:, None]
            scores, times = self.score(point.layout, points)
            if times[0] == np.inf or not self._admitted(point.layout, points[:, 0], times[0]):
                return None
            self._keep(point.layout, points, scores, np.zeros(1, np.int64))
        return self._entries[point]

    def explore(
        self,
        effort: Effort,
        rng: np.random.Generator,
        starts: Iterable[Hint] = (),
        out_of_time: Callable[[], bool] = lambda: False,
    ) -> None:
        """Score points from all over the space and around `starts`, then refine the best until that stops paying."""
        space, near = self.space, self.space.adapted(starts)
        usual = [layout for layout, base in enumerate(space.bases) if base is None and effort.drawn]
        each = min(_MOST_BATCH, max(_LEAST_BATCH, effort.drawn // max(1, len(usual))))
        for layout in dict.fromkeys([*near, *usual]):
            if self.points and out_of_time():
                return
            lattice = space.lattices[layout]
            points = lattice.draw(rng, each) if effort.drawn else lattice.vary(rng, near[layout], effort.varied)
            self.add(layout, np.hstack([near[layout], points]) if layout in near else points)
            if effort.drawn and lattice.size <= each:
                self._complete.add(layout)
        idle = 0
        for number in range(effort.rounds):
            if not self.points or out_of_time() or (number > 1 and idle >= effort.patience):
                return
            before = self.predicted_us.min()
            self.refine(rng, np.log(self.predicted_us), NARROW if number else WIDE, effort.varied)
            if number == 0 and effort.drawn:
                self._enter_variants(rng, each)
            idle = idle + 1 if self.predicted_us.min() > before * (1 - _PROGRESS) else 0

    def refine(self, rng: np.random.Generator, merit: Array, reach: Reach, count: int) -> None:
        """Score about `count` neighbours of the entries with the lowest `merit`."""
        parents = {
            layout: points for layout, points in self._parents(merit, reach).items() if layout not in self._complete
        }
        for layout, points in parents.items():
            lattice, each = self.space.lattices[layout], max(_LEAST_BATCH, count // len(parents))
            moves = (
                lattice.vary(rng, points, each),
                lattice.trade(rng, points, each),
                lattice.lines(points[:, 0], _LINE),
            )
            self.add(layout, np.hstack(moves))

    def score(self, layout: int, points: Points) -> tuple[Scores, Array]:
        """With the predicted times, which are infinite for points that are illegal or launch too many blocks."""
        lattice, most_blocks = self.space.lattices[layout], self.space.options.max_cores or np.inf
        scores = self.model.score(self.space.case, lattice.layout.template, lattice.knobs(points))
        return scores, np.where(scores.blocks <= most_blocks, scores.time_us, np.inf)

    def predict(self, points: Sequence[Point]) -> Array:
        """The predicted times of points of any layouts. It keeps none of them."""
        layouts, times = np.array([point.layout for point in points]), np.zeros(len(points))
        for layout in set(layouts.tolist()):
            batch = np.array([point.values for point in points if point.layout == layout]).T
            times[layouts == layout] = self.score(layout, batch)[1]
        return times

    def adapted(self, hint: Hint) -> list[tuple[Point, float]]:
        """The legal ways to bring another shape's knobs here unvaried, with their predicted times; the best first."""
        adapted = self.space.adapted([hint]).items()
        points = [*dict.fromkeys(Point(layout, tuple(each)) for layout, batch in adapted for each in batch.T.tolist())]
        times = self.predict(points)
        return [(points[at], times[at]) for at in times.argsort(kind="stable") if times[at] < np.inf]

    def add(self, layout: int, points: Points, keep: int = _KEPT_PER_BATCH, below_us: float = np.inf) -> None:
        """Score a batch. Points of a layout with the very same prediction are one tiling, or as good as."""
        if not (points := self._unscored(layout, points)).size:
            return
        scores, times = self.score(layout, points)
        ranking, chosen = np.unique(_ranking_us(times, scores.steps), return_index=True)
        known = np.sort(np.append(_ranking_us(self.predicted_us, self.steps)[self.layout == layout], np.inf))
        chosen = chosen[(ranking < below_us) & (known[known.searchsorted(ranking)] != ranking)]
        if self._judges_each[layout]:
            admitted = (at for at in chosen if self._admitted(layout, points[:, at], times[at]))
            chosen = np.fromiter(islice(admitted, keep), np.int64)
        if len(chosen) > keep:  # the best, and a thinning sample of the rest, in case the model is wrong about them
            rest = np.geomspace(keep // 2, len(chosen) - 1, keep // 2).astype(int)
            chosen = chosen[np.union1d(np.arange(keep // 2), rest)]
        self._keep(layout, points, scores, chosen)

    def _unscored(self, layout: int, points: Points) -> Points:
        """Leaves out repeats, and the points of earlier batches."""
        hashes, first = np.unique(_HASH_WEIGHTS[: len(points)] @ points, return_index=True)
        scored = self._scored.setdefault(layout, set())
        new = [at for at, each in zip(first.tolist(), hashes.tolist()) if each not in scored]
        scored.update(hashes.tolist())
        return points[:, sorted(new)]

    def _admitted(self, layout: int, values: Points, predicted_us: float) -> bool:
        if not self._judges_each[layout]:
            return True
        case, options = self.space.case, self.space.options
        tiling = self.space.tiling(Point(layout, tuple(values.tolist())))
        if not (admitted := options.admits(case, tiling)) and not options.broken_limit(case, tiling):
            self.other_bits_us = min(self.other_bits_us, predicted_us)
        return admitted

    def _keep(self, layout: int, points: Points, scores: Scores, chosen: Array) -> None:
        times = scores.time_us[chosen]
        shares = scores.terms_us[chosen] / times[:, None]
        self.shares = np.vstack([self.shares, shares]) if self.points else shares
        self.layout = np.append(self.layout, np.full(len(chosen), layout))
        self.predicted_us = np.append(self.predicted_us, times)
        self.blocks = np.append(self.blocks, scores.blocks[chosen])
        self.steps = np.append(self.steps, scores.steps[chosen])
        new = [Point(layout, tuple(values)) for values in points.T[chosen].tolist()]
        self._entries.update((point, entry) for entry, point in enumerate(new, len(self.points)))
        self.points += new

    def _parents(self, merit: Array, reach: Reach) -> dict[int, Points]:
        """By layout, a few good points."""
        order = merit.argsort(kind="stable")
        order = order[merit[order] <= merit[order[0]] + reach.slack]
        parents = {}
        for layout in list(dict.fromkeys(self.layout[order].tolist()))[: reach.layouts]:
            own = order[self.layout[order] == layout]
            parents[layout] = self._batch([own[rank] for rank in _PARENT_RANKS if rank < len(own)])
        return parents

    def _batch(self, entries: Sequence[int]) -> Points:
        return np.array([self.points[entry].values for entry in entries]).T

    def _enter_variants(self, rng: np.random.Generator, count: int) -> None:
        """Carry the best points of the leading layouts over to those layouts' variants."""
        parents = self._parents(np.log(self.predicted_us), NARROW)
        for layout, (lattice, base) in enumerate(zip(self.space.lattices, self.space.bases)):
            if base in parents:
                points = lattice.nearest(parents[base])
                if lattice.size <= count:
                    self._complete.add(layout)
                more = lattice.every() if layout in self._complete else lattice.vary(rng, points, count)
                self.add(layout, np.hstack([points, more]))


def _ranking_us(times_us: Array, steps: Array) -> Array:
    ranking: Array = times_us * (1 + _STEP_PENALTY * steps)
    return ranking

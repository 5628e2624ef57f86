"""The candidates of one problem that the cost model has scored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel
from ...kernels.isa import Array
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ...tiling.sampling import Points, Sampler
from ..records import Hint

_KEPT_PER_BATCH = 96
_STEP_PENALTY = 2e-8  # of two equally fast tilings, the one with fewer steps is cheaper to simulate and check


class Candidate(NamedTuple):
    layout: int
    point: tuple[int, ...]
    predicted_us: float


class Pool:
    """Keeps the best of every batch. Entries are numbered in the order in which they came."""

    def __init__(self, case: Case, model: CostModel, same_key: bool = False) -> None:
        self.case, self.model = case, model
        self.samplers = [Sampler(layout) for layout in case.layouts]
        if same_key:
            self.samplers = [sampler for sampler in self.samplers if self._key(sampler) == case.rule.key]
        self.layout: Array = np.zeros(0, np.int64)
        self.predicted_us: Array = np.zeros(0)
        self.traits: Array = np.zeros((0, 0))  # what the prediction is made of
        self.points: list[Points] = []
        self._latest: tuple[Candidate, Tiling] | None = None

    def _key(self, sampler: Sampler) -> int:
        return self.case.launch(sampler.layout.template, sampler.knobs(sampler.every(0, 1)[:, 0])).key

    def add(self, layout: int, points: Points, keep: int = _KEPT_PER_BATCH, below_us: float = np.inf) -> None:
        """Score a batch. Candidates of a layout with the very same prediction are one tiling, or as good as."""
        sampler = self.samplers[layout]
        scores = self.model.score(self.case, sampler.layout.template, sampler.knobs(points))
        times, first = np.unique(scores.time_us * (1 + _STEP_PENALTY * scores.steps), return_index=True)
        known, times = np.sort(np.append(self.predicted_us[self.layout == layout], np.inf)), times[times < below_us]
        new = np.flatnonzero(known[known.searchsorted(times)] != times)
        if len(new) > keep:  # the best, and a thinning sample of the rest, in case the model is wrong about them
            new = new[
                np.unique(np.append(np.arange(keep // 2), np.geomspace(keep // 2, len(new) - 1, keep // 2).astype(int)))
            ]
        times, chosen = times[new], first[new]
        sizes = np.log([scores.blocks[chosen], scores.steps[chosen] / scores.blocks[chosen]]).T
        traits = np.hstack([scores.terms_us[chosen] / times[:, None], sizes])
        self.layout = np.append(self.layout, np.full(len(chosen), layout))
        self.predicted_us = np.append(self.predicted_us, times)
        self.traits = np.vstack([self.traits, traits]) if self.points else traits
        self.points += list(points.T[chosen])

    def adapted(self, hints: Iterable[Hint]) -> dict[int, Points]:
        """By layout: the knobs of other shapes, or of the rule, brought into this space."""
        found: dict[int, Points] = {}
        for hint in hints:
            for layout, sampler in enumerate(self.samplers):
                points = sampler.adapt(hint.template, hint.knobs, hint.extents)
                if points is not None:
                    found[layout] = np.hstack([found[layout], points]) if layout in found else points
        return found

    def vary(self, rng: np.random.Generator, parents: Sequence[int] | Array, count: int) -> None:
        """Score `count` neighbours of some entries, shared among their layouts."""
        layouts = self.layout[parents]
        for layout in dict.fromkeys(layouts.tolist()):
            own = np.array([self.points[entry] for entry in np.asarray(parents)[layouts == layout]]).T
            self.add(layout, self.samplers[layout].vary(rng, own, max(48, count * own.shape[1] // len(layouts))))

    def add_variants(self, rng: np.random.Generator, parents: Sequence[int], count: int) -> None:
        """Score some entries and their neighbours in the variants of their layouts."""
        for layout, sampler in enumerate(self.samplers):
            usual = sampler.layout.variant_of
            if own := [self.points[entry] for entry in parents if self.samplers[self.layout[entry]].layout is usual]:
                points = np.array(own).T
                more = sampler.every() if sampler.size <= count else sampler.vary(rng, points, count)
                self.add(layout, np.hstack([points, more]))

    def candidate(self, entry: int) -> Candidate:
        return Candidate(int(self.layout[entry]), tuple(self.points[entry].tolist()), float(self.predicted_us[entry]))

    def tiling(self, candidate: Candidate) -> Tiling:
        if self._latest is None or self._latest[0] != candidate:  # a proposal is asked for several times in a row
            sampler = self.samplers[candidate.layout]
            self._latest = (
                candidate,
                self.case.tiling(sampler.layout.template, sampler.knobs(np.array(candidate.point))),
            )
        return self._latest[1]

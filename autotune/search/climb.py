"""Propose trials where there is no cost model: walk along one knob at a time, and then move two knobs together.

Most changes to a host's constants make its kernel wrong, and some wrong kernels are fast. So a point becomes the one to
walk from only once it has been run on data.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import combinations, product

import numpy as np

from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from .choose import may_lead
from .space import Point
from .study import TilingStudy

Values = tuple[int, ...]
Walk = Generator[Point, None, None]

_STEP = 0.003  # a smaller gain is not worth a run on data
_PATIENCE = 2  # slower tilings in a row that end a walk
_FUTILE = 4  # as do this many in a row that cannot run
_MOST_ROUNDS, _MOST_PAIRS = 4, 10


def climb(study: TilingStudy) -> Iterator[Point]:
    """Each point must have had its trial before the next is asked for."""
    for layout in range(len(study.space.lattices)):
        yield from _Climb(study, layout).run()


class _Climb:
    def __init__(self, study: TilingStudy, layout: int) -> None:
        self._study, self._layout, self._lattice = study, layout, study.space.lattices[layout]
        self._tilings: dict[Values, Tiling | None] = {}
        self._refused: set[Tiling] = set()
        self._live: set[int] = set()  # the knobs that have been seen to change the tiling
        self._here: Values = self._values_of(study.case.rule)
        self._best_us = np.inf

    def run(self) -> Walk:
        yield from self._try(self._here)
        own = self._lattice.layout.template
        self._advance(
            [self._here, *(self._values_of(each) for each in self._study.finalists.ranked() if each.template == own)]
        )
        for number in range(_MOST_ROUNDS):
            before = self._here
            for knob in sorted(self._live) if number else range(len(self._here)):
                start = self._here
                yield from self._search_along(knob)
                if knob and self._here != start:  # the first knob is the cores, whose best count moves with any other
                    yield from self._search_along(0)
            if number or self._here == before:
                yield from self._in_pairs()
            if self._here == before:
                return

    def _search_along(self, knob: int) -> Walk:
        """In doublings, and then value by value."""
        yield from self._along(knob, self._doublings(knob), _FUTILE)
        if knob in self._live:
            yield from self._along(knob, self._lattice.values[knob].tolist(), 3 * _FUTILE)

    def _along(self, knob: int, ladder: list[int], most_futile: int) -> Walk:
        """Up and down from the present value, for as long as that may pay."""
        value, tried = self._here[knob], []
        for side in ([each for each in ladder if each > value], [each for each in reversed(ladder) if each < value]):
            seen, slower, futile, least_us = {self._tiling(self._here)}, 0, 0, self._best_us
            for values in (self._with({knob: each}) for each in side):
                tiling = self._tiling(values)
                if tiling is not None and tiling in seen:
                    continue
                seen.add(tiling)
                self._live.add(knob)
                yield from self._try(values)
                tried.append(values)
                time_us = self._time_us(values)
                futile = futile + 1 if time_us == np.inf else 0
                slower = 0 if time_us < least_us else slower + (time_us < np.inf)
                least_us = min(least_us, time_us)
                if slower >= _PATIENCE or futile >= most_futile:
                    break
        self._advance(tried)

    def _in_pairs(self) -> Walk:
        """More cores often need fewer tiles each, and a larger tile fewer buffers."""
        tried = []
        for pair in list(combinations(sorted(self._live), 2))[:_MOST_PAIRS]:
            for scales in product((2, 0.5), repeat=2):
                tried.append(self._with({knob: self._here[knob] * scale for knob, scale in zip(pair, scales)}))
                yield from self._try(tried[-1])
        self._advance(tried)

    def _try(self, values: Values) -> Walk:
        tiling = self._tiling(values)
        if tiling is not None and tiling not in self._study.finalists.times_us:
            yield Point(self._layout, values)

    def _advance(self, tried: Iterable[Values]) -> None:
        """Move to the fastest of these that is a clear gain and could be the winner."""
        for values in sorted(tried, key=self._time_us):
            tiling = self._tiling(values)
            if tiling is None or self._time_us(values) >= self._best_us * (1 - _STEP):
                return
            if tiling not in self._refused and may_lead(tiling, self._study.finalists, self._study.options):
                self._here, self._best_us = values, self._time_us(values)
                return
            self._refused.add(tiling)

    def _doublings(self, knob: int) -> list[int]:
        values = self._lattice.values[knob]
        scaled = max(1, self._here[knob]) * 2.0 ** np.arange(-12, 13)
        return sorted({int(values[abs(values - each).argmin()]) for each in scaled})

    def _with(self, changes: dict[int, float]) -> Values:
        return self._lattice.nearest_point([int(changes.get(knob, value)) for knob, value in enumerate(self._here)])

    def _values_of(self, tiling: Tiling) -> Values:
        knobs = {**self._study.case.default_knobs, **tiling.knobs}
        return self._lattice.nearest_point([knobs.get(knob.name, 0) for knob in self._lattice.layout.knobs])

    def _tiling(self, values: Values) -> Tiling | None:
        """None where the host refuses."""
        if values not in self._tilings:
            try:
                self._tilings[values] = self._study.space.tiling(Point(self._layout, values))
            except ProblemError:
                self._tilings[values] = None
        return self._tilings[values]

    def _time_us(self, values: Values) -> float:
        tiling = self._tiling(values)
        return np.inf if tiling is None else self._study.finalists.times_us.get(tiling, np.inf)

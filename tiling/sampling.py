"""Draw and vary batches of candidates in a layout, favouring the values at which tilings tend to be good.

A batch is an integer array with a row per knob and a column per candidate.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .space import CORES, Knob, Knobs, Layout

Points = NDArray[np.int64]
_FEW = 160  # a knob with no more values than this needs no landmarks
_ADJACENT, _EVEN_SHARES = 9, 12  # how many of each a line takes


def _snap(ladder: Points, values: Points) -> Points:
    """The position of the first rung at or above each value."""
    return np.minimum(ladder.searchsorted(values), len(ladder) - 1)


def _around(ladder: Points, value: int, count: int) -> Points:
    start = max(0, min(int(ladder.searchsorted(value)) - count // 2, len(ladder) - count))
    return ladder[start : start + count]


def _with_aligned(knob: Knob, sizes: Points) -> Points:
    return np.concatenate([sizes, -(-sizes // knob.align) * knob.align])


def _landmarks(knob: Knob, every: Points) -> Points:
    """Sizes that cut the extent evenly, those sizes aligned, and a geometric ladder between them."""
    if len(every) <= _FEW:
        return every
    marks = np.geomspace(every[0], every[-1], 48).astype(np.int64)
    if knob.extent:
        fewest = -(-knob.extent // int(every[-1]))
        pieces = np.concatenate([np.arange(fewest, fewest + 1200), knob.extent // marks + 1])
        marks = np.concatenate([marks, -(-knob.extent // pieces)])
    return np.unique(every[_snap(every, _with_aligned(knob, marks))])


class Lattice:
    """The points of one layout."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.values = [_array(knob.values) for knob in layout.knobs]
        self.size = math.prod(map(len, self.values))

    @cached_property
    def landmarks(self) -> list[Points]:
        return [_landmarks(knob, every) for knob, every in zip(self.layout.knobs, self.values)]

    def knobs(self, points: Points) -> Knobs:
        """The knobs of a batch, or as plain ints those of a single point."""
        rows = points.tolist() if points.ndim == 1 else points
        return self.layout.fixed | {knob.name: row for knob, row in zip(self.layout.knobs, rows)}

    def nearest(self, points: Points) -> Points:
        """A batch with each knob at the first of its values that is not below the given one."""
        return np.array([values[_snap(values, row)] for values, row in zip(self.values, points)])

    def nearest_point(self, point: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.nearest(np.array(point)).tolist())

    def every(self, start: int = 0, stop: int | None = None) -> Points:
        """The candidates numbered `start` to `stop`."""
        places = np.unravel_index(np.arange(start, min(stop or self.size, self.size)), [*map(len, self.values)])
        return np.array([values[place] for values, place in zip(self.values, places)])

    def draw(self, rng: np.random.Generator, count: int) -> Points:
        """Up to `count` candidates, spread on a log scale and leaning to large tiles and many cores."""
        if self.size <= count:
            return self.every()
        rows = []
        for knob, marks in zip(self.layout.knobs, self.landmarks):
            if len(marks) <= 4:
                rows.append(marks[rng.integers(len(marks), size=count)])
                continue
            height = np.sqrt(rng.random(count)) * (1.05 if knob.extent else 1.25)
            low = max(1, int(marks[0])) - 0.5
            rows.append(marks[_snap(marks, (low * (marks[-1] / low) ** height + 0.5).astype(np.int64))])
        return np.array(rows)

    def vary(self, rng: np.random.Generator, parents: Points, count: int) -> Points:
        """Children of `parents`, mostly near them: each knob moves by a log-uniform number of rungs, or stays."""
        points = parents[:, np.arange(count) % parents.shape[1]]
        moving = rng.random(points.shape) < 1.5 / max(2, sum(len(values) > 1 for values in self.values))
        for row, moves, marks, every in zip(points, moving, self.landmarks, self.values):
            for ladder, chosen in ((marks, moves), (every, moves & (rng.random(count) < 0.15))):
                reach = (len(ladder) ** rng.random(count) + 0.3).astype(np.int64)
                sign = 2 * rng.integers(2, size=count) - 1
                place = np.minimum(np.maximum(_snap(ladder, row) + sign * reach, 0), len(ladder) - 1)
                row[:] = np.where(chosen, ladder[place], row)
                if len(marks) == len(every):
                    break
        return points

    def lines(self, point: Points, most: int) -> Points:
        """The candidates that differ from a point in one knob, which takes the `most` landmarks nearest its value.

        It takes the very nearest values too: an odd stride can spare the bank conflicts of the round one beside it.
        And it takes the sizes that give every core as many pieces, which are narrow valleys that lie far apart.
        """
        batches, used_cores = [], self.knobs(point).get(CORES, 1)
        for row, (knob, marks, every) in enumerate(zip(self.layout.knobs, self.landmarks, self.values)):
            values = np.union1d(_around(marks, point[row], most), _around(every, point[row], _ADJACENT))
            if knob.extent:
                sizes = -(-knob.extent // (used_cores * np.arange(1, _EVEN_SHARES + 1)))
                values = np.union1d(values, every[_snap(every, _with_aligned(knob, sizes))])
            batch = point[:, None].repeat(len(values), axis=1)
            batch[row] = values
            batches.append(batch)
        return np.hstack(batches)

    def trade(self, rng: np.random.Generator, parents: Points, count: int) -> Points:
        """Children in which one piece size grows as another shrinks, so that the tile stays about as large."""
        sizes = [row for row, knob in enumerate(self.layout.knobs) if knob.extent and len(knob.values) > 1]
        if len(sizes) < 2:
            return parents
        points, every = parents[:, np.arange(count) % parents.shape[1]], np.arange(count)
        pair = rng.permuted(np.array(sizes)[:, None].repeat(count, axis=1), axis=0)[:2]
        ratio, scaled = np.exp(rng.normal(0, 0.7, count)), points.astype(np.float64)
        scaled[pair[0], every] *= ratio
        scaled[pair[1], every] *= np.exp(rng.normal(0, 0.12, count)) / ratio
        for row in sizes:
            marks = self.landmarks[row]
            points[row] = np.where(scaled[row] == points[row], points[row], marks[_snap(marks, scaled[row] - 0.5)])
        return points

    def adapt(self, template: str, knobs: Mapping[str, int], extents: Mapping[str, int]) -> Points | None:
        """Bring another shape's knobs here: as they are, and resized to cut each extent into as many pieces."""
        layout = self.layout
        if template != layout.template or any(knobs.get(name) != value for name, value in layout.fixed.items()):
            return None
        rows = []
        for knob, every in zip(layout.knobs, self.values):
            value = knobs.get(knob.name, int(every[-1]))
            resized = value
            if knob.extent and value and knob.name in extents:
                resized = -(-knob.extent // -(-extents[knob.name] // value))
            aligned = -(-resized // knob.align) * knob.align
            rows.append(every[_snap(every, np.array([value, resized, aligned]))])
        return np.array(rows)


def _array(values: Sequence[int]) -> Points:
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    return np.array(values, np.int64)

"""A space as Optuna sees it: a categorical `layout`, and an integer for each knob, under the knob's own name.

A knob has one range in the whole study, which spans its values in every layout, because Optuna's samplers and plots
leave out a parameter whose range changes. A value that a layout lacks stands for the next larger one that it has.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from optuna import Trial
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from ...tiling.operator import Tiling
from ...tiling.space import Knob
from .space import Point, Space

LAYOUT = "layout"


class Parameters:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._labels: list[str] = []
        seen, knobs = Counter[str](), dict[str, list[Knob]]()
        for layout in (lattice.layout for lattice in space.lattices):
            label = " ".join([layout.template, *(f"{name}={value}" for name, value in layout.fixed.items())])
            seen[label] += 1
            self._labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
            for knob in layout.knobs:
                knobs.setdefault(knob.name, []).append(knob)
        self._ranges = {name: _range(alike) for name, alike in knobs.items()}

    @property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {LAYOUT: CategoricalDistribution(self._labels), **self._ranges}

    def suggest(self, trial: Trial) -> Point:
        label = trial.suggest_categorical(LAYOUT, self._labels)
        knobs = self._space.lattices[self._labels.index(label)].layout.knobs
        return self.point({LAYOUT: label} | {knob.name: self._suggest_knob(trial, knob.name) for knob in knobs})

    def suggest_fixed(self, trial: Trial, params: Mapping[str, Any]) -> None:
        """Enter the parameters that a trial was enqueued with, and sample no others."""
        for name in params:
            if name == LAYOUT:
                trial.suggest_categorical(LAYOUT, self._labels)
            else:
                self._suggest_knob(trial, name)

    def point(self, params: Mapping[str, Any]) -> Point:
        layout = self._labels.index(params[LAYOUT])
        lattice = self._space.lattices[layout]
        return Point(layout, lattice.nearest_point([params[knob.name] for knob in lattice.layout.knobs]))

    def of_point(self, point: Point) -> dict[str, Any]:
        knobs = self._space.lattices[point.layout].layout.knobs
        return {LAYOUT: self._labels[point.layout]} | {knob.name: value for knob, value in zip(knobs, point.values)}

    def of_tiling(self, tiling: Tiling) -> dict[str, Any]:
        """As many of its knobs as lie within the study's ranges: the vendor's rule can stray outside them."""
        for place, layout in self._space.layouts_of(tiling):
            values = {knob.name: tiling.knobs.get(knob.name, -1) for knob in layout.knobs}
            within = {
                name: at for name, at in values.items() if self._ranges[name].low <= at <= self._ranges[name].high
            }
            return {LAYOUT: self._labels[place]} | within
        return {}

    def _suggest_knob(self, trial: Trial, name: str) -> int:
        span = self._ranges[name]
        return trial.suggest_int(name, span.low, span.high, log=span.log)


def _range(knobs: list[Knob]) -> IntDistribution:
    """Sizes of pieces are searched on a logarithmic scale."""
    low, high = min(knob.values[0] for knob in knobs), max(knob.values[-1] for knob in knobs)
    return IntDistribution(int(low), int(high), log=low > 0 and any(knob.extent for knob in knobs))

"""The tilings that differ from the winner in one knob."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ....costmodel.model import CostModel
from ....tiling.case import Case
from ....tiling.errors import ProblemError
from ....tiling.operator import Tiling
from ....tiling.sampling import Lattice, Points
from ....tiling.space import Knob, Knobs
from ...options import Options
from ...search.space import Space

# Values spread along a knob, besides the winner and its two neighbours. Without a cost model each is dearer to make.
_SAMPLES, _SAMPLES_WITHOUT_MODEL = 12, 5
_FARTHEST = 4  # times the winner's predicted time, or else its value: beyond it a tiling can be slow to simulate


class Changed(NamedTuple):
    value: int
    tiling: Tiling
    predicted_us: float | None


def slices(case: Case, winner: Tiling, model: CostModel | None) -> dict[str, list[Changed]]:
    """By knob, in ascending order, whatever limits the search was under. Only a `model` screens out illegal tilings."""
    space = Space(case, Options(), for_measuring=True)
    own = [space.lattices[place] for place, _ in space.layouts_of(winner)]
    if not own or not winner.knobs:
        return {}
    lattice = max(own, key=lambda each: (len(each.layout.fixed), each.size))
    wanted = {name: list(_across_layouts(space, lattice, name, winner)) for name in lattice.layout.fixed}
    for knob, marks in zip(lattice.layout.knobs, lattice.landmarks):
        if knob.name in winner.knobs:
            wanted[knob.name] = [{**winner.knobs, knob.name: at} for at in _values(case, winner, knob, marks, model)]

    def made(name: str) -> Iterator[Changed]:
        for knobs in sorted(wanted[name], key=lambda knobs: int(knobs[name])):
            predicted_us = float(model.score(case, winner.template, knobs).time_us[0]) if model else None
            if predicted_us != np.inf:
                with suppress(ProblemError):  # a compiled host function may refuse a value
                    yield Changed(int(knobs[name]), case.tiling(winner.template, knobs), predicted_us)

    return {name: list(made(name)) for name in wanted}


def _values(case: Case, winner: Tiling, knob: Knob, marks: Points, model: CostModel | None) -> list[int]:
    values = np.union1d(marks, [winner.knobs[knob.name]])
    own = int(values.searchsorted(winner.knobs[knob.name]))
    kept = [own - 1, own, own + 1]
    if model:
        predicted_us = model.score(case, winner.template, {**winner.knobs, knob.name: values}).time_us
        near = predicted_us < _FARTHEST * min(predicted_us[own], _FARTHEST * predicted_us.min())
        kept.append(int(predicted_us.argmin()))
    else:
        near = (values * _FARTHEST >= values[own]) & (values <= _FARTHEST * max(1, values[own]))
    shown, most = np.flatnonzero(near), _SAMPLES if model else _SAMPLES_WITHOUT_MODEL
    if len(shown) > most:
        spaced = np.geomspace if knob.extent and values[shown[0]] else np.linspace
        spread = shown[values[shown].searchsorted(spaced(values[shown[0]], values[shown[-1]], most).round())]
        shown = np.intersect1d(shown, [*spread, *kept])
    return list(map(int, values[shown]))


def _across_layouts(space: Space, own: Lattice, name: str, winner: Tiling) -> Iterator[Knobs]:
    """A knob that chooses a layout: the other knobs take the nearest values that the other layout has."""
    yield dict(winner.knobs)
    seen = {own.layout.fixed[name]}
    for lattice in space.lattices:
        layout = lattice.layout
        if layout.template != winner.template or name not in layout.fixed or layout.fixed[name] in seen:
            continue
        if layout.fixed == own.layout.fixed | {name: layout.fixed[name]}:
            seen.add(layout.fixed[name])
            near = lattice.nearest_point([winner.knobs.get(knob.name, knob.values[-1]) for knob in layout.knobs])
            yield lattice.knobs(np.array(near))

"""The tilings that differ from the winner in one knob."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....costmodel.model import CostModel
from ....tiling.case import Case
from ....tiling.operator import Tiling
from ....tiling.sampling import Lattice
from ....tiling.space import Knob, Knobs
from ...options import Options
from ...search.space import Space

_SAMPLES = 12  # spread along a knob; the winner, its two neighbours and the best prediction come on top
_SLOWEST = 4  # times the winner's prediction: beyond it a tiling says nothing, and can be slow to simulate


class Changed(NamedTuple):
    value: int
    tiling: Tiling
    predicted_us: float


def slices(case: Case, winner: Tiling, model: CostModel) -> dict[str, list[Changed]]:
    """By knob, in ascending order, whatever limits the search was under. Illegal tilings are left out."""
    space = Space(case, Options(), for_measuring=True)
    found: dict[str, list[Changed]] = {}
    own = [space.lattices[place] for place, _ in space.layouts_of(winner)]
    if not own or not winner.knobs:
        return found
    lattice = max(own, key=lambda each: (len(each.layout.fixed), each.size))
    for name in lattice.layout.fixed:
        found[name] = sorted(_across_layouts(space, lattice, name, winner, model), key=lambda each: each.value)
    for knob, marks in zip(lattice.layout.knobs, lattice.landmarks):
        if knob.name in winner.knobs:
            found[knob.name] = _along(case, winner, knob, marks.tolist(), model)
    return {name: changed for name, changed in found.items() if len(changed) > 1}


def _along(case: Case, winner: Tiling, knob: Knob, marks: list[int], model: CostModel) -> list[Changed]:
    values = np.union1d(marks, [winner.knobs[knob.name]])
    predicted_us = model.score(case, winner.template, {**winner.knobs, knob.name: values}).time_us
    own = int(values.searchsorted(winner.knobs[knob.name]))
    shown = np.flatnonzero(predicted_us < _SLOWEST * min(predicted_us[own], _SLOWEST * predicted_us.min()))
    if len(shown) > _SAMPLES:
        spaced = np.geomspace if knob.extent and values[shown[0]] else np.linspace
        spread = shown[values[shown].searchsorted(spaced(values[shown[0]], values[shown[-1]], _SAMPLES).round())]
        shown = np.intersect1d(shown, [*spread, own - 1, own, own + 1, predicted_us.argmin()])
    return [
        Changed(value, case.tiling(winner.template, {**winner.knobs, knob.name: value}), us)
        for value, us in zip(values[shown].tolist(), predicted_us[shown].tolist())
    ]


def _across_layouts(space: Space, own: Lattice, name: str, winner: Tiling, model: CostModel) -> Iterator[Changed]:
    """A knob that chooses a layout: the other knobs take the nearest values that the other layout has."""
    fixed, seen = own.layout.fixed, set()
    for lattice in (own, *space.lattices):
        layout = lattice.layout
        value = layout.fixed.get(name)
        if (
            value is None
            or value in seen
            or (layout.template, layout.fixed) != (winner.template, fixed | {name: value})
        ):
            continue
        seen.add(value)
        near = lattice.nearest_point([winner.knobs.get(knob.name, knob.values[-1]) for knob in layout.knobs])
        knobs: Knobs = dict(winner.knobs) if lattice is own else lattice.knobs(np.array(near))
        if (predicted_us := float(model.score(space.case, layout.template, knobs).time_us[0])) < np.inf:
            yield Changed(value, space.case.tiling(layout.template, knobs), predicted_us)

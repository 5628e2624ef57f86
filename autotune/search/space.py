"""The tilings that a search may try: an operator's layouts, narrowed by the user's limits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.sampling import Lattice, Points
from ...tiling.space import CORES, Knob, Layout
from ..evaluate import MAX_REPLAY_BYTES, evaluator
from ..options import Options
from ..records import Hint


class Point(NamedTuple):
    layout: int  # its place in `Space.lattices`
    values: tuple[int, ...]  # of that layout's knobs


class Space:
    def __init__(self, case: Case, options: Options, for_measuring: bool = False) -> None:
        """`for_measuring` adds the layouts that only a device can judge."""
        self.case, self.options = case, options
        every = [] if options.cores_only and not options.pins else case.layouts  # finding them may compile a host
        layouts = [layout for layout in every if for_measuring or not layout.for_measuring]
        _check_pins(case, layouts, options)
        searched = [] if options.cores_only else layouts  # the study then tries each of `Case.core_limits`
        kept = [(layout, narrow) for layout in searched if (narrow := self._narrowed(layout))]
        self.lattices = [Lattice(narrow) for _, narrow in kept]
        places = {id(layout): place for place, (layout, _) in enumerate(kept)}
        # For each layout, the one that it is a variant of. A variant whose base the limits removed stands alone.
        self.bases = [places.get(id(layout.variant_of)) for layout, _ in kept]
        self.template_numbers = np.unique([layout.template for layout, _ in kept], return_inverse=True)[1]

    @property
    def size(self) -> int:
        return sum(lattice.size for lattice in self.lattices)

    def tiling(self, point: Point) -> Tiling:
        lattice = self.lattices[point.layout]
        return self.case.tiling(lattice.layout.template, lattice.knobs(np.array(point.values)))

    def locate(self, tiling: Tiling) -> Point | None:
        """The point that has a tiling's knobs and gives that tiling, if there is one."""
        for place, layout in self.layouts_of(tiling):
            if all(tiling.knobs.get(knob.name, -1) in knob.values for knob in layout.knobs):
                point = Point(place, tuple(tiling.knobs[knob.name] for knob in layout.knobs))
                if self.tiling(point) == tiling:
                    return point
        return None

    def layouts_of(self, tiling: Tiling) -> Iterator[tuple[int, Layout]]:
        for place, lattice in enumerate(self.lattices):
            if _holds(lattice.layout, tiling):
                yield place, lattice.layout

    def adapted(self, hints: Iterable[Hint]) -> dict[int, Points]:
        """By layout: the knobs of other shapes, or of the rule, brought into this space."""
        found: dict[int, Points] = {}
        for hint in hints:
            for place, lattice in enumerate(self.lattices):
                points = lattice.adapt(hint.template, hint.knobs, hint.extents)
                if points is not None:
                    found[place] = np.hstack([found[place], points]) if place in found else points
        return found

    def unvaried(self, hints: Iterable[Hint]) -> list[Point]:
        """The knobs of other shapes as they are, or as nearly as this space has them."""
        batches = (batch for hint in hints for batch in self.adapted([hint]).items())
        return [*dict.fromkeys(Point(layout, tuple(points[:, 0].tolist())) for layout, points in batches)]

    def _narrowed(self, layout: Layout) -> Layout | None:
        """Only what a layout or a knob decides is settled here. `Options.admits` has the last word on a tiling."""
        options = self.options
        if options.same_key and self.case.template(layout.template).keys:
            first = layout.fixed | {knob.name: knob.values[0] for knob in layout.knobs}
            if self.case.launch(layout.template, first).key != self.case.rule.key:
                return None
        if not all(value in _values(layout, name) for name, value in options.pins.items()):
            return None
        if not options.pins and options.max_cores is None:
            return layout
        return replace(layout, knobs=tuple(map(self._narrowed_knob, layout.knobs)))

    def _narrowed_knob(self, knob: Knob) -> Knob:
        if knob.name in self.options.pins:
            return replace(knob, values=(self.options.pins[knob.name],))
        if knob.name == CORES and (most := self.options.max_cores):
            return replace(knob, values=[value for value in knob.values if value <= most] or knob.values[:1])
        return knob


def violation_of_offer(space: Space, tiling: Tiling) -> str | None:
    """A user's tiling that is no point of the space can be wrong in ways that only a replay on data shows."""
    if space.locate(tiling) or space.case.form.always_replayed:  # the latter is replayed before it can win
        return evaluator(space.case).violation(tiling)
    if space.case.form.replay_bytes > MAX_REPLAY_BYTES:
        return "the search could not have made it, and it is too large to replay on data"
    return evaluator(space.case).violation(tiling, "data")


def needs_measuring(case: Case, tiling: Tiling) -> bool:
    """Whether a tiling lies where the simulator cannot be trusted to rank it against the rule."""
    if tiling == case.rule or case.form.always_replayed or not any(layout.for_measuring for layout in case.layouts):
        return False
    return not any(_holds(layout, tiling) for layout in case.layouts if not layout.for_measuring)


def _holds(layout: Layout, tiling: Tiling) -> bool:
    return layout.template == tiling.template and layout.fixed.items() <= tiling.knobs.items()


def _values(layout: Layout, name: str) -> Iterable[int]:
    """Those that a knob can have in a layout."""
    if name in layout.fixed:
        return (layout.fixed[name],)
    return next((knob.values for knob in layout.knobs if knob.name == name), ())


def _check_pins(case: Case, layouts: list[Layout], options: Options) -> None:
    for name, value in options.pins.items():
        ladders = [values for layout in layouts if (values := _values(layout, name))]
        if not ladders:
            known = {each for layout in layouts for each in (*layout.fixed, *(knob.name for knob in layout.knobs))}
            raise ProblemError(
                f"{case.operator.name} has no knob {name!r} to pin here; it has {', '.join(sorted(known)) or 'none'}"
            )
        if not any(value in values for values in ladders):
            nearest = sorted(sorted({at for values in ladders for at in values}, key=lambda at: abs(at - value))[:2])
            raise ProblemError(f"{name} cannot be {value} here; the nearest is {' or '.join(map(str, nearest))}")

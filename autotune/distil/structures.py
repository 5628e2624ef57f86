"""Follow one layout across a family: what each knob cuts, and how far it may go, as formulas of the variables.

The formulas are read off the layouts of sampled shapes, so an operator need describe nothing for it.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from ...tiling.case import Case
from ...tiling.space import Knob, Layout
from ..families.family import Family, Values
from ..families.formula import Formula, combine, evaluate

_FEW = 8  # a knob that never has this many values is a choice among them
_MOST_FACTORS = 3


class Outline(NamedTuple):
    """What tells a layout from the others of its shape, and finds it again at another shape."""

    template: str
    fixed: tuple[tuple[str, int], ...]
    knobs: tuple[str, ...]

    @classmethod
    def of(cls, layout: Layout) -> "Outline":
        return cls(layout.template, tuple(layout.fixed.items()), tuple(knob.name for knob in layout.knobs))


class Domain(NamedTuple):
    """One knob. It is either a number from `least` to `most`, or one of `choices`."""

    name: str
    choices: tuple[Formula, ...] = ()  # each was a value of the knob at every sampled shape
    extent: Formula | None = None
    ceilings: tuple[Formula, ...] = ()  # what else it stays under
    least: int = 1
    most: int = 1
    step: int = 1
    align: int = 1


class Structure(NamedTuple):
    outline: Outline
    domains: tuple[Domain, ...]


def layouts_of(case: Case, template: str) -> list[Layout]:
    """Those in which the simulator may pick a winner."""
    every = case.template(template).layouts(case.form, case.platform)
    return [layout for layout in every if layout and not layout.for_measuring]


def holds_knobs(layout: Layout, knobs: Mapping[str, int]) -> bool:
    return (
        len(knobs) == len(layout.fixed) + len(layout.knobs)
        and layout.fixed.items() <= knobs.items()
        and all(knobs.get(knob.name, -1) in knob.values for knob in layout.knobs)
    )


def products(family: Family) -> list[Formula]:
    """The variables, their products, and the product of all of them. One that a shape repeats may be squared."""
    names = list(family.sweeps)
    factors = [name for name in names for _ in range(1 + any(shape.count(name) > 1 for shape in family.shapes))]
    groups = (group for count in range(1, _MOST_FACTORS + 1) for group in itertools.combinations(factors, count))
    return [_product(group) for group in dict.fromkeys([*groups, tuple(names)])]


def _product(names: Sequence[Formula]) -> Formula:
    return reduce(lambda left, right: combine("*", left, right), names)


def infer(
    family: Family, outline: Outline, cases: Sequence[tuple[Values, Case]], pins: Mapping[str, int]
) -> Structure | None:
    """None if some knob has no value that suits every shape."""
    seen = [
        (values, layout)
        for values, case in cases
        for layout in layouts_of(case, outline.template)
        if Outline.of(layout) == outline
    ]
    shapes, sizes, domains = [values for values, _ in seen], products(family), []
    for place, name in enumerate(outline.knobs):
        knobs = [layout.knobs[place] for _, layout in seen]
        if name in pins:
            domains.append(Domain(name, (pins[name],)))
        elif _is_ladder(knobs):
            domains.append(_ladder(knobs, shapes, sizes))
        elif choices := _choices(knobs, shapes, sizes):
            domains.append(Domain(name, choices))
        else:
            return None
    return Structure(outline, tuple(domains))


def _is_ladder(knobs: Sequence[Knob]) -> bool:
    """Whether the values rise by even steps from the same start at every shape."""
    longest = max((knob.values for knob in knobs), key=len)
    start = list(longest[:_FEW])
    even = len(start) > 1 and start == list(range(start[0], start[-1] + 1, start[1] - start[0]))
    alike = all(list(knob.values[:_FEW]) == start[: len(knob.values)] for knob in knobs)
    varies = any(len(knob.values) != len(longest) for knob in knobs)
    return even and alike and start[0] > 0 and (len(longest) >= _FEW or (varies and isinstance(longest, range)))


def _choices(knobs: Sequence[Knob], shapes: Sequence[Values], sizes: Sequence[Formula]) -> tuple[Formula, ...]:
    ends = (_multiple([knob.values[-1] for knob in knobs], shapes, sizes), *sizes)
    options = dict.fromkeys([*min((knob.values for knob in knobs), key=len), *filter(None, ends)])
    return tuple(
        option for option in options if all(evaluate(option, at) in knob.values for knob, at in zip(knobs, shapes))
    )


def _ladder(knobs: Sequence[Knob], shapes: Sequence[Values], sizes: Sequence[Formula]) -> Domain:
    longest, tops = max((knob.values for knob in knobs), key=len), [knob.values[-1] for knob in knobs]
    step, extent = longest[1] - longest[0], _multiple([knob.extent or 0 for knob in knobs], shapes, sizes)
    ceilings: list[Formula] = []
    unexplained = {place for place, top in enumerate(tops) if top < max(tops)}
    for ceiling in _possible_ceilings(extent, step, tops, shapes, sizes):
        heights = [evaluate(ceiling, at) for at in shapes]
        met = {place for place in unexplained if heights[place] == tops[place]}
        if all(map(int.__ge__, heights, tops)) and len({tops[place] for place in met}) > (ceiling != extent):
            ceilings.append(ceiling)
            unexplained -= met
    align = math.lcm(step, max(knob.align for knob in knobs))
    return Domain(knobs[0].name, (), extent, tuple(ceilings), longest[0], max(tops), step, align)


def _possible_ceilings(
    extent: Formula | None, step: int, tops: Sequence[int], shapes: Sequence[Values], sizes: Sequence[Formula]
) -> Iterator[Formula]:
    if extent is not None:
        yield combine("up", extent, step)
        yield from (combine("max", step, less) for less in (combine("down", extent, step), combine("-", extent, 1)))
    for size in sizes:
        lengths = [evaluate(size, at) for at in shapes]
        yield combine("up", combine("*", max(1, *map(int.__floordiv__, tops, lengths)), size), step)
        room = combine("/", max(map(int.__mul__, tops, lengths)), size)  # a buffer, shared out among `size` rows
        yield combine("max", step, combine("down", room, step))


def _multiple(numbers: Sequence[int], shapes: Sequence[Values], sizes: Sequence[Formula]) -> Formula | None:
    """A constant, or a fraction of one of the sizes, that gives these numbers."""
    for size in (1, *sizes) if all(numbers) else ():
        place = numbers.index(max(numbers))
        number, length = numbers[place], evaluate(size, shapes[place])
        common = math.gcd(number, length)
        for formula in (
            combine("cdiv", combine("*", number // common, size), length // common),
            combine("cdiv", size, max(1, round(length / number))),
        ):
            if all(evaluate(formula, at) == wanted for at, wanted in zip(shapes, numbers)):
                return formula
    return None

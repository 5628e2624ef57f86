"""Find the families among plain problems, such as those of a profile or of a host's log of misses."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ...tiling.case import Case
from ...tiling.errors import ProblemError
from .family import Family

LEAST_SIZES = 4  # of a family that is worth showing to a user who did not ask for one
_NAMES = "nmkjihgfedcba"
_FEW_WIDTHS, _FEW_INNER_SIZES = 8, 3  # an axis with no more sizes than this is taken for a constant of the model
_MOST_TOKENS = 4096  # the end of a range that is only guessed


def find_families(cases: Sequence[Case]) -> list[Family | Case]:
    """The families to distil. An operator that the header cannot serve has no use for a rule, and so has none."""
    homes = iter(families_among([case for case in cases if _takes_rules(case)]))
    return [next(homes) if _takes_rules(case) else case for case in cases]


def over_tokens(case: Case) -> Family | None:
    """A guess at a lone problem's family: its first axis counts tokens, as does any other input's of that size."""
    first = case.problem.shapes[0]
    if not first:
        return None
    sweep = f"n=1..{max(first[0], _MOST_TOKENS)}"
    shapes = [
        [sweep, *shape[1:]] if len(shape) == len(first) and shape[0] == first[0] else shape
        for shape in case.problem.shapes
    ]
    try:
        family = _like(case, shapes)
        family.case_at({"n": first[0] + 1})
    except ProblemError:
        return None
    return family


def _takes_rules(case: Case) -> bool:
    return case.operator.deployment.route == "header" and case.operator.author != "source"


def families_among(cases: Sequence[Case], few_widths: int = _FEW_WIDTHS) -> list[Family | Case]:
    """For each case its family, or else the case itself. The members of a family get the same object."""
    alike: dict[object, list[Case]] = {}
    for case in cases:
        problem, ranks = case.problem, tuple(map(len, case.problem.shapes))
        attrs = {name: value for name, value in problem.attrs.items() if name not in case.operator.call_fields(problem)}
        where = problem.op, problem.platform, problem.context
        key = where, problem.dtype, json.dumps(attrs, sort_keys=True), ranks, _pattern(case)
        alike.setdefault(key, []).append(case)
    found = (_family(group) for same in alike.values() for group in _split(same, few_widths))
    families = sorted(filter(None, found), key=lambda family: -family.count)
    return [next((family for family in families if _covers(family, case)), case) for case in cases]


def _covers(family: Family, case: Case) -> bool:
    return family.case.problem.context == case.problem.context and family.values_of(case) is not None


def _sizes(case: Case) -> tuple[int, ...]:
    return tuple(itertools.chain(*case.problem.shapes))


def _pattern(case: Case) -> tuple[bool, ...]:
    """Along which axes the later inputs are broadcast against the first."""
    first, *others = case.problem.shapes
    return tuple(size == 1 != full for shape in others for size, full in zip(shape[::-1], first[::-1]))


def _split(cases: Sequence[Case], few_widths: int) -> Iterator[Sequence[Case]]:
    """Requests vary the leading axes. An inner axis with few sizes tells layers apart, as hidden widths do."""
    rank, columns = len(cases[0].problem.shapes[0]), list(zip(*map(_sizes, cases)))
    varying = [axis for axis in range(rank) if len(set(columns[axis])) > 1]
    for axis in reversed(varying):
        is_width = axis == rank - 1 > 0
        independent = columns[axis] != columns[varying[0]]
        if (is_width or independent) and len(set(columns[axis])) <= (few_widths if is_width else _FEW_INNER_SIZES):
            parts = [[case for case in cases if _sizes(case)[axis] == size] for size in dict.fromkeys(columns[axis])]
            if is_width or all(len(set(map(_sizes, part))) > 1 for part in parts):
                yield from (group for part in parts for group in _split(part, few_widths))
                return
    yield cases


def _family(cases: Sequence[Case]) -> Family | None:
    """Axes that vary together are one variable. It ranges from 1 to a power of two, since other sizes will come."""
    columns = list(zip(*map(_sizes, cases)))
    variables = dict(zip(dict.fromkeys(column for column in columns if len(set(column)) > 1), _NAMES))
    for widened in (True, False) if variables else ():
        sweeps = {column: f"{name}={_range(column, widened)}" for column, name in variables.items()}
        axes = (sweeps.get(column, column[0]) for column in columns)
        with suppress(ProblemError):
            return _like(cases[0], [[next(axes) for _ in shape] for shape in cases[0].problem.shapes])
    return None


def _range(sizes: Sequence[int], widened: bool) -> str:
    return f"1..{2 ** (max(sizes) - 1).bit_length()}" if widened else f"{min(sizes)}..{max(sizes)}"


def _like(case: Case, shapes: Sequence[Sequence[object]]) -> Family:
    row = replace(case.problem, name=None, calls=None, profile_us=None, notes=()).to_json()
    return Family.parse(row | {"shapes": shapes}, case)

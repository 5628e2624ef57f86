"""Judge one row of a profile: the problem that it launched, or why it cannot be tuned."""

import re
from dataclasses import replace
from functools import lru_cache
from reprlib import repr as brief
from typing import NamedTuple, TypeVar

from ...tiling.call import Call
from ...tiling.case import resolve
from ...tiling.chips import find_platform
from ...tiling.errors import InputError, ProblemError
from ...tiling.operator import Author
from ...tiling.problem import MAX_RANK, Context, Problem, Shape
from ...tiling.registry import operators
from .calls import Blocked, MixedDtypes, problem_row
from .cells import QUOTES
from .columns import squeeze
from .workload import COMMUNICATION

NO_SHAPES = "no shapes were recorded; profile again at level 1"
_UNRECORDED = ("", "na")  # as `squeeze` leaves them
_SPELLINGS = {"RealDiv": "Div"}  # of declared kernels in profiles; an operator has `other_names`
_REMEMBERED = 8192  # distinct rows; a model with dynamic shapes has no end of them


T = TypeVar("T")


class Skip(NamedTuple):
    reason: str  # one of a few, so that the counts stay small
    op: str = ""
    cause: str = ""
    lacking: bool = False  # the kernel is one that tiletune does not model


class Tunable(NamedTuple):
    problem: Problem
    author: Author
    key: str  # equal for the rows of one problem


class Judge:
    def __init__(self, platform: str, context: Context) -> None:
        try:
            self.platform = find_platform(platform)
        except ProblemError as error:
            raise InputError(str(error)) from None
        self.chip, self.context = platform, context
        known = {squeeze(operator.name): operator for operator in operators()}
        others = {squeeze(name): operator for operator in known.values() for name in operator.other_names}
        self.operators = {squeeze(name): known[squeeze(op)] for name, op in _SPELLINGS.items()} | others | known
        self.near_misses = {
            squeeze(name): ": ".join(filter(None, [f"{name} is not {operator.name}", why]))
            for operator in known.values()
            for name, why in operator.near_misses.items()
        }
        self.by_type = lru_cache(_REMEMBERED)(self._by_type)
        self.by_name = lru_cache(_REMEMBERED)(self._by_name)
        self.by_tensors = lru_cache(_REMEMBERED)(self._by_tensors)

    def _by_type(self, op: str, core: str) -> Skip | None:
        """Most rows are settled by their type alone."""
        key, core, op = squeeze(op), squeeze(core), op.strip()
        if core in ("hccl", "communication"):
            return Skip(COMMUNICATION)
        if key in _UNRECORDED:
            return Skip(NO_SHAPES)
        if core == "aicpu":
            return Skip("ran on AI_CPU, which has no tiling", op)
        if key in self.near_misses and key not in self.operators:
            return Skip(self.near_misses[key], op, lacking=True)
        if key not in self.operators:
            return Skip("an operator that tiletune lacks", op, lacking=True)
        if self.platform.arch not in self.operators[key].archs:
            return Skip(
                f"{self.platform.name} lacks the kernel that tiletune models", self.operators[key].name, lacking=True
            )
        return None

    def _by_name(self, name: str) -> Skip:
        """A row without a type. Its name only hints at what another profile would find."""
        operator = self.operators.get(squeeze(name.rpartition("_")[2]).rstrip("0123456789"))
        return Skip(
            NO_SHAPES, f"some are named after {operator.name}" if operator and operator.author == "vendor" else ""
        )

    def _by_tensors(self, op: str, *cells: str) -> Skip | Tunable:
        """`cells` are the shapes, dtypes and formats of the inputs, and then those of the outputs."""
        operator = self.operators[squeeze(op)]
        if squeeze(cells[0]) == "na" or squeeze(cells[1]) in _UNRECORDED:
            return Skip(NO_SHAPES, operator.name)
        reason = "unreadable shapes"
        try:
            shapes, dtypes, formats = _tensors(*cells[:3])
            outputs, output_dtypes, output_formats = ([], [], []) if squeeze(cells[3]) == "na" else _tensors(*cells[3:])
            call = Call(
                shapes,
                outputs,
                dtypes=dtypes,
                output_dtypes=output_dtypes,
                formats=formats,
                output_formats=output_formats,
            )
            reason = "a problem that the operator refuses"
            read = Problem.parse(problem_row(operator, call), self.chip, self.context)
            # The operator's cautions are left for later: they may depend on the times, which are not counted yet.
            problem = replace(resolve(read).problem, notes=read.notes)
        except Blocked as error:
            return Skip(str(error), operator.name)
        except ProblemError as error:
            reason = "an unknown dtype, or mixed dtypes" if isinstance(error, MixedDtypes) else reason
            return Skip(reason, operator.name, str(error).partition("; known:")[0])
        return Tunable(problem, operator.author, f"{problem.op} {problem.describe()}")


def _tensors(shapes: str, dtypes: str, formats: str) -> tuple[list[Shape], list[str], list[str]]:
    """The shapes, dtypes and formats of the tensors that are present. An omitted one has an undefined dtype."""
    sizes = _shapes(shapes)
    words, layouts = ([] if squeeze(cell) in _UNRECORDED else _pieces(cell) for cell in (dtypes, formats))
    if words and len(sizes) != len(words):
        raise ProblemError(f"{len(sizes)} shape(s) for {len(words)} dtype(s)")
    omitted = {place for place, word in enumerate(words) if word.upper().endswith("UNDEFINED")}

    def present(items: list[T]) -> list[T]:
        return [item for place, item in enumerate(items) if place not in omitted]

    return present(sizes), present(words), present(layouts)


def _pieces(cell: str) -> list[str]:
    """The profiler puts a cell's own quotes around shapes, and `;` between tensors."""
    return [piece.strip() for piece in cell.strip().strip(QUOTES).split(";")]


def _shapes(cell: str) -> list[Shape]:
    pieces = _pieces(cell)
    if not all(re.fullmatch(rf"(\d{{1,19}}( *, *\d{{1,19}}){{0,{MAX_RANK - 1}}})?", piece) for piece in pieces):
        raise ProblemError(f"{brief(cell)} is not a list of shapes")
    return [tuple(map(int, piece.split(","))) if piece else () for piece in pieces]

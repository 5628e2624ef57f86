"""Judge one row of a profile: the problem that it launched, or why it cannot be tuned."""

import re
from functools import lru_cache
from reprlib import repr as brief
from typing import NamedTuple

from ...tiling.case import resolve
from ...tiling.chips import find_platform
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import MAX_RANK, Problem, Shape
from ...tiling.registry import operators
from .cells import QUOTES, shared_dtype
from .ops import NEAR_MISSES, adapt
from .ops.call import BLOCKED, Call, is_blocked
from .tables import squeeze

NO_SHAPES = "no shapes were recorded; profile again at level 1"
_UNRECORDED = ("", "na")  # as `squeeze` leaves them
_REMEMBERED = 8192  # distinct rows; a model with dynamic shapes has no end of them


class Skip(NamedTuple):
    reason: str  # one of a few, so that the counts stay small
    op: str = ""
    cause: str = ""


class Tunable(NamedTuple):
    problem: Problem
    vendor: bool
    key: str  # equal for the rows of one problem


class Judge:
    def __init__(self, platform: str) -> None:
        try:
            self.platform = find_platform(platform)
        except ProblemError as error:
            raise InputError(str(error)) from None
        self.chip = platform
        self.operators = {squeeze(operator.name): operator for operator in operators()}
        self.near_misses = {squeeze(other): f"{other} is not {op}" for other, op in NEAR_MISSES.items()}
        self.by_type = lru_cache(_REMEMBERED)(self._by_type)
        self.by_name = lru_cache(_REMEMBERED)(self._by_name)
        self.by_tensors = lru_cache(_REMEMBERED)(self._by_tensors)

    def _by_type(self, op: str, core: str) -> Skip | None:
        """Most rows are settled by their type alone."""
        key, core, op = squeeze(op), squeeze(core), op.strip()
        if core in ("hccl", "communication"):
            return Skip("communication")
        if key in _UNRECORDED:
            return Skip(NO_SHAPES)
        if core == "aicpu":
            return Skip("ran on AI_CPU, which has no tiling", op)
        if key in self.near_misses and key not in self.operators:
            return Skip(self.near_misses[key])
        if key not in self.operators:
            return Skip("an operator that tiletune lacks", op)
        if self.platform.arch not in self.operators[key].archs:
            return Skip(f"{self.platform.name} lacks the kernel that tiletune models", self.operators[key].name)
        return None

    def _by_name(self, name: str) -> Skip:
        """A row without a type. Its name only hints at what another profile would find."""
        operator = self.operators.get(squeeze(name.rpartition("_")[2]).rstrip("0123456789"))
        return Skip(NO_SHAPES, f"some are named after {operator.name}" if operator and operator.vendor else "")

    def _by_tensors(self, op: str, shapes: str, dtypes: str, formats: str, outputs: str) -> Skip | Tunable:
        operator = self.operators[squeeze(op)]
        if squeeze(shapes) == "na" or squeeze(dtypes) in _UNRECORDED:
            return Skip(NO_SHAPES, operator.name)
        words, layouts = _pieces(dtypes), _pieces(formats)
        present = [place for place, word in enumerate(words) if not word.upper().endswith("UNDEFINED")]
        reason = "unreadable shapes"
        try:
            inputs = _shapes(shapes)
            if len(inputs) != len(words):
                raise ProblemError(f"{len(inputs)} shape(s) for {len(words)} dtype(s)")
            call = Call([inputs[place] for place in present], [] if squeeze(outputs) == "na" else _shapes(outputs))
            call = adapt(operator.name, call)
            present = present[: len(call.shapes)]
            if any(is_blocked(layouts[place]) for place in present if place < len(layouts)):
                return Skip(BLOCKED, operator.name)
            reason = "an unknown dtype, or mixed dtypes"
            dtype = shared_dtype(words[place] for place in present)
            reason = "a problem that the operator refuses"
            problem = Problem(operator.name, tuple(call.shapes), dtype, self.chip, call.attrs, notes=call.notes)
            problem = resolve(problem).problem
        except ProblemError as error:
            return Skip(reason, operator.name, str(error).partition("; known:")[0])
        return Tunable(problem, operator.vendor, f"{problem.op} {problem.describe()}")


def _pieces(cell: str) -> list[str]:
    """The profiler puts a cell's own quotes around shapes, and `;` between tensors."""
    return [piece.strip() for piece in cell.strip().strip(QUOTES).split(";")]


def _shapes(cell: str) -> list[Shape]:
    pieces = _pieces(cell)
    if not all(re.fullmatch(rf"(\d{{1,19}}( *, *\d{{1,19}}){{0,{MAX_RANK - 1}}})?", piece) for piece in pieces):
        raise ProblemError(f"{brief(cell)} is not a list of shapes")
    return [tuple(map(int, piece.split(","))) if piece else () for piece in pieces]

"""Judge one row of a profile: the problem that it launched, or why it cannot be tuned."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...tiling.call import Call
from ...tiling.case import resolve
from ...tiling.chips import find_platform
from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.operator import Author
from ...tiling.problem import Context, Problem
from ...tiling.registry import checked_out, operators
from .calls import Blocked, MixedDtypes, problem_row
from .columns import squeeze
from .source.row import Row, recorded_row
from .tensors import UNRECORDED, tensors_in
from .workload import COMMUNICATION, UNPORTED, Skip

NO_SHAPES = "no shapes were recorded; profile again at level 1"
_SPELLINGS = {"RealDiv": "Div"}  # of declared kernels in profiles; an operator has `other_names`
_VECTOR_CORES = ("aivectorcore", "mixaiv")
_REMEMBERED = 8192  # distinct rows; a model with dynamic shapes has no end of them


class Tunable(NamedTuple):
    problem: Problem
    author: Author
    key: str  # equal for the rows of one problem
    row: Row | None = None  # of an operator from source, whose problem is known only once its host is compiled


class Judge:
    def __init__(self, platform: str, context: Context) -> None:
        with raised_as(InputError):
            self.platform = find_platform(platform)
        self.chip, self.context = platform, context
        known = {squeeze(operator.name): operator for operator in operators()}
        others = {squeeze(name): operator for operator in known.values() for name in operator.other_names}
        self.operators = {squeeze(name): known[squeeze(op)] for name, op in _SPELLINGS.items()} | others | known
        self.near_misses = {
            squeeze(name): ": ".join(filter(None, [f"{name} is not {operator.name}", why]))
            for operator in known.values()
            for name, why in operator.near_misses.items()
        }
        ports = (key for key, each in self.operators.items() if each.author != "typical" and self._can_run(key))
        self.sources = {squeeze(each.type): each.type for each in reversed(checked_out())}
        self.sources = {key: self.sources[key] for key in self.sources.keys() - set(ports)}
        self.by_type = lru_cache(_REMEMBERED)(self._by_type)
        self.by_name = lru_cache(_REMEMBERED)(self._by_name)
        self.by_tensors = lru_cache(_REMEMBERED)(self._by_tensors)

    def _can_run(self, key: str) -> bool:
        return self.platform.arch in self.operators[key].archs

    def _by_type(self, op: str, core: str) -> Skip | None:
        """Most rows are settled by their type alone."""
        key, core, op = squeeze(op), squeeze(core), op.strip()
        if core in ("hccl", "communication"):
            return Skip(COMMUNICATION)
        if key in UNRECORDED:
            return Skip(NO_SHAPES)
        if core == "aicpu":
            return Skip("ran on AI_CPU, which has no tiling", op)
        if key in self.sources:
            from .source.checkouts import refusal

            return refusal(self.sources[key], core == "mixaic", self.platform)
        if key in self.near_misses and key not in self.operators:
            return Skip(self.near_misses[key], op, lacking=True)
        if key not in self.operators:
            is_vector = core in _VECTOR_CORES and self.platform.arch == "c220"
            return Skip(UNPORTED if is_vector else "an operator that tiletune lacks", op, lacking=True)
        if not self._can_run(key):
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

    def _by_tensors(self, op: str, blocks: str, *cells: str) -> Skip | Tunable:
        """`cells` are the shapes, dtypes and formats of the inputs, and then those of the outputs."""
        source = self.sources.get(squeeze(op))
        if squeeze(cells[0]) == "na" or squeeze(cells[1]) in UNRECORDED:
            return Skip(NO_SHAPES, source or self.operators[squeeze(op)].name)
        if source:
            try:
                row = recorded_row(blocks, cells)
            except ProblemError as error:
                return Skip("tensors that cannot be run from source", source, str(error).partition("; known:")[0])
            return Tunable(Problem(source, (), "", self.chip), "source", f"{source} {row}", row)
        operator, reason = self.operators[squeeze(op)], "unreadable shapes"
        try:
            (shapes, dtypes, formats), (outputs, output_dtypes, output_formats) = (
                tensors_in(*side).present() for side in (cells[:3], cells[3:])
            )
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

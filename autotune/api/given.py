"""The forms in which the Python functions take problems and files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

from ...tiling.case import Case, resolve
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Problem, context_named
from ..results import Failure
from ..workload.items import items_of

File: TypeAlias = str | PathLike[str]
AnyProblem: TypeAlias = Problem | Mapping[str, Any]
Problems: TypeAlias = Iterable[AnyProblem | Failure]


def one_case(problem: AnyProblem, context: str | None = None) -> Case:
    return resolve(Problem.of(_in_context(problem, context)))


def cases(problems: AnyProblem | Problems, context: str | None = None) -> list[Case | Failure]:
    """One problem or several. A mapping whose shapes hold sweeps gives several cases."""
    if isinstance(problems, str | PathLike):
        raise InputError("give problems, not a file's name; `tiletune.problems` reads files")
    listed = [problems] if isinstance(problems, Problem | Mapping) else problems
    return items_of([_in_context(problem, context) for problem in listed])


def _in_context(problem: Any, context: str | None) -> Any:
    """`context` fills in for a mapping that names none, and for a `Problem` that has the default one."""
    if context is None:
        return problem
    try:
        named = context_named(context)
    except ProblemError as error:
        raise InputError(str(error)) from None
    if isinstance(problem, Problem) and problem.context == "isolated":
        return replace(problem, context=named)
    return {**problem, "context": problem.get("context") or named} if isinstance(problem, Mapping) else problem

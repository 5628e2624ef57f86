"""The forms in which the Python functions take problems and files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, TypeAlias

from ...tiling.case import Case, resolve
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Problem, context_named
from ..results import Failure
from ..workload.bank import bank_applier, with_installed
from ..workload.items import items_of

File: TypeAlias = str | PathLike[str]
AnyProblem: TypeAlias = Problem | Mapping[str, Any]
Problems: TypeAlias = Iterable[AnyProblem | Failure]


def one_case(problem: AnyProblem, context: str | None = None, platform: File | None = None) -> Case:
    return with_installed(resolve(Problem.of(_on_platform(_in_context(problem, context), platform))))


def cases(
    problems: AnyProblem | Problems,
    context: str | None = None,
    platform: File | None = None,
    bank: File | Sequence[File] | None = None,
) -> list[Case | Failure]:
    """One problem, several, or a DataFrame of them. A mapping whose shapes hold sweeps gives several cases."""
    if isinstance(problems, str | PathLike):
        raise InputError("give problems, not a file's name; `tiletune.problems` reads files")
    listed = [problems] if isinstance(problems, Problem | Mapping) else problems
    if hasattr(listed, "iterrows"):  # a DataFrame, whose empty cells are NaN
        listed = [row.dropna().to_dict() for _, row in listed.iterrows()]
    items = items_of([_on_platform(_in_context(problem, context), platform) for problem in listed])
    return list(map(partial(_with_bank, bank_applier(bank)), items))


def _with_bank(apply: Callable[[Case], Case], item: Case | Failure) -> Case | Failure:
    if isinstance(item, Failure):
        return item
    try:
        return apply(item)
    except ProblemError as error:
        return Failure(item.problem.to_json(), str(error))


def _on_platform(problem: Any, platform: File | None) -> Any:
    """`platform` fills in for a mapping that names none."""
    if platform is None or not isinstance(problem, Mapping):
        return problem
    return {**problem, "platform": problem.get("platform") or platform}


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

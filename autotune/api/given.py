"""How the Python functions take their arguments: problems, tilings, and the options of `tune`."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, TypeAlias, TypeVar

from ...tiling.case import Case, resolve
from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.operator import Tiling
from ...tiling.problem import Problem, context_named
from ...tiling.writing import File
from ..options import option_fields
from ..results import Failure
from ..workload.bank.installed import InstalledBank
from ..workload.items import item_of
from ..workload.sweeps import Reading

AnyProblem: TypeAlias = Problem | Mapping[str, Any]
Problems: TypeAlias = Iterable[AnyProblem | Failure]

Function = TypeVar("Function", bound=Callable[..., Any])


def one_case(problem: AnyProblem, context: str | None = None, platform: File | None = None) -> Case:
    return InstalledBank().applied_to(resolve(Problem.of(_filled_in(problem, context, platform))))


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
    items: list[Case | Failure] = []
    for number, problem in enumerate(listed, 1):
        items += _items(_filled_in(problem, context, platform), f"problem {number}")
    return list(map(partial(_with_bank, InstalledBank(bank)), items))


def _items(given: object, where: str) -> Iterable[Case | Failure]:
    if isinstance(given, Problem | Mapping):
        return map(item_of, Reading().entries(given.to_json() if isinstance(given, Problem) else given, where))
    wrong = Failure({}, f"{where}: not a Problem or a mapping; `problems` reads files")
    return [given if isinstance(given, Failure) else wrong]


def _with_bank(bank: InstalledBank, item: Case | Failure) -> Case | Failure:
    if isinstance(item, Failure):
        return item
    try:
        return bank.applied_to(item)
    except ProblemError as error:
        return Failure(item.problem.to_json(), str(error))


def _filled_in(problem: Any, context: str | None, platform: File | None) -> Any:
    """They fill in for a mapping that names none. `context` also replaces the default one of a `Problem`."""
    with raised_as(InputError):
        named = None if context is None else context_named(context)
    if isinstance(problem, Mapping):
        defaults = {"context": named, "platform": platform}
        return {**problem, **{key: value for key, value in defaults.items() if value and not problem.get(key)}}
    if named and isinstance(problem, Problem) and problem.context == "isolated":
        return replace(problem, context=named)
    return problem


def row_of(tiling: Tiling | Mapping[str, Any] | None) -> Mapping[str, Any]:
    return tiling.to_json() if isinstance(tiling, Tiling) else tiling or {}


def takes_options(*names: str) -> Callable[[Function], Function]:
    """Spell out a function's `**options`: the named ones, or else all. It reads them with `JobOptions.of`."""

    def spell_out(function: Function) -> Function:
        signature, options = inspect.signature(function), option_fields(*names)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                option.name, inspect.Parameter.KEYWORD_ONLY, default=option.metadata["default"], annotation=option.type
            )
            for option in options
        ]
        function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        lines = (f"    {option.name}: {option.metadata['help']}" for option in options)
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return function

    return spell_out

"""The case that a stored entry was made for, even where the user's kernel file or platform file is not at hand."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from ...db.record import Entry, Files, Record
from ...tiling import chips
from ...tiling.case import Case, resolve, resolve_on
from ...tiling.errors import ProblemError, TiletuneError
from ...tiling.operator import Operator
from ...tiling.ops import built_in
from ...tiling.platform import Platform, architecture
from ...tiling.problem import Problem
from ...tiling.registry import find_described, given_source

T = TypeVar("T")


def files_of(case: Case) -> Files:
    """What the user's files say about this case, as the tables that the files themselves hold."""
    files, platform = Files(), case.platform
    if declaration := _users_declaration(case.operator):
        files["kernel"] = declaration.to_table()
    if case.operator.author == "source":  # only a mark: code is never stored, nor run on a store's word
        files["source"] = {"revision": case.operator.revision}
    if "." in case.problem.platform:
        files["platform"] = platform.to_table()
    return files


def case_of(entry: Entry, as_stored: bool = False, source: Operator[Any] | None = None) -> Case:
    """Raises if the operator or the chip is neither at hand nor in the entry.

    A file at hand goes before the entry's copy of it, so that an edit makes the entry stale; not so with `as_stored`.
    `source` is the operator for an entry that was tuned from source, in place of the one that the user named last.
    """
    if source:
        return _source_case(Problem.parse(entry.problem), entry.files, source)
    complete = isinstance(entry, Record) and entry.admission == "checked"
    return case_from(entry.problem, entry.files, as_stored, complete)


def case_from(row: dict[str, Any], files: Files, as_stored: bool = False, complete: bool = True) -> Case:
    """`complete` says that `files` would hold a user's declaration, so that without one the built-in is meant."""
    problem = Problem.parse(row)
    if "source" in files:
        return _source_case(problem, files, given_source(problem.op))
    shadowed = _shadowed(problem.op) if complete and "kernel" not in files else None
    if not (files or shadowed):
        # A record does not say whether its problem came from a profile, on which the operator's cautions may depend.
        case = resolve(problem, find_described(problem.op))
        return replace(case, problem=replace(case.problem, notes=problem.notes))
    operator = _declared(files["kernel"]) if "kernel" in files else shadowed or find_described(problem.op)
    platform = _platform(problem, files)
    if not as_stored:

        def is_same_kernel(other: Operator[Any]) -> bool:
            fits = problem.dtype in other.dtypes and other.input_count == operator.input_count
            return fits and other.name == operator.name and _users_declaration(other) is not None

        operator = shadowed or _at_hand(find_described, problem.op, is_same_kernel) or operator
        platform = (
            _at_hand(chips.find_platform, problem.platform, lambda own: own.digest == platform.digest) or platform
        )
    if problem.dtype not in operator.dtypes or len(problem.shapes) < operator.input_count:
        raise ProblemError(f"the stored problem is not one of {operator.name}")
    return replace(resolve_on(operator, platform, row), problem=problem)


def _source_case(problem: Problem, files: Files, operator: Operator[Any] | None) -> Case:
    if operator is None:
        raise ProblemError(f"{problem.op} was tuned from its source; name that folder with --kernel")
    return replace(resolve_on(operator, _platform(problem, files), problem.to_json()), problem=problem)


def is_namesakes(operator: Operator[Any], record: Record) -> bool:
    """Whether a record belongs to another operator of this name: a user's declaration may shadow a built-in one."""
    if record.stamp.revision == operator.revision:
        return False
    if not any(template.name == record.template for template in operator.templates):
        return True
    if _users_declaration(operator):  # records of format 0001 did not carry their declaration
        return "kernel" not in record.files and record.admission == "checked"
    return "kernel" in record.files


def _users_declaration(operator: Operator[Any]) -> Any:
    return getattr(operator, "declaration", None) if operator.author == "user" else None


def _shadowed(name: str) -> Operator[Any] | None:
    """The built-in operator of this name, if a user's declaration has taken its place."""
    if not _users_declaration(find_described(name)):
        return None
    return next((operator for operator in built_in() if operator.name == name), None)


def _declared(table: dict[str, Any]) -> Operator[Any]:
    from ...tiling.ops.declared.load import from_table

    return from_table(table)


def _platform(problem: Problem, files: Files) -> Platform:
    """A stored table keeps its own constants alone: a file would take those that it lacks from a shipped chip."""
    if "platform" not in files:
        return chips.find_platform(problem.platform)
    from ...tiling.platform_file import from_table  # its validator is slow to load

    platform = from_table(table := files["platform"])
    timing = {name: float(each.value) for name, each in architecture(platform.arch).constants.items()}
    timing |= {name: value for name, value in table.get("timing", {}).items() if name in timing}
    ranges = {name: tuple(ends) for name, ends in table.get("ranges", {}).items() if name in timing}
    return replace(platform, timing=timing, ranges=ranges)


def _at_hand(find: Callable[[str], T], name: str, fits: Callable[[T], bool]) -> T | None:
    with suppress(TiletuneError):
        if fits(found := find(name)):
            return found
    return None

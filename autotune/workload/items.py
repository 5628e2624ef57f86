"""Turn what the readers found into cases, or into failures that say where and why."""

import json
from collections.abc import Callable
from typing import TypeVar

from ...tiling.case import Case, resolve
from ...tiling.errors import InputError, blame
from ...tiling.problem import Problem
from ..results import Failure
from . import Entry, Workload

T = TypeVar("T")
_PROBLEM_KEYS = ("op", "shapes", "dtype", "attrs", "platform", "context", "name", "calls")


def failure_of(entry: Entry, cause: object) -> Failure:
    given = {key: entry.row[key] for key in _PROBLEM_KEYS if key in entry.row}
    known = entry.problem.to_json() if entry.problem else given
    try:
        json.dumps(known, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        known = {}
    return Failure(known, f"{entry.where}: {cause}")


def item_of(entry: Entry) -> Case | Failure:
    return attempt(entry, lambda case, _: case)


def attempt(entry: Entry, serve: Callable[[Case, Entry], T]) -> T | Failure:
    """Whatever an operator's code raises fails this entry alone, since it may be a plug-in's."""
    try:
        return serve(resolve(entry.problem), entry) if entry.problem else failure_of(entry, entry.error)
    except InputError:
        raise
    except Exception as error:
        return failure_of(entry, blame(error))


class ReadProblems(list[Problem | Failure]):
    """What `tiletune.problems` returns. It keeps the readers' summaries, so that a report can show a whole profile."""

    def __init__(self, workload: Workload) -> None:
        items = map(item_of, workload.entries)
        super().__init__(item if isinstance(item, Failure) else item.problem for item in items)
        self.summaries = workload.summaries

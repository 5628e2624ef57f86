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
    known = (
        entry.problem.to_json() if entry.problem else {key: entry.row[key] for key in _PROBLEM_KEYS if key in entry.row}
    )
    try:
        json.dumps(known, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        known = {}
    return Failure(known, f"{entry.where}: {cause}")


def item_of(entry: Entry) -> Case | Failure:
    problem = entry.problem
    return attempt(entry, lambda: resolve(problem)) if problem else failure_of(entry, entry.error)


def attempt(entry: Entry, action: Callable[[], T]) -> T | Failure:
    """Whatever an operator's code raises fails this entry alone, since it may be a plug-in's."""
    try:
        return action()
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

"""Count a job's answers as they arrive, and give them out in input order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import blame
from ..results import Failure, Result, result_of
from .workers import Answer


@dataclass(frozen=True)
class Progress:
    """Counts of a job's items. `done` includes the cached and the failed ones."""

    done: int
    total: int
    cached: int
    failed: int


class Ledger:
    def __init__(self, items: Sequence[Case | Failure]) -> None:
        self._items = items
        self._given = 0
        self._held: dict[int, tuple[Answer, int | None]] = {}
        self._done = self._cached = self._failed = 0
        for index, item in enumerate(items):
            if isinstance(item, Failure):
                self.enter(index, item.error)

    @property
    def progress(self) -> Progress:
        return Progress(self._done, len(self._items), self._cached, self._failed)

    def enter(self, index: int, answer: Answer, simulations: int | None = None) -> None:
        """`simulations` is None for a record that was already stored."""
        self._held[index] = answer, simulations
        self._done += 1
        self._failed += isinstance(answer, str)
        self._cached += isinstance(answer, Record) and simulations is None

    def due(self) -> Iterator[Result | Failure]:
        """The outcomes that no unfinished item precedes."""
        while self._given in self._held:
            item, held = self._items[self._given], self._held.pop(self._given)
            self._given += 1
            yield item if isinstance(item, Failure) else _outcome(item, *held)


def _outcome(case: Case, answer: Answer, simulations: int | None) -> Result | Failure:
    if isinstance(answer, str):
        return Failure(case.problem.to_json(), answer)
    try:
        return result_of(replace(case), answer, simulations)  # a copy, so that the caller's case caches nothing
    except Exception as error:
        return Failure(case.problem.to_json(), f"its stored record cannot be used: {blame(error)}")

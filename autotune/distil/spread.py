"""Run one function over many shapes of a family, on a job's workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from ...costmodel.model import CostModel
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..families.family import Family
from ..jobs.workers import Workers
from ..options import Options

T = TypeVar("T")
R = TypeVar("R")
_BATCHES_PER_WORKER = 4  # so that a worker with large shapes does not keep the others waiting
_MOST_PER_BATCH = 200


class Setting(NamedTuple):
    """What every step of distilling one family needs."""

    family: Family
    options: Options
    model: CostModel

    @property
    def margin(self) -> float:
        """The share of the vendor's time that a gain must pass."""
        return self.options.margin(self.family.case) / 100


@dataclass(frozen=True)
class _Batch(Generic[T, R]):
    function: Callable[[Setting, T], R]
    setting: Setting
    items: Sequence[T]

    @property
    def case(self) -> Case:
        return self.setting.family.case

    def run(self) -> list[R]:
        return [self.function(self.setting, item) for item in self.items]


@dataclass(frozen=True)
class Spread:
    setting: Setting
    workers: Workers
    report: Callable[[str], None] = lambda _: None  # is told what is going on

    def map(self, doing: str, function: Callable[[Setting, T], R], items: Sequence[T]) -> list[R]:
        """In order, and the same on any workers. Raises `ProblemError` if a batch fails."""
        wanted = max(_BATCHES_PER_WORKER * self.workers.workers, -(-len(items) // _MOST_PER_BATCH))
        count = min(len(items), wanted)
        results: list[Any] = [None] * len(items)
        waiting, running, done, failure = list(range(count)), 0, 0, None
        while waiting or running:
            self.report(f"{doing}, {done:,} of {len(items):,} shapes")
            while waiting and self.workers.has_room():
                self.workers.submit(waiting[-1], _Batch(function, self.setting, items[waiting.pop() :: count]))
                running += 1
            if arrived := self.workers.collect():
                (batch, answer), running = arrived, running - 1
                if isinstance(answer, list):
                    results[batch::count], done = answer, done + len(answer)
                else:  # the other batches must still come in, or the next family would get their answers
                    failure, waiting = answer, []
        if failure is not None:
            raise ProblemError(str(failure))
        return results

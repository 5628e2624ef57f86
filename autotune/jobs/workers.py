"""What a task is, and where it runs: in this process, on worker processes, or on a cluster.

A task holds everything that it needs: whoever runs it reads neither the store nor the user's files.
"""

import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import InputError, blame
from ...tiling.operator import Tiling
from ..options import Options
from ..records import hints
from ..records.measured import Measurement

if TYPE_CHECKING:
    from ...costmodel.model import CostModel

Tuner = Callable[..., Measurement]  # takes the arguments of `tune_case`, and then the incumbents
Answer = Record | str  # the text says why there is no record

_PROBLEMS_PER_WORKER = 20  # default searches that take about as long as a worker takes to start


class Work(Protocol):
    """A picklable task for any worker. Its case tells which compiled code it will need."""

    @property
    def case(self) -> Case: ...

    def run(self) -> Any: ...


@dataclass(frozen=True)
class Task:
    case: Case
    options: Options
    neighbours: Sequence[Record]
    model: "CostModel | None"
    tuner: Tuner | None = None  # to measure on a device, which only this process does
    incumbents: Sequence[Tiling] = ()  # what the store serves now, for the device to run too

    def run(self) -> Record | Measurement:
        from ..search.tune import tune_case

        search = self.case, self.options, hints(self.case, self.neighbours), self.model
        return self.tuner(*search, self.incumbents) if self.tuner else tune_case(*search)


def run_pickled(task: bytes) -> Any:
    """What a worker does. Errors return as text, because not every exception survives pickling."""
    try:
        return pickle.loads(task).run()
    except Exception as error:
        return blame(error)


class Workers(Protocol):
    @property
    def workers(self) -> int: ...

    def has_room(self) -> bool:
        """Whether a worker is idle. Tasks never queue, so the death of a worker concerns one of them at most."""

    def submit(self, ticket: int, task: Work) -> None:
        """An exception fails this task only."""

    def collect(self) -> tuple[int, Any] | None:
        """Wait for a ticket and what its task returned, or the text of its failure.

        None asks the caller to try `has_room` again. An exception ends the job.
        """

    def close(self) -> None:
        """Abandon whatever is running."""


class InProcess:
    workers = 1

    def __init__(self) -> None:
        self._tasks: dict[int, Work] = {}

    def has_room(self) -> bool:
        return not self._tasks

    def submit(self, ticket: int, task: Work) -> None:
        self._tasks[ticket] = task

    def collect(self) -> tuple[int, Any]:
        ticket, task = self._tasks.popitem()
        try:
            return ticket, task.run()
        except Exception as error:
            return ticket, blame(error)

    def close(self) -> None:
        self._tasks.clear()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs(problems: int, options: Options) -> int:
    """One worker for each core, but none that would take longer to start than it saves.

    With any sampler but the default, a single problem takes longer than starting a worker.
    """
    share = _PROBLEMS_PER_WORKER if options.sampler == "screen" else 1
    return max(1, min(usable_cores(), problems // share))


def open_workers(problems: int, options: Options, jobs: int | None, cluster: str | None, compiled: int = 0) -> Workers:
    """`compiled` counts the problems of operators from source, of which two are worth a worker."""
    if cluster is not None:
        from .cluster import Cluster

        return Cluster(cluster)
    jobs = jobs or default_jobs(problems + compiled * _PROBLEMS_PER_WORKER // 2, options)
    if jobs == 1:
        return InProcess()
    from .processes import Processes

    try:
        return Processes(min(jobs, problems))
    except OSError as error:
        raise InputError(f"a worker process cannot be started ({error}); --jobs 1 needs none") from None

"""Where tasks run: what a job asks of its workers, the worker that is this process, and the choice of workers."""

import os
from typing import Any, Protocol

from ...tiling.errors import InputError, blame
from ..options import Options
from .task import Work

_PROBLEMS_PER_WORKER = 20  # default searches that take about as long as a worker takes to start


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


def open_workers(problems: int, options: Options, jobs: int | None, cluster: str | None) -> Workers:
    if cluster is not None:
        from .cluster import Cluster

        return Cluster(cluster)
    jobs = jobs or default_jobs(problems, options)
    if jobs == 1:
        return InProcess()
    from .processes import Processes

    try:
        return Processes(min(jobs, problems))
    except OSError as error:
        raise InputError(f"a worker process cannot be started ({error}); --jobs 1 needs none") from None

"""Where tasks run: what a job asks of a pool, the pool that is this process, and the choice among the three."""

import os
from typing import Protocol

from ..options import Options
from .processes import Processes
from .task import Answer, Task, Tuner, blame

_PROBLEMS_PER_WORKER = 20  # default searches that take about as long as a worker takes to start


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def has_room(self) -> bool:
        """Whether a worker is idle. Tasks never queue, so the death of a worker concerns one of them at most."""

    def submit(self, ticket: int, task: Task) -> None:
        """An exception fails this task only."""

    def collect(self) -> tuple[int, Answer] | None:
        """Wait for a ticket's answer, or return None to have `has_room` asked again. An exception ends the job."""

    def close(self) -> None:
        """Abandon whatever is running."""


class InProcess:
    workers = 1

    def __init__(self, tuner: Tuner | None) -> None:
        self._tuner = tuner
        self._tasks: dict[int, Task] = {}

    def has_room(self) -> bool:
        return not self._tasks

    def submit(self, ticket: int, task: Task) -> None:
        self._tasks[ticket] = task

    def collect(self) -> tuple[int, Answer]:
        ticket, task = self._tasks.popitem()
        try:
            return ticket, task.run(self._tuner)
        except Exception as error:
            return ticket, blame(error)

    def close(self) -> None:
        self._tasks.clear()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs(problems: int, options: Options) -> int:
    """All cores, as far as each worker earns its start. The other samplers are slow enough for one problem to."""
    share = _PROBLEMS_PER_WORKER if options.sampler == "screen" else 1
    return max(1, min(usable_cores(), problems // share))


def open_pool(problems: int, options: Options, jobs: int | None, cluster: str | None, tuner: Tuner | None) -> Pool:
    if cluster is not None:
        from .cluster import Cluster

        return Cluster(cluster)
    jobs = jobs or default_jobs(problems, options)
    return InProcess(tuner) if tuner or jobs == 1 else Processes(min(jobs, problems))

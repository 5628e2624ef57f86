"""A pool of the workers of a Dask scheduler.

Each task is pinned to one worker, and a worker gets one at a time. Left to itself, Dask would let a fatal problem kill
four workers, and would count those deaths against the innocent tasks queued behind it.
"""

import logging
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from threading import Event
from typing import Any

from ...kernels.version import SIMULATOR
from ...tiling.digest import digest
from ...tiling.errors import InputError
from ...tiling.ops import built_in
from .task import Answer, Task, run_pickled

CONNECT_S = 10.0
PATIENCE_S = 120.0  # with no workers at all
_POLL_S, _FETCH_S = 0.5, 2.0
_MOST_DEATHS = 2  # under one task: hosts come and go, so the first is not held against the problem


@cache
def release() -> str:
    """What a worker must share with the client for its records to be the client's own."""
    templates = digest([[operator.name, operator.revision] for operator in built_in()])
    return f"tiletune {metadata.version('tiletune')} (simulator {SIMULATOR}, templates {templates})"


def run_remotely(client_release: str, task: bytes) -> tuple[str, Answer | None]:
    return release(), run_pickled(task) if release() == client_release else None


@dataclass
class _Run:
    ticket: int
    task: bytes
    deaths: int = 0
    future: Any = None


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a cluster needs Dask: pip install 'dask[distributed]'") from None
        if not address.strip():
            raise InputError("the cluster's address is empty; it looks like tcp://HOST:8786")
        self._dask: Any = distributed
        self._address = address
        self._members: list[str] = []
        self._runs: dict[str, _Run] = {}  # by worker
        self._unplaced: list[_Run] = []
        self._news = Event()
        self._polled_at, self._staffed_at = 0.0, time.monotonic()
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_S, set_as_default=False)
        except Exception as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    @property
    def workers(self) -> int:
        return len(self._members)

    def has_room(self) -> bool:
        return len(self._runs) + len(self._unplaced) < len(self._members)

    def submit(self, ticket: int, task: Task) -> None:
        self._unplaced.append(_Run(ticket, pickle.dumps(task)))

    def collect(self) -> tuple[int, Answer] | None:
        try:
            return self._collect()
        except InputError:
            raise
        except Exception as error:  # a problem's own errors come back as answers, so this one is the cluster's
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            advice = "The scheduler must be up, and it and every worker must have this release of tiletune"
            raise InputError(f"the cluster at {self._address} failed ({cause}). {advice}") from error

    def close(self) -> None:
        log = logging.getLogger("distributed.client")  # it reports a traceback if it was trying to reconnect
        was_disabled, log.disabled = log.disabled, True
        try:
            with suppress(OSError):  # the scheduler has gone, and the tasks with it
                self._client.close()
        finally:
            log.disabled = was_disabled

    def _collect(self) -> tuple[int, Answer] | None:
        if time.monotonic() - self._polled_at >= _POLL_S:
            self._poll()
        for worker in self._members:
            if self._unplaced and worker not in self._runs:
                self._place(self._unplaced.pop(0), worker)
        self._news.clear()
        for worker, run in self._runs.items():
            if run.future.done() or worker not in self._members:
                return self._conclude(worker)
        self._news.wait(_POLL_S)
        return None

    def _poll(self) -> None:
        if self._client.status != "running":
            raise InputError(f"lost the Dask scheduler at {self._address}")
        self._members = list(self._client.nthreads())
        self._polled_at = time.monotonic()
        if self._members:
            self._staffed_at = self._polled_at
        elif self._polled_at - self._staffed_at > PATIENCE_S:
            raise InputError(f"the Dask scheduler at {self._address} has had no workers for {PATIENCE_S:g} s")

    def _place(self, run: _Run, worker: str) -> None:
        run.future = self._client.submit(run_remotely, release(), run.task, workers=[worker], pure=False)
        run.future.add_done_callback(lambda _: self._news.set())
        self._runs[worker] = run

    def _conclude(self, worker: str) -> tuple[int, Answer] | None:
        run = self._runs[worker]
        if worker in self._members:
            try:
                theirs, answer = run.future.result(timeout=_FETCH_S)
            except TimeoutError:  # perhaps it died with the answer in its memory; the next poll will tell
                return None
            except self._dask.KilledWorker:  # it came back under the same address each time
                pass
            else:
                if answer is None:
                    raise InputError(f"the worker {worker} runs {theirs}, and this job runs {release()}")
                return self._runs.pop(worker).ticket, answer
        self._runs.pop(worker).future.cancel()
        run.deaths += 1
        if run.deaths == _MOST_DEATHS:
            return run.ticket, f"{run.deaths} workers died while tuning it, the last at {worker}"
        self._unplaced.append(run)
        return None

"""The workers of a Dask scheduler, which places each task and retries it when its worker dies."""

import logging
import pickle
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

from ...kernels.sim.version import SIMULATOR
from ...tiling.digest import digest
from ...tiling.errors import InputError
from ...tiling.ops import built_in
from .workers import Work, run_pickled

CONNECT_S = 10.0
PATIENCE_S = 120.0  # with no workers at all
_POLL_S = 0.5


@cache
def release() -> str:
    """What a worker must share with the client for its records to be the client's own."""
    templates = digest([[operator.name, operator.revision] for operator in built_in()])
    return f"tiletune {metadata.version('tiletune')} (simulator {SIMULATOR}, templates {templates})"


def run_remotely(client_release: str, task: bytes) -> tuple[str, Any]:
    return release(), run_pickled(task) if release() == client_release else None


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
        self._tickets: dict[Any, int] = {}  # by future
        self._polled_at, self._staffed_at = 0.0, time.monotonic()
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_S, set_as_default=False)
            self.workers = len(self._client.nthreads())
        except Exception as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def has_room(self) -> bool:
        return len(self._tickets) < self.workers

    def submit(self, ticket: int, task: Work) -> None:
        self._tickets[self._client.submit(run_remotely, release(), pickle.dumps(task), pure=False)] = ticket

    def collect(self) -> tuple[int, Any] | None:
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

    def _collect(self) -> tuple[int, Any] | None:
        if time.monotonic() - self._polled_at >= _POLL_S:
            self._count_workers()
            return None
        if not self._tickets:
            time.sleep(_POLL_S)
            return None
        try:
            with self._client.as_current():
                future = self._dask.wait(list(self._tickets), _POLL_S, "FIRST_COMPLETED").done.pop()
            theirs, answer = future.result(_POLL_S)  # it waits again if the worker died with the answer in its memory
        except TimeoutError:
            return None
        except self._dask.KilledWorker as error:
            return self._tickets.pop(future), f"{error.allowed_failures + 1} workers died while tuning it"
        if theirs != release():
            raise InputError(f"a worker runs {theirs}, and this job runs {release()}")
        return self._tickets.pop(future), answer

    def _count_workers(self) -> None:
        if self._client.status != "running":
            raise InputError(f"lost the Dask scheduler at {self._address}")
        self.workers, self._polled_at = len(self._client.nthreads()), time.monotonic()
        if self.workers:
            self._staffed_at = self._polled_at
        elif self._polled_at - self._staffed_at > PATIENCE_S:
            raise InputError(f"the Dask scheduler at {self._address} has had no workers for {PATIENCE_S:g} s")

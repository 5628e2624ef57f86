"""Worker processes on this machine.

Unlike `multiprocessing`, loky does not run the user's script again in its workers. Each worker has an executor to
itself: a shared one breaks as a whole when a worker dies, and so would fail the problems of all the others.
"""

import os
import pickle
import signal
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from multiprocessing import resource_tracker
from threading import Thread
from typing import Any, NamedTuple

import loky  # type: ignore[import-untyped]

from ...tiling.errors import InputError, TiletuneError, blame
from ..evaluate import evaluator
from .workers import Work, run_pickled

_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "PYTHONSAFEPATH": "1",  # a random.py in the user's folder must not replace Python's
    "PYTHONFAULTHANDLER": "",  # a crash is reported on its problem's line, without a traceback
    # loky replaces a worker that grows by this many bytes, with a warning. Healthy tuning passes its default, 3e8.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",
}


def _prepare_worker(client: int) -> None:
    def end_with_client() -> None:  # loky's workers would otherwise outlive a killed client for good
        while os.getppid() == client:
            time.sleep(0.2)
        os._exit(0)

    os.dup2(2, 1)  # stray prints stay out of the job's output
    Thread(target=end_with_client, daemon=True).start()


def _start_worker() -> tuple[Any, "Future[int]"]:
    """An executor, and a first call that ends once its worker is up.

    The worker inherits a blocked SIGINT, or else Ctrl-C would make it print a traceback while it starts.
    """
    resource_tracker.ensure_running()  # now, because starting it unblocks the signal
    worker = loky.ProcessPoolExecutor(1, initializer=_prepare_worker, initargs=(os.getpid(),), env=_ENVIRONMENT)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return worker, worker.submit(os.getpid)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


class _Attempt(NamedTuple):
    ticket: int
    task: bytes
    worker: Any
    is_second: bool = False


class Processes:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._idle = [_start_worker()[0] for _ in range(workers)]
        self._attempts: dict[Future[Any], _Attempt] = {}
        self._warm = False

    def has_room(self) -> bool:
        return bool(self._idle)

    def submit(self, ticket: int, task: Work) -> None:
        pickled = pickle.dumps(task)
        if not self._warm:  # fill numba's cache while the workers start, or else each would compile the same code
            self._warm = True
            with suppress(TiletuneError):  # the worker will find out whether the problem itself is at fault
                evaluator(task.case).warm_up()
        self._send(_Attempt(ticket, pickled, self._idle.pop()))

    def collect(self) -> tuple[int, Any] | None:
        done = wait(self._attempts, return_when=FIRST_COMPLETED).done.pop()
        attempt, error = self._attempts.pop(done), done.exception()
        if not isinstance(error, loky.BrokenProcessPool):
            self._idle.append(attempt.worker)
            return attempt.ticket, blame(error) if error else done.result()
        worker, started = _start_worker()
        self._idle.append(worker)
        if started.exception():
            raise InputError("worker processes die as they start; --jobs 1 needs none")
        if attempt.is_second:
            return attempt.ticket, "two worker processes died while tuning it, from a crash or for lack of memory"
        self._send(attempt._replace(worker=self._idle.pop(), is_second=True))
        return None

    def close(self) -> None:
        for worker in (*self._idle, *(attempt.worker for attempt in self._attempts.values())):
            worker.shutdown(kill_workers=True)
        self._idle, self._attempts = [], {}

    def _send(self, attempt: _Attempt) -> None:
        try:
            answer = attempt.worker.submit(run_pickled, attempt.task)
        except loky.BrokenProcessPool as error:  # it died while idle
            (answer := Future[Any]()).set_exception(error)
        self._attempts[answer] = attempt

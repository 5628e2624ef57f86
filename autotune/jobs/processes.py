"""Worker processes on this machine.

Each is the only worker of a loky executor, because an executor breaks as a whole when a worker dies. Unlike
`multiprocessing`, loky does not run the user's script again in its workers.
"""

import importlib
import os
import pickle
import re
import signal
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import resource_tracker
from threading import Thread
from typing import Any, NamedTuple

import loky  # type: ignore[import-untyped]

from ...tiling.errors import InputError
from ..evaluate import evaluator
from .task import blame
from .work import Work, run_pickled

_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "PYTHONSAFEPATH": "1",  # a random.py in the user's folder must not replace Python's
    "PYTHONFAULTHANDLER": "",  # a crash is reported on its problem's line, without a traceback
    # loky replaces a worker that grows by this many bytes, with a warning. Healthy tuning passes its default, 3e8.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",
}
_MOST_FALSE_STARTS = 3  # of one task
_WATCH_S = 0.2


def _enter_service(client: int) -> None:
    os.dup2(2, 1)  # stray prints stay out of the job's output
    Thread(target=_end_with, args=(client,), daemon=True).start()


def _end_with(client: int) -> None:
    """A killed client cannot end its workers, so each watches for that itself."""
    while os.getppid() == client:
        time.sleep(_WATCH_S)
    os._exit(0)


def _get_ready() -> None:
    """Runs before each task, so that neither a broken install nor an earlier death is blamed on a problem."""
    importlib.import_module("..search.tune", __package__)


class _Run(NamedTuple):
    ticket: int
    task: bytes
    false_starts: int
    worker: Any
    ready: "Future[None]"


class Processes:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._idle: list[Any] = []
        self._runs: dict[Future[Any], _Run] = {}
        self._warm = False
        try:
            for _ in range(workers):
                self._start_worker()
        except BaseException:
            self.close()
            raise

    def has_room(self) -> bool:
        return len(self._runs) < self.workers

    def submit(self, ticket: int, task: Work) -> None:
        pickled = pickle.dumps(task)
        if not self._warm:  # fill numba's cache while the workers start, or else each would compile the same code
            self._warm = True
            try:
                evaluator(task.case).warm_up()
            except Exception as error:
                blame(error)  # only for Ctrl-C: the worker will find out whether the problem itself is at fault
        self._send(ticket, pickled, 0)

    def collect(self) -> tuple[int, Any] | None:
        done = min(wait(self._runs, return_when=FIRST_COMPLETED).done, key=lambda future: self._runs[future].ticket)
        run, error = self._runs.pop(done), done.exception()
        if not isinstance(error, loky.BrokenProcessPool):
            self._idle.append(run.worker)
            return run.ticket, blame(error) if isinstance(error, Exception) else repr(error) if error else done.result()
        run.worker.shutdown(kill_workers=True)
        cause = next(iter(re.findall(r"\{(.+)\}", str(error))), "for an unknown reason")  # such as SIGKILL(-9)
        if not run.ready.exception():
            return run.ticket, f"its worker process died: {cause}"
        if run.false_starts + 1 == _MOST_FALSE_STARTS:
            raise InputError(f"worker processes die as they start: {cause}; --jobs 1 needs none")
        self._send(run.ticket, run.task, run.false_starts + 1)
        return None

    def close(self) -> None:
        for worker in (*self._idle, *(run.worker for run in self._runs.values())):
            worker.shutdown(kill_workers=True)
        self._idle, self._runs = [], {}

    def _send(self, ticket: int, task: bytes, false_starts: int) -> None:
        if not self._idle:
            self._start_worker()
        worker, ready, answer = self._idle.pop(), Future[None](), Future[Any]()
        try:
            ready, answer = worker.submit(_get_ready), worker.submit(run_pickled, task)
        except loky.BrokenProcessPool as error:  # it died while idle
            ready.set_exception(error)
            answer.set_exception(error)
        self._runs[answer] = _Run(ticket, task, false_starts, worker, ready)

    def _start_worker(self) -> None:
        """The worker inherits a blocked SIGINT: Ctrl-C is for the client to handle."""
        try:
            worker = loky.ProcessPoolExecutor(1, initializer=_enter_service, initargs=(os.getpid(),), env=_ENVIRONMENT)
            self._idle.append(worker)
            resource_tracker.ensure_running()  # now, because starting it unblocks the signal
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                worker.submit(_get_ready)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        except OSError as error:
            raise InputError(f"a worker process cannot be started ({error}); --jobs 1 needs none") from None

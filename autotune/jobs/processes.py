"""A pool of worker processes on this machine, each a fresh interpreter that runs `worker.serve`.

`multiprocessing` would run the user's script again in every worker, and the executors break as a whole when one worker
dies, without saying whose task it had.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from ...tiling.errors import InputError
from .task import Answer, Task, blame
from .worker import STARTED, serve

_BOOT = f"import sys; sys.path[:] = sys.argv[1:]; from {serve.__module__} import serve; serve()"
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_MOST_FALSE_STARTS = 3  # of one task


class _Worker:
    """Posts itself with each answer, and with None when its process has gone."""

    def __init__(self, inbox: "SimpleQueue[tuple[_Worker, Answer | None]]") -> None:
        self.ticket: int | None = None
        self.task = b""
        self.started = False  # whether it has begun the task, and so may have died of it
        self.false_starts = 0
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # out of the reach of Ctrl-C, which is for the client to handle
        )
        Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def send(self, ticket: int, task: bytes, false_starts: int = 0) -> None:
        assert self._process.stdin
        self.ticket, self.task, self.started, self.false_starts = ticket, task, False, false_starts
        with suppress(OSError):  # the listener reports a dead worker
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()

    def end(self) -> str:
        """Returns how the process ended."""
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        status = self._process.wait()
        return f"exit status {status}" if status >= 0 else f"signal {-status}, {signal.strsignal(-status)}"

    def _listen(self, inbox: "SimpleQueue[tuple[_Worker, Answer | None]]") -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as replies, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    if (reply := pickle.load(replies)) is STARTED:
                        self.started = True
                    else:
                        inbox.put((self, reply))
        finally:
            inbox.put((self, None))


class Processes:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._inbox: SimpleQueue[tuple[_Worker, Answer | None]] = SimpleQueue()
        self._all: list[_Worker] = []
        self._warm = False
        try:
            for _ in range(workers):
                self._spawn()
        except BaseException:
            self.close()
            raise

    def has_room(self) -> bool:
        return sum(worker.ticket is not None for worker in self._all) < self.workers

    def submit(self, ticket: int, task: Task) -> None:
        pickled = pickle.dumps(task)
        if not self._warm:  # fill numba's cache while the workers start, or else each would compile the same code
            from ..search.warm import warm_up

            self._warm = True
            try:
                warm_up(task.case, task.model)
            except Exception as error:
                blame(error)  # only for Ctrl-C: the worker will find out whether the problem itself is at fault
        idle = next((worker for worker in self._all if worker.ticket is None), None)
        (idle or self._spawn()).send(ticket, pickled)

    def collect(self) -> tuple[int, Answer] | None:
        worker, answer = self._inbox.get()
        ticket, worker.ticket = worker.ticket, None
        if answer is not None:
            assert ticket is not None
            return ticket, answer
        cause = worker.end()
        self._all.remove(worker)
        if ticket is not None:
            if worker.started:
                return ticket, f"its worker process died ({cause})"
            if worker.false_starts + 1 == _MOST_FALSE_STARTS:
                raise InputError(f"worker processes die as they start ({cause}); --jobs 1 needs none")
            self._spawn().send(ticket, worker.task, worker.false_starts + 1)
        return None

    def close(self) -> None:
        while self._all:
            self._all.pop().end()

    def _spawn(self) -> _Worker:
        try:
            self._all.append(_Worker(self._inbox))
        except OSError as error:
            raise InputError(f"a worker process cannot be started ({error}); --jobs 1 needs none") from None
        return self._all[-1]

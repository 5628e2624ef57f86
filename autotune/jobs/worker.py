"""The program of a local worker: pickled tasks come in on standard input, and answers leave on standard output."""

import importlib
import os
import pickle
import sys
from queue import SimpleQueue
from threading import Thread

from .task import run_pickled

STARTED = True  # sent before the work on each task


def serve() -> None:
    replies = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY) if sys.stderr is None else 2, 1)  # stray prints stay out of the replies
    tasks: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_receive, args=(tasks,), daemon=True).start()
    importlib.import_module("..search.tune", __package__)  # now, so that a broken install is not blamed on a problem
    while True:
        task = tasks.get()
        _reply(replies, STARTED)
        _reply(replies, run_pickled(task))


def _receive(tasks: SimpleQueue[bytes]) -> None:
    """The input closes when the client ends, even by a kill. The worker then ends too, in the middle of any task."""
    try:
        with open(0, "rb", closefd=False) as source:  # not sys.stdin, whose lock Python takes as it exits
            while True:
                tasks.put(pickle.load(source))
    finally:
        os._exit(0)


def _reply(descriptor: int, message: object) -> None:
    try:
        with open(descriptor, "wb", closefd=False) as sink:
            pickle.dump(message, sink)
    except OSError:  # the client has gone
        os._exit(0)

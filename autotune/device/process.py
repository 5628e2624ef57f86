"""Run a program for a limited time, and leave none of its children behind."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import psutil

_GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL, for a profiler to release the device
_POLL_SECONDS = 0.1
_MOST_OUTPUT_BYTES = 256 * 2**20
_TAIL_BYTES = 2**16


class RunFailed(Exception):
    """One run gave no time. The message completes "the command ..."."""


def run(arguments: Sequence[str], timeout: float) -> tuple[int, str, str]:
    """The exit status, which is negative for a signal, and the last lines of output and of errors."""
    # Files, not pipes: a child that outlives the program would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, _exit_on_signals():
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            raise RunFailed(f"could not be started: {error.strerror}") from None
        try:
            status = _wait(process, timeout, (out, err))
        finally:
            _end(process)
        return status, _last_line(out), _last_line(err)


def _wait(process: subprocess.Popen[bytes], timeout: float, outputs: Sequence[IO[bytes]]) -> int:
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, _POLL_SECONDS))
        if sum(os.fstat(output.fileno()).st_size for output in outputs) > _MOST_OUTPUT_BYTES:
            raise RunFailed(f"was ended after printing more than {_MOST_OUTPUT_BYTES >> 20} MiB")
    raise RunFailed(f"did not finish in {timeout:g} s and was ended")


def _end(process: subprocess.Popen[bytes]) -> None:
    members = _members(process.pid)
    try:
        _signal(members, signal.SIGTERM)
        psutil.wait_procs(members, _GRACE_SECONDS)
    finally:  # a second Ctrl-C cuts the grace short
        _signal(members + _members(process.pid), signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # a process stuck in a driver ignores even this
            process.wait(_GRACE_SECONDS)


def _signal(members: list[psutil.Process], number: int) -> None:
    for member in members:
        with suppress(psutil.Error):
            member.send_signal(number)


def _members(session: int) -> list[psutil.Process]:
    """The processes of a session and their descendants, parents first.

    A script that saw its child end before its own signal came would exit without cleaning up.
    """
    found = set()
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session:
                found |= {process, *process.children(recursive=True)}
    return sorted(found, key=_depth)


def _depth(process: psutil.Process) -> int:
    try:
        return len(process.parents())
    except psutil.Error:  # it has ended, so its place does not matter
        return 0


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """The program has a session of its own, so a signal that ends us would not reach it unless we unwind first."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    fatal = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    caught = fatal if threading.current_thread() is threading.main_thread() else []
    for number in caught:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _last_line(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = output.read(_TAIL_BYTES).decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else ""

"""The user's timing command: run it on a folder for a limited time, leave no child behind, and read its time."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from ...tiling.errors import InputError

_TIME = re.compile(r"([0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+)\s*(?:[u\u00b5\u03bc]s)?")
_LEAST_US, _MOST_US = 1e-3, 1e9
_QUOTED_CHARACTERS = 200

_GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL, for a profiler to release the device
_POLL_SECONDS = 0.1
_MOST_OUTPUT_BYTES = 256 * 2**20
_TAIL_BYTES = 2**16


class RunFailed(Exception):
    """One run gave no time. The message completes "the command ..."."""


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    timeout: float  # seconds for each run

    @classmethod
    def parse(cls, text: str, timeout: float) -> "Command":
        if os.name != "posix":
            raise InputError("--measure needs Linux or macOS")
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"--measure: {str(error).lower()} in {text!r}") from None
        if not words or not words[0]:
            raise InputError("--measure needs a command")
        program = os.path.expanduser(words[0])  # noqa: PTH111 (pathlib would drop the ./ of ./run)
        if shutil.which(program) is None:
            why = "no such program"
            if os.path.isfile(program):  # noqa: PTH113 (pathlib raises on a name that is too long)
                why = "not executable" if os.sep in program else f"not on PATH; write ./{program}"
            raise InputError(f"--measure: {words[0]}: {why}")
        return cls((program, *words[1:]), timeout)

    def time_us(self, folder: Path) -> float:
        """Run once. `folder` must be new, so that no earlier run's profile is in it."""
        status, output, error = run([*self.words, str(folder)], self.timeout)
        if status:
            fate = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            raise RunFailed(f"{fate}: {_quote(error or output)}" if error or output else fate)
        return reported_us(output, folder)


def reported_us(last_line: str, folder: Path) -> float:
    """The time of a run that exited with 0: its last line of output, or else the profile that it left."""
    printed = _TIME.fullmatch(last_line)
    if printed and _LEAST_US <= float(printed[1]) <= _MOST_US:
        return float(printed[1])
    files = sorted(folder.rglob("OpBasicInfo*.csv"), key=lambda file: len(file.parts))  # the nearest to the top first
    if not files:
        said = f"{_quote(last_line)} last, which is no time in microseconds," if last_line else "nothing"
        raise RunFailed(f"printed {said} and left no OpBasicInfo.csv")
    if len(files) > 1 and len(files[0].parts) == len(files[1].parts):
        raise RunFailed("left several OpBasicInfo.csv files; it must time one kernel")

    from ..workload.op_basic_info import op_basic_info_us

    try:
        return op_basic_info_us(files[0])
    except InputError as error:
        raise RunFailed(f"left an unusable profile: {str(error).replace(f'{folder}{os.sep}', '')}") from None


def _quote(line: str) -> str:
    return repr(f"{line[:_QUOTED_CHARACTERS]}..." if len(line) > _QUOTED_CHARACTERS else line)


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
    depth: dict[psutil.Process, int] = {}
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == session:
                for member in (process, *process.children(recursive=True)):
                    with suppress(psutil.Error):
                        depth[member] = len(member.parents())
    return sorted(depth, key=depth.__getitem__)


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

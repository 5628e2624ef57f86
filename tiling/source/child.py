"""A compiled program that answers requests, in a process with limits on time and memory. This is no sandbox.

Requests and replies are frames: a little-endian length of 8 bytes, then that many bytes. They travel on the file
descriptors that `TILETUNE_REQUESTS` and `TILETUNE_REPLIES` name, so nothing that the program prints can disturb them.
"""

import os
import resource
import signal
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..errors import ProblemError

_LENGTH_BYTES = 8
_SHOWN_BYTES = 2000
_SIGNALS = {
    signal.SIGSEGV: "it touched memory that is not its own",
    signal.SIGBUS: "it touched memory that is not its own",
    signal.SIGFPE: "it divided by zero",
    signal.SIGABRT: "it aborted",
    signal.SIGILL: "it ran into undefined behaviour, such as a function that ends without a return",
    signal.SIGTRAP: "it ran into undefined behaviour, such as a function that ends without a return",
}


class ChildFailed(ProblemError):
    """The program ended or ran out of time, and is gone."""


def ending(status: int) -> str:
    """Why a process ended, from its exit status, which is negative for a signal."""
    if status >= 0:
        return f"it exited with status {status}"
    name = signal.Signals(-status)
    return f"{_SIGNALS.get(name, 'it was killed')} ({name.name})"


class Child:
    def __init__(self, program: Path, memory_bytes: int = 4 * 2**30, arguments: Sequence[str] = ()) -> None:
        self._socket, theirs = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        with theirs:
            channel = dict.fromkeys(("TILETUNE_REQUESTS", "TILETUNE_REPLIES"), str(theirs.fileno()))
            try:
                self._process = subprocess.Popen(
                    [program, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | channel,
                    process_group=0,
                )
            except OSError as error:
                raise ChildFailed(f"cannot run {program}: {error.strerror}; TILETUNE_CACHE can move it") from None
        self.close = weakref.finalize(self, _end, self._process, self._socket, self._output, os.getpid())
        for limit, most in ((resource.RLIMIT_AS, memory_bytes), (resource.RLIMIT_CORE, 0)):
            with suppress(ProcessLookupError, PermissionError):  # it has ended, or the user's own limit is lower
                resource.prlimit(self._process.pid, limit, (most, most))

    def ask(self, request: bytes, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        try:
            self._socket.settimeout(seconds)
            self._socket.sendall(len(request).to_bytes(_LENGTH_BYTES, "little") + request)
            return self._receive(int.from_bytes(self._receive(_LENGTH_BYTES, deadline), "little"), deadline)
        except TimeoutError:
            self.close()
            raise ChildFailed(f"it did not finish within {seconds:g} s") from None
        except (ConnectionError, EOFError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            said = self.output().strip().rpartition("\n")[2]
            self.close()
            raise ChildFailed(ending(self._process.returncode) + (f": {said}" if said else "")) from None
        except BaseException:  # an interrupt: the reply would be taken for that of the next request
            self.close()
            raise

    @property
    def is_alive(self) -> bool:
        return self.close.alive

    def output(self) -> str:
        """The end of what the program has printed."""
        if self._output.closed:
            return ""
        start = max(0, os.fstat(self._output.fileno()).st_size - _SHOWN_BYTES)
        return os.pread(self._output.fileno(), _SHOWN_BYTES, start).decode(errors="replace")

    def _receive(self, count: int, deadline: float) -> bytes:
        parts = []
        while count:
            self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
            if not (part := self._socket.recv(min(count, 2**20))):
                raise EOFError
            parts.append(part)
            count -= len(part)
        return b"".join(parts)


def _end(process: "subprocess.Popen[bytes]", channel: socket.socket, output: IO[bytes], owner: int) -> None:
    channel.close()
    output.close()
    if os.getpid() == owner and process.returncode is None:  # a fork of ours leaves its parent's child alone
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

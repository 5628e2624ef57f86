"""The command line. Exit status: 0 if every problem was served, 1 if one was not, 2 for a wrong call or file."""

import atexit
import gc
import io
import os
import signal
import sys
import threading


def main() -> None:
    # Our matrices are tiny, and idle BLAS threads would only take cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # a last search for garbage would take a tenth of a cold lookup
    sys.unraisablehook = _keep_interrupts
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run()
    except KeyboardInterrupt:  # while the commands load; after that, the group exits in the same way
        print("stopped", file=sys.stderr)
        sys.exit(130)


def _keep_interrupts(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser or a callback, as it may during imports and numba's compiling."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(lost)


def _run() -> None:
    from ...tiling.errors import TiletuneError
    from .app import application
    from .output import say

    try:
        try:
            application(*sys.argv[1:2])(prog_name="tiletune")
        finally:
            sys.stdout.flush()
    except TiletuneError as error:
        say(f"error: {error}")
        sys.exit(2)
    except OSError as error:  # such as a full disk under standard output
        say(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        sys.stdout = io.StringIO()  # or Python would fail to flush it once more, on exit
        sys.exit(2)

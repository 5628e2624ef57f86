"""The command line. Exit status: 0 if every problem was served, 1 if one was not, 2 for a wrong call or file."""

import gc
import io
import os
import sys


def main() -> None:
    # Our matrices are tiny, and idle BLAS threads would only take cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports make many objects and no garbage: collecting less often speeds up the start
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    from ...tiling.errors import TiletuneError
    from .app import app
    from .output import say

    try:
        app(prog_name="tiletune")
    except TiletuneError as error:
        say(f"error: {error}")
        sys.exit(2)

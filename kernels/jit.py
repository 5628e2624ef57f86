"""Compile with numba, caching on disk where there is somewhere to write.

Compiled code can neither allocate nor return arrays, so callers pass in its outputs and scratch space. Leaving out
numba's memory management halves the time to compile. numba's cache does not notice a change in another file, so
compiled functions that call each other share a file.
"""

import gc
import logging
import multiprocessing
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., object])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
int64 = cast(Callable[[int], int], np.int64)  # numba would compile a helper again for each literal that it is passed


def jit(function: F) -> F:
    """For a function that Python calls."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install, and no writable cache folder either
        return cast(F, numba.njit(**_OPTIONS)(function))


def helper(function: F) -> F:
    """For a function that only compiled code calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(F, numba.njit(**options)(function))


class _Compiling(event.Listener):
    """Explains the wait, once, and pauses the garbage collector, which would add a tenth to it.

    numba announces only what it does not find in its cache.
    """

    def __init__(self) -> None:
        self.explained = False
        self.was_collecting: list[bool] = []

    def on_start(self, compiling: event.Event) -> None:
        self.was_collecting.append(gc.isenabled())
        if compiling.data["dispatcher"].py_func.__module__.startswith("tiletune."):
            gc.disable()
            if not self.explained and multiprocessing.parent_process() is None:
                logging.getLogger("tiletune").warning("compiling the simulator; later runs start at once")
            self.explained = True

    def on_end(self, compiling: event.Event) -> None:
        if self.was_collecting.pop():
            gc.enable()


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]

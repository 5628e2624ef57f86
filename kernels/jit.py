"""Compile with numba, caching on disk where there is somewhere to write.

numba's cache does not notice a change in another file, so compiled functions that call each other share a file.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def jit(function: F) -> F:
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy")(function))
    except RuntimeError:  # a read-only install, and no writable cache folder either
        return cast(F, numba.njit(error_model="numpy")(function))


def inline(function: F) -> F:
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))

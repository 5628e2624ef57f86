"""Confirm tilings on the user's chip, through a command of theirs. Start at `device_tuner`.

`lineup` picks what is worth a device's time, `folder` and `command` time one run, `race` decides who
won, and `judge` writes the record. `kit` and `collect` do the same with times that come back from another host.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...tiling.errors import InputError

if TYPE_CHECKING:
    from ..records.measured import Measurement

__all__ = ["device_tuner"]


def device_tuner(
    command: str, *, repeats: int = 5, run_timeout: float = 120, warn: Callable[[str], None] | None = None
) -> "Callable[..., Measurement]":
    """A function that takes the arguments of `line_up` and times the result with `command`. Call it serially.

    `run_timeout` is in seconds for each run. `warn` is told why a tiling was dropped.
    """
    from .command import Command

    if not 0 < run_timeout < math.inf:
        raise InputError("measure-timeout must be a number of seconds above 0")
    program = Command.parse(command, run_timeout)

    def tune(*search: Any) -> "Measurement":
        from .lineup import line_up
        from .tuner import measure

        return measure(line_up(*search), program, repeats, warn or (lambda message: None))

    return tune

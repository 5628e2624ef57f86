"""Confirm tilings on the user's chip, through a command of theirs. Start at `device_tuner`.

`shortlist` picks what is worth a device's time, `folder` and `command` time one run, `race` decides who won, and
`tuner` writes the record.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...tiling.errors import InputError

if TYPE_CHECKING:
    from ...costmodel.model import CostModel
    from ...tiling.case import Case
    from ...tiling.operator import Tiling
    from ..options import Options
    from ..records import Hint
    from ..records.measured import Measurement

__all__ = ["device_tuner"]


def device_tuner(
    command: str, *, repeats: int = 5, run_timeout: float = 120, warn: Callable[[str], None] | None = None
) -> "Callable[[Case, Options, Sequence[Hint], CostModel | None, Sequence[Tiling]], Measurement]":
    """A stand-in for `tune_case` whose times come from `command`. Call it serially: runs would disturb each other.

    `run_timeout` is in seconds for each run. `warn` hears why a tiling was dropped.
    """
    from .command import Command

    if repeats < 1:
        raise InputError("repeats must be at least 1")
    if not 0 < run_timeout < math.inf:
        raise InputError("measure-timeout must be a number of seconds above 0")
    program = Command.parse(command, run_timeout)

    def tune(
        case: "Case",
        options: "Options",
        hints: "Sequence[Hint]" = (),
        model: "CostModel | None" = None,
        incumbents: "Sequence[Tiling]" = (),
    ) -> "Measurement":
        from .tuner import line_up, measure_case

        lineup = line_up(case, options, hints, model, incumbents)
        return measure_case(lineup, options, program, repeats, warn or (lambda message: None))

    return tune

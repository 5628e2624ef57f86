"""The values that a search tries for what a host is told, and for its constants."""

import re
from collections.abc import Mapping

from ..platform import BLOCK_BYTES, Platform
from ..space import CORES, Knob
from ..splits import down
from .settings import Settings

UB_BYTES = "ub_bytes"
_UB_STEPS = 32
# With such a name and a value under 8, another value would only name another operand or axis.
_POSITION = re.compile("index|idx", re.IGNORECASE)
_WORKSPACE = re.compile("work_?space", re.IGNORECASE)  # more of it makes no kernel faster


def chip_knobs(platform: Platform) -> dict[str, int]:
    """The truth about a chip."""
    return {CORES: platform.vector_cores, UB_BYTES: platform.ub_bytes}


def host_knobs(platform: Platform, constants: Mapping[str, int], settings: Settings) -> tuple[Knob, ...]:
    """Cores, UB, and the constants that may be sizes or counts. Large ones, the likelier to be sizes, come first."""
    sizes = [down(platform.ub_bytes * step // _UB_STEPS, BLOCK_BYTES) for step in range(1, _UB_STEPS + 1)]
    ladders = {CORES: list(range(1, platform.vector_cores + 1)), UB_BYTES: [*sizes, platform.ub_bytes]}
    for name, value in sorted(constants.items(), key=lambda pair: -pair[1]):
        is_idle = _WORKSPACE.search(name) or (value < 8 and _POSITION.search(name))
        if name in settings.knobs or (0 < value < 2**40 and not is_idle):
            ladders.setdefault(name, _around(value, platform))
    usual = chip_knobs(platform) | dict(constants)
    chosen = {name: settings.values(name) if name in settings.knobs else values for name, values in ladders.items()}
    return tuple(Knob(name, sorted({*values, usual[name]})) for name, values in chosen.items())


def _around(value: int, platform: Platform) -> list[int]:
    """From a 64th to 64 times, in quarters of a doubling; and every count of cores, since a constant may be one."""
    scaled = {value * quarters * 2**power // 256 for power in range(13) for quarters in (4, 5, 6, 7)}
    counts = range(1, platform.vector_cores + 1) if value <= 2 * platform.vector_cores else ()
    return [each for each in (*scaled, *counts) if 0 < each <= 64 * value]

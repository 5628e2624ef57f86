"""Count vector instructions and their repeats, as the `work` of a stretch."""

from typing import Any

from ...tiling.splits import Ints, cdiv
from ..lang.isa import Work
from ..sim.mechanisms import repeats as repeats

FLOAT32_LANES = 64


def over(kind: str, elements: Ints, times: Ints = 1, lanes: int = FLOAT32_LANES) -> Work:
    """`times` instructions, each over a run of elements."""
    return repeats(kind, times * cdiv(elements, lanes), times)


def total(*parts: Work) -> Work:
    summed: dict[str, Any] = {}
    for part in parts:
        for name, units in part.items():
            summed[name] = summed[name] + units if name in summed else units
    return summed


def times(count: Ints, work: Work) -> Work:
    return {name: count * units for name, units in work.items()}

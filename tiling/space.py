"""The free choices of a template: structural ones fixed in a layout, numeric ones ranging over knobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Knobs = dict[str, Any]  # name to int; in a batch, numeric knobs are arrays of one length
CORES = "cores"


@dataclass(frozen=True)
class Knob:
    """A numeric choice. `values` ascend, and are often a `range`.

    A knob that cuts something of length `extent` into pieces says so, since the sizes that cut it evenly are the
    ones worth trying first. So are multiples of `align`.
    """

    name: str
    values: Sequence[int]
    extent: int | None = None
    align: int = 1


def factor(name: str, extent: int, most: int, align: int = 1) -> Knob:
    """A piece size from 1 to `most`, for an axis of length `extent`."""
    return Knob(name, range(1, min(extent, most) + 1), extent, align)


def cores(most: int) -> Knob:
    """How many cores may be used. A split can leave some of them without work."""
    return Knob(CORES, range(1, most + 1))


@dataclass(frozen=True)
class Layout:
    """A box of candidates. Not all of them are legal: the kernel's own limits sort those out."""

    template: str
    knobs: tuple[Knob, ...]
    fixed: dict[str, int] = field(default_factory=dict)
    variant_of: "Layout | None" = None  # a layout with the same knobs; screened only if that one does well
    for_measuring: bool = False  # the simulator cannot be trusted to rank these, so only a device can make one win
    keeps_bits: bool = False  # none of its tilings can change the baseline's output, which spares asking of each

    def __bool__(self) -> bool:
        return all(len(knob.values) for knob in self.knobs)

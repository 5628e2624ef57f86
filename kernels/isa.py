"""The instructions that simulated kernels are written in.

A kernel is one loop body. Every offset, extent and mask in it is an int or an array with one entry per step.
Addresses and strides count elements; all tensors and buffers of a kernel share one element size.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from ..tiling.splits import Ints

Array = NDArray[Any]
Work = Mapping[str, Any]  # units of work, by the name of the timing constant that prices them
Engine = Literal["burst", "nddma", "expand", "simt"]


class Fault(Exception):
    """A tiling would do harm. The message names the harm."""


class Pipe(IntEnum):
    MTE2 = 0  # loads
    VECTOR = 1
    MTE3 = 2  # stores


@dataclass(frozen=True, eq=False)
class Space:
    """Something that can be addressed."""

    name: str

    def at(self, offset: Ints = 0, strides: Sequence[Ints] | None = None) -> "View":
        return View(self, offset, strides)


@dataclass(frozen=True, eq=False)
class Tensor(Space):
    """A tensor in global memory (GM)."""

    number: int  # inputs count from 0; the output comes last


@dataclass(frozen=True, eq=False)
class Queue(Space):
    """`depth` buffers in UB. The next one comes into use on each step where `turn` holds."""

    number: int
    nbytes: Ints
    depth: int
    turn: Ints


ZEROS = Space("zeros")  # reads as all-zero bits
INDEX = Space("index")  # reads as its own address, in int64; only `Apply` takes it


class View(NamedTuple):
    space: Space
    offset: Ints
    strides: Sequence[Ints] | None  # None is one dense run


class Copy(NamedTuple):
    """Move a box of elements. With `span`, only `count` of them from number `first` on, in row-major order."""

    dst: View
    src: View
    shape: Sequence[Ints]
    span: tuple[Ints, Ints] | None = None


class Apply(NamedTuple):
    """Elementwise arithmetic. `function` maps flat arrays of raw bits to raw bits.

    Its sources may not hold the result of another `Apply`: fuse the arithmetic into one function.
    """

    function: Callable[..., Array]
    dst: View
    sources: Sequence[View]
    shape: Sequence[Ints]


class Instruction(NamedTuple):
    pipe: Pipe
    effects: tuple[Copy | Apply, ...]
    engine: Engine | None = None  # how its `Copy` crosses to or from GM
    work: Work = MappingProxyType({})
    when: Ints = True
    issues: Ints = 1  # DMA instructions that a scalar loop issues for it
    once: Literal["first", "last"] | None = None  # runs on one step of each core only
    barrier: bool = False  # waits until everything before it on the core has finished
    overruns: bool = False  # may pass its tensor's end, though no further than the vendor's tiling does
    overwrites: bool = False  # rewrites output that the same core has stored

    def queues(self) -> tuple[int, int]:
        """Bit masks of the queues that it reads and writes."""
        reads = writes = 0
        for effect in self.effects:
            for view in [effect.src] if isinstance(effect, Copy) else effect.sources:
                reads |= 1 << view.space.number if isinstance(view.space, Queue) else 0
            writes |= 1 << effect.dst.space.number if isinstance(effect.dst.space, Queue) else 0
        return reads, writes

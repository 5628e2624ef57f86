"""What simulated kernels are made of: spaces, views of them, effects on them, and the instructions that carry these.

Every offset, extent and mask is an int, or an array that varies over cores and steps. Addresses and strides count
elements of the space that they address.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...tiling.dtypes import ELEMENT_BYTES
from ...tiling.errors import ProblemError
from ...tiling.splits import Ints

Array = NDArray[Any]
Work = Mapping[str, Any]  # units of work, by the name of the timing constant that prices them
GM = "GM"  # global memory, which all cores share
LOAD, STORE, SCALAR = "load", "store", "scalar"  # the pipes that every kind of core has


def record(**fields: type) -> "np.dtype[np.void]":
    """The dtype of a table with named columns, which compiled code reads as attributes."""
    return np.dtype(list(fields.items()), align=True)


class Fault(Exception):
    """A tiling is unsafe. The message names the violation."""


class KernelError(ProblemError):
    """A kernel's description asks for something that the language cannot express."""


@dataclass(frozen=True, eq=False)
class Space:
    """Something that can be addressed."""

    name: str
    dtype: str

    @property
    def element_bytes(self) -> int:
        return ELEMENT_BYTES[self.dtype]

    def at(self, offset: Ints = 0, strides: Sequence[Ints] | None = None) -> "View":
        return View(self, offset, strides)


@dataclass(frozen=True, eq=False)
class Operand(Space):
    """A tensor in global memory."""

    number: int  # its place among the form's tensors
    elements: int
    role: str


@dataclass(frozen=True, eq=False)
class Queue(Space):
    """`depth` buffers in a core's own memory, which come into use in turn."""

    number: int
    nbytes: Ints
    depth: int
    memory: str

    def as_type(self, dtype: str) -> "Queue":
        """The same bytes, addressed as elements of another dtype."""
        return replace(self, dtype=dtype)


@dataclass(frozen=True, eq=False)
class Tally(Space):
    """Holds no data. Each of its elements must be counted exactly once."""

    elements: int


ZEROS = Space("zeros", "uint8")  # reads as all-zero bits, of any size
INDEX = Space("index", "int64")  # reads as its own address; only `Apply` takes it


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

    @property
    def sources(self) -> Sequence[View]:
        return (self.src,)


class Apply(NamedTuple):
    """Elementwise arithmetic. `function` maps flat arrays of raw bits to raw bits."""

    function: Callable[..., Array]
    dst: View
    sources: Sequence[View]
    shape: Sequence[Ints]


class Accumulate(NamedTuple):
    """Add one source, or the product of two, to a float32 target. A stride of 0 in the target is a reduction."""

    dst: View
    sources: Sequence[View]
    shape: Sequence[Ints]
    clear: Ints = False  # where it holds, the target's old values are dropped first
    combine: Literal["sum", "max"] = "sum"


class Count(NamedTuple):
    """Mark a box of a tally."""

    dst: View
    shape: Sequence[Ints]

    @property
    def sources(self) -> Sequence[View]:
        return ()


Effect: TypeAlias = Copy | Apply | Accumulate | Count


def span_of(effect: Effect) -> tuple[Ints, Ints] | None:
    return effect.span if isinstance(effect, Copy) else None


class Reuse(NamedTuple):
    """How recently the chip read a transfer's bytes; see `sim.cube.l2`. The cost model gets a mixture of distances."""

    sharers: Any  # the cores that read them at once
    shares: Sequence[Any]
    distances_bytes: Sequence[Any]

    def map(self, change: Callable[[Ints], Ints]) -> "Reuse":
        return Reuse(change(self.sharers), [*map(change, self.shares)], [*map(change, self.distances_bytes)])


class Instruction(NamedTuple):
    pipe: str
    effects: tuple[Effect, ...]
    engine: str | None = None  # how its one effect crosses to or from global memory
    work: Work = MappingProxyType({})  # on a transfer, it takes the place of the work that the engine would count
    when: Ints = True
    issues: Ints = 1  # DMA instructions that a scalar loop issues for it
    after: tuple[str, ...] = ()  # pipes that must first finish all that was issued to them
    overruns: bool = False  # may pass its tensor's end, though no further than the baseline does
    overwrites: bool = False  # rewrites output that the same core has stored
    reuse: Reuse | None = None  # what L2 can do for this transfer, if the kernel follows its order of visits

    def queues(self) -> tuple[int, int]:
        """Bit masks of the queues that it reads and writes."""
        reads = writes = 0
        for effect in self.effects:
            for view in effect.sources:
                reads |= 1 << view.space.number if isinstance(view.space, Queue) else 0
            writes |= 1 << effect.dst.space.number if isinstance(effect.dst.space, Queue) else 0
        return reads, writes


class Turn(NamedTuple):
    """The next buffer of a queue comes into use. It takes no time."""

    queue: Queue
    when: Ints = True

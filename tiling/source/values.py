"""What goes into a host function, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from ..errors import ProblemError
from ..platform import Platform


class HostError(ProblemError):
    """The host function refused a call, crashed or did not finish."""


class Operand(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    values: tuple[int | float, ...] | None = None  # of an input that the host reads
    format: int = 2  # the vendor's number for ND

    @property
    def elements(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True)
class Invocation:
    """A problem, completed from the operator's definition.

    `inputs` and `outputs` have an entry for each declared operand: empty if it is absent, and longer for a list.
    """

    inputs: tuple[tuple[Operand, ...], ...]
    outputs: tuple[tuple[Operand, ...], ...]
    dtypes: Mapping[str, str] = field(hash=False)  # by declared name, of absent operands too
    attrs: Mapping[str, Any] = field(hash=False)  # all of them, in the definition's order
    assumptions: tuple[str, ...]
    platform: Platform
    # Where the entry's pointers are not in the usual order: their places among inputs, outputs, workspace and tiling.
    pointers: tuple[int, ...] | None = None
    guessed_outputs: tuple[str, ...] = ()  # the names of those whose shapes nothing states


@dataclass(frozen=True)
class Setting:
    """What a host is told in place of the truth."""

    cores: int | None = None
    ub_bytes: int | None = None  # as `Platform.ub_bytes`: the vendor's library holds some of it back
    constants: Mapping[str, int] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class HostTiling:
    key: int
    block_dim: int
    data: bytes
    workspace_bytes: int
    struct: str = field(default="", compare=False)  # the name of the C++ type of `data`, if it is known
    schedule_mode: int = 0
    needs_atomic: bool = False  # the runtime is asked to clear the outputs that declare an initial value
    constants_read: Mapping[str, int] = field(default_factory=dict, compare=False)


class Constant(NamedTuple):
    """A named integer constant of the operator's own host files. It is a knob unless it is `fixed`."""

    name: str
    value: int | None  # None if only the compiler can tell
    place: str  # file:line, relative to the operator's folder
    fixed: str | None = None  # why it cannot change
    in_kernel: str | None = None  # the place where the kernel has it too

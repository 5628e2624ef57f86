"""What an operator must describe on the host side: its problems, its templates and the vendor's rule."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from .platform import Platform
from .problem import Problem
from .space import Knobs, Layout
from .splits import Ints
from .struct import Fields, Struct

VENDOR_WORKSPACE_BYTES = 16 * 2**20  # what most vendor operators request, and never use


@dataclass(frozen=True)
class Form:
    """A problem reduced to what its tiling and its time depend on. Problems of one form share a record."""

    kind: str  # everything but the sizes; forms of one kind can lend each other knobs
    sizes: tuple[int, ...]
    element_bytes: int
    input_elements: tuple[int, ...]
    output_elements: int

    @property
    def output_bytes(self) -> int:
        return self.output_elements * self.element_bytes


F = TypeVar("F", bound=Form)


class Launch(NamedTuple):
    """What the host hands to the device. In a batch, `block_dim` and fields may be arrays; the key may not."""

    key: int
    block_dim: Ints
    fields: Fields


@dataclass(frozen=True)
class Template(Generic[F]):
    """A family of tiling keys with one struct and one way to derive it from knobs."""

    name: str
    keys: tuple[int, ...]
    struct: Struct
    tile: Callable[[F, Platform, Knobs], Launch]
    layouts: Callable[[F, Platform], Iterable[Layout]]
    revision: int | str = 1  # raise it when the derivation, the space or the simulated kernel changes


@dataclass(frozen=True)
class Tiling:
    """A tiling key, a block dim and packed tiling data. Tilings are equal if the device cannot tell them apart."""

    key: int
    block_dim: int
    data: bytes = field(repr=False)
    template: str = field(compare=False)
    knobs: Mapping[str, int] = field(compare=False)
    struct: Struct = field(compare=False, repr=False)

    @cached_property
    def fields(self) -> Fields:
        """The tiling data by field, spelled as in the device's headers."""
        return self.struct.unpack(self.data)

    def to_json(self) -> dict[str, Any]:
        return {
            "tiling_key": self.key,
            "block_dim": self.block_dim,
            "tiling_data": self.struct.unpack(self.data),
            "bytes": self.data.hex(),
            "template": self.template,
            "knobs": dict(self.knobs),
        }


class Operator(ABC, Generic[F]):
    """Subclass this, and register an instance under the entry point group `tiletune.operators`."""

    name: str
    archs: tuple[str, ...]
    dtypes: tuple[str, ...]
    input_count: int
    templates: tuple[Template[F], ...]
    kernel: str  # "module:Class" of its `Device`, imported only when something is simulated
    attrs: tuple[str, ...] | None = ()  # the attributes it takes; None takes any
    vendor: bool = True  # whether the tiling data is a struct of the vendor's
    most_blocks: int | None = None  # None allows one block per core

    @abstractmethod
    def canonical(self, problem: Problem) -> F:
        """Validate and reduce a problem whose dtype, input count and attribute names are known to be right."""

    @abstractmethod
    def rule(self, form: F, platform: Platform) -> tuple[str, Knobs]:
        """The vendor's template and knobs. Knobs outside the template's layouts may carry the vendor's quirks."""

    @abstractmethod
    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        """Shapes, dtype and attrs of a random, awkward problem with about `elements` output elements.

        The contract tests and the cost model's calibration draw their problems from here.
        """

    def call_fields(self, problem: Problem) -> Fields:
        """Fields that change from call to call and play no part in tuning."""
        return {}

    def complete_knobs(self, form: F, platform: Platform, given: Knobs, rule: Knobs) -> Knobs:
        """Fill in the knobs that a user left out."""
        return rule | given

    def unconfirmed(self, form: F, tiling: Tiling, rule: Tiling) -> Iterable[str]:
        """The choices in `tiling` that no chip is known to have run."""
        return ()

    def workspace_bytes(self, form: F) -> int:
        return VENDOR_WORKSPACE_BYTES

    @cached_property
    def revision(self) -> str:
        return ".".join(str(template.revision) for template in self.templates)

"""What an operator must describe on the host side: its problems, its templates and the vendor's rule."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

from .call import Call
from .deployment import Deployment
from .dtypes import ELEMENT_BYTES
from .errors import ProblemError
from .host import Argument, HostFunction
from .platform import Platform
from .problem import Problem
from .space import Knobs, Layout
from .splits import Ints
from .struct import Fields, Struct

# Whose kernel an operator is. A typical one is a declaration of ours, which resembles the vendor's kernel and no more.
# A user's is a declaration, and "source" is anyone's operator that is compiled from its own Ascend C source.
Author = Literal["vendor", "typical", "user", "source"]


class Tensor(NamedTuple):
    """An operand in the chip's global memory, as a flat run of elements."""

    name: str
    elements: int
    dtype: str
    role: Literal["input", "output", "workspace"] = "input"

    @property
    def size_bytes(self) -> int:
        return self.elements * ELEMENT_BYTES[self.dtype]


@dataclass(frozen=True)
class Form:
    """A problem reduced to what its tiling and its time depend on. Problems of one form share a record.

    Build it with `Form.of`, from typed tensors. The five plain fields alone describe inputs and one output whose
    elements are raw bits of one size.
    """

    kind: str  # everything but the sizes; only forms of one kind are neighbours
    sizes: tuple[int, ...]
    element_bytes: int
    input_elements: tuple[int, ...]
    output_elements: int
    typed_tensors: tuple[Tensor, ...] = field(default=(), kw_only=True)

    @classmethod
    def of(cls, kind: str, sizes: tuple[int, ...], tensors: Sequence[Tensor], *own_fields: Any) -> Self:
        """The plain fields describe the first output. `own_fields` are those that a subclass adds."""
        first = next((tensor for tensor in tensors if tensor.role == "output"), None)
        if first is None:
            raise ProblemError('the operator describes no output: one Tensor needs role="output"')
        inputs = tuple(tensor.elements for tensor in tensors if tensor.role == "input")
        plain: tuple[Any, ...] = kind, sizes, ELEMENT_BYTES[first.dtype], inputs, first.elements
        return cls(*plain, *own_fields, typed_tensors=tuple(tensors))

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        if self.typed_tensors:
            return self.typed_tensors
        bits = f"uint{8 * self.element_bytes}"
        inputs = (Tensor(f"input {number}", count, bits) for number, count in enumerate(self.input_elements))
        return *inputs, Tensor("the output", self.output_elements, bits, "output")

    @property
    def identity(self) -> tuple[str, tuple[int, ...]]:
        """Equal for problems that share a record, as dtypes of one size may."""
        return self.kind, self.sizes

    @property
    def output_bytes(self) -> int:
        if not self.typed_tensors:  # every lookup asks, so the tensors are not built for this
            return self.output_elements * self.element_bytes
        return sum(tensor.size_bytes for tensor in self.typed_tensors if tensor.role == "output")

    @property
    def always_replayed(self) -> bool:
        """Whether a tiling with safe addresses may well be wrong, so that no flag or size spares it the replay."""
        return False

    @property
    def replay_bytes(self) -> int:
        """What a replay on data costs, as the output size of an elementwise problem that takes as long."""
        return self.output_bytes

    @property
    def baseline(self) -> str:
        """Identifies what takes the place of the operator's own rule for this problem; empty if nothing does."""
        return ""

    @property
    def moved_bytes(self) -> int:
        """What any tiling must read and write."""
        return sum(tensor.size_bytes for tensor in self.tensors if tensor.role != "workspace")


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
    queue_count: int | None = None  # in place of the operator's
    # Whether these knobs cover this problem. `layouts` offers no others, and a kernel cannot tell, since it sees only
    # its tiling data. This guards distilled rules, whose formulas may leave the layouts on shapes that nobody has run.
    suits: Callable[[F, Platform, Knobs], Ints] | None = None
    # Fills in the knobs that a user left out, from those given and the baseline's.
    complete: Callable[[F, Platform, Knobs, Knobs], Knobs] = lambda form, platform, given, rule: rule | given
    # Says what makes a tiling faster than the baseline, where counts of tiles and cores would not.
    describe_change: "Callable[[F, Tiling, Tiling], str] | None" = None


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


class GainPolicy(NamedTuple):
    """What devices have shown about an operator's gains, which a winner must meet besides the usual tests."""

    least_percent: float = 0  # raises the margin of `--min-gain`
    # The margin must also hold with these timing constants changed, each set under the words that describe it.
    timings: Mapping[str, Mapping[str, float]] = {}


class Operator(ABC, Generic[F]):
    """Subclass this, and register an instance under the entry point group `tiletune.operators`."""

    name: str
    archs: tuple[str, ...]
    dtypes: tuple[str, ...]
    input_count: int
    optional_inputs: int = 0  # how many more shapes a problem may give, such as a bias
    templates: tuple[Template[F], ...]
    kernel: str  # "module:Class" of its `Device`, imported only when something is simulated
    attrs: tuple[str, ...] | None = ()  # the attributes it takes; None takes any
    list_attrs: tuple[str, ...] = ()  # attributes that are lists, even when a user types one entry
    timing_groups: tuple[str, ...] = ()  # the groups of timing constants that its kernel uses beyond the common ones
    author: Author = "vendor"
    deployment = Deployment()
    gain_policy = GainPolicy()
    other_names: tuple[str, ...] = ()  # under which profiles and test lists record this operator
    # Kernels that a user may take for this one, each with the reason why it cannot be tuned, or "" for no more words.
    near_misses: Mapping[str, str] = MappingProxyType({})
    host_function: HostFunction | None = None  # without one, a host asks the header by canonical kind and sizes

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

    def read_call(self, call: Call) -> Call:
        """A row of a profile or a test list in this operator's terms: drop inputs that are no data, recover attrs."""
        return call

    def kernel_inputs(self, problem: Problem, form: F) -> list[Argument]:
        """What the real kernel is given, in order, when it is launched on a device."""
        return [Argument(problem.dtype, shape) for shape in problem.shapes]

    def call_fields(self, problem: Problem) -> Fields:
        """Fields that change from call to call and play no part in tuning."""
        return {}

    def cautions(self, problem: Problem) -> Iterable[str]:
        """Notes for the user about a valid problem."""
        return ()

    def unconfirmed(self, form: F, tiling: Tiling, rule: Tiling) -> Iterable[str]:
        """The choices in `tiling` that no chip is known to have run."""
        return ()

    def bit_change(self, form: F, tiling: Tiling, rule: Tiling) -> str | None:
        """Why the output of `tiling` can differ from the rule's, and by how much. None if no bit can."""
        return None

    @property
    def can_change_bits(self) -> bool:
        return type(self).bit_change is not Operator.bit_change

    def queue_count(self, form: F) -> int:
        """How many `TQue` the kernel's source sets up, counted up to three. The cost of fetching its code follows."""
        return 3

    @cached_property
    def revision(self) -> str:
        return ".".join(str(template.revision) for template in self.templates)

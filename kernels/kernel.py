"""What a simulated kernel talks to: it asks for cores, steps and buffers, and emits instructions.

The same kernel code runs in two ways. `program.Unrolled` gives it every step of one tiling. The cost model's probe
gives it one step of each kind for a whole batch of tilings, so whatever makes steps differ in cost must come from
the core's number or from `sometimes`, `between`, `first_of` and `last_of`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ..tiling.operator import Form
from ..tiling.platform import BLOCK_BYTES, Platform
from ..tiling.splits import Ints, cdiv, minimum, up, where
from .isa import Apply, Copy, Engine, Instruction, Pipe, Queue, Tensor, View, Work


class Kernel(ABC):
    def __init__(self, form: Form, platform: Platform, key: int, block_dim: Ints) -> None:
        self.form, self.platform = form, platform
        self.key, self.block_dim, self.element_bytes = key, block_dim, form.element_bytes
        self.inputs = [Tensor(f"input {number}", number) for number in range(len(form.input_elements))]
        self.output = Tensor("the output", len(self.inputs))
        self.queues: list[Queue] = []
        self.instructions: list[Instruction] = []
        self.ub_bytes: Ints = 0
        self.divisions: Ints = 0

    @abstractmethod
    def require(self, holds: Ints, harm: str) -> None:
        """State a limit that running the kernel cannot show."""

    @abstractmethod
    def cores(self, count: Ints, main: Ints | None = None) -> Ints:
        """The numbers of the first `count` launched cores. `main` says where a balanced split's shares drop."""

    @abstractmethod
    def steps(self, count: Ints, *per_core: Ints, divisions: Ints = 0) -> tuple[Ints, ...]:
        """Run `count` steps on each core. Returns the step's number on its core, then `per_core` for each step.

        `divisions` are the 64-bit divisions that the scalar unit spends on locating a step.
        """

    @abstractmethod
    def sometimes(self, mask: Ints, share: Any) -> Ints:
        """Mark `mask`, which holds on about `share` of a core's steps, as something that costs depend on."""

    @abstractmethod
    def between(self, index: Ints, period: Ints, start: Ints, stop: Ints) -> Ints:
        """Whether `start <= index % period < stop`, for an index that counts up by one from step to step."""

    @abstractmethod
    def offsets(self, index: Ints, radices: Sequence[Ints], *strides: Sequence[Ints]) -> list[Ints]:
        """Split `index` into digits, last radix fastest, and weigh them by each list of strides.

        The first radix may be None, for a loop that only the count of steps ends.
        """

    def first_of(self, index: Ints, radix: Ints, inner: Ints = 1) -> Ints:
        """Whether the digit `index // inner % radix` is 0."""
        return self.between(index, radix * inner, 0, inner)

    def last_of(self, index: Ints, radix: Ints, inner: Ints = 1) -> Ints:
        return self.between(index, radix * inner, (radix - 1) * inner, radix * inner)

    def reserve(self, nbytes: Ints) -> None:
        """Account for UB that the kernel touches without moving modelled data through it."""
        self.require(nbytes >= 0, "a buffer has a negative size")
        self.ub_bytes = self.ub_bytes + up(nbytes, BLOCK_BYTES)

    def queue(self, name: str, nbytes: Ints, depth: int = 1, turn: Ints = True) -> Queue:
        rounded = up(nbytes, BLOCK_BYTES)
        self.reserve(rounded * depth)
        self.queues.append(Queue(f"the {name} buffer", len(self.queues), rounded, depth, turn))
        return self.queues[-1]

    def copy(self, dst: View, src: View, shape: Sequence[Ints], engine: Engine = "burst", **how: Any) -> None:
        """A transfer to or from GM. For `burst`, the last axis is the burst and the others count its rows.

        `how` takes `span` and the options of `Instruction`.
        """
        pipe = Pipe.VECTOR if engine == "simt" else Pipe.MTE3 if dst.space is self.output else Pipe.MTE2
        effect = Copy(dst, src, shape, how.pop("span", None))
        self.instructions.append(Instruction(pipe, (effect,), engine, **how))

    def vector(self, work: Work, *effects: Copy | Apply, **how: Any) -> None:
        """A stretch of vector instructions, which holds the buffers of its effects from start to end."""
        self.instructions.append(Instruction(Pipe.VECTOR, effects, work=work, **how))

    def balanced(self, used: Ints, main: Ints, main_share: Ints, other_share: Ints) -> tuple[Ints, Ints]:
        """Each core's first unit and count of units, when the first `main` cores take `main_share`."""
        core = self.cores(used, main)
        ahead = minimum(core, main)
        return ahead * main_share + (core - ahead) * other_share, where(core < main, main_share, other_share)

    def tail_last(self, used: Ints, share: Ints, last_share: Ints) -> tuple[Ints, Ints]:
        """The same, when only the last core's share differs."""
        core = self.cores(used)
        return core * share, where(core == used - 1, last_share, share)

    def tiles(self, first: Ints, count: Ints, divisions: Ints = 0) -> Ints:
        """One step for each unit of a core's run. Returns the unit's number."""
        step, first = self.steps(count, first, divisions=divisions)
        return first + step

    def chunks(self, first: Ints, count: Ints, size: Ints, *per_core: Ints) -> tuple[Ints, ...]:
        """Cut each core's run into chunks of `size` and a remainder. Returns start, length, then `per_core`."""
        pieces = cdiv(count, size)
        step, first, pieces, last, *rest = self.steps(pieces, first, pieces, count - (pieces - 1) * size, *per_core)
        return first + step * size, where(self.last_of(step, pieces), last, size), *rest

    def stream(self, first: Ints, count: Ints, size: Ints, buffer_bytes: Ints) -> None:
        """A plain copy of each core's run through two buffers."""
        start, length = self.chunks(first, count, size)
        pair = self.queue("copy", buffer_bytes, depth=2)
        self.copy(pair.at(), self.inputs[0].at(start), [length])
        self.copy(self.output.at(start), pair.at(), [length])

"""What a kernel's `run` is given: the language, and on top of it the one flat loop that released plug-ins use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...tiling.splits import Ints, cdiv, is_column, where
from .isa import Effect, KernelError, Operand, Queue, Work
from .language import Language
from .step import Step


class Kernel(Language):
    _flat: Step | None = None
    _early_turns: tuple[tuple[Queue, Ints], ...] = ()  # of queues declared ahead of the flat loop

    @property
    def output(self) -> Operand:
        return self.outputs[0]

    def finish(self) -> None:
        """Called once the kernel has been described."""
        if self._flat:
            self._scope = self._scope.parent
        if self._scope is not None:
            self.sync_all()

    def steps(self, count: Ints, *per_core: Ints, divisions: Ints = 0) -> tuple[Ints, ...]:
        """Run the rest of the kernel `count` times on each core. Returns the step's number, then `per_core`."""
        if self._flat or self._phase.root is not self._scope:
            raise KernelError("k.steps, k.tiles and k.chunks open a kernel's only loop; for more loops, use k.loop")
        self._flat = self._start_loop(count, 0, (), fold=False)
        self._control_loop(divisions)
        for queue, when in self._early_turns:
            self.turn(queue, when=when)
        # A core without steps must not divide by one of its values.
        return self._flat.index, *(where(count > 0, value, 1) if is_column(value) else value for value in per_core)

    def queue(self, name: str, nbytes: Ints, depth: int = 1, turn: Ints = True, **where_and_what: Any) -> Queue:
        queue = super().queue(name, nbytes, depth, turn, **where_and_what)
        if not self._flat:
            self._early_turns += ((queue, turn),)
        return queue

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

    def _at(self, index: Ints, grid: Sequence[Ints] = ()) -> Step:
        if not self._flat:
            raise KernelError("this refers to the loop of k.steps; within k.loop, ask the step itself")
        return replace(self._flat, index=index, grid=grid)

    def sometimes(self, mask: Ints, share: Any) -> Ints:
        return self._at(0).sometimes(mask, share)

    def between(self, index: Ints, period: Ints, start: Ints, stop: Ints) -> Ints:
        return self._at(index).between(period, start, stop)

    def first_of(self, index: Ints, radix: Ints, inner: Ints = 1) -> Ints:
        return self._at(index).first_of(radix, inner)

    def last_of(self, index: Ints, radix: Ints, inner: Ints = 1) -> Ints:
        return self._at(index).last_of(radix, inner)

    def offsets(self, index: Ints, radices: Sequence[Ints], *strides: Sequence[Ints]) -> list[Ints]:
        return self._at(index, radices).offsets(*strides)

    def _instruct(
        self, pipe: str, effects: tuple[Effect, ...], engine: str | None, work: Work, how: dict[str, Any]
    ) -> None:
        if once := how.pop("once", None):
            if not self._flat or once not in ("first", "last"):
                raise KernelError("once= is 'first' or 'last', after k.steps; with k.loop, write it outside the loop")
            how["when"] = how.get("when", True) & getattr(self._flat, once)
        super()._instruct(pipe, effects, engine, work, how)

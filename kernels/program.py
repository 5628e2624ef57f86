"""Unroll a kernel for one tiling: every step of every core, with steps that cost the same sorted into kinds."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..tiling.case import Case
from ..tiling.errors import ProblemError
from ..tiling.operator import Form, Tiling
from ..tiling.platform import Platform
from ..tiling.splits import Ints, is_column
from .device import device_for
from .isa import Apply, Array, Copy, Fault, Instruction, View
from .jit import jit
from .kernel import Kernel

MAX_TENSOR_BYTES = 16 * 2**30
MAX_STEPS = 2**23
MAX_BLOCKS = 65535
_FEW_STEPS = 400  # below this, sorting steps into kinds costs more than it saves


def refuse_oversized(case: Case) -> None:
    if case.form.output_bytes > MAX_TENSOR_BYTES:
        raise ProblemError(
            f"the output has {case.form.output_bytes / 2**30:,.1f} GiB; "
            f"tiletune simulates up to {MAX_TENSOR_BYTES // 2**30} GiB"
        )


class Unrolled(Kernel):
    """Steps are numbered core by core. After `finish`, `instructions` hold one entry per kind, but for addresses."""

    def __init__(self, form: Form, platform: Platform, key: int, block_dim: int) -> None:
        super().__init__(form, platform, key, block_dim)
        self.broken_limits: list[str] = []
        self.counts: Array = np.zeros(0, np.int64)  # steps of each working core
        self.step: Array = np.zeros(0, np.int64)
        self.kind: Array = np.zeros(0, np.int32)
        self.kinds = 0
        self.turns: list[Ints] = []  # per queue, by kind

    def require(self, holds: Ints, harm: str) -> None:
        if not (holds.all() if is_column(holds) else holds):
            self.broken_limits.append(harm)

    def cores(self, count: Ints, main: Ints | None = None) -> Ints:
        self.counts = np.zeros(max(0, min(count, self.block_dim)), np.int64)
        return np.arange(len(self.counts))

    def steps(self, count: Ints, *per_core: Ints, divisions: Ints = 0) -> tuple[Ints, ...]:
        self.counts[:] = np.maximum(count, 0)
        total = self.counts.sum(dtype=np.float64)
        if total > MAX_STEPS:
            raise Fault(f"the kernel takes {total:,.0f} steps; tiletune simulates up to {MAX_STEPS:,}")
        if total == 0:
            raise Fault("no core does any work: the output is never written")
        self.divisions = divisions
        self.step = np.arange(int(total)) - (self.counts.cumsum() - self.counts).repeat(self.counts)
        return self.step, *(self._spread(value) for value in per_core)

    def _spread(self, value: Ints) -> Ints:
        if not is_column(value):
            return value
        return value[0].item() if (value == value[0]).all() else value.repeat(self.counts)

    def sometimes(self, mask: Ints, share: Any) -> Ints:
        return mask

    def between(self, index: Ints, period: Ints, start: Ints, stop: Ints) -> Ints:
        if not (is_column(period) or is_column(start) or is_column(stop)) and (start >= stop or stop - start == period):
            return bool(start < stop)
        rest = index - index // period * period  # NumPy divides by a scalar far faster than it takes a remainder
        return (rest >= start) & (rest < stop)

    def offsets(self, index: Ints, radices: Sequence[Ints], *strides: Sequence[Ints]) -> list[Ints]:
        totals: list[Ints] = [0] * len(strides)
        for axis in range(len(radices) - 1, -1, -1):
            if axis and not is_column(radices[axis]) and radices[axis] == 1:
                continue
            if not axis and radices[0] is not None:
                self.require(index < radices[0], "a core's share runs past the last tile: it writes outside the output")
            outer = index // radices[axis] if axis else 0
            digit, index = index - outer * radices[axis] if axis else index, outer
            totals = [total + digit * weights[axis] for total, weights in zip(totals, strides)]
        return totals

    def finish(self) -> None:
        if not len(self.step):
            raise Fault("the kernel does nothing under this key: the output is never written")
        ends = {"first": 0, "last": self._spread(self.counts) - 1} if any(i.once for i in self.instructions) else {}
        self.instructions = [
            i._replace(when=i.when & (self.step == ends[i.once])) if i.once else i for i in self.instructions
        ]
        self.turns = [queue.turn for queue in self.queues]
        if len(self.step) < _FEW_STEPS:
            self.kind, self.kinds = np.arange(len(self.step), dtype=np.int32), len(self.step)
            return
        signature, seen = np.zeros(len(self.step), np.uint64), set()

        def note(column: Ints) -> Ints:
            if is_column(column) and id(column) not in seen:
                seen.add(id(column))
                _mix(signature, (column if column.itemsize == 8 else column.astype(np.int64)).view(np.uint64))
            return column

        self._map_costs(note)
        self.kind, examples = _number_kinds(signature)
        self.kinds = len(examples)
        self._map_costs(lambda column: column[examples] if is_column(column) else column)

    def _map_costs(self, change: Callable[[Ints], Ints]) -> None:
        """Apply `change` to everything but addresses."""

        def view(old: View) -> View:
            return old if old.strides is None else old._replace(strides=[*map(change, old.strides)])

        def effect(old: Copy | Apply) -> Copy | Apply:
            dst, shape = view(old.dst), [*map(change, old.shape)]
            if isinstance(old, Apply):
                return Apply(old.function, dst, [*map(view, old.sources)], shape)
            return Copy(dst, view(old.src), shape, old.span and (old.span[0], change(old.span[1])))

        def instruction(old: Instruction) -> Instruction:
            work = {name: change(units) for name, units in old.work.items()}
            effects = tuple(map(effect, old.effects))
            return old._replace(effects=effects, work=work, when=change(old.when), issues=change(old.issues))

        self.instructions, self.turns = [*map(instruction, self.instructions)], [*map(change, self.turns)]

    def by_kind(self, columns: Sequence[Ints], dtype: type = np.int64) -> Array:
        """A table with a row for each kind of step."""
        table: Array = np.empty((self.kinds, len(columns)), dtype)
        for place, column in enumerate(columns):
            table[:, place] = column
        return table

    def by_step(self, column: Ints) -> Array:
        return column if is_column(column) else np.full(len(self.step), column, np.int64)


def unroll(case: Case, tiling: Tiling) -> Unrolled:
    """Run the kernel's control flow. Raises `Fault` if the tiling data makes even that impossible."""
    refuse_oversized(case)
    if not 1 <= tiling.block_dim <= MAX_BLOCKS:
        raise Fault(f"block_dim is {tiling.block_dim}; a launch takes 1 to {MAX_BLOCKS}")
    program = Unrolled(case.form, case.platform, tiling.key, tiling.block_dim)
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            device_for(case).run(program, SimpleNamespace(**tiling.fields))
            program.finish()
    except (ArithmeticError, LookupError, Fault) as error:
        # Tiling data is untrusted, and the device validates nothing either. A broken limit is the likelier cause.
        if program.broken_limits:
            raise Fault(program.broken_limits[0]) from None
        if isinstance(error, Fault):
            raise
        harm = "divides by zero" if "zero" in str(error) else "overflows" if isinstance(error, ArithmeticError) else ""
        raise Fault(f"the kernel {harm or 'indexes past an array'} on this tiling data") from None
    return program


def warm_up_kinds() -> None:
    """Load the compiled code that only long programs need."""
    signature = np.zeros(1, np.uint64)
    _mix(signature, signature)
    _number_kinds(signature)


@jit
def _mix(signature: Array, column: Array) -> None:
    for step in range(len(signature)):
        mixed = (signature[step] ^ column[step]) * np.uint64(0x9E3779B97F4A7C15)
        signature[step] = mixed ^ (mixed >> np.uint64(29))


@jit
def _number_kinds(signature: Array) -> tuple[Array, Array]:
    """Each step's kind, and a step of each kind. A small direct-mapped table: a miss merely adds a kind twice."""
    kind, examples = np.empty(len(signature), np.int32), np.empty(len(signature), np.int64)
    table, kinds = np.full(16384, -1, np.int32), 0
    for step in range(len(signature)):
        slot = signature[step] >> np.uint64(50)
        if table[slot] < 0 or signature[examples[table[slot]]] != signature[step]:
            table[slot], examples[kinds] = kinds, step
            kinds += 1
        kind[step] = table[slot]
    return kind, examples[:kinds]

"""Emit the operations of a declared kernel, each holding only the buffers that it reads and writes.

Whether a tiling is right does not depend on the functions that it computes. So replay computes a stand-in that is
exact in any order: it mixes the bits of an operation's operands, and takes every reduction for a sum. It shows that
each output element meets the right inputs, and says nothing about values.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial, reduce
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np

from ....tiling.dtypes import ELEMENT_BYTES
from ....tiling.ops.declared.base import Declared, DeclaredForm
from ....tiling.ops.declared.plan import FormulaPlan, Operation, is_wide
from ....tiling.splits import Ints
from ...lang.device import Device
from ...lang.isa import Apply, Array, Copy, Effect, View, Work
from ...lang.kernel import Kernel
from ...lang.values import random_bits
from ..work import total

# A step's loads start only when those of the step before have landed. On devices a second buffer hides the computing
# and the store, but small tiles take as long with it as without.
AFTER_LOADS = ("load",)


class Move(NamedTuple):
    """What an operation does in replay. A *holder* is an operand, or a place for values between them."""

    target: str
    sources: tuple[str, ...]  # none, if the result is the very bits of its operand


class Flow:
    """Where the stand-in for each value is kept."""

    def __init__(self, plan: FormulaPlan, sizes: Sequence[int]) -> None:
        self.plan, operands = plan, (*plan.inputs, *plan.outputs)
        self.bytes = dict(zip(operands, sizes))  # of each holder's elements
        self.moves: dict[str, Move] = {}
        holders = {name: name for name in operands}
        for place, each in enumerate(plan.operations):
            sources = tuple(dict.fromkeys(holders[name] for name in each.operands))
            alike = [
                name for name in sources if name not in operands and plan.extents[name] == plan.extents[each.result]
            ]
            live = {holders[name] for name, last in plan.last_reads.items() if last > place and name in holders}
            reusable = [name for name in alike if name not in live and is_wide(plan.extents[name])]
            if each.result not in operands and len(sources) == len(alike) == 1:
                holders[each.result], sources = sources[0], ()
            elif each.result not in operands:
                holders[each.result] = reusable[0] if reusable else each.result
                self.bytes.setdefault(holders[each.result], 4 if each.reduces else self.bytes[sources[0]])
            self.moves[each.result] = Move(holders[each.result], sources)
        self.between = [name for name in self.bytes if name not in operands]

    def dtype(self, holder: str) -> str:
        return f"uint{8 * self.bytes[holder]}"

    def effects(self, operation: Operation, view: Callable[[str], View], shape: Sequence[Ints]) -> list[Effect]:
        """Of any operation but a reduction."""
        target, sources = self.moves[operation.result]
        if len(sources) == 1 and self.bytes[target] == self.bytes[sources[0]]:
            return [Copy(view(target), view(sources[0]), shape)]
        return [Apply(partial(mix, self.dtype(target)), view(target), [*map(view, sources)], shape)] if sources else []

    def reference(self, inputs: Iterable[Array], reduce_rows: Callable[[Array], Array] = np.asarray) -> list[Array]:
        """`inputs` broadcast against each other, and `reduce_rows` stands for every reduction."""
        held = dict(zip(self.plan.inputs, inputs))
        for operation in self.plan.operations:
            target, sources = self.moves[operation.result]
            if operation.reduces:
                held[target] = reduce_rows(held[sources[0]]).astype(self.dtype(target))
            elif sources:
                held[target] = mix(self.dtype(target), *(held[name] for name in sources))
        return [held[name] for name in self.plan.outputs]


@cache
def _flow(plan: FormulaPlan, sizes: tuple[int, ...]) -> Flow:
    return Flow(plan, sizes)


F = TypeVar("F", bound=DeclaredForm)


class DeclaredKernel(Device[F]):
    operator: Declared[F]

    @cached_property
    def flow(self) -> Flow:
        plan = self.operator.plan(self.form, self.platform.arch)
        return _flow(plan, tuple(ELEMENT_BYTES[tensor.dtype] for tensor in self.form.tensors))

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        inputs = (tensor for tensor in self.form.tensors if tensor.role == "input")
        return [random_bits(rng, tensor.elements, ELEMENT_BYTES[tensor.dtype]) for tensor in inputs]


def mix(dtype: str, *operands: Array) -> Array:
    return reduce(lambda mixed, more: mixed * 3 + more, (each.astype(dtype, copy=False) for each in operands))


def stretches(plan: FormulaPlan, operations: Sequence[Operation], arch: str) -> list[list[Operation]]:
    """Consecutive operations on the same buffers. The 950 fuses all into one function, which holds every buffer."""
    operands = {*plan.inputs, *plan.outputs}

    def buffers(each: Operation) -> set[str]:
        return set() if arch == "c310" else operands & {each.result, *each.operands}

    return [list(stretch) for _, stretch in groupby(operations, buffers)]


def stretch_work(plan: FormulaPlan, stretch: Sequence[Operation], arch: str, work: Callable[[Operation], Work]) -> Work:
    """A fused function starts once, and pays instead for moving each operand into or out of registers."""
    summed = total(*map(work, stretch))
    if arch != "c310":
        return summed
    used = {name for each in stretch for name in (each.result, *each.operands)} & {*plan.inputs, *plan.outputs}
    moves = [Operation(name, "register_move", plan.compute_bytes, ()) for name in sorted(used)]
    return {**total(summed, *map(work, moves)), "vector_call": 1}


def emit(
    k: Kernel,
    plan: FormulaPlan,
    operations: Sequence[Operation],
    work: Callable[[Operation], Work],
    effects: Callable[[Operation], Iterable[Effect]],
) -> None:
    arch = k.platform.arch
    for stretch in stretches(plan, operations, arch):
        k.vector(stretch_work(plan, stretch, arch, work), *(effect for each in stretch for effect in effects(each)))

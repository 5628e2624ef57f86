"""What a kernel demands of its tiling data, found without running its loops.

The kernel is described at the first and the last core, and at the first and the last step of its loops. Nothing but
operators and the helpers of `splits` touches a value, so the tiling data may be symbols.
"""

from collections.abc import Iterator, Sequence
from itertools import product as combinations
from typing import Any

from ...tiling.case import Case
from ...tiling.operator import Launch
from ...tiling.splits import Ints, maximum, product
from .device import describe
from .isa import Effect, Queue, View, span_of
from .kernel import Kernel
from .step import Step
from .structure import Phase, Scope


class _Visit(Scope):
    runs: Ints = True  # whether the step that is being described exists


class _Corner(Kernel):
    def __init__(self, case: Case, launch: Launch, last_core: bool, last_step: bool) -> None:
        super().__init__(case.form, case.platform, launch.key, launch.block_dim, case.operator.timing_groups)
        self.last_core, self.last_step = last_core, last_step
        self.limits: list[Ints] = []

    def require(self, holds: Ints, violation: str) -> None:
        self.limits.append(_if(self._scope.runs if self._scope else True, holds))

    def _start_cores(self, count: Ints, drops: Sequence[Ints]) -> tuple[Scope, Ints]:
        self.limits.append(count >= 1)
        return _Visit(None), count - 1 if self.last_core else 0

    def _start_loop(self, count: Ints, first: Ints, grid: Sequence[Ints]) -> Step:
        outer, self._scope = self._scope, _Visit(self._scope)
        self._scope.runs = outer.runs & (count > 0)
        for radix in grid:
            self.require(radix is None or radix >= 1, "a loop runs over an empty grid")
        grid = [radix if radix is None else maximum(radix, 1) for radix in grid]  # an idle loop must not divide by 0
        return Step(first + maximum(count - 1, 0) if self.last_step else first, first, count, grid, self.require)


def _if(condition: Ints, holds: Ints) -> Ints:
    return holds if condition is True or holds is True else (condition == 0) | holds


def _reach(effect: Effect, view: View) -> Ints:
    if view.strides is None:
        return span[1] if (span := span_of(effect)) else product(effect.shape)
    return sum(((extent - 1) * stride for extent, stride in zip(effect.shape, view.strides)), 1)


def fits_memories(kernel: Kernel, phase: Phase[Any]) -> Iterator[Ints]:
    return (used <= kernel.platform.capacity_bytes(memory) for memory, used in phase.used_bytes.items())


def fits_buffers(scope: Scope) -> Iterator[Ints]:
    """Whether each box that the scope's own instructions write is no larger than its buffer."""
    for _, instruction in scope.instructions():
        for effect in instruction.effects:
            if isinstance(queue := effect.dst.space, Queue):
                yield _if(instruction.when, _reach(effect, effect.dst) * queue.element_bytes <= queue.nbytes)


def limits(case: Case, launch: Launch) -> list[Ints]:
    """Conditions that all hold for a safe tiling. They are necessary, not sufficient: see `kernels.check`."""
    found: list[Ints] = [launch.block_dim >= 1]
    for last_core, last_step in combinations((False, True), repeat=2):
        describe(case, corner := _Corner(case, launch, last_core, last_step), launch.fields)
        found += corner.limits
        for phase in corner.phases:
            found.append(phase.blocks <= (case.operator.deployment.most_blocks or case.platform.core_count(phase.core)))
            found += fits_memories(corner, phase)
            found += [_if(scope.runs, fits) for scope in phase.scopes for fits in fits_buffers(scope)]
    return [limit for limit in found if limit is not True]

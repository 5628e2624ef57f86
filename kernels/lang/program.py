"""Run a kernel's control flow for one tiling. Start at `unroll`.

Short loops are spelled out step by step. A long one is folded into its first step, its last, and the run between,
so that the work grows with the kinds of step and not with their number.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.splits import Ints, is_column, maximum, minimum
from .device import describe
from .entries import Entries, map_costs
from .isa import Fault, Instruction, KernelError, Queue, Turn
from .kernel import Kernel
from .linear import Linear, NotLinear, constant
from .step import Step
from .structure import Phase

MAX_TENSOR_BYTES = 16 * 2**30
MAX_ENTRIES = 2**24  # of one loop, once it has been folded as far as it can be
MAX_STEPS = 2**40
MAX_BLOCKS = 65535
_WORTH_FOLDING = 4096  # entries that a loop would have if it were spelled out
_WIDER_EDGES = {1: 3, 3: MAX_STEPS}  # the steps spelled out at each end of a loop, after a value proved not linear


class TooManySteps(Fault):
    """A loop that cannot be folded is too long to spell out."""


def refuse_oversized(case: Case) -> None:
    if case.form.output_bytes > MAX_TENSOR_BYTES:
        raise ProblemError(
            f"the output has {case.form.output_bytes / 2**30:,.1f} GiB; "
            f"tiletune simulates up to {MAX_TENSOR_BYTES // 2**30} GiB"
        )


class Program(Kernel):
    phases: list[Phase[Entries]]

    def __init__(
        self, case: Case, tiling: Tiling, edges: Mapping[tuple[int, int], int] | None, second_buffers: bool = False
    ) -> None:
        """`edges` holds the loops that need more than one step spelled out at each end. With None, no loop folds."""
        super().__init__(case.form, case.platform, tiling.key, tiling.block_dim, case.operator.timing_groups)
        self.case, self.tiling, self._edges, self._second_buffers = case, tiling, edges, second_buffers
        self.broken_limits: list[str] = []
        self.folded, self._loops = False, 0

    def instructions(self) -> Iterator[tuple[Entries, Instruction]]:
        return ((scope, each) for phase in self.phases for scope in phase.scopes for _, each in scope.instructions())

    def require(self, holds: Ints, violation: str) -> None:
        holds = constant(holds)
        if holds is not True and np.any(np.logical_not(holds) & (self._scope.active if self._scope else True)):
            self.broken_limits.append(violation)

    def queue(self, name: str, nbytes: Ints, depth: int = 1, turn: Ints = True, **where_and_what: Any) -> Queue:
        if is_column(nbytes):
            raise KernelError(f"the size of the {name} buffer must be the same on every core and step")
        return super().queue(name, nbytes, depth, turn, **where_and_what)

    def _start_cores(self, count: Ints, drops: Sequence[Ints]) -> tuple[Entries, Ints]:
        return Entries(None, np.ones(max(0, count), np.int64)), np.arange(max(0, count))

    def _start_loop(self, count: Ints, first: Ints, grid: Sequence[Ints]) -> Step:
        """A grid's loop becomes a nest with a level for each digit that moves, in which every digit is linear."""
        self._loops += 1
        count = maximum(constant(count), 0)
        most = self._most(count)
        fold = self._edges is not None and most * self._scope.steps.size > _WORTH_FOLDING
        low, high = first, first + count
        for level, period in enumerate(reversed(_periods(grid, most)) if fold else (), 1):
            rounds = constant((high - 1) // period - low // period + 1) * (count > 0)
            start = (low // period + self._open(rounds, level, fold)) * period
            low, high = maximum(low, start), minimum(high, start + period)
        steps = count if low is first else constant(high - low)
        return Step(low + self._open(steps, 0, fold), first, count, grid, self.require)

    def _most(self, count: Ints) -> int:
        return int((count * self._scope.active).max(initial=0))

    def _open(self, count: Ints, level: int, fold: bool) -> Ints:
        """Add a scope of `count` steps, and return their numbers."""
        outer, name, most = self._scope, (self._loops, level), self._most(count)
        edge = (self._edges or {}).get(name, 1)
        fold = fold and most > 2 * edge + 2
        width = 2 * edge + 1 if fold else max(most, 1)
        if width * outer.steps.size > MAX_ENTRIES or most * outer.runs.max(initial=0) > MAX_STEPS:
            raise TooManySteps(f"a core takes {most * outer.runs.max():,.0f} steps, more than tiletune simulates")
        place = np.arange(width).reshape(-1, *[1] * outer.depth)
        start = np.where(place <= edge, place, np.maximum(count - width, 0) + place) if fold else place
        steps = ((start < count) & outer.active).astype(np.int64)
        if fold:
            steps[edge] *= np.maximum(count - 2 * edge, 1)
        self._scope, self.folded = Entries(outer, steps, name), self.folded or fold
        number = np.minimum(start, np.maximum(count - 1, 0))  # padding repeats a real step, whose values are sane
        return Linear(number, {self._scope: 1}) if fold else number if most > 1 else 0

    def _emit(self, item: Instruction | Turn) -> None:
        super()._emit(map_costs(item, constant) if self.folded else item)

    def finish(self) -> None:
        super().finish()
        for phase in self.phases:
            if self._second_buffers:
                _add_second_buffers(phase)
            for scope in phase.scopes:
                scope.sort_into_kinds()
        if not self.phases:
            raise Fault("the kernel does nothing under this key: the output is never written")
        if not any(each.effects and each.when.any() for _, each in self.instructions()):
            raise Fault("no core does any work: the output is never written")


def _periods(grid: Sequence[Ints], most: int) -> list[Ints]:
    """After how many steps each digit moves on, innermost first, up to one that a core passes at most once."""
    periods, period = list[Ints](), 1
    for radix in map(constant, reversed(grid[1:])):
        if np.min(period) >= most or np.min(radix) < 1:
            break
        if np.max(radix) > 1:
            periods.append(period := period * radix)
    return periods


def _add_second_buffers(phase: Phase[Entries]) -> None:
    """Give a second buffer to each single one that one transfer alone fills or empties within a loop."""
    for number, queue in enumerate(phase.queues):
        users = [
            (scope, place, each, each.queues()[1] >> number & 1)
            for scope in phase.scopes
            for place, each in scope.instructions()
            if sum(mask >> number & 1 for mask in each.queues())
        ]
        if queue.depth == 1 and any(each.engine for _, _, each, _ in users):
            scope, place, each, writes = users[0]
            if writes and scope.parent:
                scope.items.insert(place, Turn(queue, each.when))
                scope.loops = [(before + (before > place), loop) for before, loop in scope.loops]
                phase.queues[number] = replace(queue, depth=2)


def unroll(case: Case, tiling: Tiling, *, fold: bool = True, second_buffers: bool = False) -> Program:
    """Raises `Fault` if the tiling data makes even the control flow impossible.

    With `second_buffers` it is another kernel, fit only for timing: single buffers that transfers use are doubled,
    whether or not there is room.
    """
    refuse_oversized(case)
    if not 1 <= tiling.block_dim <= MAX_BLOCKS:
        raise Fault(f"block_dim is {tiling.block_dim}; a launch takes 1 to {MAX_BLOCKS}")
    edges: dict[tuple[int, int], int] = {}
    while True:
        program = Program(case, tiling, edges if fold else None, second_buffers)
        try:
            with np.errstate(divide="raise", invalid="raise", over="raise"):
                describe(case, program, tiling.fields)
            return program
        except NotLinear as error:
            assert isinstance(error.loop, Entries)
            edges[error.loop.name] = _WIDER_EDGES[edges.get(error.loop.name, 1)]
        except (ArithmeticError, LookupError, Fault, KernelError) as error:
            # Tiling data is untrusted, and the device validates nothing either. A broken limit is the likelier cause.
            raise Fault(program.broken_limits[0]) if program.broken_limits else _as_fault(error) from None


def _as_fault(error: Exception) -> Exception:
    if isinstance(error, Fault | KernelError):
        return error
    if isinstance(error, LookupError):
        return Fault("the kernel indexes past an array on this tiling data")
    return Fault(f"the kernel {'divides by zero' if 'zero' in str(error) else 'overflows'} on this tiling data")

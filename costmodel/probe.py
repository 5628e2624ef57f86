"""Run a kernel on one step of each kind, for a whole batch of tilings at once.

Arrays end in two axes: a few probe cores, then the candidates. Each mask that the kernel asks a step for adds a leading
axis of length two, and splits the loop's steps by how often it holds, so that broadcasting enumerates the kinds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..kernels.lang.device import describe
from ..kernels.lang.isa import Array, Fault, KernelError
from ..kernels.lang.kernel import Kernel
from ..kernels.lang.limits import fits_buffers, fits_memories
from ..kernels.lang.step import Step, T
from ..kernels.lang.structure import Phase, Scope
from ..tiling.case import Case
from ..tiling.space import Knobs
from ..tiling.splits import Ints, is_column, maximum, minimum

_ALONG = 0.0, 0.4, 0.8  # where probe cores lie among the working ones, if the kernel names no drop in their work
_MOST_STEPS = 2**32


class Kinds(Scope):
    """A scope whose steps are counted by kind."""

    core: Array  # these two are set on the outermost scope
    stands_for: Array  # the cores from the previous probe core up to this one

    def __init__(self, parent: Self | None, count: Array) -> None:
        super().__init__(parent)
        self.count = count  # the steps each time that the loop runs
        self.steps: Array = count.astype(np.float64)  # the same, by kind
        self.axes: list[int] = []  # of its masks, the newest first; -3 is the first that the kernel asked for
        self.leading: list[bool] = []  # for each of them, whether it marks steps that come first
        self.ends: dict[str, Ints] = {}  # the masks `first` and `last`, once asked for
        self.limits: list[Ints] = []

    @property
    def runs(self) -> Array:
        """The steps on a core, over all enclosing loops."""
        return self.steps * self.parent.runs if self.parent else self.steps

    @property
    def all_axes(self) -> list[int]:
        """Its own, and then those of the enclosing loops."""
        return self.axes + self.parent.all_axes if self.parent else []


@dataclass
class _ProbeStep(Step):
    probe: "Probe"
    scope: Kinds

    def _end(self, name: str, other: str) -> Ints:
        """A step is both first and last only in a loop of one step."""
        ends, count = self.scope.ends, self.scope.count
        if name not in ends:
            share = 1 / np.maximum(count, 1)
            if other in ends:
                share = np.where(ends[other], count <= 1, 1 / np.maximum(count - 1, 1))
            ends[name] = self.probe.split(self.scope, share, leading=name == "first")
        return ends[name]

    @property
    def first(self) -> Ints:
        return self._end("first", "last")

    @property
    def last(self) -> Ints:
        return self._end("last", "first")

    def among_first(self, count: int) -> Ints:
        return self.probe.split(self.scope, np.minimum(1, count / np.maximum(self.scope.count, 1)), leading=True)

    def sometimes(self, mask: Ints, share: Any) -> Ints:
        return self.probe.split(self.scope, share)

    def exact(self, of_index: Callable[[Ints], T], estimate: Callable[[], T]) -> T:
        return estimate()

    def between(self, period: Ints, start: Ints, stop: Ints) -> Ints:
        width, count = stop - start, self.scope.count

        def before(end: Ints) -> Ints:
            rounds = end // period
            return rounds * width + minimum(maximum(end - rounds * period - start, 0), width)

        share = (before(self.index + count) - before(self.index)) / np.maximum(count, 1)
        return self.probe.split(self.scope, share, leading=type(start) is int and start == 0)

    def offsets(self, *strides: Sequence[Ints]) -> list[Ints]:
        return [0] * len(strides)


class Probe(Kernel):
    phases: list[Phase[Kinds]]

    def __init__(self, case: Case, key: int, block_dim: Ints, candidates: int) -> None:
        super().__init__(case.form, case.platform, key, block_dim, case.operator.timing_groups)
        self.case, self.candidates, self._masks = case, candidates, 0
        self._limits: list[Ints] = []  # those stated outside any phase

    def require(self, holds: Ints, violation: str) -> None:
        if holds is not True:
            (self._scope.limits if self._scope else self._limits).append(holds)

    def _start_cores(self, count: Ints, drops: Sequence[Ints]) -> tuple[Scope, Ints]:
        """Among cores with equal work the last to start finishes last, so probe just before each drop in work."""
        last = np.full(self.candidates, count - 1)
        near = [np.minimum(maximum(drop - back, 0), last) for drop in drops for back in (1, 2, 3)]
        spread = [] if drops else [(share * last).astype(np.int64) for share in _ALONG]
        core = np.sort([*near, *spread, np.maximum(last - 1, 0), last], axis=0)
        root = Kinds(None, np.ones_like(core))
        root.core = core
        root.stands_for = core + 1
        root.stands_for[1:] = core[1:] - core[:-1]
        return root, core

    def _start_loop(self, count: Ints, first: Ints, grid: Sequence[Ints]) -> Step:
        self._scope = Kinds(self._scope, np.maximum(count, np.zeros_like(self._phase.root.core)))
        return _ProbeStep(first, first, count, grid, self.require, self, self._scope)

    def split(self, scope: Kinds, share: Any, leading: bool = False) -> Ints:
        """A mask that holds on `share` of a loop's steps."""
        if not np.any(share):
            return False
        if np.all(share == 1):
            return True
        self._masks += 1
        scope.axes.insert(0, -2 - self._masks)
        scope.leading.insert(0, leading)
        mask = np.array([False, True]).reshape(2, *[1] * (self._masks + 1))
        scope.steps = scope.steps * np.where(mask, share, 1 - share)
        return mask

    def total(self, values: Array) -> Array:
        """For each candidate, the sum over kinds and probe cores."""
        total: Array = values.reshape(-1, self.candidates).sum(axis=0)
        return total

    @property
    def total_steps(self) -> Array:
        """Of the innermost loops."""
        innermost = ((phase.root, scope) for phase in self.phases for scope in phase.scopes if not scope.loops)
        return np.rint(sum(self.total(scope.runs * root.stands_for) for root, scope in innermost))

    def legal(self) -> Array:
        """Which candidates keep the kernel's limits and fit their buffers. The full check can still refuse them."""
        legal: Array = self.total_steps <= _MOST_STEPS
        for limit in self._limits:
            legal = legal & limit
        for phase in self.phases:
            for fits in fits_memories(self, phase):
                legal = legal & fits
            for scope in phase.scopes:
                holds: Ints = True
                for limit in (*scope.limits, *fits_buffers(scope)):
                    holds = holds & limit
                if holds is not True:
                    legal = legal & (holds | (scope.runs <= 1e-9)).reshape(-1, self.candidates).all(axis=0)
        return legal

    def by_kind(self, scope: Kinds, values: Ints, out: Array) -> None:
        """Write `values` to `out`, whose axes are the scope's kinds, the probe cores and the candidates."""
        axes = scope.all_axes
        if is_column(values) and values.ndim > 2:
            values = values.reshape((1,) * (self._masks + 2 - values.ndim) + values.shape)
            others = [axis for axis in range(-values.ndim, -2) if axis not in axes]
            if any(values.shape[axis] > 1 for axis in others):
                raise KernelError("a value of one loop is used outside it")
            values = values.transpose(*others, *axes, -2, -1)[(0,) * len(others)]
        out.reshape(*[2] * len(axes), *out.shape[-2:])[...] = values


def probe(case: Case, key: int, block_dim: Ints, fields: Knobs, candidates: int) -> Probe:
    kernel = Probe(case, key, block_dim, candidates)
    try:
        with np.errstate(all="ignore"):
            describe(case, kernel, fields)
    except (ArithmeticError, LookupError) as error:
        raise Fault(f"the kernel cannot run on this tiling data: {error}") from None
    if not kernel.phases:
        raise Fault("the kernel does nothing under this key: the output is never written")
    return kernel

"""Run a kernel on one step of each kind, for a whole batch of tilings at once.

Arrays end in two axes: a few probe cores, then the candidates. Each mask that the kernel marks adds a leading axis
of length two, with a weight for how often it holds, so that broadcasting enumerates the kinds of step.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..kernels.device import device_for
from ..kernels.isa import Apply, Array, Copy, Fault, Queue, View
from ..kernels.kernel import Kernel
from ..kernels.program import MAX_STEPS
from ..tiling.case import Case
from ..tiling.space import Knobs
from ..tiling.splits import Ints, is_column, maximum, minimum, product

_ALONG = np.array([[0.0], [0.4], [0.8], [1.0], [1.0]])  # where the probe cores lie among the working ones


class Probe(Kernel):
    def __init__(self, case: Case, key: int, block_dim: Ints, candidates: int) -> None:
        super().__init__(case.form, case.platform, key, block_dim)
        self.candidates = candidates
        self.limits: list[Ints] = []
        self.core: Array = np.zeros(0)
        self.stands_for: Array = np.zeros(0)  # the cores from the previous probe core up to this one
        self.counts: Array = np.zeros(0)
        self.weights: Array = np.zeros(0)  # steps of each kind

    def require(self, holds: Ints, harm: str) -> None:
        if holds is not True:
            self.limits.append(holds)

    def cores(self, count: Ints, main: Ints | None = None) -> Ints:
        last = np.broadcast_to(minimum(count, self.block_dim) - 1, self.candidates)
        self.core = (_ALONG * last).astype(np.int64)
        self.core[-2] = np.maximum(last - 1, 0)
        if main is not None:
            self.core[0] = np.minimum(maximum(main - 1, 0), last)
            self.core.sort(axis=0)
        self.stands_for = self.core + 1
        self.stands_for[1:] = self.core[1:] - self.core[:-1]
        return self.core

    def steps(self, count: Ints, *per_core: Ints, divisions: Ints = 0) -> tuple[Ints, ...]:
        self.counts = np.maximum(count, np.zeros_like(self.core))
        self.weights, self.divisions = self.counts.astype(np.float64), divisions
        return 0, *per_core

    def sometimes(self, mask: Ints, share: Any) -> Ints:
        if not np.any(share):
            return False
        if np.all(share == 1):
            return True
        holding = self.weights * share
        self.weights = np.stack([self.weights - holding, holding])
        return np.array([False, True]).reshape(2, *[1] * (self.weights.ndim - 1))

    def between(self, index: Ints, period: Ints, start: Ints, stop: Ints) -> Ints:
        width = stop - start

        def before(end: Ints) -> Ints:
            rounds = end // period
            return rounds * width + minimum(maximum(end - rounds * period - start, 0), width)

        return self.sometimes(None, (before(index + self.counts) - before(index)) / np.maximum(self.counts, 1))

    def offsets(self, index: Ints, radices: Sequence[Ints], *strides: Sequence[Ints]) -> list[Ints]:
        return [0] * len(strides)

    @property
    def total_steps(self) -> Array:
        total: Array = (self.counts * self.stands_for).sum(axis=0)
        return total

    def legal(self) -> Array:
        """Which candidates keep the kernel's limits and fit their buffers. The full check has the last word."""
        holds = self.ub_bytes <= self.platform.usable_ub_bytes
        for limit in self.limits:
            holds = holds & limit
        for instruction in self.instructions:
            for effect in instruction.effects:
                if isinstance(effect.dst.space, Queue):
                    holds = holds & (_extent(effect, effect.dst) * self.element_bytes <= effect.dst.space.nbytes)
        if is_column(holds) and holds.ndim > 1:
            holds = (holds | (self.weights <= 0)).reshape(-1, self.candidates).all(axis=0)
        legal: Array = holds & (self.total_steps <= MAX_STEPS // 2)
        return legal


def _extent(effect: Copy | Apply, view: View) -> Ints:
    if view.strides is None:
        return effect.span[1] if isinstance(effect, Copy) and effect.span else product(effect.shape)
    return sum(((extent - 1) * stride for extent, stride in zip(effect.shape, view.strides)), 1)


def probe(case: Case, key: int, block_dim: Ints, fields: Knobs, candidates: int) -> Probe:
    kernel = Probe(case, key, block_dim, candidates)
    try:
        with np.errstate(all="ignore"):
            device_for(case).run(kernel, SimpleNamespace(**fields))
    except (ArithmeticError, LookupError) as error:
        raise Fault(f"the kernel cannot run on this tiling data: {error}") from None
    return kernel

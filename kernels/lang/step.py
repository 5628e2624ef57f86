"""What a kernel learns about the step of a loop that it is describing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ...tiling.splits import Ints
from .linear import constant

T = TypeVar("T")

PAST_THE_LAST_TILE = "a core's share runs past the last tile: it writes outside the output"


def _is(value: Ints, number: int) -> bool:
    return type(value) is int and value == number


@dataclass
class Step:
    """Its masks are all that the cost model can tell steps apart by."""

    index: Ints
    start: Ints  # the index of the core's first step
    count: Ints
    grid: Sequence[Ints]
    require: Callable[[Ints, str], None]

    @property
    def first(self) -> Ints:
        return self.among_first(1)

    @property
    def last(self) -> Ints:
        return self.index - self.start == self.count - 1

    def among_first(self, count: int) -> Ints:
        return self.index - self.start < count

    def sometimes(self, mask: Ints, share: Any) -> Ints:
        """Mark `mask`, which holds on about `share` of a core's steps, as something that costs depend on."""
        return mask

    def exact(self, of_index: Callable[[Ints], T], estimate: Callable[[], T]) -> T:
        """Any function of the index, which keeps the loop from folding. The cost model takes `estimate` instead."""
        return of_index(constant(self.index))

    def between(self, period: Ints, start: Ints, stop: Ints) -> Ints:
        """Whether `start <= index % period < stop`."""
        if type(start) is type(stop) is type(period) is int and (start >= stop or stop - start == period):
            return start < stop
        rest = self.index - self.index // period * period  # NumPy divides far faster than it takes a remainder
        return (rest >= start) & (rest < stop)

    def first_of(self, radix: Ints, inner: Ints = 1) -> Ints:
        """Whether the digit `index // inner % radix` is 0."""
        return self.between(radix * inner, 0, inner)

    def last_of(self, radix: Ints, inner: Ints = 1) -> Ints:
        return self.between(radix * inner, (radix - 1) * inner, radix * inner)

    def offsets(self, *strides: Sequence[Ints]) -> list[Ints]:
        """Split the index into the grid's digits, last radix fastest, and weigh them by each list of strides.

        The first radix may be None, for a loop that only its count of steps ends.
        """
        index, totals = self.index, [0] * len(strides)
        for axis, radix in reversed(list(enumerate(self.grid))):
            if axis and _is(radix, 1):
                continue
            if not axis and radix is not None:
                self.require(index < radix, PAST_THE_LAST_TILE)
            outer = index // radix if axis else 0
            digit, index = index - outer * radix if axis else index, outer
            totals = [
                total if _is(weights[axis], 0) else total + digit * weights[axis]
                for total, weights in zip(totals, strides)
            ]
        return totals


class Piece(NamedTuple):
    start: Ints
    length: Ints
    step: Step

"""NumPy broadcasting, reduced to the fewest axes."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from .errors import ProblemError
from .problem import Shape
from .splits import row_major


class Broadcast(NamedTuple):
    output: Shape
    inputs: tuple[Shape, ...]  # each axis is the output's, or 1

    def strides(self, operand: int) -> list[int]:
        """Row-major, but 0 along the axes that the operand repeats."""
        dims = self.inputs[operand]
        return [0 if size == 1 else stride for size, stride in zip(dims, row_major(dims))]

    def pattern(self) -> str:
        """Per input, `x` for an axis that it has and `1` for one that it repeats."""
        return ",".join("".join("1" if size == 1 else "x" for size in dims) for dims in self.inputs)


def merge_axes(shapes: Sequence[Shape]) -> Broadcast:
    """Drop axes of length 1, and join neighbours along which the same inputs repeat."""
    rank = max(map(len, shapes))
    columns: list[list[int]] = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes)):
        if 0 in sizes:
            raise ProblemError("an input is empty: an axis has length 0")
        longer = [size for size in sizes if size != 1]
        if not longer:
            continue
        if any(size != longer[0] for size in longer):
            raise ProblemError(f"the shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast")
        if columns and all((old == 1) == (new == 1) for old, new in zip(columns[-1], sizes)):
            columns[-1] = [old * new for old, new in zip(columns[-1], sizes)]
        else:
            columns.append(list(sizes))
    columns = columns or [[1] * len(shapes)]
    return Broadcast(tuple(map(max, columns)), tuple(zip(*columns)))


def random_shape(rng: random.Random, elements: int, rank: int) -> list[int]:
    """Uneven axes of at least 2, with a product near `elements`."""
    weights = [rng.random() ** 2 + 0.05 for _ in range(rank)]
    spare = max(1.0, elements / 2**rank)
    shape = [round(2 * spare ** (weight / sum(weights))) for weight in weights]
    longest = shape.index(max(shape))
    shape[longest] = max(2, elements * shape[longest] // math.prod(shape))
    return shape

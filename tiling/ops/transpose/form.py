"""A transpose reduced to its fewest axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from reprlib import repr as brief

from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...operator import Form, Tensor
from ...platform import BLOCK_BYTES
from ...problem import Problem, Shape, whole
from ...splits import Ints, up

MAX_AXES = 8


@dataclass(frozen=True)
class TransposeForm(Form):
    """`sizes` is the input's shape. An *axis* is numbered as in the input, a *position* as in the output."""

    perm: tuple[int, ...]  # the axis at each position

    @property
    def rank(self) -> int:
        return len(self.perm)

    @cached_property
    def output_shape(self) -> Shape:
        return tuple(self.sizes[axis] for axis in self.perm)

    @property
    def last_axis_moves(self) -> bool:
        return self.perm[-1] != self.rank - 1

    @property
    def block(self) -> int:
        """Elements in a UB block."""
        return BLOCK_BYTES // self.element_bytes

    def pad(self, elements: Ints) -> Ints:
        return up(elements, self.block)


def reduce_axes(shape: Sequence[int], perm: Sequence[int]) -> tuple[Shape, tuple[int, ...]]:
    """Drop axes of length 1, and join axes that stay neighbours."""
    kept = [axis for axis, size in enumerate(shape) if size != 1]
    firsts: list[int] = []
    sizes: dict[int, int] = {}
    previous = -2
    for axis in perm:
        if shape[axis] != 1:
            number = kept.index(axis)
            if number != previous + 1:
                firsts.append(number)
            sizes[firsts[-1]], previous = sizes.get(firsts[-1], 1) * shape[axis], number
    ordered = sorted(firsts)
    return tuple([sizes[first] for first in ordered]) or (1,), tuple(map(ordered.index, firsts)) or (0,)


def checked_perm(problem: Problem) -> list[int]:
    """The problem's perm with negative entries resolved."""
    given, rank = problem.attrs.get("perm"), len(problem.shapes[0])
    if not isinstance(given, list | tuple):
        raise ProblemError(f"the attribute perm must list the axes in output order, not {brief(given)}")
    perm = [whole(axis, "an entry of perm") for axis in given]
    perm = [axis + rank if axis < 0 else axis for axis in perm]
    if sorted(perm) != list(range(rank)):
        raise ProblemError(f"perm {brief(given)} must name each of the {rank} axes once")
    return perm


def canonical(problem: Problem) -> TransposeForm:
    (shape,), size = problem.shapes, ELEMENT_BYTES[problem.dtype]
    if not 1 <= len(shape) <= MAX_AXES or 0 in shape:
        raise ProblemError(f"x needs 1 to {MAX_AXES} axes and no empty one, not {list(shape)}")
    sizes, perm = reduce_axes(shape, checked_perm(problem))
    x = Tensor("x", math.prod(sizes), problem.dtype)
    return TransposeForm.of(
        f"{size} B perm {''.join(map(str, perm))}", sizes, [x, x._replace(name="y", role="output")], perm
    )

"""A transpose reduced to its fewest axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from reprlib import repr as brief

from ...call import Call
from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...operator import Form, Tensor
from ...platform import BLOCK_BYTES
from ...problem import MAX_RANK, Problem, Shape, whole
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


def read_call(call: Call) -> Call:
    """A profile records the length of the perm tensor, but not its values."""
    call = call._replace(shapes=call.shapes[:1])
    if "perm" in call.attrs or not call.shapes:
        return call
    if not call.outputs:
        raise ProblemError("the output shape is not recorded, so perm cannot be inferred")
    perm, note = infer_perm(call.shapes[0], call.outputs[0])
    return call._replace(attrs={"perm": perm} | call.attrs, notes=(note,) if note else ())


def infer_perm(shape: Shape, output: Shape) -> tuple[list[int], str | None]:
    """A perm that turns `shape` into `output`, with a note unless every such perm is the same problem."""
    if sorted(shape) != sorted(output) or len(shape) > MAX_RANK:
        raise ProblemError(f"no perm turns {list(shape)} into {list(output)}")
    copy = reduce_axes(shape, range(len(shape)))
    moves: dict[object, list[int]] = {}  # by reduced problem
    copies = []
    for perm in _perms(shape, output, []):
        if (form := reduce_axes(shape, perm)) == copy:
            copies.append(perm)
        else:
            moves.setdefault(form, perm)
        if len(moves) == 2:  # two are enough to know; there may be factorially many
            best, other = moves.values()
            return best, f"perm {best} is a guess: {other} fits the shapes too"
    if not moves:
        return copies[0], None
    (best,) = moves.values()
    return best, f"perm {best} is a guess, but very likely: the only other that fits moves nothing" if copies else None


def _perms(shape: Shape, output: Shape, start: list[int]) -> Iterator[list[int]]:
    """The perms that fit, from the one that keeps equal axes in order. Axes of length 1 always keep theirs."""
    if len(start) == len(shape):
        yield start
        return
    wanted = output[len(start)]
    axes = [axis for axis, size in enumerate(shape) if size == wanted and axis not in start]
    for axis in axes[:1] if wanted == 1 else axes:
        yield from _perms(shape, output, [*start, axis])

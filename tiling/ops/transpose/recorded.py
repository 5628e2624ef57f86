"""Transpose in a profile, which records the length of the perm tensor but not its values."""

from collections.abc import Iterator

from ...call import Call
from ...errors import ProblemError
from ...problem import MAX_RANK, Shape
from .form import reduce_axes


def read_call(call: Call) -> Call:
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

"""What a profile records of one launch, and the declared operands that its tensors could be."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

from ....tiling.call import is_blocked
from ....tiling.dtypes import dtype_name
from ....tiling.errors import ProblemError
from ....tiling.problem import Shape
from ....tiling.source.definition import Parameter
from ..tensors import Listing, tensors_in


class Recorded(NamedTuple):
    shape: Shape  # empty for a scalar, and also for an output that the call did not ask for
    dtype: str


Tensors = tuple[Recorded | None, ...]  # None where eager mode marks an operand as absent
Placement = tuple[tuple[Recorded, ...], ...]  # the tensors of each declared operand


class Row(NamedTuple):
    inputs: Tensors
    outputs: Tensors  # empty if they are not recorded
    blocks: int | None

    @property
    def elements(self) -> int:
        return sum(prod(each.shape) for each in self.inputs if each)

    @property
    def signature(self) -> object:
        """Equal for the launches of one call in a model, whatever the number of tokens."""
        return tuple(each and (len(each.shape), each.dtype) for each in (*self.inputs, None, *self.outputs))


def recorded_row(blocks: str, cells: Sequence[str]) -> Row:
    """`cells` are the shapes, dtypes and formats of the inputs, and then those of the outputs."""

    def recorded(listing: Listing) -> Tensors:
        if blocked := next(filter(is_blocked, listing.present().formats), None):
            raise ProblemError(f"{blocked} is a blocked format")
        pairs = enumerate(zip(listing.shapes, listing.dtypes))
        return tuple(
            None if listing.is_omitted(at) else Recorded(shape, dtype_name(word)) for at, (shape, word) in pairs
        )

    inputs, outputs = recorded(tensors_in(*cells[:3])), recorded(tensors_in(*cells[3:]))
    if not any(inputs):
        raise ProblemError("the row has no input")
    count = blocks.strip().removesuffix(".0")
    return Row(inputs, outputs, (int(count) or None) if count.isdecimal() and len(count) < 10 else None)


def placements(parameters: Sequence[Parameter], tensors: Tensors) -> Iterator[Placement]:
    """Graph mode drops absent operands without a gap. Placements that fill the earlier optional ones come first.

    Lists share the surplus equally.
    """
    optional = [at for at, each in enumerate(parameters) if each.kind == "optional"]
    lists = sum(each.kind == "list" for each in parameters)
    surplus = len(tensors) - (len(parameters) - len(optional))
    for count in range(min(surplus, len(optional)), -1, -1):
        more, left = divmod(surplus - count, lists) if lists else (0, surplus - count)
        for filled in () if left else combinations(optional, count):
            if None in tensors and list(filled) != optional[:count]:  # a row that marks a gap has dropped none before
                return
            rest = iter(tensors)
            sizes = [
                1 + more if each.kind == "list" else int(each.kind == "required" or at in filled)
                for at, each in enumerate(parameters)
            ]
            yield tuple(tuple(filter(None, [next(rest) for _ in range(size)])) for size in sizes)


def takes_dtypes(parameters: Sequence[Parameter], placement: Placement) -> bool:
    """Whether one of the definition's combinations of dtypes has those of the placement."""
    given = [(each.dtypes, tensors[0].dtype) for each, tensors in zip(parameters, placement) if tensors and each.dtypes]
    wanted = tuple(dtype for _, dtype in given)
    return not given or wanted in zip(*(dtypes for dtypes, _ in given))


def shapes_of(placement: Placement) -> list[list[int] | None]:
    """As a problem lists them."""
    return [shape for tensors in placement for shape in [list(each.shape) for each in tensors] or [None]]  # type: ignore[list-item]


def dtypes_of(placement: Placement) -> list[str | None]:
    return [tensors[0].dtype if tensors else None for tensors in placement]

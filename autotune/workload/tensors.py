"""The three cells in which a profile lists the inputs of a launch, or its outputs."""

import re
from reprlib import repr as brief
from typing import NamedTuple, TypeVar

from ...tiling.errors import ProblemError
from ...tiling.problem import MAX_RANK, Shape
from .cells import QUOTES
from .columns import squeeze

T = TypeVar("T")
UNRECORDED = ("", "na")  # as `squeeze` leaves them
_SHAPE = re.compile(rf"(\d{{1,19}}( *, *\d{{1,19}}){{0,{MAX_RANK - 1}}})?")


class Listing(NamedTuple):
    """A list is empty if its cell was not recorded."""

    shapes: list[Shape]
    dtypes: list[str]
    formats: list[str]

    def is_omitted(self, place: int) -> bool:
        return place < len(self.dtypes) and self.dtypes[place].upper().endswith("UNDEFINED")

    def present(self) -> "Listing":
        def kept(items: list[T]) -> list[T]:
            return [each for at, each in enumerate(items) if not self.is_omitted(at)]

        return Listing(kept(self.shapes), kept(self.dtypes), kept(self.formats))


def tensors_in(shapes: str, dtypes: str, formats: str) -> Listing:
    if squeeze(shapes) == "na":
        return Listing([], [], [])
    if not all(map(_SHAPE.fullmatch, _pieces(shapes))):
        raise ProblemError(f"{brief(shapes)} is not a list of shapes")
    sizes = [tuple(map(int, piece.split(","))) if piece else () for piece in _pieces(shapes)]
    words, layouts = ([] if squeeze(cell) in UNRECORDED else _pieces(cell) for cell in (dtypes, formats))
    if words and len(sizes) != len(words):
        raise ProblemError(f"{len(sizes)} shape(s) for {len(words)} dtype(s)")
    return Listing(sizes, words, layouts)


def _pieces(cell: str) -> list[str]:
    """The profiler puts a cell's own quotes around shapes, and `;` between tensors."""
    return [piece.strip() for piece in cell.strip().strip(QUOTES).split(";")]

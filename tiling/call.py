"""An operator call as the vendor's tools record it, in a profile or a test list."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from .problem import Shape


class Call(NamedTuple):
    """What a reader hands to an operator, which returns it in the terms of its own problems.

    The reader then takes `shapes`, `attrs` and `notes` for the problem. The first `len(shapes)` of `dtypes` must be
    one dtype, and those of `formats` dense. So an operator that takes mixed dtypes or a blocked format states them in
    `attrs`, and returns `dtypes=[the problem's dtype]` or `formats=()`.
    """

    shapes: Sequence[Shape]  # of the inputs that are present
    outputs: Sequence[Shape]  # empty if they are not recorded
    attrs: dict[str, Any] = {}  # noqa: RUF012 (never changed in place)
    ranges: Sequence[Any] = ()  # of each input's values, in test lists
    notes: tuple[str, ...] = ()  # what had to be guessed
    dtypes: Sequence[str] = ()  # of the inputs, by our names; one that we do not know keeps its spelling
    output_dtypes: Sequence[str] = ()
    formats: Sequence[str] = ()  # of the inputs, such as ND or FRACTAL_NZ; empty if they are not recorded
    output_formats: Sequence[str] = ()


def is_blocked(layout: str) -> bool:
    """ND, NCHW, NCL and the like are labels on dense tensors. NC1HWC0, FRACTAL_NZ and their kin are not."""
    return bool(re.search(r"FRACTAL|NZ|C0|C1", layout.upper()))

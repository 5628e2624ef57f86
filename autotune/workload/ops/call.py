"""An operator call as the vendor's tools record it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ....tiling.problem import Shape

BLOCKED = "a blocked format, where tiletune takes dense tensors"


class Call(NamedTuple):
    shapes: Sequence[Shape]
    outputs: Sequence[Shape]
    attrs: dict[str, Any] = {}  # noqa: RUF012 (never changed in place)
    ranges: Sequence[Any] = ()  # of each input's values, in test lists
    notes: tuple[str, ...] = ()


def is_blocked(layout: str) -> bool:
    """ND, NCHW, NCL and the like are labels on dense tensors. NC1HWC0, FRACTAL_NZ and their kin are not."""
    return bool(re.search(r"FRACTAL|NZ|C0|C1", layout.upper()))

"""Whose kernel an operator models, and so whose tiling is the baseline."""

from typing import Any, Literal

from ..tiling.errors import TiletuneError
from ..tiling.operator import Operator
from ..tiling.registry import find_operator

Author = Literal["vendor", "typical", "user"]


def author_of(operator: Operator[Any]) -> Author:
    """A typical kernel is one of our own declarations: it resembles the kernel that ran, and no more."""
    if operator.vendor:
        return "vendor"
    return "typical" if getattr(operator, "typical", False) else "user"


def author_named(op: str) -> Author:
    try:
        return author_of(find_operator(op))
    except TiletuneError:  # only a user's declaration can go missing
        return "user"

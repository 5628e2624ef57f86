"""A row of the vendor's `ttk_kernel_*.csv`, whose cells are Python literals."""

from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

from ...tiling.call import Call
from ...tiling.errors import ProblemError, raised_as
from ...tiling.problem import Shape, whole
from ...tiling.registry import find_operator
from .calls import Blocked, problem_row
from .cells import literal, parse_attrs


class LeftOut(Exception):
    """A sound row that is not to be tuned."""


def ttk_row(cells: Mapping[str, str]) -> dict[str, Any]:
    """`cells` is keyed by squeezed title."""
    if cells.get("isenabled", "").lower() in ("0", "0.0", "false", "no", "n"):
        raise LeftOut("disabled")
    if not cells["opname"]:
        raise ProblemError("no op_name is given")
    operator = find_operator(cells["opname"])
    shapes = _items(cells, "input_shapes")
    present = [place for place, shape in enumerate(shapes) if shape is not None]

    def per_input(column: str) -> list[Any]:
        items = _items(cells, column)
        if len(items) == 1:  # one entry stands for all inputs
            return items * len(present)
        return [items[place] for place in present if place < len(items)]

    outputs, attrs = _items(cells, "output_shapes"), parse_attrs(cells.get("attributes", ""), operator.list_attrs)
    call = Call(
        shapes=_shapes(shapes),
        outputs=_shapes([outputs] if outputs and isinstance(outputs[0], int) else outputs),  # `((3, 4))` is one shape
        attrs={name: value for name, value in attrs.items() if not name.startswith("#")},  # those steer the test tool
        ranges=per_input("input_data_ranges"),
        dtypes=list(map(str, per_input("input_dtypes"))),
        output_dtypes=[str(dtype) for dtype in _items(cells, "output_dtypes") if dtype],
        formats=list(map(str, per_input("input_formats"))),
    )
    try:
        return problem_row(operator, call) | {"name": cells["testcasename"] or None}
    except Blocked as error:
        raise LeftOut(error) from None


def _items(cells: Mapping[str, str], column: str) -> list[Any]:
    text = cells.get(column.replace("_", ""))
    with raised_as(ProblemError, column):
        value = literal(text) if text else ()
    return list(value) if isinstance(value, list | tuple) else [value]


def _shapes(items: list[Any]) -> list[Shape]:
    """`None` is an optional tensor that was left out."""
    if not all(isinstance(shape, list | tuple | None) for shape in items):
        raise ProblemError(f"shapes must be a tuple of tuples, not {brief(tuple(items))}")
    return [tuple(whole(size, "an axis size", least=0) for size in shape) for shape in items if shape is not None]

"""Turn the cells of a table's row, or the values of a JSON object, into the row of a problem."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .cells import attr_value, list_attrs_of, literal, parse_attrs, parse_shapes, scalar, shared_dtype
from .columns import NUMBERS, OBJECTS, Columns


def named_row(columns: Columns, cells: Sequence[Any], decimal_comma: bool = False) -> dict[str, Any]:
    """With our own names for the fields. A cell is None if it is empty, and text is read as people type it."""
    row = {field: cells[place] for field, place in columns.fields.items() if cells[place] is not None}
    shapes = [cells[place] for place in columns.shapes]
    if given := [number for number, cell in enumerate(shapes) if cell is not None]:
        row["shapes"] = _shapes(shapes[given[0] : given[-1] + 1])
    if isinstance(row.get("dtype"), list):
        row["dtype"] = shared_dtype(map(str, row["dtype"]))
    texts = {field: value.strip() for field, value in row.items() if isinstance(value, str)}
    if decimal_comma and re.fullmatch(r"\d{1,3}(\.\d{3})+", texts.get("calls", "")):
        texts["calls"] = texts["calls"].replace(".", "")  # 12.000 is twelve thousand there
    row |= {field: scalar(texts[field], decimal_comma) if texts[field] else None for field in texts.keys() & NUMBERS}
    row |= {field: literal(texts[field]) for field in texts.keys() & OBJECTS}
    if "input_dtypes" in texts:
        row["input_dtypes"] = [scalar(word) for word in re.findall(r"[\w.]+", texts["input_dtypes"])]
    if "attrs" in texts:
        row["attrs"] = parse_attrs(texts["attrs"], list_attrs_of(row.get("op")))
    for attr, place in columns.attrs.items():
        if (value := cells[place]) not in (None, "") and isinstance(row.get("attrs", {}), Mapping):
            if isinstance(value, str):
                value = attr_value(attr, value, list_attrs_of(row.get("op")), decimal_comma)
            row["attrs"] = {**row.get("attrs", {}), attr: value}
    return row


def _shapes(cells: list[Any]) -> Any:
    """Each cell is text, a list of shapes, the sizes of one shape, or None for an absent input."""
    shapes: list[Any] = []
    for cell in cells:
        if cell is None:
            shapes.append(None)
        elif isinstance(cell, str):
            shapes += parse_shapes(cell)
        elif not isinstance(cell, list):
            return cell  # `Problem.parse` says what is wrong with it
        else:
            shapes += cell if any(isinstance(entry, list) for entry in cell) else [cell]
    return shapes

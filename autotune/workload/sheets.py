"""The columns of a table of problems as typed in a spreadsheet. A cann-bench case list is one too."""

import re
from typing import Any

from ...tiling.errors import InputError, ProblemError
from ...tiling.registry import operators
from .cells import attr_value, literal, parse_attrs, parse_shapes, plain, scalar, shared_dtype
from .tables import DTYPE, OP, SHAPE, Header, squeeze

_TITLES = {
    "op": OP,
    "dtype": DTYPE,
    "attrs": ("attrs", "attr", "attributes"),
    "platform": ("platform", "chip", "soc", "socversion"),
    "name": ("name", "caseid"),
    **{key: (squeeze(key),) for key in ("calls", "profile_us", "tiling_key", "block_dim", "tiling_data", "knobs")},
}
_MISSING = ("", "-", "n/a", "na", "#n/a", "null", "none")


class Sheet:
    def __init__(self, name: str, header: Header) -> None:
        self.decimal_comma = header.decimal_comma
        attrs = {attr: (squeeze(attr),) for operator in operators() for attr in operator.attrs or ()}
        self.fields, self.attrs = (
            {field: place for field, keys in titles.items() if (place := header.column(*keys)) is not None}
            for titles in (_TITLES, attrs)
        )
        numbered = {
            place: int(match[1] or 0) for place, key in enumerate(header.keys) if (match := SHAPE.fullmatch(key))
        }
        self.shapes = sorted(numbered, key=numbered.__getitem__)
        used = {*self.fields.values(), *self.attrs.values(), *self.shapes}
        for place in sorted(used - set(self.shapes)):
            if header.keys.count(header.keys[place]) > 1:
                raise InputError(f"{name}:{header.line}: the header has the column {header.titles[place]} twice")
        self.unused = [title for place, title in enumerate(header.titles) if title and place not in used]

    def row(self, cells: list[str]) -> dict[str, Any]:
        """The JSON-like row of these cells."""
        given = {
            place: cell if place == self.fields.get("name") else plain(cell)
            for place, cell in enumerate(cells)
            if cell.lower() not in _MISSING
        }
        row: dict[str, Any] = {field: given[place] for field, place in self.fields.items() if place in given}
        if "op" not in row:
            raise ProblemError("no op is given")
        row["shapes"] = [shape for place in self.shapes if place in given for shape in parse_shapes(given[place])]
        if not row["shapes"]:
            raise ProblemError("no shape is given; a scalar is []")
        row["dtype"] = shared_dtype(re.findall(r"[\w.]+", row.get("dtype", "")))
        row["attrs"] = parse_attrs(row.get("attrs", ""))
        for attr, place in self.attrs.items():
            if place in given:
                row["attrs"][attr] = attr_value(attr, given[place], self.decimal_comma)
        if self.decimal_comma and re.fullmatch(r"\d{1,3}(\.\d{3})+", row.get("calls", "")):
            row["calls"] = row["calls"].replace(".", "")  # 12.000 is twelve thousand there
        for field in row.keys() & {"calls", "profile_us", "tiling_key", "block_dim"}:
            row[field] = scalar(row[field], self.decimal_comma)
        for field in row.keys() & {"tiling_data", "knobs"}:
            row[field] = literal(row[field])
        return row

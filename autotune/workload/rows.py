"""The columns of a table of problems as typed in a spreadsheet. A cann-bench case list is one too."""

import re
from typing import Any

from ...tiling.errors import InputError, ProblemError
from ...tiling.registry import operators
from .cells import attr_value, list_attrs_of, literal, parse_attrs, parse_shapes, scalar, shared_dtype
from .columns import Columns, plain
from .tables import Header

_MISSING = ("", "-", "n/a", "na", "#n/a", "null", "none")


class Sheet(Columns):
    def __init__(self, name: str, header: Header) -> None:
        super().__init__(header.titles, (attr for operator in operators() for attr in operator.attrs or ()))
        if self.twice:
            raise InputError(f"{name}:{header.line}: the header has the column {self.twice[0]} twice")
        self.header = header
        self.decimal_comma = header.decimal_comma

    def split_shape(self, cells: list[str]) -> str | None:
        """The shape that the commas of a row seem to have cut: a lone size, and a number where words belong."""
        wordy = {self.fields.get(field) for field in ("name", "platform", "context")}
        for place in self.shapes if self.header.delimiter == "," else ():
            if place + 1 in wordy and cells[place].isdecimal() and cells[place + 1].isdecimal():
                return f"{cells[place]},{cells[place + 1]}"
        return None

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
        row["attrs"] = parse_attrs(row.get("attrs", ""), lists := list_attrs_of(row["op"]))
        for attr, place in self.attrs.items():
            if place in given:
                row["attrs"][attr] = attr_value(attr, given[place], lists, self.decimal_comma)
        if self.decimal_comma and re.fullmatch(r"\d{1,3}(\.\d{3})+", row.get("calls", "")):
            row["calls"] = row["calls"].replace(".", "")  # 12.000 is twelve thousand there
        for field in row.keys() & {"calls", "profile_us", "tiling_key", "block_dim"}:
            row[field] = scalar(row[field], self.decimal_comma)
        for field in row.keys() & {"tiling_data", "knobs"}:
            row[field] = literal(row[field])
        return row

"""Read a table with one problem to a row: a spreadsheet, or a ttk test list. A bad row costs only itself."""

import re
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

from ...tiling.call import Call
from ...tiling.case import resolve
from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.problem import Shape, whole
from ...tiling.registry import find_operator, operators
from .calls import Blocked, problem_row
from .cells import literal, parse_attrs
from .columns import Columns, plain
from .formats import Header, Kind
from .rows import named_row
from .sources import Source
from .sweeps import Reading
from .tables import UNCLOSED
from .workload import Entry, Summary

_EMPTY = ("", "-", "n/a", "na", "#n/a", "null", "none")


def read_list(source: Source, reading: Reading) -> tuple[list[Entry], Summary]:
    header, entries, summary = source.header, list[Entry](), Summary(source.name)
    columns = Columns(header.titles, (attr for operator in operators() for attr in operator.attrs or ()))
    if source.kind is Kind.TTK:
        source.require_chip(reading.platforms)
    elif columns.twice:
        raise InputError(f"{source.name}:{header.line}: the header has the column {columns.twice[0]} twice")
    elif columns.unused:
        summary.notes.append(f"columns not used: {', '.join(columns.unused)}")
    summary.problems = 0
    for line, cells in source.rows():
        where = f"{source.name}:{line}"
        try:
            filled = _fit(cells, len(header.keys))
            row = ttk_row(dict(zip(header.keys, filled))) if source.kind is Kind.TTK else _row(header, columns, filled)
            found = reading.entries(row, where)
        except ProblemError as error:
            found = [Entry(where, {}, error=str(error))]
        except LeftOut as reason:
            summary.skip(str(reason))
            continue
        entries += found
        if served := sum(map(_is_served, found)):
            summary.used += 1
            summary.problems += served
        else:
            summary.skip("an error, or out of scope", example=f"first at {where}")
    return entries, summary


def _is_served(entry: Entry) -> bool:
    try:
        return bool(entry.problem and resolve(entry.problem).rule)
    except Exception:  # even a plug-in's mistake: the command reports it on that problem's line
        return False


def _fit(cells: list[str] | None, width: int) -> list[str]:
    """Empty cells at the end of a row may be missing or extra."""
    if cells is None:
        raise ProblemError(UNCLOSED)
    cells = [cell.strip() for cell in cells]
    if any(cells[width:]):
        raise ProblemError(
            f"the line has {len(cells)} cells where the header has {width}; quote a cell that holds the delimiter"
        )
    return cells + [""] * (width - len(cells))


def _row(header: Header, columns: Columns, cells: list[str]) -> dict[str, Any]:
    """Of a table as typed in a spreadsheet. A cann-bench case list is one too."""
    name, dtype = columns.fields.get("name"), columns.fields["dtype"]
    of_words = {name, columns.fields.get("platform"), columns.fields.get("context")}
    for place in columns.shapes if header.delimiter == "," else ():
        if place + 1 in of_words and (size := cells[place]).isdecimal() and cells[place + 1].isdecimal():
            shape = f"{size},{cells[place + 1]}"
            raise ProblemError(f'{shape} is in two cells; write "{shape}" in quotes, or [{size}] for a single axis')
    values: list[Any] = [
        None if cell.lower() in _EMPTY else cell if place == name else plain(cell) for place, cell in enumerate(cells)
    ]
    values[dtype] = re.findall(r"[\w.]+", values[dtype] or "")
    row = named_row(columns, values, header.decimal_comma)
    if "op" not in row:
        raise ProblemError("no op is given")
    if not row.get("shapes"):
        raise ProblemError("no shape is given; a scalar is []")
    return row


class LeftOut(Exception):
    """A sound row that is not to be tuned."""


def ttk_row(cells: Mapping[str, str]) -> dict[str, Any]:
    """Of the vendor's `ttk_kernel_*.csv`, whose cells are Python literals. `cells` is keyed by squeezed title."""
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

"""Read a table with one problem to a row: a spreadsheet, or a ttk test list. A bad row costs only itself."""

import re
from typing import Any

from ...tiling.case import resolve
from ...tiling.errors import InputError, ProblemError
from ...tiling.registry import operators
from .columns import Columns, plain
from .formats import Header, Kind
from .rows import named_row
from .sources import Source
from .sweeps import Reading
from .tables import UNCLOSED
from .ttk import LeftOut, ttk_row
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

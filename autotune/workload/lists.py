"""Read a table with one problem to a row. Rows are never merged, and a bad one costs only itself."""

from ...tiling.errors import ProblemError
from .sheets import Sheet
from .sources import Kind, Source
from .sweeps import Reading
from .tables import UNCLOSED, rows
from .ttk import LeftOut, ttk_row
from .workload import Entry, Summary


def read_list(source: Source, reading: Reading) -> tuple[list[Entry], Summary]:
    header = source.header
    assert header
    entries, summary, sheet, doubt = [], Summary(source.name), None, None
    if source.kind is Kind.TTK:
        source.require_chip(reading.platforms)
    else:
        sheet = Sheet(source.name, header)
        summary.notes += [f"columns not used: {', '.join(sheet.unused)}"] if sheet.unused else []
    for line, cells in rows(source):
        where = f"{source.name}:{line}"
        try:
            filled = _fit(cells, len(header.keys))
            row = sheet.row(filled) if sheet else ttk_row(dict(zip(header.keys, filled)))
            if sheet and (shape := sheet.split_shape(filled)):
                row["notes"] = [f'{shape} was read as two cells; if it is one shape, write "{shape}" in quotes']
                doubt = doubt or f"warning: {where}: {row['notes'][0]}"
            entries += reading.entries(row, where)
        except ProblemError as error:
            entries.append(Entry(where, {}, error=str(error)))
        except LeftOut as reason:
            summary.skip(str(reason))
            continue
        summary.used += 1
    summary.problems = sum(entry.problem is not None for entry in entries)
    summary.notes += [doubt] if doubt else []
    return entries, summary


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

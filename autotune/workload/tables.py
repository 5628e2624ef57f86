"""Find the header of a delimited file, tell the format from it, and stream the rows below it."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from reprlib import repr as brief

from ..spreadsheet import EXPORT_OPENING, REPORT_OPENING
from .columns import missing, squeeze
from .sources import Kind, NotAWorkload, OurOutput, Source

MOST_TITLE_LINES = 50
DURATION = ("taskdurationus", "durationus")
UNCLOSED = "a quote is not closed, or a cell is far too long"
_LONGEST_LINE = 2**24  # a longer one is read in pieces, which are refused
_OURS = [set(map(squeeze, opening.rstrip(",").split(","))) for opening in (REPORT_OPENING, EXPORT_OPENING)]


@dataclass(frozen=True)
class Header:
    kind: Kind
    line: int
    delimiter: str
    titles: tuple[str, ...]
    keys: tuple[str, ...]  # the titles as `squeeze` leaves them

    def column(self, *keys: str) -> int | None:
        """The place of the first of `keys` that the table has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    @property
    def decimal_comma(self) -> bool:
        """Spreadsheets separate cells by semicolons where the comma is the decimal mark."""
        return self.delimiter == ";"


def find_header(name: str, head: str) -> Header:
    """The first line that titles a known format, under whichever delimiter does it."""
    lines = re.split(r"\r\n?|\n", head)[:MOST_TITLE_LINES]
    nearest: tuple[int, list[str]] | None = None
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            keys = tuple(map(squeeze, titles))
            _refuse_summaries(name, keys)
            if kind := _kind(keys):
                return Header(kind, number, delimiter, tuple(title.strip() for title in titles), keys)
            if len(lacking := missing(keys)) < (len(nearest[1]) if nearest else 3):
                nearest = number, lacking
    if nearest:
        raise NotAWorkload(f"{name}:{nearest[0]}: the header has no column for {' or '.join(nearest[1])}")
    number, line = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    raise NotAWorkload(
        f"{name}:{number}: not JSON, a profile, a test list, or a table with the columns op, shapes and dtype "
        f"between commas, semicolons or tabs; it begins {brief(line)}"
    )


def _refuse_summaries(name: str, keys: tuple[str, ...]) -> None:
    if any(ours.issubset(keys) for ours in _OURS):
        raise OurOutput(
            f"{name}: a table that tiletune wrote, not a workload. "
            "To tune its problems, keep only the columns from name to calls"
        )
    if {"optype", "count", "totaltimeus"}.issubset(keys):
        raise NotAWorkload(
            f"{name}: op_statistic has totals and no shapes; give the op_summary or kernel_details beside it"
        )


def _kind(keys: tuple[str, ...]) -> Kind | None:
    has = set(keys).issuperset
    if has({"optype", "taskdurationus"}) and (has({"tasktype"}) or has({"inputshapes"})):
        return Kind.OP_SUMMARY
    if has({"type", "durationus"}) and (has({"acceleratorcore"}) or has({"inputshapes"})):
        return Kind.KERNEL_DETAILS
    if has({"testcasename", "opname", "inputshapes", "inputdtypes"}):
        return Kind.TTK
    if not missing(keys):
        return Kind.SHEET
    return Kind.TIMING if has({"opname", "taskdurationus"}) else None


def rows(source: Source) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its line; None for one that is `UNCLOSED`. Empty rows and repeats of the header are left out."""
    header = source.header
    assert header
    if header.kind is Kind.DATABASE:
        from .database import database_rows

        yield from database_rows(source.name, source.path)
        return
    first = next(place for place, title in enumerate(header.titles) if title)
    title = header.titles[first]
    for line, cells in _records(source, header):
        if cells is not None and (len(cells) <= first or cells[first].strip("\ufeff \t\xa0") in ("", title)):
            keys = tuple(map(squeeze, cells))
            if keys == header.keys or not any(map(str.strip, cells)):
                continue
        yield line, cells


def _records(source: Source, header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """A quoted cell may span lines, but a line cut off inside one must not swallow the rows after it."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while text := again.popleft() if again else file.readline(_LONGEST_LINE):
            taken.append(text)
            yield text

    with source.open() as file:
        for _ in range(header.line):
            file.readline()
        line = header.line + 1
        while True:
            try:
                for cells in csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True):
                    if taken[0].count('"') % 2 or len(taken) > 1:
                        next(csv.reader(taken, delimiter=header.delimiter, skipinitialspace=True, strict=True))
                    yield line, cells
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error:
                yield line, None
                line += 1
                again.extendleft(reversed(taken[1:]))
                taken.clear()

"""Find the header of a delimited file, tell the format from it, and stream the rows below it."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from reprlib import repr as brief
from typing import TextIO

from ..spreadsheet import EXPORT_OPENING, REPORT_OPENING
from .columns import missing, squeeze
from .formats import Header, Kind, NotAWorkload, OurOutput

MOST_TITLE_LINES = 50
UNCLOSED = "a quote is not closed, or a cell is far too long"
_LONGEST_LINE = 2**24  # a longer one is read in pieces, which are refused
_OURS = [set(map(squeeze, opening.rstrip(",").split(","))) for opening in (REPORT_OPENING, EXPORT_OPENING)]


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
                return Header(kind, tuple(title.strip() for title in titles), keys, number, delimiter)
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


def table_rows(file: TextIO, header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its line; None for one that is `UNCLOSED`. Empty rows and repeats of the header are left out."""
    first = next(place for place, title in enumerate(header.titles) if title)
    title = header.titles[first]
    for line, cells in _records(file, header):
        if cells is not None and (len(cells) <= first or cells[first].strip("\ufeff \t\xa0") in ("", title)):
            keys = tuple(map(squeeze, cells))
            if keys == header.keys or not any(map(str.strip, cells)):
                continue
        yield line, cells


def _records(file: TextIO, header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """A quoted cell may span lines. So `csv` alone lets a line that was cut off inside one swallow the rows after it.

    Here the lines that such a row has taken are read again.
    """
    again, taken = deque[str](), list[str]()
    read = partial(csv.reader, delimiter=header.delimiter, skipinitialspace=True)

    def feed() -> Iterator[str]:
        while text := again.popleft() if again else file.readline(_LONGEST_LINE):
            taken.append(text)
            yield text

    for _ in range(header.line):
        file.readline()
    line = header.line + 1
    while True:
        try:
            for cells in read(feed()):
                if taken[0].count('"') % 2 or len(taken) > 1:
                    next(read(taken, strict=True))
                yield line, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield line, None
            line += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()

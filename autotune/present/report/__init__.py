"""Write a comparison for a reviewer: as one self-contained page, or as a spreadsheet."""

import re
from collections.abc import Iterable

from ....tiling.writing import File, claim, write_file
from ...results import Comparison
from ...spreadsheet import REPORT_OPENING, csv_text
from ...workload import Summary
from .sheet import COLUMNS, sheet_rows

_PAGE_OPENING = re.compile(r'<!doctype html>\n<html lang="en">\n<head>\n(<(meta|link) .*\n)*<title>tiletune: ')


def claim_reports(html: File | None, csv: File | None, in_use: Iterable[File | None] = ()) -> None:
    """Call this before the job, so that a wrong path is refused at once. `in_use` holds the store."""
    in_use = list(in_use)
    if html is not None:
        claim(html, _PAGE_OPENING, [*in_use, csv])
    if csv is not None:
        claim(csv, REPORT_OPENING, in_use)


def write_reports(
    comparison: Comparison, html: File | None = None, csv: File | None = None, summaries: Iterable[Summary] = ()
) -> None:
    """The page opens with the whole of each profile in `summaries`. Its timelines load the simulator."""
    claim_reports(html, csv)
    if html is not None:
        from .page import render

        write_file(html, render(comparison, summaries))
    if csv is not None:
        write_file(csv, csv_text(sheet_rows(comparison), COLUMNS))

"""Write a comparison for a reviewer: as one self-contained page, or as a spreadsheet."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ....tiling.writing import File, claim, write_file
from ...spreadsheet import REPORT_OPENING, csv_text

if TYPE_CHECKING:
    from ...results import Comparison
    from ...workload import Summary

__all__ = ["claim_reports", "write_csv", "write_html"]

_PAGE_OPENING = re.compile(r'<!doctype html>\n<html lang="en">\n<head>\n(<(meta|link) .*\n)*<title>tiletune: ')


def claim_reports(html: File | None, csv: File | None, in_use: Iterable[File | None] = ()) -> None:
    """Call this before the job, so that a wrong path is refused at once. `in_use` holds the store."""
    in_use = list(in_use)
    if html is not None:
        claim(html, _PAGE_OPENING, [*in_use, csv])
    if csv is not None:
        claim(csv, REPORT_OPENING, in_use)


def write_html(comparison: "Comparison", path: File, summaries: "Iterable[Summary]" = ()) -> None:
    """The page opens offline, and with the whole of each profile in `summaries`.

    Its timelines are simulated here, so this loads the simulator.
    """
    from .page import render

    claim(path, _PAGE_OPENING)
    write_file(path, render(comparison, summaries))


def write_csv(comparison: "Comparison", path: File) -> None:
    """A row for each result, in rank order, and then one for each failure."""
    from .sheet import COLUMNS, rows

    claim(path, REPORT_OPENING)
    write_file(path, csv_text(rows(comparison), COLUMNS))

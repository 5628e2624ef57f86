"""Write a comparison for a reviewer: as one self-contained page, or as a spreadsheet."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..results import Comparison

__all__ = ["write_csv", "write_html"]


def write_html(comparison: "Comparison", path: str | os.PathLike[str]) -> None:
    """The page opens offline. Its timelines are simulated here, so this loads the simulator."""
    from ..export.files import replace_file
    from .page import render

    replace_file(Path(path), render(comparison).encode(errors="backslashreplace"))


def write_csv(comparison: "Comparison", path: str | os.PathLike[str]) -> None:
    """A row for each result, in rank order, and then one for each failure."""
    from .. import spreadsheet
    from .sheet import COLUMNS, rows

    spreadsheet.write_csv(path, rows(comparison), COLUMNS)

"""`collect`."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...db.location import Db
from ..results import Failure, Result
from .given import File

if TYPE_CHECKING:
    from ..device.collect import Unmeasured


def collect(kit: File, db: Db = None) -> "list[Result | Unmeasured | Failure]":
    """Judge the times in a kit that has been run, and store them as measured records.

    Gives an outcome for each problem, in the order of the export. One that the kit has not finished has only a
    `problem` and a `reason`. One with a damaged file is a `Failure`, and the others are stored.
    """
    from ..device.collect import collect as judge

    return list(judge(Path(kit).expanduser(), db))

"""Stream the profiler's SQLite export (`ascend_pytorch_profiler_*.db`, `msprof_*.db`) as the rows of its CSV."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from ...tiling.errors import InputError
from .columns import squeeze
from .formats import Header, Kind, NotAWorkload

_TEXTS = {  # the CSV's title of each column of COMPUTE_TASK_INFO that points into STRING_IDS
    "Name": "name",
    "Type": "opType",
    "Accelerator Core": "taskType",
    "Input Shapes": "inputShapes",
    "Input Data Types": "inputDataTypes",
    "Input Formats": "inputFormats",
    "Output Shapes": "outputShapes",
    "Output Data Types": "outputDataTypes",
    "Output Formats": "outputFormats",
}
_TITLES = (*_TEXTS, "Block Dim", "Start Time(us)", "Duration(us)")
_TIMES = "printf('%d.%03d', startNs / 1000, startNs % 1000), (endNs - startNs) / 1000.0"


def header_of(name: str, path: Path) -> Header:
    with _connected(name, path) as db:
        if not all(_columns(db, table) for table in ("COMPUTE_TASK_INFO", "TASK", "STRING_IDS")):
            raise NotAWorkload(
                f"{name}: an SQLite file, but not a profile with the tables COMPUTE_TASK_INFO, TASK and STRING_IDS. "
                "Profile at level 1; a store goes after --db"
            )
    return Header(Kind.DATABASE, _TITLES, tuple(map(squeeze, _TITLES)))


def database_rows(name: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The kernels' launches and then the communication, numbered from 1."""
    with _connected(name, path) as db:
        for number, row in enumerate(chain.from_iterable(map(db.execute, _queries(db))), 1):
            yield number, ["N/A" if cell is None else str(cell) for cell in row]


def _queries(db: sqlite3.Connection) -> Iterator[str]:
    present = _columns(db, "COMPUTE_TASK_INFO")
    texts = ", ".join(_text(f"launch.{column}") if column in present else "NULL" for column in _TEXTS.values())
    # Where there is a blockNum, blockDim counts SIMT threads.
    blocks = next((f"launch.{column}" for column in ("blockNum", "blockDim") if column in present), "NULL")
    yield f"SELECT {texts}, {blocks}, {_TIMES} FROM TASK JOIN COMPUTE_TASK_INFO AS launch USING (globalTaskId)"
    if _columns(db, "COMMUNICATION_OP"):
        unrecorded = ", ".join(["NULL"] * (len(_TEXTS) - 2))
        name = _text("opName")
        yield f"SELECT {name}, {name}, 'COMMUNICATION', {unrecorded}, {_TIMES} FROM COMMUNICATION_OP"


def _text(column: str) -> str:
    return f"(SELECT value FROM STRING_IDS WHERE id = {column})"


def _columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])}


@contextmanager
def _connected(name: str, path: Path) -> Iterator[sqlite3.Connection]:
    """An export is finished, so it is read as immutable: nothing is locked, and no file appears beside it."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as db:
            yield db
    except sqlite3.Error as error:
        raise InputError(f"{name}: this database cannot be read as a profile: {error}") from None

"""Write CSV that a spreadsheet opens as it was meant, and that a program can still read.

Two marks keep a spreadsheet from interpreting a cell. Text that would start a formula gets a leading apostrophe.
Long integers, and text that looks like a number or a date, get a trailing tab, which `int` and `bytes.fromhex` ignore.
"""

import csv
import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..tiling.errors import InputError

_LONG = 10**11  # from here on a spreadsheet shows 1E+11, and saves what it shows
# Where the list separator is a semicolon or a tab, a cell may also start in the middle of ours.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])""")
_NUMBER_LIKE = re.compile(r"\s*\.?\d[\d\s.,:/%eE+-]*")


def write_csv(path: str | os.PathLike[str], rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    """Write the whole file or nothing. A missing value or None is an empty cell; lists and mappings become JSON."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".tiletune-{os.urandom(6).hex()}.tmp"
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            Path(path).write_bytes(csv_bytes(rows, columns))
            return
        draft.write_bytes(csv_bytes(rows, columns))
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def csv_bytes(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel assumes the local code page."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and abs(value) >= _LONG:
        return f"{value}\t" if value > 0 else f"'{value}"
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    text = str(value).replace("\0", "\\0")
    return f"{text}\t" if _NUMBER_LIKE.fullmatch(text) else _FORMULA.sub("'", text)

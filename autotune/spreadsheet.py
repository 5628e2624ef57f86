"""Write CSV that a spreadsheet opens as it was meant, and that a program can still read.

Two marks keep a spreadsheet from interpreting a cell. Text that would start a formula gets a leading apostrophe.
Long integers, and text that looks like a number or a date, get a trailing tab, which `int` and `bytes.fromhex` ignore.
"""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

# How our tables start, in every release. By this they are known as ours: to be replaced, and not read as workloads.
REPORT_OPENING = "name,op,shapes,dtype,attrs,platform,calls,evidence,rule_time_us,best_time_us,"
EXPORT_OPENING = "name,op,shapes,dtype,attrs,platform,calls,evidence,rule_time_us,time_us,"

_LONG = 10**11  # from here on a spreadsheet shows 1E+11, and saves what it shows
# Where the list separator is a semicolon or a tab, a cell may also start in the middle of ours.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|")*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])""")
_NUMBER_LIKE = re.compile(r"\s*\.?\d[\d\s.,:/%eE+-]*")


def csv_text(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> str:
    """A missing value or None is an empty cell; lists and mappings become JSON.

    The text opens with a byte-order mark, without which Excel assumes the local code page.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return "\ufeff" + text.getvalue()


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

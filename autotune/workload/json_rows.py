"""Read JSON Lines, and JSON that is an array of problems, one problem or `{"problems": [...]}`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from reprlib import repr as brief
from typing import Any

from ...tiling.errors import InputError, ProblemError
from ..wording import listed
from .cells import operator_named
from .columns import Columns, missing, squeeze
from .rows import named_row
from .sources import Source, json_keys
from .sweeps import Reading
from .workload import MOST_NAMED, Entry, Summary

MOST_DIGITS = 40
MOST_CHARACTERS = 2**28
# Keys that are read, although no table has such a column. The last two are in the log that a header writes.
_ALSO_READ = {"notes", "bytes", "outcome", "detail"}
# A line with one of these is our own output, whose further keys need no remark.
_IN_OUR_OUTPUT = {"bytes", "best", "verified", "error", "evidence"}
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks


class _TooLong(float):
    """Stands in for an integer that Python would refuse to convert, so that only its own problem fails."""

    def __repr__(self) -> str:
        return f"one of over {MOST_DIGITS} digits"


_DECODER = json.JSONDecoder(parse_int=lambda digits: _TooLong("inf") if len(digits) > MOST_DIGITS else int(digits))


def read_json(source: Source, reading: Reading) -> tuple[list[Entry], Summary]:
    with source.open() as file:
        text = file.read(MOST_CHARACTERS + 1)
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{source.name}: JSON of over {MOST_CHARACTERS // 2**20} MiB is too large for a workload")
    entries: list[Entry] = []
    summary, unused = Summary(source.name), dict[str, None]()
    for where, value in _values(source.name, text):
        summary.used += 1
        try:
            row, strange = _row(value)
        except ProblemError as error:
            entries.append(Entry(where, value if isinstance(value, dict) else {}, error=str(error)))
            continue
        entries += reading.entries(row, where)
        unused |= dict.fromkeys(strange)
    summary.problems = sum(entry.problem is not None for entry in entries)
    if unused:
        summary.notes.append(f"keys not used: {listed([key[:40] for key in unused], 2 * MOST_NAMED)}")
    return entries, summary


def _values(name: str, text: str) -> list[tuple[str, Any]]:
    """Each row with its place. An exception stands for a line that is not JSON.

    Read only as documents, one torn line would cost the whole file. Read only by line, `jq`'s output would be refused.
    """
    try:
        values = [(f"{name}:{line}", value) for line, value in _documents(text)]
    except (ValueError, RecursionError) as error:
        values = [(f"{name}:{line}", value) for line, value in _lines(text)]
        # Only a file with one problem to a line can be picked up again after a fault.
        if not any(_is_problem(value) for _, value in values) and not (len(values) == 1 and "op" in json_keys(text)):
            raise InputError(f"{name}:{getattr(error, 'lineno', 1)}: {_cause(error)}") from None
        return values
    if len(values) == 1:
        whole = values[0][1]
        inner = whole.get("problems") if isinstance(whole, dict) else whole
        if isinstance(inner, list):
            values = [(f"{name}: problem {number}", value) for number, value in enumerate(inner, 1)]
    if not any(_is_problem(value) for _, value in values):
        raise InputError(f'{name}:1: this JSON holds no problems; each needs "op", "shapes" and "dtype"')
    return values


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """The values that follow one another, on a line each or spread out as `jq` prints them, with their lines."""
    line, counted, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        value, end = _DECODER.raw_decode(text, start)
        line, counted = line + text.count("\n", counted, start), start
        yield line, value


def _lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix("\ufeff").removesuffix(",")
        if "".join(line.split()) not in ("", "[", "]", '{"problems":[', "]}"):
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield number, error


def _is_problem(value: object) -> bool:
    return isinstance(value, dict) and len(missing(list(map(squeeze, value)))) < 3


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return "not valid JSON: the brackets are nested too deeply"


_columns = lru_cache(maxsize=64)(Columns)


def _row(value: object) -> tuple[dict[str, Any], list[str]]:
    """The object with our own names for its keys, and the keys that mean nothing here. Those stay in the row."""
    if isinstance(value, Exception):
        raise ProblemError(_cause(value))
    if not isinstance(value, dict):
        raise ProblemError(f"a problem must be a JSON object, not {brief(value)}")
    titles, items = tuple(value), list(value.values())
    columns = _columns(titles, ())
    if set(columns.unused) - _ALSO_READ and "op" in columns.fields:
        operator = operator_named(items[columns.fields["op"]])
        columns = _columns(titles, (operator and operator.attrs) or ())
    row = {title: value[title] for title in columns.unused} | named_row(columns, items)
    return row, [title for title in columns.unused if title not in _ALSO_READ and _IN_OUR_OUTPUT.isdisjoint(value)]

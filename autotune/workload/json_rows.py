"""Read JSON Lines, and JSON that is an array of problems, one problem or `{"problems": [...]}`."""

import json
import re
from collections.abc import Iterator
from reprlib import repr as brief
from typing import Any

from ...tiling.errors import InputError
from .sources import Source
from .sweeps import expand
from .workload import Entry

MOST_DIGITS = 40
_KEYS = ("op", "shapes", "dtype", "attrs", "platform", "name", "calls")
_PROBLEM_KEY = re.compile(r'"\s*(op|shapes|dtype)\s*"\s*:', re.IGNORECASE)
_GAP = re.compile(r"[\s,\ufeff]*")  # files that were joined keep their byte-order marks


class _TooLong(float):
    """Stands in for an integer that Python would refuse to convert, so that only its own problem fails."""

    def __repr__(self) -> str:
        return f"one of over {MOST_DIGITS} digits"


_DECODER = json.JSONDecoder(parse_int=lambda digits: _TooLong("inf") if len(digits) > MOST_DIGITS else int(digits))


def read_json(source: Source, platform: str | None) -> list[Entry]:
    with source.open() as file:
        text = file.read()
    entries = []
    for line, value in _values(source.name, text):
        where = f"{source.name}:{line}"
        if isinstance(value, Exception):
            entries.append(Entry(where, {}, error=_cause(value)))
        elif isinstance(value, dict):
            row = {key.strip().lower() if key.strip().lower() in _KEYS else key: item for key, item in value.items()}
            entries += expand(row, where, platform)
        else:
            entries.append(Entry(where, {}, error=f"a problem must be a JSON object, not {brief(value)}"))
    return entries


def _values(name: str, text: str) -> list[tuple[int, Any]]:
    """Each row with its line. An exception stands for a line that is not JSON."""
    try:
        values = _whole(text)
    except (ValueError, RecursionError) as error:
        lines = text.split("\n")
        # Only a file with one problem to a line can be picked up again after a fault.
        if not any(map(_holds_a_problem, lines)) and not (_PROBLEM_KEY.search(text) and "\n" not in text.strip()):
            raise InputError(f"{name}:{getattr(error, 'lineno', 1)}: {_cause(error)}") from None
        return list(_by_line(lines))
    if not _PROBLEM_KEY.search(text):
        raise InputError(f'{name}:1: this JSON holds no problems; each needs "op", "shapes" and "dtype"')
    return values


def _whole(text: str) -> list[tuple[int, Any]]:
    found = list(_sequence(text, 0))
    if len(found) == 1:
        start, value = found[0]
        if isinstance(value, list):
            found = list(_sequence(text, start + 1, "]"))
        elif isinstance(value, dict) and isinstance(value.get("problems"), list):
            opening = re.search(r'"problems"\s*:\s*\[', text)
            found = list(_sequence(text, opening.end(), "]")) if opening else found
    line, previous, values = 1, 0, []
    for start, value in found:
        line, previous = line + text.count("\n", previous, start), start
        values.append((line, value))
    return values


def _sequence(text: str, start: int, closing: str = "") -> Iterator[tuple[int, Any]]:
    """The values that follow one another from `start`, each with its offset."""
    while (gap := _GAP.match(text, start)) and text[gap.end() : gap.end() + 1] != closing:
        value, start = _DECODER.raw_decode(text, gap.end())
        yield gap.end(), value


def _holds_a_problem(line: str) -> bool:
    line = line.strip().removesuffix(",")
    return line.startswith("{") and line.endswith("}") and bool(_PROBLEM_KEY.search(line))


def _by_line(lines: list[str]) -> Iterator[tuple[int, Any]]:
    filled = [(number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip()]
    if re.fullmatch(r'\s*(\{\s*"problems"\s*:\s*)?\[', filled[0][1]) and re.fullmatch(r"\s*\]\s*\}?", filled[-1][1]):
        filled = filled[1:-1]
    for number, line in filled:
        try:
            yield number, _DECODER.decode(line.removeprefix("\ufeff").removesuffix(","))
        except (ValueError, RecursionError) as error:
            yield number, error


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return "not valid JSON: the brackets are nested too deeply"

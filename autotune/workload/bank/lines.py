"""Read a bank file, which has a JSON object on each line, and the list of the lines that tiletune wrote into a bank."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias

from ....tiling.deployment import Bank
from ....tiling.errors import InputError, raised_as
from ....tiling.files import file_cache, read_text

LIST_NAME = "tiletune-bank.json"
Listed: TypeAlias = dict[tuple[str, str], dict[str, Any]]  # what the list says of each line, by file and text


class Line(NamedTuple):
    text: str
    key: bytes | None  # None for another operator's record
    knowledge: dict[str, Any]
    where: str


def read_lines(bank: Bank, path: Path) -> list[Line]:
    """Blank lines are left out."""
    return list(_cached_reader(bank)(str(path)))


def users_lines(bank: Bank, root: Path, file: PurePosixPath) -> list[Line]:
    """A file of the bank at `root`, as it would be without tiletune's exports."""
    path = root / file
    return without_ours(bank, read_list(root), file, read_lines(bank, path)) if path.is_file() else []


def without_ours(bank: Bank, listed: Listed, file: PurePosixPath, lines: list[Line]) -> list[Line]:
    found = []
    for line in lines:
        entry = listed.get((str(file), line.text))
        found += [parse_line(bank, text, line.where) for text in entry["replaced"]] if entry else [line]
    return found


def read_list(root: Path) -> Listed:
    path = root / LIST_NAME
    return dict(_read_list(str(path))) if path.is_file() and path.stat().st_size else {}


def parse_line(bank: Bank, text: str, where: str) -> Line:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: a bank has one whole JSON object on each line, and this is none: {error}") from None
    if not (isinstance(line, dict) and all(isinstance(line.get(part), dict) for part in ("info_dict", "knowledge"))):
        raise InputError(f"{where}: not a bank record, which is an object with info_dict and knowledge")
    with raised_as(InputError, where):
        return Line(text, bank.key_of_line(line), line["knowledge"], where)


@cache
def _cached_reader(bank: Bank) -> Callable[[str], list[Line]]:
    return file_cache(partial(_parse_file, bank))


def _parse_file(bank: Bank, path: Path) -> list[Line]:
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [parse_line(bank, text.strip(), f"{path}:{number}") for number, text in numbered if text.strip()]


@file_cache
def _read_list(path: Path) -> Listed:
    try:
        entries = json.loads(read_text(path))["records"]
        if any(each["file"].startswith("/") or ".." in each["file"] for each in entries):
            raise ValueError
        return {(each["file"], each["line"]): each | {"replaced": [*map(str, each["replaced"])]} for each in entries}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged. Remove it: the records that it listed then count as yours") from None

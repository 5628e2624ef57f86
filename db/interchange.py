"""A store's entries as JSON, without loss, and the sources that a merge reads: other stores and JSON exports."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..tiling.errors import StoreError
from .fields import WrongField, from_json, to_json
from .location import Db, locate
from .reader import Reader, open_reader
from .record import Damaged, DeviceRun, Entry, Record, StoredRule
from .rows import TABLES
from .sqlite_file import NotSqlite, cause

EXPORT_FORMAT = "tiletune-records"
EXPORT_VERSION = 2
_LISTS: dict[str, type[Entry]] = {"runs": DeviceRun, "rules": StoredRule, "records": Record}  # version 1: records only


def export_document(entries: Iterable[Entry]) -> dict[str, Any]:
    entries = list(entries)
    lists = {name: [to_json(entry) for entry in entries if type(entry) is kind] for name, kind in _LISTS.items()}
    return {"format": EXPORT_FORMAT, "version": EXPORT_VERSION, **dict(reversed(lists.items()))}


def read_records(source: Db) -> Iterator[Record]:
    """The intact records of a store or of a JSON export."""
    return (entry for entry in read_entries(source) if isinstance(entry, Record))


def read_entries(source: Db) -> Iterator[Entry | Damaged]:
    """All that another store or a JSON export holds. They are told apart by content, and never modified.

    A wrong source is refused by this call, not by the first iteration.
    """
    location = locate(source)
    try:
        reader = open_reader(location)
    except NotSqlite:
        assert location.path
        return iter(_read_export(location.path))
    if not reader.exists:
        reader.close()
        raise StoreError(f"there is no store or export at {location}")
    return _stream(reader)


def _stream(reader: Reader) -> Iterator[Entry | Damaged]:
    with reader:
        yield from reader.entries()


def _read_export(path: Path) -> list[Entry | Damaged]:
    neither = f"{path} is neither a tiletune store nor a JSON export of one"
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise StoreError(f"cannot read {path}: {cause(error)}") from None
    except (RecursionError, ValueError) as error:
        raise StoreError(f"{neither}: {error}") from None
    if not isinstance(document, dict) or document.get("format") != EXPORT_FORMAT:
        raise StoreError(f"{neither}: its 'format' is not '{EXPORT_FORMAT}'")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise StoreError(f"{path}: the field 'version' must be a positive integer")
    if version > EXPORT_VERSION:
        raise StoreError(f"{path} comes from a newer release of tiletune (export version {version}): upgrade tiletune")
    entries: list[Entry | Damaged] = []
    for name, kind in _LISTS.items():
        listed = document.get(name, None if kind is Record else [])
        if not isinstance(listed, list):
            raise StoreError(f"{path}: the field '{name}' must be a list")
        for number, values in enumerate(listed, 1):
            try:
                entries.append(from_json(kind, values))
            except WrongField as error:
                problem = values.get("problem") if isinstance(values, dict) else None
                why = f"{name.removesuffix('s')} {number}: {error}"
                entries.append(Damaged(TABLES[kind].name, (), problem if isinstance(problem, dict) else {}, why))
    return entries

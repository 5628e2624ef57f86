"""Records as JSON, without loss, and the sources that a merge reads: other stores and JSON exports."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..tiling.errors import StoreError
from .fields import assemble, checked, flatten
from .location import Db, locate
from .reader import Reader, open_reader
from .record import Record
from .sqlite_file import NotSqlite, cause

EXPORT_FORMAT = "tiletune-records"
EXPORT_VERSION = 1


def record_to_json(record: Record) -> dict[str, Any]:
    """One flat object: the fields of the key, the policy, the stamp and the record, with `data` in hexadecimal."""
    values = checked(flatten(record))
    return values | {"sizes": list(values["sizes"]), "data": values["data"].hex()}


def record_from_json(values: Any) -> Record:
    """The inverse of `record_to_json`. Unknown keys are ignored."""
    if not isinstance(values, dict):
        raise StoreError("a record must be a JSON object")
    with suppress(KeyError, TypeError, ValueError):  # `checked` then says what is wrong with the field
        values = values | {"data": bytes.fromhex(values["data"])}
    return assemble(checked(values))


def export_document(records: Iterable[Record]) -> dict[str, Any]:
    return {"format": EXPORT_FORMAT, "version": EXPORT_VERSION, "records": [record_to_json(r) for r in records]}


def read_records(source: Db) -> Iterator[Record]:
    """The records of another store or of a JSON export, told apart by content. The source is never modified.

    A wrong source is refused by this call, not by the first iteration, and an export is checked whole.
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


def _stream(reader: Reader) -> Iterator[Record]:
    with reader:
        yield from reader.records()


def _read_export(path: Path) -> list[Record]:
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
    if not isinstance(document.get("records"), list):
        raise StoreError(f"{path}: the field 'records' must be a list")
    records = []
    for number, values in enumerate(document["records"], 1):
        try:
            records.append(record_from_json(values))
        except StoreError as error:
            raise StoreError(f"{path}, record {number}: {error}") from None
    return records

"""The columns of a stored record, and the conversion both ways. Imports no SQLAlchemy: lookups pass through here."""

import json
from collections.abc import Sequence
from typing import Any

from ..tiling.errors import StoreError
from .fields import MAX_INTEGER, checked, flatten
from .record import Key, Policy, Record, Stamp

TABLE = "tiletune_records"

# `volume` follows from `sizes`. It stands before them so that the primary key's index also finds shapes of like size.
KEY: dict[str, type] = {"op": str, "platform": str, "kind": str, "volume": int, "sizes": str}
# What tells the records of one key apart: their policy and stamp.
VARIANT: dict[str, type] = {
    "same_key": int,
    "min_gain": float,
    "verified": str,
    "evidence": str,
    "revision": str,
    "simulator": str,
    "calibration": str,
}
# Under one primary key, the row that sorts first by these columns wins. All take part, so merges commute.
RESULT: dict[str, type] = {
    "time_us": float,
    "data": bytes,
    "created": str,
    "tiling_key": int,
    "block_dim": int,
    "template": str,
    "rule_time_us": float,
    "body": str,  # knobs, problem and details as one JSON object: one parse costs half as much as three
}
PRIMARY = KEY | VARIANT

_ROW_TYPES = tuple((VARIANT | RESULT).values())
_parse_json = json.JSONDecoder().raw_decode


class DamagedRow(StoreError):
    """A row holds something that no release writes."""


def volume(sizes: Sequence[int]) -> int:
    """The product of the sizes, with 0 taken as 1, capped to fit a column."""
    product = 1
    for size in sizes:
        product *= int(size) or 1
    return min(product, MAX_INTEGER)


def key_columns(key: Key) -> dict[str, Any]:
    op, kind, sizes, platform = key
    return {"op": op, "platform": platform, "kind": kind, "volume": volume(sizes), "sizes": ",".join(map(str, sizes))}


def parse_sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(","))) if text else ()
    except (AttributeError, TypeError, ValueError):
        raise DamagedRow("a row's sizes are not integers") from None


def parse_key(columns: Sequence[Any]) -> Key:
    """The key in the `KEY` columns of a row."""
    op, platform, kind, _, sizes = columns
    if tuple(map(type, columns)) != tuple(KEY.values()):
        raise DamagedRow("a row's key holds a value of the wrong type")
    return Key(op, kind, parse_sizes(sizes), platform)


def to_row(record: Record) -> dict[str, Any]:
    """Every column of a record, by name."""
    row = checked(flatten(record))
    body = {name: row.pop(name) for name in ("knobs", "problem", "details")}
    try:
        row["body"] = json.dumps(body, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise StoreError(f"the fields 'problem' and 'details' must hold plain JSON: {error}") from None
    return row | key_columns(record.key._replace(sizes=row["sizes"])) | {"same_key": int(row["same_key"])}


def from_row(key: Key, row: Sequence[Any]) -> Record:
    """The record in the `VARIANT` and `RESULT` columns of a row."""
    if tuple(map(type, row)) != _ROW_TYPES:
        raise DamagedRow(f"a row of {key.op} {list(key.sizes)} holds a value of the wrong type")
    time_us, data, created, tiling_key, block_dim, template, rule_time_us, text = row[7:]
    try:
        body = _parse_json(text)[0]
        knobs, problem, details = body["knobs"], body["problem"], body["details"]
        if not type(knobs) is type(problem) is type(details) is dict:
            raise TypeError
    except (KeyError, RecursionError, TypeError, ValueError):
        raise DamagedRow(f"a row of {key.op} {list(key.sizes)} holds broken JSON") from None
    policy, stamp = Policy(bool(row[0]), row[1], row[2]), Stamp._make(row[3:7])
    return Record(
        key,
        policy,
        stamp,
        time_us,
        rule_time_us,
        tiling_key,
        block_dim,
        data,
        template,
        knobs,
        problem,
        details,
        created,
    )

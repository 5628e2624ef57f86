"""The store's tables, and entries as their rows. Imports no SQLAlchemy: lookups pass through here."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import methodcaller
from typing import Any, NamedTuple
from zlib import crc32

from ..tiling.errors import StoreError
from .record import Damaged, DeviceRun, Entry, Key, Policy, Record, Stamp, StoredRule

Row = Sequence[Any]

# `volume` follows from `sizes`. It stands before them so that the primary key's index also finds shapes of like size.
KEY: dict[str, type] = {"op": str, "platform": str, "kind": str, "volume": int, "sizes": str}
# What tells the entries of one key apart: their policy and stamp.
PROVENANCE: dict[str, type] = {
    "same_key": int,
    "min_gain": float,
    "verified": str,
    "limits": str,  # the rest of the policy as JSON, where it differs from the default
    "evidence": str,
    "revision": str,
    "simulator": str,
    "calibration": str,
    "context": str,
    "baseline": str,
}
_RESULT: dict[str, type] = {
    "time_us": float,
    "rule_time_us": float,
    "tiling_key": int,
    "block_dim": int,
    "data": bytes,
    "template": str,
    "admission": str,
}
# `body` holds an entry's other fields as one JSON object. The checksum covers every other column.
_CLOSING: dict[str, type] = {"created": str, "body": str, "checksum": int}
_FORMAT_0001 = [
    *KEY,
    *("same_key", "min_gain", "verified", "evidence", "revision", "simulator", "calibration"),
    *("time_us", "data", "created", "tiling_key", "block_dim", "template", "rule_time_us", "body"),
]
_MOST_VOLUME = 2**63 - 1
_parse_json = json.JSONDecoder().raw_decode
# For SQLite: text that is no longer UTF-8 costs its own row its checksum, instead of failing the query.
decode_text = methodcaller("decode", "utf-8", "replace")


class Table(NamedTuple):
    name: str
    primary: dict[str, type]
    others: dict[str, type]
    in_body: tuple[str, ...]
    build: Callable[[Key, Row, dict[str, Any]], Entry]  # from the key, the columns that follow it, and the body

    @property
    def columns(self) -> dict[str, type]:
        return self.primary | self.others


@lru_cache(maxsize=256)
def _provenance(same_key: int, min_gain: float, verified: Any, limits: str, *stamp: Any) -> tuple[Policy, Stamp]:
    narrowed = json.loads(limits or "{}")
    narrowed["pins"] = tuple(map(tuple, narrowed.get("pins", ())))
    return Policy(bool(same_key), min_gain, verified, **narrowed), Stamp(*stamp)


def _record(key: Key, row: Row, body: dict[str, Any]) -> Record:
    time_us, rule_time_us, tiling_key, block_dim, data, template, admission, created, _, _ = row[len(PROVENANCE) :]
    provenance, result = _provenance(*row[: len(PROVENANCE)]), (time_us, rule_time_us, tiling_key, block_dim, data)
    return Record(key, *provenance, *result, template, **body, created=created, admission=admission)


def _rule(key: Key, row: Row, body: dict[str, Any]) -> StoredRule:
    *provenance, created, _, _ = row
    return StoredRule(key, *_provenance(*provenance), **body, created=created)


def _run(key: Key, row: Row, body: dict[str, Any]) -> DeviceRun:
    tiling, failure, created, _, _ = row
    return DeviceRun(key, tiling, failure, **body, created=created)


RECORDS = Table(
    "tiletune_records", KEY | PROVENANCE, _RESULT | _CLOSING, ("knobs", "problem", "details", "files"), _record
)
RULES = Table("tiletune_rules", KEY | PROVENANCE, _CLOSING, ("problem", "family", "body", "files"), _rule)
RUNS = Table("tiletune_runs", KEY | {"tiling": str}, {"failure": str} | _CLOSING, ("problem", "files"), _run)
TABLES: dict[type, Table] = {Record: RECORDS, StoredRule: RULES, DeviceRun: RUNS}


def volume(sizes: Sequence[int]) -> int:
    """The product of the sizes, with 0 taken as 1, capped to fit a column."""
    product = 1
    for size in sizes:
        product *= int(size) or 1
    return min(product, _MOST_VOLUME)


def key_columns(key: Key) -> dict[str, Any]:
    op, kind, sizes, platform = key
    return {"op": op, "platform": platform, "kind": kind, "volume": volume(sizes), "sizes": ",".join(map(str, sizes))}


def parse_sizes(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(","))) if text else ()


def checksum(values: Iterable[Any]) -> int:
    """CRC-32 of a row's values in the order of its columns. Part of the format: it must never change."""
    return crc32("\0".join([value.hex() if type(value) is bytes else str(value) for value in values]).encode())


def to_row(entry: Entry) -> dict[str, Any]:
    """Every column of a checked entry, by name."""
    table, values = TABLES[type(entry)], vars(entry) | key_columns(entry.key)
    if not isinstance(entry, DeviceRun):
        policy = entry.policy._asdict()
        limits = {name: policy[name] for name, usual in Policy._field_defaults.items() if policy[name] != usual}
        values |= policy | entry.stamp._asdict()
        values |= {"same_key": int(entry.policy.same_key), "limits": _compact(limits) if limits else ""}
    values["body"] = _compact({name: values[name] for name in table.in_body})
    row = {name: values[name] for name in table.columns if name != "checksum"}
    return row | {"checksum": checksum(row.values())}


def from_row(table: Table, row: Row, key: Key | None = None) -> Entry | Damaged:
    """The entry in a whole row, of either format. `key` spares parsing it again."""
    try:
        if is_first_format(table, row):
            row = upgraded(row)
        if checksum(row[:-1]) != row[-1]:
            raise StoreError("its checksum does not match")
        op, platform, kind, _, sizes = row[: len(KEY)]
        key = key or Key(op, kind, parse_sizes(sizes), platform)
        entry = table.build(key, row[len(KEY) :], _parse_json(row[-2])[0])
        if isinstance(entry, Record) and entry.admission == "inherited":  # its checksum may be younger than its damage
            from .fields import checked

            return checked(entry)
    except StoreError as error:
        return _damaged(table, row, str(error))
    except (AttributeError, RecursionError, TypeError, ValueError):
        return _damaged(table, row, "it cannot be read")
    return entry


def is_first_format(table: Table, row: Row) -> bool:
    return table is RECORDS and len(row) == len(_FORMAT_0001)


def upgraded(row: Row) -> Row:
    """A row of format 0001 as the migration to 0002 writes it."""
    values = dict(zip(_FORMAT_0001, row), limits="", context="isolated", baseline="", admission="inherited")
    columns = [values[name] for name in RECORDS.columns if name != "checksum"]
    return (*columns, checksum(columns))


def _damaged(table: Table, row: Row, why: str) -> Damaged:
    problem = {}
    with suppress(KeyError, RecursionError, TypeError, ValueError):
        problem = dict(json.loads(row[-2])["problem"])
    return Damaged(table.name, tuple(row[: len(KEY)]), problem, why)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))

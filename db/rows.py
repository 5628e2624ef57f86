"""Entries as the rows of tables, whose columns follow from the classes in `record`. Imports no SQLAlchemy."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from operator import methodcaller
from typing import Any, get_origin, is_typeddict
from zlib import crc32

from ..tiling.errors import StoreError
from .record import GROUPS, Damaged, DeviceRun, Entry, Key, Policy, Record, Stamp, StoredRule

Row = Sequence[Any]

# `volume` follows from `sizes`. It stands before them so that the primary key's index also finds shapes of like size.
KEY = ("op", "platform", "kind", "volume", "sizes")
AT_KEY = " AND ".join(f"{name} = :{name}" for name in KEY)
# A policy's fields with defaults share the column `limits`, as JSON, so that a new one needs no new format.
_POLICY = (*(name for name in Policy._fields if name not in Policy._field_defaults), "limits")
_MOST_VOLUME = 2**63 - 1
_parse_json = json.JSONDecoder().raw_decode
# For SQLite: text that is no longer UTF-8 fails its own row's checksum, instead of the whole query.
decode_text = methodcaller("decode", "utf-8", "replace")


class Table:
    """The key, any policy and stamp, a column for each plain field, the mappings as JSON in `body`, and a checksum."""

    def __init__(self, name: str, kind: type[Entry], told_apart_by: tuple[str, ...] = ()) -> None:
        """Without `told_apart_by`, the entries of one key differ in their policy and stamp."""
        self.name, self.kind = name, kind
        own = {field.name: field.type for field in fields(kind) if field.name not in GROUPS}
        self.in_body = [name for name, hint in own.items() if get_origin(hint) is dict or is_typeddict(hint)]
        self.plain = [name for name in own if name not in self.in_body]
        self.provenance = () if told_apart_by else (*_POLICY, *Stamp._fields)
        self.primary = [*KEY, *self.provenance, *told_apart_by]
        self.columns = [*KEY, *self.provenance, *self.plain, "body", "checksum"]


RECORDS = Table("tiletune_records", Record)
RULES = Table("tiletune_rules", StoredRule)
RUNS = Table("tiletune_runs", DeviceRun, ("tiling",))
TABLES: dict[type, Table] = {table.kind: table for table in (RECORDS, RULES, RUNS)}


def volume(sizes: Sequence[int]) -> int:
    """The product of the sizes, with 0 taken as 1, capped to fit a column."""
    return min(math.prod([int(size) or 1 for size in sizes]), _MOST_VOLUME)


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
    row = {name: values[name] for name in table.columns[:-1]}
    return row | {"checksum": checksum(row.values())}


def from_row(table: Table, row: Row, key: Key | None = None) -> Entry | Damaged:
    """The entry in a whole row. `key` spares parsing it again."""
    if checksum(row[:-1]) != row[-1]:
        return _damaged(table, row, "its checksum does not match")
    try:
        op, platform, kind, _, sizes = row[: len(KEY)]
        end = len(KEY) + len(table.provenance)
        values = dict(zip(table.plain, row[end:]), **_parse_json(row[-2])[0])
        if table.provenance:
            values["policy"], values["stamp"] = _policy_and_stamp(*row[len(KEY) : end])
        entry = table.kind(key or Key(op, kind, parse_sizes(sizes), platform), **values)
        if isinstance(entry, Record) and entry.admission != "checked":  # its checksum may be younger than its damage
            from .fields import checked

            return checked(entry)
    except StoreError as error:
        return _damaged(table, row, str(error))
    except (AttributeError, RecursionError, TypeError, ValueError):
        return _damaged(table, row, "it cannot be read")
    return entry


@lru_cache(maxsize=256)
def _policy_and_stamp(same_key: int, min_gain: float, verified: Any, limits: str, *stamp: Any) -> tuple[Policy, Stamp]:
    narrowed = json.loads(limits or "{}")
    narrowed["pins"] = tuple(map(tuple, narrowed.get("pins", ())))
    return Policy(bool(same_key), min_gain, verified, **narrowed), Stamp(*stamp)


def _damaged(table: Table, row: Row, why: str) -> Damaged:
    problem = {}
    with suppress(KeyError, RecursionError, TypeError, ValueError):
        problem = dict(json.loads(row[-2])["problem"])
    return Damaged(table.name, tuple(row[: len(KEY)]), problem, why)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))

"""Read a store of any format. This is the lookup path: for SQLite it needs no SQLAlchemy, and it never writes.

Queries select whole rows, whose width tells their format: another process may migrate the store between two of them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple, Protocol, Self

from ..tiling.errors import StoreError
from .format import FIRST_FORMAT, VERSION_TABLE
from .location import Db, locate
from .neighbours import nearest_sizes
from .record import Damaged, DeviceRun, Entry, Evidence, Key, Record, StoredRule
from .rows import KEY, RECORDS, RULES, RUNS, TABLES, Row, Table, from_row, is_first_format, key_columns
from .sqlite_file import SqliteFile

TIMEOUT_S = 30.0
_PAGE_ROWS = 1000

AT_KEY = " AND ".join(f"{name} = :{name}" for name in KEY)
_RECORDS_AT_KEY = f"SELECT * FROM {RECORDS.name} WHERE {AT_KEY}"
_FAILURES_AT_KEY = f"SELECT tiling, failure FROM {RUNS.name} WHERE {AT_KEY} AND failure <> ''"
_RECORDS_AND_ANY_FAILURE = f"SELECT *, EXISTS({_FAILURES_AT_KEY}) FROM {RECORDS.name} WHERE {AT_KEY}"


class Held(NamedTuple):
    """What a store holds under one key."""

    records: Sequence[Record] = ()
    withdrawn: Mapping[str, str] = {}  # how each tiling failed on a device, by its digest
    damaged: Sequence[Damaged] = ()

    def withdrawal(self, record: Record) -> str | None:
        """How the record's tiling failed on a device, if it did."""
        return self.withdrawn.get(record.tiling) if self.withdrawn else None


class _Source(Protocol):
    """An SQLite file or a PostgreSQL server. Both take the same SQL, and have no rows while there is no store."""

    @property
    def exists(self) -> bool: ...
    def query(self, sql: str, parameters: Mapping[str, Any]) -> Sequence[Sequence[Any]]: ...
    def close(self) -> None: ...


class Reader:
    """The records of a store, as of each call. A store that does not exist yet reads as empty. Safe across threads."""

    def __init__(self, db: Db = None, *, timeout_s: float = TIMEOUT_S) -> None:
        self.location = locate(db)
        self._has_runs = False  # whether the table of runs was there at the last look
        self._source: _Source
        if self.location.path:
            self._source = SqliteFile(self.location, timeout_s)
        else:
            from .server import Server

            self._source = Server(self.location)

    @property
    def exists(self) -> bool:
        return self._source.exists

    def held(self, key: Key) -> Held:
        columns = key_columns(key)
        rows, may_have_failures = self._rows_at(columns)
        # Without a look at their checksums: a withdrawal that is damaged still holds.
        failures = self._source.query(_FAILURES_AT_KEY, columns) if may_have_failures else ()
        found = [from_row(RECORDS, row, key) for row in rows]
        records = [entry for entry in found if isinstance(entry, Record)]
        damaged = [entry for entry in found if isinstance(entry, Damaged)] if len(records) < len(found) else []
        return Held(records, dict(map(tuple, failures)), damaged)

    def _rows_at(self, columns: Mapping[str, Any]) -> tuple[Sequence[Row], bool]:
        """A key's rows of records, and whether to ask for its failed runs. A usual hit takes one query."""
        if self._has_runs:
            with suppress(StoreError):  # a store of the first format may have taken the file's place
                if rows := self._source.query(_RECORDS_AND_ANY_FAILURE, columns):
                    return [row[:-1] for row in rows], bool(rows[0][-1])
        rows = self._source.query(_RECORDS_AT_KEY, columns)
        self._has_runs = not (is_first_format(RECORDS, rows[0]) if rows else self._has_records_only())
        return rows, self._has_runs

    def get(self, key: Key) -> list[Record]:
        """The intact records of one key, under every policy and stamp, whether withdrawn or not."""
        found = (from_row(RECORDS, row, key) for row in self._source.query(_RECORDS_AT_KEY, key_columns(key)))
        return [entry for entry in found if isinstance(entry, Record)]

    def runs(self, key: Key) -> list[DeviceRun]:
        sql = f"SELECT * FROM {RUNS.name} WHERE {AT_KEY}"
        rows = () if self._has_records_only() else self._source.query(sql, key_columns(key))
        return [entry for row in rows if isinstance(entry := from_row(RUNS, row), DeviceRun)]

    def neighbours(self, key: Key, count: int) -> list[Record]:
        """The records of the `count` nearest other sizes of the key, nearest first, less the withdrawn ones."""
        nearest = (self.held(key._replace(sizes=sizes)) for sizes in nearest_sizes(self._source.query, key, count))
        return [record for held in nearest for record in held.records if not held.withdrawal(record)]

    def records(
        self, op: str | None = None, platform: str | None = None, evidence: Evidence | None = None
    ) -> Iterator[Record]:
        """The intact records, key by key."""
        for entry in self.scan(RECORDS, op, platform):
            if isinstance(entry, Record) and evidence in (None, entry.stamp.evidence):
                yield entry

    def rules(self, op: str | None = None, platform: str | None = None) -> list[StoredRule]:
        return [entry for entry in self.scan(RULES, op, platform) if isinstance(entry, StoredRule)]

    def entries(self, op: str | None = None, platform: str | None = None) -> Iterator[Entry | Damaged]:
        """Everything. Device runs come first, so that a copy that is cut short serves nothing withdrawn."""
        for table in reversed(TABLES.values()):
            yield from self.scan(table, op, platform)

    def scan(self, table: Table, op: str | None = None, platform: str | None = None) -> Iterator[Entry | Damaged]:
        """Stream a table, key by key. No lock is held between pages, so the caller may write meanwhile."""
        if table is RECORDS or not self._has_records_only():
            filters = {name: value for name, value in (("op", op), ("platform", platform)) if value is not None}
            for _, rows in groupby(self._rows(table, filters), lambda row: row[: len(KEY)]):
                # A server gives a key's rows in any order, and the formats differ in the columns that would sort them.
                yield from (from_row(table, row) for row in sorted(rows, key=lambda row: repr(row[len(KEY) :])))

    def _rows(self, table: Table, filters: Mapping[str, str]) -> Iterator[Row]:
        order = list(KEY)
        while order[0] in filters:  # an index seek takes fixed leading columns, then one range
            del order[0]
        # Other filters are hidden from SQLite's planner, which would sort the rest of the table for every page.
        conditions = [f"{name} || '' = :{name}" if name in order else f"{name} = :{name}" for name in filters]
        later = f"({', '.join(order)}) > ({', '.join(f':{name}' for name in order)})"
        last: dict[str, Any] = {}
        while True:
            where = " AND ".join([*conditions, later if last else "1 = 1"])
            sql = f"SELECT * FROM {table.name} WHERE {where} ORDER BY {', '.join(order)} LIMIT {_PAGE_ROWS}"
            rows = self._source.query(sql, {**last, **filters})
            if len(rows) < _PAGE_ROWS:
                yield from rows
                return
            last = dict(zip(KEY, rows[-1]))  # the page may have ended among this key's rows
            rest = self._source.query(f"SELECT * FROM {table.name} WHERE {AT_KEY}", last)
            yield from (row for row in rows if dict(zip(KEY, row)) != last)
            yield from rest

    def _has_records_only(self) -> bool:
        versions = self._source.query(f"SELECT version_num FROM {VERSION_TABLE}", {})
        return not versions or bool(versions[0][0] == FIRST_FORMAT)

    def count(self) -> int:
        """Of the records, intact or not."""
        rows = self._source.query(f"SELECT count(*) FROM {RECORDS.name}", {})
        return int(rows[0][0]) if rows else 0

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_reader(db: Db = None) -> Reader:
    """A reader of `db`. Something that is there but is not a store is refused now, not at the first query."""
    reader = Reader(db)
    try:
        _ = reader.exists
    except StoreError:
        reader.close()
        raise
    return reader

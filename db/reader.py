"""Read a store. This is the lookup path: for SQLite it needs no SQLAlchemy, and it never writes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ..tiling.errors import StoreError
from .location import Db, locate
from .nearest import nearest_sizes
from .record import Damaged, DeviceRun, Entry, Key, Record, StoredRule
from .rows import AT_KEY, KEY, RECORDS, RULES, RUNS, TABLES, Row, Table, from_row, key_columns
from .sqlite_file import SqliteFile

if TYPE_CHECKING:
    from .server import Server

TIMEOUT_S = 30.0
_PAGE_ROWS = 1000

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


class Reader:
    """The records of a store, as of each call. A store that does not exist yet reads as empty. Safe across threads."""

    def __init__(self, db: Db = None, *, timeout_s: float = TIMEOUT_S) -> None:
        self.location = locate(db)
        self._source: SqliteFile | Server  # both take the same SQL, and have no rows while there is no store
        if self.location.path:
            self._source = SqliteFile(self.location, timeout_s)
        else:
            from . import server

            self._source = server.Server(self.location)

    @property
    def exists(self) -> bool:
        return bool(self._source.query("SELECT 1", {}))

    def held(self, key: Key) -> Held:
        """A usual hit takes one query."""
        columns = key_columns(key)
        rows = self._source.query(_RECORDS_AND_ANY_FAILURE, columns)
        # Without a look at their checksums: a withdrawal that is damaged still holds.
        failures = self._source.query(_FAILURES_AT_KEY, columns) if not rows or rows[0][-1] else ()
        found = [from_row(RECORDS, row[:-1], key) for row in rows]
        records = [entry for entry in found if isinstance(entry, Record)]
        return Held(records, dict(map(tuple, failures)), [entry for entry in found if isinstance(entry, Damaged)])

    def get(self, key: Key) -> list[Record]:
        """The intact records of one key, under every policy and stamp, whether withdrawn or not."""
        return list(self.held(key).records)

    def runs(self, key: Key) -> list[DeviceRun]:
        rows = self._source.query(f"SELECT * FROM {RUNS.name} WHERE {AT_KEY}", key_columns(key))
        return [entry for row in rows if isinstance(entry := from_row(RUNS, row), DeviceRun)]

    def neighbours(self, key: Key, count: int) -> list[Record]:
        """The records of the `count` nearest other sizes of the key, nearest first, less the withdrawn ones."""
        nearest = (self.held(key._replace(sizes=sizes)) for sizes in nearest_sizes(self._source.query, key, count))
        return [record for held in nearest for record in held.records if not held.withdrawal(record)]

    def rules(self, op: str | None = None, platform: str | None = None) -> list[StoredRule]:
        return [entry for entry in self.scan(RULES, op, platform) if isinstance(entry, StoredRule)]

    def entries(self, op: str | None = None, platform: str | None = None) -> Iterator[Entry | Damaged]:
        """Everything. Device runs come first, so that a copy that is cut short serves nothing withdrawn."""
        for table in reversed(TABLES.values()):
            yield from self.scan(table, op, platform)

    def scan(self, table: Table, op: str | None = None, platform: str | None = None) -> Iterator[Entry | Damaged]:
        """Stream a table, key by key. No lock is held between pages, so the caller may write meanwhile."""
        filters = {name: value for name, value in (("op", op), ("platform", platform)) if value is not None}
        for _, rows in groupby(self._rows(table, filters), lambda row: row[: len(KEY)]):
            # A server gives a key's rows in any order.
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

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_reader(db: Db = None, required: bool = False) -> Reader:
    """A reader of `db`. Something that is there but is not a store is refused now, not at the first query."""
    reader = Reader(db)
    try:
        if not reader.exists and required:
            raise StoreError(f"there is no store at {reader.location}; `tiletune tune` makes one")
    except StoreError:
        reader.close()
        raise
    return reader

"""Read a store. This is the lookup path: for SQLite it imports only the standard library, and it never writes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

from ..tiling.errors import StoreError
from .location import Db, locate
from .neighbours import nearest_sizes
from .record import Evidence, Key, Record
from .rows import KEY, PRIMARY, RESULT, TABLE, VARIANT, DamagedRow, from_row, key_columns, parse_key
from .sqlite_file import SqliteFile

TIMEOUT_S = 30.0
_PAGE_ROWS = 1000

_GET = (
    f"SELECT {', '.join(VARIANT | RESULT)} FROM {TABLE} "
    f"WHERE {' AND '.join(f'{name} = :{name}' for name in KEY)} ORDER BY {', '.join(VARIANT)}"
)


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
        self._source: _Source
        if self.location.path:
            self._source = SqliteFile(self.location, timeout_s)
        else:
            from .server import Server

            self._source = Server(self.location)

    @property
    def exists(self) -> bool:
        return self._source.exists

    def get(self, key: Key) -> list[Record]:
        """The records of one key, under every policy and stamp."""
        try:
            return [from_row(key, row) for row in self._source.query(_GET, key_columns(key))]
        except DamagedRow as error:
            raise self._damaged(error) from None

    def neighbours(self, key: Key, count: int) -> list[Record]:
        """Every record of the `count` nearest other sizes of the same operator, kind and platform, nearest first."""
        try:
            nearest = nearest_sizes(self._source.query, key, count)
        except DamagedRow as error:
            raise self._damaged(error) from None
        return [record for sizes in nearest for record in self.get(key._replace(sizes=sizes))]

    def records(
        self, op: str | None = None, platform: str | None = None, evidence: Evidence | None = None
    ) -> Iterator[Record]:
        """Stream the records in primary-key order. No lock is held between pages, so the caller may write meanwhile."""
        wanted = {"op": op, "platform": platform, "evidence": evidence}
        filters = {name: value for name, value in wanted.items() if value is not None}
        order = list(PRIMARY)
        while order[0] in filters:  # an index seek takes fixed leading columns, then one range
            del order[0]
        # Other filters are hidden from SQLite's planner, which would sort the rest of the table for every page.
        conditions = [f"{name} || '' = :{name}" if name in order else f"{name} = :{name}" for name in filters]
        later = f"({', '.join(order)}) > ({', '.join(f':{name}' for name in order)})"
        last: dict[str, Any] = {}
        while True:
            where = " AND ".join([*conditions, later if last else "1 = 1"])
            sql = f"SELECT {', '.join(PRIMARY | RESULT)} FROM {TABLE} WHERE {where} ORDER BY {', '.join(order)}"
            rows = self._source.query(f"{sql} LIMIT {_PAGE_ROWS}", last | filters)
            try:
                yield from (from_row(parse_key(row[: len(KEY)]), row[len(KEY) :]) for row in rows)
            except DamagedRow as error:
                raise self._damaged(error) from None
            if len(rows) < _PAGE_ROWS:
                return
            last = dict(zip(PRIMARY, rows[-1]))

    def count(self) -> int:
        rows = self._source.query(f"SELECT count(*) FROM {TABLE}", {})
        return int(rows[0][0]) if rows else 0

    def close(self) -> None:
        """Release the connections. A later call opens new ones."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _damaged(self, error: DamagedRow) -> StoreError:
        return StoreError(f"the store {self.location} is damaged: {error}")


def open_reader(db: Db = None) -> Reader:
    """A reader of `db`. Something that is there but is not a store is refused now, not at the first query."""
    reader = Reader(db)
    try:
        _ = reader.exists
    except StoreError:
        reader.close()
        raise
    return reader

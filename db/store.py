"""Write to a store: the better record wins, and a write that has returned survives the death of its process."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, delete, select, tuple_
from sqlalchemy.dialects import postgresql, sqlite

from ..tiling.errors import StoreError
from .engine import checkpoint, guarded, write_engine
from .format import holds_store
from .location import Db
from .reader import TIMEOUT_S, Reader
from .record import Record
from .rows import KEY, PRIMARY, RESULT, DamagedRow, from_row, parse_key, to_row
from .schema import table

T = TypeVar("T")

_BATCH_ROWS = 500  # to a transaction: other writers wait for one batch at most
_STANDING = select(table).where(*(table.c[name] == bindparam(name) for name in PRIMARY))
_DELETE = delete(table).where(*(column == bindparam(column.name) for column in table.c))


class MergeCounts(NamedTuple):
    """What became of the records offered to `Store.merge`."""

    added: int  # the store had nothing under their primary key
    improved: int  # they replaced a worse record
    kept: int  # the store kept the record it had


class Store(Reader):
    """A reader that also writes. An existing store is not touched until the first write, so it may be read-only.

    A missing or empty store is created, or refused if `create` is false. A write waits `timeout_s` for other writers.
    """

    def __init__(self, db: Db = None, create: bool = True, *, timeout_s: float = TIMEOUT_S) -> None:
        super().__init__(db, timeout_s=timeout_s)
        self._engine = write_engine(self.location, timeout_s)
        self._has_written = False

        insert = sqlite.insert(table) if self.location.path else postgresql.insert(table)
        insert = insert.execution_options(preserve_rowcount=True)
        offered, standing = ([columns[name] for name in RESULT] for columns in (insert.excluded, table.c))
        self._add = insert.on_conflict_do_nothing()
        self._upsert = insert.on_conflict_do_update(
            index_elements=list(PRIMARY), set_=dict(zip(RESULT, offered)), where=tuple_(*offered) < tuple_(*standing)
        )
        try:
            if not self.exists:
                if not create:
                    raise StoreError(f"there is no store at {self.location}")
                self._create()
        except BaseException:
            self.close()
            raise

    def put(self, record: Record) -> Record:
        """Offer one record, in one commit. Returns the record that now stands under its key, policy and stamp."""
        row = to_row(record)

        def upsert(connection: Connection) -> Record:
            connection.execute(self._upsert, row)
            standing = connection.execute(_STANDING, row).one()
            return from_row(parse_key(standing[: len(KEY)]), standing[len(KEY) :])

        try:
            return self._write(upsert)
        except DamagedRow as error:
            raise self._damaged(error) from None

    def merge(self, records: Iterable[Record]) -> MergeCounts:
        """Offer many records, a batch to a commit. The outcome depends neither on their order nor on repeats."""
        offered = added = improved = 0
        for batch in _batches(records):
            batch_added, batch_improved = self._write(partial(self._merge_batch, batch))
            offered, added, improved = offered + len(batch), added + batch_added, improved + batch_improved
        return MergeCounts(added, improved, offered - added - improved)

    def remove(self, records: Iterable[Record]) -> int:
        """Remove exactly these records, and count them. One that has since been improved stays."""
        return sum(self._write(partial(_remove_batch, batch)) for batch in _batches(records))

    def close(self) -> None:
        super().close()  # first: only a last connection that can write clears SQLite's log files away
        if self._has_written and self.location.path:
            with suppress(StoreError):  # on a full disk the rows stay in the log, where they are safe
                guarded(self.location, "write to", partial(checkpoint, self._engine))
        self._has_written = False
        self._engine.dispose()

    def _create(self) -> None:
        from .migrations import upgrade  # before taking the lock: Alembic is slow to import

        def create(connection: Connection) -> None:
            if not self._holds_store(connection):  # another process may have won the race
                upgrade(connection)

        self._transaction("create", create)

    def _merge_batch(self, batch: list[dict[str, Any]], connection: Connection) -> tuple[int, int]:
        added = connection.execute(self._add, batch).rowcount
        # A row that was just added is not better than itself, so the second pass counts only improvements.
        return added, connection.execute(self._upsert, batch).rowcount if added < len(batch) else 0

    def _write(self, work: Callable[[Connection], T]) -> T:
        def write(connection: Connection) -> T:
            if not self._holds_store(connection):  # also refuses a store that a newer release has since migrated
                raise StoreError(f"there is no longer a store at {self.location}")
            return work(connection)

        return self._transaction("write to", write)

    def _transaction(self, action: str, work: Callable[[Connection], T]) -> T:
        def commit() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        result = guarded(self.location, action, commit)
        self._has_written = True
        return result

    def _holds_store(self, connection: Connection) -> bool:
        return holds_store(self.location, lambda sql: connection.exec_driver_sql(sql).all())


def _remove_batch(batch: list[dict[str, Any]], connection: Connection) -> int:
    return connection.execute(_DELETE, batch).rowcount


def _batches(records: Iterable[Record]) -> Iterator[list[dict[str, Any]]]:
    rows = map(to_row, records)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch

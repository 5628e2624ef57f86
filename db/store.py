"""Write to a store. A write that has returned survives the death of its process.

Which of two entries stands is commutative, associative and idempotent, so a merge gives the same store in any order.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar, get_args

from sqlalchemy import Connection, text

from ..tiling.errors import StoreError
from .engine import checkpoint, guarded, write_engine
from .fields import checked
from .format import FORMAT, store_format
from .location import Db
from .reader import TIMEOUT_S, Reader
from .record import Admission, Damaged, Details, DeviceRun, Entry, Record
from .rows import AT_KEY, KEY, TABLES, Table, from_row, key_columns, to_row

T = TypeVar("T")
E = TypeVar("E", bound=Entry)

_BATCH_ROWS = 500  # to a transaction: other writers wait for one batch at most
_BY_NAME = {table.name: table for table in TABLES.values()}
_SELECT = {name: text(f"SELECT * FROM {name} WHERE {AT_KEY}") for name in _BY_NAME}
_DELETE = {name: text(f"DELETE FROM {name} WHERE {AT_KEY} AND checksum = :checksum") for name in _BY_NAME}
_INSERT = {name: text(f"INSERT INTO {name} VALUES (:{', :'.join(table.columns)})") for name, table in _BY_NAME.items()}


class MergeCounts(NamedTuple):
    """What became of the entries offered to `Store.merge`."""

    added: int  # the store had nothing under their primary key
    improved: int  # they replaced a slower or an older one
    kept: int  # the store kept what it had


class Store(Reader):
    """A reader that also writes. An existing store is not touched until the first write, so it may be read-only.

    That write migrates a store of an earlier format. A missing or empty store is created, or refused if `create` is
    false. A write waits `timeout_s` for other writers.
    """

    def __init__(self, db: Db = None, create: bool = True, *, timeout_s: float = TIMEOUT_S) -> None:
        super().__init__(db, timeout_s=timeout_s)
        self._engine = write_engine(self.location, timeout_s)
        self._has_written = False
        try:
            if not self.exists:
                if not create:
                    raise StoreError(f"there is no store at {self.location}")
                from . import migrations  # noqa: F401 (slow, so it is loaded before the lock is taken)

                self._write(lambda _: None, creating=True)
        except BaseException:
            self.close()
            raise

    def put(self, entry: E, runs: Iterable[DeviceRun] = (), replacing: Iterable[Entry] = ()) -> E:
        """Offer one entry, and return the one that now stands in its place.

        In the same commit, `runs` are offered and exactly the entries in `replacing` are removed.
        """
        entry, runs = checked(entry), list(map(checked, runs))

        def offer(connection: Connection) -> E:
            _remove(list(replacing), connection)
            _merge(runs, connection)
            return _offer(entry, connection)[1]

        return self._write(offer)

    def merge(self, entries: Iterable[Entry]) -> MergeCounts:
        """Offer many entries, a batch to a commit. The outcome depends neither on their order nor on repeats."""
        fates = Counter[str]()
        for batch in _batches(map(checked, entries)):
            fates.update(self._write(partial(_merge, batch)))
        return MergeCounts(*(fates[name] for name in MergeCounts._fields))

    def remove(self, entries: Iterable[Entry | Damaged]) -> int:
        """Remove exactly these entries, and count them. One that has since been replaced stays."""
        return sum(self._write(partial(_remove, batch)) for batch in _batches(entries))

    def close(self) -> None:
        super().close()  # first: only a last connection that can write clears SQLite's log files away
        if self._has_written and self.location.path:
            with suppress(StoreError):  # on a full disk the rows stay in the log, where they are safe
                guarded(self.location, "write to", partial(checkpoint, self._engine))
        self._has_written = False
        self._engine.dispose()

    def _write(self, work: Callable[[Connection], T], creating: bool = False) -> T:
        """Run `work` in one transaction, on a store of today's format."""

        def commit() -> T:
            with self._engine.begin() as connection:
                # Under the lock: another process may have created or migrated the store, perhaps with a newer release.
                found = store_format(self.location, lambda sql: connection.exec_driver_sql(sql).all())
                if found is None and not creating:
                    raise StoreError(f"there is no longer a store at {self.location}")
                if found != FORMAT:
                    from .migrations import upgrade

                    upgrade(connection)
                return work(connection)

        result = guarded(self.location, "create" if creating else "write to", commit)
        self._has_written = True
        return result


def _offer(entry: E, connection: Connection) -> tuple[str, E]:
    """Returns the field of `MergeCounts` that counts it, and the entry that stands. Damaged rows of its key go."""
    table, row = TABLES[type(entry)], to_row(entry)
    fate, stands = "added", entry
    for columns, found in _rows_at(table, key_columns(entry.key), connection):
        if isinstance(found, type(entry)):
            if any(columns[name] != row[name] for name in table.primary):
                continue
            stands = standing(found, entry)
            if stands == found:
                return "kept", found
            fate = "improved"
        connection.execute(_DELETE[table.name], columns)
    connection.execute(_INSERT[table.name], row if stands is entry else to_row(stands))
    return fate, stands


def _merge(entries: Sequence[Entry], connection: Connection) -> list[str]:
    return [_offer(entry, connection)[0] for entry in entries]


def _remove(entries: Sequence[Entry | Damaged], connection: Connection) -> int:
    removed = 0
    for entry in entries:
        if isinstance(entry, Damaged):
            table, place = _BY_NAME[entry.table], dict(zip(KEY, entry.place))
        else:
            table, place = TABLES[type(entry)], key_columns(entry.key)
        for columns, found in _rows_at(table, place, connection):
            if found == entry:
                removed += connection.execute(_DELETE[table.name], columns).rowcount
    return removed


def _rows_at(
    table: Table, place: dict[str, Any], connection: Connection
) -> list[tuple[dict[str, Any], Entry | Damaged]]:
    """Each row of a key, by column and as an entry. The damaged ones come first."""
    rows = connection.execute(_SELECT[table.name], place).all()
    found = [(dict(zip(table.columns, row)), from_row(table, row)) for row in rows]
    return sorted(found, key=lambda pair: not isinstance(pair[1], Damaged))


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        yield batch


def standing(first: E, second: E) -> E:
    """Of simulated records the faster, and of everything else the newer: a device's latest word is the truth."""
    winner = max(first, second, key=_rank)
    if isinstance(first, Record) and isinstance(second, Record) and first.stamp.evidence == "simulated":
        assert isinstance(winner, Record)
        both = first.details, second.details
        searches = sorted({tuple(search) for details in both for search in details.get("searches", ())})
        # Whichever search found the winner, none of these found a better one.
        effort: Details = {**winner.details, "timed_out": all(details.get("timed_out") for details in both)}
        if searches:
            effort["searches"] = [list(search) for search in searches]
        return replace(winner, details=effort)
    return winner


def _rank(entry: Entry) -> tuple[Any, ...]:
    """The higher wins. Every field takes part but those of a simulated record that `standing` merges."""
    if isinstance(entry, DeviceRun):
        return entry.created, entry.failure, _text(entry)  # at the same instant, a failure wins
    if not isinstance(entry, Record):
        return entry.created, _text(entry)
    trust = -get_args(Admission).index(entry.admission)
    if entry.stamp.evidence == "measured":
        return entry.created, trust, _text(entry)
    untimed = replace(entry, details={**entry.details, "timed_out": False, "searches": ()})
    return -entry.time_us, [-byte for byte in entry.data], trust, entry.created, _text(untimed)


def _text(entry: Entry) -> str:
    return json.dumps(vars(entry), default=bytes.hex, sort_keys=True)

"""Read an SQLite store with bare `sqlite3`, leaving no trace.

No single mode of SQLite will do, as tests/db/test_reader.py shows. `mode=ro` fails in a read-only folder, and elsewhere
leaves `-wal` and `-shm` files behind. `immutable` ignores the records in a `-wal` file, and sees no later commit. So:

- with a log beside the store, we read under SQLite's locks;
- with none, we read the file as a snapshot, and confirm after each query that no writer has come since we opened it.

Never `open()` a store from Python: closing any descriptor of a file drops the locks that SQLite holds in this process.
"""

import os
import sqlite3
import stat
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..tiling.errors import StoreError
from .format import FORMAT, store_format
from .location import Location
from .rows import Row, decode_text

_SMALLEST_DATABASE_BYTES = 512
_CACHE_KIB = 32 * 1024  # filled on demand; holds the inner index pages of millions of records
_ATTEMPTS = 8
_SNAPSHOT_ATTEMPTS = 3  # after these, writers come and go faster than the query runs: take locks
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another process kept it locked for too long",
    sqlite3.SQLITE_CORRUPT: "the file is damaged",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_CANTOPEN: "the file or its folder is not accessible",
    sqlite3.SQLITE_READONLY: "it is read-only",
}


class NotSqlite(StoreError):
    """A file is not an SQLite database at all."""


def error_code(error: BaseException) -> int:
    """SQLite's primary result code, or 0."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def cause(error: BaseException) -> str:
    """Why SQLite or the file system failed, in plain words."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    plain = _CAUSES.get(error_code(error))
    return f"{plain} ({error})" if plain else str(error)


class SqliteFile:
    """Queries on a file that may be missing, replaced or written by others at any moment. Safe across threads."""

    def __init__(self, location: Location, timeout_s: float) -> None:
        self._location, self._path, self._timeout_s = location, str(location.path), timeout_s
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._opened: os.stat_result | None = None
        self._writer_sign: str | None = None  # for a snapshot, the file that a writer would create
        self._reusable = False
        self._copies: dict[object, sqlite3.Connection] = {}  # of a file of an earlier format, by its state

    def query(self, sql: str, parameters: Mapping[str, Any]) -> Sequence[Row]:
        """The rows of a query; none while there is no store."""
        with self._lock:
            for attempt in range(_ATTEMPTS):
                try:
                    connection = self._connection or self._open(snapshot=attempt < _SNAPSHOT_ATTEMPTS)
                    rows = connection.execute(sql, parameters).fetchall() if connection else []
                    if self._undisturbed():
                        if not self._reusable:
                            self._disconnect()
                        return rows
                except (sqlite3.Error, StoreError, OSError, UnicodeError) as error:
                    self._disconnect()
                    if attempt == _ATTEMPTS - 1 or not self._may_be_a_race(error):
                        raise self._refusal(error) from None
                    time.sleep(0.001 * attempt)
                self._disconnect()
        raise StoreError(f"cannot read the store {self._location}: it keeps being replaced")

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            self._copies.clear()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open(self, snapshot: bool) -> sqlite3.Connection | None:
        self._opened, self._writer_sign, self._reusable = None, None, False
        real = Path(os.path.realpath(self._path))
        wal, shm, journal = (os.access(f"{real}-{log}", os.F_OK) for log in ("wal", "shm", "journal"))
        try:
            status = real.stat()
        except FileNotFoundError:
            return None
        if stat.S_ISDIR(status.st_mode):
            raise StoreError(f"{self._location} is not a tiletune store: it is a folder")
        # SQLite would wait on a pipe, and takes a file of one byte for an empty database.
        if not stat.S_ISREG(status.st_mode) or 0 < status.st_size < _SMALLEST_DATABASE_BYTES:
            raise self._not_sqlite()
        if not status.st_size:
            return None

        self._opened, options = status, "mode=ro"
        # A log copied without its index, into a folder where SQLite cannot rebuild it, is indexed in memory.
        unindexed_log = wal and not shm and not os.access(real.parent, os.W_OK)
        if unindexed_log:
            self._writer_sign, options = f"{real}-shm", "mode=ro&vfs=unix-none"
        elif snapshot and not wal and not journal:
            self._writer_sign, options = f"{real}-wal", "mode=ro&immutable=1"
        settled = not self._writer_sign or _settled(status)
        self._connection = connection = sqlite3.connect(
            f"{real.as_uri()}?{options}", self._timeout_s, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.text_factory = decode_text
        if unindexed_log:
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
        if not (found := store_format(self._location, lambda sql: connection.execute(sql).fetchall())):
            return None
        if found != FORMAT:
            from .migrations import upgraded_copy

            if (state := (status.st_ino, status.st_ctime_ns)) not in self._copies:
                self._copies = {state: upgraded_copy(found, connection.execute)}
            return self._copies[state]
        connection.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")
        self._reusable = settled
        return connection

    def _undisturbed(self) -> bool:
        """Whether the connection still shows what the path holds."""
        then = self._opened
        if then is None:
            return True
        # In this order: a writer that has already removed its log has also changed the file.
        if self._writer_sign and os.access(self._writer_sign, os.F_OK):
            return False
        try:
            now = os.stat(self._path)  # noqa: PTH116
        except OSError:
            return False
        if not os.path.samestat(now, then):
            return False
        return not self._writer_sign or (now.st_ctime_ns == then.st_ctime_ns and now.st_size == then.st_size)

    def _may_be_a_race(self, error: Exception) -> bool:
        """Whether an error may come from a writer that was just then opening, writing or closing the store."""
        if not self._writer_sign and error_code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            return True
        return not self._undisturbed()

    def _refusal(self, error: Exception) -> StoreError:
        if isinstance(error, StoreError):
            return error
        if error_code(error) == sqlite3.SQLITE_NOTADB:
            return self._not_sqlite()
        return StoreError(f"cannot read the store {self._location}: {cause(error)}")

    def _not_sqlite(self) -> NotSqlite:
        return NotSqlite(f"{self._location} is not a tiletune store: it is not an SQLite database")


def _settled(status: os.stat_result) -> bool:
    """Whether the next write is sure to change a file's time. Its clock ticks in milliseconds, or in whole seconds."""
    tick_ns = 20_000_000 if status.st_ctime_ns % 10**9 else 2 * 10**9
    return abs(time.time_ns() - status.st_ctime_ns) > tick_ns

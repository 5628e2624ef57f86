"""SQLAlchemy engines for both backends, and their failures in plain words.

Every write transaction begins by taking the store's one write lock, so writers queue and never deadlock.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import SQLAlchemyError

from ..tiling.errors import StoreError
from .location import Location
from .rows import decode_text
from .sqlite_file import cause, error_code

T = TypeVar("T")

POSTGRES_WRITE_LOCK = int.from_bytes(b"tiletune")  # an advisory lock, one for each database
_CONNECT_TIMEOUT_S = 10
_POSTGRES_CAUSES = {
    "25006": "it is read-only",
    "42501": "this role lacks the privilege",
    "53100": "the disk is full",
    "55P03": "another process kept it locked for too long",
}


def guarded(location: Location, action: str, work: Callable[[], T]) -> T:
    """Run `work`, turning a failure of the database into a StoreError."""
    try:
        return work()
    except (SQLAlchemyError, sqlite3.Error, OSError, UnicodeError) as error:
        original = getattr(error, "orig", None) or error
        reason = " ".join(location.redact(cause(original)).split())
        if plain := _POSTGRES_CAUSES.get(getattr(original, "sqlstate", "")):
            reason = f"{plain} ({reason})"
    # Raised outside the handler, so that the driver's exception, which holds the password, is not chained to ours.
    raise StoreError(f"cannot {action} the store {location}: {reason}")


def write_engine(location: Location, timeout_s: float) -> Engine:
    """An engine whose transactions hold the write lock. It switches a file to WAL: identify the file first."""
    if path := location.path:
        engine = create_engine("sqlite://", creator=lambda: _connect_file(path, timeout_s), poolclass=QueuePool)
        begin = "BEGIN IMMEDIATE"
    else:
        engine = server_engine(location, "READ COMMITTED")
        begin = (
            f"SET LOCAL lock_timeout = {max(1, round(timeout_s * 1000))}; "
            # A client whose host vanishes must not keep the lock.
            "SET LOCAL idle_in_transaction_session_timeout = '60s'; "
            f"SELECT pg_advisory_xact_lock({POSTGRES_WRITE_LOCK})"
        )

    @event.listens_for(engine, "begin")
    def take_write_lock(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def server_engine(location: Location, isolation_level: str) -> Engine:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise StoreError(f"the store {location} needs psycopg 3: pip install 'psycopg[binary]'") from None

    def create() -> Engine:
        url = make_url(location.url or "")
        timeout = {} if "connect_timeout" in url.query else {"connect_timeout": _CONNECT_TIMEOUT_S}
        # A prepared statement would not outlive a migration by another host.
        arguments = {"prepare_threshold": None, **timeout}
        # An overnight job outlives idle connections and server restarts, hence the ping.
        return create_engine(url, connect_args=arguments, isolation_level=isolation_level, pool_pre_ping=True)

    return guarded(location, "open", create)


def checkpoint(engine: Engine) -> None:
    """Move an SQLite log's rows into the main file. SQLite does so on closing only if no reader has the file open."""
    connection = engine.raw_connection()
    try:
        connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)")
    finally:
        connection.close()


def _connect_file(path: Path, timeout_s: float) -> sqlite3.Connection:
    # SQLite would fall back on reading, and leave read-only log files that block later writers.
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout_s, isolation_level=None, check_same_thread=False)
    connection.text_factory = decode_text
    try:
        _switch_to_wal(connection, timeout_s)
        connection.execute("PRAGMA synchronous=NORMAL")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _switch_to_wal(connection: sqlite3.Connection, timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # The switch writes one page. A journal file, left by a kill, would bar read-only connections.
                connection.execute("PRAGMA journal_mode=MEMORY")
                if connection.execute("PRAGMA journal_mode=WAL").fetchone() != ("wal",):
                    raise sqlite3.NotSupportedError("its file system does not support SQLite's write-ahead log")
            return
        except sqlite3.OperationalError as error:  # the switch can fail at once, despite the connection's timeout
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

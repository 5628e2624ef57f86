"""Read a store on a PostgreSQL server."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import text

from .engine import guarded, server_engine
from .format import FORMAT, store_format
from .location import Location
from .rows import Row


class Server:
    """Queries on a server that may hold no store yet. None takes a lock that a writer waits for. Thread-safe."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._engine = server_engine(location, "AUTOCOMMIT")
        self._is_current = False
        self._copy: sqlite3.Connection | None = None  # while the store has an earlier format

    def query(self, sql: str, parameters: Mapping[str, Any]) -> Sequence[Row]:
        """The rows of a query; none while there is no store."""
        found = FORMAT if self._is_current else store_format(self._location, self._execute)
        if found is None:
            return []
        if found != FORMAT:
            from .migrations import upgraded_copy

            self._copy = self._copy or upgraded_copy(found, self._execute)
            return self._copy.execute(sql, parameters).fetchall()
        self._is_current = True
        return self._execute(sql, parameters)

    def close(self) -> None:
        self._copy = None
        self._engine.dispose()

    def _execute(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Sequence[Row]:
        def fetch() -> Sequence[Row]:
            with self._engine.connect() as connection:
                return connection.execute(text(sql), parameters).all()

        return guarded(self._location, "read", fetch)

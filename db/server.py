"""Read a PostgreSQL store. Each query is its own transaction, and takes no lock that a writer waits for."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import text

from .engine import guarded, server_engine
from .format import store_format
from .location import Location


class Server:
    """Queries on a database in which the store may not have been created yet. Safe across threads."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._engine = server_engine(location, "AUTOCOMMIT")
        self._found = False

    @property
    def exists(self) -> bool:
        self._found = self._found or bool(store_format(self._location, lambda sql: self._execute(sql, {})))
        return self._found

    def query(self, sql: str, parameters: Mapping[str, Any]) -> Sequence[Sequence[Any]]:
        """The rows of a query; none while there is no store."""
        return self._execute(sql, parameters) if self.exists else []

    def close(self) -> None:
        self._engine.dispose()

    def _execute(self, sql: str, parameters: Mapping[str, Any]) -> Sequence[Sequence[Any]]:
        def fetch() -> Sequence[Sequence[Any]]:
            with self._engine.connect() as connection:
                return connection.execute(text(sql), parameters).all()

        return guarded(self._location, "read", fetch)

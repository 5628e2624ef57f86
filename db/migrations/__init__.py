"""The store's Alembic revisions. Slow to import: `format.store_format` tells whether they are needed."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, MetaData, StaticPool, create_engine

from ..format import VERSION_TABLE
from ..rows import Row

_ALEMBIC = threading.Lock()  # Alembic keeps the running migration in module globals


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Bring a database to a format, by default the newest, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, revision)


def upgraded_copy(revision: str, select: Callable[[str], Iterable[Row]]) -> sqlite3.Connection:
    """For readers, which never write: a store of the format `revision`, migrated in a temporary SQLite database."""
    copy, tables = sqlite3.connect("", check_same_thread=False), MetaData()
    with create_engine("sqlite://", creator=lambda: copy, poolclass=StaticPool).begin() as connection:
        upgrade(connection, revision)
        tables.reflect(connection, only=lambda name, _: name != VERSION_TABLE)
        for name, table in tables.tables.items():
            columns = table.columns.keys()
            rows = select(f"SELECT {', '.join(columns)} FROM {name}")
            copy.executemany(f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' for _ in columns)})", rows)
        upgrade(connection)
    return copy

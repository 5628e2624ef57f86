"""The store's tables for SQLAlchemy, derived from the columns in `rows`. A change here needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, LargeBinary, MetaData, Table, Text
from sqlalchemy.types import TypeEngine

from .rows import TABLES

_TYPES: dict[type, TypeEngine[Any]] = {
    # Text sorts by its bytes, as in SQLite, so that both backends list records alike.
    str: Text().with_variant(Text(collation="C"), "postgresql"),
    int: BigInteger(),
    float: Double(),
    bytes: LargeBinary(),
}

metadata = MetaData()
for table in TABLES.values():
    Table(
        table.name,
        metadata,
        *(Column(name, _TYPES[kind], primary_key=True) for name, kind in table.primary.items()),
        *(Column(name, _TYPES[kind], nullable=False) for name, kind in table.others.items()),
    )

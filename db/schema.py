"""The store's table for SQLAlchemy, derived from the columns in `rows`. A change here needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, LargeBinary, MetaData, Table, Text
from sqlalchemy.types import TypeEngine

from .rows import PRIMARY, RESULT, TABLE

_TYPES: dict[type, TypeEngine[Any]] = {
    # Text sorts by its bytes, as in SQLite, so that both backends list records and break ties alike.
    str: Text().with_variant(Text(collation="C"), "postgresql"),
    int: BigInteger(),
    float: Double(),
    bytes: LargeBinary(),
}

metadata = MetaData()
table = Table(
    TABLE,
    metadata,
    *(Column(name, _TYPES[kind], primary_key=True) for name, kind in PRIMARY.items()),
    *(Column(name, _TYPES[kind], nullable=False) for name, kind in RESULT.items()),
)

"""Records gain a checksum, a context, a baseline and further limits. Distilled rules and device runs gain tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from tiletune.db.rows import checksum

revision = "0002"
down_revision = "0001"

_RECORDS, _NEW_RECORDS = "tiletune_records", "tiletune_records_0002"
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_INTEGER, _FLOAT = sa.BigInteger(), sa.Double[float]()
_KEY = {"op": _TEXT, "platform": _TEXT, "kind": _TEXT, "volume": _INTEGER, "sizes": _TEXT}
_PROVENANCE = {
    "same_key": _INTEGER,
    "min_gain": _FLOAT,
    **dict.fromkeys(
        ("verified", "limits", "evidence", "revision", "simulator", "calibration", "context", "baseline"), _TEXT
    ),
}
_RESULT = {
    "time_us": _FLOAT,
    "rule_time_us": _FLOAT,
    "tiling_key": _INTEGER,
    "block_dim": _INTEGER,
    "data": sa.LargeBinary(),
    "template": _TEXT,
    "admission": _TEXT,
}
_CLOSING = {"created": _TEXT, "body": _TEXT, "checksum": _INTEGER}
_ADDED = {"limits": "", "context": "isolated", "baseline": "", "admission": "inherited"}
# In format 0001 these typical kernels filed bfloat16 with the other dtypes of 2 B, although the 910B must widen it.
_WIDENED = ("Add", "Div", "Floor", "Maximum", "Mul", "Muls", "Sub")


def upgrade() -> None:
    _create("tiletune_rules", _KEY | _PROVENANCE, _CLOSING)
    _create("tiletune_runs", _KEY | {"tiling": _TEXT}, {"failure": _TEXT} | _CLOSING)
    names = _create(_NEW_RECORDS, _KEY | _PROVENANCE, _RESULT | _CLOSING)  # SQLite cannot change a primary key
    connection = op.get_bind()
    untyped = sa.table(_NEW_RECORDS, *map(sa.column, names))  # so that a damaged value is carried over as it is
    for batch in connection.execute(sa.text(f"SELECT * FROM {_RECORDS}")).mappings().partitions(1000):
        rows = [{name: _ADDED.get(name, old.get(name)) for name in names[:-1]} for old in batch]
        for row in rows:
            if row["op"] in _WIDENED and '"dtype":"bfloat16"' in str(row["body"]):
                row["kind"] = str(row["kind"]).replace("2 B", "bfloat16")
        connection.execute(untyped.insert(), [row | {"checksum": checksum(row.values())} for row in rows])
    op.drop_table(_RECORDS)
    op.rename_table(_NEW_RECORDS, _RECORDS)


def _create(name: str, primary: dict[str, Any], others: dict[str, Any]) -> list[str]:
    columns = [sa.Column(column, kind, primary_key=True) for column, kind in primary.items()]
    columns += [sa.Column(column, kind, nullable=False) for column, kind in others.items()]
    op.create_table(name, *columns)
    return [*primary, *others]

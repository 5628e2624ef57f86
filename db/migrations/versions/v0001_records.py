"""The first format: one table of records."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "tiletune_records",
        sa.Column("op", text, primary_key=True),
        sa.Column("platform", text, primary_key=True),
        sa.Column("kind", text, primary_key=True),
        sa.Column("volume", sa.BigInteger, primary_key=True),
        sa.Column("sizes", text, primary_key=True),
        sa.Column("same_key", sa.BigInteger, primary_key=True),
        sa.Column("min_gain", sa.Double, primary_key=True),
        sa.Column("verified", text, primary_key=True),
        sa.Column("evidence", text, primary_key=True),
        sa.Column("revision", text, primary_key=True),
        sa.Column("simulator", text, primary_key=True),
        sa.Column("calibration", text, primary_key=True),
        sa.Column("time_us", sa.Double, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("created", text, nullable=False),
        sa.Column("tiling_key", sa.BigInteger, nullable=False),
        sa.Column("block_dim", sa.BigInteger, nullable=False),
        sa.Column("template", text, nullable=False),
        sa.Column("rule_time_us", sa.Double, nullable=False),
        sa.Column("body", text, nullable=False),
    )

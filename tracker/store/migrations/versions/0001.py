"""The first tables.

A later migration is the next number, and should only add: in a rolling upgrade the standby runs it
while the earlier release is still writing.
"""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Integer, LargeBinary, Text, UniqueConstraint

revision, down_revision = "0001", None


def upgrade() -> None:
    op.create_table(
        "scenes",
        Column("uid", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("time_zone", Text, nullable=False),
        Column("simulated_until_ms", BigInteger),
    )
    op.create_table(
        "zones",
        *(Column(name, Text, primary_key=True) for name in ("scene", "kind", "uid")),
        Column("name", Text, nullable=False),
        Column("points", JSON, nullable=False),
        Column("place", Integer, nullable=False),
    )
    key = "scene", "kind", "zone", "category"
    op.create_table(
        "series",
        Column("id", Integer, primary_key=True),
        *(Column(name, Text, nullable=False) for name in key),
        UniqueConstraint(*key, name="series_key"),
    )
    for table in ("minutes", "hours"):
        counts = "watched_ms", "entries", "exits", "peak", "zone_peak"
        op.create_table(
            table,
            *(Column(name, Integer, primary_key=True) for name in ("series", "minute")),
            *(Column(name, BigInteger, nullable=False) for name in ("occupied_ms", "dwell_ms")),
            *(Column(name, Integer, nullable=False) for name in counts),
            Column("dwells", LargeBinary, nullable=False),
            sqlite_with_rowid=False,
        )
    op.create_table(
        "spans",
        Column("scene", Text, primary_key=True),
        Column("start_ms", BigInteger, primary_key=True),
        Column("end_ms", BigInteger, nullable=False),
        Column("silent", JSON, nullable=False),
        Column("stored", BigInteger, nullable=False),
    )
    op.create_table(
        "heat",
        Column("scene", Text, primary_key=True),
        *(Column(name, Integer, primary_key=True) for name in ("minutes", "minute")),
        Column("grid", LargeBinary, nullable=False),
    )
    op.create_table(
        "paths",
        Column("scene", Text, primary_key=True),
        Column("time_ms", BigInteger, primary_key=True),
        Column("stored", BigInteger, nullable=False),
        Column("expires", BigInteger, nullable=False, index=True),
        Column("tracks", LargeBinary, nullable=False),
    )
    op.create_table(
        "states",
        *(Column(name, Text, primary_key=True) for name in ("scene", "part")),
        Column("stored", BigInteger, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )

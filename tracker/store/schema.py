"""The tables as they are now. Every change needs a migration, which a test checks."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

scenes = Table(
    "scenes",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("time_zone", Text, nullable=False),
    Column("simulated_until_ms", BigInteger),  # the demo's history is made up before this
)

zones = Table(
    "zones",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("kind", Text, primary_key=True),  # scene (the whole floor), region or tripwire
    Column("uid", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("points", JSON, nullable=False),
    Column("place", Integer, nullable=False),  # in the scene file
)

series = Table(
    "series",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("scene", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("category", Text, nullable=False),
    UniqueConstraint("scene", "kind", "zone", "category", name="series_key"),
)


def _counts(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("series", Integer, primary_key=True),
        Column("minute", Integer, primary_key=True),  # at which it starts, since 1970 in UTC
        Column("occupied_ms", BigInteger, nullable=False),  # occupancy, integrated over time
        Column("dwell_ms", BigInteger, nullable=False),  # of the visits that ended
        # The whole zone's, in its series of the default category: most zones then need one row.
        Column("watched_ms", Integer, nullable=False),
        Column("entries", Integer, nullable=False),  # or forward crossings
        Column("exits", Integer, nullable=False),  # or backward ones
        Column("peak", Integer, nullable=False),
        Column("zone_peak", Integer, nullable=False),  # of all its categories together
        Column("dwells", LargeBinary, nullable=False),  # their histogram
        sqlite_with_rowid=False,
    )


minutes, hours = _counts("minutes"), _counts("hours")  # hours are the scene's time zone's

spans = Table(  # the stretches of capture time that have been added. None passes midnight in UTC.
    "spans",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("end_ms", BigInteger, nullable=False),
    Column("silent", JSON, nullable=False),  # cameras
    Column("stored", BigInteger, nullable=False),  # Unix seconds, by the wall clock
)

heat = Table(
    "heat",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("minutes", Integer, primary_key=True),  # an hour's, or those of the hours of a UTC day
    Column("minute", Integer, primary_key=True),
    Column("grid", LargeBinary, nullable=False),
)

paths = Table(
    "paths",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("stored", BigInteger, nullable=False),
    Column("expires", BigInteger, nullable=False, index=True),
    Column("tracks", LargeBinary, nullable=False),
)

states = Table(
    "states",
    metadata,
    Column("scene", Text, primary_key=True),
    Column("part", Text, primary_key=True),  # tracker, zones or journal
    Column("stored", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

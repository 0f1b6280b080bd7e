"""Deleting: what has grown old, and what somebody asks to have erased."""

from sqlalchemy import Connection, select

from floortrack.tracker.store.ledger import DAY_S
from floortrack.tracker.store.periods import MINUTE_MS
from floortrack.tracker.store.schema import heat, hours, minutes, paths, series, spans, states
from floortrack.tracker.store.spans import DAY_MS

KEEP_DAYS = 400  # from when it was stored, so that a recording of any age can be looked into
ALWAYS = -(2**45), 2**45  # milliseconds


def expire(connection: Connection, now: float) -> None:
    """History goes by whole days of UTC. `now` is by the wall clock."""
    oldest = int(now) - KEEP_DAYS * DAY_S
    connection.execute(paths.delete().where(paths.c.expires <= int(now)))
    connection.execute(states.delete().where(states.c.stored < oldest))
    old = connection.execute(select(spans.c.scene, spans.c.start_ms).where(spans.c.stored < oldest))
    for scene, day in {(scene, start - start % DAY_MS) for scene, start in old}:
        within = spans.c.scene == scene, spans.c.start_ms.between(day, day + DAY_MS - 1)
        if not connection.execute(select(spans).where(*within, spans.c.stored >= oldest)).first():
            _erase_history(connection, scene, day, day + DAY_MS)


def erase_paths(connection: Connection, scene: str, start: int, end: int) -> int:
    """From and until, in milliseconds. Returns how many moments there were."""
    within = paths.c.scene == scene, paths.c.time_ms >= start, paths.c.time_ms < end
    return connection.execute(paths.delete().where(*within)).rowcount


def erase_scene(connection: Connection, scene: str) -> None:
    """All but the names of the scene, its zones and their categories."""
    _erase_history(connection, scene, *ALWAYS)
    connection.execute(states.delete().where(states.c.scene == scene))


def _erase_history(connection: Connection, scene: str, start: int, end: int) -> None:
    first, last = start // MINUTE_MS, end // MINUTE_MS - 1
    ids = select(series.c.id).where(series.c.scene == scene)
    for table in (minutes, hours):
        within = table.c.series.in_(ids), table.c.minute.between(first, last)
        connection.execute(table.delete().where(*within))
    connection.execute(
        heat.delete().where(heat.c.scene == scene, heat.c.minute.between(first, last))
    )
    covered = spans.c.scene == scene, spans.c.start_ms.between(start, end - 1)
    connection.execute(spans.delete().where(*covered))
    erase_paths(connection, scene, start, end)

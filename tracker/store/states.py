"""A scene's saved state, in parts that are written in one transaction."""

import time

from sqlalchemy import Connection, bindparam, select

from floortrack.tracker.store.schema import states

TRACKER, ZONES, JOURNAL, WAITING, IDS = PARTS = "tracker", "zones", "journal", "waiting", "ids"

_REPLACE = states.update().where(
    states.c.scene == bindparam("of_scene"), states.c.part == bindparam("of_part")
)


def read_state(connection: Connection, scene: str) -> dict[str, bytes]:
    query = select(states.c.part, states.c.content).where(states.c.scene == scene)
    return {part: content for part, content in connection.execute(query) if part in PARTS}


def write_state(connection: Connection, scene: str, parts: dict[str, bytes]) -> None:
    for part, content in parts.items():
        values = {"content": content, "stored": int(time.time())}
        if not connection.execute(_REPLACE, values | {"of_scene": scene, "of_part": part}).rowcount:
            connection.execute(states.insert(), values | {"scene": scene, "part": part})


def set_aside(connection: Connection, scene: str) -> None:
    """Keep a copy of a state that cannot be read, since it is about to be replaced."""
    parts, suffix = read_state(connection, scene), f" until {int(time.time())}"
    write_state(connection, scene, {part + suffix: content for part, content in parts.items()})

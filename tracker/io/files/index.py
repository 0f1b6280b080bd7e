"""Sorts the messages of a file by capture time, on disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from msgspec.structs import astuple

from floortrack.tracker.io.files.merge import merge_streams
from floortrack.tracker.io.files.order import Order
from floortrack.tracker.io.files.splitting import Numbered
from floortrack.tracker.io.files.stamps import Stamp

_MESSAGES = "SELECT number, payload FROM messages"


def in_capture_order(
    messages: Iterable[tuple[Numbered, Stamp | None]], order: Order
) -> Iterator[Numbered]:
    """Those without a stamp come first, to be reported."""
    with closing(sqlite3.connect("")) as index:  # with no name, it lives in a temporary file
        index.execute("CREATE TABLE messages (camera, time, number, payload)")
        rows = ((*(astuple(at) if at else (None, None)), *message) for message, at in messages)
        index.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        yield from index.execute(f"{_MESSAGES} WHERE time IS NULL")
        if order is Order.UNSORTED:
            index.execute("CREATE INDEX by_time ON messages (time, camera)")
            yield from index.execute(f"{_MESSAGES} WHERE time NOTNULL ORDER BY time, camera")
            return
        # Each camera's messages keep their order, which shows where its clock was set.
        index.execute("CREATE INDEX by_camera ON messages (camera)")
        uids = index.execute("SELECT DISTINCT camera FROM messages WHERE camera NOTNULL").fetchall()
        query = "SELECT time, number, payload FROM messages WHERE camera = ? ORDER BY rowid"
        cursors = [index.execute(query, uid) for uid in uids]
        yield from merge_streams([((row[0], row[1:]) for row in cursor) for cursor in cursors])

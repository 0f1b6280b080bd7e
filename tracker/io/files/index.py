"""Sorts the lines of a file by capture time, on disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from floortrack.tracker.io.files.merge import merge_streams
from floortrack.tracker.io.files.order import Order
from floortrack.tracker.io.files.stamps import Stamp

Place = tuple[int, int, int]  # a line's number, first byte and size

_PLACES = "SELECT number, start, size FROM lines"


def in_capture_order(lines: Iterable[tuple[Place, Stamp | None]], order: Order) -> Iterator[Place]:
    """Lines without a stamp come first, to be reported."""
    with closing(sqlite3.connect("")) as index:  # with no name, it lives in a temporary file
        index.execute("CREATE TABLE lines (number, start, size, camera, time)")
        rows = ((*place, *(stamp or (None, None))) for place, stamp in lines)
        index.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", rows)
        yield from index.execute(f"{_PLACES} WHERE time IS NULL")
        if order is Order.UNSORTED:
            yield from index.execute(f"{_PLACES} WHERE time NOTNULL ORDER BY time, camera")
            return
        # Each camera's lines keep their order, which shows where its clock was set.
        index.execute("CREATE INDEX by_camera ON lines (camera, number)")
        uids = index.execute("SELECT DISTINCT camera FROM lines WHERE time NOTNULL").fetchall()
        query = "SELECT time, number, start, size FROM lines WHERE camera = ? ORDER BY number"
        cursors = [index.execute(query, uid) for uid in uids]
        yield from merge_streams([((row[0], row[1:]) for row in cursor) for cursor in cursors])

"""History from tracks that are made to order."""

from contextlib import closing, contextmanager

import numpy as np

from floortrack.common.timestamps import parse_time
from floortrack.tracker.store.database import open_store
from floortrack.tracker.store.filling import filling
from floortrack.tracker.store.history import History
from floortrack.tracker.store.periods import By
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, ROOM, START, scene_with, tracks_at

SCENE = scene_with(ROOM, DOOR)


def at(stamp):
    """In seconds from START."""
    return parse_time(stamp) - START


def walk(seconds):
    """Every 30 s somebody comes through the door, stays for 12 s, and leaves at the side."""
    phase, visitor = seconds % 30, f"v{int(seconds // 30)}"
    return {visitor: (2, -1) if phase < 2 else (2.1, 2.1) if phase < 14 else (6.1, 2.1)}


def steps(start, stop, places=walk, period=1.0, **more):
    return [tracks_at(t, places(t), **more) for t in np.arange(start, stop, period).tolist()]


def record(data, tracked, scene=SCENE, keep_paths=0):
    """Returns what was said of it."""
    with filling(open_store(data), [scene], keep_paths) as fillers:
        filler = fillers[scene]
        zones = ZoneMonitor(scene, listener=filler.recorder.count)
        for tracks in tracked:
            zones.update(tracks)
            filler.step(tracks, zones)
        zones.finish()
    return filler.summary()


@contextmanager
def opened(data, uid="s"):
    with closing(open_store(data)) as store, store.reading() as connection:
        yield History(connection, uid)


def counts(data, zone, by="total", start=None, end=None, scene="s", **more):
    with opened(data, scene) as history:
        return list(history.counts(history.range(start, end), By(by), [zone], **more))


def listed(data, what, start=None, end=None, scene="s"):
    with opened(data, scene) as history:
        return list(getattr(history, what)(history.range(start, end)))


def column(rows, name):
    return [getattr(row, name) for row in rows]

"""Fills a store from a recording. Unlike the service, it waits for the store, and fails with it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.store.database import Store
from floortrack.tracker.store.ledger import Ledger
from floortrack.tracker.store.recorder import Recorder
from floortrack.tracker.store.retention import expire
from floortrack.tracker.store.slices import Slice
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.monitor import ZoneMonitor

WRITE_S = 2.0  # by the wall clock
LONGEST_LULL_S = 16 * 3600.0  # a night: a file has no steps while nobody is seen


class Filler:
    def __init__(self, store: Store, scene: Scene, keep_paths: float) -> None:
        self.recorder = Recorder(scene, keep_paths > 0, LONGEST_LULL_S)
        self._store, self._scene = store, scene
        self._slices: list[Slice] = []
        self._written = time.monotonic()
        self._taken_ms = self._repeated_ms = 0
        if not store.claim(scene.uid):
            raise InputError(
                f"another floortrack is writing scene {scene.uid!r} to {store.name}: stop it, or "
                "use another store"
            )
        with store.writing() as connection:
            self._ledger = Ledger(connection, scene.uid, keep_paths)
            self._ledger.describe(connection, scene)
            expire(connection, time.time())

    def step(self, tracks: Tracks, zones: ZoneMonitor) -> None:
        """After the zones' update."""
        self.recorder.step(tracks, zones.occupancy())
        if self.recorder.due:
            self._slices += self.recorder.take()
            if time.monotonic() > self._written + WRITE_S:
                self.write()

    def write(self) -> None:
        slices, self._slices = self._slices + self.recorder.take(), []
        with self._store.writing() as connection:
            self._repeated_ms += self._ledger.add(connection, slices)
        self._taken_ms += sum(piece.end - piece.start for piece in slices)
        self._written = time.monotonic()

    def summary(self) -> str:
        added, repeated = (self._taken_ms - self._repeated_ms) / 1000, self._repeated_ms / 1000
        text = f"Added {added:,.1f} s to the history of {self._scene.uid} in {self._store.name}."
        return text + f" It had the other {repeated:,.1f} s already." * (repeated > 0)


@contextmanager
def filling(
    store: Store, scenes: Sequence[Scene], keep_paths: float
) -> Iterator[dict[Scene, Filler]]:
    with closing(store):
        fillers = {scene: Filler(store, scene, keep_paths) for scene in scenes}
        yield fillers
        for filler in fillers.values():
            filler.write()

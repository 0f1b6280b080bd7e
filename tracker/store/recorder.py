"""Steps in, slices out. It has no clock and does no I/O."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.packing import pack
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.store.lookout import Lookout, Pulse
from floortrack.tracker.store.periods import MINUTE_MS
from floortrack.tracker.store.slices import Kind, Presence, Series, Slice, Snapshot, write_journal
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.saving import Count

SLICE_MS = 1000
HEAT_MS = 250  # between samples: about one for each cell that a walker passes


class Recorder:
    """Give `count` to the zone monitor as its listener, and call `step` after each of its updates.

    A step covers the time since the one before, and its own millisecond, unless there was a gap.
    Where a source is silent while it sees nobody, `longest_lull_s` without a step is none.
    """

    def __init__(self, scene: Scene, paths: bool, longest_lull_s: float) -> None:
        self._scene, self._paths, self._longest_lull_s = scene, paths, longest_lull_s
        self._lookout, self._pulse = Lookout(scene), Pulse()
        self._closed: list[Slice] = []
        self._open = Slice(0, 0)
        self._occupancy: dict[Series, int] = {}
        self._held_since = 0  # when that was last added to the open slice
        self._places: list[tuple[Floats, int]] = []  # (n, 3), and the time that they stand for
        self._placed = 0
        self._latest: Tracks | None = None  # of the open slice

    @property
    def due(self) -> bool:
        """Whether there is enough to `take`."""
        return bool(self._closed) or self._open.end - self._open.start >= SLICE_MS

    @property
    def empty(self) -> bool:
        return not (self._closed or self._open.counts or self._open.end > self._open.start)

    def follow(self, earlier: Slice) -> None:
        """What is counted before the first step comes after the last slice of an earlier run."""
        if self._pulse.last is None:
            self._open.start = self._open.end = self._held_since = earlier.end

    def set_scene(self, scene: Scene) -> None:
        self._close()
        self._scene, self._lookout = scene, Lookout(scene)

    def count(self, count: Count) -> None:
        self._open.counts.append(count)

    def hear(self, pipeline: Pipeline, step: Step) -> None:
        """Of each step, at any time before its tracks are given."""
        self._lookout.hear(step.frames, pipeline.longest_lull)
        self._pulse.lull = min(self._lookout.longest_lull, self._longest_lull_s)

    def step(self, tracks: Tracks, occupancy: Mapping[tuple[str, str], int]) -> None:
        """`occupancy` is by region and category."""
        now, counts, own = round(1000 * tracks.time), self._open.counts, []
        while counts and counts[-1].time == tracks.time:  # the rest ended visits before a gap
            own.append(counts.pop())
        runs_on = self._pulse.beat(tracks.time) and not tracks.clock_step
        if not runs_on:
            self._close()
            self._open, self._occupancy = Slice(now, now), {}
            self._held_since = self._placed = now
        while (minute := (self._open.start // MINUTE_MS + 1) * MINUTE_MS) <= now:
            self._open.end = max(self._open.end, minute)
            self._close()
        self._open.counts += reversed(own)
        self._open.end, self._latest = max(self._open.end, now + 1), tracks

        present = {(Kind.REGION, *key): number for key, number in occupancy.items()}
        for category, number in Counter(tracks.categories).items():
            present[Kind.SCENE, self._scene.uid, category] = number
        if present != self._occupancy:
            self._hold(now)
            self._occupancy = present
        if now - self._placed >= HEAT_MS:
            self._places.append((tracks.positions, now - self._placed))
            self._placed = now
        if not runs_on:  # so that it is saved at once that counting has begun
            self._close()

    def journal(self) -> bytes:
        """What has been counted since the last `take`."""
        return write_journal([*self._closed, self._open])

    def take(self) -> list[Slice]:
        self._close()
        closed, self._closed = self._closed, []
        return closed

    def _hold(self, until: int) -> None:
        """Add the occupancy, which has not changed, up to this time."""
        if until <= self._held_since:
            return
        together: Counter[tuple[Kind, str]] = Counter()
        for series, number in self._occupancy.items():
            together[series[:2]] += number
        for series, number in self._occupancy.items():
            presence = self._open.presence.setdefault(series, Presence())
            presence.occupied_ms += number * (until - self._held_since)
            presence.peak = max(presence.peak, number)
            presence.zone_peak = max(presence.zone_peak, together[series[:2]])
        self._held_since = until

    def _close(self) -> None:
        piece = self._open
        if piece.end > piece.start:
            self._hold(piece.end)
            piece.silent = self._lookout.silent((piece.start + piece.end) / 2000)
            piece.watched = self._lookout.watched(piece.silent)
        elif piece.counts:  # with no step, as at the end: they need a time that is not yet taken
            piece.end = self._held_since = piece.end + 1
        else:
            return
        if self._places:
            places, lengths = zip(*self._places, strict=True)
            seconds = np.repeat(np.divide(lengths, 1000), list(map(len, places)))
            if len(seconds):
                piece.heat = Grid.of(np.concatenate(places), seconds, self._scene.levels)
        if self._paths and self._latest is not None:
            snapshot = Snapshot.of(self._latest, self._scene.levels)
            piece.snapshot = round(1000 * self._latest.time), pack(snapshot)
        self._closed.append(piece)
        self._open, self._places, self._latest = Slice(piece.end, piece.end), [], None

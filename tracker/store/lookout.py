"""Which cameras are silent, and which zones are still watched without them."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import shapely

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools
from floortrack.tracker.frame import Frame
from floortrack.tracker.store.slices import Kind, Zone, zones_of

LEAST_GAP_S, LONGEST_GAP_S, GAP_PERIODS = 2.0, 30.0, 3
WATCHED_SHARE = 0.9  # of what any camera sees of a zone
WAIST_M = 1.0


class Pulse:
    """Tells the gaps in a stream from its rate."""

    def __init__(self) -> None:
        self.last: float | None = None
        self.lull = 0.0  # seconds for which it may say nothing because it sees nothing
        self._periods = deque([0.0, 0.0], 2)  # one long gap does not make a slow stream

    @property
    def patience(self) -> float:
        return max(min(GAP_PERIODS * min(self._periods), LONGEST_GAP_S), LEAST_GAP_S, self.lull)

    def beat(self, time: float) -> bool:
        """Whether the stream runs on to this time."""
        last, patience, self.last = self.last, self.patience, time
        if last is None or time < last:
            return False
        self._periods.append(time - last)
        return time - last <= patience


class Lookout:
    """Frames may be heard well ahead of the time that is asked about, as when smoothing."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._began: float | None = None
        self._pulses = {camera.uid: Pulse() for camera in scene.cameras}
        self._lulls: dict[str, float] = {}
        self._gaps: deque[tuple[str, float, float]] = deque()  # camera, from and until
        self._known: dict[tuple[str, ...], frozenset[Zone]] = {(): frozenset(zones_of(scene))}

    @property
    def longest_lull(self) -> float:
        return max(self._lulls.values(), default=0.0)

    def hear(self, frames: Iterable[Frame], lull_of: Callable[[str], float]) -> None:
        """`lull_of` tells for how many seconds a camera can be silent and well."""
        for frame in frames:
            pulse = self._pulses[frame.camera]
            self._began = frame.time if self._began is None else self._began
            due = self._due(pulse)
            if not pulse.beat(frame.time) and due < frame.time:
                self._gaps.append((frame.camera, due, frame.time))
            if (lull := lull_of(frame.camera)) or pulse.lull:
                pulse.lull = self._lulls[frame.camera] = lull

    def silent(self, time: float) -> tuple[str, ...]:
        while self._gaps and self._gaps[0][2] <= time:
            self._gaps.popleft()
        if self._began is None:
            return ()
        away = {camera for camera, since, until in self._gaps if since < time < until}
        return tuple(uid for uid, p in self._pulses.items() if uid in away or self._due(p) < time)

    def watched(self, silent: tuple[str, ...]) -> frozenset[Zone]:
        if silent not in self._known:
            live = [uid not in silent for uid in self._pulses]
            blind = {
                zone
                for zone, seen in self._views.items()
                if seen[live].any(axis=0).sum() < WATCHED_SHARE * seen.any(axis=0).sum()
            }
            self._known = {(): self._known[()], silent: self._known[()] - blind}
        return self._known[silent]

    def _due(self, pulse: Pulse) -> float:
        return ((self._began or 0.0) if pulse.last is None else pulse.last) + pulse.patience

    @cached_property
    def _views(self) -> dict[Zone, Bools]:
        """For each zone, (cameras, points): which of some points in it each camera has in view."""
        scene, views = self._scene, {}
        for kind, zones in (Kind.REGION, scene.regions), (Kind.TRIPWIRE, scene.tripwires):
            for zone in zones:
                line = shapely.LineString([*zone.points, *zone.points[:1] * (kind is Kind.REGION)])
                xy = shapely.get_coordinates(
                    line.interpolate(np.linspace(0, 1, 20), normalized=True)
                )
                if kind is Kind.REGION:
                    xy = np.vstack([xy, (xy + xy.mean(axis=0)) / 2])
                z = scene.ground.heights(scene.levels.surface(zone.level), xy)
                waists = scene.levels.draped(np.c_[xy, z]) + np.array([0, 0, WAIST_M])
                views[kind, zone.uid] = np.array(
                    [c.sees(waists) & ~scene.levels.hide(c.position, waists) for c in scene.cameras]
                )
        return views

"""Picks instants out of a stream of steps, at a cost that barely grows with the frame rate."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.classes import is_person
from floortrack.tracker.frame import Frame
from floortrack.tracker.tracks import Tracks

LEAST_SCORE = 0.3
MARGIN = 0.01  # of the image; a box this near its side may hold a sliver of the person
INTERVAL_S, LONGEST_INTERVAL_S = 0.45, 4.0  # between instants
BOXES_PER_SECOND = 40  # per camera; in a crowd fewer instants say as much
MOST_CAMERAS = 12  # a larger site shares the budget of this many
LONGEST_LAG_S = 0.5  # over which a walk is taken to be straight
STRIDE_S = (
    0.24  # velocities are measured from at least this long before an instant to as long after
)


@dataclass(frozen=True, slots=True)
class _Shot:
    frame: Frame
    tracks: Tracks
    start: int  # of its boxes in `tracks.matches`


class Sampler:
    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: index for index, camera in enumerate(scene.cameras)}
        self._sizes = {camera.uid: np.array(camera.resolution) for camera in scene.cameras}
        self._is_person = cache(lambda label: is_person(label, scene.classes))
        self._wait = INTERVAL_S
        self._shots: dict[str, _Shot] = {}
        self._recent: deque[Tracks] = deque(maxlen=4)
        self._open: tuple[list[_Shot], Tracks] | None = None
        self._opened, self._count = -math.inf, 0

    def add(self, frames: Sequence[Frame], tracks: Tracks) -> Sightings | None:
        """Take in a step. Now and then, return each camera's people at an instant just past."""
        now, start, instant = tracks.time, 0, None
        if now < self._opened:
            self._open, self._opened = None, -math.inf
            self._recent.clear()
        for frame in frames:
            if len(frame.boxes) and frame.camera in self._cameras:
                self._shots[frame.camera] = _Shot(frame, tracks, start)
            start += len(frame.boxes)
        if self._open and now - self._opened >= STRIDE_S:
            instant, self._open = self._instant(*self._open, tracks), None
        if now - self._opened >= self._wait:
            shots = [v for v in self._shots.values() if abs(now - v.frame.time) < 2 * LONGEST_LAG_S]
            earlier = [old for old in self._recent if now - old.time >= STRIDE_S]
            self._open = (shots, earlier[-1] if earlier else tracks) if shots else None
            self._opened, self._shots = now, {}
        if not self._recent or now - self._recent[-1].time >= STRIDE_S / 3:
            self._recent.append(tracks)
        return instant

    def _instant(self, shots: list[_Shot], before: Tracks, after: Tracks) -> Sightings:
        time = float(np.median([shot.frame.time for shot in shots]))
        numbers: dict[str, int] = {}
        velocities = _velocities(before, after)
        instant = Sightings.join([self._sightings(v, time, numbers, velocities) for v in shots])
        load = len(instant.boxes) / min(len(shots), MOST_CAMERAS) / BOXES_PER_SECOND
        self._wait = max(INTERVAL_S, min(load, LONGEST_INTERVAL_S))
        self._count = (self._count + 1) % 2**24
        return instant

    def _sightings(
        self, shot: _Shot, time: float, numbers: dict[str, int], velocities: dict[str, Floats]
    ) -> Sightings:
        frame, tracks = shot.frame, shot.tracks
        chosen = self._choose(frame)[: None if abs(frame.time - time) <= LONGEST_LAG_S else 0]
        track, velocity = np.full(len(chosen), -1), np.zeros((len(chosen), 2))
        for index, row in enumerate(tracks.matches[shot.start + chosen].tolist()):
            if row >= 0:
                track[index] = numbers.setdefault(tracks.ids[row], len(numbers))
                velocity[index] = velocities.get(tracks.ids[row], tracks.velocities[row, :2])
        return Sightings(
            camera=np.full(len(chosen), self._cameras[frame.camera]),
            instant=np.full(len(chosen), self._count),
            boxes=np.asarray(frame.boxes, float)[chosen],
            lag=np.full(len(chosen), frame.time - time),
            track=track,
            velocity=velocity,
        )

    def _choose(self, frame: Frame) -> Ints:
        boxes, names = np.asarray(frame.boxes, float), frame.categories
        names = [names] if isinstance(names, str) else names
        start, end = (corner / self._sizes[frame.camera] for corner in (boxes[:, :2], boxes[:, 2:]))
        good = np.all(end > start, axis=1) & (start[:, 0] > MARGIN) & (end[:, 0] < 1 - MARGIN)
        good &= np.array([self._is_person(name) for name in names])
        if frame.scores is not None:
            good &= ~(np.asarray(frame.scores) < LEAST_SCORE)
        return np.flatnonzero(good)


def _velocities(before: Tracks, after: Tracks) -> dict[str, Floats]:
    """By central difference, since a filter's velocity lags, which would bias clock offsets."""
    span = after.time - before.time
    if span > 5 * LONGEST_LAG_S:
        return {}
    starts = dict(zip(before.ids, before.positions[:, :2], strict=True))
    ends = zip(after.ids, after.positions[:, :2], strict=True)
    return {uid: (end - starts[uid]) / span for uid, end in ends if uid in starts}

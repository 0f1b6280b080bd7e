"""Picks instants out of a stream of steps, at a cost that barely grows with the frame rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.common.arrays import Ints
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.box_filter import BoxFilter
from floortrack.tracker.tracks import Tracks

MARGIN = 0.01  # of the image; a box this near its side may hold a sliver of the person
INTERVAL_S, LONGEST_INTERVAL_S = 0.45, 4.0  # between instants
BOXES_PER_SECOND = 40  # per camera; in a crowd fewer instants say as much
MOST_CAMERAS = 12  # a larger site shares the budget of this many
LONGEST_LAG_S = 0.5  # over which a walk is taken to be straight


@dataclass(frozen=True, slots=True)
class _Shot:
    frame: Frame
    tracks: Tracks
    start: int  # of its boxes in `tracks.matches`


class Sampler:
    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: index for index, camera in enumerate(scene.cameras)}
        self._sizes = {camera.uid: np.array(camera.resolution) for camera in scene.cameras}
        self._filter = BoxFilter(scene)
        self._wait = INTERVAL_S
        self._shots: dict[str, _Shot] = {}
        self._sampled, self._count = -math.inf, 0

    def add(self, frames: Sequence[Frame], tracks: Tracks) -> Sightings | None:
        """Take in a step. Now and then, return each camera's people at an instant just past."""
        now, start = tracks.time, 0
        for frame in frames:
            if len(frame.boxes) and frame.camera in self._cameras:
                self._shots[frame.camera] = _Shot(frame, tracks, start)
            start += len(frame.boxes)
        if 0 <= now - self._sampled < self._wait:
            return None
        shots = [v for v in self._shots.values() if abs(now - v.frame.time) < 2 * LONGEST_LAG_S]
        self._sampled, self._shots = now, {}
        return self._instant(shots) if shots else None

    def _instant(self, shots: list[_Shot]) -> Sightings:
        time = float(np.median([shot.frame.time for shot in shots]))
        numbers: dict[str, int] = {}
        instant = Sightings.join([self._sightings(shot, time, numbers) for shot in shots])
        load = len(instant.boxes) / min(len(shots), MOST_CAMERAS) / BOXES_PER_SECOND
        self._wait = max(INTERVAL_S, min(load, LONGEST_INTERVAL_S))
        self._count = (self._count + 1) % 2**24
        return instant

    def _sightings(self, shot: _Shot, time: float, numbers: dict[str, int]) -> Sightings:
        frame, tracks = shot.frame, shot.tracks
        chosen = self._choose(frame)[: None if abs(frame.time - time) <= LONGEST_LAG_S else 0]
        track, velocity = np.full(len(chosen), -1), np.zeros((len(chosen), 2))
        for index, row in enumerate(tracks.matches[shot.start + chosen].tolist()):
            if row >= 0:
                track[index] = numbers.setdefault(tracks.ids[row], len(numbers))
                velocity[index] = tracks.velocities[row, :2]
        return Sightings(
            camera=np.full(len(chosen), self._cameras[frame.camera]),
            instant=np.full(len(chosen), self._count),
            boxes=np.asarray(frame.boxes, float)[chosen],
            lag=np.full(len(chosen), frame.time - time),
            track=track,
            velocity=velocity,
            tracklet=np.full(len(chosen), -1),
        )

    def _choose(self, frame: Frame) -> Ints:
        boxes, size = np.asarray(frame.boxes, float), self._sizes[frame.camera]
        start, end = boxes[:, :2] / size, boxes[:, 2:] / size
        whole = np.all(end > start, axis=1) & (start[:, 0] > MARGIN) & (end[:, 0] < 1 - MARGIN)
        return np.flatnonzero(whole & self._filter.people(frame) & self._filter.wanted(frame))

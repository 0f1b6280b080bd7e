"""The textbook tracker, to compare with: foot points, a Kalman filter each, and the Hungarian
algorithm to join views and then to join times.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from statistics import median

import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import bottom_centres
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

# The best of a search for the mean HOTA over the real recordings; see docs/evaluation.md.
MIN_CONFIDENCE = 0.5
MERGE_M = 1.0  # foot points from different cameras within this are one object
MIN_VIEWS = 3  # to start a track, or all the cameras that see the place if they are fewer
GATE_M = 1.5
FOOT_SIGMA_M = 0.2
AGILITY = 0.5  # spectral density of the acceleration, m^2/s^3
MEMORY_S = 1.0  # an unseen track is not shown, but kept this long


@dataclass
class _Group:
    """Foot points of one object, at most one from each camera."""

    category: str
    points: list[Floats]

    @property
    def centre(self) -> Floats:
        return sum(self.points[1:], self.points[0]) / len(self.points)


@dataclass
class _Track:
    id: int
    category: str
    filter: KalmanFilter  # x, y, vx, vy
    seen: float

    @property
    def centre(self) -> Floats:
        return self.filter.x[:2]


def track_baseline(scene: Scene, frames: Iterable[Frame], fps: float) -> Iterator[Snapshot]:
    cameras = {camera.uid: camera for camera in scene.cameras}
    tracks: list[_Track] = []
    ids, before = count(1), None
    for time, step in _steps(frames, cameras, fps):
        tracks = [track for track in tracks if time - track.seen <= max(MEMORY_S, 1.5 / fps)]
        _predict(tracks, time - (before or time))
        groups = _join_views(step, cameras)
        followers = _assign(groups, tracks, GATE_M)
        for index, group in enumerate(groups):
            if index in followers:
                track = tracks[followers[index]]
                track.filter.update(group.centre)
                track.seen = time
            elif _enough_views(group, scene):
                tracks.append(_Track(next(ids), group.category, _filter(group), time))
        shown = [track for track in tracks if track.seen == time]
        states = np.array([track.filter.x for track in shown]).reshape(-1, 4)
        yield Snapshot(
            time,
            [track.id for track in shown],
            [track.category for track in shown],
            states[:, :3] * [1, 1, 0],
            headings=np.arctan2(states[:, 3], states[:, 2]),
            covariances=np.array([track.filter.P[:2, :2] for track in shown]).reshape(-1, 2, 2),
        )
        before = time


def _steps(
    frames: Iterable[Frame], cameras: dict[str, Camera], fps: float
) -> Iterator[tuple[float, list[Frame]]]:
    """The frames of each period, one per camera, at their median time."""
    step: dict[str, tuple[float, Frame]] = {}
    for frame in frames:
        time = frame.time - cameras[frame.camera].clock_offset
        if frame.camera in step or (step and time - next(iter(step.values()))[0] > 0.9 / fps):
            yield _closed(step)
            step = {}
        step[frame.camera] = time, frame
    if step:
        yield _closed(step)


def _closed(step: dict[str, tuple[float, Frame]]) -> tuple[float, list[Frame]]:
    times, frames = zip(*step.values(), strict=True)
    return median(times), list(frames)


def _join_views(step: list[Frame], cameras: dict[str, Camera]) -> list[_Group]:
    groups: list[_Group] = []
    for frame in step:
        feet = _feet(frame, cameras[frame.camera])
        joined = _assign(feet, groups, MERGE_M)
        for index, foot in enumerate(feet):
            if index in joined:
                groups[joined[index]].points += foot.points
            else:
                groups.append(foot)
    return groups


def _feet(frame: Frame, camera: Camera) -> list[_Group]:
    points = camera.floor_points(bottom_centres(frame.boxes))
    usable = np.isfinite(points).all(axis=1)
    if frame.scores is not None:
        usable &= ~(frame.scores < MIN_CONFIDENCE)
    labels = np.broadcast_to(frame.categories, len(points))
    return [_Group(str(labels[i]), [points[i]]) for i in np.flatnonzero(usable)]


def _assign(new: list[_Group], old: list[_Group] | list[_Track], gate: float) -> dict[int, int]:
    if not new or not old:
        return {}
    cost = np.minimum(cdist([a.centre for a in new], [b.centre for b in old]), gate)
    cost[np.not_equal.outer([a.category for a in new], [b.category for b in old])] = gate
    return {i: j for i, j in zip(*linear_sum_assignment(cost), strict=True) if cost[i, j] < gate}


def _enough_views(group: _Group, scene: Scene) -> bool:
    views = len(group.points)
    return views >= MIN_VIEWS or views >= sum(
        bool(camera.sees([*group.centre, 0])) for camera in scene.cameras
    )


def _filter(group: _Group) -> KalmanFilter:
    kalman = KalmanFilter(dim_x=4, dim_z=2)
    kalman.x = np.array([*group.centre, 0, 0])
    kalman.P = np.diag([FOOT_SIGMA_M**2] * 2 + [1.0] * 2)
    kalman.H, kalman.R = np.eye(2, 4), FOOT_SIGMA_M**2 * np.eye(2)
    return kalman


def _predict(tracks: list[_Track], dt: float) -> None:
    motion = np.eye(4) + dt * np.eye(4, k=2)
    noise = Q_continuous_white_noise(2, dt, AGILITY, block_size=2, order_by_dim=False)
    for track in tracks:
        track.filter.predict(F=motion, Q=noise)

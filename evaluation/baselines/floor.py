"""What the baselines share: foot points, the Hungarian algorithm, and a Kalman filter a track."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

FOOT_SIGMA_M = 0.2
AGILITY = 0.5  # spectral density of the acceleration, m^2/s^3


@dataclass
class Group:
    """Foot points of one object, at most one from each camera."""

    category: str
    points: list[Floats]
    tracklets: dict[str, int] = field(default_factory=dict)  # by camera, where it has a tracker

    @property
    def centre(self) -> Floats:
        return sum(self.points[1:], self.points[0]) / len(self.points)


class Track:
    def __init__(self, number: int, group: Group, time: float) -> None:
        self.id, self.category, self.tracklets = number, group.category, group.tracklets
        self.seen = time
        self.filter = kalman = KalmanFilter(dim_x=4, dim_z=2)  # x, y, vx, vy
        kalman.x = np.array([*group.centre, 0, 0])
        kalman.P = np.diag([FOOT_SIGMA_M**2] * 2 + [1.0] * 2)
        kalman.H, kalman.R = np.eye(2, 4), FOOT_SIGMA_M**2 * np.eye(2)

    @property
    def centre(self) -> Floats:
        return self.filter.x[:2]


def steps(frames: Iterable[Frame], scene: Scene, fps: float) -> Iterator[tuple[float, list[Frame]]]:
    """The frames of each period, one per camera, at their median time."""
    offsets = {camera.uid: camera.clock_offset for camera in scene.cameras}
    step: dict[str, tuple[float, Frame]] = {}
    for frame in frames:
        time = frame.time - offsets[frame.camera]
        if frame.camera in step or (step and time - next(iter(step.values()))[0] > 0.9 / fps):
            yield _closed(step)
            step = {}
        step[frame.camera] = time, frame
    if step:
        yield _closed(step)


def _closed(step: dict[str, tuple[float, Frame]]) -> tuple[float, list[Frame]]:
    times, frames = zip(*step.values(), strict=True)
    return median(times), list(frames)


def join_views(views: Iterable[list[Group]], gate: float) -> list[Group]:
    """Each camera's feet join the groups of the cameras before it."""
    groups: list[Group] = []
    for feet in views:
        joined = assign(feet, groups, gate)
        for index, foot in enumerate(feet):
            if index in joined:
                groups[joined[index]].points += foot.points
                groups[joined[index]].tracklets |= foot.tracklets
            else:
                groups.append(foot)
    return groups


def assign(
    new: list[Group], old: Sequence[Group | Track], gate: float, bonus: Floats | float = 0.0
) -> dict[int, int]:
    """Index to index. `bonus` (new, old) is taken off the distances, in metres."""
    if not new or not old:
        return {}
    cost = np.minimum(cdist([a.centre for a in new], [b.centre for b in old]) - bonus, gate)
    cost[np.not_equal.outer([a.category for a in new], [b.category for b in old])] = gate
    return {i: j for i, j in zip(*linear_sum_assignment(cost), strict=True) if cost[i, j] < gate}


def enough_views(group: Group, wanted: int, scene: Scene) -> bool:
    """As many as are wanted, or else all the cameras that see the place."""
    views, place = len(group.points), [*group.centre, 0]
    return views >= wanted or views >= sum(bool(camera.sees(place)) for camera in scene.cameras)


def predict(tracks: list[Track], dt: float) -> None:
    motion = np.eye(4) + dt * np.eye(4, k=2)
    noise = Q_continuous_white_noise(2, dt, AGILITY, block_size=2, order_by_dim=False)
    for track in tracks:
        track.filter.predict(F=motion, Q=noise)


def snapshot(time: float, tracks: list[Track]) -> Snapshot:
    states = np.array([track.filter.x for track in tracks]).reshape(-1, 4)
    return Snapshot(
        time,
        [track.id for track in tracks],
        [track.category for track in tracks],
        states[:, :3] * [1, 1, 0],
        headings=np.arctan2(states[:, 3], states[:, 2]),
        covariances=np.array([track.filter.P[:2, :2] for track in tracks]).reshape(-1, 2, 2),
    )

"""Where people have lately walked in a scene, to lay over its plan. It is kept in memory only."""

import math
from collections.abc import Sequence

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.motion import motion_between
from floortrack.common.arrays import Floats
from floortrack.tracker.tracks import Tracks

MOST_PATHS, MOST_POINTS = 200, 150
STRIDE_M, LEAP_M = 0.25, 4.0  # the least and the most from one point to the next


class Trails:
    """The paths are in the frame of `cameras`. One thread adds, and any may read."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        self.cameras = cameras
        self._paths: dict[str, list[list[float]]] = {}
        self._last: Tracks | None = None

    def add(self, cameras: Sequence[Camera], tracks: Tracks | None) -> None:
        if cameras is not self.cameras:  # these tracks may be of either frame
            moved = carried(self.paths(), self.cameras, cameras)
            self._paths = {str(n): path.tolist() for n, path in enumerate(moved)}
            self.cameras = cameras
        elif tracks is not None and tracks is not self._last:
            for uid, place in zip(tracks.ids[:MOST_PATHS], tracks.positions.tolist(), strict=False):
                self._extend(uid, place[:2])
            self._paths = dict(list(self._paths.items())[-MOST_PATHS:])
        self._last = tracks

    def paths(self) -> list[list[list[float]]]:
        return [path.copy() for path in list(self._paths.values()) if len(path) > 2]

    def _extend(self, uid: str, place: list[float]) -> None:
        path = self._paths.setdefault(uid, [place])
        if (step := math.dist(path[-1], place)) > LEAP_M:
            self._paths[uid] = [place]
        elif step > STRIDE_M:
            path[:] = [*path[-MOST_POINTS:], place]


def carried(paths: Sequence, source: Sequence[Camera], target: Sequence[Camera]) -> list[Floats]:
    """From one calibration's frame to another's; none, if the two are unrelated."""
    motion = motion_between(source, target)
    return [motion.places(path) for path in paths] if motion else []

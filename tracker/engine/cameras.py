"""A scene's cameras as the kernels see them."""

from collections.abc import Sequence

import numpy as np

from calibration.camera import Camera
from calibration.errors import InputError
from tracker.engine.compiled import kernel, routine
from tracker.engine.records import CAMERA, Record, Table

SMALLEST_MEMORY_S = 60.0
LONGEST_PERIOD_S = 2.0  # a longer silence is an outage, not a frame rate
INDEPENDENT_S = 0.25  # after which a detector makes fresh mistakes


class Rig:
    """The cameras, numbered in order of `uid` so that their order in the scene never matters."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        cameras = sorted(cameras, key=lambda camera: camera.uid)
        self.numbers = {camera.uid: number for number, camera in enumerate(cameras)}
        self.lenses = np.concatenate([camera.lens for camera in cameras])
        self.table = np.concatenate([_describe(camera) for camera in cameras])
        for row in self.table:  # cameras mostly look at what lies between them
            apart = np.sort(np.linalg.norm(self.table["position"] - row["position"], axis=1))[1:4]
            row["working_range"] = max(0.6 * apart.max(), 3.0) if len(apart) else 10.0

    def number(self, uid: str) -> int:
        if uid not in self.numbers:
            known = ", ".join(map(repr, list(self.numbers)[:10]))
            raise InputError(f"camera {uid!r} is not in the scene, which has {known}")
        return self.numbers[uid]

    def keep_learning(self, earlier: "Rig") -> None:
        """What was learned of a camera holds for as long as its calibration does."""
        for uid in self.numbers.keys() & earlier.numbers.keys():
            new, old = self.table[self.numbers[uid]], earlier.table[earlier.numbers[uid]]
            if all(
                np.array_equal(new[k], old[k]) for k in ("position", "stated_rotation", "focal")
            ):
                new["learned"] = old["learned"]


def _describe(camera: Camera) -> Table:
    row = np.zeros(1, CAMERA)
    row["position"], row["stated_rotation"] = camera.position, camera.rotation
    row["width"], row["height"] = camera.resolution
    row["focal"] = (abs(camera.matrix[0][0]) + abs(camera.matrix[1][1])) / 2
    corners = camera.rays(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * camera.resolution)
    widest = np.nan_to_num(corners @ np.asarray(camera.rotation)[:, 2], nan=-1.0).min()
    # Past a right angle the cone test no longer holds, so it is made to pass everything.
    row["cone_cos"], row["cone_sin"] = (widest, np.sqrt(1 - widest**2)) if widest > 0 else (0, 0)
    row["learned"]["noise"], row["learned"]["last_time"] = 1.0, -np.inf
    row["learned"]["smallest"] = np.inf
    return row


@routine
def _aim(camera: Record) -> None:
    """rotation = stated (I + K + K^2 / 2), with K the cross product by the small angle `aim`."""
    x, y, z = camera.learned.aim[0], camera.learned.aim[1], camera.learned.aim[2]
    stated = camera.stated_rotation
    for i in range(3):
        a, b, c = stated[i, 0], stated[i, 1], stated[i, 2]
        p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
        camera.rotation[i, 0] = a + p + (q * z - r * y) / 2
        camera.rotation[i, 1] = b + q + (r * x - p * z) / 2
        camera.rotation[i, 2] = c + r + (p * y - q * x) / 2


@kernel
def time_frames(frames: Table, cameras: Table, now: float) -> None:
    """Learn each camera's period, and weigh its frame by how much news it can hold."""
    for camera in cameras:
        _aim(camera)
    for frame in frames:
        learned = cameras[frame.camera].learned
        gap = frame.time - learned.last_time
        if 0 < gap < LONGEST_PERIOD_S:
            learned.period += (gap - learned.period) * (0.2 if learned.period else 1.0)
        learned.last_time = max(learned.last_time, frame.time)
        learned.smallest *= 1 + learned.period / SMALLEST_MEMORY_S
        frame.lead = frame.time + learned.delay - now
        frame.weight = min(learned.period / INDEPENDENT_S, 1.0) or 1.0

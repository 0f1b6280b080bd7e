"""A scene's cameras as the kernels see them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Bools, Floats, Record, Table
from floortrack.common.compiled import brief, routine
from floortrack.common.errors import InputError
from floortrack.common.polygons import enclosed, union
from floortrack.tracker.engine.records import CAMERA
from floortrack.tracker.engine.workspace import Workspace

MAX_PERIOD_S = 2.0  # a longer silence is an outage, not a frame rate
LEARNED_THROUGH_AN_ALIGNMENT = (
    *("noise_samples", "rotation_bias", "by_place", "by_occlusion"),
    *(
        "agreed",
        "displaced",
        "misfit",
        "strayed",
        "surplus",
        "faltering",
        "strain",
        "set_aside",
        "frozen",
    ),
)


class Rig:
    """The cameras, numbered in order of `uid` so that their order in the scene never matters."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        self.cameras = sorted(cameras, key=lambda camera: camera.uid)
        self.numbers = {camera.uid: number for number, camera in enumerate(self.cameras)}
        self.lenses = np.concatenate([camera.lens for camera in self.cameras])
        self.masks = {camera.uid: union(camera.ignore) for camera in cameras if camera.ignore}

    def ignores(self, uid: str, boxes: Floats) -> Bools:
        """Which of (n, 4) boxes have their middles under the camera's ignore mask."""
        return enclosed(self.masks[uid], (boxes[:, :2] + boxes[:, 2:]) / 2)

    def number(self, uid: str) -> int:
        if uid not in self.numbers:
            known = ", ".join(map(repr, list(self.numbers)[:10]))
            raise InputError(f"camera {uid!r} is not in the scene, which has {known}")
        return self.numbers[uid]

    def table(self, earlier: Iterable[Record] = ()) -> Table:
        """Rows of CAMERA, with what was learned `earlier` of those whose calibration stands."""
        known = {_calibration(row): row for row in earlier}
        table = np.concatenate([_describe(camera) for camera in self.cameras])
        for number, row in enumerate(table):
            table[number] = known.get(_calibration(row), row)
            # Cameras mostly look at what lies between them.
            apart = np.sort(np.linalg.norm(table["position"] - row["position"], axis=1))[:4]
            row["working_range"] = max(apart.max() / 2, 2 * row["position"][2])
        return table


def _calibration(row: Record) -> bytes:
    keys = "position", "stated_rotation", "focal", "width", "height", "cone_cos"
    return b"".join(row[key].tobytes() for key in keys)


def _describe(camera: Camera) -> Table:
    row = np.zeros(1, CAMERA)
    row["position"], row["stated_rotation"] = camera.position, camera.rotation
    row["width"], row["height"] = camera.resolution
    row["focal"] = (abs(camera.matrix[0][0]) + abs(camera.matrix[1][1])) / 2
    row["level"] = not camera.fisheye and abs(camera.rotation[2][0]) < 0.5 > camera.rotation[2][1]
    corners = camera.rays(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * camera.resolution)
    widest = np.nan_to_num(corners @ np.asarray(camera.rotation)[:, 2], nan=-1.0).min()
    # Past a right angle the cone test no longer holds, so it is made to pass everything.
    row["cone_cos"], row["cone_sin"] = (widest, np.sqrt(1 - widest**2)) if widest > 0 else (0, 0)
    row["same_ids"], row["last_time"], row["suspected_s"] = (0.5, 1.0), -np.inf, np.inf
    realign(row, np.eye(3), np.ones(2))
    return row


def realign(row: Record, turn: Floats, stretch: Floats) -> None:
    """Give a row of CAMERA another alignment, and forget what was learned through the last."""
    row["turn"], row["stretch"] = turn, stretch
    row["suspicion"] = row["realigned"] = (turn != np.eye(3)).any() or (stretch != 1).any()
    row["noise"], row["smallest"] = 1.0, np.inf
    for name in LEARNED_THROUGH_AN_ALIGNMENT:
        row[name] = 0


@routine
def _correct_rotation(camera: Record) -> None:
    """rotation = stated turn (I + K + K^2 / 2), with K the cross product by `rotation_bias`."""
    x, y, z = camera.rotation_bias[0], camera.rotation_bias[1], camera.rotation_bias[2]
    stated, turn = camera.stated_rotation, camera.turn
    for i in range(3):
        a = b = c = 0.0
        for k in range(3):
            a += stated[i, k] * turn[k, 0]
            b += stated[i, k] * turn[k, 1]
            c += stated[i, k] * turn[k, 2]
        p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
        camera.rotation[i, 0] = a + p + (q * z - r * y) / 2
        camera.rotation[i, 1] = b + q + (r * x - p * z) / 2
        camera.rotation[i, 2] = c + r + (p * y - q * x) / 2


@brief
def time_frames(work: Workspace, given: Floats, now: float) -> None:
    """Begin a step with a batch's frames. Learn periods, and weigh frames by the news they hold.

    Reads: cameras.
    Writes: cameras, frames.
    """
    params = work.parameters[0]
    for k in range(len(work.cursors)):
        work.cursors[k] = 0
    for camera in work.cameras:
        _correct_rotation(camera)
    for f, frame in enumerate(work.frames):
        frame.time, frame.camera, frame.moving_only = given[f, 0], given[f, 1], given[f, 4] > 0
        frame.first, frame.last = given[f, 2], given[f, 3]
        camera = work.cameras[frame.camera]
        gap = frame.time - camera.last_time
        if 0 < gap < MAX_PERIOD_S:
            camera.period += (gap - camera.period) / (4 if camera.period else 1)
        camera.gap = gap if gap > 0 else camera.gap
        camera.last_time = max(camera.last_time, frame.time)
        if not frame.moving_only:  # or those who stand would soon seem too small for it
            camera.smallest *= 1 + camera.period / params.learning_s
        frame.time_offset = frame.time - now
        frame.weight = min(camera.period / params.independent_s, 1.0) or 1.0
        # Errors with correlation r from frame to frame average out as if 1 + 2r / (1 - r) were one.
        lasting = math.exp(-(camera.period or math.inf) / params.correlation_s)
        frame.redundancy = 1 + params.lasting * 2 * lasting / (1 - lasting + 1e-9)

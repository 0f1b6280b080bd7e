"""The I-24 3D dataset's hg.json. Road points are x along, y across and height, in feet."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import numbers
from floortrack.calibration.importers.frame import axis_signs
from floortrack.calibration.importers.projection import decompose
from floortrack.common.arrays import Floats
from floortrack.common.documents import about, read_document
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

RESOLUTION = (1920, 1080)


def to_world(points: ArrayLike) -> Floats:
    """Road points (..., 3) to world points: the same axes, in metres."""
    return np.asarray(points, float) * metres_per("ft")


@dataclass(frozen=True, eq=False)
class RoadCamera:
    projection: Floats  # (3, 4) from feet with z up, once the curve is added to y
    curve: Floats  # (3,) polynomial in x
    camera: Camera  # the same view with the curve replaced by a line, since cameras are rigid

    def project(self, points: ArrayLike) -> Floats:
        """Road points (..., 3) to pixels (..., 2), exactly as the dataset's toolkit does."""
        bent = np.array(points, float)
        bent[..., 1] += np.polyval(self.curve, bent[..., 0])
        image = bent @ self.projection[:, :3].T + self.projection[:, 3]
        return image[..., :2] / image[..., 2:]


def read_i24(path: Path) -> dict[str, dict[str, RoadCamera]]:
    """Each camera has one calibration for the eastbound side, EB, and one for WB."""
    data = read_document(path)
    sides: dict[str, dict[str, RoadCamera]] = {"EB": {}, "WB": {}}
    with about(str(path)):
        for side, cameras in sides.items():
            if not isinstance(data, dict) or not isinstance(data.get(side), dict):
                raise InputError(f"{side} is missing: give each side's cameras under EB and WB")
            for uid, entry in data[side].items():
                with about(f"camera {uid!r}, side {side}"):
                    cameras[uid] = _road_camera(uid, entry, side)
    return sides


def _road_camera(uid: str, entry: dict[str, Any], side: str) -> RoadCamera:
    projection = numbers(entry, "P", 12).reshape(3, 4) * [1, 1, -1, 1]  # its z points down
    bent = bool(entry.get("curve"))
    curve = numbers(entry, "curve", 3) if bent else np.zeros(3)
    try:
        marks = np.array(entry["space_pts"], float).reshape(-1, 2)
        along = np.linspace(marks[:, 0].min() - 1, marks[:, 0].max() + 1)
    except (KeyError, TypeError, ValueError):
        raise InputError("space_pts must be pairs of numbers") from None
    if side == "WB" and bent:
        curve[2] -= marks[0, 1]
    shear = np.eye(4)
    shear[1, [0, 3]] = np.polyfit(along, np.polyval(curve, along), 1)
    camera = decompose(uid, projection @ shear, RESOLUTION)
    if axis_signs(camera) != [1, 1, 1]:
        raise InputError("P does not see the road from above, with y to the left of x and z down")
    return RoadCamera(projection, curve, replace(camera, position=to_world(camera.position)))

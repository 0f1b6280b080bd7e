"""What the solver is given of each camera."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.solvers.site.footage import Footage
from floortrack.common.arrays import Floats

# By whether the lens is a fisheye. Focal lengths are shares of the image's longer side.
USUAL_FOCAL = {False: 0.8, True: 0.3}
FOCAL_SPREAD = {False: 0.5, True: 0.3}  # of the log
BEND_SPREAD = {False: 0.15, True: 0.06}


@dataclass(frozen=True, eq=False)
class Subject:
    camera: Camera  # of which the rest is a guess
    footage: Footage
    shutter: Floats  # the stamps of its frames in order, of which the footage has only some
    known: Literal["size", "lens", "pose"]  # each includes those before it


def guessed_camera(uid: str, resolution: Size, fisheye: bool = False) -> Camera:
    """A usual, centred lens at the origin."""
    focal, (width, height) = USUAL_FOCAL[fisheye] * max(resolution), resolution
    matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    return Camera(uid, resolution, matrix, np.eye(3), np.zeros(3), fisheye=fisheye, name=uid)


def zoom_of(camera: Camera) -> float:
    """The log of its focal length against the usual one."""
    return float(np.log(camera.matrix[0, 0] / max(camera.resolution) / USUAL_FOCAL[camera.fisheye]))


def bend_of(camera: Camera) -> float:
    return camera.distortion[0] if camera.distortion else 0.0

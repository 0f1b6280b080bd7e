"""A camera's pose, in the forms that go with OpenCV's lenses."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers import records
from floortrack.calibration.importers.frame import posed
from floortrack.calibration.importers.records import Record
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

_ROTATION = "rvec r rotation rotationmatrix rotationvector rodrigues rot rmat"


def with_pose(lens: Camera, record: Record, way: str | None) -> Camera:
    """`way` is --pose. A rotation and a translation are otherwise OpenCV's, world to camera."""
    if record.find(records.TRANSLATION) or not record.has_pose:
        rotation = rotation_of(record.numbers(_ROTATION, 3, 9))
        translation = record.numbers(records.TRANSLATION, 3)
    elif record.find(records.POSITION) and record.find(_ROTATION):
        rotation = rotation_of(record.numbers(_ROTATION, 3, 9))
        rotation = rotation.T if _needed(way) == "world-to-camera" else rotation
        return replace(lens, rotation=rotation, position=record.numbers(records.POSITION, 3))
    else:
        names = next(filter(record.find, (records.TO_CAMERA, records.TO_WORLD)), records.EITHER_WAY)
        rotation, translation = rigid(record.numbers(names, 12, 16))
        if names != records.TO_CAMERA:
            way = "camera-to-world" if names == records.TO_WORLD else _needed(way)
    if way == "camera-to-world":
        return replace(lens, rotation=rotation, position=translation)
    return posed(lens, rotation, translation)


def _needed(way: str | None) -> str:
    if way is None:
        raise InputError(
            "it does not say which way its pose maps: give --pose world-to-camera or "
            "--pose camera-to-world"
        )
    return way


def rigid(values: Floats) -> tuple[Floats, Floats]:
    """The rotation and translation of a 3x4 or 4x4 matrix."""
    if len(values) == 16 and not np.allclose(values[12:], [0, 0, 0, 1], atol=1e-6):
        raise InputError("the last row of its 4x4 pose is not 0 0 0 1: give the matrix by rows")
    matrix = values[:12].reshape(3, 4)
    return rotation_of(matrix[:, :3].ravel()), matrix[:, 3]


def rotation_of(values: Floats) -> Floats:
    """(3, 3) from a Rodrigues vector, or from a matrix that may have been rounded."""
    if len(values) == 3:
        if np.linalg.norm(values) > 2 * np.pi:
            raise InputError("its rotation looks like degrees: give a Rodrigues vector or a matrix")
        return Rotation.from_rotvec(values).as_matrix()
    matrix = values.reshape(3, 3)
    if np.linalg.det(matrix) < 0 or not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-3):
        raise InputError("its rotation matrix is not a rotation: give the Rodrigues vector")
    return Rotation.from_matrix(matrix).as_matrix()

"""Tsai's camera model in XML, as PETS 2009, EPFL and MOTChallenge 3D have it."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import Document, numbers
from floortrack.calibration.importers.frame import posed
from floortrack.calibration.importers.refitting import image_grid, with_fitted_distortion
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.common.documents import about
from floortrack.common.errors import InputError


def is_tsai(data: dict[str, Any]) -> bool:
    return data.keys() >= {"Geometry", "Intrinsic", "Extrinsic"}


def read_tsai(documents: list[Document], options: Options) -> Rig:
    return Rig([_camera(document, options) for document in documents], "mm", z_vertical=True)


def _camera(document: Document, options: Options) -> Camera:
    def read(element: str, names: str) -> list[float]:
        return [numbers(document.data[element], name, 1).item() for name in names.split()]

    with about(document.path.name):
        width, height, dpx, dpy = read("Geometry", "width height dpx dpy")
        focal, kappa, cx, cy, sx = read("Intrinsic", "focal kappa1 cx cy sx")
        if min(width, height) < 1 or min(dpx, dpy, focal, sx) < 1e-9:
            raise InputError("width, height, dpx, dpy, focal and sx must be positive")
        size, pitch = (int(width), int(height)), np.array([dpx / sx, dpy])  # mm of sensor a pixel
        if options.resolution not in (None, size):
            raise InputError(f"it was calibrated at {size[0]}x{size[1]}: leave out --resolution")
        matrix = np.array([[focal / pitch[0], 0, cx], [0, focal / pitch[1], cy], [0, 0, 1]])
        lens = Camera(document.camera_name, size, matrix, np.eye(3), np.zeros(3))
        # Tsai's polynomial goes from the distorted image to the ideal one: OpenCV's way reversed.
        pixels = image_grid(size)
        gain = kappa * np.sum(((pixels - (cx, cy)) * pitch) ** 2, axis=1, keepdims=True)
        lens = with_fitted_distortion(lens, pixels + gain * (pixels - (cx, cy)), pixels)
        rotation = Rotation.from_euler("xyz", read("Extrinsic", "rx ry rz")).as_matrix()
        return posed(lens, rotation, np.array(read("Extrinsic", "tx ty tz")))

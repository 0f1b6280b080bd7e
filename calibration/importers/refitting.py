"""OpenCV's distortion, fitted to a lens that its source describes in other terms."""

import logging
from dataclasses import replace

import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

log = logging.getLogger(__name__)

WORST_FIT = 0.005  # RMS error as a share of the image's width


def image_grid(size: Size) -> Floats:
    """(n, 2) pixels all over an image."""
    return np.stack(np.meshgrid(*(np.linspace(0, s, 21) for s in size)), axis=-1).reshape(-1, 2)


def with_fitted_distortion(camera: Camera, ideal: Floats, pixels: Floats) -> Camera:
    """So that what it would image at `ideal` (n, 2) with no distortion lands on `pixels`."""
    (x, y), seen = (
        np.linalg.solve(camera.matrix, np.vstack([p.T, np.ones(len(p))]))[:2]
        for p in (ideal, pixels)
    )
    r2 = x * x + y * y
    terms = np.hstack(  # k1 k2 p1 p2 k3, in which the model is linear
        [
            [x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3],
            [y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3],
        ]
    ).T
    shifts = (seen - [x, y]).ravel()
    if not len(shifts) or not np.all(np.abs(terms) < 1e15):
        raise InputError("its distortion is not that of a lens")
    coefficients = np.linalg.lstsq(terms, shifts)[0]
    error = np.sqrt(2 * np.mean((terms @ coefficients - shifts) ** 2)) * camera.matrix[0, 0]
    if not error <= WORST_FIT * camera.resolution[0]:
        raise InputError(f"OpenCV's model misses its distortion by {error:.3g} px: calibrate again")
    log.warning("%s: its distortion is refitted in OpenCV's model, to %.2f px.", camera.uid, error)
    return replace(camera, distortion=tuple(coefficients.round(12).tolist()))

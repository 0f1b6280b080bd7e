"""A whole camera from a floor homography, which lacks only where the vertical goes.

That is taken from the camera with square pixels, centred on the image, that comes nearest. The
floor then maps exactly as the source says, and heights are as good as that assumption.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.projection import decompose
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

_FOCALS = np.geomspace(0.15, 15, 100)  # times the image's width
_WORST_STRETCH = np.log(1.5)
_TELLING = 0.02  # the stretch that an error of half in the focal length must cause


def inverted(homography: Floats) -> Floats:
    try:
        if np.all(np.abs(inverse := np.linalg.inv(homography)) < 1e15):
            return inverse.astype(float)
    except np.linalg.LinAlgError:
        pass
    raise InputError("the homography is singular: give its 9 numbers row by row")


def near_floor(homography: Floats, lens: Camera) -> Floats:
    """(3,) the homogeneous floor point at the foot of the image, which is surely in front."""
    return inverted(homography) @ [lens.resolution[0] / 2, 0.9 * lens.resolution[1], 1]


def least_stretch(homography: Floats, lens: Camera) -> tuple[float, float]:
    """The focal length that brings the floor nearest to its true shape, and the stretch left."""
    focals = _FOCALS * lens.resolution[0]
    best = int(np.argmin([_stretch(focal, homography, lens) for focal in focals]))
    bounds = focals[max(best - 1, 0)], focals[min(best + 1, len(focals) - 1)]
    fit = minimize_scalar(_stretch, None, bounds, (homography, lens), options={"xatol": 1e-7})
    return fit.x, fit.fun


def camera_from_homography(homography: Floats, lens: Camera, focal: float | None) -> Camera:
    """`homography` (3, 3) maps the floor to pixels. `lens` has K but for its scale."""
    homography = homography * np.sign(near_floor(homography, lens)[2])
    if focal is None:
        focal, least = least_stretch(homography, lens)
        if min(_stretch(focal * f, homography, lens) for f in (1.5, 1 / 1.5)) < least + _TELLING:
            raise InputError(
                "the homography does not show the focal length, as when a camera looks straight "
                "down: give --focal in pixels"
            )
    if not _stretch(focal, homography, lens) < _WORST_STRETCH:
        raise InputError(
            "no camera sees the floor like this homography: check --resolution, and that the "
            "floor's two axes are in one unit"
        )
    matrix = _matrix(focal, lens)
    x_axis, y_axis, _ = np.linalg.solve(matrix, homography).T
    normal = np.cross(x_axis, y_axis)
    vertical = matrix @ normal / np.sqrt(np.linalg.norm(normal))
    return decompose(lens.uid, np.insert(homography, 2, vertical, axis=1), lens.resolution)


def _matrix(focal: float, lens: Camera) -> Floats:
    return lens.matrix * [focal / lens.matrix[0, 0], focal / lens.matrix[0, 0], 1]


def _stretch(focal: float, homography: Floats, lens: Camera) -> float:
    """Zero if the floor's axes come out at right angles and equally long, as a rotation's do."""
    axes = np.linalg.solve(_matrix(focal, lens), homography)[:, :2]
    longer, shorter = np.linalg.svd(axes, compute_uv=False)
    return float(np.log(longer / shorter)) if shorter > 1e-12 * longer else 30.0

"""A camera that shares its view with no other, and so has only its own walkers to go by."""

import numpy as np

from floortrack.calibration.solvers.people.bundle import ZOOM
from floortrack.calibration.solvers.site.descent import POSE_ONLY, ZOOM_ONLY
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.subject import FOCAL_SPREAD, zoom_of
from floortrack.calibration.solvers.site.verification import LASTING, Draws, draw

# The focal length shows only in how people lean and how wide they are, which detectors bias.
SHAPE_BIAS = 3.0  # on its standard deviation


def fit_alone(index: int, floor: Floor) -> tuple[Floor, Draws, float] | None:
    """The likeliest floor, draws of its camera, and the standard deviation of its zoom.

    None if its walkers hold no floor.
    """
    unsure, variance, further = floor.subject.known == "size", 0.0, np.zeros(1)
    for _ in range(3):
        floor, fit = floor.fitted(POSE_ONLY | (ZOOM_ONLY & unsure))
    if fit and unsure:
        covariance, usual = fit.covariance()[0, :, 0], FOCAL_SPREAD[floor.camera.fisheye] ** 2
        seen = SHAPE_BIAS**2 * covariance[ZOOM, ZOOM]
        variance = 1 / (1 / seen + 1 / usual)
        floor, fit = floor.zoomed_to(zoom_of(floor.camera) * variance / seen).fitted(POSE_ONLY)
        along = covariance[ZOOM] / covariance[ZOOM, ZOOM]  # how the pose follows the zoom
        further = np.outer(along, along)[None, :, None] * variance / LASTING**2
    if not fit or not floor.grounded:
        return None
    return floor, draw([index], fit, further), float(np.sqrt(variance))

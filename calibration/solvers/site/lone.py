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
    """The likeliest floor, draws of its camera, and the standard deviation of its zoom; None if the
    walkers do not hold it."""
    unsure = floor.subject.known == "size"
    for _ in range(3):
        floor, fit = floor.fitted(POSE_ONLY | (ZOOM_ONLY & unsure))
    if not fit:
        return None
    if not unsure:
        return (floor, draw([index], fit), 0.0) if floor.grounded else None
    covariance, usual = fit.covariance()[0, :, 0], FOCAL_SPREAD[floor.camera.fisheye] ** 2
    seen = SHAPE_BIAS**2 * covariance[ZOOM, ZOOM]
    floor, held = floor.zoomed_to(zoom_of(floor.camera) * usual / (usual + seen)).fitted(POSE_ONLY)
    if not held or not floor.grounded:
        return None
    along, variance = covariance[ZOOM] / covariance[ZOOM, ZOOM], 1 / (1 / seen + 1 / usual)
    further = np.outer(along, along)[None, :, None] * variance / LASTING**2
    return floor, draw([index], held, further), float(np.sqrt(variance))

"""A camera that shares its view with no other, and so has only its own walkers to go by."""

from dataclasses import replace

import numpy as np

from floortrack.calibration.solvers.people.bundle import BEND, ZOOM
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.rig import Rig
from floortrack.calibration.solvers.site.subject import FOCAL_SPREAD, zoom_of
from floortrack.calibration.solvers.site.verification import LASTING, Draws, draw

PEOPLE = 1500
# The focal length shows only in how people lean and how wide they are, which detectors bias.
SHAPE_BIAS = 3.0  # on its standard deviation


def fit_alone(rig: Rig, floor: Floor) -> tuple[Draws, float]:
    """Bring a rig's one camera to its likeliest. Returns draws of it, and its zoom's spread."""
    (index,) = rig.members
    rig.held[index, BEND] = True
    for _ in range(3):
        involved, fit = rig.adjust([index], PEOPLE)
    covariance, (camera,) = fit.covariance()[0, :, 0], fit.cameras
    if not covariance[ZOOM, ZOOM]:
        return draw(involved, fit), 0.0
    seen, usual = SHAPE_BIAS**2 * covariance[ZOOM, ZOOM], FOCAL_SPREAD[camera.fisheye] ** 2
    rig.put(
        index, replace(floor, camera=camera).zoomed_to(zoom_of(camera) * usual / (usual + seen))
    )
    rig.held[index, ZOOM] = True
    for _ in range(2):
        involved, fit = rig.adjust([index], PEOPLE)
    along = covariance[ZOOM] / covariance[ZOOM, ZOOM]  # how the pose follows the zoom
    variance = 1 / (1 / seen + 1 / usual)
    unsure = np.outer(along, along)[None, :, None] * variance / LASTING**2
    return draw(involved, fit, unsure), float(np.sqrt(variance))

"""A camera that shares its view with no other, and so has only its own walkers to go by.

The shapes of their boxes say something of its focal length, but detectors bias that. Their pace says
more: a wrong focal length stretches the floor, so that they hurry towards the camera and dawdle
across it, or the reverse.
"""

from collections.abc import Sequence

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.bundle import BEND, ZOOM
from floortrack.calibration.solvers.site.descent import Descent
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.rig import Rig
from floortrack.calibration.solvers.site.subject import FOCAL_SPREAD, zoom_of
from floortrack.calibration.solvers.site.verification import LASTING, draw
from floortrack.common.arrays import Floats

PEOPLE = 1500
SHAPE_BIAS = 5.0  # on the adjustment's standard deviation of the zoom
PACES, HABIT = 0.25, 0.04  # of the log of speed: between walks; and between a site's directions
STRIDE_S = 1.5  # over which a pace is measured


def lone_camera(index: int, floors: Sequence[Floor], rig: Rig) -> tuple[Rig, list[dict[int, Camera]]]:
    """The rig of this camera alone at its likeliest, and draws of it."""
    rig.held[index, BEND] = True
    for _ in range(3):
        involved, fit = rig.adjust([index], PEOPLE)
    covariance = fit.covariance[0, :, 0]
    if not covariance[ZOOM, ZOOM]:
        return rig, draw(involved, fit)
    camera, plane = fit.cameras[0], [floor for floor in floors if floor.plane == floors[0].plane]
    estimates = [
        (0.0, FOCAL_SPREAD[camera.fisheye]),
        (zoom_of(camera), SHAPE_BIAS * np.sqrt(covariance[ZOOM, ZOOM])),
        _zoom_by_pace(index, plane, rig),
    ]
    zooms, spreads = np.transpose(estimates)
    zoom, variance = np.average(zooms, weights=spreads**-2), 1 / np.sum(spreads**-2)
    print("LONE", np.round(estimates, 2).tolist(), round(zoom, 2), round(variance**0.5, 2))
    rig.put(index, min(plane, key=lambda floor: abs(zoom_of(floor.camera) - zoom)).zoomed_to(zoom))
    rig.held[index, ZOOM] = True
    for _ in range(2):
        involved, fit = rig.adjust([index], PEOPLE)
    along = covariance[ZOOM] / covariance[ZOOM, ZOOM]  # how the pose follows the zoom
    unsure = np.outer(along, along)[None, :, None] * variance / LASTING**2
    return rig, draw(involved, Descent(fit.cameras, fit.shape, fit.covariance + unsure))


def _zoom_by_pace(index: int, floors: Sequence[Floor], rig: Rig) -> tuple[float, float]:
    """The zoom at which pace does not depend on direction, and its standard deviation."""
    rig, results = rig.fork(), []
    for floor in sorted(floors, key=lambda floor: zoom_of(floor.camera)):
        rig.put(index, floor.camera)
        results.append((zoom_of(floor.camera), *_stretch(rig.paths(), rig, floor.camera)))
    zooms, stretches, spreads = np.transpose(results)
    if len(zooms) < 3 or (slope := np.polyfit(zooms, stretches, 1)[0]) <= 0:
        return 0.0, np.inf
    nearest = np.argmin(np.abs(stretches))
    return zooms[nearest] - stretches[nearest] / slope, np.hypot(spreads[nearest], HABIT) / slope


def _stretch(paths: list[Floats], rig: Rig, camera: Camera) -> tuple[float, float]:
    """Half the log of the pace along the camera's heading over that across it, with its spread."""
    step = max(round(STRIDE_S / np.median(np.diff(rig.instants))), 1)
    moves = [(path[step:] - path[:-step]) @ [1, 1j] for path in paths if len(path) > step]
    if len(moves) < 3:
        return 0.0, np.inf
    worth = np.concatenate([np.full(len(move), (len(move) * 4 * step) ** -0.5) for move in moves])
    strides, heading = np.concatenate(moves), complex(*camera.rotation[:2, 2])
    along = np.cos(2 * np.angle(strides * np.conj(heading)))
    terms, paces = np.column_stack([along, np.ones(len(along))]), np.log(np.abs(strides) + 1e-3)
    weights = worth
    for _ in range(5):
        covariance = np.linalg.inv((terms.T * weights) @ terms + 1e-6 * np.eye(2))
        fit = covariance @ (terms.T * weights) @ paces
        weights = worth / (1 + ((paces - terms @ fit) / PACES) ** 2)
    return float(fit[0]), float(PACES * np.sqrt(covariance[0, 0]))

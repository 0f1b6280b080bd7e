"""Gauss-Newton steps of the bundle adjustment, under priors for cameras that nobody measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY, OUTLINE
from floortrack.calibration.solvers.people.bundle import (
    BEND,
    CLOCK,
    COMMON,
    EVERYTHING,
    ZOOM,
    normal_equations,
)
from floortrack.calibration.solvers.people.sightings import SHIFT, TURN, Sightings, Views
from floortrack.calibration.solvers.pose import moved, refocused
from floortrack.calibration.solvers.site.footprints import USUAL_SHAPE, Shape
from floortrack.calibration.solvers.site.subject import BEND_SPREAD, FOCAL_SPREAD, bend_of, zoom_of
from floortrack.common.arrays import Bools, Floats

UNKNOWNS = EVERYTHING.unknowns
# The longest step: a turn, a shift, zoom, bend and the clock. It also holds the world's frame.
STRIDE = np.array([*[0.2] * 3, *[3.0] * 3, 0.25, 0.15, 0.4])
# Of the outline, the mean height and the mean radius. With poses and lenses free, a thin overlap
# says little of the outline, and would trade it against them.
SHAPE_SPREAD = np.array([0.03, 0.02, 0.05, 0.02, 0.02, 0.3, 0.05])
RESCALE = np.array([0.8, 1.25])  # the most, in one step
SYNCHRONY = 0.05  # seconds within which most clocks agree, and the rest by no means
SAME_LENS = np.array([0.01, 0.01])  # zoom and bend, within which cameras of one model agree

POSE_ONLY = np.arange(UNKNOWNS) < ZOOM
LENS_ONLY = np.isin(np.arange(UNKNOWNS), (ZOOM, BEND))
ZOOM_ONLY = np.arange(UNKNOWNS) == ZOOM
CLOCK_ONLY = np.arange(UNKNOWNS) == CLOCK


@dataclass(frozen=True)
class Descent:
    cameras: list[Camera]
    shape: Shape
    matrix: Floats  # of the last step's normal equations
    loose: Bools  # which of their unknowns were free

    def covariance(self) -> Floats:
        """(cameras, UNKNOWNS, cameras, UNKNOWNS), in a loosely held frame."""
        covariance, chosen = np.zeros_like(self.matrix), np.ix_(self.loose, self.loose)
        covariance[chosen] = np.linalg.inv(self.matrix[chosen])
        return covariance[:-COMMON, :-COMMON].reshape(2 * (len(self.cameras), UNKNOWNS))


def descend(
    cameras: Sequence[Camera],
    sightings: Sightings,
    shape: Shape,
    free: Bools,
    steps: int,
    learn: bool,
    ground: Ground,
) -> Descent:
    """Improve the `free` (cameras, UNKNOWNS) unknowns.

    With `learn`, the shape of a person is fitted too, and lenses that nearly agree are taken to be
    of one model. If no camera is fixed, the site is scaled to make people their usual height.
    """
    cameras, size, adrift = list(cameras), free.size, free.any(axis=1).all()
    measured = learn and not adrift  # or else the floor is where the feet are, and so on
    loose = np.r_[free.ravel(), measured, [learn] * (OUTLINE - 1), measured, learn]
    scope = replace(EVERYTHING, lenses=tuple(np.flatnonzero((free & LENS_ONLY).any(axis=1))))
    for _ in range(steps):
        equations = normal_equations(shape.apply(Views(cameras, sightings, ground)), scope)
        matrix, gradient = _priors(cameras, shape)
        matrix, gradient = matrix + equations.matrix, gradient + equations.gradient
        if learn:
            _tie_lenses(cameras, free, matrix, gradient)
        step, chosen = (
            np.zeros(len(loose)),
            loose | (adrift & (np.arange(len(loose)) == size + OUTLINE)),
        )
        held = matrix + adrift * _holding_the_scale(cameras)
        step[chosen] = -np.linalg.solve(held[np.ix_(chosen, chosen)], gradient[chosen])
        step /= max(1, np.abs(step[:size].reshape(free.shape) / STRIDE).max())
        own = step[:size].reshape(free.shape)
        cameras = [stepped(c, s) if s.any() else c for c, s in zip(cameras, own, strict=True)]
        shape = Shape(shape.body + step[-2:], shape.outline + step[size:-2])
        sightings = replace(sightings, lag=sightings.lag - own[sightings.camera, CLOCK])
        if adrift and len(equations.middles):
            factor = BODY[0] / np.clip(2 * np.median(equations.middles[:, 2]), *BODY[0] * RESCALE)
            cameras = [replace(camera, position=factor * camera.position) for camera in cameras]
            shape = Shape(np.array([BODY[0], shape.body[1]]), shape.outline)
    return Descent(cameras, shape, matrix, loose)


def stepped(camera: Camera, step: Floats) -> Camera:
    camera = refocused(moved(camera, step[TURN], step[SHIFT]), step[ZOOM], step[BEND])
    return replace(camera, clock_offset=camera.clock_offset + float(step[CLOCK]))


def _priors(cameras: Sequence[Camera], shape: Shape) -> tuple[Floats, Floats]:
    """Their normal equations."""
    spreads, errors = np.tile(STRIDE, (len(cameras), 1)), np.zeros((len(cameras), UNKNOWNS))
    for camera, spread, error in zip(cameras, spreads, errors, strict=True):
        spread[ZOOM:CLOCK] = FOCAL_SPREAD[camera.fisheye], BEND_SPREAD[camera.fisheye]
        error[ZOOM:] = zoom_of(camera), bend_of(camera), camera.clock_offset
    spreads[:, CLOCK] = np.hypot(SYNCHRONY, errors[:, CLOCK])
    weights = np.r_[spreads.ravel(), SHAPE_SPREAD] ** -2
    gradient = (
        weights * np.r_[errors.ravel(), shape.outline - USUAL_SHAPE.outline, shape.body - BODY]
    )
    damping = block_diag(
        np.diag(np.tile(CLOCK_ONLY / STRIDE**2, len(cameras))), np.zeros((COMMON, COMMON))
    )
    return np.diag(weights) + damping, gradient


def _holding_the_scale(cameras: Sequence[Camera]) -> Floats:
    """Normal equations that keep the cameras' mean height during a step, while the people's gives.

    A few people alone would hold the scale too feebly against the errors of their shape.
    """
    row = np.zeros(len(cameras) * UNKNOWNS + COMMON)
    row[SHIFT.stop - 1 : -COMMON : UNKNOWNS] = [1e3 / camera.position[2] for camera in cameras]
    return np.outer(row, row)


def _tie_lenses(cameras: Sequence[Camera], free: Bools, matrix: Floats, gradient: Floats) -> None:
    """Add a prior that draws each lens to the others of its image size, the less the farther it
    is from their median. Sites buy their cameras by the box."""
    kinds = [(camera.resolution, camera.fisheye) for camera in cameras]
    for kind in set(kinds):
        members = np.flatnonzero([other == kind for other in kinds] & free[:, ZOOM])
        if len(members) < 3:
            continue
        lenses = np.array([(zoom_of(cameras[i]), bend_of(cameras[i])) for i in members.tolist()])
        apart = lenses - np.median(lenses, axis=0)
        variances = SAME_LENS**2 + (apart**2 + np.median(apart**2, axis=0)) / 2
        for column, values, weights in zip((ZOOM, BEND), lenses.T, 1 / variances.T, strict=True):
            where = members * UNKNOWNS + column
            ties = np.diag(weights) - np.outer(weights, weights) / weights.sum()
            matrix[np.ix_(where, where)] += ties
            gradient[where] += ties @ values

"""Sharing the blame for what the cameras disagree on.

People fix the cameras only relative to each other, and every real camera is a little off. So each
is first allowed an ordinary error. One is named when allowing it a large turn or shift explains
the boxes far better, and then the question is asked again. The world's frame and scale stay with
the cameras that agree, and whatever the people say nothing about stays as it was.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.body import BODY
from floortrack.calibration.solvers.people.bundle import COMMON, Equations, normal_equations
from floortrack.calibration.solvers.people.sightings import POSE, SHIFT, TURN, Views
from floortrack.calibration.solvers.pose import moved
from floortrack.common.arrays import Floats

# Standard deviations.
ORDINARY = np.array([*[np.radians(0.35)] * 3, *[0.05] * 3])
KNOCKED = np.array([np.radians(2), 0.3])  # of a turn and of a shift, about or along each axis
COMMON_SPREAD = np.array([0.05, 0.7, 0.03, 0.02, 0.02, 0.3, 0.1])  # outline, height and radius
SLOPE_SPREAD = np.radians(0.3)  # of the real floor against the calibration's
# The boxes count for less in naming a camera, since a detector's biases do not average out.
NAMING_WEIGHT = 0.15
NEARLY = 0.75  # of the evidence for one cause, at which another explains the boxes as well
FURTHER_EVIDENCE = 12.0  # to name a camera after the first, which leaves the rest less certain


@dataclass(frozen=True)
class Fit:
    own: Floats  # (cameras, POSE) the corrections, less the slope of the floor that all share
    covariance: Floats  # (cameras, POSE, cameras, POSE) of those
    evidence: Floats  # (cameras,) the fall in chi-squared from naming each, before any was named
    named: frozenset[int]
    equations: Equations
    paired: Floats  # (cameras,) the share of its matched boxes that only one other camera matches

    def alone(self, cameras: list[int]) -> Floats:
        """(len(cameras), POSE) the turns and shifts of these cameras, if no other is to move."""
        count = len(self.own)
        poses, free = self.own.ravel(), np.repeat(np.isin(range(count), cameras), POSE)
        covariance = self.covariance.reshape(POSE * count, -1)
        held = np.linalg.solve(covariance[np.ix_(~free, ~free)], poses[~free])
        return (poses - covariance[:, ~free] @ held).reshape(-1, POSE)[cameras]

    def corrected(self, cameras: tuple[Camera, ...], chosen: list[int]) -> tuple[Camera, ...]:
        """The other cameras keep the world's frame and scale, or else the average does."""
        posed = list(cameras)
        for index, correction in zip(chosen, self.alone(chosen), strict=True):
            posed[index] = moved(cameras[index], correction[TURN], correction[SHIFT])
        return tuple(posed)


def adjust(views: Views, needed: Floats, slack: float) -> Fit:
    """One Gauss-Newton step.

    `needed` (cameras,) is the evidence that names each camera; `slack` scales the ordinary error.
    """
    cameras, equations = len(views.cameras), normal_equations(views)
    now = np.r_[views.correction.ravel(), views.outline, views.body - BODY]
    basis = csr_array(np.column_stack([np.eye(len(now)), _slope_columns(views)]))
    vector = basis.T @ (equations.matrix @ now - equations.gradient)
    matrix = basis.T @ equations.matrix @ basis
    variances = np.r_[np.tile(slack * ORDINARY, cameras), COMMON_SPREAD, [SLOPE_SPREAD] * 2] ** 2
    variances[POSE * cameras] *= slack**4  # the floor's level is then the cameras' to keep
    paired = _paired(views, equations)
    needed = needed * (1 + 0.5 * paired)
    evidence, widened = _name(NAMING_WEIGHT * matrix, NAMING_WEIGHT * vector, variances, needed)
    covariance = np.linalg.inv(matrix + np.diag(1 / (variances + widened)))
    solution, size = covariance @ vector, POSE * cameras
    now = basis @ solution
    views.correction = now[:size].reshape(-1, POSE)
    views.outline, views.body = now[-COMMON:-2], BODY + now[-2:]
    return Fit(
        solution[:size].reshape(-1, POSE),
        covariance[:size, :size].reshape(cameras, POSE, cameras, POSE),
        evidence,
        frozenset((np.flatnonzero(widened) // POSE).tolist()),
        equations,
        paired,
    )


def _paired(views: Views, equations: Equations) -> Floats:
    """With only two views of a person, much rests on their shape."""
    camera, cameras = views.sightings.camera[equations.shared], len(views.cameras)
    pairs = np.bincount(views.group)[views.group[equations.shared]] == 2
    boxes = np.maximum(np.bincount(camera, minlength=cameras), 1)
    return np.bincount(camera, pairs, cameras) / boxes


def _name(
    matrix: Floats, vector: Floats, variances: Floats, needed: Floats
) -> tuple[Floats, Floats]:
    """Each camera's evidence at the outset, and the variance to add to each unknown's prior.

    With the ordinary errors integrated out, `pull` and `stiffness` are the normal equations of a
    further change, so trying one is a 3x3 solve and accepting it is a low-rank update.
    """
    covariance = np.linalg.inv(matrix + np.diag(1 / variances))
    pull = covariance @ vector / variances
    stiffness = np.diag(1 / variances) - covariance / np.outer(variances, variances)
    parts = np.arange(POSE * len(needed)).reshape(-1, 3)  # turn, shift, ...
    spreads, needed = np.tile(KNOCKED, len(needed)) ** 2, np.repeat(needed, 2)
    widened, outset = np.zeros(len(pull)), None
    while True:
        blocks = stiffness[parts[:, :, None], parts[:, None, :]]
        inverses = np.linalg.inv(blocks + np.eye(3) / spreads[:, None, None])
        gains = np.einsum("pi,pij,pj->p", pull[parts], inverses, pull[parts])
        outset = gains.reshape(-1, 2).max(axis=1) if outset is None else outset
        merits = gains * np.resize([1, NEARLY], len(gains))  # a knock is likelier to be a turn
        best = int(np.argmax(np.where((gains > needed) & (widened[parts[:, 0]] == 0), merits, 0)))
        if gains[best] <= needed[best] or widened[parts[best, 0]]:
            return outset, widened
        part, change = parts[best], inverses[best] @ pull[parts[best]]
        # A knock may be of any size, and its own must not be held back.
        spread = max(spreads[best], float(change @ change) * 10)
        gain = stiffness[:, part] @ np.linalg.inv(blocks[best] + np.eye(3) / spread)
        pull, stiffness = pull - gain @ pull[part], stiffness - gain @ stiffness[part]
        if not widened.any():
            needed = np.maximum(needed, FURTHER_EVIDENCE)
        widened[part], needed[best ^ 1] = spread, 4.0  # a camera that turned may well have shifted


def _slope_columns(views: Views) -> Floats:
    """(unknowns, 2) corrections that tip all cameras together about the x and the y axis."""
    centres = np.array([camera.position for camera in views.cameras])
    centres[:, :2] -= centres[:, :2].mean(axis=0)
    columns = np.zeros((2, len(centres), POSE))
    for axis, column in zip(np.eye(3), columns, strict=False):
        column[:, TURN], column[:, SHIFT] = axis, np.cross(axis, centres)
    return np.vstack([columns.reshape(2, -1).T, np.zeros((COMMON, 2))])

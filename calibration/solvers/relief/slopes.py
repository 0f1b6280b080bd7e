"""Planes through cells, and whether a wrong pose could have made them."""

import numpy as np

from floortrack.calibration.solvers.relief.cells import Cells
from floortrack.common.arrays import Floats

FEWEST_AROUND = 6  # cells, for a patch to stand out from
TILT = 0.3  # the steepest slope that a wrong pose is taken to give the ground
FITTED = 0.65  # the share of visits that such a slope must fit
TRIALS = 300  # planes
LEVEL_ENOUGH = 0.75  # the share of a slope's support, with which a level is taken in its place


def stands_out(own: Cells, around: Cells) -> bool:
    """A wrong pose makes one slope of all the ground in view, so no slope may fit both of these."""
    if len(around.rise) < FEWEST_AROUND:
        return False
    both = Cells.join([own, around])
    fits = np.abs(_misses_of_slopes(both)) < 1
    shares = (
        np.average(part, axis=1, weights=cells.visits)
        for part, cells in zip(np.hsplit(fits, [len(own.rise)]), (own, around), strict=True)
    )
    return bool(np.minimum(*shares).max() < FITTED)


def looks_level(view: Cells) -> bool:
    """Whether most of a view's ground is parallel to the stated. A turn also displaces the outlines
    of stated surfaces, which leaves patches that stand out."""
    support = np.exp(-2 * _misses_of_slopes(view) ** 2) @ np.sqrt(view.visits)
    return bool(support[:TRIALS].max() > LEVEL_ENOUGH * support.max())


def _misses_of_slopes(cells: Cells) -> Floats:
    """(k, n) standard deviations by which each of the `trial_planes` misses each cell's rise."""
    planes = trial_planes(np.column_stack([cells.feet[:, :2], cells.rise]), TILT)
    return (heights(planes.T, cells.feet[:, :2]).T - cells.rise) / cells.doubt


def trial_planes(points: Floats, steepest: float) -> Floats:
    """(k, 3) planes through points (n, 3): `TRIALS` level ones, then some through three."""
    first, second, third = points[np.random.default_rng(0).integers(len(points), size=(3, TRIALS))]
    normals = np.cross(second - first, third - first)
    gentle = np.hypot(*normals.T[:2]) < steepest * np.abs(normals[:, 2])
    slopes = np.vstack([np.zeros((TRIALS, 2)), -normals[gentle, :2] / normals[gentle, 2:]])
    on = np.vstack([first, first[gentle]])
    return np.column_stack([slopes, on[:, 2] - np.sum(slopes * on[:, :2], axis=1)])


def heights(plane: Floats, places: Floats) -> Floats:
    """A plane is the a, b, c of z = a x + b y + c."""
    return places @ plane[:2] + plane[2]

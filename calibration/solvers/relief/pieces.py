"""Planar polygons through a patch, which may be stairs and the level that they lead to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from floortrack.calibration.solvers.people.body import BODY
from floortrack.calibration.solvers.relief.cells import CELL_M, Cells
from floortrack.calibration.solvers.relief.patches import (
    FEWEST_CELLS,
    FEWEST_VISITS,
    OFF,
    Patch,
    linked,
)
from floortrack.calibration.solvers.relief.slopes import LEVEL_ENOUGH, TRIALS, heights, trial_planes
from floortrack.common.arrays import Bools, Floats, Ints

STEEPEST = 1.2  # rise over run
FEWEST_IN_ALL = 20  # visits to a piece
THICKNESS_M = 0.06  # of a plane, besides its cells' noise
ALONE = 0.3  # the weight of a cell that rests on heights alone
LEAST_CLIMB_M = 0.25  # of a slope
SQUARE = 1.3  # times the least area, for an outline to be drawn along x and y, as walls mostly are
SIZE_SLACK = 0.2  # for a box to stand on a plane
BORDER_M = 0.3  # round where people walked
FILLED = 0.5  # the share of a rectangle that they must have covered, for it to be their outline


@dataclass(frozen=True)
class Piece:
    cells: Cells
    plane: Floats
    outline: Floats  # (k, 2)

    @property
    def sloped(self) -> bool:
        return bool(self.plane[:2].any())

    @property
    def stated_z(self) -> float:
        return _stated_z(self.cells)


def pieces(patch: Patch) -> Iterator[Piece]:
    """The largest first."""
    cells, left = patch.cells, np.ones(len(patch.cells.rise), bool)
    off = (np.abs(cells.rise) > OFF * cells.doubt) & (cells.visits >= FEWEST_VISITS)
    # Of a gentle slope, one view shows only the upper end, which could pass for a level.
    favour = 1.0 if patch.proof == "heights" else LEVEL_ENOUGH
    while (left & off).sum() >= FEWEST_CELLS:
        rest = np.flatnonzero(left)
        near = rest[_on_the_best_plane(cells.where(rest), favour)]
        members = near[max(linked(cells.feet[near]), key=len)]
        left[members] = False
        if (off & cells.crossed)[members].sum() >= 2 * FEWEST_CELLS:
            members = members[cells.crossed[members]]
        is_sound = off[members].sum() >= FEWEST_CELLS and _is_stood_on(cells.where(members))
        if is_sound and (piece := _piece(patch, members)):
            yield piece
            # What lies roughly on it is only its noise, and must not make a piece of its own.
            shape = shapely.Polygon(piece.outline).buffer(CELL_M / 2)
            apart = np.abs(heights(piece.plane, cells.feet[:, :2]) - cells.feet[:, 2])
            left &= ~(shapely.contains_xy(shape, cells.feet[:, :2]) & (apart < 1))


def _is_stood_on(cells: Cells) -> bool:
    """Two cameras can agree on the knees of people behind a counter, but their heads stay put."""
    shortfall = (1 - np.median(cells.size)) * BODY[0]
    return bool(cells.visits.sum() >= FEWEST_IN_ALL and shortfall < np.median(abs(cells.rise)) / 5)


def _stated_z(cells: Cells) -> float:
    return float(np.median(cells.feet[:, 2] - cells.rise))


def _spread(cells: Cells) -> Floats:
    return np.hypot(cells.noise, THICKNESS_M)


def _on_the_best_plane(cells: Cells, favour: float) -> Bools:
    """`favour` is the factor on a slope's support."""
    planes = trial_planes(cells.feet, STEEPEST)
    misses = (heights(planes.T, cells.feet[:, :2]).T - cells.feet[:, 2]) / _spread(cells)
    support = np.exp(-(misses**2) / 2) @ (np.sqrt(cells.visits) * np.where(cells.crossed, 1, ALONE))
    support[TRIALS:] *= favour
    return np.abs(misses[support.argmax()]) < 2


def _piece(patch: Patch, members: Ints) -> Piece | None:
    cells, own = patch.cells.where(members), np.isin(patch.cell, members)
    plane, origins, feet = fitted(cells, np.eye(2)), patch.origins[own], patch.feet[own]
    clearances = origins[:, 2] - heights(plane, origins[:, :2])
    sizes = clearances / (feet[:, :2] @ plane[:2] - feet[:, 2])
    places = (origins + sizes[:, None] * feet)[:, :2]
    near = np.linalg.norm(places - patch.cells.feet[patch.cell[own], :2], axis=1) < CELL_M * 2 / 3
    places = places[near & (np.abs(sizes - 1) < SIZE_SLACK)]
    if len(places) < FEWEST_CELLS * FEWEST_VISITS:
        return None
    walked = shapely.concave_hull(shapely.multipoints(places), 0.3).buffer(BORDER_M)
    rectangle = shapely.oriented_envelope(walked)
    rectangle = walked.envelope if walked.envelope.area < SQUARE * rectangle.area else rectangle
    corners = shapely.get_coordinates(rectangle)[:4]
    if np.ptp(heights(plane, cells.feet[:, :2])) > LEAST_CLIMB_M:
        return _slope(cells, corners, plane)
    if walked.area < FILLED * rectangle.area:
        corners = shapely.get_coordinates(walked.simplify(2 * BORDER_M).exterior)[:-1]
    return Piece(cells, fitted(cells, np.zeros((0, 2))), corners)


def _slope(cells: Cells, corners: Floats, plane: Floats) -> Piece:
    """A rectangle that rises along one side, carried on to where it meets the stated ground: its
    first metres differ too little from that to be noticed."""
    sides = corners[1:3] - corners[:2]
    axes = sides / np.linalg.norm(sides, axis=1, keepdims=True)
    climbs = np.abs(axes @ plane[:2]) * np.std(cells.feet[:, :2] @ axes.T, axis=0)
    axes = axes[np.argsort(-climbs)]
    plane = fitted(cells, axes[:1])
    (start, left), (end, right) = (f(corners @ axes.T, axis=0) for f in (np.min, np.max))
    meets = (_stated_z(cells) - plane[2]) / (plane[:2] @ axes[0])
    if abs(meets - (start + end) / 2) < 1.5 * (end - start):
        start, end = (meets, end) if meets < (start + end) / 2 else (start, meets)
    corners = np.array([[start, left], [end, left], [end, right], [start, right]]) @ axes
    return Piece(cells, plane, corners)


def fitted(cells: Cells, directions: Floats) -> Floats:
    """The plane through these cells that rises only along these directions (k, 2)."""
    middle, spread = cells.feet[:, :2].mean(axis=0), _spread(cells)
    rows = np.column_stack([(cells.feet[:, :2] - middle) @ directions.T, np.ones(len(spread))])
    rows /= spread[:, None]
    # One route says nothing of the slope across it, which is then taken to be small.
    prior = np.diag([*[STEEPEST**-2] * len(directions), 0])
    *rises, height = np.linalg.solve(rows.T @ rows + prior, rows.T @ (cells.feet[:, 2] / spread))
    slope = np.array(rises) @ directions
    return np.append(slope, height - slope @ middle)

"""Where one camera alone puts people, and how often other cameras have someone there too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import HEADROOM_M, Ground
from floortrack.calibration.solvers.people.body import BODY, BODY_SPREAD
from floortrack.calibration.solvers.people.footing import on_ground
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.common.arrays import Bools, Floats, Ints

CALIBRATION_M = 0.15  # by which the views of a real site differ
WALK = 0.7  # m/s along each axis
IMPOSSIBLE = 100.0  # the misfit of a person behind the camera
NEIGHBOURS, APART = 3, 1e4  # metres between instants, so that no search crosses them


@dataclass(frozen=True)
class Boxes:
    """n boxes of one camera, from instants that all cameras share."""

    corners: Floats  # (n, 4) left, top, right, bottom in pixels
    instant: Ints  # (n,)
    time: Floats  # (n,) seconds
    person: Bools  # (n,)


@dataclass(frozen=True)
class Placed:
    instant: Ints  # (n,)
    time: Floats  # (n,)
    places: Floats  # (n, 3) of the feet: world, metres
    covariances: Floats  # (n, 2, 2) of x and y
    misfits: Floats  # (n,) chi-squared of each box's top and bottom against a person's height

    @property
    def misfit(self) -> float:
        return float(np.median(self.misfits)) if len(self.misfits) else 0.0


def place(camera: Camera, boxes: Boxes, ground: Ground) -> Placed:
    """The people among the boxes."""
    views = Views([camera], Sightings.untracked(boxes.corners[boxes.person]), ground)
    planes, weights = views.planes(), views.usable / views.noise**2
    states, covariances = views.people(views.information(planes, weights))
    errors = planes.errors(states)
    misfits = np.sum((weights * errors**2)[:, 1::2], axis=1)
    misfits += ((states[:, 2] - BODY[0]) / BODY_SPREAD[0]) ** 2
    feet = on_ground(ground, views.surface, states[:, :2])
    middles = feet + states[:, 2:3] * [0, 0, 0.5]
    misfits[np.sum((middles - camera.position) * views.rays(0), axis=1) <= 0] = IMPOSSIBLE
    instant, time = boxes.instant[boxes.person], boxes.time[boxes.person]
    return Placed(instant, time, feet, covariances[:, :2, :2], misfits)


def together(parts: Sequence[Placed]) -> Placed:
    return Placed(*map(np.concatenate, zip(*(vars(one).values() for one in parts), strict=True)))


def agreement(own: Placed, others: Sequence[Placed]) -> float:
    """The share of `own` people that others see too, beyond chance and less its own noise.

    Chance is what the same boxes achieve at another time, which discounts a crowd's mere shape.
    """
    if not len(own.places) or not sum(len(other.places) for other in others):
        return 0.0
    rest = together(others)
    tree = KDTree(np.column_stack([rest.places, rest.instant * APART]), balanced_tree=False)
    order = np.arange(len(own.places))
    met, chance = (_met(own, when, rest, tree) for when in (order, np.roll(order, len(order) // 2)))
    return (met - chance - np.sqrt(met + chance)) / (len(own.places) - chance + 1)


def _met(own: Placed, when: Ints, rest: Placed, tree: KDTree) -> float:
    """How many of `own` meet one of the `rest`, if each had the time of the box `when` says."""
    keys = np.column_stack([own.places, own.instant[when] * APART])
    distances, nearest = tree.query(keys, NEIGHBOURS, distance_upper_bound=APART / 2)
    box, other = np.nonzero(np.isfinite(distances))[0], nearest[np.isfinite(distances)]
    slack = CALIBRATION_M**2 + (WALK * (own.time[when[box]] - rest.time[other])) ** 2
    spread = own.covariances[box] + rest.covariances[other] + slack[:, None, None] * np.eye(2)
    gaps, levels = np.split(own.places[box] - rest.places[other], [2], axis=1)
    squares = np.sum(gaps * np.linalg.solve(spread, gaps[..., None])[..., 0], axis=1)
    squares[np.abs(levels[:, 0]) > HEADROOM_M / 2] = np.inf
    best = np.zeros(len(own.places))
    np.maximum.at(best, box, np.exp(-(squares + own.misfits[box] / 4) / 4))
    return float(best.sum())

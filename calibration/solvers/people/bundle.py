"""The normal equations of a bundle adjustment of cameras, with the people eliminated."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import bsr_array, csr_array

from floortrack.calibration.solvers.people.body import BODY_SPREAD, OUTLINE, contact, dot, edges
from floortrack.calibration.solvers.people.sightings import (
    POSE,
    SHIFT,
    TURN,
    Planes,
    Views,
    on_the_same_spot,
    sum_by,
)
from floortrack.calibration.solvers.pose import refocused
from floortrack.common.arrays import Floats, Ints

ZOOM, BEND, CLOCK = POSE, POSE + 1, POSE + 2  # a camera's further unknowns: see `refocused`
COMMON = OUTLINE + 2  # unknowns that all cameras share: `Views.outline`, then `Views.body`
GAIT = 0.04  # metres by which one person's height varies from instant to instant
STATURE = float(np.sqrt(BODY_SPREAD[0] ** 2 - GAIT**2))  # and from person to person
HIDDEN_FEET = 4.0  # how much sooner a box that ends too high counts as an outlier
USUAL_SCALE = 0.5  # of the edges' variances, where no second view shows it
SPOT, PER_SPOT = 0.25, 4  # metres, and how many people on one spot add anything new
INDEPENDENT = 150  # boxes per camera; more share their errors, so they add no certainty


@dataclass(frozen=True)
class Scope:
    """What is solved for, and so what is left to doubt."""

    unknowns: int  # of each camera
    fewest_views: int  # of a person, for their boxes to count
    # Seconds. Clocks may differ by a third of this unnoticed, which displaces whoever walks, and
    # that does not average out where people keep to one route.
    timing: float
    uneven: float  # metres by which steps and bumps set a person off the floor
    lenses: tuple[int, ...] = ()  # the cameras whose zoom and bend are wanted, which is costly


POSES = Scope(POSE, fewest_views=2, timing=0.3, uneven=0.1)
EVERYTHING = Scope(CLOCK + 1, fewest_views=1, timing=0.03, uneven=0.02)


@dataclass(frozen=True)
class Equations:
    """The unknowns are each camera's own, then the common ones."""

    matrix: Floats
    gradient: Floats
    shared: Ints  # the sightings that were used
    middles: Floats  # (len(shared), 3) where their people were
    misses: Floats  # (len(shared),) mean metres between each box's edges and its person


@dataclass(frozen=True)
class _People:
    """For each of n boxes."""

    group: Ints  # (n,) the same for the boxes of one person at one instant
    walker: Ints  # (n,) the same for one person at all instants, as far as that is known
    states: Floats  # (n, 4) x, y, height, radius
    base: Floats  # (n,) the z of the ground there
    statures: Floats  # (n,) metres by which the walker is taller than the mean
    errors: Floats  # (n, 4) of the edges, in metres
    weights: Floats  # (n, 4) of the edges, under Student's t


@dataclass(frozen=True)
class _Linearised:
    """Eight weighted errors per box: its edges, then its shares of the priors.

    Those are on the height, the radius and the ground of the person at that instant, and on the
    walker's stature.
    """

    errors: Floats  # (n, 8)
    to_person: Floats  # (n, 8, 5) x, y, height, radius, ground
    to_walker: Floats  # (n, 8)
    to_camera: Floats  # (n, 8, unknowns + COMMON)


def normal_equations(views: Views, scope: Scope = POSES) -> Equations:
    used = np.flatnonzero(np.bincount(views.group)[views.group] >= scope.fewest_views)
    if not views.usable[used].any():
        size = scope.unknowns * len(views.cameras) + COMMON
        return Equations(
            np.zeros((size, size)), np.zeros(size), used[:0], np.zeros((0, 3)), np.zeros(0)
        )
    planes, usable = views.planes(used), views.usable[used]
    people = _robust_people(views, planes, used, scope)
    boxes = _linearise(views, planes, used, people, scope)
    return Equations(
        *_without_people(boxes, people, views.sightings.camera[used], len(views.cameras)),
        used,
        people.states[:, :3] * [1, 1, 0.5] + people.base[:, None] * [0, 0, 1],
        np.sum(np.abs(people.errors) * usable, axis=1) / np.maximum(usable.sum(axis=1), 1),
    )


def _robust_people(views: Views, planes: Planes, used: Ints, scope: Scope) -> _People:
    _, group = np.unique(views.group[used], return_inverse=True)
    walker = _walkers(group, views.sightings.tracklet[used])
    telling = views.usable[used] & (np.bincount(group)[group, None] > 1)
    weights = plain = views.usable[used] / views.noise[used] ** 2
    slips = scope.timing * dot(planes.rows[..., :2], views.velocity[used, None])
    for _ in range(3):
        information = sum_by(group, views.information(planes, weights, used), len(walker))
        states, statures = _own_heights(*views.people(information), walker, views.body[0])
        errors = planes.errors(states[group])
        squares = plain * errors**2
        typical = 3.5 * np.median(squares[telling]) if telling.any() else USUAL_SCALE
        scale = np.clip(typical, 0.05, 2)
        squares[errors[:, 3] < 0, 3] *= HIDDEN_FEET
        mistimed = plain * slips**2 / scale
        weights = plain / scale / (0.8 * (1 + mistimed) + squares / scale / 5)
    base = views.ground.heights(views.surface[used], states[group, :2])
    return _People(group, walker[group], states[group], base, statures[group], errors, weights)


def _walkers(group: Ints, tracklet: Ints) -> Ints:
    """Each group goes with the longest tracklet among its boxes, or else stands alone."""
    tracklet = np.where(tracklet < 0, -1 - group, tracklet)
    _, label, lengths = np.unique(tracklet, return_inverse=True, return_counts=True)
    longest = np.zeros(group.max() + 1, int)
    np.maximum.at(longest, group, lengths[label] * len(lengths) + label)
    return np.unique(longest, return_inverse=True)[1]


def _own_heights(
    states: Floats, covariances: Floats, walker: Ints, mean: float
) -> tuple[Floats, Floats]:
    """Exchange the prior that everyone is of about the `mean` height for each walker's own."""
    variances = covariances[:, 2, 2]
    precisions = np.maximum(1 / variances - BODY_SPREAD[0] ** -2, 0)  # of the boxes alone
    pulls, damping = (states[:, 2] - mean) / variances, 1 + precisions * GAIT**2
    total = np.bincount(walker, precisions / damping) + STATURE**-2
    statures = (np.bincount(walker, pulls / damping) / total)[walker]
    change = mean + (pulls * GAIT**2 + statures) / damping - states[:, 2]
    return states + covariances[:, 2] * (change / variances)[:, None], statures


def _linearise(
    views: Views, planes: Planes, used: Ints, people: _People, scope: Scope
) -> _Linearised:
    normals, states, count = planes.normals, people.states, len(used)
    level, girth = contact(normals)
    reach = girth**2 * states[:, 3:] / np.maximum(-planes.rows[..., 3], 1e-9)
    arms = np.empty_like(normals)  # from the camera to where each plane touches
    arms[..., :2] = states[:, None, :2] - normals[..., :2] * reach[..., None]
    arms[..., 2] = level * states[:, 2:3] + views.outline[0] + people.base[:, None]
    arms -= views.centres(used)[:, None]

    # Errors in metres would shrink with the scene and drag it to a point. So an edge's error counts
    # relative to its range, and a size's relative to the height that it should have.
    relative = arms * (people.errors / np.maximum(dot(arms, arms), 1e-4))[..., None]
    slopes = normals - relative
    to_person, to_walker = np.zeros((count, 8, 5)), np.zeros((count, 8))
    to_person[:, :4, :2] = slopes[..., :2] + slopes[..., 2:] * views.slopes(used)[:, None]
    to_person[:, :4, 2] = slopes[..., 2] * level
    to_person[:, :4, 3], to_person[:, :4, 4] = planes.rows[..., 3], slopes[..., 2]
    to_person[:, 4:7, 2:] = np.eye(3)

    sizes = np.column_stack([states[:, 2:] - views.body, np.zeros(count), people.statures])
    sizes[:, 0] -= people.statures
    to_walker[:, 4], to_walker[:, 7] = -1 - sizes[:, 0] / views.body[0], 1
    to_camera = np.zeros((count, 8, scope.unknowns + COMMON))
    to_camera[:, :4, TURN], to_camera[:, :4, SHIFT] = np.cross(normals, arms), -slopes
    to_camera[:, :4, -COMMON:-2] = planes.outline
    to_camera[:, :4, -COMMON] = slopes[..., 2]
    to_camera[:, 4:6, -2:] = -np.eye(2)
    to_camera[:, 4:, -2] -= sizes / views.body[0]
    if scope.unknowns > POSE:
        to_camera[:, :4, ZOOM:CLOCK] = _lens_slopes(
            views, scope, used, normals, arms, people.errors
        )
        to_camera[:, :4, CLOCK] = -dot(planes.rows[..., :2], views.velocity[used, None])

    spreads = np.array([GAIT, BODY_SPREAD[1], scope.uneven, STATURE])
    priors = spreads**-2 / np.maximum(1, 0.5 + (sizes / spreads) ** 2 / 8)
    priors[:, :3] /= np.bincount(people.group)[people.group, None]
    priors[:, 3] /= np.bincount(people.walker)[people.walker]
    worth = _worth(states[:, :2], views.sightings.camera[used], people.group)
    roots = np.sqrt(np.hstack([people.weights, priors]) * worth[:, None])
    return _Linearised(
        np.hstack([people.errors, sizes]) * roots,
        to_person * roots[..., None],
        to_walker * roots,
        to_camera * roots[..., None],
    )


def _lens_slopes(
    views: Views, scope: Scope, used: Ints, normals: Floats, arms: Floats, errors: Floats
) -> Floats:
    """(n, 4, 2) of the errors with zoom and bend. They count in pixels, lest long lenses win."""
    slopes, nudge = np.zeros((*errors.shape, 2)), 1e-4
    pitch = views.pitch[used]
    for index in scope.lenses:
        camera, own = views.cameras[index], np.flatnonzero(views.sightings.camera[used] == index)
        for column, change in enumerate(nudge * np.eye(2)):
            after = edges(refocused(camera, *change), views.sightings.boxes[used[own]])
            moved = dot(after.normals - normals[own], arms[own])
            moved -= errors[own] * (after.pitch / pitch[own] - 1)
            slopes[own, :, column] = after.usable * moved / nudge
    return slopes


def _worth(places: Floats, camera: Ints, group: Ints) -> Floats:
    """Each box's share of an independent one: someone standing still only repeats an error."""
    worth = np.minimum(1, PER_SPOT / on_the_same_spot(places, SPOT, 1 / np.bincount(group)[group]))
    return worth * min(1, INDEPENDENT * len(np.unique(camera)) / worth.sum())


def _without_people(
    boxes: _Linearised, people: _People, camera: Ints, cameras: int
) -> tuple[Floats, Floats]:
    """The Schur complement, first of each person at each instant, and then of each walker."""
    group, walker = people.group, people.walker
    sides = np.dstack([boxes.to_camera, boxes.errors])
    count, width = int(group.max()) + 1, sides.shape[-1]
    person = boxes.to_person.transpose(0, 2, 1)
    information = sum_by(group, person @ boxes.to_person, count) + 1e-6 * np.eye(5)
    whitened = np.linalg.inv(np.linalg.cholesky(information))[group] @ person
    links = whitened @ sides

    tie = sum_by(group, dot(whitened, boxes.to_walker[:, None]), count)[group]
    left = boxes.to_walker - (tie[:, None] @ whitened)[:, 0]  # what no person can take up
    stiffness = np.bincount(walker, dot(left, left)) + 1e-9
    walker_links = (left / np.sqrt(stiffness[walker, None]))[:, None] @ sides

    own = (sides[camera == index].reshape(-1, width) for index in range(cameras))
    blocks = np.array([rows.T @ rows for rows in own])
    matrix = bsr_array((blocks, np.arange(cameras), np.arange(cameras + 1)))
    matrix -= _gram(links, group, camera, cameras) + _gram(walker_links, walker, camera, cameras)

    # So far each camera has its own copy of the common unknowns and of the errors' column.
    unknowns = width - COMMON - 1
    columns = np.tile(unknowns * (cameras - 1) + np.arange(width), (cameras, 1))
    columns[:, :unknowns] = np.arange(unknowns * cameras).reshape(-1, unknowns)
    fold = csr_array((np.ones(columns.size), columns.ravel(), np.arange(columns.size + 1)))
    folded = (fold.T @ matrix @ fold).toarray()
    return folded[:-1, :-1], folded[:-1, -1]


def _gram(blocks: Floats, row: Ints, column: Ints, columns: int) -> bsr_array:
    """A'A, where A is the sum of (n, height, width) blocks at these rows and columns of blocks."""
    places, place = np.unique(row * columns + column, return_inverse=True)
    starts, (_, height, width) = np.r_[0, np.cumsum(np.bincount(places // columns))], blocks.shape
    summed = sum_by(place, blocks, len(places)), places % columns, starts
    matrix = bsr_array(summed, shape=(height * (len(starts) - 1), width * columns))
    return matrix.T @ matrix

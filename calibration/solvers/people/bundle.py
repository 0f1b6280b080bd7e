"""The normal equations of a bundle adjustment of poses, with the people eliminated."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import bsr_array, csr_array

from floortrack.calibration.solvers.people import sightings
from floortrack.calibration.solvers.people.sightings import POSE
from floortrack.common.arrays import Floats, Ints

COMMON = 4  # unknowns that all cameras share: `Views.outline`, then `Views.body`
UNEVEN = 0.1  # metres by which steps and bumps set a person off the floor
# Seconds. Clocks may differ by a third of this unnoticed, which displaces whoever walks, and that
# does not average out where people keep to one route.
TIMING = 0.3
HIDDEN_FEET = 4.0  # how much sooner a box that ends too high counts as an outlier
SPOT, PER_SPOT = 0.25, 4  # metres, and how many people on one spot add anything new
INDEPENDENT = 150  # boxes per camera; more share their errors, so they add no certainty


@dataclass(frozen=True)
class Equations:
    """The unknowns are each camera's pose, then the common ones."""

    matrix: Floats
    gradient: Floats
    shared: Ints  # the sightings of people that several cameras saw
    middles: Floats  # (len(shared), 3) where those people were
    misses: Floats  # (len(shared),) mean metres between each box's edges and its person


@dataclass(frozen=True)
class _Linearised:
    """Seven weighted errors per box: its edges, then its share of the priors on its person.

    A person's unknowns are x, y, height, radius and the height of the ground under them.
    """

    errors: Floats  # (n, 7)
    to_person: Floats  # (n, 7, 5)
    to_camera: Floats  # (n, 7, POSE + COMMON)
    middles: Floats
    misses: Floats


def normal_equations(views: sightings.Views) -> Equations:
    shared = np.flatnonzero(np.bincount(views.group)[views.group] > 1)
    if not views.usable[shared].any():
        size = POSE * len(views.cameras) + COMMON
        return Equations(
            np.zeros((size, size)), np.zeros(size), shared[:0], np.zeros((0, 3)), np.zeros(0)
        )
    _, group = np.unique(views.group[shared], return_inverse=True)
    boxes, camera = _linearise(views, shared, group), views.sightings.camera[shared]
    return Equations(
        *_without_people(boxes, camera, group, len(views.cameras)),
        shared,
        boxes.middles,
        boxes.misses,
    )


def _robust_people(
    views: sightings.Views, planes: sightings.Planes, shared: Ints, group: Ints
) -> tuple[Floats, Floats, Floats]:
    """For each box: its person's state, its edges' errors, and their weights under Student's t."""
    usable = views.usable[shared]
    weights = plain = usable / views.noise[shared] ** 2
    slips = TIMING * np.einsum("nek,nk->ne", planes.normals[..., :2], views.velocity[shared])
    for _ in range(3):
        information = sightings.sum_by(
            group, views.information(planes, weights, shared), group.max() + 1
        )
        states = views.people(information)[0][group]
        errors = np.einsum("nek,nk->ne", planes.rows, states) + planes.constants
        squares = plain * errors**2
        scale = np.clip(3.5 * np.median(squares[usable]), 0.05, 2)
        squares[errors[:, 3] < 0, 3] *= HIDDEN_FEET
        mistimed = plain * slips**2 / scale
        weights = plain / scale / (0.8 * (1 + mistimed) + squares / scale / 5)
    return states, errors, weights


def _linearise(views: sightings.Views, shared: Ints, group: Ints) -> _Linearised:
    planes, count = views.planes(shared), len(shared)
    states, errors, weights = _robust_people(views, planes, shared, group)
    normals, centres = planes.normals, views.centres(shared)
    outward = normals[..., :2] / np.maximum(-planes.rows[..., 3:], 1e-9)
    touch = np.empty_like(normals)
    touch[..., :2] = states[:, None, :2] - outward * states[:, None, 3:]
    touch[..., 2] = (normals[..., 2] < 0) * states[:, None, 2]

    to_person, to_camera = np.zeros((count, 7, 5)), np.zeros((count, 7, POSE + COMMON))
    to_person[:, :4, :4], to_person[:, :4, 4] = planes.rows, normals[..., 2]
    to_camera[:, :4, sightings.TURN] = np.cross(normals, touch - centres[:, None])
    to_camera[:, :4, sightings.SHIFT] = -normals
    to_camera[:, :4, POSE:-2] = planes.outline
    to_person[:, 4:, 2:], to_camera[:, 4:6, -2:] = np.eye(3), -np.eye(2)

    # Errors in metres would shrink with the scene and drag it to a point. So an edge's error counts
    # relative to its range, and a size's relative to the mean height.
    arms = np.column_stack([states[:, :2], np.full(count, views.outline[0])]) - centres
    relative = errors[..., None] * (arms / np.sum(arms**2, axis=1, keepdims=True))[:, None]
    to_person[:, :4, :2] -= relative[..., :2]
    to_camera[:, :4, sightings.SHIFT] += relative
    to_camera[:, :4, POSE] -= relative[..., 2]
    sizes = states[:, 2:] - views.body
    to_camera[:, 4:6, -2] -= sizes / views.body[0]

    priors = np.r_[sightings.BODY_SPREAD, UNEVEN] ** -2 / np.bincount(group)[group, None]
    worth = _worth(states[:, :2], views.sightings.camera[shared], group)
    roots, usable = np.sqrt(np.hstack([weights, priors]) * worth[:, None]), views.usable[shared]
    return _Linearised(
        np.hstack([errors, sizes, np.zeros((count, 1))]) * roots,
        to_person * roots[..., None],
        to_camera * roots[..., None],
        np.column_stack([states[:, :2], states[:, 2] / 2]),
        np.sum(np.abs(errors) * usable, axis=1) / np.maximum(usable.sum(axis=1), 1),
    )


def _worth(places: Floats, camera: Ints, group: Ints) -> Floats:
    """Each box's share of an independent one: someone standing still only repeats an error."""
    worth = np.minimum(
        1, PER_SPOT / sightings.on_the_same_spot(places, SPOT, 1 / np.bincount(group)[group])
    )
    return worth * min(1, INDEPENDENT * len(np.unique(camera)) / worth.sum())


def _without_people(
    boxes: _Linearised, camera: Ints, group: Ints, cameras: int
) -> tuple[Floats, Floats]:
    """The Schur complement: normal equations for the corrections and the common unknowns."""
    count, width = int(group.max()) + 1, POSE + COMMON + 1
    sides = np.concatenate([boxes.to_camera, boxes.errors[..., None]], axis=-1)
    person = boxes.to_person.transpose(0, 2, 1)
    information = sightings.sum_by(group, person @ boxes.to_person, count) + 1e-6 * np.eye(5)
    whiten = np.linalg.inv(np.linalg.cholesky(information))
    order, starts = np.argsort(group), np.r_[0, np.cumsum(np.bincount(group))]
    links = (whiten[group] @ person @ sides)[order]
    coupling = bsr_array((links, camera[order], starts), shape=(5 * count, width * cameras))
    own = (sides[camera == index].reshape(-1, width) for index in range(cameras))
    blocks = np.array([rows.T @ rows for rows in own])
    matrix = bsr_array((blocks, np.arange(cameras), np.arange(cameras + 1))) - coupling.T @ coupling

    # So far each camera has its own copy of the common unknowns and of the errors' column.
    columns = np.tile(POSE * (cameras - 1) + np.arange(width), (cameras, 1))
    columns[:, :POSE] = np.arange(POSE * cameras).reshape(-1, POSE)
    fold = csr_array((np.ones(columns.size), columns.ravel(), np.arange(columns.size + 1)))
    folded = (fold.T @ matrix @ fold).toarray()
    return folded[:-1, :-1], folded[:-1, -1]

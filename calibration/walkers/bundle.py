"""Bundle adjustment of camera poses and clocks, with the people eliminated.

People fix the cameras only relative to each other. A heavy-tailed prior on each camera's
correction supplies the rest: the world's frame and scale stay with the cameras that agree, and
whatever the people say nothing about stays as it was.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import bsr_array, csr_array

from calibration.arrays import Bools, Floats, Ints
from calibration.walkers.sightings import (
    BODY,
    BODY_SPREAD,
    CLOCK,
    OUTLINE_SPREAD,
    SHIFT,
    TURN,
    Planes,
    Views,
    sum_by,
)

TYPICAL = np.array([*[np.radians(1)] * 3, *[0.1] * 3, 0.05])  # size of a correction's parts
SLOPE_SPREAD = np.radians(0.5)  # of the real floor against the calibration's
COMMON_SPREAD = np.r_[OUTLINE_SPREAD, 0.3, 0.1]  # the outline, the mean height, the mean radius
COMMON = len(COMMON_SPREAD)
INDEPENDENT = 150  # boxes per camera; more share their errors, so they add no certainty


@dataclass(frozen=True)
class Fit:
    own: Floats  # (cameras, 7) the corrections, less the slope of the floor that all share
    covariances: Floats  # (cameras, 7, 7) of those
    shared: Ints  # the sightings of people that several cameras saw
    middles: Floats  # (len(shared), 3) where those people were


@dataclass(frozen=True)
class _Linearised:
    """Six weighted errors per box: its four edges, and its share of the person's usual size."""

    errors: Floats  # (n, 6)
    to_person: Floats  # (n, 6, 4)
    to_camera: Floats  # (n, 6, 7 + COMMON)
    middles: Floats


def adjust(views: Views, free: Bools) -> Fit:
    """One Gauss-Newton step on the corrections of the cameras marked in `free`."""
    cameras = len(views.cameras)
    shared = np.flatnonzero(np.bincount(views.group)[views.group] > 1)
    size, middles = 7 * cameras + COMMON, np.zeros((0, 3))
    matrix, gradient = np.zeros((size, size)), np.zeros(size)
    if views.usable[shared].any():
        _, group = np.unique(views.group[shared], return_inverse=True)
        boxes = _linearise(views, shared, group)
        matrix, gradient = _without_people(boxes, views.sightings.camera[shared], group, cameras)
        middles = boxes.middles
    now = np.r_[views.correction.ravel(), views.outline, views.body - BODY]

    # The unknowns: the free cameras' own corrections, the common ones, and the floor's slope.
    active = np.flatnonzero(np.r_[np.repeat(free, 7), [True] * COMMON])
    basis = csr_array(np.column_stack([np.eye(size)[:, active], _slope_columns(views)]))
    vector, matrix = basis.T @ (matrix @ now - gradient), basis.T @ matrix @ basis
    views.system = vector, matrix
    own, spreads = np.zeros((cameras, 7)), np.tile(TYPICAL, (cameras, 1))
    for _ in range(8):
        prior = np.r_[spreads[free].ravel(), COMMON_SPREAD, SLOPE_SPREAD, SLOPE_SPREAD]
        posterior = matrix + np.diag(prior**-2)
        solution = np.linalg.solve(posterior, vector)
        own[free] = solution[: -COMMON - 2].reshape(-1, 7)
        spreads = _spreads(own)
    now = basis @ solution
    views.correction = now[:-COMMON].reshape(-1, 7)
    views.outline, views.body = now[-COMMON:-2], BODY + now[-2:]
    covariances, count = np.zeros((cameras, 7, 7)), int(free.sum())
    covariance = np.linalg.inv(posterior)[: 7 * count, : 7 * count]
    covariances[free] = np.einsum("cicj->cij", covariance.reshape(count, 7, count, 7))
    return Fit(own, covariances, shared[: len(middles)], middles)


def _slope_columns(views: Views) -> Floats:
    """(unknowns, 2) corrections that tip all cameras together about the x and the y axis."""
    centres = np.array([camera.position for camera in views.cameras])
    centres[:, :2] -= centres[:, :2].mean(axis=0)
    columns = np.zeros((2, len(centres), 7))
    for axis, column in zip(np.eye(3), columns, strict=False):
        column[:, TURN], column[:, SHIFT] = axis, np.cross(axis, centres)
    return np.vstack([columns.reshape(2, -1).T, np.zeros((COMMON, 2))])


def _spreads(correction: Floats) -> Floats:
    """Student's t as a reweighted normal: a part that has changed much may change more."""
    squares = (correction / TYPICAL) ** 2
    for part in (TURN, SHIFT):
        squares[:, part] = squares[:, part].mean(axis=1, keepdims=True)
    return TYPICAL * np.sqrt(0.1 + squares)


def _robust_people(
    views: Views, planes: Planes, shared: Ints, group: Ints
) -> tuple[Floats, Floats, Floats]:
    """For each box: its person's state, its edges' errors, and their weights under Student's t."""
    usable = views.usable[shared]
    weights = plain = usable / views.noise[shared] ** 2
    for _ in range(3):
        information = sum_by(group, views.information(planes, weights, shared), group.max() + 1)
        states = views.people(information)[0][group]
        errors = np.einsum("nek,nk->ne", planes.rows, states) + planes.constants
        squares = plain * errors**2
        scale = np.clip(3.5 * np.median(squares[usable]), 0.05, 2)
        weights = plain / scale / (0.8 + squares / scale / 5)
    return states, errors, weights


def _linearise(views: Views, shared: Ints, group: Ints) -> _Linearised:
    planes, count = views.planes(shared), len(shared)
    states, errors, weights = _robust_people(views, planes, shared, group)
    normals, centres = planes.normals, views.centres(shared)
    outward = normals[..., :2] / np.maximum(-planes.rows[..., 3:], 1e-9)
    touch = np.empty_like(normals)
    touch[..., :2] = states[:, None, :2] - outward * states[:, None, 3:]
    touch[..., 2] = (normals[..., 2] < 0) * states[:, None, 2]

    to_person, to_camera = np.zeros((count, 6, 4)), np.zeros((count, 6, 7 + COMMON))
    to_person[:, :4] = planes.rows
    to_camera[:, :4, TURN] = np.cross(normals, touch - centres[:, None])
    to_camera[:, :4, SHIFT] = -normals
    to_camera[:, :4, CLOCK] = -np.einsum("nek,nk->ne", normals[..., :2], views.velocity[shared])
    to_camera[:, :4, 7:-2] = planes.outline
    to_person[:, 4:, 2:], to_camera[:, 4:, -2:] = np.eye(2), -np.eye(2)

    # Errors in metres would shrink with the scene and drag it to a point. So an edge's error counts
    # relative to its range, and a size's relative to the mean height.
    arms = np.column_stack([states[:, :2], np.full(count, views.outline[0])]) - centres
    relative = errors[..., None] * (arms / np.sum(arms**2, axis=1, keepdims=True))[:, None]
    to_person[:, :4, :2] -= relative[..., :2]
    to_camera[:, :4, SHIFT] += relative
    to_camera[:, :4, 7] -= relative[..., 2]
    sizes = states[:, 2:] - views.body
    to_camera[:, 4:, -2] -= sizes / views.body[0]

    roots = np.sqrt(np.hstack([weights, BODY_SPREAD**-2 / np.bincount(group)[group, None]]))
    return _Linearised(
        np.hstack([errors, sizes]) * roots,
        to_person * roots[..., None],
        to_camera * roots[..., None],
        np.column_stack([states[:, :2], states[:, 2] / 2]),
    )


def _without_people(
    boxes: _Linearised, camera: Ints, group: Ints, cameras: int
) -> tuple[Floats, Floats]:
    """The Schur complement: normal equations for the corrections and the common unknowns."""
    count, width = int(group.max()) + 1, 7 + COMMON + 1
    sides = np.concatenate([boxes.to_camera, boxes.errors[..., None]], axis=-1)
    person = boxes.to_person.transpose(0, 2, 1)
    information = sum_by(group, person @ boxes.to_person, count) + 1e-4 * np.eye(4)
    whiten = np.linalg.inv(np.linalg.cholesky(information))
    order, starts = np.argsort(group), np.r_[0, np.cumsum(np.bincount(group))]
    links = (whiten[group] @ person @ sides)[order]
    coupling = bsr_array((links, camera[order], starts), shape=(4 * count, width * cameras))
    own = (sides[camera == index].reshape(-1, width) for index in range(cameras))
    blocks = np.array([rows.T @ rows for rows in own])
    matrix = bsr_array((blocks, np.arange(cameras), np.arange(cameras + 1))) - coupling.T @ coupling

    # So far each camera has its own copy of the common unknowns and of the errors' column.
    columns = np.tile(7 * (cameras - 1) + np.arange(width), (cameras, 1))
    columns[:, :7] = np.arange(7 * cameras).reshape(-1, 7)
    fold = csr_array((np.ones(columns.size), columns.ravel(), np.arange(columns.size + 1)))
    trust = min(1.0, INDEPENDENT * len(np.unique(camera)) / len(camera))
    folded = trust * (fold.T @ matrix @ fold).toarray()
    return folded[:-1, :-1], folded[:-1, -1]

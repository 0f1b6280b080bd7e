"""Find the turn, or the size of stream, that puts a camera's boxes on the bodies that others see.

Nobody knows which box is whose. So each pairing of a box with a body proposes a model, and the
models that most pairs agree on are fitted to those pairs again: RANSAC, then ICP.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats
from floortrack.tracker.engine.state import Testimony

PLACE_ERROR, SIZE_ERROR = 0.15, 0.2  # of a box against its body, as shares of the body's size
MOST_TURN = np.radians(60)
LEAST_STRETCH, MOST_SQUEEZE = 1.18, 1.9  # of a stream: along each axis, and one against the other
CANDIDATES = 96, 12, 6, 3, 2, 2, 1  # that are fitted in each round


class Alignment(NamedTuple):
    turn: Floats  # (3, 3) in the camera's frame: its rotation is the stated one times this
    stretch: Floats  # (2,) from the pixels of its boxes to those of its calibration


AS_STATED = Alignment(np.eye(3), np.ones(2))


class Fit(NamedTuple):
    alignment: Alignment
    matched: float  # boxes that lie on a body, each by how closely and by its news
    possible: float  # the same, if as many did as there are bodies in view
    objects: float  # that lie on a body in the mean instant, moving or not


class Pairs:
    """Each box of some instants with each body of the same instant.

    Directions are unit vectors in the camera's stated frame, and sizes are angles across a box's
    diagonal. There are p pairs, and k models at a time.
    """

    def __init__(self, camera: Camera, instants: Sequence[Testimony]) -> None:
        _, boxes, news, bodies = zip(*instants, strict=True)
        self._camera, self._boxes, self._bodies = camera, np.vstack(boxes), np.vstack(bodies)
        self._box_instant = np.arange(len(instants)).repeat(list(map(len, boxes)))
        self._body_instant = np.arange(len(instants)).repeat(list(map(len, bodies)))
        self._box, self._body = np.nonzero(self._box_instant[:, None] == self._body_instant)
        self._firsts = np.searchsorted(self._box, np.arange(len(self._boxes)))  # each box's pair
        self._news = np.concatenate(news)

        offsets, (height, width) = self._bodies[:, :3] - camera.position, self._bodies[:, 3:].T
        distance = np.linalg.norm(offsets, axis=1)
        down = np.abs(offsets[:, 2]) / distance
        sizes = np.hypot(height * np.sqrt(1 - down**2) + width * down, width) / distance
        self._bearings = (offsets @ camera.rotation / distance[:, None])[self._body]
        self._sizes = sizes[self._body]

    def __len__(self) -> int:
        return len(self._box)

    def fit(self, alignment: Alignment) -> Fit:
        closeness = self._closeness(alignment.turn[None], *self._aimed(alignment.stretch))
        turned = replace(self._camera, rotation=self._camera.rotation @ alignment.turn)
        in_view = np.bincount(self._body_instant, turned.sees(self._bodies[:, :3]))
        shares = np.minimum(in_view / np.bincount(self._box_instant), 1)
        possible = self._news @ shares[self._box_instant]
        matched, objects = self._weights(closeness).sum(), self._best(closeness).sum() / len(shares)
        return Fit(alignment, float(matched), float(possible), float(objects))

    def best_turn(self) -> Alignment:
        products, alike = self._aimed(AS_STATED.stretch)

        def fitted(weights: Floats) -> Floats:
            """Wahba's problem. Where the pairs leave it open, the least turn is taken."""
            u, _, v = np.linalg.svd((weights @ products).reshape(-1, 3, 3) + np.eye(3) / 100)
            u[:, :, 2] *= np.linalg.det(u @ v)[:, None]
            return u @ v

        near = products[:, ::4].sum(axis=1) > np.cos(MOST_TURN)
        turn = self._consensus(alike * near, fitted, lambda r: self._closeness(r, products, alike))
        return AS_STATED._replace(turn=turn)

    def best_stretch(self) -> Alignment:
        boxes = self._boxes[self._box]
        middles, extents = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        pixels = np.nan_to_num(self._camera.project(self._bodies[:, :3]))[self._body]
        spreads = -2 * (PLACE_ERROR * np.linalg.norm(extents, axis=1)) ** 2
        # A box that is stretched on to a body must take on its size.
        stretched = np.linalg.norm(extents * pixels / (np.abs(middles) + 1), axis=1)
        alike = _alike(stretched / abs(self._camera.matrix[1][1]), self._sizes)

        def fitted(weights: Floats) -> Floats:
            return np.maximum(weights @ (pixels * middles), 1) / (weights @ middles**2 + 1)

        def closeness(stretches: Floats) -> Floats:
            across, down = (middles[:, k] - pixels[:, k] / stretches[:, k, None] for k in (0, 1))
            return np.exp((across**2 + down**2) / spreads)

        stretch = self._consensus(alike * (pixels > 0).all(axis=1), fitted, closeness)
        plausible = (
            np.maximum(stretch, 1 / stretch).min() >= LEAST_STRETCH
            and stretch.max() / stretch.min() < MOST_SQUEEZE
            and np.mean(middles * stretch < self._camera.resolution) > 0.95
        )
        return AS_STATED._replace(stretch=stretch) if plausible else AS_STATED

    def _aimed(self, stretch: Floats) -> tuple[Floats, Floats]:
        """(p, 9) outer products of bodies' and boxes' directions, and (p,) likeness of sizes."""
        left, top, right, bottom = (self._boxes * np.tile(stretch, 2)).T
        u, v = (left + right) / 2, (top + bottom) / 2
        pixels = np.array([(u, v), (left, v), (right, v), (u, top), (u, bottom)]).swapaxes(1, 2)
        rays = np.nan_to_num(self._camera.rays(pixels)) @ self._camera.rotation
        sizes = np.linalg.norm(np.hstack([rays[1] - rays[2], rays[3] - rays[4]]), axis=1)
        products = self._bearings[:, :, None] * rays[0, self._box, None]
        return products.reshape(-1, 9), _alike(sizes[self._box], self._sizes)

    def _closeness(self, turns: Floats, products: Floats, alike: Floats) -> Floats:
        """(k, p) from 0 to 1, under each of (k, 3, 3) turns."""
        cosines = turns.reshape(-1, 9) @ products.T
        return alike * np.exp((cosines - 1) / (PLACE_ERROR * self._sizes) ** 2)

    def _best(self, closeness: Floats) -> Floats:
        """(k, boxes) of each to its nearest body."""
        return np.maximum.reduceat(closeness, self._firsts, axis=1)

    def _weights(self, closeness: Floats) -> Floats:
        """(k, p) with each box left only its nearest body, and weighed by its news."""
        nearest = closeness == self._best(closeness)[:, self._box]
        return closeness * nearest * self._news[self._box]

    def _consensus(
        self,
        promise: Floats,
        fitted: Callable[[Floats], Floats],
        closeness: Callable[[Floats], Floats],
    ) -> Floats:
        """The best model. `fitted` takes (k, p) weights of pairs to k models, and `closeness`
        takes those back to (k, p). The pairs of most `promise` propose the first."""
        proposers = np.argsort(-promise, kind="stable")[: CANDIDATES[0]]
        weights = (proposers[:, None] == np.arange(len(promise))).astype(float)
        for count in CANDIDATES[1:]:
            weights = self._weights(closeness(fitted(weights)))
            weights = weights[np.argsort(-weights.sum(axis=1), kind="stable")[:count]]
        return fitted(weights)[0]


def _alike(sizes: Floats, others: Floats) -> Floats:
    return np.exp(-(np.log((sizes + 1e-9) / others) ** 2) / (2 * SIZE_ERROR**2))

"""Boxes of people as planes, which is how they constrain both the people and the cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import (
    BODY,
    BODY_SPREAD,
    OUTLINE,
    dot,
    edges,
    outline_slopes,
    touching_rows,
)
from floortrack.calibration.solvers.people.footing import FLAT, likeliest_surfaces
from floortrack.common.arrays import Bools, Floats, Ints

EDGE_NOISE = np.array([0.06, 0.05, 0.06, 0.06])  # metres: left, top, right, bottom
PIXEL_NOISE = 1.5
VELOCITY_NOISE = 0.3  # m/s
CUT_OFF = 1e-3  # the weight of an edge on the image's border, where nothing else gives a range

# A correction is one row per camera: a world rotation vector and a shift.
TURN, SHIFT, POSE = slice(0, 3), slice(3, 6), 6


@dataclass(frozen=True)
class Sightings:
    """n boxes, sampled at instants when several cameras looked at nearly the same time."""

    camera: Ints  # (n,) index into the scene's cameras
    instant: Ints  # (n,)
    boxes: Floats  # (n, 4) left, top, right, bottom in pixels
    lag: Floats  # (n,) seconds by which the box was captured after its instant
    track: Ints  # (n,) a guess at who it is, within the instant; -1 for none
    velocity: Floats  # (n, 2) of that track, or zero
    tracklet: Ints  # (n,) the same for one person's boxes at other instants; -1 if not known

    @staticmethod
    def untracked(boxes: Floats, camera: int = 0, instant: Ints | int = 0) -> "Sightings":
        """Boxes of one camera, of people about whom nothing else is known."""
        count = len(boxes)
        return Sightings(
            camera=np.full(count, camera),
            instant=np.full(count, instant),
            boxes=boxes,
            lag=np.zeros(count),
            track=np.full(count, -1),
            velocity=np.zeros((count, 2)),
            tracklet=np.full(count, -1),
        )

    @staticmethod
    def join(parts: Sequence["Sightings"]) -> "Sightings":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(Sightings))
        return Sightings(*map(np.concatenate, columns))

    def where(self, chosen: Bools | Ints) -> "Sightings":
        return Sightings(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True)
class Planes:
    """The equations `rows @ (x, y, h, r) + constants = 0` of n boxes, in metres.

    Each person's z is that of their surface at x, y.
    """

    normals: Floats  # (n, 4, 3) world
    rows: Floats  # (n, 4, 4)
    constants: Floats  # (n, 4)
    outline: Floats  # (n, 4, OUTLINE) slopes of the constants with `Views.outline`

    def errors(self, states: Floats) -> Floats:
        """(n, 4) metres by which each edge clears a person in these states (n, 4)."""
        return dot(self.rows, states[:, None]) + self.constants


class Views:
    """Sightings as seen through cameras whose corrections and grouping are being worked out."""

    def __init__(
        self, cameras: Sequence[Camera], sightings: Sightings, ground: Ground = FLAT
    ) -> None:
        self.cameras, self.sightings, self.ground = cameras, sightings, ground
        self.correction = np.zeros((len(cameras), POSE))
        # Detectors differ in how they draw a box, which passes for a degree of error in a near
        # camera unless it is learnt. See `outline_slopes`.
        self.outline = np.zeros(OUTLINE)
        self.body = BODY.copy()  # the mean height and radius of its boxes
        self.of_camera = [np.flatnonzero(sightings.camera == c) for c in range(len(cameras))]
        count = len(sightings.camera)
        self._normals, self.pitch = np.zeros((count, 4, 3)), np.ones((count, 4))
        self._rays = np.zeros((count, 3))
        self.usable: Bools = np.zeros((count, 4), bool)
        for camera, own in zip(cameras, self.of_camera, strict=True):
            boxes = sightings.boxes[own]
            found = edges(camera, boxes)
            self._normals[own], self.pitch[own] = found.normals, found.pitch
            self.usable[own] = found.usable
            self._rays[own] = np.nan_to_num(camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2))
        self._centres = np.array([camera.position for camera in cameras])
        self.velocity = sightings.velocity.copy()
        self.surface = np.zeros(count, int)  # that each box's person stands on
        for index in range(len(cameras)):
            self.find_footing(index)
        tracks = sightings.track * (len(ground.surfaces) + 1) + self.surface
        keys = np.where(sightings.track < 0, -1 - np.arange(count), tracks)
        self.group: Ints = np.unique(keys * 2**24 + sightings.instant, return_inverse=True)[1]
        self.noise = np.broadcast_to(EDGE_NOISE, (count, 4))
        self.noise = self._noise_at_range()

    def centres(self, index: Ints | slice) -> Floats:
        """Where the cameras of these sightings stand, with their corrections."""
        return (self._centres + self.correction[:, SHIFT])[self.sightings.camera[index]]

    def rays(self, camera: int) -> Floats:
        """World directions to the middles of one camera's boxes."""
        turn = Rotation.from_rotvec(self.correction[camera, TURN]).as_matrix()
        return self._rays[self.of_camera[camera]] @ turn.T

    def planes(self, index: Ints | slice = slice(None)) -> Planes:
        normals = self._turned_normals(index)
        rows, outline = touching_rows(normals), outline_slopes(normals, self.velocity[index])
        offsets = -self.centres(index)
        walked = self.velocity[index] * self.sightings.lag[index, None]
        offsets[:, :2] += walked
        if not self.ground.flat:
            rows[..., :2] += normals[..., 2:] * self.slopes(index)[:, None]
            offsets[:, 2] += self.ground.heights(self.surface[index], walked)
        constants = dot(normals, offsets[:, None]) + outline @ self.outline
        return Planes(normals, rows, constants, outline)

    def slopes(self, index: Ints | slice) -> Floats:
        """(n, 2) the rise of the ground under these sightings, along x and y."""
        return self.ground.terrain.planes["slope"][self.surface[index]]

    def feet(self, index: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """What each box says without any ground, were its person of the usual height.

        That is the vector (n, 3) from the camera to their feet, and their radius (n,). For anyone
        else both are in proportion to their height.
        """
        normals = self._turned_normals(index)
        rows, outline = touching_rows(normals), outline_slopes(normals, self.velocity[index])
        constants = rows[..., 2:] @ self.body + outline @ self.outline
        rows = np.concatenate([normals, rows[..., 3:]], axis=-1)
        weighted = rows.mT * (np.where(self.usable[index], 1, CUT_OFF) / EDGE_NOISE**2)[:, None]
        prior = np.diag([1e-9, 1e-9, 1e-9, BODY_SPREAD[1] ** -2])
        solved = -dot(inverted(weighted @ rows + prior), dot(weighted, constants[:, None])[:, None])
        return solved[:, :3], self.body[1] + solved[:, 3]

    def find_footing(self, camera: int) -> None:
        """Put one camera's people on the surfaces that it alone suggests."""
        if not self.ground.flat and len(own := self.of_camera[camera]):
            origin = self.centres(own[:1])[0]
            self.surface[own] = likeliest_surfaces(self.ground, origin, self.feet(own)[0])

    def information(
        self, planes: Planes, weights: Floats, index: Ints | slice = slice(None)
    ) -> Floats:
        """Each box's normal equations (n, 4, 5) for its person: the matrix, then the vector."""
        sides = np.concatenate([planes.rows, -planes.constants[..., None]], axis=-1)
        information = (planes.rows * weights[..., None]).transpose(0, 2, 1) @ sides
        # A faint pull to the camera keeps a box with too few edges solvable.
        information[:, [0, 1], [0, 1]] += 1e-4
        information[:, :2, 4] += 1e-4 * self.centres(index)[:, :2]
        return information

    def people(self, information: Floats) -> tuple[Floats, Floats]:
        return locate(information, self.body)

    def _turned_normals(self, index: Ints | slice) -> Floats:
        if not self.correction.any():
            return self._normals[index]
        turns = Rotation.from_rotvec(-self.correction[:, TURN]).as_matrix()
        return self._normals[index] @ turns[self.sightings.camera[index]]

    def _noise_at_range(self) -> Floats:
        alone, _ = self.people(self.information(self.planes(), self.usable / self.noise**2))
        ranges = np.linalg.norm(alone[:, :2] - self.centres(slice(None))[:, :2], axis=1)
        focals = np.array([camera.matrix[0, 0] for camera in self.cameras])[self.sightings.camera]
        extra = np.hypot(PIXEL_NOISE * ranges / focals, VELOCITY_NOISE * self.sightings.lag)
        return np.hypot(EDGE_NOISE, extra[:, None])


def locate(information: Floats, body: Floats) -> tuple[Floats, Floats]:
    """People's states (m, 4) and covariances (m, 4, 4) from summed normal equations (m, 4, 5)."""
    precision = np.r_[0, 0, BODY_SPREAD**-2]
    covariances = inverted(information[..., :4] + np.diag(precision))
    vectors = information[..., 4] + precision * np.r_[0, 0, body]
    return dot(covariances, vectors[:, None]), covariances


def inverted(matrices: Floats) -> Floats:
    """Of small positive definite matrices (n, k, k). LAPACK would take them one by one."""
    swept = matrices.transpose(1, 2, 0).copy()
    for k in range(len(swept)):
        pivot, column = 1 / swept[k, k], swept[k].copy()
        swept -= column[:, None] * (scaled := column * pivot)
        swept[k] = swept[:, k] = scaled
        swept[k, k] = -pivot
    return np.negative(swept.transpose(2, 0, 1), order="C")


def sum_by(labels: Ints, values: Floats, count: int) -> Floats:
    """Sum the rows of `values` that share a label, giving `count` rows."""
    n = len(labels)
    adder = csr_array((np.ones(n), labels, np.arange(n + 1)), shape=(n, count)).T
    flat = values.reshape(n, int(np.prod(values.shape[1:])))
    return (adder @ flat).reshape(count, *values.shape[1:])


def on_the_same_spot(places: Floats, size: float, weights: Floats | None = None) -> Floats:
    """For each of (n, 2) places, the count or weight of all that lie in its square of floor."""
    cells = np.floor(places / size)
    _, spot = np.unique(cells[:, 0] + 1j * cells[:, 1], return_inverse=True)
    return np.bincount(spot, weights).astype(float)[spot]

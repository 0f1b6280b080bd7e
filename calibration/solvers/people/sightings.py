"""Boxes of people as planes, which is how they constrain both the people and the cameras.

Each edge of a box spans a plane with the camera's centre. An upright cylinder at (x, y) with
height h and radius r touches the plane with inward unit normal n through the centre c when

    nx x + ny y + min(nz, 0) h - hypot(nx, ny) r - n . c = 0
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Bools, Floats, Ints

BODY = np.array([1.72, 0.27])  # a person's height and radius, metres
BODY_SPREAD = np.array([0.12, 0.07])
EDGE_NOISE = np.array([0.06, 0.05, 0.06, 0.06])  # metres: left, top, right, bottom
PIXEL_NOISE = 1.5
VELOCITY_NOISE = 0.3  # m/s
BORDER = 3.0  # pixels within which an edge is the image's and not the person's

# A correction is one row per camera: a world rotation vector and a shift.
TURN, SHIFT, POSE = slice(0, 3), slice(3, 6), 6


@dataclass(frozen=True)
class Sightings:
    """n boxes, sampled at instants when several cameras looked at nearly the same time."""

    camera: Ints  # (n,) index into the scene's cameras
    instant: Ints  # (n,)
    boxes: Floats  # (n, 4) left, top, right, bottom in pixels
    lag: Floats  # (n,) seconds by which the box was captured after its instant
    track: Ints  # (n,) the tracker's guess at who it is, within the instant; -1 for none
    velocity: Floats  # (n, 2) of that track, or zero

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
        )

    @staticmethod
    def join(parts: Sequence["Sightings"]) -> "Sightings":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(Sightings))
        return Sightings(*map(np.concatenate, columns))

    def where(self, chosen: Bools) -> "Sightings":
        return Sightings(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True)
class Planes:
    """The equations `rows @ (x, y, h, r) + constants = 0` of n boxes, in metres."""

    normals: Floats  # (n, 4, 3) world
    rows: Floats  # (n, 4, 4)
    constants: Floats  # (n, 4)
    outline: Floats  # (n, 4, 2) slopes of the constants with `Views.outline`


class Views:
    """Sightings as seen through cameras whose corrections and grouping are being worked out."""

    def __init__(self, cameras: Sequence[Camera], sightings: Sightings) -> None:
        self.cameras, self.sightings = cameras, sightings
        self.correction = np.zeros((len(cameras), POSE))
        # Detectors differ in how they draw a box, which passes for a degree of error in a near
        # camera unless it is learnt: the feet's height, and roundness (cylinder 0, ellipsoid 1).
        self.outline = np.zeros(2)
        self.body = BODY.copy()  # the mean height and radius of its boxes
        self.of_camera = [np.flatnonzero(sightings.camera == c) for c in range(len(cameras))]
        count = len(sightings.camera)
        self._normals, self._rays = np.zeros((count, 4, 3)), np.zeros((count, 3))
        self.usable: Bools = np.zeros((count, 4), bool)
        for camera, own in zip(cameras, self.of_camera, strict=True):
            self._normals[own], self._rays[own], self.usable[own] = _edges(
                camera, sightings.boxes[own]
            )
        self._centres = np.array([camera.position for camera in cameras])
        keys = np.where(sightings.track < 0, -1 - np.arange(count), sightings.track)
        self.group: Ints = np.unique(keys * 2**24 + sightings.instant, return_inverse=True)[1]
        self.velocity = sightings.velocity.copy()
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
        camera = self.sightings.camera[index]
        turns = Rotation.from_rotvec(-self.correction[:, TURN]).as_matrix()
        normals = self._normals[index] @ turns[camera]
        nx, ny, nz = np.moveaxis(normals, -1, 0)
        offsets = -self.centres(index)
        offsets[:, :2] += self.velocity[index] * self.sightings.lag[index, None]
        rows = np.stack([nx, ny, np.minimum(nz, 0), -np.sqrt(nx * nx + ny * ny)], axis=-1)
        across, up = -rows[..., 3] * BODY[1], np.abs(nz) * BODY[0] / 2
        outline = np.stack([nz, across + up - np.sqrt(across * across + up * up)], axis=-1)
        constants = np.einsum("nek,nk->ne", normals, offsets) + outline @ self.outline
        return Planes(normals, rows, constants, outline)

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
        """States (m, 4) and covariances (m, 4, 4) from summed normal equations (m, 4, 5)."""
        precision = np.r_[0, 0, BODY_SPREAD**-2]
        covariances = np.linalg.inv(information[..., :4] + np.diag(precision))
        vectors = information[..., 4] + precision * np.r_[0, 0, self.body]
        return np.einsum("mij,mj->mi", covariances, vectors), covariances

    def _noise_at_range(self) -> Floats:
        alone, _ = self.people(self.information(self.planes(), self.usable / self.noise**2))
        ranges = np.linalg.norm(alone[:, :2] - self.centres(slice(None))[:, :2], axis=1)
        focals = np.array([camera.matrix[0, 0] for camera in self.cameras])[self.sightings.camera]
        extra = np.hypot(PIXEL_NOISE * ranges / focals, VELOCITY_NOISE * self.sightings.lag)
        return np.hypot(EDGE_NOISE, extra[:, None])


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


def _edges(camera: Camera, boxes: Floats) -> tuple[Floats, Floats, Bools]:
    """Inward normals (n, 4, 3), middle rays (n, 3), and which edges are the person's own.

    Distortion bends an edge, so its plane is the tangent at the edge's middle.
    """
    left, top, right, bottom = boxes.T
    u, v = (left + right) / 2, (top + bottom) / 2
    middles = np.stack([[left, v], [u, top], [right, v], [u, bottom]]).transpose(2, 0, 1)
    clockwise = np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])
    normals = np.cross(camera.rays(middles), camera.rays(middles + clockwise))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    inside = np.hstack([boxes[:, :2], camera.resolution - boxes[:, 2:]]) > BORDER
    rays = camera.rays(np.column_stack([u, v]))
    return np.nan_to_num(normals), np.nan_to_num(rays), inside & np.isfinite(normals[..., 0])

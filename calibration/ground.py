"""The ground: what can be stood on at each place, and what it hides. World frame, metres.

Surface 0 is the floor, z = 0, and the scene's `surfaces` follow in their order. Two surfaces lie
above one another only if there is headroom between them. Where there is not, only one is there: a
slope cuts an opening in a level, a level covers a lower one, and the floor gives way to any.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from floortrack.common.arrays import Bools, Floats, Ints, Record, Table
from floortrack.common.compiled import kernel, routine
from floortrack.common.polygons import encloses, union

FLOOR = 0
HEADROOM_M = 2.0
STEP_M = 0.35  # by which two surfaces may differ where they meet
LEVEL_SLOPE = 0.02  # a surface that is no steeper is a level, drained or roughly measured
_STRIDE_M, _MAX_STRIDES = 0.1, 100  # in which a walk is followed

PLANE = np.dtype(
    [
        ("slope", "f8", 2),  # z = slope . (x, y) + offset
        ("offset", "f8"),
        ("bounds", "f8", 4),  # least x and y, greatest x and y
        ("first", "i8"),  # its outline is first:last of the edges
        ("last", "i8"),
        ("rank", "i8"),  # of two without headroom, the greater rank is there, or else the higher
        ("open", "?"),  # there is no floor above it
    ],
    align=True,
)


@dataclass(frozen=True)
class Surface:
    uid: str
    name: str
    points: tuple[tuple[float, float, float], ...]  # planar polygon, closed implicitly

    @cached_property
    def plane(self) -> Floats:
        """(3,) a, b, c of the z = a x + b y + c that fits its points best."""
        points = np.array(self.points, float)
        middle = points.mean(axis=0)
        slope = np.linalg.lstsq((points - middle)[:, :2], points[:, 2] - middle[2])[0]
        return np.append(slope, middle[2] - slope @ middle[:2])

    @property
    def sloped(self) -> bool:
        return math.hypot(*self.plane[:2]) > LEVEL_SLOPE


class Terrain(NamedTuple):
    """The ground as compiled code takes it."""

    planes: Table  # PLANE, by surface number
    edges: Floats


class Ground:
    def __init__(self, surfaces: Sequence[Surface] = (), lowest_camera: float = math.inf) -> None:
        """What lies under the floor is a pit, or a basement if some camera is down there too."""
        self.surfaces, self.flat = tuple(surfaces), not surfaces
        outlines = [union([tuple(point[:2] for point in one.points)]) for one in surfaces]
        planes, ends = np.zeros(len(surfaces) + 1, PLANE), np.cumsum([0, *map(len, outlines)])
        planes["bounds"][FLOOR] = -math.inf, -math.inf, math.inf, math.inf
        for k, (surface, edges) in enumerate(zip(surfaces, outlines, strict=True)):
            bounds = *edges[:, :2].min(axis=0), *edges[:, :2].max(axis=0)
            plane, rank = surface.plane, 1 + surface.sloped
            planes[k + 1] = plane[:2], plane[2], bounds, *ends[k : k + 2], rank, lowest_camera > 0
        self.terrain = Terrain(planes, np.vstack([np.empty((0, 4)), *outlines]))

    def heights(self, surfaces: ArrayLike, xy: ArrayLike) -> Floats:
        """The z (...) of surfaces (...) at places (..., 2), as if each went on for ever."""
        planes = self.terrain.planes[np.asarray(surfaces)]
        return np.sum(planes["slope"] * np.asarray(xy, float), axis=-1) + planes["offset"]

    def under(self, points: ArrayLike) -> Ints:
        """For points (..., 3), the surfaces (...) that are there and nearest in height."""
        points = np.asarray(points, float)
        return _under(self.terrain, _rows(points)).reshape(points.shape[:-1])

    def follow(self, surface: int, path: ArrayLike) -> Ints:
        """The surfaces (n,) along a path (n, 2) that begins on this one."""
        return _follow(self.terrain, surface, np.array(path, float, order="C"))

    def cast(self, origin: ArrayLike, rays: ArrayLike) -> tuple[Floats, Ints]:
        """Where rays (..., 3) from a point first meet the ground, and on which surfaces (...).

        NaN and -1 for those that never do, or that meet it from below.
        """
        origin, rays = np.array(origin, float), np.asarray(rays, float)
        lengths, surfaces = _cast(self.terrain, origin, _rows(rays), math.inf)
        lengths, surfaces = lengths.reshape(rays.shape[:-1]), surfaces.reshape(rays.shape[:-1])
        seen = (surfaces >= 0) & (self.heights(surfaces, origin[:2]) < origin[2])
        points = origin + np.where(seen, lengths, np.nan)[..., None] * rays
        return points, np.where(seen, surfaces, -1)

    def hides(self, origin: ArrayLike, points: ArrayLike) -> Bools:
        """Whether some surface lies between a camera's position and each of points (..., 3)."""
        origin = np.array(origin, float)
        rays = np.asarray(points, float) - origin
        return _cast(self.terrain, origin, _rows(rays), 1 - 1e-6)[1].reshape(rays.shape[:-1]) >= 0


def _rows(vectors: Floats) -> Floats:
    return np.array(vectors.reshape(-1, 3), order="C")


@routine
def height_of(plane: Record, x: float, y: float) -> float:
    return plane.slope[0] * x + plane.slope[1] * y + plane.offset


@routine
def _spans(terrain: Terrain, s: int, x: float, y: float) -> bool:
    plane = terrain.planes[s]
    if not (plane.bounds[0] <= x <= plane.bounds[2] and plane.bounds[1] <= y <= plane.bounds[3]):
        return False
    return s == FLOOR or encloses(terrain.edges[plane.first : plane.last], x, y)


@routine
def is_there(terrain: Terrain, s: int, x: float, y: float) -> bool:
    """Whether surface s spans a place, and no other takes its room."""
    if not _spans(terrain, s, x, y):
        return False
    z, rank = height_of(terrain.planes[s], x, y), terrain.planes[s].rank
    for k in range(1, len(terrain.planes)):
        other = terrain.planes[k]
        above = height_of(other, x, y) - z
        crowds = abs(above) < HEADROOM_M or (s == FLOOR and above < 0 and other.open)
        prevails = other.rank > rank or (other.rank == rank and above > 0)
        if k != s and crowds and prevails and _spans(terrain, k, x, y):
            return False
    return True


@routine
def nearest_surface(terrain: Terrain, x: float, y: float, z: float) -> tuple[int, float]:
    """The surface at a place that is nearest to z, and by how much it differs."""
    nearest, least = FLOOR, math.inf
    for s in range(len(terrain.planes)):
        apart = abs(height_of(terrain.planes[s], x, y) - z)
        if apart < least and is_there(terrain, s, x, y):
            nearest, least = s, apart
    return nearest, least


@routine
def walk(terrain: Terrain, s: int, x: float, y: float, to_x: float, to_y: float) -> int:
    """The surface on which a straight walk from surface s ends.

    It passes to another where they meet. Past any other edge it keeps its own: nobody falls.
    """
    strides = int(min(math.hypot(to_x - x, to_y - y) / _STRIDE_M, _MAX_STRIDES)) + 1
    for stride in range(1, strides + 1):
        u, v = x + (to_x - x) * stride / strides, y + (to_y - y) * stride / strides
        if not is_there(terrain, s, u, v):
            other, apart = nearest_surface(terrain, u, v, height_of(terrain.planes[s], u, v))
            s = other if apart < STEP_M else s
    return s


@routine
def length_to(plane: Record, at: Floats, x: float, y: float, z: float) -> float:
    """How many times the vector x, y, z leads from the point `at` to a surface's plane."""
    return (height_of(plane, at[0], at[1]) - at[2]) / (z - plane.slope[0] * x - plane.slope[1] * y)


@routine
def first_hit(
    terrain: Terrain, at: Floats, x: float, y: float, z: float, limit: float
) -> tuple[float, int]:
    """The `length_to` the first surface within `limit`, from either side, and its number or -1."""
    first = -1
    for s in range(len(terrain.planes)):
        length = length_to(terrain.planes[s], at, x, y, z)
        if 0 < length < limit and is_there(terrain, s, at[0] + length * x, at[1] + length * y):
            limit, first = length, s
    return limit, first


@kernel
def _under(terrain: Terrain, points: Floats) -> Ints:
    surfaces = np.empty(len(points), np.int64)
    for i in range(len(points)):
        surfaces[i] = nearest_surface(terrain, points[i, 0], points[i, 1], points[i, 2])[0]
    return surfaces


@kernel
def _follow(terrain: Terrain, s: int, path: Floats) -> Ints:
    surfaces = np.empty(len(path), np.int64)
    for i in range(len(path)):
        last = max(i - 1, 0)
        surfaces[i] = s = walk(terrain, s, path[last, 0], path[last, 1], path[i, 0], path[i, 1])
    return surfaces


@kernel
def _cast(terrain: Terrain, at: Floats, rays: Floats, limit: float) -> tuple[Floats, Ints]:
    lengths, surfaces = np.empty(len(rays), np.float64), np.empty(len(rays), np.int64)
    for i in range(len(rays)):
        lengths[i], surfaces[i] = first_hit(terrain, at, rays[i, 0], rays[i, 1], rays[i, 2], limit)
    return lengths, surfaces

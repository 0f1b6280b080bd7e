"""Which tracks are in which regions, and which moves cross which wires. World x, y in metres."""

from collections.abc import Sequence

import numpy as np
import shapely

from floortrack.calibration.cuboids import footprints
from floortrack.calibration.levels import Levels
from floortrack.calibration.scene.model import Point, Region, Tripwire
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.tracker.tracks import Tracks

MARGIN = 0.4  # metres from a boundary at which a track is clearly on one side of it
LOOK_AHEAD_S = 1.0  # for which a vanished track is taken to keep its course


class AreaShape:
    """The floor outside which the engine shows no track."""

    def __init__(self, area: Sequence[Point]) -> None:
        self._grown = shapely.make_valid(shapely.Polygon(area)).buffer(MARGIN) if area else None

    def is_leaving(self, position: Sequence[float], velocity: Sequence[float]) -> bool:
        """Whether this course soon leads clear of the area."""
        x, y = (position[axis] + LOOK_AHEAD_S * velocity[axis] for axis in (0, 1))
        return self._grown is not None and not shapely.contains_xy(self._grown, x, y)


class RegionShapes:
    def __init__(self, regions: Sequence[Region], levels: Levels) -> None:
        self._levels, self._surfaces = levels, _surfaces_of(regions, levels)
        # Outlines drawn by hand sometimes cross themselves.
        floors = np.array([shapely.make_valid(shapely.Polygon(r.points)) for r in regions], object)
        buffers = np.array([region.buffer_size * region.volumetric for region in regions], float)
        self._volumetric = np.array([region.volumetric for region in regions], bool)
        self._heights = np.array([region.height for region in regions], float)
        self._floors = {grow: _grown(floors, grow) for grow in (-MARGIN, 0, MARGIN)}
        self._volumes = {grow: _grown(floors, buffers + grow) for grow in self._floors}
        self._bounds = shapely.bounds(self._volumes[MARGIN])

    def locate(self, tracks: Tracks) -> tuple[Ints, Ints, Bools, Bools]:
        """Pairs of a track's row and a region: whether it is inside, and whether near the edge.

        Pairs that are left out are neither.
        """
        xy = tracks.positions[:, :2]
        reach = np.hypot(tracks.sizes[:, :1], tracks.sizes[:, 1:2]) / 2
        rows, zones = _overlaps(np.hstack([xy - reach, xy + reach]), self._bounds)
        x, y = xy[rows].T
        within = {grow: shapely.contains_xy(f[zones], x, y) for grow, f in self._floors.items()}
        solid = np.flatnonzero(self._volumetric[zones])
        if len(solid):
            corners = footprints(tracks.positions, tracks.sizes, tracks.headings)
            boxes = shapely.polygons(corners[rows[solid]])
            base = self._levels.ground.heights(self._surfaces[zones[solid]], xy[rows[solid]])
            above = tracks.positions[rows[solid], 2] - base - self._heights[zones[solid]]
            for grow, volumes in self._volumes.items():
                touches = shapely.intersects(volumes[zones[solid]], boxes)
                within[grow][solid] |= touches & (above <= grow)
        if not self._levels.ground.flat:
            asked = self._surfaces[zones], tracks.positions[rows]
            held = np.array([self._levels.hold(*asked, uphill) for uphill in (0, -MARGIN, MARGIN)])
            within[0] &= held[0]
            within[MARGIN] &= held.any(axis=0)
            within[-MARGIN] &= held.all(axis=0)
        return rows, zones, within[0], within[MARGIN] & ~within[-MARGIN]


class WireShapes:
    def __init__(self, wires: Sequence[Tripwire], levels: Levels) -> None:
        self._levels, self._surfaces = levels, _surfaces_of(wires, levels)
        lines = np.array([shapely.LineString(wire.points) for wire in wires], object)
        self._bands = _grown(lines, MARGIN)
        self._band_bounds = shapely.bounds(self._bands)
        points, owners = shapely.get_coordinates(lines, return_index=True)
        joined = owners[:-1] == owners[1:]
        self._a, self._b, self._owners = points[:-1][joined], points[1:][joined], owners[1:][joined]

    def near(self, xy: Floats) -> tuple[Ints, Ints]:
        """Pairs of a row of `xy` (n, 2) and a wire that is within the margin of it."""
        rows, wires = _overlaps(_span(xy, xy), self._band_bounds)
        close = shapely.contains_xy(self._bands[wires], *xy[rows].T)
        return rows[close], wires[close]

    def crossings(self, before: Floats, after: Floats) -> tuple[Ints, Ints, Ints]:
        """Row, wire and direction for each wire segment cut by the moves (n, 3) to (n, 3).

        The direction is 1 from left to right, looking along the wire. A point on a line is to
        its right, so stopping on a wire or passing through a corner makes one crossing, not two.
        """
        rows, segments = _overlaps(_span(before[:, :2], after[:, :2]), _span(self._a, self._b))
        p, q, a, b = before[rows, :2], after[rows, :2], self._a[segments], self._b[segments]
        direction = _left_of(a, b, p).astype(np.int64) - _left_of(a, b, q)
        cuts = (direction != 0) & (_left_of(p, q, a) != _left_of(p, q, b))
        if cuts.any():
            start, end = (_cross(b - a, side - a)[cuts, None] for side in (p, q))
            met = before[rows[cuts]] + (after - before)[rows[cuts]] * start / (start - end)
            cuts[cuts] = self._levels.hold(self._surfaces[self._owners[segments[cuts]]], met)
        return rows[cuts], self._owners[segments[cuts]], direction[cuts]


def runs_against(wire: Tripwire, other: Tripwire) -> bool:
    """Whether most of a wire points against the nearest part of the other, even if it has moved."""
    ours, theirs = (np.array(each.points, float) for each in (wire, other))
    middles = shapely.points((ours[:-1] + ours[1:]) / 2)
    segments = shapely.linestrings(np.stack([theirs[:-1], theirs[1:]], axis=1))
    nearest = shapely.distance(middles[:, None], segments).argmin(axis=1)
    along = np.diff(theirs, axis=0)[nearest]
    return bool((np.diff(ours, axis=0) * along).sum() < 0)


def _surfaces_of(zones: Sequence[Region | Tripwire], levels: Levels) -> Ints:
    return np.array([levels.surface(zone.level) for zone in zones], np.int64)


def _grown(shapes: np.ndarray, by: float | Floats) -> np.ndarray:
    grown = shapely.buffer(shapes, by)
    shapely.prepare(grown)
    return grown


def _span(p: Floats, q: Floats) -> Floats:
    return np.hstack([np.minimum(p, q), np.maximum(p, q)])


def _overlaps(a: Floats, b: Floats) -> tuple[Ints, Ints]:
    """Index pairs of the rectangles that meet, each given as min x, min y, max x, max y."""
    x0, y0, x1, y1 = np.ascontiguousarray(a.T)
    meet = (x0 <= b[:, 2:3]) & (x1 >= b[:, 0:1]) & (y0 <= b[:, 3:4]) & (y1 >= b[:, 1:2])
    in_b, in_a = np.divmod(np.flatnonzero(meet), len(a))
    return in_a, in_b


def _left_of(a: Floats, b: Floats, p: Floats) -> Bools:
    return _cross(b - a, p - a) > 0


def _cross(u: Floats, v: Floats) -> Floats:
    return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]

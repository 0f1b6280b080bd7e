"""Levels: the storeys into which a scene's surfaces fall, for zones, the page and the history.

The floor is one. Each other surface, the largest first, joins the first level that is within
headroom of it, or else begins one. A slope does so with each of its ends.
"""

import math
from typing import NamedTuple

import numpy as np

from floortrack.calibration.ground import (
    FLOOR,
    HEADROOM_M,
    STEP_M,
    Ground,
    Surface,
    Terrain,
    height_of,
    is_there,
)
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import kernel
from floortrack.common.errors import InputError

OVERSHOOT_M = 2.0  # by which a track may be placed past the edge of what it stands on


class Level(NamedTuple):
    uid: str  # of the surface that began it; empty for the floor
    name: str
    height: float


class Levels:
    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.all = [Level("", "Floor", 0.0)]
        self._numbers = {surface.uid: s for s, surface in enumerate(ground.surfaces, 1)}
        self._ends = np.zeros((len(ground.surfaces) + 1, 2), np.int64)  # the lower and upper level
        for surface in sorted(ground.surfaces, key=lambda one: (one.sloped, -_area(one))):
            z = [corner[2] for corner in surface.points]
            ends = (min(z), max(z)) if surface.sloped else (sum(z) / len(z),)
            self._ends[self._numbers[surface.uid]] = [self._join(surface, end) for end in ends]
        self._ceilings = np.array([level.height + HEADROOM_M for level in self.all])
        self._uids = np.array([level.uid for level in self.all], object)

    def surface(self, uid: str | None) -> int:
        """The number of the surface that a zone names as its `level`."""
        if uid and uid not in self._numbers:
            raise InputError(
                f"its level {uid!r:.80} is no surface's uid: leave it out for the floor, or give "
                f"one of {', '.join(map(repr, list(self._numbers)[:20]))}"
            )
        return self._numbers[uid] if uid else FLOOR

    def reached_by(self, surface: int) -> list[str]:
        """The uid of a surface's level, or those of the two that it joins."""
        return list(dict.fromkeys(self._uids[self._ends[surface]]))

    def of(self, points: Floats) -> list[str]:
        """The uid of the level of each of points (n, 3), which may be in the air above it."""
        if len(self.all) == 1:
            return [""] * len(points)
        return self._uids[self._level(*self._footing(points))].tolist()

    def hold(self, surfaces: Ints, points: Floats, uphill_m: float = 0.0) -> Bools:
        """Whether each of points (n, 3) is on the level of a zone on each of surfaces (n,).

        A zone on a slope between two levels has only that slope. `uphill_m` asks about a place so
        much further up whatever slope a point is on.
        """
        if self.ground.flat:
            return np.ones(len(points), bool)
        footing, z = self._footing(points)
        own = self.ground.heights(surfaces, points[:, :2])
        moved = z + uphill_m * np.hypot(*self.ground.terrain.planes["slope"][footing].T)
        lower, upper = self._ends[surfaces].T
        shared = (self._level(footing, moved) == lower) & (abs(moved - own) < HEADROOM_M)
        return np.where(lower == upper, shared, abs(z - own) < STEP_M)

    def draped(self, points: Floats) -> Floats:
        """Points (n, 3) of a level, put on whatever ramp or platform takes its place there."""
        if self.ground.flat:
            return points
        z = self.ground.heights(self.ground.under(points), points[:, :2])
        return np.c_[points[:, :2], np.where(abs(z - points[:, 2]) < HEADROOM_M, z, points[:, 2])]

    def hide(self, camera: Floats, points: Floats) -> Bools:
        """Whether each of points (..., 3) is behind some level, from a camera's position."""
        if self.ground.flat:
            return np.zeros(points.shape[:-1], bool)
        return self.ground.hides(camera, points)

    def _footing(self, points: Floats) -> tuple[Ints, Floats]:
        """The surface that each is on or over, and its height there."""
        surfaces = _footing(self.ground.terrain, np.array(points, float, order="C"))
        return surfaces, self.ground.heights(surfaces, points[:, :2])

    def _level(self, surfaces: Ints, z: Floats) -> Ints:
        """A slope is of its lower level until there is headroom under it."""
        lower, upper = self._ends[surfaces].T
        return np.where(z < self._ceilings[lower], lower, upper)

    def _join(self, surface: Surface, z: float) -> int:
        for k, level in enumerate(self.all):
            if abs(z - level.height) < HEADROOM_M or level.uid == surface.uid:
                return k
        self.all.append(Level(surface.uid, surface.name, z))
        return len(self.all) - 1


FLAT = Levels(Ground())


def warm_up() -> None:
    """Load the kernels that only scenes with surfaces use."""
    levels, at = (
        Levels(Ground([Surface("a", "a", ((0, 0, 3), (1, 0, 3), (0, 1, 3)))])),
        np.ones((1, 3)),
    )
    levels.hold(np.zeros(1, np.int64), levels.draped(at))
    levels.hide(np.zeros(3), at)


def _area(surface: Surface) -> float:
    x, y, _ = np.subtract(surface.points, surface.points[0]).T
    return round(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, 2)


@kernel
def _footing(terrain: Terrain, points: Floats) -> Ints:
    """What a point stands on; else an edge that it is just past; else what is next under it."""
    surfaces = np.empty(len(points), np.int64)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        surfaces[i], least = FLOOR, math.inf
        for s in range(len(terrain.planes)):
            over, box = z - height_of(terrain.planes[s], x, y), terrain.planes[s].bounds
            past = max(box[0] - x, box[1] - y, x - box[2], y - box[3])
            if is_there(terrain, s, x, y):
                doubt = abs(over) if over > -STEP_M else 1e6 - over
            else:
                doubt = (
                    STEP_M + abs(over) if abs(over) < STEP_M and past < OVERSHOOT_M else math.inf
                )
            if doubt < least:
                surfaces[i], least = s, doubt
    return surfaces

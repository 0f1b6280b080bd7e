"""Which surface a person stands on. World frame, metres."""

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import STEP_M, Ground
from floortrack.calibration.solvers.people.body import BODY
from floortrack.common.arrays import Bools, Floats, Ints

FLAT = Ground()
LIKELIER = 0.15  # in the log of a height, for someone to stand on a surface that hides their feet


def on_ground(ground: Ground, surfaces: Ints, places: Floats) -> Floats:
    """(n, 3) from places (n, 2) on these surfaces (n,)."""
    return np.column_stack([places, ground.heights(surfaces, places)])


def levels_at(ground: Ground, places: Floats) -> tuple[Ints, Floats]:
    """The surfaces (levels, n) that are there at places (n, 2), from the lowest up, and their z.

    -1 and NaN where a place has fewer.
    """
    numbers = np.arange(len(ground.surfaces) + 1)
    heights = ground.heights(numbers[:, None], places)
    for number, bounds in enumerate(ground.terrain.planes["bounds"] if ground.surfaces else ()):
        there = np.all((places >= bounds[:2]) & (places <= bounds[2:]), axis=1)
        there[there] = ground.under(np.column_stack([places, heights[number]])[there]) == number
        heights[number, ~there] = np.nan
    order = np.argsort(heights, axis=0)[: np.isfinite(heights).sum(axis=0).max(initial=1)]
    heights = np.take_along_axis(heights, order, axis=0)
    return np.where(np.isnan(heights), -1, order), heights


def in_sight(camera: Camera, ground: Ground, points: Floats) -> Bools:
    """Whether points (..., 3) are in a camera's image, and behind no surface."""
    framed = camera.sees(points)
    return framed if ground.flat else framed & ~ground.hides(camera.position, points)


def reaches(ground: Ground, surfaces: Ints | int, origin: Floats, rays: Floats) -> Floats:
    """How many times rays (n, 3) lead from a point down to these surfaces' planes, or NaN."""
    clearance = origin[2] - ground.heights(surfaces, origin[:2])
    descent = clearance - (
        origin[2] + rays[:, 2] - ground.heights(surfaces, (origin + rays)[:, :2])
    )
    return clearance / np.where((clearance > 0) & (descent > 0), descent, np.nan)


def cast_on(ground: Ground, surfaces: Ints | int, camera: Camera, pixels: Floats) -> Floats:
    """(n, 3) where the rays of pixels (n, 2) meet these surfaces' planes, or NaN."""
    rays = camera.rays(pixels)
    return camera.position + rays * reaches(ground, surfaces, camera.position, rays)[:, None]


def likeliest_surfaces(ground: Ground, origin: Floats, feet: Floats) -> Ints:
    """For one camera's boxes, by `feet` (n, 3): see `Views.feet`.

    It is the surface that the camera sees there. But feet at a level's edge are easily seen against
    what lies beyond, so another is taken if it gives a clearly likelier height and the head shows.
    """
    seen, near = ground.cast(origin, feet)[1], ground.under(origin + feet)
    sizes = [reaches(ground, surfaces, origin, feet) for surfaces in (seen, near)]
    odd_seen, odd_near = np.nan_to_num(np.abs(np.log(sizes)), nan=np.inf)
    heads = origin + np.nan_to_num(sizes[1])[:, None] * (feet + np.array([0, 0, BODY[0]]))
    likelier = (odd_near + LIKELIER < odd_seen) & ~ground.hides(origin, heads)
    return np.where((seen < 0) | likelier, near, seen)


def stepped_on(ground: Ground, surfaces: Ints, places: Floats) -> Ints:
    """Those who are just past their surface's edge pass to one that meets it there."""
    feet = on_ground(ground, surfaces, places)
    there = ground.under(feet)
    return np.where(np.abs(ground.heights(there, places) - feet[:, 2]) < STEP_M, there, surfaces)

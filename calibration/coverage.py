"""How many cameras see a person at each place on the floor, and how well they place them."""

from dataclasses import dataclass

import numpy as np
import shapely

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.body import BODY, outline_points
from floortrack.calibration.solvers.people.sightings import Sightings, Views, sum_by
from floortrack.common.arrays import Bools, Floats, Ints

CELLS = 150  # along the floor's longer side
SMALLEST_BOX = 30  # pixels, on its longer side, for a person to count as seen
FARTHEST = 25.0  # metres from a camera, where the scene does not say where its floor ends


@dataclass(frozen=True)
class Coverage:
    """Arrays are (rows of y, columns of x)."""

    extent: tuple[float, float, float, float]  # x from, x to, y from, y to
    floor: Bools
    views: Ints
    errors: Floats  # RMS metres from one frame's boxes; NaN where nobody is seen
    cell_area: float  # square metres
    idle: list[str]  # the cameras that see nobody on this floor


def floor_outline(scene: Scene) -> shapely.Geometry:
    """The tracked area, or else the hull of the cameras and of the nearer floor that they see."""
    if scene.area:
        return shapely.Polygon(scene.area)
    points = [camera.position[None, :2] for camera in scene.cameras]
    for camera in scene.cameras:
        steps = np.linspace(0, 1, 41)
        pixels = np.stack(np.meshgrid(steps, steps), axis=-1) * camera.resolution
        seen = camera.floor_points(pixels).reshape(-1, 2)
        reach = min(max(4 * camera.position[2], 10), max(FARTHEST, 2 * camera.position[2]))
        points.append(seen[np.linalg.norm(seen - camera.position[:2], axis=1) < reach])
    return shapely.multipoints(np.concatenate(points)).convex_hull.buffer(0.5)


def floor_coverage(scene: Scene) -> Coverage:
    """Walls and shelves are unknown, so this is the best case."""
    outline = floor_outline(scene)
    x0, y0, x1, y1 = outline.bounds
    cell = max(x1 - x0, y1 - y0) / CELLS
    xs, ys = (cell * (np.arange(np.ceil(span / cell)) + 0.5) for span in (x1 - x0, y1 - y0))
    x, y = np.meshgrid(x0 + xs, y0 + ys)
    places = np.column_stack([x.ravel(), y.ravel()])
    sightings = Sightings.join([_sightings(i, c, places) for i, c in enumerate(scene.cameras)])
    views = Views(scene.cameras, sightings)
    each = views.information(views.planes(), views.usable / views.noise**2)
    counts = np.bincount(sightings.instant, minlength=len(places))
    _, covariances = views.people(sum_by(sightings.instant, each, len(places))[counts > 0])
    errors = np.full(len(places), np.nan)
    errors[counts > 0] = np.sqrt(covariances[:, 0, 0] + covariances[:, 1, 1])
    return Coverage(
        (x0, x0 + cell * len(xs), y0, y0 + cell * len(ys)),
        shapely.contains_xy(outline, x, y),
        counts.reshape(x.shape),
        errors.reshape(x.shape),
        cell**2,
        [c.uid for c, own in zip(scene.cameras, views.of_camera, strict=True) if not len(own)],
    )


def person_boxes(camera: Camera, places: Floats) -> Floats:
    """(n, 4) unclipped boxes of a person of usual size standing at (n, 2) places."""
    pixels = camera.project(outline_points(places))
    return np.hstack([pixels.min(axis=1), pixels.max(axis=1)])


def _sightings(index: int, camera: Camera, places: Floats) -> Sightings:
    """A person on every place whose middle the camera sees; a place counts as an instant."""
    seen = np.flatnonzero(camera.sees(np.column_stack([places, [BODY[0] / 2] * len(places)])))
    boxes = person_boxes(camera, places[seen])
    large = np.max(boxes[:, 2:] - boxes[:, :2], axis=1) >= SMALLEST_BOX
    boxes = np.clip(boxes[large], 0, np.tile(camera.resolution, 2))
    return Sightings.untracked(boxes, index, seen[large])

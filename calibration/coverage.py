"""How many cameras see a person at each place on the floor, and how well they place them."""

from dataclasses import dataclass

import numpy as np
import shapely

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.body import BODY, outline_points
from floortrack.calibration.solvers.people.footing import in_sight, levels_at
from floortrack.calibration.solvers.people.sightings import Sightings, Views, sum_by
from floortrack.common.arrays import Bools, Floats, Ints

CELLS = 150  # along the floor's longer side
SMALLEST_BOX = 30  # pixels, on its longer side, for a person to count as seen
FARTHEST = 25.0  # metres from a camera, where the scene does not say where its floor ends


@dataclass(frozen=True)
class Coverage:
    """Arrays are (levels, rows of y, columns of x). Level 0 is the lowest ground at each place."""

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
        seen = scene.ground.cast(camera.position, camera.rays(pixels))[0].reshape(-1, 3)
        drops = camera.position[2] - seen[:, 2]
        reach = np.minimum(np.maximum(4 * drops, 10), np.maximum(FARTHEST, 2 * drops))
        points.append(seen[np.linalg.norm((seen - camera.position)[:, :2], axis=1) < reach, :2])
    return shapely.multipoints(np.concatenate(points)).convex_hull.buffer(0.5)


def floor_coverage(scene: Scene) -> Coverage:
    """Walls and shelves are unknown, so this is the best case."""
    outline = floor_outline(scene)
    x0, y0, x1, y1 = outline.bounds
    cell = max(x1 - x0, y1 - y0) / CELLS
    xs, ys = (cell * (np.arange(np.ceil(span / cell)) + 0.5) for span in (x1 - x0, y1 - y0))
    x, y = np.meshgrid(x0 + xs, y0 + ys)
    places = np.column_stack([x.ravel(), y.ravel()])
    surfaces, heights = levels_at(scene.ground, places)
    feet = np.column_stack([np.tile(places, (len(heights), 1)), heights.ravel()])
    sightings = Sightings.join(
        [
            _sightings(index, camera, scene.ground, feet)
            for index, camera in enumerate(scene.cameras)
        ]
    )
    views = Views(scene.cameras, sightings, scene.ground)
    views.surface = surfaces.ravel()[sightings.instant]
    each = views.information(views.planes(), views.usable / views.noise**2)
    counts, shape = np.bincount(sightings.instant, minlength=len(feet)), (len(heights), *x.shape)
    _, covariances = views.people(sum_by(sightings.instant, each, len(feet))[counts > 0])
    errors = np.full(len(feet), np.nan)
    errors[counts > 0] = np.sqrt(covariances[:, 0, 0] + covariances[:, 1, 1])
    return Coverage(
        (x0, x0 + cell * len(xs), y0, y0 + cell * len(ys)),
        shapely.contains_xy(outline, x, y) & (surfaces >= 0).reshape(shape),
        counts.reshape(shape),
        errors.reshape(shape),
        cell**2,
        [c.uid for c, own in zip(scene.cameras, views.of_camera, strict=True) if not len(own)],
    )


def person_boxes(camera: Camera, places: Floats) -> Floats:
    """(n, 4) unclipped boxes of a person of usual size standing at (n, 2 or 3) places."""
    pixels = camera.project(outline_points(np.pad(places, ((0, 0), (0, 3 - places.shape[1])))))
    return np.hstack([pixels.min(axis=1), pixels.max(axis=1)])


def _sightings(index: int, camera: Camera, ground: Ground, places: Floats) -> Sightings:
    """A person on every place (n, 3) whose middle the camera sees; a place counts as an instant."""
    seen = np.flatnonzero(in_sight(camera, ground, places + np.array([0, 0, BODY[0] / 2])))
    boxes = person_boxes(camera, places[seen])
    large = np.max(boxes[:, 2:] - boxes[:, :2], axis=1) >= SMALLEST_BOX
    boxes = np.clip(boxes[large], 0, np.tile(camera.resolution, 2))
    return Sightings.untracked(boxes, index, seen[large])

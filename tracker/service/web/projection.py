"""The scene as one camera should see it, in whole pixels of its raw image."""

from typing import Any

import numpy as np
import shapely

from floortrack.calibration import cuboids
from floortrack.calibration.camera import Camera
from floortrack.calibration.levels import FLAT, Levels
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.service.web.layout import coverage, lowered
from floortrack.tracker.tracks import Tracks

MAX_FRAME_AGE_S = 2.0  # older boxes say nothing about where the tracks are now
MAX_GRID_LINES = 60  # in each direction


def backdrop(scene: Scene, camera: Camera) -> dict[str, Any]:
    """A grid on the level under it, and the zones, as lines of pixels. A null is a gap."""
    over_floor, base = lowered(camera, scene.ground)
    seen = coverage(over_floor)
    low, high = seen.min(axis=0), seen.max(axis=0)
    spacing = float(10 ** np.ceil(np.log10(max((high - low).max() / MAX_GRID_LINES, 1))))
    low, high = np.floor(low / spacing) * spacing, np.ceil(high / spacing) * spacing
    grid = [[(x, low[1]), (x, high[1])] for x in np.arange(low[0], high[0] + 1e-3, spacing)]
    grid += [[(low[0], y), (high[0], y)] for y in np.arange(low[1], high[1] + 1e-3, spacing)]

    def line(points: Any, level: str | None = None, lift: float = 0) -> list[list[float]]:
        whole = shapely.LineString(points)
        # Lenses bend straight lines, so they are projected in short pieces.
        pieces = whole.segmentize(max(spacing / 4, whole.length / 1000))
        xy = shapely.get_coordinates(pieces)
        z = scene.ground.heights(scene.levels.surface(level), xy) + lift
        places = scene.levels.draped(np.c_[xy, z])
        places[scene.levels.hide(camera.position, places + np.array([0, 0, 1e-3]))] = np.nan
        return _pixels(camera, places).round(1).tolist()

    return {
        "spacing": spacing,
        "grid": [line(points, lift=base) for points in grid],
        "regions": [line([*r.points, r.points[0]], r.level) for r in scene.regions],
        "tripwires": [line(wire.points, wire.level) for wire in scene.tripwires],
    }


def camera_view(
    camera: Camera, frame: Frame | None, tracks: Tracks | None, levels: Levels = FLAT
) -> dict[str, Any]:
    """The camera's newest detections, and the tracks' boxes as they were at that instant."""
    view: dict[str, Any] = {"id": camera.uid, "boxes": [], "centres": [], "rows": [], "corners": []}
    if tracks is None:
        return view
    earlier = 0.0
    if frame is not None and abs(frame.time - tracks.time) <= MAX_FRAME_AGE_S:
        earlier = tracks.time - frame.time
        view["boxes"] = frame.boxes[np.isfinite(frame.boxes[:, 0])].round().tolist()
        if frame.cuboids is not None:
            centres = _pixels(camera, frame.cuboids[:, :3] @ camera.rotation.T + camera.position)
            view["centres"] = centres[np.isfinite(centres[:, 0])].round().tolist()
    boxes = cuboids.corners(tracks.positions, tracks.sizes, tracks.headings)
    corners = _pixels(camera, boxes - earlier * tracks.velocities[:, None])
    in_view = (corners.max(axis=1) >= 0) & (corners.min(axis=1) <= camera.resolution)
    waists_and_heads = tracks.positions + tracks.sizes * np.array([[[0, 0, 0.5]], [[0, 0, 1]]])
    hidden = levels.hide(camera.position, waists_and_heads).all(axis=0)
    rows = np.flatnonzero(in_view.all(axis=1) & ~hidden)
    view["rows"] = rows.tolist()
    view["corners"] = corners[rows].reshape(-1, 16).round().astype(int).tolist()
    return view


def _pixels(camera: Camera, points: Floats) -> Floats:
    """As `Camera.project`, with NaN also for pixels too far outside the image to draw."""
    pixels = camera.project(points)
    pixels[np.abs(pixels).max(axis=-1) > 10 * max(camera.resolution)] = np.nan
    return pixels

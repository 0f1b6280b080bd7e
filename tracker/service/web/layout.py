"""The parts of a scene that stay still, as the page draws them. World x, y in metres."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import shapely

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.levels import Levels
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.arrays import Floats

MAP_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}

SMALLEST_PERSON = 1 / 18  # of the image's height: coverage is drawn up to that distance
PERSON_HEIGHT = 1.7
CELLS = 160  # across what a camera may see of a level


@lru_cache(maxsize=32)
def layout(scene: Scene) -> bytes:
    return layout_of(scene)


def layout_of(scene: Scene) -> bytes:
    return msgspec.json.encode(
        {
            "id": scene.uid,
            "name": scene.name,
            "area": scene.area,
            "map_scale": scene.map_scale if map_type(scene) else None,
            "levels": [
                {"id": level.uid, "name": level.name, "height": level.height}
                for level in sorted(scene.levels.all, key=lambda level: level.height)
            ],
            "surfaces": [
                {
                    "id": surface.uid,
                    "name": surface.name,
                    "points": surface.points,
                    "slope": surface.plane[:2].tolist() if surface.sloped else None,
                    "levels": scene.levels.reached_by(s),
                }
                for s, surface in enumerate(scene.surfaces, 1)
            ],
            "regions": list(map(_zone, scene.regions)),
            "tripwires": list(map(_zone, scene.tripwires)),
            "cameras": [_camera(camera, scene.levels) for camera in scene.cameras],
        },
        enc_hook=float,  # NumPy's scalars
    )


def map_type(scene: Scene) -> str | None:
    """The media type of the scene's map, if it is a picture. SceneScape also has 3D maps."""
    return MAP_TYPES.get(scene.map_image.suffix.lower()) if scene.map_image else None


def lowered(camera: Camera, ground: Ground) -> tuple[Camera, float]:
    """As if what it hangs over were the floor, and the height of that."""
    if ground.flat:
        return camera, 0.0
    base = ground.cast(camera.position, [0, 0, -1])[0][2]
    if np.isnan(base):  # in a basement's wall
        base = min(z for surface in ground.surfaces for _, _, z in surface.points)
    return replace(camera, position=camera.position - (0, 0, base)), base


def reach(camera: Camera) -> float:
    """Metres along the floor up to which the camera is drawn as seeing."""
    distance = camera.matrix[1, 1] * PERSON_HEIGHT / (SMALLEST_PERSON * camera.resolution[1])
    return float(max(distance, 4 * camera.position[2]))


def coverage(camera: Camera) -> Floats:
    """(n, 2) outline of the floor in view, cut off at the camera's reach."""
    border = shapely.box(0, 0, *camera.resolution).exterior.segmentize(min(camera.resolution) / 24)
    centre, pixels = camera.matrix[:2, 2], shapely.get_coordinates(border)
    rays = camera.rays(pixels)
    # A wide lens leaves the corners dark, so a border pixel moves inwards until it has a ray.
    for share in np.arange(1, 0, -0.004):
        if not (dark := np.isnan(rays[:, 0])).any():
            break
        rays[dark] = camera.rays(centre + share * (pixels[dark] - centre))
    return _on_floor(camera, rays)


def _on_floor(camera: Camera, rays: Floats) -> Floats:
    """(n, 2) where unit rays (n, 3) meet the floor, or leave the camera's reach."""
    level = np.hypot(rays[:, :1], rays[:, 1:2])
    per_metre = np.maximum(-rays[:, 2:] / camera.position[2], level / reach(camera))
    return camera.position[:2] + rays[:, :2] / np.maximum(per_metre, 1e-9)


def coverage_by_level(camera: Camera, levels: Levels, reach_m: float) -> dict[str, list]:
    """The rings round what it sees of each level, if it sees any. Holes run the other way."""
    cell = 2 * reach_m / CELLS
    offsets = (np.indices((CELLS, CELLS)).reshape(2, -1).T + 0.5) * cell - reach_m
    xy, rings = camera.position[:2] + offsets, {}
    for level in levels.all:
        points = np.c_[xy, np.full(len(xy), level.height)]
        points[:, 2] = levels.ground.heights(levels.ground.under(points), xy)
        seen = camera.sees(points) & (np.hypot(*offsets.T) < reach_m)
        met = levels.ground.cast(camera.position, points[seen] - camera.position)[0]
        own = np.array(levels.of(points[seen]), object) == level.uid
        seen[seen] = own & (np.linalg.norm(met - points[seen], axis=1) < 0.01)
        # Each run of cells in a column is a rectangle.
        i, j = np.nonzero(np.diff(seen.reshape(CELLS, CELLS), prepend=False, append=False))
        area = shapely.union_all(shapely.box(i[::2], j[::2], i[::2] + 1, j[1::2])).simplify(1)
        if not area.is_empty:
            corner = camera.position[:2] - reach_m
            rings[level.uid] = [
                (corner + cell * shapely.get_coordinates(ring)).round(2).tolist()
                for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(area)))
            ]
    return rings


def _zone(zone: Region | Tripwire) -> dict[str, Any]:
    return {"id": zone.uid, "name": zone.name, "points": zone.points, "level": zone.level or ""}


def _camera(camera: Camera, levels: Levels) -> dict[str, Any]:
    low, _ = lowered(camera, levels.ground)
    outline = shapely.LineString(coverage(low)).simplify(0.02)
    return {
        "id": camera.uid,
        "name": camera.name or camera.uid,
        "position": camera.position.tolist(),
        "aim": _on_floor(low, camera.rotation[None, :, 2])[0].tolist(),
        "resolution": list(map(int, camera.resolution)),
        "reach": reach(low),
        "coverage": shapely.get_coordinates(outline).round(2).tolist(),
        "levels": {} if levels.ground.flat else coverage_by_level(camera, levels, reach(low)),
    }

"""The parts of a scene that stay still, as the page draws them. World x, y in metres."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import shapely

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats

MAP_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}

SMALLEST_PERSON = 1 / 18  # of the image's height: coverage is drawn up to that distance
PERSON_HEIGHT = 1.7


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
            "regions": [{"id": r.uid, "name": r.name, "points": r.points} for r in scene.regions],
            "tripwires": [
                {"id": w.uid, "name": w.name, "points": w.points} for w in scene.tripwires
            ],
            "cameras": [_camera(camera) for camera in scene.cameras],
        },
        enc_hook=float,  # NumPy's scalars
    )


def map_type(scene: Scene) -> str | None:
    """The media type of the scene's map, if it is a picture. SceneScape also has 3D maps."""
    return MAP_TYPES.get(scene.map_image.suffix.lower()) if scene.map_image else None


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


def _camera(camera: Camera) -> dict[str, Any]:
    outline = shapely.LineString(coverage(camera)).simplify(0.02)
    return {
        "id": camera.uid,
        "name": camera.name or camera.uid,
        "position": camera.position.tolist(),
        "aim": _on_floor(camera, camera.rotation[None, :, 2])[0].tolist(),
        "resolution": list(map(int, camera.resolution)),
        "reach": reach(camera),
        "coverage": shapely.get_coordinates(outline).round(2).tolist(),
    }

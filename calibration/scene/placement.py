"""Taking a scene from its own frame into another, which may be higher up or tilted."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.arrays import Floats

Zone = TypeVar("Zone", Region, Tripwire)

_STEP_M, _TILT = 0.05, 1e-3  # by which two floors may differ, and be one
_REACH, _LEAST_REACH_M = 8.0, 25.0  # how far a camera sees people, in its heights and at least


@dataclass(frozen=True)
class Placement:
    """From a child's frame to its parent's, in metres."""

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    shift: Floats = field(default_factory=lambda: np.zeros(3))
    scale: float = 1.0

    @property
    def flat(self) -> bool:
        """Whether the two floors are one."""
        return abs(self.shift[2]) < _STEP_M and np.allclose(self.rotation[2], (0, 0, 1), atol=_TILT)

    def then(self, outer: "Placement") -> "Placement":
        return Placement(
            outer.rotation @ self.rotation, outer.points(self.shift), outer.scale * self.scale
        )

    def inverse(self) -> "Placement":
        return Placement(
            self.rotation.T, -self.rotation.T @ self.shift / self.scale, 1 / self.scale
        )

    def points(self, points: ArrayLike) -> Floats:
        """(..., 3)."""
        return self.scale * np.asarray(points, float) @ self.rotation.T + self.shift

    def camera(self, camera: Camera) -> Camera:
        rotation, position = self.rotation @ camera.rotation, self.points(camera.position)
        return replace(camera, rotation=rotation, position=position)

    def scene(self, scene: Scene) -> Scene:
        """A floor that ends up elsewhere than z = 0 becomes a surface.

        A map begins at the origin, so it stays only with a scene that goes straight up or down.
        """
        surfaces, floor = scene.surfaces, None
        if not self.flat:
            taken = {surface.uid for surface in surfaces}
            floor = f"{scene.uid}-floor" if scene.uid in taken else scene.uid
            surfaces = (Surface(floor, scene.name, _floor_corners(scene)), *surfaces)
        corners = np.array([[0.0, 0, 0], [100, 0, 0], [0, 100, 0]])
        keeps_map = np.allclose(self.points(corners)[:, :2], corners[:, :2], atol=_STEP_M)
        return replace(
            scene,
            cameras=tuple(map(self.camera, scene.cameras)),
            surfaces=tuple(replace(s, points=_rounded(self.points(s.points))) for s in surfaces),
            area=self._outline(scene.area),
            ignore=tuple(map(self._outline, scene.ignore)),
            regions=tuple(self._zone(zone, scene, floor) for zone in scene.regions),
            tripwires=tuple(self._zone(zone, scene, floor) for zone in scene.tripwires),
            map_image=scene.map_image if keeps_map else None,
            map_scale=scene.map_scale if keeps_map else None,
        )

    def _zone(self, zone: Zone, scene: Scene, floor: str | None) -> Zone:
        z = scene.ground.heights(scene.levels.surface(zone.level), zone.points)
        return replace(zone, points=self._outline(zone.points, z), level=zone.level or floor)

    def _outline(self, points: Polygon, z: ArrayLike = 0.0) -> Polygon:
        corners = np.zeros((len(points), 3))
        corners[:, :2], corners[:, 2] = np.reshape(points, (-1, 2)), z
        return _rounded(self.points(corners)[:, :2])


def _floor_corners(scene: Scene) -> tuple[tuple[float, float, float], ...]:
    """Those of its map, or else of as much as its cameras can see people on."""
    if scene.map_image and scene.map_scale:
        from PIL import Image

        with Image.open(scene.map_image) as image:
            (x0, y0), (x1, y1) = (0.0, 0.0), np.divide(image.size, scene.map_scale)
    else:
        at = np.array([camera.position for camera in scene.cameras])
        reach = np.maximum(_REACH * at[:, 2:], _LEAST_REACH_M)
        (x0, y0), (x1, y1) = (at[:, :2] - reach).min(axis=0), (at[:, :2] + reach).max(axis=0)
    return (x0, y0, 0.0), (x1, y0, 0.0), (x1, y1, 0.0), (x0, y1, 0.0)


def _rounded(points: Floats) -> tuple:
    return tuple(map(tuple, points.round(9).tolist()))

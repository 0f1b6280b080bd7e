"""Taking a scene into another frame on the same floor, as when it is laid over a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Motion:
    """Each place x + iy goes to `factor` times that, plus `shift`. Heights scale alike."""

    factor: complex = 1
    shift: complex = 0

    def places(self, xy: ArrayLike) -> Floats:
        """(..., 2) metres."""
        moved = np.asarray(xy, float) @ np.array([1, 1j]) * self.factor + self.shift
        return np.stack([moved.real, moved.imag], axis=-1)

    def points(self, xyz: ArrayLike) -> Floats:
        """(..., 3) metres."""
        xyz = np.asarray(xyz, float)
        return np.concatenate([self.places(xyz[..., :2]), xyz[..., 2:] * abs(self.factor)], axis=-1)

    def outline(self, points: Polygon) -> Polygon:
        return tuple(map(tuple, self.places(np.reshape(points, (-1, 2))).round(4).tolist()))

    def scene(self, scene: Scene) -> Scene:
        """All that is on its floor moves, and its plan stays."""
        from floortrack.calibration.solvers.site.frame import carried  # slow to import

        return replace(
            scene,
            cameras=tuple(carried(camera, self.factor, self.shift) for camera in scene.cameras),
            surfaces=tuple(map(self._surface, scene.surfaces)),
            area=self.outline(scene.area),
            ignore=tuple(map(self.outline, scene.ignore)),
            regions=tuple(replace(z, points=self.outline(z.points)) for z in scene.regions),
            tripwires=tuple(replace(z, points=self.outline(z.points)) for z in scene.tripwires),
        )

    def _surface(self, surface: Surface) -> Surface:
        moved = self.points(surface.points)
        return replace(surface, points=tuple(map(tuple, moved.round(4).tolist())))

    def is_like(self, other: "Motion") -> bool:
        apart = abs(self.factor - other.factor), abs(self.shift - other.shift) / 1000
        return max(apart) < _ROUNDING


def motion_between(before: Sequence[Camera], after: Sequence[Camera]) -> Motion | None:
    """That by which most of the cameras in both have gone, which may be standing still."""
    old = {camera.uid: camera for camera in before}
    motions = [_motion_of(old[camera.uid], camera) for camera in after if camera.uid in old]
    found = list(filter(None, motions))
    majority = (one for one in found if 2 * sum(map(one.is_like, found)) > len(motions))
    return next(majority, None)


def change_of_frame(before: Scene, after: Scene) -> Motion | None:
    """The motion, if the scene has gone into another frame."""
    motion = motion_between(before.cameras, after.cameras)
    return None if motion and motion.is_like(Motion()) else motion


def _motion_of(old: Camera, new: Camera) -> Motion | None:
    turn = np.asarray(new.rotation) @ np.transpose(old.rotation)
    if np.abs(turn[2] - (0, 0, 1)).max() > _ROUNDING:
        return None
    factor = complex(*turn[:2, 0]) * float(new.position[2] / old.position[2])
    return Motion(factor, complex(*new.position[:2]) - factor * complex(*old.position[:2]))

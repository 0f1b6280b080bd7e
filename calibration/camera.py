"""A calibrated, static camera.

World: right-handed, metres, z up, floor at z = 0. Camera: x right, y down, z forward.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.lens import make_lens, to_pixels, to_rays
from floortrack.common.arrays import Bools, Floats

Polygon = tuple[tuple[float, float], ...]  # closed implicitly
Size = tuple[int, int]  # width, height in pixels
PADDING = 1.03  # an image may be this much larger than stated, as 1088 rows are for 1080


def start_outside(boxes: Floats, size: Size) -> Bools:
    """Which of (n, 4) boxes start past an image's right or bottom. A box may end there."""
    return (boxes[:, 0] >= PADDING * size[0]) | (boxes[:, 1] >= PADDING * size[1])


@dataclass(frozen=True, eq=False)
class Camera:
    uid: str
    resolution: Size  # of the stream, to which all its pixels refer
    matrix: Floats  # (3, 3) intrinsics in pixels
    rotation: Floats  # (3, 3) camera to world
    position: Floats  # (3,) world, metres
    distortion: tuple[float, ...] = ()  # OpenCV's order: k1 k2 p1 p2 k3 ..., or k1 to k4 if fisheye
    fisheye: bool = False
    clock_offset: float = 0.0  # seconds by which its timestamps run ahead of the scene's time
    name: str = ""
    ignore: tuple[Polygon, ...] = ()  # pixels: a box whose middle is inside one is not tracked
    calibrated_resolution: Size | None = None  # if the stream is a resized picture

    @cached_property
    def lens(self) -> np.ndarray:
        return make_lens(np.asarray(self.matrix, float), self.distortion, self.fisheye)

    def resized(self, size: Size) -> "Camera":
        """The same camera when its whole picture is resized to another width and height."""
        across, down = size[0] / self.resolution[0], size[1] / self.resolution[1]
        calibrated = self.calibrated_resolution or self.resolution
        return replace(
            self,
            resolution=size,
            matrix=np.diag([across, down, 1]) @ self.matrix,
            ignore=tuple(tuple((u * across, v * down) for u, v in mask) for mask in self.ignore),
            calibrated_resolution=None if size == calibrated else calibrated,
        )

    def scale_from(self, size: Size) -> Floats | None:
        """(2,) factors from the pixels of a picture of this size to the camera's own.

        None for a picture of another shape, since a crop cannot be told from a stretch.
        """
        for known in (self.resolution, self.calibrated_resolution or self.resolution):
            scale = np.divide(known, size)
            # A few per cent is padding, as in 1088 rows for 1080, or a resolution that was guessed
            # from the principal point. Nobody resizes a video by so little.
            if np.allclose(scale, 1, atol=0.05):
                return np.divide(self.resolution, known)
            if abs(scale[0] / scale[1] - 1) <= 0.02:
                return np.divide(self.resolution, size)
        return None

    def project(self, points: ArrayLike) -> Floats:
        """World points (..., 3) to pixels (..., 2); NaN behind the camera or beyond its lens."""
        local = (np.asarray(points, float) - self.position) @ self.rotation
        pixels = to_pixels(self.lens, np.ascontiguousarray(local).reshape(-1, 3))
        return pixels.reshape(*local.shape[:-1], 2)

    def rays(self, pixels: ArrayLike) -> Floats:
        """Pixels (..., 2) to unit directions (..., 3) in the world frame."""
        pixels = np.array(pixels, float, order="C")
        rays = to_rays(self.lens, pixels.reshape(-1, 2)) @ np.transpose(self.rotation)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        return rays.reshape(*pixels.shape[:-1], 3)

    def floor_points(self, pixels: ArrayLike) -> Floats:
        """Pixels (..., 2) to world x, y (..., 2) on the floor; NaN at or above the horizon."""
        rays = self.rays(pixels)
        descent = np.where(rays[..., 2:] < 0, -rays[..., 2:], np.nan)
        return self.position[:2] + rays[..., :2] * self.position[2] / descent

    def sees(self, points: ArrayLike) -> Bools:
        """Whether world points (..., 3) fall inside the image."""
        pixels = self.project(points)
        return np.all((pixels >= 0) & (pixels <= self.resolution), axis=-1)

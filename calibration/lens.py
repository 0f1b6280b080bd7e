"""OpenCV's pinhole and fisheye lens models, compiled so that the engine's kernels share them.

Rays are in the camera frame: x right, y down, z forward. Pixels are those of the raw image.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import compiled

Ray = tuple[float, float, float]
LENS = np.dtype(
    [
        ("fisheye", "?"),
        ("distorted", "?"),
        ("k", "f8", 12),  # OpenCV's order for the model
        ("to_pixels", "f8", (3, 3)),  # from the distorted image plane: sensor tilt, then intrinsics
        ("from_pixels", "f8", (3, 3)),
        ("reach", "f8"),  # undistorted radius past which the polynomial folds back on itself
    ],
    align=True,
)


def make_lens(matrix: Floats, distortion: tuple[float, ...], fisheye: bool) -> np.ndarray:
    """A (1,) array of LENS from a (3, 3) intrinsic matrix and up to 14 coefficients."""
    k = np.zeros(14)
    k[: len(distortion)] = distortion
    lens = np.zeros(1, LENS)
    lens["fisheye"], lens["distorted"], lens["k"] = fisheye, fisheye or k[:12].any(), k[:12]
    lens["to_pixels"] = matrix @ _sensor_tilt(k[12], k[13])
    lens["from_pixels"] = np.linalg.inv(lens["to_pixels"])
    lens["reach"] = _reach(lens) if lens["distorted"][0] else np.inf
    return lens


def _sensor_tilt(about_x: float, about_y: float) -> Floats:
    cx, sx, cy, sy = math.cos(about_x), math.sin(about_x), math.cos(about_y), math.sin(about_y)
    return np.array([[cx, 0, 0], [-sx * sy, cy, 0], [sy, -cy * sx, cy * cx]])


@compiled
def _distort(lens: np.void, x: float, y: float) -> tuple[float, float]:
    """Undistorted to distorted plane. A fisheye's undistorted radius is the angle off axis."""
    k, r2 = lens["k"], x * x + y * y
    if lens["fisheye"]:
        gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])))
        return x * gain, y * gain
    gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))
    gain /= 1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))
    return (
        x * gain + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x) + r2 * (k[8] + r2 * k[9]),
        y * gain + 2 * k[3] * x * y + k[2] * (r2 + 2 * y * y) + r2 * (k[10] + r2 * k[11]),
    )


@compiled
def _slopes(lens: np.void, x: float, y: float) -> tuple[float, float, float, float]:
    """The Jacobian of `_distort`, row by row."""
    k, r2 = lens["k"], x * x + y * y
    if lens["fisheye"]:
        gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])))
        rate = 2 * (k[0] + r2 * (2 * k[1] + r2 * (3 * k[2] + r2 * 4 * k[3])))
        return gain + rate * x * x, rate * x * y, rate * x * y, gain + rate * y * y
    under = 1 / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])))
    gain = (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) * under
    rate = k[0] + r2 * (2 * k[1] + r2 * 3 * k[4]) - gain * (k[5] + r2 * (2 * k[6] + r2 * 3 * k[7]))
    across = 2 * (rate * under * x + k[3] + k[8] + 2 * r2 * k[9])
    down = 2 * (rate * under * y + k[2] + k[10] + 2 * r2 * k[11])
    return (
        gain + across * x + 2 * k[2] * y + 4 * k[3] * x,
        across * y + 2 * k[2] * x,
        down * x + 2 * k[3] * y,
        gain + down * y + 2 * k[3] * x + 4 * k[2] * y,
    )


@compiled
def _undo(lens: np.void, x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
    """The point near x, y whose distorted image lies dx, dy from theirs."""
    a, b, c, d = _slopes(lens, x, y)
    scale = 1 / (a * d - b * c)
    return x + scale * (d * dx - b * dy), y + scale * (a * dy - c * dx)


@compiled
def _undistort(lens: np.void, xd: float, yd: float, x: float, y: float) -> tuple[float, float]:
    """Invert `_distort` by Newton's method from x, y, never leaving the lens's reach."""
    reach = 0.999 * lens["reach"]
    for _ in range(20):
        if x * x + y * y > reach * reach:
            excess = math.sqrt(x * x + y * y) / reach
            x, y = x / excess, y / excess
        fx, fy = _distort(lens, x, y)
        x, y = _undo(lens, x, y, xd - fx, yd - fy)
        if abs(xd - fx) + abs(yd - fy) < 1e-6:  # and that last step has squared the error
            return x, y
    return math.nan, math.nan


@compiled
def _reach(lenses: np.ndarray) -> float:
    radius, last = 0.0, 0.0
    while radius < (3.0 if lenses[0]["fisheye"] else 12.0):
        ahead = _distort(lenses[0], radius + 0.005, 0.0)[0]
        if not ahead > last:
            break
        radius, last = radius + 0.005, ahead
    return radius


@compiled
def _transform(m: Floats, x: float, y: float) -> tuple[float, float]:
    scale = 1 / (m[2, 0] * x + m[2, 1] * y + m[2, 2])
    return (
        (m[0, 0] * x + m[0, 1] * y + m[0, 2]) * scale,
        (m[1, 0] * x + m[1, 1] * y + m[1, 2]) * scale,
    )


@compiled
def to_pixel(lens: np.void, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of a ray; NaN for one that the lens cannot image."""
    if lens["fisheye"]:
        off_axis = max(math.sqrt(x * x + y * y), 1e-12)
        scale = math.atan2(off_axis, z) / off_axis
    else:
        scale = 1 / z if z > 0 else math.nan
    x, y = x * scale, y * scale
    if lens["distorted"]:
        if x * x + y * y > lens["reach"] ** 2:
            return math.nan, math.nan
        x, y = _distort(lens, x, y)
    return _transform(lens["to_pixels"], x, y)


@compiled
def _ray_through(lens: np.void, x: float, y: float) -> Ray:
    """Of a point on the undistorted plane."""
    if lens["fisheye"]:
        angle = max(math.sqrt(x * x + y * y), 1e-12)
        scale = math.sin(angle) / angle
        return x * scale, y * scale, math.cos(angle)
    return x, y, 1.0


@compiled
def to_ray(lens: np.void, u: float, v: float) -> Ray:
    """The ray of a pixel, not of unit length; NaN where no ray lands on it."""
    x, y = _transform(lens["from_pixels"], u, v)
    if lens["distorted"]:
        x, y = _undistort(lens, x, y, x, y)
    return _ray_through(lens, x, y)


@compiled
def to_close_rays(lens: np.void, u: float, v: float, du: float, dv: float) -> tuple[Ray, Ray]:
    """Those of a pixel and of its neighbour du, dv away, which starts from the first."""
    x, y = _transform(lens["from_pixels"], u, v)
    next_x, next_y = _transform(lens["from_pixels"], u + du, v + dv)
    if lens["distorted"]:
        dx, dy = next_x - x, next_y - y
        x, y = _undistort(lens, x, y, x, y)
        next_x, next_y = _undistort(lens, next_x, next_y, *_undo(lens, x, y, dx, dy))
    return _ray_through(lens, x, y), _ray_through(lens, next_x, next_y)


@compiled
def to_pixels(lenses: np.ndarray, rays: Floats) -> Floats:
    """(n, 3) rays to (n, 2) pixels."""
    pixels = np.empty((len(rays), 2))
    for i in range(len(rays)):
        pixels[i, 0], pixels[i, 1] = to_pixel(lenses[0], rays[i, 0], rays[i, 1], rays[i, 2])
    return pixels


@compiled
def to_rays(lenses: np.ndarray, pixels: Floats) -> Floats:
    """(n, 2) pixels to (n, 3) rays."""
    rays = np.empty((len(pixels), 3))
    for i in range(len(pixels)):
        rays[i, 0], rays[i, 1], rays[i, 2] = to_ray(lenses[0], pixels[i, 0], pixels[i, 1])
    return rays

"""A person as the engine has them, and the planes that their box spans.

Each edge of a box spans a plane with the camera's centre. A body at (x, y), of height h and radius
r, touches the plane with inward unit normal n through the centre c when

    nx x + ny y + nz level h - hypot(nx, ny) girth r - n . c = 0

It is round, and narrows towards head and feet. `level` is the share of its height at which it
touches, and `girth` the share of its radius that it has there.
"""

from dataclasses import dataclass

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Bools, Floats

BODY = np.array([1.72, 0.27])  # a person's height and radius, metres
BODY_SPREAD = np.array([0.12, 0.07])
TAPER = 0.356  # the share of the radius that is lost at either end
WIDEST = 0.3, 0.8  # the levels between which none is
STROLL, ARMS = 0.5, 0.35  # m/s, for half a stride; and the -nz beyond which no leg touches
OUTLINE = 5
BORDER = 3.0  # pixels within which an edge is the image's and not the person's
INWARD = np.array([1, 1, -1, -1])  # the way that each edge moves into its box


@dataclass(frozen=True)
class Edges:
    """Of n boxes: left, top, right and bottom."""

    normals: Floats  # (n, 4, 3) inward, in the world
    pitch: Floats  # (n, 4) radians that one pixel across the edge spans
    usable: Bools  # (n, 4) whether the edge is the person's own


def edges(camera: Camera, boxes: Floats) -> Edges:
    """Distortion bends an edge, so its plane is the tangent at the edge's middle."""
    left, top, right, bottom = boxes.T
    u, v = (left + right) / 2, (top + bottom) / 2
    middles = np.stack([[left, v], [u, top], [right, v], [u, bottom]]).transpose(2, 0, 1)
    clockwise = np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])
    steps = np.stack([0 * clockwise, clockwise, np.roll(clockwise, -1, axis=0)])
    on, along, inward = camera.rays(middles + steps[:, None])
    normals = np.cross(on, along)
    normals /= np.sqrt(dot(normals, normals))[..., None]
    pitch = dot(normals, inward)
    imaged = np.isfinite(pitch)
    normals[~imaged], pitch[~imaged] = 0.0, 1.0
    inside = np.hstack([boxes[:, :2], camera.resolution - boxes[:, 2:]]) > BORDER
    return Edges(normals, pitch, inside & imaged)


def contact(normals: Floats) -> tuple[Floats, Floats]:
    """The `level` and `girth` (...) at which a body touches planes with these normals (..., 3)."""
    nx, ny, nz = np.moveaxis(normals, -1, 0)
    end, widest = 1.0 * (nz <= 0), np.where(nz > 0, *WIDEST)
    at_end = np.abs(nz * (end - widest)) * BODY[0] >= TAPER * np.sqrt(nx * nx + ny * ny) * BODY[1]
    return np.where(at_end, end, widest), 1 - TAPER * at_end


def touching_rows(normals: Floats) -> Floats:
    """(..., 4) the factors of x, y, h and r in each plane's equation."""
    (nx, ny, nz), (level, girth) = np.moveaxis(normals, -1, 0), contact(normals)
    return np.stack([nx, ny, nz * level, -np.sqrt(nx * nx + ny * ny) * girth], axis=-1)


def outline_slopes(normals: Floats, velocities: Floats) -> Floats:
    """(n, 4, OUTLINE) metres by which the planes (n, 4, 3) of people with these velocities (n, 2)
    clear them, for each way in which real boxes depart from this body. In order:

    the feet's height, in metres; how round the body is, and how much more so the head, where 1 is
    what an ellipsoid lacks of a cylinder; and metres by which the legs, and then the upper body,
    reach farther along the way of a walker than across it.
    """
    nx, ny, nz = np.moveaxis(normals, -1, 0)
    flat = np.sqrt(nx * nx + ny * ny)
    across, up = flat * BODY[1], np.abs(nz) * BODY[0] / 2
    rounding = across + up - np.sqrt(across * across + up * up)
    speeds = dot(velocities, velocities)[:, None]
    ahead = dot(normals[..., :2], velocities[:, None]) ** 2 / np.maximum(flat, 1e-9)
    stride = (speeds * flat / 2 - ahead) / (speeds + STROLL**2)
    legs = np.clip(1 + nz / ARMS, 0, 1)
    slopes = nz, rounding, rounding * (nz <= 0), stride * legs, stride * (1 - legs)
    return np.stack(slopes, axis=-1)


def outline_points(places: Floats) -> Floats:
    """(n, k, 3) points whose hull is a person of usual size, standing at each of (n, 3) places."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))])
    rings = zip((0, *WIDEST, 1), (1 - TAPER, 1, 1, 1 - TAPER), strict=True)
    body = np.vstack([ring * BODY[[1, 1, 0]] * (girth, girth, level) for level, girth in rings])
    return places[:, None] + body


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...k,...k->...", first, second)

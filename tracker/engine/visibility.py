"""Where a track should appear in a frame, and how likely the camera is to detect it there."""

import math

from calibration.arrays import Floats
from calibration.lens import to_pixel
from tracker.engine.compiled import routine
from tracker.engine.measurement import ADULT_M, noise_scale, shape_variance
from tracker.engine.records import (
    BEARING_BINS,
    COVER_BINS,
    DIMS,
    HEAD,
    HEIGHT,
    LENGTH,
    RANGE_BINS,
    SIDE,
    VX,
    VY,
    VZ,
    WIDTH,
    YAW,
    Record,
    X,
    Y,
    Z,
)

Rect = tuple[float, float, float, float]  # left, top, right, bottom in pixels
Blur = tuple[float, float]  # standard deviations across and down, in pixels
DETECTABLE_BY_COVER = (0.9, 0.75, 0.55, 0.3)  # until the camera has shown otherwise
MOST_DETECTABLE = 0.99
NEAREST_BIN_M, BIN_RATIO = 2.0, 1.3


@routine
def within_reach(
    camera: Record, x: float, y: float, z: float, radius: float, extent: float
) -> bool:
    """False if a sphere is out of the camera's view, or looks smaller than anything it detects."""
    x, y, z = x - camera.position[0], y - camera.position[1], z - camera.position[2]
    if (x * x + y * y + z * z) * camera.learned.smallest**2 > extent * extent:
        return False
    R = camera.rotation
    along = R[0, 2] * x + R[1, 2] * y + R[2, 2] * z
    across = math.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
    return across * camera.cone_cos - along * camera.cone_sin < radius


@routine
def pixel_of(camera: Record, lens: Record, x: float, y: float, z: float) -> tuple[float, ...]:
    """Of a world point: column, row, pixels per metre there, and distance. NaN if not imaged."""
    x, y, z = x - camera.position[0], y - camera.position[1], z - camera.position[2]
    R = camera.rotation
    depth = R[0, 2] * x + R[1, 2] * y + R[2, 2] * z
    u, v = to_pixel(
        lens,
        R[0, 0] * x + R[1, 0] * y + R[2, 0] * z,
        R[0, 1] * x + R[1, 1] * y + R[2, 1] * z,
        depth,
    )
    distance = math.sqrt(x * x + y * y + z * z) + 1e-9
    return u, v, camera.focal / (distance if lens.fisheye else max(depth, 0.2 * distance)), distance


@routine
def outline(
    state: Record, kind: Record, lead: float, camera: Record, lens: Record
) -> tuple[Rect, float, float]:
    """A body's box (inside out if it is not imaged), its pixels per metre and its distance."""
    x, y = state.x[X] + lead * state.x[VX], state.x[Y] + lead * state.x[VY]
    z = state.x[Z] + lead * state.x[VZ] if kind.dims == DIMS else 0.0
    corners, radius, cos, sin = 1, state.x[WIDTH] / 2, 0.0, 0.0
    if kind.oriented:
        corners, radius, cos, sin = 4, 0.0, math.cos(state.x[YAW]), math.sin(state.x[YAW])
    left = top = nearest = math.inf
    right = bottom = -math.inf
    zoom = 0.0
    for corner in range(corners):
        along = state.x[LENGTH] * ((corner & 1) - 0.5) if kind.oriented else 0.0
        across = state.x[WIDTH] * ((corner >> 1) - 0.5)
        cx, cy = x + along * cos - across * sin, y + along * sin + across * cos
        for level in range(2):
            u, v, scale, distance = pixel_of(camera, lens, cx, cy, z + level * state.x[HEIGHT])
            if not math.isnan(u):
                # Seen from the side, a disc on the floor is wide but flat.
                flat = abs(z + level * state.x[HEIGHT] - camera.position[2]) / distance
                left, right = min(left, u - radius * scale), max(right, u + radius * scale)
                top = min(top, v - radius * scale * flat)
                bottom = max(bottom, v + radius * scale * flat)
                zoom, nearest = max(zoom, scale), min(nearest, distance)
    return (left, top, right, bottom), zoom, nearest


@routine
def outline_blur(
    state: Record, kind: Record, lead: float, camera: Record, model: Record, rect: Rect, zoom: float
) -> Blur:
    """Roughly how far a detection's upright and level edges stray from a body's outline."""
    P, R, noise = state.P, camera.rotation, camera.learned.noise
    x, y = state.x[X] - camera.position[0], state.x[Y] - camera.position[1]
    z = state.x[HEIGHT] / 2 - camera.position[2] + (state.x[Z] if kind.dims == DIMS else 0.0)
    squared = x * x + y * y + z * z
    depthwise = (x * x * P[X, X] + 2 * x * y * P[X, Y] + y * y * P[Y, Y]) / squared
    scale = noise_scale(state, kind, math.inf)
    loose = scale * model.side_noise**2 * max(noise[SIDE], noise[HEAD], 0.7)
    loose += 1.5 * shape_variance(state, kind, scale)
    loose += squared * model.angle_noise**2 + lead * lead * (P[VX, VX] + P[VY, VY])
    loose += P[WIDTH, WIDTH] / 4 + (P[Z, Z] if kind.dims == DIMS else 0.0)
    if kind.oriented:
        loose += (P[LENGTH, LENGTH] + state.x[LENGTH] ** 2 * P[YAW, YAW]) / 4
    # The image's two axes, made perpendicular to the line of sight.
    along = (R[0, 0] * x + R[1, 0] * y + R[2, 0] * z) / squared
    a, b = R[0, 0] - along * x, R[1, 0] - along * y
    sideways = a * a * P[X, X] + 2 * a * b * P[X, Y] + b * b * P[Y, Y]
    upwards = max(P[X, X] + P[Y, Y] - depthwise - sideways, 0.0) + P[HEIGHT, HEIGHT]
    growth = depthwise / squared / 4  # nearer is larger
    return (
        math.sqrt((sideways + loose) * zoom**2 + growth * (rect[2] - rect[0]) ** 2 + 2),
        math.sqrt((upwards + loose) * zoom**2 + growth * (rect[3] - rect[1]) ** 2 + 2),
    )


@routine
def share_inside(rect: Rect, left: float, top: float, right: float, bottom: float) -> float:
    across = min(rect[2], right) - max(rect[0], left)
    down = min(rect[3], bottom) - max(rect[1], top)
    if across <= 0 or down <= 0:
        return 0.0
    return across * down / ((rect[2] - rect[0]) * (rect[3] - rect[1]))


@routine
def left_clear(rect: Rect, rects: Floats, i: int) -> float:
    """The share of a body's box that box i leaves in sight. Lower in the image is nearer."""
    if rects[i, 3] < rect[3] + 0.02 * (rect[3] - rect[1]):
        return 1.0
    return 1 - 0.95 * share_inside(rect, rects[i, 0], rects[i, 1], rects[i, 2], rects[i, 3])


@routine
def cover_bin(clear: float, model: Record) -> int:
    return min(max(int((1 - clear) * model.occlusion * COVER_BINS), 0), COVER_BINS - 1)


@routine
def place_of(rect: Rect, distance: float, kind: Record, camera: Record) -> int:
    """The cell of the camera's own map of the floor: bearing, and range scaled to an adult."""
    distance *= ADULT_M / kind.size[2]
    bearing = min(max((rect[0] + rect[2]) / (2 * camera.width), 0.0), 0.999) * BEARING_BINS
    ring = math.log(max(distance / NEAREST_BIN_M, 1.0)) / math.log(BIN_RATIO)
    return int(min(ring, RANGE_BINS - 1)) * BEARING_BINS + int(bearing)


@routine
def cover_factor(camera: Record, cover: int, model: Record) -> float:
    tally, prior = camera.learned.by_cover, model.cover_prior
    return (tally[cover, 0] + prior * DETECTABLE_BY_COVER[cover]) / (tally[cover, 1] + prior)


@routine
def place_factor(camera: Record, place: int, model: Record) -> float:
    """Below 1 where walls, shelves or sheer distance keep the camera from seeing."""
    tally, prior = camera.learned.by_place, model.place_prior
    return (tally[place, 0] + prior) / (tally[place, 1] + prior)


@routine
def detectability(view: Record, cover: int, camera: Record, model: Record) -> float:
    chance = cover_factor(camera, cover, model) * place_factor(camera, view.place, model)
    return min(chance, MOST_DETECTABLE) * view.inside**2

"""Where a track should appear in a frame, and how likely the camera is to detect it there."""

import math

from floortrack.calibration.lens import to_pixel
from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.footing import base_of, elevation
from floortrack.tracker.engine.models.measurement import ADULT_M, noise_scale, shape_variance
from floortrack.tracker.engine.records import (
    BEARING_BINS,
    BILLBOARD,
    HEAD,
    OCCLUSION_BINS,
    RANGE_BINS,
    SIDE,
)
from floortrack.tracker.engine.vector import DIMS, HEIGHT, LENGTH, VX, VY, WIDTH, YAW, X, Y, Z

RING_RATIO = 1.3  # of each range bin to the one before
Rect = tuple[float, float, float, float]  # left, top, right, bottom in pixels
Blur = tuple[float, float]  # standard deviations across and down, in pixels


@routine
def within_reach(
    camera: Record, x: float, y: float, z: float, radius: float, extent: float
) -> bool:
    """False if a sphere is out of the camera's view, or looks smaller than anything it detects."""
    x, y, z = x - camera.position[0], y - camera.position[1], z - camera.position[2]
    if (x * x + y * y + z * z) * camera.smallest**2 > extent * extent:
        return False
    R = camera.rotation
    along = R[0, 2] * x + R[1, 2] * y + R[2, 2] * z
    across = math.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
    return across * camera.cone_cos - along * camera.cone_sin < radius


@routine
def _to_camera(camera: Record, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A world point in the camera's frame: right, down and depth."""
    x, y, z = x - camera.position[0], y - camera.position[1], z - camera.position[2]
    R = camera.rotation
    return (
        R[0, 0] * x + R[1, 0] * y + R[2, 0] * z,
        R[0, 1] * x + R[1, 1] * y + R[2, 1] * z,
        R[0, 2] * x + R[1, 2] * y + R[2, 2] * z,
    )


@routine
def pixel_of(camera: Record, lens: Record, x: float, y: float, z: float) -> tuple[float, ...]:
    """Of a world point: column, row, pixels per metre there, and distance. NaN if not imaged."""
    right, down, depth = _to_camera(camera, x, y, z)
    u, v = to_pixel(lens, right, down, depth)
    distance = math.sqrt(right * right + down * down + depth * depth) + 1e-9
    return u, v, camera.focal / (distance if lens.fisheye else max(depth, distance / 4)), distance


@routine
def _turned(across: float, depth: float, reach: float) -> float:
    """The slope of the ray that passes `reach` metres to the side of a point."""
    turn = math.asin(min(max(reach / math.hypot(across, depth), -1.0), 1.0))
    return math.tan(min(max(math.atan2(across, depth) + turn, -1.5), 1.5))


@routine
def _billboard_outline(
    state: Record, x: float, y: float, z: float, camera: Record, lens: Record
) -> tuple[Rect, float, float]:
    _, bottom, zoom, distance = pixel_of(camera, lens, x, y, z)
    right, down, depth = _to_camera(camera, x, y, z)
    half, column, row = state.x[WIDTH] / 2, right / depth, down / depth
    left, _ = to_pixel(lens, _turned(right, depth, -half), row, 1.0)
    right, _ = to_pixel(lens, _turned(right, depth, half), row, 1.0)
    _, top = to_pixel(lens, column, _turned(down, depth, -state.x[HEIGHT]), 1.0)
    if math.isnan(left + top + right + bottom):
        return (math.inf, math.inf, -math.inf, -math.inf), 0.0, math.inf
    return (left, top, right, bottom), zoom, distance


@routine
def outline(
    state: Record, cls: Record, time_offset: float, camera: Record, lens: Record
) -> tuple[Rect, float, float]:
    """A body's box (inside out if it is not imaged), its pixels per metre and its distance."""
    x, y, z = base_of(state, time_offset)
    if state.posture >= BILLBOARD and camera.level:
        return _billboard_outline(state, x, y, z, camera, lens)
    corners, radius, cos, sin = 1, state.x[WIDTH] / 2, 0.0, 0.0
    if cls.oriented:
        corners, radius, cos, sin = 4, 0.0, math.cos(state.x[YAW]), math.sin(state.x[YAW])
    left = top = nearest = math.inf
    right = bottom = -math.inf
    zoom = 0.0
    for corner in range(corners):
        along = state.x[LENGTH] * ((corner & 1) - 0.5) if cls.oriented else 0.0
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
    state: Record,
    cls: Record,
    time_offset: float,
    camera: Record,
    params: Record,
    rect: Rect,
    zoom: float,
) -> Blur:
    """Roughly how far a detection's upright and level edges stray from a body's outline."""
    P, R, noise = state.P, camera.rotation, camera.noise
    x, y = state.x[X] - camera.position[0], state.x[Y] - camera.position[1]
    z = state.x[HEIGHT] / 2 - camera.position[2] + elevation(state)
    squared = x * x + y * y + z * z
    depthwise = (x * x * P[X, X] + 2 * x * y * P[X, Y] + y * y * P[Y, Y]) / squared
    scale = noise_scale(state, cls, math.inf)
    loose = scale * params.side_noise**2 * max(noise[SIDE], noise[HEAD], 1.0)
    loose += 2 * shape_variance(state, cls, scale, params)
    loose += squared * params.angle_noise**2 + time_offset * time_offset * (P[VX, VX] + P[VY, VY])
    loose += P[WIDTH, WIDTH] / 4 + (P[Z, Z] if cls.dims == DIMS else 0.0)
    if cls.oriented:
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
    """The share of a body's box that box i leaves in sight. Lower in the image is nearer.

    A farther box hides half as much, since detectors often draw one box round two people.
    """
    share = share_inside(rect, rects[i, 0], rects[i, 1], rects[i, 2], rects[i, 3])
    return 1 + 1e-6 - (share if rects[i, 3] > rect[3] else share / 2)


@routine
def occlusion_bin(clear: float, params: Record) -> int:
    return min(max(int((1 - clear) * params.occlusion * OCCLUSION_BINS), 0), OCCLUSION_BINS - 1)


@routine
def place_of(rect: Rect, distance: float, cls: Record, camera: Record) -> int:
    """The cell of the camera's own map of the floor: bearing, and range scaled to an adult."""
    distance *= ADULT_M / cls.size[2]
    bearing = min(max((rect[0] + rect[2]) / (2 * camera.width), 0.0), 1 - 1e-9) * BEARING_BINS
    ring = math.log(max(distance / 2, 1.0)) / math.log(RING_RATIO)
    return int(min(ring, RANGE_BINS - 1)) * BEARING_BINS + int(bearing)


@routine
def occlusion_factor(camera: Record, occlusion: int, params: Record) -> float:
    tally, prior = camera.by_occlusion, params.occlusion_prior
    expected = prior * params.detectable * (1 - occlusion / (OCCLUSION_BINS + 1))
    return (tally[occlusion, 0] + expected) / (tally[occlusion, 1] + prior)


@routine
def place_factor(camera: Record, place: int, params: Record) -> float:
    """Below 1 where walls, shelves or sheer distance keep the camera from seeing."""
    tally, prior = camera.by_place, params.place_prior
    return (tally[place, 0] + prior) / (tally[place, 1] + prior)


@routine
def detectability(view: Record, occlusion: int, camera: Record, params: Record) -> float:
    chance = occlusion_factor(camera, occlusion, params) * place_factor(camera, view.place, params)
    return min(chance, params.most_detectable) * view.inside**2


@routine
def proven_share(camera: Record, place: int, params: Record) -> float:
    """How much of `place_factor` rests on detections there, and not on the prior."""
    return camera.by_place[place, 0] / (camera.by_place[place, 0] + params.place_prior)

"""The prior of an object that nobody has seen before."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.models.kalman import copy, reset
from floortrack.tracker.engine.records import FOOT, HEAD, NEWBORN, OTHER_SIDE, SIDE
from floortrack.tracker.engine.vector import DIMS, HEIGHT, LENGTH, VX, VY, VZ, WIDTH, YAW, X, Y, Z


@routine
def is_small(cls: Record, height: float) -> bool:
    """A child, say: too far below the class's size to come from its usual spread."""
    return cls.size_known and not cls.oriented and height < cls.size[2] - 2.5 * cls.size_spread[2]


@routine
def reset_size(state: Record, cls: Record, length: float, width: float, height: float) -> None:
    """To the class's prior, or for a class without one, to about the size given."""
    for i, (element, guess) in enumerate(((LENGTH, length), (WIDTH, width), (HEIGHT, height))):
        if cls.size_known:
            stature = height / cls.size[2] if is_small(cls, height) else 1.0
            reset(state, element, stature * cls.size[i], cls.size_spread[i])
        else:
            spread = tuned.UNKNOWN_SIZE_SPREAD * max(guess, (width + height) / 2)
            reset(state, element, guess, spread)


@routine
def fresh_prior(prior: Record, near: Record, cls: Record, spread: float) -> None:
    """A new object within `spread` metres of the state `near`, which may be `prior` itself."""
    x = near.x
    length = x[LENGTH] if cls.oriented else x[WIDTH]
    reset_size(prior, cls, max(length, 0.05), max(x[WIDTH], 0.05), max(x[HEIGHT], 0.05))
    reset(prior, X, x[X], spread)
    reset(prior, Y, x[Y], spread)
    reset(prior, Z, x[Z] if cls.dims == DIMS else 0.0, spread)
    reset(prior, YAW, x[YAW] if cls.oriented else 0.0, tuned.YAW_SPREAD)
    reset(prior, VX, 0.0, 0.7 * cls.speed)
    reset(prior, VY, 0.0, 0.7 * cls.speed)
    reset(prior, VZ, 0.0, 0.3 * cls.speed)


@routine
def _opening(detection: Record, edge: int, opposite: int) -> float:
    """The angle between two opposite edges of a box."""
    a, b, ray = detection.planes[edge], detection.planes[opposite], detection.ray
    return max((a[0] + b[0]) * ray[0] + (a[1] + b[1]) * ray[1] + (a[2] + b[2]) * ray[2], 1e-3)


@routine
def _guess_from_box(state: Record, cls: Record, detection: Record, camera: Record) -> float:
    """Put the state roughly where a box says, and return how roughly, in metres."""
    ray, foot = detection.ray, detection.planes[FOOT]
    tall, wide = _opening(detection, HEAD, FOOT), _opening(detection, SIDE, OTHER_SIDE)
    level = math.sqrt(ray[0] ** 2 + ray[1] ** 2)
    slope = foot[0] * ray[0] + foot[1] * ray[1]
    by_floor = camera.position[2] * foot[2] / slope if slope > 1e-3 else tuned.FARTHEST_M
    x = state.x
    if cls.size_known:
        breadth = (cls.size[0] + cls.size[1]) / 2
        by_height = (cls.size[2] * level + breadth * abs(ray[2])) / tall
        distance = min(by_height, 1.5 * breadth / wide)  # a squat box is a truncated one
        distance = min(max(distance, 0.5), tuned.FARTHEST_M)
        stature = by_floor / distance
        truncated = detection.occlusion or detection.on_border[FOOT] or detection.on_border[HEAD]
        small = stature > tuned.LEAST_STATURE and is_small(cls, stature * cls.size[2])
        if truncated or cls.dims == DIMS or not small:
            stature = 1.0
        distance *= stature
        x[LENGTH], x[WIDTH], x[HEIGHT] = cls.size[0], cls.size[1], stature * cls.size[2]
    else:
        distance = by_floor if cls.dims < DIMS else min(by_floor, camera.working_range)
        distance = min(max(distance, 0.5), tuned.FARTHEST_M)
        x[LENGTH], x[WIDTH] = distance * wide, distance * wide
        x[HEIGHT] = distance * max(tall - wide * abs(ray[2]), tall / 3)
    x[X], x[Y] = camera.position[0] + distance * ray[0], camera.position[1] + distance * ray[1]
    x[Z] = camera.position[2] + distance * ray[2] - x[HEIGHT] / 2
    x[YAW] = math.atan2(ray[1], ray[0]) + math.pi / 4
    return 1 + distance / 2


@routine
def guess_prior(prior: Record, cls: Record, detection: Record, camera: Record) -> None:
    """A new object about where one detection puts it."""
    if detection.is_cuboid:
        for i, element in enumerate((X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW)):
            prior.x[element] = 0.0 if math.isnan(detection.cuboid[i]) else detection.cuboid[i]
        spread = 2.0
    else:
        spread = _guess_from_box(prior, cls, detection, camera)
    fresh_prior(prior, prior, cls, spread)


@routine
def begin(track: Record, claim: Record, class_id: int, log_odds: float) -> None:
    """Make a free slot, whose prior has been set, a candidate for a new track."""
    track.status, track.class_id, track.log_odds = NEWBORN, class_id, log_odds
    claim.views, claim.hits, claim.contested, claim.unsettled = -1, 0, True, True
    track.placed = track.vanished = False
    track.serial, track.confirmed, track.heading_known = 0, False, False
    track.votes = track.still = track.travel = track.gallery_weight = 0.0
    track.born = track.last_seen = track.next_reid = track.next_refit = -math.inf
    for slot in range(len(track.recent_times)):
        track.recent_cameras[slot], track.recent_times[slot] = -1, -math.inf
    track.refits, track.first_yaw, track.heading = 0, claim.prior.x[YAW], claim.prior.x[YAW]
    copy(track.state, claim.prior, DIMS)

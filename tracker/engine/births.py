"""The prior of an object that nobody has seen before."""

import math

from tracker.engine.compiled import routine
from tracker.engine.kalman import copy, reset
from tracker.engine.records import (
    DIMS,
    FOOT,
    HEAD,
    HEIGHT,
    LENGTH,
    NEWBORN,
    OTHER_SIDE,
    RECENT_LOOKS,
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

UNKNOWN_SIZE_SPREAD = 0.5  # as a share of the first guess
YAW_SPREAD = 0.5
FARTHEST_M = 500.0
SMALLEST = 0.4  # as a share of the class's height


@routine
def is_small(kind: Record, height: float) -> bool:
    """A child, say: too far below the class's size to come from its usual spread."""
    return (
        kind.size_known and not kind.oriented and height < kind.size[2] - 2.5 * kind.size_spread[2]
    )


@routine
def reset_size(state: Record, kind: Record, length: float, width: float, height: float) -> None:
    """To the class's prior, or for a class without one, to about the size given."""
    for i, (element, guess) in enumerate(((LENGTH, length), (WIDTH, width), (HEIGHT, height))):
        if kind.size_known:
            stature = height / kind.size[2] if is_small(kind, height) else 1.0
            reset(state, element, stature * kind.size[i], kind.size_spread[i])
        else:
            reset(state, element, guess, UNKNOWN_SIZE_SPREAD * max(guess, (width + height) / 2))


@routine
def fresh_prior(prior: Record, near: Record, kind: Record, spread: float) -> None:
    """A new object within `spread` metres of the state `near`, which may be `prior` itself."""
    x = near.x
    length = x[LENGTH] if kind.oriented else x[WIDTH]
    reset_size(prior, kind, max(length, 0.05), max(x[WIDTH], 0.05), max(x[HEIGHT], 0.05))
    reset(prior, X, x[X], spread)
    reset(prior, Y, x[Y], spread)
    reset(prior, Z, x[Z] if kind.dims == DIMS else 0.0, spread)
    reset(prior, YAW, x[YAW] if kind.oriented else 0.0, YAW_SPREAD)
    reset(prior, VX, 0.0, 0.7 * kind.speed)
    reset(prior, VY, 0.0, 0.7 * kind.speed)
    reset(prior, VZ, 0.0, 0.3 * kind.speed)


@routine
def _opening(detection: Record, edge: int, opposite: int) -> float:
    """The angle between two opposite edges of a box."""
    a, b, ray = detection.planes[edge], detection.planes[opposite], detection.ray
    return max((a[0] + b[0]) * ray[0] + (a[1] + b[1]) * ray[1] + (a[2] + b[2]) * ray[2], 1e-3)


@routine
def _guess_from_box(state: Record, kind: Record, detection: Record, camera: Record) -> float:
    """Put the state roughly where a box says, and return how roughly, in metres."""
    ray, foot = detection.ray, detection.planes[FOOT]
    tall, wide = _opening(detection, HEAD, FOOT), _opening(detection, SIDE, OTHER_SIDE)
    level = math.sqrt(ray[0] ** 2 + ray[1] ** 2)
    slope = foot[0] * ray[0] + foot[1] * ray[1]
    by_floor = camera.position[2] * foot[2] / slope if slope > 1e-3 else FARTHEST_M
    x = state.x
    if kind.size_known:
        breadth = (kind.size[0] + kind.size[1]) / 2
        by_height = (kind.size[2] * level + breadth * abs(ray[2])) / tall
        distance = min(max(min(by_height, 1.5 * breadth / wide), 0.5), FARTHEST_M)  # squat: cut off
        stature = by_floor / distance
        cut_off = detection.hidden > 0 or detection.on_border[FOOT] or detection.on_border[HEAD]
        small = stature > SMALLEST and is_small(kind, stature * kind.size[2])
        if cut_off or kind.dims == DIMS or not small:
            stature = 1.0
        distance *= stature
        x[LENGTH], x[WIDTH], x[HEIGHT] = kind.size[0], kind.size[1], stature * kind.size[2]
    else:
        distance = by_floor if kind.dims < DIMS else min(by_floor, camera.working_range)
        distance = min(max(distance, 0.5), FARTHEST_M)
        x[LENGTH], x[WIDTH] = distance * wide, distance * wide
        x[HEIGHT] = distance * max(tall - wide * abs(ray[2]), tall / 3)
    x[X], x[Y] = camera.position[0] + distance * ray[0], camera.position[1] + distance * ray[1]
    x[Z] = camera.position[2] + distance * ray[2] - x[HEIGHT] / 2
    x[YAW] = math.atan2(ray[1], ray[0]) + math.pi / 4
    return 1 + distance / 2


@routine
def guess_prior(prior: Record, kind: Record, detection: Record, camera: Record) -> None:
    """A new object about where one detection puts it."""
    if detection.is_cuboid:
        for i, element in enumerate((X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW)):
            prior.x[element] = 0.0 if math.isnan(detection.cuboid[i]) else detection.cuboid[i]
        spread = 2.0
    else:
        spread = _guess_from_box(prior, kind, detection, camera)
    fresh_prior(prior, prior, kind, spread)


@routine
def begin(track: Record, kind: int, odds: float) -> None:
    """Make a free slot, whose prior has been set, a candidate for a new track."""
    track.status, track.kind, track.odds = NEWBORN, kind, odds
    track.views, track.hits, track.contested = -1, 0, True
    track.unsettled, track.placed, track.vanished = True, False, False
    track.serial, track.shown, track.heading_known = 0, False, False
    track.kind_lead = track.still = track.travel = track.looks = 0.0
    track.born = track.last_seen = track.next_recall = track.next_refit = -math.inf
    for slot in range(RECENT_LOOKS):
        track.look_cameras[slot], track.look_times[slot] = -1, -math.inf
    track.refits, track.first_yaw, track.heading = 0, track.prior.x[YAW], track.prior.x[YAW]
    copy(track.state, track.prior, DIMS)

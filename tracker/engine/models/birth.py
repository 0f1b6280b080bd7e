"""The prior of an object that nobody has seen before."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.footing import ground_height
from floortrack.tracker.engine.models.kalman import copy, reset
from floortrack.tracker.engine.models.measurement import SMALLEST_M
from floortrack.tracker.engine.models.motion import take_posture
from floortrack.tracker.engine.records import FOOT, HEAD, NEWBORN, OTHER_SIDE, SIDE, STANDING
from floortrack.tracker.engine.vector import DIMS, HEIGHT, LENGTH, VX, VY, VZ, WIDTH, YAW, X, Y, Z

MAX_RANGE_M = 500.0


@routine
def fresh_prior(prior: Record, near: Record, cls: Record, spread: float, params: Record) -> None:
    """A new object within `spread` metres of the state `near`, which may be `prior` itself."""
    x = near.x
    width, height = max(x[WIDTH], SMALLEST_M), max(x[HEIGHT], SMALLEST_M)
    length = max(x[LENGTH], SMALLEST_M) if cls.oriented else width
    for element, guess in ((LENGTH, length), (WIDTH, width), (HEIGHT, height)):
        reset(prior, element, guess, max(guess, (width + height) / 2) / 2)
    prior.posture, prior.surface = near.posture, near.surface
    for k in range(3):
        prior.plane[k] = near.plane[k]
    if cls.size_known:
        take_posture(prior, cls, near.posture, params)
    reset(prior, X, x[X], spread)
    reset(prior, Y, x[Y], spread)
    reset(prior, Z, x[Z] if cls.dims == DIMS else 0.0, spread)
    reset(prior, YAW, x[YAW] if cls.oriented else 0.0, math.pi / 6)
    reset(prior, VX, 0.0, cls.speed / math.sqrt(2))
    reset(prior, VY, 0.0, cls.speed / math.sqrt(2))
    reset(prior, VZ, 0.0, cls.speed / 3)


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
    plane, at = state.plane, camera.position
    slope = (foot[0] + foot[2] * plane[0]) * ray[0] + (foot[1] + foot[2] * plane[1]) * ray[1]
    by_floor = (
        (at[2] - ground_height(state, at[0], at[1])) * foot[2] / slope
        if slope > 1e-3
        else MAX_RANGE_M
    )
    x = state.x
    if cls.size_known:
        breadth = (cls.size[0] + cls.size[1]) / 2
        by_height = (cls.size[2] * level + breadth * abs(ray[2])) / tall
        distance = min(by_height, 2 * breadth / wide)  # a squat box is a truncated one
        distance = min(max(distance, SMALLEST_M), MAX_RANGE_M)
        x[LENGTH], x[WIDTH], x[HEIGHT] = cls.size[0], cls.size[1], cls.size[2]
    else:
        distance = by_floor if cls.dims < DIMS else min(by_floor, camera.working_range)
        distance = min(max(distance, SMALLEST_M), MAX_RANGE_M)
        x[LENGTH], x[WIDTH] = distance * wide, distance * wide
        x[HEIGHT] = distance * max(tall - wide * abs(ray[2]), tall / 3)
    x[X], x[Y] = camera.position[0] + distance * ray[0], camera.position[1] + distance * ray[1]
    x[Z] = camera.position[2] + distance * ray[2] - x[HEIGHT] / 2
    x[YAW] = math.atan2(ray[1], ray[0]) + math.pi / 4
    return 1 + distance / 2


@routine
def guess_prior(
    prior: Record, cls: Record, detection: Record, camera: Record, params: Record
) -> None:
    """A new object about where one detection puts it, on the surface that `prior` has."""
    if detection.is_cuboid:
        for i, element in enumerate((X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW)):
            prior.x[element] = 0.0 if math.isnan(detection.cuboid[i]) else detection.cuboid[i]
        spread = 2.0
    else:
        spread = _guess_from_box(prior, cls, detection, camera)
    prior.posture = STANDING
    fresh_prior(prior, prior, cls, spread, params)


@routine
def begin(track: Record, claim: Record, class_id: int, log_odds: float) -> None:
    """Make a free slot, whose prior has been set, a candidate for a new track."""
    track.status, track.class_id, track.log_odds = NEWBORN, class_id, log_odds
    claim.views, claim.hits, claim.contested, claim.unsettled = -1, 0, True, True
    track.placed, track.support, track.witnessed = math.inf, 0.0, -math.inf
    track.margin, track.mingling, track.fresh_weight = 0.0, False, 0.0
    track.novelty, track.unwatched, track.awaited = 1.0, 0.0, 0.0
    track.fresh_height[0] = track.fresh_height[1] = 0.0
    track.serial, track.confirmed, track.heading_known = 0, False, False
    track.held, track.stopped = False, 0.0
    track.footing[0] = track.footing[1] = math.nan
    track.misplaced, track.reviewed = 0.0, -math.inf
    track.votes = track.still = track.travel = track.gallery_weight = 0.0
    track.born = track.last_seen = track.next_refit = track.embedded = -math.inf
    for slot in range(len(track.sighting_times)):
        track.sighting_cameras[slot], track.sighting_times[slot] = -1, -math.inf
    track.refits, track.first_yaw, track.heading = 0, claim.prior.x[YAW], claim.prior.x[YAW]
    copy(track.state, claim.prior, DIMS)

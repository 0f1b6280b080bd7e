"""The published motion: smooth, yet without lag. Association never sees it.

The velocity is low-passed, and the position is advanced by it and then pulled towards the estimate,
so steady motion passes with no delay. At rest the position stops advancing and the pull weakens.
"""

import math

from tracker.engine.compiled import routine
from tracker.engine.records import (
    DIMS,
    VX,
    VY,
    VZ,
    YAW,
    Record,
    X,
    Y,
    Z,
)

STILL_SPEED = 0.2  # m/s; twice this is certainly moving
STILL_SIGMAS = 2.5  # an estimate farther than this from the published place is moving too
SETTLE_S, START_S = 0.5, 0.1  # to believe that something has stopped, and has set off
STILL_SMOOTHING = 8.0  # how much longer the time constant is at rest
ERROR_SMOOTHING = 0.42  # of the pull itself, as a share of the time constant; it takes out the jerk
YOUNG_SMOOTHING = 0.25  # of a track's age: smoothing a velocity still converging leaves it behind


@routine
def share_of(dt: float, time_constant: float) -> float:
    """The gain of a first-order low-pass filter."""
    return 1 - math.exp(-dt / time_constant) if time_constant > 0 else 1.0


@routine
def wrap(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


@routine
def _judge_stillness(track: Record, dt: float) -> None:
    x, P, velocity = track.state.x, track.state.P, track.velocity
    speed = math.sqrt(velocity[0] ** 2 + velocity[1] ** 2 + velocity[2] ** 2)
    dx, dy = x[X] - track.position[0], x[Y] - track.position[1]
    strayed = P[Y, Y] * dx * dx - 2 * P[X, Y] * dx * dy + P[X, X] * dy * dy
    sigmas = math.sqrt(max(strayed / (P[X, X] * P[Y, Y] - P[X, Y] ** 2), 0.0))
    still = 1 - min(max(speed / STILL_SPEED - 1, sigmas - STILL_SIGMAS, 0.0), 1.0)
    track.still += share_of(dt, SETTLE_S if still > track.still else START_S) * (
        still - track.still
    )


@routine
def _turn(track: Record, kind: Record, quick: float, pull: float) -> None:
    """A box has a heading of its own. Anything else faces where it goes, or last went."""
    if kind.oriented:
        track.heading += pull * wrap(track.state.x[YAW] - track.heading)
    elif math.hypot(track.velocity[0], track.velocity[1]) > 1.5 * STILL_SPEED:
        course = math.atan2(track.velocity[1], track.velocity[0])
        track.heading += quick * (1 - track.still) ** 2 * wrap(course - track.heading)
    track.heading = wrap(track.heading)


@routine
def follow(track: Record, kind: Record, smoothing_s: float, now: float, dt: float) -> None:
    """Bring a track's published motion up to its state."""
    time_constant = min(smoothing_s, (now - track.born) * YOUNG_SMOOTHING) if track.placed else 0.0
    x, quick, track.placed = track.state.x, share_of(dt, time_constant), True
    free = kind.dims == DIMS
    positions = x[X], x[Y], x[Z] if free else 0.0
    velocities = x[VX], x[VY], x[VZ] if free else 0.0
    for axis in range(3):
        if quick == 1:
            track.position[axis], track.velocity[axis] = positions[axis], velocities[axis]
            track.lag[axis] = 0.0
        track.velocity[axis] += quick * (velocities[axis] - track.velocity[axis])
    _judge_stillness(track, dt)
    sense = share_of(dt, time_constant * ERROR_SMOOTHING)
    pull = share_of(dt, time_constant * (1 + STILL_SMOOTHING * track.still**2))
    for axis in range(3):
        track.position[axis] += (1 - track.still) * track.velocity[axis] * dt
        track.lag[axis] += sense * (positions[axis] - track.position[axis] - track.lag[axis])
        track.position[axis] += pull * track.lag[axis]
    _turn(track, kind, quick, pull)

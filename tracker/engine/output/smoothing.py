"""The published motion: smooth, yet without lag. Association never sees it.

The velocity is low-passed, and the position is advanced by it and then pulled towards the estimate,
so steady motion passes with no delay. At rest the position stops advancing and the pull weakens.
"""

import math

import numpy as np

from floortrack.calibration.ground import height_of, walk
from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.models.footing import ground_height
from floortrack.tracker.engine.models.kalman import mahalanobis
from floortrack.tracker.engine.records import ACTIVE, HEAD
from floortrack.tracker.engine.vector import DIMS, VX, VY, VZ, YAW, X, Y, Z
from floortrack.tracker.engine.workspace import Workspace, is_flat, terrain_of


@routine
def share_of(dt: float, time_constant: float) -> float:
    """The gain of a first-order low-pass filter."""
    return 1 - math.exp(-dt / time_constant) if time_constant > 0 else 1.0


@routine
def wrap(angle: float) -> float:
    return angle - 2 * math.pi * np.floor(angle / (2 * math.pi) + 0.5)


@routine
def _judge_stillness(track: Record, dt: float, params: Record) -> None:
    x, P, velocity = track.state.x, track.state.P, track.velocity
    speed = math.sqrt(velocity[0] ** 2 + velocity[1] ** 2 + velocity[2] ** 2)
    dx, dy = x[X] - track.position[0], x[Y] - track.position[1]
    sigmas = math.sqrt(max(mahalanobis(dx, dy, P[X, X], P[X, Y], P[Y, Y]), 0.0))
    still = 1 - min(max(speed / params.still_speed - 1, sigmas - params.still_sigmas, 0.0), 1.0)
    time_constant = params.independent_s * (2 if still > track.still else 1 / 2)
    track.still += share_of(dt, time_constant) * (still - track.still)


@routine
def _turn(track: Record, cls: Record, quick: float, pull: float, params: Record) -> None:
    """A box has a heading of its own. Anything else faces where it goes, or last went."""
    if cls.oriented:
        track.heading += pull * wrap(track.state.x[YAW] - track.heading)
    elif track.velocity[0] ** 2 + track.velocity[1] ** 2 > (1.5 * params.still_speed) ** 2:
        course = math.atan2(track.velocity[1], track.velocity[0])
        track.heading += quick * (1 - track.still) ** 2 * wrap(course - track.heading)
    track.heading = wrap(track.heading)


@routine
def _follow(track: Record, cls: Record, params: Record, now: float, dt: float) -> None:
    """Bring a track's published motion up to its state."""
    track.placed = min(track.placed, now)
    # A velocity that is still converging would lag.
    time_constant = min(params.smoothing_s, (now - track.placed) / 4)
    x, quick = track.state.x, share_of(dt, time_constant)
    free = cls.dims == DIMS
    positions = x[X], x[Y], x[Z] if free else 0.0
    velocities = x[VX], x[VY], x[VZ] if free else 0.0
    for axis in range(3):
        if quick == 1:
            track.position[axis], track.velocity[axis] = positions[axis], velocities[axis]
            track.lag[axis] = 0.0
        track.velocity[axis] += quick * (velocities[axis] - track.velocity[axis])
    _judge_stillness(track, dt, params)
    sense = share_of(dt, time_constant / 2)  # smoothing the pull too takes out the jerk
    pull = share_of(dt, time_constant * (1 + params.still_smoothing * track.still**2))
    for axis in range(3):
        track.position[axis] += (1 - track.still) * track.velocity[axis] * dt
        track.lag[axis] += sense * (positions[axis] - track.position[axis] - track.lag[axis])
        track.position[axis] += pull * track.lag[axis]
    _turn(track, cls, quick, pull, params)


@routine
def _put_on_ground(work: Workspace, track: Record) -> None:
    """The published place may still be on the surface that the estimate has left."""
    at, velocity, last = track.position, track.velocity, track.footing
    plane = work.planes[walk(terrain_of(work), track.state.surface, last[0], last[1], at[0], at[1])]
    at[2] = height_of(plane, at[0], at[1])
    velocity[2] = plane.slope[0] * velocity[0] + plane.slope[1] * velocity[1]


@routine
def _estimate_bias(work: Workspace, track: Record, v: int, share: float) -> None:
    """Calibration error and a detector's habits last from frame to frame; the filter ignores that.

    Habits are a share of what this step's edges alone would leave uncertain. And where rotations
    have turned out to be off, so are positions and lenses, in ways that no view can show.
    """
    x, params, askew, views = track.state.x, work.parameters[0], 0.0, 0
    usual = params.usual_bias**2
    xx, xy, yy = 4.0, 0.0, 4.0  # half a metre, where nothing says less
    while v >= 0:
        i, v = work.views[v].detection, work.views[v].next
        if i < 0:
            continue
        camera = work.cameras[work.frames[work.detections[i].frame].camera]
        at, turn, views = camera.position, camera.rotation_bias, views + 1
        drop = at[2] - ground_height(track.state, x[X], x[Y])
        squared = (x[X] - at[0]) ** 2 + (x[Y] - at[1]) ** 2 + drop**2
        excess = turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2 - usual
        askew += squared * max(excess, 0.0) * (not camera.set_aside)
        for role in range(4):
            row = work.rows[i, role]
            habit = params.bias_share * row.variance / work.detections[i].redundancy
            weight = 1 / (habit + squared * usual)
            if role != HEAD or work.detections[i].is_cuboid:  # the head's edge goes into height
                xx += weight * row.H[X] ** 2
                xy += weight * row.H[X] * row.H[Y]
                yy += weight * row.H[Y] ** 2
    scale, askew = 1 / (xx * yy - xy * xy), params.unseen_bias**2 * askew / views
    for k, variance in enumerate((yy * scale + askew, -xy * scale, xx * scale + askew)):
        track.bias[k] += share * (variance - track.bias[k])


@brief
def smooth(work: Workspace, now: float, dt: float) -> None:
    """Update each track's published motion and `bias`, and `still`, which re-identification reads.

    Reads: tracks, cameras, classes, claims, views, frames, detections, rows.
    Writes: tracks.
    """
    for t, track in enumerate(work.tracks):
        if track.status == ACTIVE and (dt > 0 or track.placed > now):
            share = share_of(dt, min(now - track.placed, 1.0))
            _follow(track, work.classes[track.class_id], work.parameters[0], now, dt)
            if not is_flat(work) and work.classes[track.class_id].dims < DIMS:
                _put_on_ground(work, track)
            if work.claims[t].hits:
                _estimate_bias(work, track, work.claims[t].views, share)

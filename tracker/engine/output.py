"""What is published: motion smoothed without lag, and an uncertainty that can be believed.

The velocity is low-passed, the position is advanced by it and then pulled towards the estimate.
Steady motion therefore passes with no delay. Association never sees these values.
"""

import math

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.motion import probability
from tracker.engine.records import (
    ACTIVE,
    DIMS,
    HEAD,
    HEIGHT,
    LENGTH,
    VX,
    VY,
    VZ,
    WIDTH,
    YAW,
    Record,
    Table,
    X,
    Y,
    Z,
)
from tracker.engine.step import Step
from tracker.engine.visibility import outline, share_inside, within_reach

# The columns of the published table.
POSITION, VELOCITY, SIZE, HEADING, CONFIDENCE, COVARIANCE, FIRST_SEEN, UNSEEN, COLUMNS = (
    0, 3, 6, 9, 10, 11, 15, 16, 17,
)  # fmt: skip
MOST_BIAS_M = 0.5
SETTLE_S = 0.5  # to believe that something has stopped


@routine
def _share(dt: float, time_constant: float) -> float:
    return 1 - math.exp(-dt / time_constant) if time_constant > 0 else 1.0


@routine
def _judge_stillness(track: Record, model: Record, dt: float) -> None:
    """Moving is a speed, or a distance from the published place, that noise does not explain."""
    x, P = track.state.x, track.state.P
    speed = math.sqrt(track.velocity[0] ** 2 + track.velocity[1] ** 2 + track.velocity[2] ** 2)
    dx, dy = x[X] - track.position[0], x[Y] - track.position[1]
    strayed = (P[Y, Y] * dx * dx - 2 * P[X, Y] * dx * dy + P[X, X] * dy * dy) / (
        P[X, X] * P[Y, Y] - P[X, Y] ** 2
    )
    moving = min(max(speed / model.still_speed - 1, math.sqrt(strayed) - model.strayed, 0.0), 1.0)
    track.still += _share(dt, SETTLE_S if 1 - moving > track.still else 0.1) * (
        1 - moving - track.still
    )


@routine
def _follow(track: Record, kind: Record, model: Record, now: float, dt: float) -> None:
    x, age = track.state.x, now - track.born
    # A young track's velocity is still converging, and smoothing it would leave the track behind.
    time_constant = min(model.smoothing_s, age / model.young_smoothing) if track.placed else 0.0
    track.placed = True
    quick, axes = _share(dt, time_constant), 3 if kind.dims == DIMS else 2
    if age <= 0 or axes == 2:
        track.position[2] = track.velocity[2] = 0.0
    for axis in range(axes):
        velocity = x[(VX, VY, VZ)[axis]]
        if quick == 1:
            track.position[axis], track.velocity[axis], track.lag[axis] = (
                x[(X, Y, Z)[axis]],
                velocity,
                0.0,
            )
        track.velocity[axis] += quick * (velocity - track.velocity[axis])
    _judge_stillness(track, model, dt)
    sense = _share(dt, time_constant * model.error_lag)
    pull = _share(dt, time_constant * (1 + model.still_smoothing * track.still**2))
    for axis in range(axes):
        track.position[axis] += (1 - track.still) * track.velocity[axis] * dt
        track.lag[axis] += sense * (x[(X, Y, Z)[axis]] - track.position[axis] - track.lag[axis])
        track.position[axis] += pull * track.lag[axis]

    if kind.oriented:
        heading = x[YAW]
    else:
        heading, pull = (
            math.atan2(track.velocity[1], track.velocity[0]),
            quick * (1 - track.still) ** 2,
        )
        if track.velocity[0] ** 2 + track.velocity[1] ** 2 < (1.5 * model.still_speed) ** 2:
            pull = 0.0
    track.heading = _wrap(track.heading + pull * _wrap(heading - track.heading))


@routine
def _wrap(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


@routine
def _estimate_bias(step: Step, track: Record, share: float) -> None:
    """Calibration error and a detector's habits last from frame to frame, which the filter ignores.

    They are taken as a share of what this step's edges alone would leave uncertain.
    """
    model, x, v = step.models[0], track.state.x, track.views
    xx, xy, yy = 1 / MOST_BIAS_M**2, 0.0, 1 / MOST_BIAS_M**2
    while v >= 0:
        i, v = step.views[v].detection, step.views[v].next
        if i < 0:
            continue
        at = step.cameras[step.frames[step.detections[i].frame].camera].position
        askew = ((x[X] - at[0]) ** 2 + (x[Y] - at[1]) ** 2 + at[2] ** 2) * model.bias_angle**2
        for role in range(4):
            row = step.rows[i, role]
            weight = 1 / (model.bias_share * row.variance + askew + model.bias**2)
            if role != HEAD or step.detections[i].is_cuboid:  # the head's edge goes into height
                xx += weight * row.H[X] ** 2
                xy += weight * row.H[X] * row.H[Y]
                yy += weight * row.H[Y] ** 2
    scale = 1 / (xx * yy - xy * xy)
    for k, variance in enumerate((yy * scale, -xy * scale, xx * scale)):
        track.bias[k] += share * (variance - track.bias[k])


@routine
def _write_row(row: Floats, track: Record, kind: Record, model: Record, now: float) -> None:
    x, P = track.state.x, track.state.P
    for axis in range(3):
        row[POSITION + axis] = track.position[axis]
        row[VELOCITY + axis] = track.velocity[axis] * (1 - track.still * (model.smoothing_s > 0))
    row[SIZE], row[SIZE + 1] = x[LENGTH if kind.oriented else WIDTH], x[WIDTH]
    row[SIZE + 2], row[HEADING], row[CONFIDENCE] = (
        x[HEIGHT],
        _wrap(track.heading),
        probability(track.odds),
    )
    row[COVARIANCE], row[COVARIANCE + 3] = P[X, X] + track.bias[0], P[Y, Y] + track.bias[2]
    row[COVARIANCE + 1] = row[COVARIANCE + 2] = P[X, Y] + track.bias[1]
    row[FIRST_SEEN], row[UNSEEN] = track.first_seen, now - track.last_seen


@routine
def _encloses(polygon: Floats, x: float, y: float) -> bool:
    """Whether an (n, 2) polygon holds a point. One without corners holds everything."""
    inside = len(polygon) == 0
    for i in range(len(polygon)):
        ax, ay, bx, by = polygon[i - 1, 0], polygon[i - 1, 1], polygon[i, 0], polygon[i, 1]
        if (ay > y) != (by > y) and x < ax + (y - ay) / (by - ay) * (bx - ax):
            inside = not inside
    return inside


@allocating
def _mark_cameras(step: Step, slots: Ints, table: Floats, seen_by: np.ndarray) -> None:
    """Set a bit for each camera that has a track in view. Most have just looked."""
    looked = np.full(len(step.cameras), 0)
    for frame in step.frames:
        looked[frame.camera] = 1
    for row, t in enumerate(slots):
        v = step.tracks[t].views
        while v >= 0:
            view = step.views[v]
            if view.inside > 0 or view.detection >= 0:
                c = step.frames[view.frame].camera
                seen_by[row, c >> 3] |= 1 << (c & 7)
            v = view.next
    for c, camera in enumerate(step.cameras):
        for row in range(0 if looked[c] else len(slots)):
            extent = max(table[row, SIZE], table[row, SIZE + 2])
            if within_reach(
                camera, table[row, 0], table[row, 1], table[row, 2], 2 * extent, extent
            ):
                track = step.tracks[slots[row]]
                rect, _, _ = outline(
                    track.state, step.kinds[track.kind], 0.0, camera, step.lenses[c]
                )
                if share_inside(rect, 0.0, 0.0, camera.width, camera.height) > 0:
                    seen_by[row, c >> 3] |= 1 << (c & 7)


@kernel
def publish(
    step: Step, area: Floats, now: float, dt: float, matches: Ints
) -> tuple[Ints, Ints, Floats, np.ndarray]:
    """The shown tracks' serials, kinds, (n, COLUMNS) table, and cameras as rows of bits.

    Fills in `matches`: for each detection in the caller's order, its row.
    """
    tracks: Table = step.tracks
    model, count = step.models[0], 0
    slots, rows = np.full(len(tracks), 0), np.full(len(tracks), -1)
    for t, track in enumerate(tracks):
        if track.status == ACTIVE:
            if dt > 0 or not track.placed:
                fresh = not track.placed
                _follow(track, step.kinds[track.kind], model, now, dt)
                if track.hits:
                    _estimate_bias(
                        step, track, 1.0 if fresh else _share(dt, min(now - track.born, 1.0))
                    )
            if track.shown and _encloses(area, track.position[0], track.position[1]):
                slots[count], rows[t] = t, count
                count += 1
    slots, table = slots[:count], np.empty((count, COLUMNS), np.float64)
    serials, kinds = np.full(count, 0), np.full(count, 0)
    for row, t in enumerate(slots):
        serials[row], kinds[row] = tracks[t].serial, tracks[t].kind
        _write_row(table[row], tracks[t], step.kinds[tracks[t].kind], model, now)
    for detection in step.detections:
        if detection.owner >= 0:
            matches[detection.source] = rows[detection.owner]
    seen_by = np.zeros((count, len(step.cameras) // 8 + 1), np.uint8)
    _mark_cameras(step, slots, table, seen_by)
    return serials, kinds, table, seen_by

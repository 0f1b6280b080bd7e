"""What is published of each track, with an uncertainty that can be believed."""

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.existence import SMALLEST_M
from tracker.engine.motion import probability
from tracker.engine.records import (
    ACTIVE,
    HEAD,
    HEIGHT,
    LENGTH,
    WIDTH,
    Record,
    Table,
    X,
    Y,
)
from tracker.engine.smoothing import follow, share_of, wrap
from tracker.engine.step import Step
from tracker.engine.visibility import outline, share_inside, within_reach

# The columns of the published table.
POSITION, VELOCITY, SIZE, HEADING, CONFIDENCE, COVARIANCE, FIRST_SEEN, UNSEEN, COLUMNS = (
    0, 3, 6, 9, 10, 11, 15, 16, 17,
)  # fmt: skip
LEAST_BIAS_M, MOST_BIAS_M = 0.035, 0.5
BIAS_SHARE = 0.55  # of an edge's variance
BIAS_ANGLE = 0.002  # radians


@routine
def _estimate_bias(step: Step, track: Record, share: float) -> None:
    """Calibration error and a detector's habits last from frame to frame; the filter ignores that.

    They are taken as a share of what this step's edges alone would leave uncertain.
    """
    x, v = track.state.x, track.views
    xx, xy, yy = 1 / MOST_BIAS_M**2, 0.0, 1 / MOST_BIAS_M**2
    while v >= 0:
        i, v = step.views[v].detection, step.views[v].next
        if i < 0:
            continue
        at = step.cameras[step.frames[step.detections[i].frame].camera].position
        askew = ((x[X] - at[0]) ** 2 + (x[Y] - at[1]) ** 2 + at[2] ** 2) * BIAS_ANGLE**2
        for role in range(4):
            row = step.rows[i, role]
            weight = 1 / (BIAS_SHARE * row.variance + askew + LEAST_BIAS_M**2)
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
    for axis, element in enumerate((LENGTH if kind.oriented else WIDTH, WIDTH, HEIGHT)):
        row[SIZE + axis] = max(x[element], SMALLEST_M)
    row[HEADING], row[CONFIDENCE] = wrap(track.heading), probability(track.odds)
    dx, dy = track.position[0] - x[X], track.position[1] - x[Y]  # what smoothing costs
    row[COVARIANCE] = P[X, X] + track.bias[0] + dx * dx
    row[COVARIANCE + 3] = P[Y, Y] + track.bias[2] + dy * dy
    row[COVARIANCE + 1] = row[COVARIANCE + 2] = P[X, Y] + track.bias[1] + dx * dy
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
        if looked[c]:
            continue
        for row, t in enumerate(slots):
            x, y, z, extent = table[row, 0], table[row, 1], table[row, 2], table[row, SIZE]
            extent = max(extent, table[row, SIZE + 2])
            if within_reach(camera, x, y, z, 2 * extent, extent):
                state, kind = step.tracks[t].state, step.kinds[step.tracks[t].kind]
                rect, _, _ = outline(state, kind, 0.0, camera, step.lenses[c])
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
                share = share_of(dt, min(now - track.born, 1.0)) if track.placed else 1.0
                follow(track, step.kinds[track.kind], model.smoothing_s, now, dt)
                if track.hits:
                    _estimate_bias(step, track, share)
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

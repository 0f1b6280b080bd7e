"""What is published of each track, with an uncertainty that can be believed."""

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record
from floortrack.common.compiled import allocating, brief, routine
from floortrack.common.polygons import encloses
from floortrack.tracker.engine.models.footing import ALL_HIDDEN, concealment
from floortrack.tracker.engine.models.measurement import SMALLEST_M
from floortrack.tracker.engine.models.motion import probability
from floortrack.tracker.engine.models.visibility import outline, share_inside, within_reach
from floortrack.tracker.engine.output.smoothing import wrap
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, WIDTH, X, Y
from floortrack.tracker.engine.workspace import SWAPS_MADE, Workspace, is_flat, terrain_of

# The columns of the published table.
POSITION, VELOCITY, SIZE, HEADING, CONFIDENCE, COVARIANCE, FIRST_SEEN, UNSEEN, COLUMNS = (
    0, 3, 6, 9, 10, 11, 15, 16, 17,
)  # fmt: skip
# The words of a row of tags. Its CAMERAS are a bit mask, and go on to the row's end.
SERIAL, CLASS, CAMERAS = range(3)
# The table; tags, with two last rows for the cameras that are set aside and those of them that are
# frozen; matches; how many swaps.
Published = tuple[Floats, Ints, Ints, int]


@routine
def _write_row(row: Floats, track: Record, cls: Record, params: Record, now: float) -> None:
    x, P = track.state.x, track.state.P
    for axis in range(3):
        row[POSITION + axis] = track.position[axis]
        row[VELOCITY + axis] = track.velocity[axis] * (1 - track.still * (params.smoothing_s > 0))
    for axis, element in enumerate((LENGTH if cls.oriented else WIDTH, WIDTH, HEIGHT)):
        row[SIZE + axis] = max(x[element], SMALLEST_M)
    row[HEADING], row[CONFIDENCE] = wrap(track.heading), probability(track.log_odds)
    # What smoothing costs. It is known, not random, so it need only fit inside two sigmas.
    dx, dy = (track.position[0] - x[X]) / 2, (track.position[1] - x[Y]) / 2
    own = 1 - params.bias_share * (now < track.due)  # the rest of the edges' noise is in `bias`
    row[COVARIANCE] = own * P[X, X] + track.bias[0] + dx * dx
    row[COVARIANCE + 3] = own * P[Y, Y] + track.bias[2] + dy * dy
    row[COVARIANCE + 1] = row[COVARIANCE + 2] = own * P[X, Y] + track.bias[1] + dx * dy
    row[FIRST_SEEN], row[UNSEEN] = track.first_seen, now - track.last_seen


@routine
def _mark(tags: Ints, row: int, camera: int) -> None:
    tags[row, CAMERAS + (camera >> 6)] |= 1 << (camera & 63)


@allocating
def _mark_cameras(work: Workspace, slots: Ints, table: Floats, tags: Ints) -> None:
    """Set a bit for each camera that has a track in view. Most have just looked."""
    reported = np.full(len(work.cameras), 0)
    for frame in work.frames:
        reported[frame.camera] = 1
    for row, t in enumerate(slots):
        v = work.claims[t].views
        while v >= 0:
            view = work.views[v]
            if view.inside > 0 or view.detection >= 0:
                c = work.frames[view.frame].camera
                _mark(tags, row, c)
            v = view.next
    for c, camera in enumerate(work.cameras):
        if camera.set_aside or camera.realigned:
            _mark(tags, len(slots), c)
        if camera.frozen:
            _mark(tags, len(slots) + 1, c)
        if reported[c]:
            continue
        for row, t in enumerate(slots):
            x, y, z, extent = table[row, 0], table[row, 1], table[row, 2], table[row, SIZE]
            extent = max(extent, table[row, SIZE + 2])
            if within_reach(camera, x, y, z, 2 * extent, extent):
                state, cls = work.tracks[t].state, work.classes[work.tracks[t].class_id]
                rect, _, _ = outline(state, cls, 0.0, camera, work.lenses[c])
                if not is_flat(work) and concealment(terrain_of(work), state, camera) == ALL_HIDDEN:
                    continue
                if share_inside(rect, 0.0, 0.0, camera.width, camera.height) > 0:
                    _mark(tags, row, c)


@brief
def publish(work: Workspace, area: Floats, masks: Floats, now: float, boxes: int) -> Published:
    """The confirmed tracks in `area` and not under `masks`, and the row of each given box.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: nothing.
    """
    tracks, params, matches, count = work.tracks, work.parameters[0], np.full(boxes, -1), 0
    slots, rows = np.full(len(tracks), 0), np.full(len(tracks), -1)
    for t, track in enumerate(tracks):
        x, y = track.position[0], track.position[1]
        if (
            track.confirmed
            and (not len(area) or encloses(area, x, y))
            and not encloses(masks, x, y)
        ):
            slots[count], rows[t] = t, count
            count += 1
    slots, table = slots[:count], np.empty((count, COLUMNS), np.float64)
    tags = np.zeros((count + 2, CAMERAS + len(work.cameras) // 64 + 1), np.int64)
    for row, t in enumerate(slots):
        tags[row, SERIAL], tags[row, CLASS] = tracks[t].serial, tracks[t].class_id
        _write_row(table[row], tracks[t], work.classes[tracks[t].class_id], params, now)
    for detection in work.detections:
        if detection.owner >= 0:
            matches[detection.source] = rows[detection.owner]
    _mark_cameras(work, slots, table, tags)
    return table, tags, matches, work.cursors[SWAPS_MADE]

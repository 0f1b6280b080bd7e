"""Shortlist the detections that might be a track's, cheaply, before any is fitted."""

from typing import NamedTuple

import numpy as np

from floortrack.calibration.ground import HEADROOM_M
from floortrack.common.arrays import Floats, Ints, Record
from floortrack.common.compiled import allocating, inlined, routine
from floortrack.tracker.engine.association.assignment import MAX_RIVALS, keep_nearest
from floortrack.tracker.engine.models.footing import base_of
from floortrack.tracker.engine.models.kalman import uncertainty
from floortrack.tracker.engine.models.measurement import largest_extent
from floortrack.tracker.engine.models.visibility import Blur, Rect, left_clear
from floortrack.tracker.engine.vector import DIMS
from floortrack.tracker.engine.workspace import Workspace, is_flat


class CostMatrix(NamedTuple):
    """A sparse matrix with a row for each track in view and a column for each detection."""

    tracks: Ints
    views: Ints
    starts: Ints
    columns: Ints  # detections, counted from the frame's first
    gains: Floats
    occlusions: Ints  # the track's occlusion bin, were this detection its own


@allocating
def make_matrix(rows: int) -> CostMatrix:
    most = rows * MAX_RIVALS
    by_row = np.full(rows, 0), np.full(rows, 0), np.full(rows + 1, 0)
    return CostMatrix(*by_row, np.empty(most, np.int64), np.empty(most), np.empty(most, np.int64))


@inlined
def _is_open(work: Workspace, i: int, family: int) -> bool:
    return work.detections[i].owner < 0 and work.detections[i].family == family


@routine
def _mismatch(outward: float, sigma: float, gate: float) -> float:
    """Squared standard deviations, capped for a box edge that falls short: it may be truncated."""
    squared = (outward / sigma) ** 2
    return squared if outward > 0 else min(squared, gate / 4)


@inlined
def scan_boxes(
    work: Workspace,
    frame: Record,
    family: int,
    rect: Rect,
    blur: Blur,
    matrix: CostMatrix,
    first: int,
) -> tuple[int, float]:
    """List the open boxes that are roughly `rect`. Returns the row's end and the share in sight."""
    rects, last, clear, gate = work.rects, first, 1.0, work.parameters[0].gate
    reach = max(3 * blur[0], frame.widest / 2)
    low, high = frame.first, frame.cuboids
    while low < high:
        middle = (low + high) // 2
        if rects[middle, 0] + rects[middle, 2] < 2 * (rect[0] - reach):
            low = middle + 1
        else:
            high = middle
    for i in range(low, frame.cuboids):
        left, top, right, bottom = rects[i, 0], rects[i, 1], rects[i, 2], rects[i, 3]
        if left + right > 2 * (rect[2] + reach):
            break
        down, across = (
            min(bottom, rect[3]) - max(top, rect[1]),
            min(right, rect[2]) - max(left, rect[0]),
        )
        if (down < -2 * blur[1]) | (across < -3 * blur[0]):  # one branch, which is well predicted
            continue
        clear *= left_clear(rect, rects, i)
        # Both sides move with the body, so together they count as one.
        cost = (
            (_mismatch(rect[0] - left, blur[0], gate) + _mismatch(right - rect[2], blur[0], gate))
            * 2
            / 3
        )
        cost += _mismatch(rect[1] - top, blur[1], gate) + _mismatch(bottom - rect[3], blur[1], gate)
        if cost < gate and _is_open(work, i, family):
            last = keep_nearest(matrix.columns, matrix.gains, first, last, i - frame.first, cost)
    return last, clear


@routine
def scan_cuboids(
    work: Workspace, frame: Record, track: Record, matrix: CostMatrix, first: int, last: int
) -> int:
    state, cls = track.state, work.classes[track.class_id]
    x, y, z = base_of(state, frame.time_offset)
    blur = uncertainty(state, cls, frame.time_offset) + largest_extent(state, cls) / 4
    for i in range(frame.cuboids, frame.last):
        cuboid = work.detections[i].cuboid
        cost = ((x - cuboid[0]) ** 2 + (y - cuboid[1]) ** 2) / blur**2
        level = is_flat(work) or cls.dims == DIMS or abs(z - cuboid[2]) < HEADROOM_M / 2
        if level and cost < work.parameters[0].gate and _is_open(work, i, cls.family):
            last = keep_nearest(matrix.columns, matrix.gains, first, last, i - frame.first, cost)
    return last

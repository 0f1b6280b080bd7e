"""Shortlist the detections that might be a track's, cheaply, before any is fitted."""

import math
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.assignment import MAX_RIVALS, keep_nearest
from tracker.engine.compiled import allocating, inlined, routine
from tracker.engine.measurement import largest_extent
from tracker.engine.records import DIMS, VX, VY, Record, X, Y, Z
from tracker.engine.step import (
    Step,
)
from tracker.engine.visibility import (
    Blur,
    Rect,
    left_clear,
)

CUT_MISMATCH = 5.0
GATE = 22.0  # squared standard deviations, over all four edges


class Pairs(NamedTuple):
    """A sparse matrix with a row for each track in view and a column for each detection."""

    tracks: Ints
    views: Ints
    starts: Ints
    columns: Ints  # detections, counted from the frame's first
    gains: Floats
    covers: Ints  # the track's cover bin, were this detection its own


@allocating
def make_pairs(rows: int) -> Pairs:
    most = rows * MAX_RIVALS
    return Pairs(
        np.full(rows, 0),
        np.full(rows, 0),
        np.full(rows + 1, 0),
        np.empty(most, np.int64),
        np.empty(most, np.float64),
        np.empty(most, np.int64),
    )


@routine
def uncertainty(state: Record, kind: Record, lead: float) -> float:
    """A bound on the standard deviation of position in any direction, in metres."""
    P = state.P
    variance = (P[X, X] + P[Y, Y]) / 2 + math.sqrt((P[X, X] - P[Y, Y]) ** 2 / 4 + P[X, Y] ** 2)
    variance += lead * lead * (P[VX, VX] + P[VY, VY]) + (P[Z, Z] if kind.dims == DIMS else 0.0)
    return math.sqrt(variance)


@inlined
def _is_open(step: Step, i: int, family: int) -> bool:
    return step.detections[i].owner < 0 and step.detections[i].family == family


@routine
def _mismatch(outward: float, sigma: float) -> float:
    """Squared standard deviations, capped for a box edge that falls short: it may be cut off."""
    squared = (outward / sigma) ** 2
    return squared if outward > 0 else min(squared, CUT_MISMATCH)


@inlined
def scan_boxes(
    step: Step, frame: Record, family: int, rect: Rect, blur: Blur, pairs: Pairs, first: int
) -> tuple[int, float]:
    """List the open boxes that are roughly `rect`. Returns the row's end and the share in sight."""
    rects, last, clear = step.rects, first, 1.0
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
        if min(bottom, rect[3]) - max(top, rect[1]) < -2 * blur[1]:
            continue
        if min(right, rect[2]) - max(left, rect[0]) < -3 * blur[0]:
            continue
        clear *= left_clear(rect, rects, i)
        # Both sides move with the body, so together they count as one.
        cost = (_mismatch(rect[0] - left, blur[0]) + _mismatch(right - rect[2], blur[0])) * 0.7
        cost += _mismatch(rect[1] - top, blur[1]) + _mismatch(bottom - rect[3], blur[1])
        if cost < GATE and _is_open(step, i, family):
            last = keep_nearest(pairs.columns, pairs.gains, first, last, i - frame.first, cost)
    return last, clear


@routine
def scan_cuboids(
    step: Step, frame: Record, track: Record, pairs: Pairs, first: int, last: int
) -> int:
    state, kind = track.state, step.kinds[track.kind]
    x, y = state.x[X] + frame.lead * state.x[VX], state.x[Y] + frame.lead * state.x[VY]
    blur = uncertainty(state, kind, frame.lead) + largest_extent(state, kind) / 4
    for i in range(frame.cuboids, frame.last):
        cuboid = step.detections[i].cuboid
        cost = ((x - cuboid[0]) ** 2 + (y - cuboid[1]) ** 2) / blur**2
        if cost < GATE and _is_open(step, i, kind.family):
            last = keep_nearest(pairs.columns, pairs.gains, first, last, i - frame.first, cost)
    return last

"""Where a table's times go back because a clock was set. Sorting would mix the two stretches."""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.io.files.order import Order, OrderSurvey
from floortrack.tracker.io.files.tables.rows import BOX, CAMERA, TIME

_JITTER_S = 0.25  # by which rows may go back without any clock having been set
_NOISE = 0.1  # in sizes of a box
_SAMPLE = 100  # of the turns, and of a frame's boxes


def clock_runs(values: Floats) -> Floats:
    """(n,) keys that sort these rows by camera, then by how often its clock has been set back.

    A table that is grouped by object or shuffled goes back too, but its boxes then move further
    than they do from frame to frame.
    """
    cameras = values[:, CAMERA]
    order = np.argsort(cameras, kind="stable")
    steps = np.diff(values[order, TIME], prepend=np.nan)
    first = np.diff(cameras[order], prepend=np.nan) != 0  # of its camera's rows
    back = ~first & (steps < -_JITTER_S)
    if not back.any():
        return cameras
    bounds = np.r_[np.flatnonzero(first | (steps != 0)), len(order)]  # of the frames

    def move_into(frame: int) -> float:
        before, after = (values[order[bounds[k] : bounds[k + 1]], BOX] for k in (frame - 1, frame))
        return _moved(before, after[:_SAMPLE])

    turns = np.flatnonzero(back[bounds[:-1]])[:_SAMPLE]
    across = np.median([move_into(frame) for frame in turns])
    ordinary = np.median([move_into(frame - 1) if frame > 1 else 0.0 for frame in turns])
    if across > min(1.5 * ordinary + _NOISE, 1) or _is_shuffled(values[order[bounds[:-1]]]):
        return cameras
    runs = np.empty(len(values))
    runs[order] = np.cumsum(first | back)
    return runs


def _moved(before: Floats, after: Floats) -> float:
    """How far most boxes are from the nearest earlier one, in their own sizes."""
    apart = np.abs(after[:, None] - before).max(axis=2).min(axis=1)
    return float(np.median(apart / (after[:, 2:] - after[:, :2]).max(axis=1)))


def _is_shuffled(frames: Floats) -> bool:
    survey = OrderSurvey()
    for camera, time in frames[:, [CAMERA, TIME]].tolist():
        survey.add(str(camera), time)
    return survey.order() is Order.UNSORTED

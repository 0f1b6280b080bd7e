"""Whether the pictures run on where the stamps break: if they do, only the clocks have jumped."""

import math
from collections.abc import Iterable

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import Clock, Sample

TURN_S = 0.3  # long enough to show which way it moves
_EARLIER_S = 2.0  # long enough for whatever moves to be somewhere else
_MOST_BOXES = 100  # judged in a picture
_FAR, _NOISE = 1.0, 0.05  # in sizes of a box
_WORSE, _SCATTER = 0.25, 0.6  # of misfits: a difference that matters, and that of one box by chance
_RETRACED = 0.75  # share of a misfit that is left


def pictures_run_on(breaks: Iterable[tuple[Clock, Frame]]) -> bool | None:
    """For cameras and their first frames after a break. None if nothing that moves is in view.

    The boxes should follow from the last picture as well as that did from the one before, and
    clearly better than from an earlier one. A source that reports only motion shows nothing by
    that: whoever stopped before it goes on from the same place.
    """
    misfits = [
        (
            _misfit(clock.newest.boxes, _expected(clock, clock.previous)),
            _misfit(frame.boxes, _expected(clock, clock.newest)),
            _misfit(frame.boxes, _expected(clock, _before(clock, clock.newest, _EARLIER_S))),
        )
        for clock, frame in breaks
        if clock.newest and clock.previous and not frame.moving_only
    ]
    columns = [np.concatenate(column) for column in zip(*misfits, strict=True)]
    if not columns or not (boxes := len(columns[1])):
        return None
    ordinary, across, earlier = (column.sum() / max(len(column), 1) for column in columns)
    if across - ordinary > max(_WORSE, earlier - across):
        return False
    return True if earlier - across > _WORSE / 2 + _SCATTER / math.sqrt(boxes) else None


def turned_round(clocks: Iterable[Clock]) -> bool:
    """Whether the held boxes go back the way that those before the break came.

    So they do when someone leaves by a door and later someone enters by it, unseen meanwhile.
    """
    first = last = 0.0
    for clock in clocks:
        if clock.newest and len(clock.held) > 1:
            before = _before(clock, clock.newest, TURN_S).boxes
            first += _misfit(before, _usable(clock.held[0].frame.boxes)).sum()
            last += _misfit(before, _usable(clock.held[-1].frame.boxes)).sum()
    return last < _RETRACED * first


def _before(clock: Clock, sample: Sample, seconds: float) -> Sample:
    """The picture from at least so much earlier; failing that, the oldest."""
    earlier = (one for one in reversed(clock.history) if one.time <= sample.time - seconds)
    return next(earlier, clock.history[0] if clock.history else sample)


def _expected(clock: Clock, sample: Sample) -> Floats:
    """Its boxes a period later: each as it is, and moved on as from the nearest earlier box."""
    before = _before(clock, sample, TURN_S)
    boxes, earlier = _usable(sample.boxes), _usable(before.boxes)
    if before.time >= sample.time or not len(earlier):
        return boxes
    origins = earlier[_apart(boxes, earlier).argmin(axis=1)]
    velocities = (boxes - origins) / (sample.time - before.time)
    return np.vstack([boxes, boxes + clock.period * velocities])


def _misfit(boxes: Floats, others: Floats) -> Floats:
    """(n,) from 0 up, by how far each box is from the nearest of the others.

    Logarithms, so that a few false boxes do not drown the many that fit closely.
    """
    boxes = _usable(boxes)
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return np.log1p((_apart(boxes, others) / sizes[:, None]).min(axis=1, initial=_FAR) / _NOISE)


def _apart(boxes: Floats, others: Floats) -> Floats:
    return np.abs(boxes[:, None] - others).max(axis=2)


def _usable(boxes: Floats) -> Floats:
    """In a crowd, those furthest left: they are much the same ones from picture to picture."""
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    boxes = boxes[np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    return boxes[boxes[:, 0].argsort()[:_MOST_BOXES]]

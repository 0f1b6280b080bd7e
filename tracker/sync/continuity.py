"""Whether the pictures run on where the stamps break: if they do, only the clocks have jumped."""

from collections.abc import Iterable

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import Clock

TURN_S = 0.3  # long enough to show which way it moves
_EARLIER_S = 2.0  # long enough for whatever moves to be somewhere else
_MOST_BOXES = 100  # judged in a picture
_FAR, _NOISE = 1.5, 0.03  # in sizes of a box


def pictures_run_on(breaks: Iterable[tuple[Clock, Frame]]) -> bool | None:
    """For cameras and their first frames after a break. None if nothing that moves is in view.

    The boxes should have moved no further across the break than they do from frame to frame, and
    clearly further since a little earlier. A source that reports only motion shows nothing by
    that: whoever stopped before it goes on from the same place.
    """
    moves = []
    for clock, frame in breaks:
        if clock.newest and clock.previous and not frame.moving_only:
            old = (s for s in reversed(clock.history) if s.time <= clock.newest.time - _EARLIER_S)
            pairs = [
                (clock.newest.boxes, clock.previous.boxes),
                (frame.boxes, clock.newest.boxes),
                (frame.boxes, next(old, clock.history[0]).boxes),
            ]
            moves.append([_moved(_usable(boxes), _usable(before)) for boxes, before in pairs])
    columns = [np.concatenate(column) for column in zip(*moves, strict=True)]
    if not columns or not len(columns[1]):
        return None
    ordinary, across, earlier = (column.sum() / max(len(column), 1) for column in columns)
    if across > ordinary + _NOISE + 0.4 * max(earlier - ordinary, 0):
        return False
    return True if earlier > 1.3 * ordinary + 2 * _NOISE else None


def turned_round(clocks: Iterable[Clock]) -> bool:
    """Whether the held boxes go back the way that those before the break came.

    So they do when someone leaves by a door and later someone enters by it, unseen meanwhile.
    """
    growth = 0.0
    for clock in clocks:
        first, last = clock.held[0], clock.held[-1]
        earlier = (s for s in reversed(clock.history) if s.time <= clock.last - TURN_S)
        if sample := next(earlier, None):
            before = _usable(sample.boxes)
            growth += _moved(before, _usable(last.frame.boxes)).sum()
            growth -= _moved(before, _usable(first.frame.boxes)).sum()
    return growth < 0


def _usable(boxes: Floats) -> Floats:
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    return boxes[np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)]


def _moved(boxes: Floats, others: Floats) -> Floats:
    """(n,) how far each box is from the nearest of the others."""
    boxes = boxes[:_MOST_BOXES]
    apart = np.abs(boxes[:, None] - others).max(axis=2).min(axis=1, initial=np.inf)
    return np.minimum(apart / (boxes[:, 2:] - boxes[:, :2]).max(axis=1), _FAR)

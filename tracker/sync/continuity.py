"""Whether the pictures run on where the stamps break: if they do, only the clocks have jumped."""

from collections.abc import Iterable

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.sync.clock import Clock

_EARLIER_S = 2.0  # long enough for whatever moves to be somewhere else
_MOST_BOXES = 100  # judged in a picture
_FAR, _NOISE = 1.5, 0.03  # in sizes of a box


def pictures_run_on(clocks: Iterable[Clock]) -> bool | None:
    """None if nothing that moves is in view. Each clock holds two frames or more.

    The boxes of the first held frame are measured against the next frame, the last one before the
    break, and an earlier one. The last should be as near as the next, and the earlier one is not.
    """
    moves = [np.zeros((3, 0))]
    for clock in clocks:
        if clock.newest:
            old = (s for s in reversed(clock.history) if s.time <= clock.last - _EARLIER_S)
            others = clock.held[1].frame, clock.newest, next(old, clock.history[0])
            boxes = _usable(clock.held[0].frame.boxes)[:_MOST_BOXES]
            moves.append(np.array([_moved(boxes, _usable(other.boxes)) for other in others]))
    if not (table := np.hstack(moves)).size:
        return None
    ordinary, across, earlier = table.mean(axis=1)
    if across > ordinary + _NOISE + 0.4 * max(earlier - ordinary, 0):
        return False
    return True if earlier > 1.3 * ordinary + 2 * _NOISE else None


def _usable(boxes: Floats) -> Floats:
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    return boxes[np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)]


def _moved(boxes: Floats, others: Floats) -> Floats:
    """(n,) how far each box is from the nearest of the others."""
    apart = np.abs(boxes[:, None] - others).max(axis=2).min(axis=1, initial=np.inf)
    return np.minimum(apart / (boxes[:, 2:] - boxes[:, :2]).max(axis=1), _FAR)

"""How a restored state meets the first frames after a restart."""

import math

from floortrack.common.arrays import Floats, Record
from floortrack.tracker.engine.records import FREE
from floortrack.tracker.engine.state import State

MAX_DOWNTIME_S = 180.0  # after longer, whoever stands in a place is likelier to be someone else
MAX_LATE_S = 10.0  # by which a late camera's first frames may be older than the saved state


def longest_downtime(memory_s: float) -> float:
    return max(memory_s, MAX_DOWNTIME_S)


def resume(state: State, frames: Floats, params: Record) -> bool:
    """Returns whether the frames carry on from the state: none is old, and they are not long after.

    If they do, the restart is an outage like any other, but nobody is forgotten during it.
    """
    tracks, cameras, times = state.tracks, state.learned.cameras, frames[:, 0]
    now, known_until = float(times.max()), cameras["last_time"][frames[:, 1].astype(int)]
    downtime, new = now - state.now, (times > known_until).all()
    if not (new and -MAX_LATE_S <= downtime <= longest_downtime(params["memory_s"])):
        tracks["status"], tracks["confirmed"] = FREE, False
        cameras["last_time"] = -math.inf
        if math.isfinite(downtime):
            state.learned.arrivals[:, 2] += downtime
        state.started, state.now = math.inf, -math.inf
        return False
    if downtime > params["outage_s"]:
        tracks["due"] += downtime
    return True

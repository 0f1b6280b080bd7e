"""How a restored state meets the first frames after a restart."""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.engine.models.motion import predict
from floortrack.tracker.engine.records import ACTIVE, FREE, LOST
from floortrack.tracker.engine.state import State
from floortrack.tracker.engine.vector import VX, VY
from floortrack.tracker.engine.workspace import Workspace

MAX_DOWNTIME_S = 180.0  # after longer, whoever stands in a place is likelier to be someone else
MAX_LATE_S = 10.0  # by which a late camera's first frames may be older than the saved state
MAX_COURSE_S = 6.0  # for which a walker's course still says where to look
SHUFFLE_S = 0.5  # those who stood still are taken to have had this long to move


def longest_downtime(memory_s: float) -> float:
    return max(memory_s, MAX_DOWNTIME_S)


def resume(state: State, work: Workspace, frames: Floats) -> bool:
    """Returns whether the frames carry on from the state: none is old, and they are not long after.

    The engine takes whoever goes undetected for long to have left, but here nobody was looking. So
    those who stood still are expected where they were, and walkers along their course.
    """
    params, tracks, times = work.parameters[0], work.tracks, frames[:, 0]
    now, known_until = float(times.max()), work.cameras["last_time"][frames[:, 1].astype(int)]
    downtime, new = now - state.now, (times > known_until).all()
    if not (new and -MAX_LATE_S <= downtime <= longest_downtime(params["memory_s"])):
        tracks["status"], tracks["confirmed"] = FREE, False
        work.cameras["last_time"] = -math.inf
        if math.isfinite(downtime):
            work.arrivals[:, 2] += downtime
        state.started, state.now = math.inf, -math.inf
        return False
    if downtime > params["lag_s"] + work.cameras["period"].max():
        active, named = tracks["status"] == ACTIVE, tracks["serial"] > 0
        stood = active & named & (tracks["still"] > 0.5)
        tracks["state"]["x"][stood, VX] = tracks["state"]["x"][stood, VY] = 0
        tracks["due"][stood] = now - params["coast_s"]  # so not shown until it is detected
        walking, standers = active & ~stood, tracks[stood]
        if downtime <= MAX_COURSE_S:
            predict(work, downtime - SHUFFLE_S)
            tracks[stood] = standers
            tracks["placed"][walking] = (
                math.inf
            )  # or they would glide through what they did not cross
        else:
            tracks["status"][walking] = np.where(named[walking], LOST, FREE)
            tracks["confirmed"][walking] = False
        state.started = state.now = now - SHUFFLE_S
    return True

"""Carry identities through a time in which no camera was heard.

Predictions that old would take one another's boxes. So everyone is lost, and then found again by
re-identification, which has seconds of path, height and appearance to go by.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.tracker.engine.records import ACTIVE, FREE, LOST
from floortrack.tracker.engine.state import State

LEAST_GAPS = 3  # of the cameras' last, or they are only slow


def is_outage(state: State, frames: Floats, dt: float) -> bool:
    """Of a long step. `frames` is a batch's, with the cameras' numbers in its second column."""
    return bool(dt > LEAST_GAPS * state.learned.cameras["gap"][frames[:, 1].astype(int)].max())


def lose_sight(state: State, dt: float, params: Record) -> None:
    """Those who were in sight are awaited: the more, the fewer are likely to have come and gone."""
    tracks = state.tracks
    lost = (tracks["status"] == ACTIVE) & ~tracks["held"]
    if count := np.count_nonzero(awaited := lost & tracks["confirmed"]):
        newcomers = _arrival_rate(state, state.now - dt, params) * dt
        tracks["unwatched"][awaited] = dt
        tracks["awaited"][awaited] = -math.log(params["turnover"] + newcomers / count)
        state.started = state.now
    tracks["status"][lost] = np.where(tracks["serial"][lost], LOST, FREE)
    tracks["confirmed"][lost] = False


def _arrival_rate(state: State, until: float, params: Record) -> float:
    """Newcomers per second, lately."""
    since = max(state.started, until - params["learning_s"])
    _, _, times, novelties = state.learned.arrivals.T
    count = novelties[(since < times) & (times <= until)].sum()
    return float(count / (until - since + params["outage_s"]))

"""Follow someone whose box changes too suddenly for the gate: they have fallen, or got up."""

import numpy as np

from floortrack.common.arrays import Ints, Record
from floortrack.common.compiled import allocating, routine
from floortrack.tracker.engine.association.moves import release_slot, update
from floortrack.tracker.engine.association.regrouping import manoeuvre
from floortrack.tracker.engine.models.kalman import copy
from floortrack.tracker.engine.records import LYING, STANDING
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _best_fit(work: Workspace, t: int, f: int, unclaimed: Ints) -> int:
    """Of frame f's `unclaimed` detections, the one that fits track t's state best, or -1."""
    state, cls = work.tracks[t].state, work.classes[work.tracks[t].class_id]
    at, best, most = work.cameras[work.frames[f].camera].position, -1, 0.0
    x, y, z = state.x[X] - at[0], state.x[Y] - at[1], -at[2]
    for i in unclaimed:
        detection, ray = work.detections[i], work.detections[i].ray
        if detection.frame != f or detection.family != cls.family:
            continue
        if x * x + y * y + z * z - (x * ray[0] + y * ray[1] + z * ray[2]) ** 2 < cls.size[2] ** 2:
            copy(work.trials[0], state, cls.dims)
            fit = update(work, work.trials[0], cls, i, False)
            best, most = (i, fit) if fit > most else (best, most)
    return best


@allocating
def find_the_fallen(work: Workspace, dt: float) -> None:
    """Try those who have vanished in plain sight lying down, or standing if they lay.

    If boxes that no known track holds say so, they are freed for the next sweep to match.
    """
    params, unclaimed, count = work.parameters[0], np.full(len(work.detections), 0), 0
    for i, detection in enumerate(work.detections):
        unclaimed[count] = i
        count += detection.owner < 0 or not work.tracks[detection.owner].serial
    for t in range(work.counters[SLOTS_USED] if count else 0):
        track, claim = work.tracks[t], work.claims[t]
        cls = work.classes[track.class_id]
        if claim.hits or not (claim.contested and track.serial and cls.postures > 1):
            continue
        posture = STANDING if track.state.posture == LYING else LYING
        log_odds, v = _fall(track.state, cls, posture, dt, params), claim.views
        found, hits = np.full(len(work.frames), 0), 0
        while v >= 0:
            i, v = _best_fit(work, t, work.views[v].frame, unclaimed[:count]), work.views[v].next
            if i >= 0:
                log_odds += update(work, track.state, cls, i, False)
                found[hits], hits = i, hits + 1
        if log_odds > 0:
            _fall(claim.prior, cls, posture, dt, params)
            claim.unsettled = True
            for i in found[:hits]:
                if work.detections[i].owner >= 0:
                    _dissolve(work, work.detections[i].owner)
        copy(track.state, claim.prior, cls.dims)


@routine
def _fall(state: Record, cls: Record, posture: int, dt: float, params: Record) -> float:
    """Falling or getting up moves the middle of the base by half the body's length."""
    for axis in (X, Y):
        state.P[axis, axis] += (cls.size[2] / 3) ** 2
    return manoeuvre(state, cls, posture, dt, params)


@routine
def _dissolve(work: Workspace, t: int) -> None:
    v = work.claims[t].views
    while v >= 0:
        if work.views[v].detection >= 0:
            work.detections[work.views[v].detection].owner = -1
        v = work.views[v].next
    work.claims[t].hits = 0
    release_slot(work, t)

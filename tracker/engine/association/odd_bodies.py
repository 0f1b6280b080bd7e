"""Find those whose boxes are too unlike a standing body's for the gate: mostly, who lie down."""

import math

import numpy as np

from floortrack.common.arrays import Ints, Record
from floortrack.common.compiled import allocating, routine
from floortrack.tracker.engine.association.moves import hand_over, release_slot, update
from floortrack.tracker.engine.association.regrouping import manoeuvre
from floortrack.tracker.engine.models.birth import fresh_prior
from floortrack.tracker.engine.models.footing import elevation
from floortrack.tracker.engine.models.kalman import copy, uncertainty
from floortrack.tracker.engine.records import (
    ACTIVE,
    GAUSSIAN,
    LYING,
    NEWBORN,
    POSTURES,
    SHAPELESS,
    STANDING,
)
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import DIMS, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _best_fit(work: Workspace, state: Record, cls: Record, f: int, unclaimed: Ints) -> int:
    """Of frame f's `unclaimed` detections, the one that fits a state best, or -1."""
    at, best, most = work.cameras[work.frames[f].camera].position, -1, 0.0
    x, y, z = state.x[X] - at[0], state.x[Y] - at[1], elevation(state) - at[2]
    reach = cls.size[2] + (3 * uncertainty(state, cls, 0.0) if cls.dims == DIMS else 0.0)
    for i in unclaimed[np.searchsorted(unclaimed, work.frames[f].first) :]:
        detection, ray = work.detections[i], work.detections[i].ray
        if detection.frame != f:
            break
        aside = x * x + y * y + z * z - (x * ray[0] + y * ray[1] + z * ray[2]) ** 2
        if aside < reach**2 and detection.family == cls.family:
            copy(work.trials[0], state, cls.dims)
            fit = update(work, work.trials[0], cls, i, False)
            best, most = (i, fit) if fit > most else (best, most)
    return best


@routine
def _lone_box(work: Workspace, t: int) -> int:
    """The only detection of a tentative track that other cameras deny, or -1."""
    track, v = work.tracks[t], work.claims[t].views
    if track.serial or track.log_odds > 0 or work.claims[t].hits != 1:
        return -1
    while work.views[v].detection < 0:
        v = work.views[v].next
    return -1 if work.detections[work.views[v].detection].is_cuboid else work.views[v].detection


@routine
def _other_posture(work: Workspace, t: int, own: int, bewildered: bool) -> int:
    """The one to try, or -1. Where most boxes fit nobody, everyone may be a giant or a dwarf."""
    track, rect = work.tracks[t], work.rects[max(own, 0)]
    if work.classes[track.class_id].dims == DIMS:  # off the floor, one view's range is a mere guess
        return STANDING if own >= 0 else -1
    if own >= 0:
        return LYING if rect[2] - rect[0] > rect[3] - rect[1] else SHAPELESS if bewildered else -1
    if work.claims[t].hits or not track.serial:
        return -1
    return STANDING if track.state.posture == LYING else LYING


@routine
def _suppose(work: Workspace, t: int, posture: int, prior: Record, dt: float) -> float:
    """Make `prior` that of track t in this posture. Returns the log of that chance."""
    track, params = work.tracks[t], work.parameters[0]
    cls = work.classes[track.class_id]
    copy(prior, work.claims[t].prior, DIMS)
    if not track.serial:
        prior.posture = posture
        fresh_prior(prior, prior, cls, 3 * cls.size[2], params)
        return math.log(cls.posture_shares[posture])
    for axis in (X, Y):  # the middle of the base moves by half the body's length
        prior.P[axis, axis] += (cls.size[2] / 3) ** 2
    return manoeuvre(prior, cls, posture, dt, params)


@routine
def _dissolve(work: Workspace, t: int) -> None:
    v = work.claims[t].views
    while v >= 0:
        if work.views[v].detection >= 0:
            work.detections[work.views[v].detection].owner = -1
        v = work.views[v].next
    work.claims[t].hits = 0
    release_slot(work, t)


@allocating
def find_odd_bodies(work: Workspace, dt: float) -> None:
    """Try another posture on who has vanished in plain sight, and on boxes that no camera shares.

    If boxes that no known track holds bear it out, they are freed for the next sweep to match.
    """
    unclaimed, count = np.full(len(work.detections), 0), 0
    for i, detection in enumerate(work.detections):
        unclaimed[count] = i
        t = detection.owner
        count += t < 0 or (not work.tracks[t].serial and work.claims[t].hits < 3)
    states, found = np.empty(2, GAUSSIAN), np.full(len(work.frames), 0)
    prior, state = states[0], states[1]
    for t in range(work.counters[SLOTS_USED] if count else 0):
        track, claim = work.tracks[t], work.claims[t]
        cls = work.classes[track.class_id]
        pliable = cls.postures > 1 or cls.dims == DIMS
        if track.status not in (ACTIVE, NEWBORN) or not (pliable and claim.contested):
            continue
        own = _lone_box(work, t)
        posture = _other_posture(work, t, own, 2 * count > len(work.detections))
        if posture < 0:
            continue
        log_odds, hits = _suppose(work, t, posture, prior, dt), 0
        copy(state, prior, DIMS)
        log_odds += update(work, state, cls, own, False) if own >= 0 else 0.0
        for f in range(len(work.frames)):
            i = _best_fit(work, state, cls, f, unclaimed[:count])
            if i >= 0 and (own < 0 or work.detections[own].frame != f):
                log_odds += update(work, state, cls, i, False)
                found[hits], hits = i, hits + 1
        if log_odds > 0 and hits:
            for i in found[:hits]:
                if work.detections[i].owner >= 0:
                    _dissolve(work, work.detections[i].owner)
            for k in range(POSTURES):
                track.postures[k] = log_odds * (k == posture)
            copy(claim.prior, prior, DIMS)
            hand_over(work, t, claim.views)

"""A person's postures are the modes of one model, each with its own prior of size.

Each mode's likelihood is that of the track's predicted motion with the mode's prior. A track keeps
their recent sums, so the modes' probabilities follow as in an IMM, and carries the likeliest mode's
filter. The sums fade quickly, since an odd shape tells the same story in every frame.
"""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.association.moves import hand_over, update_group
from floortrack.tracker.engine.models.kalman import copy
from floortrack.tracker.engine.models.motion import take_posture
from floortrack.tracker.engine.records import ACTIVE, NEWBORN, POSTURES, STANDING
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import HEIGHT, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _fit(work: Workspace, claim: Record) -> float:
    """Log odds by which a track's detections fit better than well."""
    fit, v = 0.0, claim.views
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        fit += view.fit - work.parameters[0].good_fit if view.detection >= 0 else 0.0
    return fit


@routine
def _is_plainly_standing(work: Workspace, track: Record, claim: Record) -> bool:
    cls, x = work.classes[track.class_id], track.state.x
    odd = ((x[HEIGHT] - cls.size[2]) / cls.size_spread[2]) ** 2
    odd += ((x[WIDTH] - cls.size[1]) / cls.size_spread[1]) ** 2
    return track.state.posture == STANDING and _fit(work, claim) > odd / 2


@routine
def _change(state: Record, cls: Record, posture: int, params: Record) -> None:
    take_posture(state, cls, posture, params)
    for axis in (X, Y):  # each mode puts the base in its own place
        state.P[axis, axis] += cls.size[1] ** 2


@routine
def _weigh_modes(work: Workspace, track: Record, claim: Record, weight: float) -> None:
    cls, trial, params = work.classes[track.class_id], work.trials[0], work.parameters[0]
    for posture in range(POSTURES):
        copy(trial, claim.prior, cls.dims)
        _change(trial, cls, posture, params)
        fit = update_group(work, trial, cls, claim.views, False)
        track.postures[posture] += weight * max(fit, -(params.gate**2))


@routine
def _likeliest(track: Record, cls: Record, present: int, hold: float) -> int:
    best, most = present, -math.inf
    for posture in range(POSTURES):
        log_odds = track.postures[posture] + math.log(cls.posture_shares[posture])
        log_odds += hold * (posture == present)
        if log_odds > most:
            best, most = posture, log_odds
    return best


@routine
def choose_postures(work: Workspace) -> None:
    params, anyone = work.parameters[0], False
    for track in work.tracks[: work.counters[SLOTS_USED]]:
        anyone |= track.confirmed
    for t in range(work.counters[SLOTS_USED]):
        track, claim = work.tracks[t], work.claims[t]
        cls, known = work.classes[track.class_id], track.status == ACTIVE
        if track.status not in (ACTIVE, NEWBORN) or cls.postures == 1 or not claim.hits:
            continue
        weight = work.frames[work.views[claim.views].frame].weight if known else 1.0
        kept = 1 - weight / params.posture_memory
        if not known and claim.hits == 1 and _fit(work, claim) < -(1 + anyone) * params.good_fit:
            weight = params.posture_memory  # judged as if steady, or it could not be followed
        for posture in range(POSTURES):
            track.postures[posture] = kept * track.postures[posture] if known else 0.0
        if not _is_plainly_standing(work, track, claim):
            _weigh_modes(work, track, claim, weight)
        best = _likeliest(track, cls, claim.prior.posture, params.posture_hold * known)
        if best != claim.prior.posture:
            _change(claim.prior, cls, best, params)
            hand_over(work, t, claim.views)

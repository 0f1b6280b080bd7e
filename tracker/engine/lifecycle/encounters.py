"""Keep identities in question while tracks are close enough to be swapped, and for a while after.

An identity's `anchor` stands still meanwhile, and the track is measured afresh from its `arrival`.
"""

import math

import numpy as np

from floortrack.calibration.ground import HEADROOM_M
from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.assignment import near_pairs
from floortrack.tracker.engine.association.moves import update_group
from floortrack.tracker.engine.models.averages import follow
from floortrack.tracker.engine.models.footing import ground_height
from floortrack.tracker.engine.models.kalman import copy, mahalanobis, uncertainty
from floortrack.tracker.engine.models.motion import take_posture
from floortrack.tracker.engine.models.snapshot import note
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.vector import HEIGHT, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _predicted(work: Workspace, t: int) -> Record:
    """The state whose covariance says how far this step's detections could have been another's."""
    track = work.tracks[t]
    return work.claims[t].prior if track.born < track.last_seen else track.state


@routine
def _margin(work: Workspace, s: int, t: int) -> float:
    """The log odds against two tracks' having changed places."""
    first, second = work.tracks[s], work.tracks[t]
    if s == t or work.classes[first.class_id].family != work.classes[second.class_id].family:
        return math.inf
    a, b, A, B = first.state.x, second.state.x, _predicted(work, s).P, _predicted(work, t).P
    rise = ground_height(first.state, a[X], a[Y]) - ground_height(second.state, b[X], b[Y])
    if abs(rise) > HEADROOM_M / 2:
        return math.inf
    body = (work.parameters[0].body * (a[WIDTH] + b[WIDTH]) / 2) ** 2
    xx, xy, yy = A[X, X] + B[X, X] + body, A[X, Y] + B[X, Y], A[Y, Y] + B[Y, Y] + body
    return mahalanobis(a[X] - b[X], a[Y] - b[Y], xx, xy, yy)


@allocating
def _margins(work: Workspace) -> Floats:
    """Each track's least, over its neighbours."""
    tracks, params, count = work.tracks, work.parameters[0], 0
    slots, circles = np.full(len(tracks), 0), np.empty((len(tracks), 3), np.float64)
    margins = np.full(len(tracks), math.inf)
    for t, track in enumerate(tracks):
        if track.status == ACTIVE and (track.serial or track.confirmed):
            x = track.state.x
            blur = uncertainty(_predicted(work, t), work.classes[track.class_id], 0.0)
            slots[count], circles[count, 0], circles[count, 1] = t, x[X], x[Y]
            circles[count, 2] = math.sqrt(params.encounter) * (blur + x[WIDTH] * params.body / 2)
            count += 1
    starts, columns, _ = near_pairs(circles[:count], circles[:count])
    for row, s in enumerate(slots[:count]):
        for pair in range(starts[row], starts[row + 1]):
            margins[s] = min(margins[s], _margin(work, s, slots[columns[pair]]))
    return margins


@routine
def _measure_height(work: Workspace, track: Record, claim: Record) -> None:
    """Add what this step's detections alone say, whoever the filter takes the track to be."""
    cls, trial, fresh = work.classes[track.class_id], work.trials[0], track.fresh_height
    copy(trial, claim.prior, cls.dims)
    take_posture(trial, cls, trial.posture, work.parameters[0])
    mean, variance = trial.x[HEIGHT], trial.P[HEIGHT, HEIGHT]
    update_group(work, trial, cls, claim.views, False)
    information = 1 / trial.P[HEIGHT, HEIGHT] - 1 / variance
    if information > 1:
        height = (trial.x[HEIGHT] / trial.P[HEIGHT, HEIGHT] - mean / variance) / information
        weight = work.frames[work.views[claim.views].frame].weight
        follow(fresh, height, information * weight, math.inf)


@kernel
def watch_encounters(work: Workspace, now: float) -> None:
    """Open an identity to question when a swap is near to likely, and settle it later.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: tracks, and the trial row of rows.
    """
    params, margins = work.parameters[0], _margins(work)
    for t, track in enumerate(work.tracks):
        track.mingling = margins[t] < params.encounter
        if track.status != ACTIVE:
            continue
        if track.mingling and margins[t] < track.margin:
            note(track.arrival, track, now)
            track.margin, track.fresh_height[1], track.fresh_weight = margins[t], 0.0, 0.0
        if not work.claims[t].hits:
            continue
        if track.margin < math.inf and work.classes[track.class_id].size_known:
            _measure_height(work, track, work.claims[t])
        if track.serial and now - track.arrival.time > params.lag_s * (1 + track.mingling):
            track.margin = math.inf
        if track.margin == math.inf or (track.novelty > 0 and not track.mingling):
            note(track.anchor, track, track.last_seen)

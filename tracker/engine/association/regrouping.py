"""Hand whole groups of detections, one from each view, to the tracks that fit them best.

At low frame rates the views agree on where people are long before a prediction says who is who.
Matching frame by frame finds the groups, but cannot swap two of them; this can.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record
from floortrack.common.compiled import allocating, routine
from floortrack.tracker.engine.association.assignment import assign, near_pairs
from floortrack.tracker.engine.association.matching import birth_log_odds
from floortrack.tracker.engine.association.moves import (
    free_slot,
    hand_over,
    likeness,
    positive,
    release_slot,
    update_group,
)
from floortrack.tracker.engine.models.birth import begin, fresh_prior
from floortrack.tracker.engine.models.kalman import add_acceleration, copy, mahalanobis, uncertainty
from floortrack.tracker.engine.models.motion import probability, take_posture
from floortrack.tracker.engine.records import ACTIVE, GAUSSIAN, NEWBORN
from floortrack.tracker.engine.vector import DIMS, VX, VY, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _group_likeness(work: Workspace, t: int, views: int) -> float:
    total = 0.0
    while views >= 0:
        if work.views[views].detection >= 0:
            total += likeness(work, t, work.views[views].detection)
        views = work.views[views].next
    return total


@routine
def _unseen(work: Workspace, t: int) -> float:
    """The probability that a track yields no detection at all."""
    misses, v = 0.0, work.claims[t].views
    while v >= 0:
        view = work.views[v]
        misses += (work.frames[view.frame].weight * math.log(1 - view.detectable)) ** 2
        v = view.next
    return 1 - probability(work.tracks[t].log_odds) * (1 - math.exp(-math.sqrt(misses)))


@routine
def _could_be(work: Workspace, group: Record, t: int, dt: float) -> bool:
    cls, a, b = work.classes[work.tracks[t].class_id], group.state, work.claims[t].prior
    params = work.parameters[0]
    slack = cls.agility**2 * dt**3 + (b.x[WIDTH] * params.body / 2) ** 2
    xx, yy = a.P[X, X] + b.P[X, X] + slack, a.P[Y, Y] + b.P[Y, Y] + slack
    apart = mahalanobis(a.x[X] - b.x[X], a.x[Y] - b.x[Y], xx, a.P[X, Y] + b.P[X, Y], yy)
    return apart < params.gate / 2 and cls.family == work.classes[group.class_id].family


@routine
def manoeuvre(state: Record, cls: Record, posture: int, dt: float, params: Record) -> float:
    """Let a prediction have swerved, or changed to this posture. Returns the log of that chance."""
    add_acceleration(state, X, VX, cls.speed**2 / max(dt, 1e-3), dt)
    add_acceleration(state, Y, VY, cls.speed**2 / max(dt, 1e-3), dt)
    if posture != state.posture:
        take_posture(state, cls, posture, params)
    return math.log(params.manoeuvres * max(dt, 1e-3) + 1e-300)


@routine
def _as_track(work: Workspace, group: Record, views: int, t: int, dt: float) -> tuple[float, bool]:
    """Log odds that a group is track t's, against its going undetected, and if it manoeuvred."""
    track, trial, params = work.tracks[t], work.trials[0], work.parameters[0]
    cls = work.classes[track.class_id]
    copy(trial, work.claims[t].prior, cls.dims)
    steady, sudden = update_group(work, trial, cls, views, False), -math.inf
    if steady < params.good_fit * work.claims[t].hits and track.serial and not cls.oriented:
        copy(trial, work.claims[t].prior, cls.dims)
        sudden = manoeuvre(trial, cls, min(group.state.posture, cls.postures - 1), dt, params)
        sudden += update_group(work, trial, cls, views, False)
    log_odds = max(steady, sudden) + _group_likeness(work, t, views)
    return log_odds + math.log(probability(track.log_odds) / _unseen(work, t)), sudden > steady


@routine
def _as_newcomer(work: Workspace, group: Record, views: int, prior: Record, dt: float) -> float:
    """Log odds that a group is a new object's. Leaves that object's prior in `prior`."""
    cls, trial = work.classes[group.class_id], work.trials[0]
    spread = 1 + 2 * uncertainty(group.state, cls, 0.0)
    fresh_prior(prior, group.state, cls, spread, work.parameters[0])
    copy(trial, prior, cls.dims)
    expected = work.parameters[0].birth_density * max(dt, 1e-3) * 2 * math.pi * spread**2
    expected *= cls.posture_shares[prior.posture]
    return update_group(work, trial, cls, views, False) + math.log(expected)


@allocating
def _circles(work: Workspace, slots: Ints, predicted: bool, dt: float) -> Floats:
    circles = np.empty((len(slots), 3), np.float64)
    for k, t in enumerate(slots):
        state = work.claims[t].prior if predicted else work.tracks[t].state
        cls = work.classes[work.tracks[t].class_id]
        circles[k, 0], circles[k, 1] = state.x[X], state.x[Y]
        circles[k, 2] = 3 * uncertainty(state, cls, 0.0) + predicted * 2 * cls.agility * dt**1.5
    return circles


@allocating
def regroup(work: Workspace, slots: int, dt: float) -> None:
    """Reassign the groups of contested tracks and newborns, leaving those that change unsettled."""
    tracks, claims = work.tracks, work.claims
    groups, known, group_count, known_count = np.full(slots, 0), np.full(slots, 0), 0, 0
    for t in range(slots):
        groups[group_count], known[known_count] = t, t
        group_count += claims[t].contested and claims[t].hits > 0
        known_count += claims[t].contested and tracks[t].status == ACTIVE
    groups, known = groups[:group_count], known[:known_count]
    starts, columns, gains = near_pairs(
        _circles(work, groups, False, dt), _circles(work, known, True, dt)
    )

    priors = np.empty(group_count, GAUSSIAN)
    sudden = np.full(len(gains), 0)
    views, classes = np.full(group_count, 0), np.full(group_count, 0)
    for g in range(group_count):
        group = tracks[groups[g]]
        views[g], classes[g] = claims[groups[g]].views, group.class_id
        otherwise = max(_as_newcomer(work, group, views[g], priors[g], dt), 0.0)  # or else clutter
        for pair in range(starts[g], starts[g + 1]):
            t, gains[pair] = known[columns[pair]], -1.0
            if t == groups[g] or _could_be(work, group, t, dt):
                gain, sudden[pair] = _as_track(work, group, views[g], t, dt)
                gains[pair] = gain - otherwise
                if t == groups[g] and not tracks[t].serial:
                    gains[pair] = positive(gains[pair])
    chosen = assign(starts, columns, gains, group_count, known_count)

    for g in range(group_count):
        group = tracks[groups[g]]
        stays = group.status == NEWBORN if chosen[g] < 0 else known[columns[chosen[g]]] == groups[g]
        if stays and not (chosen[g] >= 0 and sudden[chosen[g]]):
            views[g], claims[groups[g]].unsettled = -1, False
        elif group.status == NEWBORN:
            release_slot(work, groups[g])
        else:
            hand_over(work, groups[g], -1)
    for g in range(group_count):
        if views[g] < 0:
            continue
        if chosen[g] >= 0:
            t = known[columns[chosen[g]]]
            cls = work.classes[tracks[t].class_id]
            if sudden[chosen[g]]:
                posture = min(priors[g].posture, cls.postures - 1)
                manoeuvre(claims[t].prior, cls, posture, dt, work.parameters[0])
        else:
            t = free_slot(work)
            copy(claims[t].prior, priors[g], DIMS)
            frame = work.frames[work.views[views[g]].frame]
            begin(tracks[t], claims[t], classes[g], birth_log_odds(frame, work.parameters[0]))
        hand_over(work, t, views[g])

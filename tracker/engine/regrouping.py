"""Hand whole groups of detections, one from each view, to the tracks that fit them best.

At low frame rates the views agree on where people are long before a prediction says who is who.
Matching frame by frame finds the groups, but cannot swap two of them; this can.
"""

import math

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.assignment import assign, near_pairs
from tracker.engine.births import begin, fresh_prior, is_small
from tracker.engine.compiled import allocating, routine
from tracker.engine.gating import uncertainty
from tracker.engine.kalman import copy
from tracker.engine.matching import birth_odds
from tracker.engine.motion import probability
from tracker.engine.records import ACTIVE, DIMS, GAUSSIAN, HEIGHT, NEWBORN, WIDTH, Record, X, Y
from tracker.engine.step import Step, fit, free_slot, likeness, release_slot

SMALL_SHARE = 0.05  # of newcomers
GROUP_GATE = 12.0  # squared standard deviations between a group and a prediction


@routine
def fit_group(step: Step, state: Record, kind: Record, views: int, keep: bool) -> float:
    """Fuse the detections in a list of views into a state, and return their log odds."""
    total = 0.0
    while views >= 0:
        if step.views[views].detection >= 0:
            total += fit(step, state, kind, step.views[views].detection, keep)
        views = step.views[views].next
    return total


@routine
def _group_likeness(step: Step, t: int, views: int) -> float:
    total = 0.0
    while views >= 0:
        if step.views[views].detection >= 0:
            total += likeness(step, t, step.views[views].detection)
        views = step.views[views].next
    return total


@routine
def _unseen(step: Step, track: Record) -> float:
    """The probability that a track yields no detection at all."""
    misses, v = 0.0, track.views
    while v >= 0:
        view = step.views[v]
        misses += (step.frames[view.frame].weight * math.log(1 - view.detectable)) ** 2
        v = view.next
    return 1 - probability(track.odds) * (1 - math.exp(-math.sqrt(misses)))


@routine
def _could_be(step: Step, group: Record, track: Record, dt: float) -> bool:
    kind, a, b = step.kinds[track.kind], group.state, track.prior
    slack = kind.agility**2 * dt**3 + (b.x[WIDTH] / 8) ** 2
    xx, yy = a.P[X, X] + b.P[X, X] + slack, a.P[Y, Y] + b.P[Y, Y] + slack
    xy, dx, dy = a.P[X, Y] + b.P[X, Y], a.x[X] - b.x[X], a.x[Y] - b.x[Y]
    apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)
    return apart < GROUP_GATE and kind.family == step.kinds[group.kind].family


@routine
def _as_track(step: Step, group: Record, t: int) -> float:
    """Log odds that a group is track t's, against the track's going undetected."""
    track, trial = step.tracks[t], step.trials[0]
    kind = step.kinds[track.kind]
    copy(trial, track.prior, kind.dims)
    odds = fit_group(step, trial, kind, group.views, False) + _group_likeness(step, t, group.views)
    return odds + math.log(probability(track.odds) / _unseen(step, track))


@routine
def _as_newcomer(step: Step, group: Record, prior: Record, dt: float) -> float:
    """Log odds that a group is a new object's. Leaves that object's prior in `prior`."""
    kind, trial = step.kinds[group.kind], step.trials[0]
    spread = 1 + 2 * uncertainty(group.state, kind, 0.0)
    fresh_prior(prior, group.state, kind, spread)
    copy(trial, prior, kind.dims)
    expected = step.models[0].birth_density * max(dt, 0.01) * 2 * math.pi * spread**2
    expected *= SMALL_SHARE if is_small(kind, group.state.x[HEIGHT]) else 1.0
    return fit_group(step, trial, kind, group.views, False) + math.log(expected)


@allocating
def _circles(step: Step, slots: Ints, predicted: bool, dt: float) -> Floats:
    circles = np.empty((len(slots), 3), np.float64)
    for k, t in enumerate(slots):
        track = step.tracks[t]
        state, kind = track.prior if predicted else track.state, step.kinds[track.kind]
        circles[k, 0], circles[k, 1] = state.x[X], state.x[Y]
        circles[k, 2] = 3 * uncertainty(state, kind, 0.0) + predicted * 2 * kind.agility * dt**1.5
    return circles


@routine
def _hand_over(step: Step, t: int, views: int) -> None:
    track = step.tracks[t]
    kind = step.kinds[track.kind]
    copy(track.state, track.prior, kind.dims)
    fit_group(step, track.state, kind, views, True)
    track.views, track.hits, track.unsettled = views, 0, True
    while views >= 0:
        if step.views[views].detection >= 0:
            step.detections[step.views[views].detection].owner = t
            track.hits += 1
        views = step.views[views].next


@allocating
def regroup(step: Step, slots: int, dt: float) -> None:
    """Reassign the groups of contested tracks and newborns, leaving those that change unsettled."""
    tracks = step.tracks
    groups, known, group_count, known_count = np.full(slots, 0), np.full(slots, 0), 0, 0
    for t in range(slots):
        groups[group_count], known[known_count] = t, t
        group_count += tracks[t].contested and tracks[t].hits > 0
        known_count += tracks[t].contested and tracks[t].status == ACTIVE
    groups, known = groups[:group_count], known[:known_count]
    starts, columns, gains = near_pairs(
        _circles(step, groups, False, dt), _circles(step, known, True, dt)
    )

    priors = np.empty(group_count, GAUSSIAN)
    views, kinds = np.full(group_count, 0), np.full(group_count, 0)
    for g in range(group_count):
        group = tracks[groups[g]]
        views[g], kinds[g] = group.views, group.kind
        otherwise = max(_as_newcomer(step, group, priors[g], dt), 0.0)  # or else clutter
        for pair in range(starts[g], starts[g + 1]):
            t, gains[pair] = known[columns[pair]], -1.0
            if t == groups[g] or _could_be(step, group, tracks[t], dt):
                gains[pair] = _as_track(step, group, t) - otherwise
    chosen = assign(starts, columns, gains, group_count, known_count)

    for g in range(group_count):
        group = tracks[groups[g]]
        stays = group.status == NEWBORN if chosen[g] < 0 else known[columns[chosen[g]]] == groups[g]
        if stays:
            views[g], group.unsettled = -1, False
        elif group.status == NEWBORN:
            release_slot(step, groups[g])
        else:
            _hand_over(step, groups[g], -1)
    for g in range(group_count):
        if views[g] < 0:
            continue
        if chosen[g] >= 0:
            t = known[columns[chosen[g]]]
        else:
            t = free_slot(step)
            copy(tracks[t].prior, priors[g], DIMS)
            frame = step.frames[step.views[views[g]].frame]
            begin(tracks[t], kinds[g], birth_odds(frame, step.models[0]))
        _hand_over(step, t, views[g])

"""Headings of oriented boxes, from their outline and their motion.

A box's outline is not linear in its heading, and fits a mirror image nearly as well. So until
motion settles the matter, a ring of headings is tried afresh against the detections.
"""

import math

from tracker.engine.births import fresh_prior
from tracker.engine.compiled import kernel, routine
from tracker.engine.kalman import copy, reset, update
from tracker.engine.measurement import largest_extent
from tracker.engine.records import ACTIVE, DIMS, HEADINGS, LENGTH, VX, VY, YAW, Record, X, Y
from tracker.engine.regrouping import fit_group
from tracker.engine.step import Step

SPACING = math.pi / HEADINGS
RETRY_S = 0.2  # once the track is a second old; until then, every step
MEMORY_S = 3.0  # of the ring's scores
LONGEST_REVERSE_M = 25.0  # beyond this the front must have been taken for the back
SLIP_SPEED = 0.1  # sideways motion that wheels allow, m/s
SLIP_ANGLE = 0.005  # and in radians


@routine
def _refit(step: Step, track: Record, state: Record, yaw: float) -> float:
    """Fit this step's detections with a new body at this heading, and return their log odds."""
    kind = step.kinds[track.kind]
    fresh_prior(state, track.state, kind, largest_extent(track.state, kind))
    reset(state, YAW, yaw, SPACING / 2)
    for i in (VX, VY):
        state.x[i] = track.state.x[i]
        for j in (VX, VY):
            state.P[i, j] = 2 * track.state.P[i, j]
    return fit_group(step, state, kind, track.views, False)


@routine
def _reseat(step: Step, track: Record, yaw: float) -> None:
    """Start a track's position and size again, keeping its velocity."""
    _refit(step, track, step.trials[0], yaw)
    track.arrival[0] += step.trials[0].x[X] - track.state.x[X]
    track.arrival[1] += step.trials[0].x[Y] - track.state.x[Y]
    copy(track.state, step.trials[0], DIMS)
    track.heading, track.placed = yaw, False


@routine
def _sideways(state: Record, yaw: float) -> tuple[float, float]:
    """Velocity across a heading, and its variance."""
    a, b, P = -math.sin(yaw), math.cos(yaw), state.P
    variance = a * a * P[VX, VX] + 2 * a * b * P[VX, VY] + b * b * P[VY, VY]
    return a * state.x[VX] + b * state.x[VY], variance


@routine
def _has_set_off(track: Record, kind: Record, speed: float, blur: float) -> bool:
    """Whether it is clearly fast, or has clearly come some way in its present direction."""
    x, P = track.state.x, track.state.P
    dx, dy = x[X] - track.arrival[0], x[Y] - track.arrival[1]
    far = 0.3 * x[LENGTH] + 4 * math.sqrt(P[X, X] + P[Y, Y])
    return speed > 3 * blur + 0.15 * kind.speed or (
        dx * x[VX] + dy * x[VY] > far * speed and speed > blur
    )


@routine
def _search(step: Step, track: Record, now: float, dt: float) -> None:
    state, kind = track.state, step.kinds[track.kind]
    speed, course = math.hypot(state.x[VX], state.x[VY]), math.atan2(state.x[VY], state.x[VX])
    blur, wheeled = math.sqrt(state.P[VX, VX] + state.P[VY, VY]), kind.dims < DIMS
    if wheeled and _has_set_off(track, kind, speed, blur):
        _reseat(step, track, course)  # the first move is taken to be forwards
        track.heading_known = True
        return
    if now < track.next_refit:
        return
    wait = RETRY_S if now - track.born > 1 else 0.0
    track.next_refit, share = now + wait, min(max(dt, wait) / MEMORY_S, 1.0)
    best, best_score, present_score = 0.0, -math.inf, -math.inf
    for k in range(HEADINGS):
        yaw = track.first_yaw + k * SPACING
        odds = max(_refit(step, track, step.trials[0], yaw), -20.0)
        track.heading_odds[k] += max(share, 1 / (track.refits + 1)) * (odds - track.heading_odds[k])
        slip, variance = _sideways(state, yaw)
        score = track.heading_odds[k] - wheeled * slip * slip / (2 * variance + (0.3 * speed) ** 2)
        if score > best_score:
            best, best_score = yaw, score
        if abs(math.sin(yaw - state.x[YAW])) < math.sin(1.2 * SPACING):
            present_score = max(present_score, score)
    if best_score > present_score + (1.0 if track.refits else 0.0):
        ahead = course if speed > blur + 0.15 * kind.speed else state.x[YAW]
        _reseat(step, track, best + math.pi * (math.cos(best - ahead) < 0))
    track.refits += 1


@routine
def _roll(step: Step, track: Record, dt: float) -> None:
    """Wheels do not slide sideways. That ties heading to velocity, forwards or backwards alike."""
    state, n, row = track.state, step.kinds[track.kind].dims, step.rows[len(step.rows) - 1, 0]
    cos, sin = math.cos(state.x[YAW]), math.sin(state.x[YAW])
    forward = cos * state.x[VX] + sin * state.x[VY]
    for i in range(DIMS):
        row.H[i] = 0.0
    row.H[VX], row.H[VY], row.H[YAW] = -sin, cos, -forward
    row.target = -forward * state.x[YAW]
    R = (SLIP_SPEED**2 + (SLIP_ANGLE * forward) ** 2) * max(0.1 / dt, 1.0)
    update(state, n, row, R, step.scratch)
    track.travel = min(track.travel + forward * dt, LONGEST_REVERSE_M)
    if track.travel < -LONGEST_REVERSE_M:
        state.x[YAW] += math.pi
        track.heading, track.travel = state.x[YAW], LONGEST_REVERSE_M


@routine
def _vote(step: Step, track: Record) -> bool:
    """Count this step's labels. Returns whether another has overtaken the track's."""
    v, before = track.views, track.kind
    while v >= 0:
        if step.views[v].detection >= 0:
            kind = step.detections[step.views[v].detection].kind
            track.kind_lead = min(track.kind_lead + (1 if kind == track.kind else -1), 50.0)
            if track.kind_lead < 0:
                track.kind, track.kind_lead = kind, 1.0
        v = step.views[v].next
    return track.kind != before


@kernel
def orient(step: Step, now: float, dt: float) -> None:
    """Settle each track's label, and the heading of those that have one."""
    for track in step.tracks:
        if track.status != ACTIVE:
            continue
        relabelled = _vote(step, track)
        if not step.kinds[track.kind].oriented:
            continue
        if relabelled:
            _reseat(step, track, track.state.x[YAW])
        if track.hits and not track.heading_known:
            _search(step, track, now, dt)
        if track.heading_known and dt > 0:
            _roll(step, track, dt)

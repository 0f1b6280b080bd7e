"""Headings of oriented boxes, from their outline and their motion.

A box's outline is not linear in its heading, and fits a mirror image nearly as well. So until
motion settles the matter, a ring of headings is tried afresh against the detections.
"""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.association.moves import update_group
from floortrack.tracker.engine.models.birth import fresh_prior
from floortrack.tracker.engine.models.kalman import copy, reset, update_row
from floortrack.tracker.engine.models.measurement import largest_extent
from floortrack.tracker.engine.records import ACTIVE, HEADINGS
from floortrack.tracker.engine.vector import DIMS, LENGTH, VX, VY, YAW, X, Y
from floortrack.tracker.engine.workspace import Workspace

SPACING = math.pi / HEADINGS


@routine
def _refit(work: Workspace, track: Record, views: int, state: Record, yaw: float) -> float:
    """Fit this step's detections with a new body at this heading, and return their log odds."""
    cls = work.classes[track.class_id]
    fresh_prior(state, track.state, cls, largest_extent(track.state, cls), work.parameters[0])
    reset(state, YAW, yaw, SPACING / 2)
    for i in (VX, VY):
        state.x[i] = track.state.x[i]
        for j in (VX, VY):
            state.P[i, j] = 2 * track.state.P[i, j]
    return update_group(work, state, cls, views, False)


@routine
def _reseat(work: Workspace, track: Record, views: int, yaw: float) -> None:
    """Start a track's position and size again, keeping its velocity."""
    _refit(work, track, views, work.trials[0], yaw)
    track.arrival.x += work.trials[0].x[X] - track.state.x[X]
    track.arrival.y += work.trials[0].x[Y] - track.state.x[Y]
    copy(track.state, work.trials[0], DIMS)
    track.heading, track.placed = yaw, math.inf


@routine
def _sideways(state: Record, yaw: float) -> tuple[float, float]:
    """Velocity across a heading, and its variance."""
    a, b, P = -math.sin(yaw), math.cos(yaw), state.P
    variance = a * a * P[VX, VX] + 2 * a * b * P[VX, VY] + b * b * P[VY, VY]
    return a * state.x[VX] + b * state.x[VY], variance


@routine
def _has_set_off(track: Record, speed: float, blur: float, slow: float) -> bool:
    """Whether it is clearly fast, or has clearly come some way in its present direction."""
    x, P = track.state.x, track.state.P
    dx, dy = x[X] - track.arrival.x, x[Y] - track.arrival.y
    far = x[LENGTH] / 3 + 4 * math.sqrt(P[X, X] + P[Y, Y])
    return speed > 3 * blur + slow or (dx * x[VX] + dy * x[VY] > far * speed and speed > blur)


@routine
def _search(work: Workspace, track: Record, views: int, now: float, dt: float) -> None:
    state, cls = track.state, work.classes[track.class_id]
    speed, course = math.hypot(state.x[VX], state.x[VY]), math.atan2(state.x[VY], state.x[VX])
    blur, wheeled = math.sqrt(state.P[VX, VX] + state.P[VY, VY]), cls.dims < DIMS
    params = work.parameters[0]
    slow = params.setting_off * cls.speed
    if wheeled and _has_set_off(track, speed, blur, slow):
        _reseat(work, track, views, course)  # the first move is taken to be forwards
        track.heading_known = True
        return
    if now < track.next_refit:
        return
    wait = params.independent_s if now - track.born > params.correlation_s else 0.0
    track.next_refit, share = now + wait, min(max(dt, wait) / params.pose_s, 1.0)
    ring, best, best_score, present_score = track.heading_log_odds, 0.0, -math.inf, -math.inf
    for k in range(HEADINGS):
        yaw = track.first_yaw + k * SPACING
        log_odds = max(_refit(work, track, views, work.trials[0], yaw), -params.gate)
        ring[k] += max(share, 1 / (track.refits + 1)) * (log_odds - ring[k])
        slip, variance = _sideways(state, yaw)
        score = ring[k] - wheeled * slip * slip / (2 * variance + (SPACING * speed) ** 2)
        if score > best_score:
            best, best_score = yaw, score
        if abs(math.sin(yaw - state.x[YAW])) < math.sin(1.2 * SPACING):
            present_score = max(present_score, score)
    if best_score > present_score + (1.0 if track.refits else 0.0):
        ahead = course if speed > blur + slow else state.x[YAW]
        _reseat(work, track, views, best + math.pi * (math.cos(best - ahead) < 0))
    track.refits += 1


@routine
def _roll(work: Workspace, track: Record, dt: float) -> None:
    """Wheels do not slide sideways. That ties heading to velocity, forwards or backwards alike."""
    state, n, row = track.state, work.classes[track.class_id].dims, work.rows[len(work.rows) - 1, 0]
    cos, sin = math.cos(state.x[YAW]), math.sin(state.x[YAW])
    forward = cos * state.x[VX] + sin * state.x[VY]
    for i in range(DIMS):
        row.H[i] = 0.0
    row.H[VX], row.H[VY], row.H[YAW] = -sin, cos, -forward
    row.target = -forward * state.x[YAW]
    params = work.parameters[0]
    R = (params.slip_speed**2 + (params.slip_angle * forward) ** 2) * max(0.1 / dt, 1.0)
    update_row(state, n, row, R, work.scratch)
    track.travel += forward**3 * dt  # vehicles go farther and faster forwards
    if track.travel < -params.reversing:
        state.x[YAW] += math.pi
        track.heading, track.travel = state.x[YAW], -track.travel


@brief
def orient(work: Workspace, now: float, dt: float) -> None:
    """Settle the heading of each track whose class has one.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: tracks, and the trial row of rows.
    """
    for t, track in enumerate(work.tracks):
        if track.status != ACTIVE or not work.classes[track.class_id].oriented:
            continue
        claim = work.claims[t]
        if claim.relabelled:
            _reseat(work, track, claim.views, track.state.x[YAW])
        if claim.hits and not track.heading_known:
            _search(work, track, claim.views, now, dt)
        if track.heading_known and dt > 0:
            _roll(work, track, dt)

"""Start, confirm, hide and lose tracks, by the probability that their objects exist."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.association.moves import evidence_for
from floortrack.tracker.engine.models.measurement import sprawl
from floortrack.tracker.engine.records import ACTIVE, FREE, LOST, NEWBORN
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, VX, VY, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _note_detections(work: Workspace, track: Record, v: int, now: float) -> bool:
    """Bring a detected track's times up to date. Returns whether a detection could start one."""
    period, strong = 0.0, False
    while v >= 0:
        view = work.views[v]
        if view.detection >= 0:
            frame = work.frames[view.frame]
            track.last_seen = max(track.last_seen, frame.time)
            period = max(period, work.cameras[frame.camera].period)
            strong |= work.detections[view.detection].can_start
        v = view.next
    track.due, track.stayed_in = now + period, -1.0
    x, P, last = track.state.x, track.state.P, track.departure
    last[0], last[1], last[2], last[3] = x[X], x[Y], x[VX], x[VY]
    last[4] = (P[X, X] + P[Y, Y]) / 2
    for extent in (LENGTH, WIDTH, HEIGHT):
        x[extent] = max(x[extent], tuned.SMALLEST_M)
    return strong


@routine
def _has_vanished(work: Workspace, track: Record, claim: Record) -> bool:
    """From plain sight of enough cameras to measure a new shape."""
    missed, v = 0, claim.views
    while v >= 0:
        missed += work.views[v].detection < 0 and work.views[v].detectable > tuned.PLAIN_SIGHT
        v = work.views[v].next
    return track.serial > 0 and claim.hits <= 1 and missed >= 2 + claim.hits


@routine
def _is_sound(track: Record) -> bool:
    x, P = track.state.x, track.state.P
    return math.isfinite(x[X] + x[Y]) and P[X, X] > 0 and P[X, X] * P[Y, Y] > P[X, Y] ** 2


@routine
def _implausibility(track: Record, cls: Record, params: Record) -> float:
    """Boxes of different objects can meet in a giant or a dwarf, which other cameras then miss."""
    sigmas = (track.state.x[HEIGHT] - cls.size[2]) / cls.size_spread[2]
    sigmas *= 1 - sprawl(track.state, cls)
    return params.odd_size * min(max(abs(sigmas) - tuned.USUAL_SIGMAS, 0.0), 3.0) * cls.size_known


@routine
def _is_confirmed(track: Record, cls: Record, strong: bool, now: float, params: Record) -> bool:
    if not track.serial:
        wait = max(params.confirm_s, tuned.POSE_S * cls.oriented)
        return strong and track.log_odds > params.confirm_log_odds and now - track.born >= wait
    overdue, P = now - track.due, track.state.P
    adrift = overdue > 0 and P[X, X] + P[Y, Y] > 2 * params.coast_sigma**2 * params.coast_s**3
    return track.log_odds > params.hide_log_odds and overdue < params.coast_s and not adrift


@routine
def _is_gone(track: Record, now: float, params: Record) -> bool:
    least = params.drop_log_odds if track.serial else params.drop_young
    return track.log_odds < least or now - track.due > max(params.lost_after, params.coast_s)


@kernel
def weigh_existence(work: Workspace, now: float) -> None:
    """Add this step's evidence to each track's, and start, confirm, hide or lose it.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: tracks.
    """
    params = work.parameters[0]
    for t, track in enumerate(work.tracks):
        if track.status == LOST and now - track.last_seen > params.memory_s:
            track.status = FREE
        if track.status not in (ACTIVE, NEWBORN):
            continue
        cls, claim = work.classes[track.class_id], work.claims[t]
        evidence = evidence_for(work, t, -1, 1 + _implausibility(track, cls, params))
        track.log_odds = min(track.log_odds + evidence, tuned.MAX_LOG_ODDS)
        track.vanished = _has_vanished(work, track, claim)
        strong = claim.hits > 0 and _note_detections(work, track, claim.views, now)
        if track.status == NEWBORN:
            track.status = ACTIVE if strong else FREE
            track.born = track.first_seen = track.last_seen
            track.arrival[0], track.arrival[1] = track.state.x[X], track.state.x[Y]
        if not _is_sound(track):
            track.status = FREE
        elif _is_gone(track, now, params):
            track.status = LOST if track.serial else FREE
        track.confirmed = track.status == ACTIVE and _is_confirmed(track, cls, strong, now, params)

"""Start, confirm, hide and lose tracks, by the probability that their objects exist."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.association.moves import evidence_for
from floortrack.tracker.engine.lifecycle.standstill import hold_if_stopped, note_rest
from floortrack.tracker.engine.models.measurement import SMALLEST_M
from floortrack.tracker.engine.models.motion import walks
from floortrack.tracker.engine.models.snapshot import note
from floortrack.tracker.engine.records import ACTIVE, FREE, LOST, NEWBORN
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace

MAX_LOG_ODDS = 12.0


@routine
def _strength(work: Workspace, track: Record, v: int) -> tuple[bool, bool]:
    """Whether a track has a detection that could start it, and one that could confirm it."""
    corroborated = track.support >= work.parameters[0].correlation_s
    starts = confirms = False
    while v >= 0:
        i, v = work.views[v].detection, work.views[v].next
        if i >= 0 and work.detections[i].can_start:
            starts, confirms = True, confirms or corroborated or work.detections[i].can_confirm
    return starts, confirms


@routine
def _note_detections(work: Workspace, track: Record, v: int, now: float) -> None:
    """Bring a detected track's times up to date."""
    period = 0.0
    while v >= 0:
        view = work.views[v]
        if view.detection >= 0:
            frame = work.frames[view.frame]
            track.last_seen = max(track.last_seen, frame.time)
            period = max(period, work.cameras[frame.camera].period)
        v = view.next
    track.due, track.stayed_in = now + period, -1.0
    x = track.state.x
    note(track.departure, track, track.last_seen)
    for extent in (LENGTH, WIDTH, HEIGHT):
        x[extent] = max(x[extent], SMALLEST_M)


@routine
def _corroborate(track: Record, claim: Record, seconds: float, params: Record) -> None:
    """A second view shows that an object is there, and so does walking. A poster has neither."""
    if track.support < params.correlation_s:
        shown = claim.witnesses > 1 or (claim.doubt < 1 / 2 and walks(track.state, params))
        track.support = max(track.support + (seconds if shown else -seconds / 4), 0.0)


@routine
def _is_sound(track: Record) -> bool:
    x, P = track.state.x, track.state.P
    return math.isfinite(x[X] + x[Y]) and P[X, X] > 0 and P[X, X] * P[Y, Y] > P[X, Y] ** 2


@routine
def _is_confirmed(track: Record, cls: Record, sure: bool, now: float, params: Record) -> bool:
    if not track.serial:
        settling = cls.oriented or not cls.size_known  # its heading or its size
        wait = max(params.confirm_s, params.independent_s * settling)
        return sure and track.log_odds > params.confirm_log_odds and now - track.born >= wait
    overdue, P = now - track.due, track.state.P
    adrift = overdue > 0 and P[X, X] + P[Y, Y] > 2 * params.coast_sigma**2 * params.coast_s**3
    return track.log_odds > 0 and overdue < params.coast_s and not adrift


@routine
def _is_gone(track: Record, now: float, params: Record) -> bool:
    return track.log_odds < params.drop_log_odds or now - track.due > max(
        params.lag_s, params.coast_s
    )


@brief
def weigh_existence(work: Workspace, now: float) -> None:
    """Add this step's evidence to each track's, and start, confirm, hide or lose it.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: tracks, cameras.
    """
    params = work.parameters[0]
    for t, track in enumerate(work.tracks):
        if track.status == LOST and now - track.due > params.memory_s:
            track.status = FREE
        if track.status not in (ACTIVE, NEWBORN):
            continue
        cls, claim = work.classes[track.class_id], work.claims[t]
        track.log_odds = min(track.log_odds + evidence_for(work, t, -1), MAX_LOG_ODDS)
        if claim.witnesses:
            _corroborate(track, claim, min(now - track.witnessed, 2 * params.independent_s), params)
            track.witnessed = now
        strong, sure = (True, True) if track.serial else _strength(work, track, claim.views)
        if claim.hits:
            _note_detections(work, track, claim.views, now)
            note_rest(work, track, claim.views)
        else:
            hold_if_stopped(work, track, claim.views, now)
        # A steady box that other cameras contradict stays a candidate, which begins anew each time.
        if track.status == NEWBORN or (
            strong and not track.serial and track.log_odds < params.drop_log_odds
        ):
            track.status = ACTIVE if strong else FREE
            track.log_odds = max(track.log_odds, params.drop_log_odds)
            track.born = track.first_seen = track.last_seen
            note(track.arrival, track, track.born)
            note(track.anchor, track, track.born)
        if not _is_sound(track):
            track.status = FREE
        elif _is_gone(track, now, params):
            track.status = LOST if track.serial else FREE
        track.confirmed = track.status == ACTIVE and _is_confirmed(track, cls, sure, now, params)

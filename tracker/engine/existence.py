"""Start, show, hide and lose tracks, by the probability that their objects exist."""

import math

from tracker.engine.compiled import kernel, routine
from tracker.engine.measurement import sprawl
from tracker.engine.records import (
    ACTIVE,
    FREE,
    HEIGHT,
    LENGTH,
    LOST,
    NEWBORN,
    VX,
    VY,
    WIDTH,
    Record,
    X,
    Y,
)
from tracker.engine.step import Step, evidence_for

MAX_ODDS = 12.0
POSE_S = 0.25  # an oriented box leaps about for so long, while its heading is found
PLAIN_SIGHT = 0.75
SMALLEST_M = 0.02
USUAL_SIGMAS = 1.5  # of height, that raise no doubt


@routine
def _note_detections(step: Step, track: Record, now: float) -> bool:
    """Bring a detected track's times up to date. Returns whether a detection could start one."""
    v, period, strong = track.views, 0.0, False
    while v >= 0:
        view = step.views[v]
        if view.detection >= 0:
            frame = step.frames[view.frame]
            track.last_seen = max(track.last_seen, frame.time)
            period = max(period, step.cameras[frame.camera].learned.period)
            strong |= step.detections[view.detection].can_start
        v = view.next
    track.due, track.stayed_in = now + period, -1.0
    x, P, last = track.state.x, track.state.P, track.departure
    last[0], last[1], last[2], last[3] = x[X], x[Y], x[VX], x[VY]
    last[4] = (P[X, X] + P[Y, Y]) / 2
    for extent in (LENGTH, WIDTH, HEIGHT):
        x[extent] = max(x[extent], SMALLEST_M)
    return strong


@routine
def _has_vanished(step: Step, track: Record) -> bool:
    """From plain sight of enough cameras to measure a new shape."""
    missed, v = 0, track.views
    while v >= 0:
        missed += step.views[v].detection < 0 and step.views[v].detectable > PLAIN_SIGHT
        v = step.views[v].next
    return track.serial > 0 and track.hits <= 1 and missed >= 2 + track.hits


@routine
def _is_sound(track: Record) -> bool:
    x, P = track.state.x, track.state.P
    return math.isfinite(x[X] + x[Y]) and P[X, X] > 0 and P[X, X] * P[Y, Y] > P[X, Y] ** 2


@routine
def _implausibility(track: Record, kind: Record, model: Record) -> float:
    """Boxes of different objects can meet in a giant or a dwarf, which other cameras then miss."""
    sigmas = (track.state.x[HEIGHT] - kind.size[2]) / kind.size_spread[2]
    sigmas *= 1 - sprawl(track.state, kind)
    return model.odd_size * min(max(abs(sigmas) - USUAL_SIGMAS, 0.0), 3.0) * kind.size_known


@routine
def _is_shown(track: Record, kind: Record, strong: bool, now: float, model: Record) -> bool:
    if not track.serial:
        wait = max(model.confirm_s, POSE_S * kind.oriented)
        return strong and track.odds > model.show_odds and now - track.born >= wait
    overdue, P = now - track.due, track.state.P
    adrift = overdue > 0 and P[X, X] + P[Y, Y] > 2 * model.coast_sigma**2 * model.coast_s**3
    return track.odds > model.hide_odds and overdue < model.coast_s and not adrift


@routine
def _is_gone(track: Record, now: float, model: Record) -> bool:
    least = model.drop_odds if track.serial else model.drop_young
    return track.odds < least or now - track.due > max(model.lost_after, model.coast_s)


@kernel
def weigh_existence(step: Step, now: float) -> None:
    model = step.models[0]
    for track in step.tracks:
        if track.status == LOST and now - track.last_seen > model.memory_s:
            track.status = FREE
        if track.status not in (ACTIVE, NEWBORN):
            continue
        kind = step.kinds[track.kind]
        doubt = 1 + _implausibility(track, kind, model)
        track.odds = min(track.odds + evidence_for(step.views, track, -1, model, doubt), MAX_ODDS)
        track.vanished = _has_vanished(step, track)
        strong = track.hits > 0 and _note_detections(step, track, now)
        if track.status == NEWBORN:
            track.status = ACTIVE if strong else FREE
            track.born = track.first_seen = track.last_seen
            track.arrival[0], track.arrival[1] = track.state.x[X], track.state.x[Y]
        if not _is_sound(track):
            track.status = FREE
        elif _is_gone(track, now, model):
            track.status = LOST if track.serial else FREE
        track.shown = track.status == ACTIVE and _is_shown(track, kind, strong, now, model)

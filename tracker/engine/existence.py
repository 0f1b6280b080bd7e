"""Start, show, hide and lose tracks, by the probability that their objects exist."""

import math

from tracker.engine.compiled import kernel, routine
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
SMALLEST_M = 0.02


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
def _is_sound(track: Record) -> bool:
    x, P = track.state.x, track.state.P
    return math.isfinite(x[X] + x[Y]) and P[X, X] > 0 and P[X, X] * P[Y, Y] > P[X, Y] ** 2


@routine
def _implausibility(track: Record, kind: Record, model: Record) -> float:
    """Boxes of different objects can meet in a giant or a dwarf, which other cameras then miss."""
    sigmas = (track.state.x[HEIGHT] - kind.size[2]) / kind.size_spread[2]
    return model.odd_size * min(max(abs(sigmas) - model.odd_from, 0.0), 3.0) * kind.size_known


@kernel
def weigh_existence(step: Step, now: float) -> None:
    model = step.models[0]
    for track in step.tracks:
        if track.status == LOST and now - track.last_seen > model.memory_s:
            track.status = FREE
        if track.status not in (ACTIVE, NEWBORN):
            continue
        doubt = 1 + _implausibility(track, step.kinds[track.kind], model)
        track.odds = min(track.odds + evidence_for(step.views, track, -1, model, doubt), MAX_ODDS)
        strong = track.hits > 0 and _note_detections(step, track, now)
        if track.status == NEWBORN:
            track.status = ACTIVE if strong else FREE
            track.born = track.first_seen = track.last_seen
            track.arrival[0], track.arrival[1] = track.state.x[X], track.state.x[Y]
        overdue = now - track.due
        if track.serial == 0:
            track.shown = (
                strong and track.odds > model.show_odds and now - track.born >= model.confirm_s
            )
        else:
            track.shown = track.odds > model.hide_odds and overdue < model.coast_s
            if (
                overdue > 0
                and track.state.P[X, X] + track.state.P[Y, Y]
                > 2 * model.coast_sigma**2 * model.coast_s**3
            ):
                track.shown = False
        if not _is_sound(track):
            track.status = FREE
        elif track.odds < (model.drop_odds if track.serial else model.drop_young) or overdue > max(
            model.lost_after, model.coast_s
        ):
            track.status = LOST if track.serial else FREE
        track.shown &= track.status == ACTIVE

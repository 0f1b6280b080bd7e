"""Keep those who have stopped before a source that reports only what moves.

A camera that reports everything can still deny them.
"""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.kalman import reset
from floortrack.tracker.engine.models.rests import may_be_dropped, rest_bin, slowness
from floortrack.tracker.engine.vector import VX, VY, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def note_rest(work: Workspace, track: Record, v: int) -> None:
    """For a detected track, whose views begin at v."""
    params = work.parameters[0]
    if track.held or not track.serial or track.still < 1 / 2:
        track.stopped = track.last_seen
    track.held = False
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        frame = work.frames[view.frame]
        if frame.moving_only and view.detection >= 0:
            camera, rest = work.cameras[frame.camera], frame.time - track.stopped
            for reached in range(rest_bin(rest - camera.period, params), rest_bin(rest, params)):
                camera.rests[reached + 1] += 1


@routine
def _put_to_rest(track: Record, cls: Record, params: Record) -> None:
    """It will have taken a step by the time that it is reported again."""
    spread = math.sqrt(track.departure.variance + (cls.speed * params.independent_s) ** 2)
    reset(track.state, X, track.departure.x, spread)
    reset(track.state, Y, track.departure.y, spread)
    reset(track.state, VX, 0.0, cls.speed / 2)
    reset(track.state, VY, 0.0, cls.speed / 2)


@routine
def hold_if_stopped(work: Workspace, track: Record, v: int, now: float) -> None:
    """Keep an undetected track where it was last seen: less long if it was fast, or by a door."""
    params = work.parameters[0]
    track.held &= now < track.due  # this step may be another camera's
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        frame = work.frames[view.frame]
        camera = work.cameras[frame.camera]
        if not (frame.moving_only and may_be_dropped(track, view, camera, params)):
            continue
        stayed_in = track.stayed_in if track.stayed_in >= 0 else 1.0
        patience = params.standstill_s * stayed_in * slowness(track, params)
        if params.independent_s < now - track.last_seen < patience:
            track.held, track.due = True, now + camera.period + params.independent_s
            _put_to_rest(track, work.classes[track.class_id], params)

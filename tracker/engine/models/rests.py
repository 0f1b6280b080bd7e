"""Whether a source that reports only what moves is silent because an object stands.

Such a source drops an object some time after it stops. How long is not stated, so each camera
counts the rests that it has reported, by the length that they reached.
"""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.records import REST_BINS

TWICE = 2  # bins from one length of rest to about twice that


@routine
def rest_bin(seconds: float, params: Record) -> int:
    return min(int(TWICE * math.log2(1 + max(seconds, 0.0) / params.lag_s)), REST_BINS - 1)


@routine
def slowness(track: Record, params: Record) -> float:
    """1 for a track that was last seen standing, and towards 0 the faster it went."""
    return math.exp(-math.hypot(track.departure.vx, track.departure.vy) / (2 * params.still_speed))


@routine
def may_be_dropped(track: Record, view: Record, camera: Record, params: Record) -> bool:
    """Not if the camera often reports far longer rests, nor if a walker may just be hidden."""
    if not track.serial or view.inside < 1 / 2:
        return False
    rest = rest_bin(track.last_seen - track.stopped, params)
    longer = camera.rests[rest + TWICE] if rest + TWICE < REST_BINS else 0.0
    in_plain_view = view.inside > params.in_view and view.occlusion_bin == 0
    usual = longer <= 1 + params.restless * camera.rests[rest]
    return usual and (track.held or rest > 0 or in_plain_view)

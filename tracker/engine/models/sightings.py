"""Evidence from a track's last box in the same camera, as an image-plane tracker would use it.

A box's error lasts, so the next box is most likely wrong in the same way. And where the source runs
a tracker of its own, the next box most likely has the same ID.
"""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine.models.footing import base_of
from floortrack.tracker.engine.models.measurement import noise_scale
from floortrack.tracker.engine.records import OTHER, OWN, SIGHTINGS
from floortrack.tracker.engine.vector import VX, VY


@inlined
def find_sighting(track: Record, camera: int) -> int:
    for slot in range(SIGHTINGS):
        if track.sighting_cameras[slot] == camera:
            return slot
    return -1


@routine
def seen_by_another(track: Record, camera: int, since: float) -> bool:
    for slot in range(SIGHTINGS):
        if track.sighting_cameras[slot] not in (-1, camera) and track.sighting_times[slot] > since:
            return True
    return False


@inlined
def _reach(state: Record, cls: Record, detection: Record, role: int, dt: float) -> float:
    """Metres from the body's middle, `dt` seconds on, to the plane of an edge."""
    (x, y, z), plane = base_of(state, dt), detection.planes[role]
    return plane[0] * x + plane[1] * y + plane[2] * (z + cls.size[2] / 2) + plane[3]


@routine
def note_sighting(track: Record, cls: Record, detection: Record, frame: Record) -> None:
    """Keep a detection in its camera's slot, or else in the stalest."""
    slot = find_sighting(track, frame.camera)
    if slot < 0:
        slot = 0
        for k in range(SIGHTINGS):
            slot = k if track.sighting_times[k] < track.sighting_times[slot] else slot
    track.sighting_cameras[slot], track.sighting_times[slot] = frame.camera, frame.time
    track.sighting_ids[slot] = detection.source_id
    for role in range(4):
        track.sighting_reach[slot, role] = _reach(
            track.state, cls, detection, role, frame.time_offset
        )


@routine
def continuity(
    track: Record,
    slot: int,
    prior: Record,
    cls: Record,
    detection: Record,
    frame: Record,
    params: Record,
) -> float:
    """Log odds that a box repeats the last sighting's error, against its having a fresh one."""
    gap = frame.time - track.sighting_times[slot]
    if detection.is_cuboid or not 0 < gap < params.correlation_s:
        return 0.0
    scale = noise_scale(prior, cls, 0.0)
    motion = gap * gap * (prior.P[VX, VX] + prior.P[VY, VY]) / 2
    fresh = 2 * scale * params.side_noise**2
    lasting = scale * params.jitter**2 + fresh * (1 - math.exp(-gap / params.correlation_s))
    fresh, lasting, squared = fresh + motion, min(lasting, fresh) + motion, 0.0
    for role in range(4):
        change = (
            _reach(prior, cls, detection, role, frame.time_offset)
            - track.sighting_reach[slot, role]
        )
        squared += change * change
    ratio = (fresh / lasting) ** 2 * math.exp(squared * (1 / fresh - 1 / lasting) / 2)
    return math.log(params.persistence * ratio + 1 - params.persistence)


@routine
def id_log_odds(camera: Record, same: bool) -> float:
    """What it is worth that a box has, or has not, the ID of a track's last from this camera."""
    own, other = camera.same_ids[OWN, 0], camera.same_ids[OTHER, 0]
    return math.log(
        (own + 1e-4) / (other + 1e-4) if same else (1 + 1e-4 - own) / (1 + 1e-4 - other)
    )

"""The small moves that association is made of: updates, slots and views."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine.models.appearance import resemblance
from floortrack.tracker.engine.models.footing import ALL_HIDDEN, concealment
from floortrack.tracker.engine.models.kalman import copy
from floortrack.tracker.engine.models.measurement import fuse
from floortrack.tracker.engine.models.sightings import (
    continuity,
    find_sighting,
    id_log_odds,
    seen_by_another,
)
from floortrack.tracker.engine.models.visibility import place_factor
from floortrack.tracker.engine.records import ACTIVE, BILLBOARD, FREE, SETTLED, WHITENED
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.workspace import (
    FREE_FROM,
    VIEWS_USED,
    Workspace,
    is_flat,
    terrain_of,
)

MAX_REDUNDANCY = 100.0


@inlined
def update(work: Workspace, state: Record, cls: Record, i: int, keep: bool) -> float:
    """Update a state with detection i. With `keep`, it can be taken out again."""
    detection, frame = work.detections[i], work.frames[work.detections[i].frame]
    rows = work.rows[i if keep else len(work.rows) - 1]
    camera, params = work.cameras[frame.camera], work.parameters[0]
    dt, spread_s = frame.time_offset, -work.frames[0].time_offset
    hidden = 0 if is_flat(work) else concealment(terrain_of(work), state, camera) % ALL_HIDDEN
    return fuse(
        state, keep, cls, detection, hidden, dt, spread_s, camera, params, rows, work.scratch
    )


@routine
def positive(gain: float) -> float:
    """A gain just above 0 for any that is not, keeping their order."""
    return gain if gain > 0 else 1e-6 / (1 - gain)


@routine
def is_trusted(work: Workspace, view: Record) -> bool:
    """Unless its camera is set aside, or its box is a fixture."""
    fixture = view.detection >= 0 and work.detections[view.detection].is_fixture
    return not (fixture or work.cameras[work.frames[view.frame].camera].set_aside)


@routine
def weigh(work: Workspace, track: Record, i: int) -> None:
    """Say how much of detection i is news to a track: all of its first, and less of later ones.

    A box counts for less if it is partly hidden or may be another's, as in probabilistic data
    association. So does one from before the track's last sighting: late boxes all miss the same
    change of course. A camera that falters or is set aside has next to no say beside another.
    """
    detection, params = work.detections[i], work.parameters[0]
    frame = work.frames[detection.frame]
    camera = work.cameras[frame.camera]
    earlier = (frame.time - track.born) / (camera.period + 1e-9) if track.status == ACTIVE else 0.0
    detection.redundancy = min(frame.redundancy, 1 + max(earlier, 0.0))
    detection.redundancy *= 1 + detection.occlusion + params.ambiguity * detection.ambiguity
    detection.redundancy *= (
        1 + (2 * max(track.last_seen - frame.time, 0) / params.independent_s) ** 2
    )
    since = frame.time - params.lag_s
    overruled = camera.faltering and seen_by_another(track, frame.camera, since)
    if overruled or ((camera.set_aside or detection.is_fixture) and track.witnessed > since):
        detection.redundancy = MAX_REDUNDANCY


@routine
def likeness(work: Workspace, t: int, i: int) -> float:
    """Log odds that detection i is track t's, from all but where it is."""
    track, detection, params = work.tracks[t], work.detections[i], work.parameters[0]
    frame, cls = work.frames[detection.frame], work.classes[track.class_id]
    slot, steady, named, alike = find_sighting(track, frame.camera), 0.0, 0.0, 0.0
    if slot >= 0:
        steady = continuity(track, slot, work.claims[t].prior, cls, detection, frame, params)
        if min(detection.source_id, track.sighting_ids[slot]) >= 0:
            same = detection.source_id == track.sighting_ids[slot]
            named = id_log_odds(work.cameras[frame.camera], same)
    if detection.has_embedding and track.gallery_weight > 0:
        embedding = work.embeddings[i, WHITENED]
        alike = resemblance(work.galleries[t, SETTLED], embedding, work.contrasts)
    most = params.most_likeness
    # The embedding of someone half hidden is half that of whoever hides them.
    alike = min(max(alike, -most / 2), most) * (1 - detection.occlusion)
    return steady + params.likeness * alike + params.id_weight * min(max(named, -most / 2), most)


@routine
def free_slot(work: Workspace) -> int:
    slot = work.cursors[FREE_FROM]
    while work.tracks[slot].status != FREE:
        slot += 1
    work.cursors[FREE_FROM] = slot + 1
    work.counters[SLOTS_USED] = max(work.counters[SLOTS_USED], slot + 1)
    return slot


@routine
def release_slot(work: Workspace, slot: int) -> None:
    work.tracks[slot].status, claim = FREE, work.claims[slot]
    claim.views, claim.contested, claim.unsettled = -1, False, False
    work.cursors[FREE_FROM] = min(work.cursors[FREE_FROM], slot)


@routine
def find_view(work: Workspace, t: int, frame: int) -> int:
    v = work.claims[t].views
    while v >= 0 and work.views[v].frame != frame:
        v = work.views[v].next
    return v


@routine
def add_view(work: Workspace, t: int, frame: int) -> int:
    v = work.cursors[VIEWS_USED]
    view = work.views[v]
    view.frame, view.detection, view.next = frame, -1, work.claims[t].views
    view.detectable = view.proven = view.evidence = view.inside = 0.0
    view.occlusion_bin = view.place = 0
    work.cursors[VIEWS_USED], work.claims[t].views = v + 1, v
    return v


@routine
def evidence_for(work: Workspace, t: int, without_frame: int) -> float:
    """Log odds that this step adds to a track's existence.

    Misses add in quadrature: whatever hides an object from one camera often hides it from others.
    A box that is more likely than not of another track's object counts against it.
    """
    hits, suspect, misses, v = 0.0, 0.0, 0.0, work.claims[t].views
    unseen = 1.0  # the chance that no trusted camera has sight of the place
    excused = 1.0  # and that all of those who miss it would miss a real object
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        if view.frame == without_frame:
            continue
        camera = work.cameras[work.frames[view.frame].camera]
        if not is_trusted(work, view):
            suspect += view.evidence
        elif view.detection >= 0:
            hits, unseen = hits + view.evidence, 0.0
        else:
            sight = min(place_factor(camera, view.place, work.parameters[0]), 1.0) * view.inside**2
            misses, unseen = misses + view.evidence**2, unseen * (1 - sight)
            excused *= 1 - view.detectable
    track, params = work.tracks[t], work.parameters[0]
    corroborated = track.support > 0 if track.serial else track.support >= params.correlation_s
    # Boxes of two objects can meet in a shape that fits no body.
    if hits > 0 and corroborated and track.state.posture < BILLBOARD:
        misses *= params.miss_seen**2  # it is merely hidden from the rest
    elif not track.support and work.claims[t].hits == 1:
        hits *= 1 - params.contradicted * (1 - excused)  # it may be a poster
    return (hits + unseen * suspect) * (1 - 2 * work.claims[t].doubt) - math.sqrt(misses)


@routine
def update_group(work: Workspace, state: Record, cls: Record, views: int, keep: bool) -> float:
    """Fuse the detections in a list of views into a state, and return their log odds."""
    total = 0.0
    while views >= 0:
        if work.views[views].detection >= 0:
            total += update(work, state, cls, work.views[views].detection, keep)
        views = work.views[views].next
    return total


@routine
def hand_over(work: Workspace, t: int, views: int) -> None:
    track, claim = work.tracks[t], work.claims[t]
    cls = work.classes[track.class_id]
    copy(track.state, claim.prior, cls.dims)
    claim.views, claim.hits, claim.unsettled = views, 0, True
    while views >= 0:
        if work.views[views].detection >= 0:
            work.detections[work.views[views].detection].owner = t
            weigh(work, track, work.views[views].detection)
            work.views[views].fit = update(
                work, track.state, cls, work.views[views].detection, True
            )
            claim.hits += 1
        views = work.views[views].next

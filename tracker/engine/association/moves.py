"""The small moves that association is made of: updates, slots and views."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine.models.appearance import resemblance
from floortrack.tracker.engine.models.measurement import fuse
from floortrack.tracker.engine.records import FREE, WHITENED
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.workspace import FREE_FROM, VIEWS_USED, Workspace


@inlined
def update(work: Workspace, state: Record, cls: Record, i: int, keep: bool) -> float:
    """Update a state with detection i. With `keep`, it can be taken out again."""
    detection, frame = work.detections[i], work.frames[work.detections[i].frame]
    rows = work.rows[i if keep else len(work.rows) - 1]
    camera, params = work.cameras[frame.camera], work.parameters[0]
    ambiguity, dt = detection.ambiguity * keep, frame.time_offset
    return fuse(state, keep, cls, detection, ambiguity, dt, camera, params, rows, work.scratch)


@inlined
def likeness(work: Workspace, t: int, i: int) -> float:
    """Log odds from appearance that detection i is track t's."""
    if not work.detections[i].has_embedding:
        return 0.0
    frame = work.frames[work.detections[i].frame]
    embedding = work.embeddings[i, WHITENED]
    evidence = resemblance(work.tracks[t], work.galleries[t], embedding, frame, work.contrasts)
    # The embedding of someone half hidden is half that of whoever hides them.
    return work.parameters[0].appearance * evidence * (1 - work.detections[i].occlusion)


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
    view.detectable = view.evidence = view.inside = 0.0
    view.occlusion_bin = view.place = 0
    work.cursors[VIEWS_USED], work.claims[t].views = v + 1, v
    return v


@routine
def evidence_for(work: Workspace, t: int, without_frame: int, miss_weight: float) -> float:
    """Log odds that this step adds to a track's existence.

    Misses add in quadrature: whatever hides an object from one camera often hides it from others.
    They count `miss_weight` times over.
    """
    hits, misses, v = 0.0, 0.0, work.claims[t].views
    while v >= 0:
        view = work.views[v]
        if view.frame != without_frame:
            if view.detection >= 0:
                hits += view.evidence
            else:
                misses += view.evidence**2
        v = view.next
    if hits > 0 and work.tracks[t].serial:  # known, and seen now: merely hidden from the rest
        miss_weight *= work.parameters[0].miss_seen
    return hits - miss_weight * math.sqrt(misses)

"""Everything that association works on during one step, and the small moves that it makes."""

import math
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.appearance import CLEANED, resemblance
from tracker.engine.compiled import inlined, routine
from tracker.engine.measurement import fuse
from tracker.engine.records import FREE, Record, Table

VIEWS_USED, FREE_FROM, SLOTS_USED, SERIALS = range(4)


MAX_ARRIVALS = 512


class Step(NamedTuple):
    tracks: Table  # TRACK slots, with a free one to spare for every detection
    views: Table
    frames: Table
    detections: Table
    rects: Floats  # (detections, 4) pixels
    rows: Table  # (detections + 1, MAX_ROWS) as fused; the last is for trials
    cameras: Table
    lenses: Table
    kinds: Table
    models: Table
    looks: np.ndarray  # (detections, GIVEN or CLEANED, LOOK_DIMS)
    galleries: np.ndarray  # (tracks, *GALLERY_SHAPE)
    contrasts: Floats
    arrivals: Floats  # (MAX_ARRIVALS, 3) x, y and time at which the latest identities began
    trials: Table  # GAUSSIAN scratch space
    scratch: Floats
    counts: Ints  # VIEWS_USED, FREE_FROM, SLOTS_USED and SERIALS given out


@inlined
def fit(step: Step, state: Record, kind: Record, i: int, keep: bool) -> float:
    """Fuse detection i into a state. With `keep`, it can be taken out again."""
    frame = step.frames[step.detections[i].frame]
    rows = step.rows[i if keep else len(step.rows) - 1]
    camera, model = step.cameras[frame.camera], step.models[0]
    return fuse(
        state,
        keep,
        kind,
        step.detections[i],
        step.detections[i].doubt * keep,
        frame.lead,
        camera,
        model,
        rows,
        step.scratch,
    )


@inlined
def likeness(step: Step, t: int, i: int) -> float:
    """Log odds from appearance that detection i is track t's."""
    if not step.detections[i].has_look:
        return 0.0
    frame = step.frames[step.detections[i].frame]
    look = step.looks[i, CLEANED]
    evidence = resemblance(step.tracks[t], step.galleries[t], look, frame, step.contrasts)
    # The embedding of someone half hidden is half that of whoever hides them.
    return step.models[0].appearance * evidence * (1 - step.detections[i].hidden)


@routine
def free_slot(step: Step) -> int:
    slot = step.counts[FREE_FROM]
    while step.tracks[slot].status != FREE:
        slot += 1
    step.counts[FREE_FROM] = slot + 1
    step.counts[SLOTS_USED] = max(step.counts[SLOTS_USED], slot + 1)
    return slot


@routine
def release_slot(step: Step, slot: int) -> None:
    track = step.tracks[slot]
    track.status, track.views = FREE, -1
    track.contested = track.unsettled = False
    step.counts[FREE_FROM] = min(step.counts[FREE_FROM], slot)


@routine
def find_view(views: Table, track: Record, frame: int) -> int:
    v = track.views
    while v >= 0 and views[v].frame != frame:
        v = views[v].next
    return v


@routine
def add_view(step: Step, track: Record, frame: int) -> int:
    v = step.counts[VIEWS_USED]
    view = step.views[v]
    view.frame, view.detection, view.next = frame, -1, track.views
    view.detectable = view.evidence = view.inside = 0.0
    view.cover_bin = view.place = 0
    step.counts[VIEWS_USED], track.views = v + 1, v
    return v


@routine
def evidence_for(
    views: Table, track: Record, without_frame: int, model: Record, doubt: float
) -> float:
    """Log odds that this step adds to a track's existence.

    Misses add in quadrature: whatever hides an object from one camera often hides it from others.
    They count `doubt` times over.
    """
    hits, misses, v = 0.0, 0.0, track.views
    while v >= 0:
        view = views[v]
        if view.frame != without_frame:
            if view.detection >= 0:
                hits += view.evidence
            else:
                misses += view.evidence**2
        v = view.next
    if hits > 0 and track.serial:  # one that is known, and seen now, is merely hidden from the rest
        doubt *= model.miss_seen
    return hits - doubt * math.sqrt(misses)

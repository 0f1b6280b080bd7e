"""Keep each track's latest box from each camera, and learn what the source's own IDs are worth."""

import math

from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.models.averages import follow
from floortrack.tracker.engine.models.sightings import find_sighting, note_sighting
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.workspace import Workspace


@routine
def rival(work: Workspace, i: int) -> int:
    """Another track's detection to set against detection i: if possible, a near neighbour."""
    own, found, nearest = work.detections[i], -1, math.inf
    for j in range(max(i - 3, 0), min(i + 4, len(work.detections))):
        other = work.detections[j]
        if other.owner not in (-1, own.owner) and work.tracks[other.owner].confirmed:
            apart = 1e9
            if other.frame == own.frame and not (other.is_cuboid or own.is_cuboid):
                apart = 0.0
                for k in range(4):
                    apart += abs(work.rects[i, k] - work.rects[j, k])
            if apart < nearest:
                found, nearest = j, apart
    return found


@routine
def _learn_ids(work: Workspace, i: int) -> None:
    detection, params = work.detections[i], work.parameters[0]
    track, frame = work.tracks[detection.owner], work.frames[detection.frame]
    camera, slot = work.cameras[frame.camera], find_sighting(track, frame.camera)
    if slot < 0 or track.sighting_ids[slot] < 0 or not track.confirmed or track.mingling:
        return
    for whose, j in enumerate((i, rival(work, i))):
        if j >= 0 and work.detections[j].frame == detection.frame:
            same = work.detections[j].source_id == track.sighting_ids[slot]
            follow(camera.same_ids[whose], same, camera.period, params.learning_s)


@brief
def note_sightings(work: Workspace) -> None:
    """The next step's boxes are held against these.

    Reads: tracks, cameras, classes, frames, detections.
    Writes: tracks, cameras.
    """
    for i, detection in enumerate(work.detections):
        t = detection.owner
        if t < 0 or work.tracks[t].status != ACTIVE:
            continue
        if detection.source_id >= 0:
            _learn_ids(work, i)
        track, frame = work.tracks[t], work.frames[detection.frame]
        note_sighting(track, work.classes[track.class_id], detection, frame)

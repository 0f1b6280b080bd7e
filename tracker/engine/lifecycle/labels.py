"""A track takes the label that most of its recent detections had."""

from floortrack.common.compiled import brief
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.workspace import Workspace

MAX_VOTES = 50.0  # by which a label can lead


@brief
def vote_on_labels(work: Workspace) -> None:
    """Boyer and Moore's majority vote, with a cap so that an old majority can be overturned.

    Reads: tracks, claims, views, detections.
    Writes: tracks, claims.
    """
    for t, track in enumerate(work.tracks):
        v, before = work.claims[t].views, track.class_id
        while v >= 0 and track.status == ACTIVE:
            if work.views[v].detection >= 0:
                label = work.detections[work.views[v].detection].class_id
                vote = 1 if label == track.class_id else -1
                track.votes = min(track.votes + vote, MAX_VOTES)
                if track.votes < 0:
                    track.class_id, track.votes = label, 1.0
            v = work.views[v].next
        work.claims[t].relabelled = track.class_id != before

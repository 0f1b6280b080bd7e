"""The textbook tracker: foot points, a Kalman filter each, and the Hungarian algorithm to join
views and then to join times.
"""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import bottom_centres
from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.baselines import floor
from floortrack.evaluation.baselines.floor import Group, Track
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

# The best of a search for the mean HOTA over the real recordings; see docs/evaluation.md.
MIN_CONFIDENCE = 0.5
MERGE_M = 1.0  # foot points from different cameras within this are one object
MIN_VIEWS = 3  # to start a track
GATE_M = 1.5
MEMORY_S = 1.0  # an unseen track is not shown, but kept this long


def track_textbook(scene: Scene, frames: Iterable[Frame], fps: float) -> Iterator[Snapshot]:
    cameras = {camera.uid: camera for camera in scene.cameras}
    tracks: list[Track] = []
    ids, before = count(1), None
    for time, step in floor.steps(frames, scene, fps):
        tracks = [track for track in tracks if time - track.seen <= max(MEMORY_S, 1.5 / fps)]
        floor.predict(tracks, time - (before or time))
        groups = floor.join_views((_feet(frame, cameras[frame.camera]) for frame in step), MERGE_M)
        followers = floor.assign(groups, tracks, GATE_M)
        for index, group in enumerate(groups):
            if index in followers:
                track = tracks[followers[index]]
                track.filter.update(group.centre)
                track.seen = time
            elif floor.enough_views(group, MIN_VIEWS, scene):
                tracks.append(Track(next(ids), group, time))
        yield floor.snapshot(time, [track for track in tracks if track.seen == time])
        before = time


def _feet(frame: Frame, camera: Camera) -> list[Group]:
    points = camera.floor_points(bottom_centres(frame.boxes))
    usable = np.isfinite(points).all(axis=1)
    if frame.scores is not None:
        usable &= ~(frame.scores < MIN_CONFIDENCE)
    labels = np.broadcast_to(frame.categories, len(points))
    return [Group(str(labels[i]), [points[i]]) for i in np.flatnonzero(usable)]

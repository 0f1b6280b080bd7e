"""The usual pipeline: ByteTrack in each image, and its tracklets merged on the floor.

A tracklet stays with its track unless another is much nearer, so a track keeps its identity while
any one camera does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import bottom_centres
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.baselines import floor
from floortrack.evaluation.baselines.floor import Group, Track
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

try:
    from supervision import Detections
    from trackers import BIoU, ByteTrackTracker
except ImportError as error:
    raise InputError(
        f"this baseline needs roboflow's trackers: pip install '.[baselines]' ({error})"
    ) from None

# Chosen by a search for the mean HOTA over the real recordings; see docs/evaluation.md.
MIN_CONFIDENCE = 0.6  # a weaker box only continues a tracklet
BUFFER = 0.3  # by which boxes are enlarged, so that they overlap at low frame rates
MERGE_M = 1.0  # foot points from different cameras within this start one track
MIN_VIEWS = 2  # to start a track
GATE_M = 1.0
LOYALTY_M = 0.5  # a tracklet counts as this much nearer to its own track
TWIN_M = 1.0  # of two tracks this near that no camera sees both of, the younger goes
MEMORY_S = 1.0  # an unseen track is not shown, but kept this long
UNTRACKED = -1

Views = dict[str, list[Group]]  # each camera's feet


def track_bytetrack(scene: Scene, frames: Iterable[Frame], fps: float) -> Iterator[Snapshot]:
    return _merged(scene, _followed(scene, frames, fps), fps)


def _followed(scene: Scene, frames: Iterable[Frame], fps: float) -> Iterator[tuple[float, Views]]:
    views = {camera.uid: _View(camera, fps) for camera in scene.cameras}
    for time, step in floor.steps(frames, scene, fps):
        yield time, {frame.camera: views[frame.camera].feet(frame) for frame in step}


class _View:
    def __init__(self, camera: Camera, fps: float) -> None:
        self._camera = camera
        self._tracker = ByteTrackTracker(
            frame_rate=fps,
            track_activation_threshold=MIN_CONFIDENCE,
            high_conf_det_threshold=MIN_CONFIDENCE,
            minimum_consecutive_frames=1,
            iou=BIoU(BUFFER),
        )

    def feet(self, frame: Frame) -> list[Group]:
        """Of the boxes that have a tracklet, or that may start one."""
        rows = np.flatnonzero(np.isfinite(frame.boxes).all(axis=1))
        scores = np.ones(len(frame.boxes)) if frame.scores is None else frame.scores
        scores = np.nan_to_num(scores, nan=1)
        given = Detections(frame.boxes[rows], confidence=scores[rows], data={"row": rows})
        if not len(found := self._tracker.update(given)):
            return []
        rows, tracklets = np.asarray(found.data["row"], int), np.asarray(found.tracker_id, int)
        labels = np.broadcast_to(frame.categories, len(scores))
        points = self._camera.floor_points(_foot_pixels(self._camera, frame.boxes[rows]))
        usable = (tracklets != UNTRACKED) | (scores[rows] >= MIN_CONFIDENCE)
        return [
            Group(str(labels[rows[k]]), [points[k]], {frame.camera: int(tracklets[k])})
            for k in np.flatnonzero(usable & np.isfinite(points).all(axis=1))
        ]


def _foot_pixels(camera: Camera, boxes: Floats) -> Floats:
    """Under a fisheye people lean every way: there, where the vertical leaves each box."""
    if not camera.fisheye:
        return bottom_centres(boxes)
    middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    down = camera.project(camera.position + camera.rays(middles) - [0, 0, 0.01]) - middles
    with np.errstate(divide="ignore", invalid="ignore"):
        return middles + down * (halves / abs(down)).min(axis=1, keepdims=True)


def _merged(scene: Scene, steps: Iterable[tuple[float, Views]], fps: float) -> Iterator[Snapshot]:
    tracks: list[Track] = []
    ids, before = count(1), None
    for time, views in steps:
        tracks = [track for track in tracks if time - track.seen <= max(MEMORY_S, 1.5 / fps)]
        floor.predict(tracks, time - (before or time))
        points, spare = _share_out(views, tracks)
        for track, own in points.items():
            track.filter.update(np.median(list(own.values()), axis=0))
            track.seen = time
        twins = _younger_twins(points)
        tracks = [track for track in tracks if track not in twins]
        for group in floor.join_views(spare, MERGE_M):
            if floor.enough_views(group, MIN_VIEWS, scene):
                tracks.append(Track(next(ids), group, time))
        yield floor.snapshot(time, [track for track in tracks if track.seen == time])
        before = time


_Points = dict[Track, dict[str, Floats]]  # by camera


def _share_out(views: Views, tracks: list[Track]) -> tuple[_Points, list[list[Group]]]:
    """The foot points that the tracks take, and each camera's feet that are left."""
    points: _Points = defaultdict(dict)
    spare = []
    for uid, feet in views.items():
        offered = np.array([foot.tracklets[uid] for foot in feet])[:, None]
        own = offered == [track.tracklets.get(uid, UNTRACKED) for track in tracks]
        taken = floor.assign(feet, tracks, GATE_M, LOYALTY_M * (own & (offered != UNTRACKED)))
        for foot, track in ((feet[i], tracks[j]) for i, j in taken.items()):
            points[track][uid] = foot.centre
            track.tracklets |= foot.tracklets
        spare.append([foot for index, foot in enumerate(feet) if index not in taken])
    return points, spare


def _younger_twins(points: _Points) -> set[Track]:
    tracks = sorted(points, key=lambda track: track.id)
    near = KDTree(np.reshape([track.centre for track in tracks], (-1, 2))).query_pairs(TWIN_M)
    pairs = ((tracks[older], tracks[younger]) for older, younger in near)
    return {b for a, b in pairs if a.category == b.category and not points[a].keys() & points[b]}

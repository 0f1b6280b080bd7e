"""Why a camera's boxes are wrong, where the cause is neither its pose nor its clock."""

import math
from collections import deque
from dataclasses import dataclass
from heapq import nsmallest
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.box_filter import BoxFilter
from floortrack.tracker.health.placing import Boxes
from floortrack.tracker.health.stream_size import Guess, StreamSize
from floortrack.tracker.pipeline import Step
from floortrack.tracker.tracks import Tracks

INTERVAL_S = 0.5  # between the frames that are kept of a camera
KEPT, RECENT = 120, 16  # such frames with boxes in them; and those that count as the present
MOST_BOXES = 600  # of one camera, the newest first
NEIGHBOURS = 9  # the nearest cameras, by which one is judged
JITTER = 0.1  # of its longer side, by which a detector's box of one picture may vary
STILL_SHARE = 0.9  # of a frozen camera's boxes
SOUND_SHARE = 0.5  # of its boxes; at two thirds of the right size, under 0.4 were shared
WALKING, BUSY_SHARE = 0.4, 0.5  # m/s; and the share of the time with someone doing so in its view


@dataclass(frozen=True)
class Cause:
    kind: Literal["frozen", "resolution"]
    detail: str  # a sentence for the user, about "it"
    size: Size | None = None  # the likely one of its stream


class Diagnosis:
    """`add` only keeps a few frames; `cause` does the work. Make a new one for a new scene."""

    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: camera for camera in scene.cameras}
        self._filter = BoxFilter(scene)
        self._frames: dict[str, deque[tuple[int, Frame]]] = {
            uid: deque(maxlen=KEPT) for uid in self._cameras
        }
        self._shared: dict[str, deque[Bools]] = {uid: deque(maxlen=RECENT) for uid in self._cameras}
        self._tracks: deque[Tracks] = deque(maxlen=RECENT)
        self._interval, self._instant = math.nan, 0  # the instant counts on when time goes back
        self._awaited: set[str] = set()

    def add(self, step: Step) -> None:
        if (interval := step.tracks.time // INTERVAL_S) != self._interval:
            self._interval, self._awaited = interval, set(self._cameras)
            self._instant += 1
            self._tracks.append(step.tracks)
        if not self._awaited:
            return
        matches, last = step.tracks.matches, 0
        shared = (np.bincount(matches + 1)[matches + 1] > 1) & (matches >= 0)
        for frame in step.frames:
            first, last = last, last + len(frame.boxes)
            if frame.camera in self._awaited:
                self._awaited.remove(frame.camera)
                if len(frame.boxes):  # kept without its embeddings, which are large
                    bare = Frame(
                        frame.camera, frame.time, frame.boxes, frame.scores, frame.categories
                    )
                    self._frames[frame.camera].append((self._instant, bare))
                    self._shared[frame.camera].append(shared[first:last])

    def is_plainly_sound(self, uid: str) -> bool:
        """Whether of late most of its boxes are in tracks that another camera sees too."""
        recent = self._shared[uid]
        return len(recent) == RECENT and np.concatenate(recent).mean() >= SOUND_SHARE

    def cause(self, uid: str) -> Cause | None:
        """A size can be believed of any camera, but "frozen" only of one that disagrees with the
        others: someone who stands where a wall hides the walkers looks the same."""
        if self._frozen(uid):
            detail = (
                "its picture looks frozen: its boxes stand still while other cameras see movement"
            )
            return Cause("frozen", f"{detail}. Restart its stream")
        if not (guess := self._stream_size(self._cameras[uid])):
            return None
        (width, height), stated = guess.size, "{}x{}".format(*self._cameras[uid].resolution)
        detail = (
            f"its stream's resolution seems to be {width}x{height}, not {stated}: its boxes "
            f'{guess.evidence}. If so, give the camera "stream_resolution": [{width}, {height}]'
        )
        return Cause("resolution", detail, guess.size)

    def _stream_size(self, camera: Camera) -> Guess | None:
        """The present is asked first, so that a change of size is followed within seconds."""
        cameras = self._cameras.values()
        near = nsmallest(NEIGHBOURS, cameras, lambda c: math.dist(c.position, camera.position))
        for frames in (RECENT, KEPT):
            size = StreamSize(camera, {c: self._boxes(c.uid, frames) for c in (camera, *near)})
            if size.confirmed():
                return None
            if guess := size.by_other_cameras():
                return guess
        return size.by_itself()

    def _boxes(self, uid: str, frames: int) -> Boxes:
        """From the camera's newest frames."""
        rows = [np.zeros((0, 7))]
        for instant, frame in list(self._frames[uid])[-frames:]:
            count, people = len(frame.boxes), self._filter.people(frame)
            columns = frame.boxes, np.full((count, 2), (instant, frame.time)), people
            rows.append(np.column_stack(columns)[self._filter.wanted(frame)])
        table = np.vstack(rows)[-MOST_BOXES:]
        return Boxes(table[:, :4], table[:, 4].astype(int), table[:, 5], table[:, 6] > 0)

    def _frozen(self, uid: str) -> bool:
        recent = [f for instant, f in self._frames[uid] if instant > self._instant - RECENT]
        if len(recent) < RECENT / 4 or recent[-1].time - recent[0].time < RECENT * INTERVAL_S / 2:
            return False
        boxes = [np.asarray(frame.boxes, float)[self._filter.wanted(frame)] for frame in recent]
        # Against two frames, since a detector may miss someone in any one.
        before, after = np.vstack(boxes[:2]), np.vstack(boxes[len(boxes) // 2 :])
        if not len(before) or not len(after):
            return False
        moves = cdist(after, before, "chebyshev").min(axis=1)
        still = moves <= JITTER * np.max(after[:, 2:] - after[:, :2], axis=1)
        busy = [self._sees_walking(uid, tracks) for tracks in self._tracks]
        return bool(np.mean(still) >= STILL_SHARE and np.mean(busy) >= BUSY_SHARE)

    def _sees_walking(self, uid: str, tracks: Tracks) -> bool:
        walking = (np.linalg.norm(tracks.velocities, axis=1) > WALKING) & (tracks.unseen_for < 1)
        middles = tracks.positions + tracks.sizes * [0, 0, 0.5]
        return bool(self._cameras[uid].sees(middles[walking]).any())

"""Why a camera's boxes are wrong, where the cause is not its pose."""

import math
from collections import deque
from dataclasses import dataclass
from heapq import nsmallest
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Ints
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.box_filter import BoxFilter
from floortrack.tracker.pipeline import Step
from floortrack.tracker.tracks import Tracks

if TYPE_CHECKING:
    from floortrack.tracker.health.placing import Boxes
    from floortrack.tracker.health.stream_size import Guess

INTERVAL_S = 0.5  # between the frames that are kept of a camera
KEPT, RECENT = 120, 16  # such frames with boxes in them; and those that count as the present
MOST_BOXES, MOST_TIMED = 600, 3000  # of one camera, the newest first: to find a size, and a time
NEIGHBOURS = 8  # the nearest cameras, by which one is judged
SOUND_SHARE = 0.5  # of its boxes; at two thirds of the right size, under 0.4 were shared
FULL_REACH = 0.9, 1.03  # of its image's width and height, by the furthest of its boxes
FAR_REACH = 1.1  # likewise


@dataclass(frozen=True)
class Cause:
    kind: Literal["frozen", "resolution", "clock"]
    detail: str  # a sentence for the user, about "it"


class _Shot(NamedTuple):
    instant: int  # counts on when time goes back
    frame: Frame
    matches: Ints  # of the whole step
    first: int  # of the frame's boxes in `matches`
    set_aside: bool

    def shared(self) -> int:
        """How many of its boxes are in tracks that another camera sees too."""
        own = self.matches[self.first : self.first + len(self.frame.boxes)]
        return int(np.count_nonzero(np.bincount(self.matches + 1)[own[own >= 0] + 1] > 1))


class Diagnosis:
    """`add` only keeps a few frames; `cause` does the work. Make a new one for a new scene."""

    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: camera for camera in scene.cameras}
        self._filter, self._ground = BoxFilter(scene), scene.ground
        self._shots = {uid: deque[_Shot](maxlen=KEPT) for uid in self._cameras}
        self._tracks: deque[Tracks] = deque(maxlen=RECENT)
        self._interval, self._instant = math.nan, 0
        self._awaited: set[str] = set()

    def add(self, step: Step) -> None:
        if (interval := step.tracks.time // INTERVAL_S) != self._interval:
            self._interval, self._awaited = interval, set(self._cameras)
            self._instant += 1
            self._tracks.append(step.tracks)
        if not self._awaited:
            return
        first = 0
        for frame in step.frames:
            if (uid := frame.camera) in self._awaited:
                self._awaited.remove(uid)
                if len(frame.boxes):  # kept without its embeddings, which are large
                    bare = Frame(uid, frame.time, frame.boxes, frame.scores, frame.categories)
                    matches, aside = step.tracks.matches, uid in step.tracks.set_aside
                    self._shots[uid].append(_Shot(self._instant, bare, matches, first, aside))
            first += len(frame.boxes)

    def sample(self, uid: str) -> Frame:
        """Its recent boxes, as one frame."""
        return _joined(list(self._shots[uid])[-RECENT:], uid)

    def is_plainly_sound(self, uid: str) -> bool:
        """Whether its recent boxes give no reason to search for another size of its stream.

        So it is if they come up to the far borders of its image and stop there, or if most are in
        tracks that another camera sees too.
        """
        if not (recent := list(self._shots[uid])[-RECENT:]):
            return True
        # One that is set aside may share tracks only because the engine has realigned it.
        if recent[-1].set_aside or self._gives_corners(uid):
            return False
        boxes, (least, most) = _joined(recent, uid).boxes, FULL_REACH
        reach = boxes[:, 2:].max(axis=0) / self._cameras[uid].resolution
        if least < reach.min() and reach.max() < most:
            return True
        return sum(map(_Shot.shared, recent)) >= SOUND_SHARE * len(boxes)

    def has_long_disagreed(self, uid: str) -> bool:
        """Whether its fault is older than the recent frames, so that they would show a cause."""
        recent = self._tracks
        return len(recent) == RECENT and uid in recent[0].set_aside and uid in recent[-1].set_aside

    def cause(self, uid: str) -> Cause | None:
        # One that is set aside for another cause passes for frozen whenever its people pause.
        frozen = [uid in tracks.frozen for tracks in self._tracks if uid in tracks.set_aside]
        if 2 * sum(frozen) > len(frozen):
            detail = (
                "its picture looks frozen: its boxes stand still while other cameras see movement"
            )
            return Cause("frozen", f"{detail}. Restart its stream")
        if self._gives_corners(uid):
            detail = "its boxes seem to give their right and bottom as their width and height"
            return Cause("resolution", f"{detail}. Correct their source, or a table's --columns")
        if ahead := self.clock_error(uid):
            way = "ahead" if ahead > 0 else "behind"
            detail = f"its clock seems to be {abs(ahead):.1f} s {way}"
            return Cause("clock", f"{detail}. Set it, or add {ahead:+.1f} to its clock_offset")
        if not (guess := self._stream_size(self._cameras[uid])):
            return None
        (width, height), stated = guess.size, "{}x{}".format(*self._cameras[uid].resolution)
        detail = (
            f"its stream's resolution seems to be {width}x{height}, not {stated}: its boxes "
            f'{guess.evidence}. If so, give the camera "stream_resolution": [{width}, {height}]'
        )
        return Cause("resolution", detail)

    def clock_error(self, uid: str) -> float | None:
        """Seconds by which its frames were ahead of the scene's time while it was set aside."""
        if len(shots := [shot for shot in self._shots[uid] if shot.set_aside]) < RECENT / 2:
            return None
        from floortrack.tracker.health.clock_error import clock_error
        from floortrack.tracker.health.placing import place

        camera, *others = self._around(self._cameras[uid])
        own = place(camera, self._boxes(uid, shots, MOST_TIMED), self._ground)
        seen = {c: self._boxes(c.uid, list(self._shots[c.uid]), MOST_TIMED) for c in others}
        return clock_error(own, [place(c, boxes, self._ground) for c, boxes in seen.items()])

    def _gives_corners(self, uid: str) -> bool:
        """Then each box ends beyond twice where it starts, and some end far outside the image."""
        starts, ends = np.hsplit(self.sample(uid).boxes, 2)
        beyond = np.any(ends > FAR_REACH * np.array(self._cameras[uid].resolution), axis=1)
        return bool(beyond.sum() >= RECENT / 2 and np.all(ends > 2 * starts))

    def _around(self, camera: Camera) -> list[Camera]:
        """It, and then its neighbours."""
        others = (other for other in self._cameras.values() if other is not camera)
        near = nsmallest(NEIGHBOURS, others, lambda c: math.dist(c.position, camera.position))
        return [camera, *near]

    def _stream_size(self, camera: Camera) -> "Guess | None":
        """The present is asked first, so that a change of size is followed within seconds."""
        from floortrack.tracker.health.stream_size import StreamSize  # slow to import

        near = self._around(camera)
        for frames in (RECENT, KEPT) if len(near) > 1 else (KEPT,):
            boxes = {c: self._boxes(c.uid, list(self._shots[c.uid])[-frames:]) for c in near}
            size = StreamSize(camera, boxes, self._ground)
            if size.confirmed():
                return None
            if guess := size.by_other_cameras():
                return guess
        return size.by_itself()

    def _boxes(self, uid: str, shots: list[_Shot], most: int = MOST_BOXES) -> "Boxes":
        from floortrack.tracker.health.placing import Boxes

        whole, counts = _joined(shots, uid), [len(shot.frame.boxes) for shot in shots]
        instants = np.array([shot.instant for shot in shots], int).repeat(counts)
        times = np.array([shot.frame.time for shot in shots], float).repeat(counts)
        rows = np.flatnonzero(self._filter.wanted(whole))[-most:]
        people = self._filter.people(whole)
        return Boxes(whole.boxes[rows], instants[rows], times[rows], people[rows])


def _joined(shots: list[_Shot], uid: str) -> Frame:
    """All their boxes as one frame."""
    boxes, scores, labels = [np.zeros((0, 4))], [np.zeros(0)], list[str]()
    for frame in (shot.frame for shot in shots):
        count, named = len(frame.boxes), frame.categories
        boxes.append(frame.boxes)
        scores.append(np.full(count, math.nan) if frame.scores is None else frame.scores)
        labels.extend([named] * count if isinstance(named, str) else named)
    return Frame(uid, math.nan, np.concatenate(boxes), np.concatenate(scores), labels)

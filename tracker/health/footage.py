"""Keeps each camera's boxes of people for the calibration solver, in bounded memory."""

import math
from collections import deque

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.site.footage import Footage, follow
from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.box_filter import BoxFilter

INTERVAL_S = 0.18  # between the frames that are kept of a camera
MOST_FRAMES, MOST_BOXES = 6000, 100_000  # of one camera: twenty minutes with people in view


class Collector:
    """Once a camera has its fill, it keeps only those who walk, and then takes no more."""

    def __init__(self, scene: Scene, seconds: float = math.inf) -> None:
        """With `seconds`, only so much of the newest footage is kept."""
        self._filter, self._seconds = BoxFilter(scene), seconds
        self._reels = {camera.uid: _Reel() for camera in scene.cameras}

    def add(self, frame: Frame) -> None:
        reel = self._reels.get(frame.camera)
        if reel is None or reel.full or not len(frame.boxes):
            return
        reel.shutter.append(frame.time)
        if not reel.wants(frame.time):
            return
        boxes = np.asarray(frame.boxes, float)
        sized = np.all(boxes[:, 2:] > boxes[:, :2], axis=1) & np.isfinite(boxes).all(axis=1)
        if (chosen := sized & self._filter.people(frame) & self._filter.wanted(frame)).any():
            reel.add(frame.time, boxes[chosen], self._seconds)

    def frames(self, uid: str) -> list[tuple[float, Floats]]:
        """A copy, which another thread may `follow`."""
        return sorted(dict(self._reels[uid].frames).items())

    def footage(self, uid: str) -> Footage:
        return follow(self.frames(uid))

    def shutter(self, uid: str) -> Floats:
        return np.unique(self._reels[uid].shutter)


class _Reel:
    def __init__(self) -> None:
        self.frames: deque[tuple[float, Floats]] = deque()
        self.shutter: deque[float] = deque(maxlen=MOST_FRAMES)  # of frames passed over too
        self.full, self._boxes = False, 0

    def wants(self, time: float) -> bool:
        return not self.frames or abs(time - self.frames[-1][0]) >= INTERVAL_S

    def add(self, time: float, boxes: Floats, seconds: float) -> None:
        self.frames.append((time, boxes))
        self._boxes += len(boxes)
        while abs(time - self.frames[0][0]) > seconds or (self._spent() > 1 and seconds < math.inf):
            self._boxes -= len(self.frames.popleft()[1])
        if self._spent() > 1:
            footage = follow(sorted(dict(self.frames).items()))
            footage = footage.where(footage.walker)
            parts = np.split(footage.boxes, np.searchsorted(footage.time, footage.stamps[1:]))
            self.frames = deque(zip(footage.stamps.tolist(), parts, strict=False))
            self._boxes = len(footage.boxes)
            self.full = self._spent() > 0.7

    def _spent(self) -> float:
        return max(len(self.frames) / MOST_FRAMES, self._boxes / MOST_BOXES)

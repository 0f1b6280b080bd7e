"""Keeps each camera's boxes of people for the calibration solver, in bounded memory."""

import math
from collections import deque
from copy import copy

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.site.footage import Footage, follow
from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.box_filter import BoxFilter

INTERVAL_S = 0.18  # between the frames that are kept of a camera
MOST_FRAMES, MOST_BOXES = 6000, 60_000  # of one camera: twenty minutes with ten people in view
FULL = 0.7  # the share of either that walkers must fill, for it to take no more
STRAY_S = 600.0  # from the frames on both sides, by which a stamp is plainly wrong


class Reel:
    """One camera's frames. With `seconds`, only the newest are kept. Otherwise, once it has its
    fill, it drops those who do not walk, so that a quiet night leaves room for the morning."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds, self._boxes, self._full = seconds, 0, False
        self._frames: deque[tuple[float, Floats]] = deque()
        self._stamps: deque[float] = deque(maxlen=MOST_FRAMES)  # of frames passed over too

    def wants(self, time: float) -> bool:
        if self._full:
            return False
        self._stamps.append(time)
        return not self._frames or abs(time - self._frames[-1][0]) >= INTERVAL_S

    def add(self, time: float, boxes: Floats) -> None:
        self._frames.append((time, boxes))
        self._boxes += len(boxes)
        if self._seconds < math.inf:
            while abs(time - self._frames[0][0]) > self._seconds or self._spent() > 1:
                self._boxes -= len(self._frames.popleft()[1])
        elif self._spent() > 1:
            footage = self.footage()
            footage = footage.where(footage.walker)
            parts = np.split(footage.boxes, np.searchsorted(footage.time, footage.stamps[1:]))
            self._frames = deque(zip(footage.stamps.tolist(), parts, strict=False))
            self._boxes = len(footage.boxes)
            self._full = self._spent() > FULL

    def footage(self) -> Footage:
        frames = sorted(dict(self._frames).items())
        gaps = np.diff([-math.inf, *(time for time, _ in frames), math.inf])
        return follow(
            [frames[i] for i in np.flatnonzero(np.minimum(gaps[:-1], gaps[1:]) < STRAY_S)]
        )

    def shutter(self) -> Floats:
        return np.unique(self._stamps)

    def copy(self) -> "Reel":
        other = copy(self)
        other._frames, other._stamps = self._frames.copy(), self._stamps.copy()
        return other

    def _spent(self) -> float:
        return max(len(self._frames) / MOST_FRAMES, self._boxes / MOST_BOXES)


class Collector:
    def __init__(self, scene: Scene, seconds: float = math.inf) -> None:
        self._filter = BoxFilter(scene)
        self.reels = {camera.uid: Reel(seconds) for camera in scene.cameras}

    def add(self, frame: Frame) -> None:
        reel = self.reels.get(frame.camera)
        if reel is None or not len(frame.boxes) or not reel.wants(frame.time):
            return
        boxes = np.asarray(frame.boxes, float)
        sized = np.all(boxes[:, 2:] > boxes[:, :2], axis=1) & np.isfinite(boxes).all(axis=1)
        if (chosen := sized & self._filter.people(frame) & self._filter.wanted(frame)).any():
            reel.add(frame.time, boxes[chosen])

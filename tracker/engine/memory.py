"""The arrays that the kernels work in. They grow with the load and are reused from step to step."""

import numpy as np

from tracker.engine.appearance import CONTRAST_SHAPE, GALLERY_SHAPE
from tracker.engine.cameras import Rig
from tracker.engine.records import (
    DETECTION,
    DIMS,
    GAUSSIAN,
    LOOK_DIMS,
    MAX_ROWS,
    ROW,
    TRACK,
    VIEW,
    Table,
)
from tracker.engine.step import MAX_ARRIVALS, SLOTS_USED, Step

MAX_VIEWS = 64  # budgeted per track, on average


def _at_least(array: np.ndarray, rows: int) -> np.ndarray:
    if len(array) >= rows:
        return array
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Memory:
    def __init__(self) -> None:
        self.tracks = np.zeros(0, TRACK)
        self._views = np.zeros(0, VIEW)
        self._detections = np.zeros(0, DETECTION)
        self._rects = np.zeros((0, 4))
        self._rows = np.zeros((0, MAX_ROWS), ROW)
        self._looks = np.zeros((0, 2, LOOK_DIMS), np.float32)
        self._galleries = np.zeros((0, *GALLERY_SHAPE), np.float32)
        self._contrasts = np.zeros(CONTRAST_SHAPE)
        self._trials, self._scratch = np.zeros(1, GAUSSIAN), np.zeros(DIMS)
        self._arrivals = np.full((MAX_ARRIVALS, 3), np.inf)
        self._counts = np.zeros(4, np.int64)

    def lay_out(
        self, frames: Table, detections: int, looks: bool, rig: Rig, kinds: Table, model: Table
    ) -> Step:
        """Room for a step in which every detection might start a track."""
        used = int(self._counts[SLOTS_USED])
        slots = used + detections + 1
        self.tracks = _at_least(self.tracks, slots)
        views = used * min(len(frames), MAX_VIEWS) + 4 * detections * min(len(frames), 8) + 1
        self._views = _at_least(self._views, views)
        self._detections = _at_least(self._detections, detections)
        self._rects = _at_least(self._rects, detections)
        self._rows = _at_least(self._rows, detections + 1)
        if looks:
            self._looks = _at_least(self._looks, detections)
        if looks or len(self._galleries):
            self._galleries = _at_least(self._galleries, slots)
        return Step(
            self.tracks[:slots],
            self._views[:views],
            frames,
            self._detections[:detections],
            self._rects,
            self._rows,
            rig.table,
            rig.lenses,
            kinds,
            model,
            self._looks,
            self._galleries,
            self._contrasts,
            self._arrivals,
            self._trials,
            self._scratch,
            self._counts,
        )

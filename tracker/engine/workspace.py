"""What a step's stages work on: the lasting state, and scratch space that no later step reads."""

from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints, Table
from floortrack.tracker.engine import records
from floortrack.tracker.engine.state import SLOTS_USED, State
from floortrack.tracker.engine.vector import DIMS

VIEWS_USED, FREE_FROM, SWAPS_MADE = range(3)
MAX_VIEWS = 64  # budgeted per track, on average


class Workspace(NamedTuple):
    """Each stage's docstring names the fields that it reads and writes."""

    # Fixed.
    parameters: Table
    lenses: Table
    # Borrowed from `State` and its `Learned`.
    tracks: Table  # with a free slot to spare for every detection
    galleries: np.ndarray
    counters: Ints
    cameras: Table
    classes: Table
    contrasts: Floats
    whitening: Table
    arrivals: Floats
    # Of this step alone.
    frames: Table
    detections: Table
    rects: Floats  # (detections, 4) pixels; part of `detections`, kept apart to be scanned quickly
    embeddings: np.ndarray  # (detections, GIVEN or WHITENED, EMBEDDING_DIMS)
    claims: Table  # one for each track
    views: Table
    rows: Table  # (detections + 1, MAX_ROWS) as fused; the last is for trials
    swaps: Table
    # Of no meaning between stages.
    trials: Table  # GAUSSIAN
    scratch: Floats
    cursors: Ints  # VIEWS_USED, FREE_FROM, SWAPS_MADE


class Scratch:
    """The arrays of one step. They grow with the load, and are reused to spare allocation."""

    def __init__(self) -> None:
        self._claims = np.zeros(0, records.CLAIM)
        self._swaps = np.zeros(0, records.SWAP)
        self._views = np.zeros(0, records.VIEW)
        self._detections = np.zeros(0, records.DETECTION)
        self._rects = np.zeros((0, 4))
        self._rows = np.zeros((0, records.MAX_ROWS), records.ROW)
        self._embeddings = np.zeros((0, 2, records.EMBEDDING_DIMS), np.float32)
        self._trials, self._scratch = np.zeros(1, records.GAUSSIAN), np.zeros(DIMS)

    def lay_out(
        self, state: State, fixed: tuple[Table, Table], frames: Table, count: int, embedded: bool
    ) -> Workspace:
        """Room for a step in which each of `count` detections might start a track."""
        used, learned = int(state.counters[SLOTS_USED]), state.learned
        slots = used + count + 1
        views = used * min(len(frames), MAX_VIEWS) + 4 * count * min(len(frames), 8) + 1
        state.tracks, self._claims = _at_least(state.tracks, slots), _at_least(self._claims, slots)
        self._views, self._swaps = _at_least(self._views, views), _at_least(self._swaps, slots)
        self._detections = _at_least(self._detections, count)
        self._rects, self._rows = _at_least(self._rects, count), _at_least(self._rows, count + 1)
        self._embeddings = _at_least(self._embeddings, count * embedded)
        if embedded or len(state.galleries):
            state.galleries = _at_least(state.galleries, slots)
        return Workspace(
            *fixed,
            *(state.tracks[:slots], state.galleries, state.counters),
            *(learned.cameras, learned.classes, learned.contrasts),
            *(learned.whitening, learned.arrivals),
            *(frames, self._detections[:count], self._rects, self._embeddings),
            *(self._claims[:slots], self._views[:views], self._rows, self._swaps),
            *(self._trials, self._scratch),
            cursors=np.zeros(3, np.int64),
        )


def _at_least(array: np.ndarray, rows: int) -> np.ndarray:
    if len(array) >= rows:
        return array
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger

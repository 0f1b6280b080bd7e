"""What a step's stages work on: the lasting state, and scratch space that no later step reads."""

import numpy as np

from floortrack.calibration.ground import Terrain
from floortrack.common.arrays import Floats, Ints, Table
from floortrack.common.bundle import Bundle
from floortrack.common.compiled import inlined
from floortrack.tracker.engine import records
from floortrack.tracker.engine.state import SLOTS_USED, State
from floortrack.tracker.engine.vector import DIMS

VIEWS_USED, FREE_FROM, SWAPS_MADE = range(3)
MAX_VIEWS = 64  # budgeted per track, on average


class Workspace(Bundle):
    """Each stage's docstring names the fields that it reads and writes."""

    # Fixed.
    parameters: Table
    lenses: Table
    planes: Table  # these two are the ground's `Terrain`
    edges: Floats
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


@inlined
def terrain_of(work: Workspace) -> Terrain:
    return Terrain(work.planes, work.edges)


@inlined
def is_flat(work: Workspace) -> bool:
    return len(work.planes) == 1


class Scratch:
    """Keeps a state's workspace, whose arrays grow with the load and are reused."""

    def __init__(self, state: State, parameters: Table, lenses: Table, terrain: Terrain) -> None:
        self._state, self._room = state, (0, 0, 0, 0, False)
        self._work = Workspace(
            parameters=parameters,
            lenses=lenses,
            **terrain._asdict(),
            **self._borrowed(),
            **_step_arrays(*self._room),
            trials=np.zeros(1, records.GAUSSIAN),
            scratch=np.zeros(DIMS),
            cursors=np.zeros(3, np.int64),
        )

    def lay_out(self, frames: int, count: int, embedded: bool) -> Workspace:
        """Room for a step in which each of `count` detections might start a track."""
        state, work, room = self._state, self._work, self._room
        used = state.counters.item(SLOTS_USED)
        slots = used + count + 1
        views = used * min(frames, MAX_VIEWS) + 4 * count * min(frames, 8) + 1
        if (
            slots > room[0]
            or views > room[1]
            or count > room[2]
            or frames > room[3]
            or embedded > room[4]
        ):
            self._grow((slots, views, count, frames), embedded)
        work.put(classes=state.learned.classes)  # a new label makes it anew
        work.limit("tracks", slots)
        work.limit("views", views)
        work.limit("detections", count)
        work.limit("frames", frames)
        return work

    def _grow(self, wanted: tuple[int, ...], embedded: bool) -> None:
        state, (*room, had_embeddings) = self._state, self._room
        slots, views, count, frames = (
            had if had >= rows else 2 * rows for had, rows in zip(room, wanted, strict=True)
        )
        self._room = slots, views, count, frames, embedded or had_embeddings
        state.tracks = _at_least(state.tracks, slots)
        if embedded or len(state.galleries):
            state.galleries = _at_least(state.galleries, slots)
        self._work.put(**self._borrowed(), **_step_arrays(*self._room))

    def _borrowed(self) -> dict[str, np.ndarray]:
        state = self._state
        lasting = {"tracks": state.tracks, "galleries": state.galleries, "counters": state.counters}
        return lasting | vars(state.learned)


def _step_arrays(
    slots: int, views: int, count: int, frames: int, embedded: bool
) -> dict[str, np.ndarray]:
    return {
        "frames": np.zeros(frames, records.FRAME),
        "detections": np.zeros(count, records.DETECTION),
        "rects": np.zeros((count, 4)),
        "embeddings": np.zeros((count * embedded, 2, records.EMBEDDING_DIMS), np.float32),
        "claims": np.zeros(slots, records.CLAIM),
        "views": np.zeros(views, records.VIEW),
        "rows": np.zeros((count + 1, records.MAX_ROWS), records.ROW),
        "swaps": np.zeros(slots, records.SWAP),
    }


def _at_least(array: np.ndarray, rows: int) -> np.ndarray:
    if len(array) >= rows:
        return array
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger

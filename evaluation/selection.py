"""Parts of a recording, and harder cases made from it."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from math import floor, inf
from typing import Any, Literal

import msgspec
import numpy as np

from floortrack.common.arrays import Ints
from floortrack.common.errors import InputError
from floortrack.evaluation.metrics.table import half_step
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

SHAKEN_OFF = 0.02


def truth_times(recording: Recording) -> list[float]:
    """The times of frame 0, 1, 2 and so on."""
    return sorted({snapshot.time for snapshot in recording.truth()})


def with_cameras(recording: Recording, patterns: list[str]) -> Recording:
    """The truth stays whole, so what only the other cameras saw is missed."""
    known = [camera.uid for camera in recording.scene.cameras]
    chosen: set[str] = set()
    for pattern in patterns:
        found = [pattern] if pattern in known else [u for u in known if fnmatchcase(u, pattern)]
        if not found:
            raise InputError(f"{recording.name} has no camera {pattern!r}; it has {known}")
        chosen.update(found)
    cameras = tuple(camera for camera in recording.scene.cameras if camera.uid in chosen)
    return replace(
        recording,
        scene=replace(recording.scene, cameras=cameras),
        frames=lambda: (frame for frame in recording.frames() if frame.camera in chosen),
    )


def with_frames(
    recording: Recording, start: int, stop: int | None, fps: float | None, stagger: bool = False
) -> Recording:
    """Frames from `start` up to but not including `stop`, thinned to `fps`.

    With `stagger`, the cameras keep different ones of each n frames, as if their shutters were
    not synchronised.
    """
    times, stride = truth_times(recording), _stride(recording.fps, fps)
    kept = set(times[start:stop:stride])
    if not kept:
        raise InputError(f"no frame is in that range: {recording.name} has 0:{len(times)}")
    if stagger and stride == 1:
        raise InputError(f"staggering needs frames to spare: give an fps below {recording.fps:g}")
    half = half_step(np.array(times), recording.fps) - 1e-3
    first, last = start or -inf, inf if stop is None else stop - 1
    cameras = recording.scene.cameras
    offsets = {camera.uid: camera.clock_offset for camera in cameras}
    phases = {camera.uid: stagger * i * stride // len(cameras) for i, camera in enumerate(cameras)}

    def frame_number(frame: Frame) -> int:
        """That of the nearest truth; counted on at the nominal rate before and after it."""
        time = frame.time - offsets[frame.camera] + half
        number = max(0, bisect_right(times, time) - 1)
        outside = time < times[0] or number == len(times) - 1
        return number + outside * floor((time - times[number]) * recording.fps)

    def frames() -> Iterator[Frame]:
        slots: dict[str, int] = {}
        for frame in recording.frames():
            number = frame_number(frame)
            slot = (number - start - phases[frame.camera]) // stride
            due = stride == 1 or (slots.get(frame.camera) != slot and (slot >= 0 or number < 0))
            if first <= number <= last and due:
                slots[frame.camera] = slot
                yield frame

    def truth() -> Iterator[Snapshot]:
        return (snapshot for snapshot in recording.truth() if snapshot.time in kept)

    return replace(recording, fps=recording.fps / stride, frames=frames, truth=truth, videos={})


def with_embeddings(recording: Recording, kind: Literal["drop", "random"]) -> Recording:
    def frames() -> Iterator[Frame]:
        rng = np.random.default_rng(0)
        for frame in recording.frames():
            noise = None
            if kind == "random" and frame.embeddings is not None:
                noise = rng.standard_normal(frame.embeddings.shape, np.float32)
            yield msgspec.structs.replace(frame, embeddings=noise)

    return replace(recording, frames=frames)


def shaken(recording: Recording, seed: int) -> Recording:
    """With a random 2 % of the boxes removed, which shows what rests on a few close calls."""

    def frames() -> Iterator[Frame]:
        rng = np.random.default_rng(seed)
        for frame in recording.frames():
            kept = np.flatnonzero(rng.random(len(frame.boxes)) >= SHAKEN_OFF)
            _, _, *columns = msgspec.structs.astuple(frame)
            yield Frame(frame.camera, frame.time, *(_rows(column, kept) for column in columns))

    return replace(recording, frames=frames)


def _rows(column: Any, kept: Ints) -> Any:
    if column is None or isinstance(column, str | bool):
        return column
    return column[kept] if isinstance(column, np.ndarray) else [column[row] for row in kept]


def _stride(have: float, wanted: float | None) -> int:
    stride = max(1, round(have / (wanted or have)))
    if wanted and abs(have / stride - wanted) > 0.02 * wanted:
        choices = ", ".join(f"{have / n:.3g}" for n in (1, 2, 3, 4, 5))
        raise InputError(
            f"{wanted:g} fps is not every n-th frame of {have:g} fps; choose {choices} and so on"
        )
    return stride

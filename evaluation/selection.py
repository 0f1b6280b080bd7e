"""Parts of a recording, and harder cases made from it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from math import floor, inf
from statistics import median
from typing import Any, Literal

import msgspec
import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Ints
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

SHAKEN_OFF = 0.02
RATE_FRAMES = 100  # of each camera, that tell its rate


def truth_times(recording: Recording) -> list[float]:
    """The times of frame 0, 1, 2 and so on."""
    return sorted({snapshot.time for snapshot in recording.truth()})


def frame_rate(recording: Recording) -> float:
    """The cameras': the recording's own, or a multiple where that is a sparser truth's."""
    times = defaultdict(list)
    for frame in islice(recording.frames(), RATE_FRAMES * len(recording.scene.cameras)):
        times[frame.camera].append(frame.time)
    rates = [(len(own) - 1) / (own[-1] - own[0]) for own in times.values() if own[-1] > own[0]]
    return recording.fps * max(1, round(median(rates or [0]) / recording.fps))


def with_cameras(recording: Recording, patterns: list[str]) -> Recording:
    """The truth stays whole, so what only the other cameras saw is missed."""
    known = [camera.uid for camera in recording.scene.cameras]
    chosen: set[str] = set()
    for pattern in patterns:
        found = [pattern] if pattern in known else [u for u in known if fnmatchcase(u, pattern)]
        if not found:
            raise InputError(f"{recording.name} has no camera {pattern!r}; it has {known}")
        chosen.update(found)

    def reduced(scene: Scene) -> Scene:
        return replace(scene, cameras=tuple(one for one in scene.cameras if one.uid in chosen))

    return replace(
        recording,
        scene=reduced(recording.scene),
        members=tuple(scene for scene in map(reduced, recording.members) if scene.cameras),
        frames=lambda: (frame for frame in recording.frames() if frame.camera in chosen),
    )


def with_frames(
    recording: Recording, start: int, stop: int | None, fps: float | None, stagger: bool = False
) -> Recording:
    """From truth frame `start` up to but not including `stop`, with the cameras thinned to `fps`.

    The truth stays wherever its frame does. With `stagger`, the cameras keep different ones of
    each n frames, as if their shutters were not synchronised.
    """
    times, rate = truth_times(recording), frame_rate(recording) if fps else recording.fps
    stride = _stride(rate, fps)
    if not times[start:stop]:
        raise InputError(f"no frame is in that range: {recording.name} has 0:{len(times)}")
    if stagger and stride == 1:
        raise InputError(f"staggering needs frames to spare: give an fps below {rate:g}")
    # A tick is a frame of the cameras. Counting them between truth times keeps them from drifting.
    ticks = np.cumsum([0, *np.maximum(1, np.rint(np.diff(times) * rate))]).astype(int)
    ticks = (ticks - ticks[start]).tolist()
    kept = {times[k] for k in range(len(times))[start:stop] if ticks[k] % stride == 0}
    first = 0 if start else -inf
    last = inf if stop is None or stop > len(times) else ticks[stop - 1]
    middles = np.convolve(times, [0.5, 0.5])[1:-1].tolist()
    cameras = recording.scene.cameras
    offsets = {camera.uid: camera.clock_offset for camera in cameras}
    phases = {camera.uid: stagger * i * stride // len(cameras) for i, camera in enumerate(cameras)}

    def tick_of(frame: Frame) -> int:
        time = frame.time - offsets[frame.camera]
        nearest = bisect_right(middles, time)
        return ticks[nearest] + floor((time - times[nearest]) * rate + 0.5)

    def frames() -> Iterator[Frame]:
        slots: dict[str, int] = {}
        for frame in recording.frames():
            tick = tick_of(frame)
            slot = (tick - phases[frame.camera]) // stride
            due = stride == 1 or (slots.get(frame.camera) != slot and (slot >= 0 or tick < 0))
            if first <= tick <= last and due:
                slots[frame.camera] = slot
                yield frame

    def truth() -> Iterator[Snapshot]:
        return (snapshot for snapshot in recording.truth() if snapshot.time in kept)

    thinned = min(recording.fps, rate / stride)
    return replace(recording, fps=thinned, frames=frames, truth=truth, videos={})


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

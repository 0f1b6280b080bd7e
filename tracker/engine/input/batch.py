"""A step's frames, checked and laid end to end as arrays."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.common.errors import InputError
from floortrack.tracker.engine.input.cameras import Rig
from floortrack.tracker.engine.input.classes import Labels
from floortrack.tracker.frame import Frame

_NO_CUBOIDS, _NO_IDS = np.empty((0, 10)), np.empty(0, np.int64)


class Batch(NamedTuple):
    newest: float  # of the frames' times
    frames: Floats  # (n, 5) in order of time, camera, first and last row below, `moving_only`
    embeddings: list[tuple[int, int, np.ndarray]]  # a row of `frames`, its first, and its (n, d)
    boxes: Floats  # these five are in the caller's order
    cuboids: Floats  # empty if there are none at all
    scores: Floats
    classes: Ints  # -1 under an ignore mask
    ids: Ints  # empty if there are none at all


def gather(frames: Sequence[Frame], rig: Rig, labels: Labels) -> Batch:
    entries, total = [], 0
    for frame in frames:
        if not math.isfinite(frame.time):
            raise InputError(f"camera {frame.camera!r}: time is {frame.time}; give it in seconds")
        first, total = total, total + len(frame.boxes)
        entries.append((frame.time, rig.number(frame.camera), first, total, frame.moving_only))
    boxes, scores, numbers = np.empty((total, 4)), np.empty(total), np.empty(total, np.int64)
    cuboids, ids, embedded = _NO_CUBOIDS, _NO_IDS, {}
    for frame, (_, _, first, last, _) in zip(frames, entries, strict=True):
        if not (count := last - first):
            continue
        rows = slice(first, last)
        boxes[rows] = _shaped(frame, "boxes", (count, 4))
        scores[rows] = math.nan if frame.scores is None else _shaped(frame, "scores", (count,))
        numbers[rows] = _class_numbers(frame, count, labels)
        if frame.cuboids is not None:
            cuboids = cuboids if len(cuboids) else np.full((total, 10), math.nan)
            cuboids[rows] = _shaped(frame, "cuboids", (count, 10))
        if frame.track_ids is not None:
            ids = ids if len(ids) else np.full(total, -1)
            ids[rows] = _shaped(frame, "track_ids", (count,))
        if frame.camera in rig.masks:
            numbers[rows][rig.ignores(frame.camera, boxes[rows])] = -1
        if frame.metadata is not None and len(frame.metadata) != count:
            raise _misshapen(frame, "metadata", (len(frame.metadata),), (count,))
        if frame.embeddings is not None:
            vectors = _shaped(frame, "embeddings", (count, np.shape(frame.embeddings)[-1]))
            embedded[first, last] = np.array(vectors, np.float32, order="C")
    entries.sort()
    table = np.array(entries, float)
    embeddings = [
        (f, entry[2], embedded[entry[2:4]])
        for f, entry in enumerate(entries if embedded else ())
        if entry[2:4] in embedded
    ]
    return Batch(float(entries[-1][0]), table, embeddings, boxes, cuboids, scores, numbers, ids)


def _class_numbers(frame: Frame, count: int, labels: Labels) -> int | list[int]:
    names = frame.categories
    if isinstance(names, str):
        return labels.number(names)
    if len(names) != count:
        raise _misshapen(frame, "categories", (len(names),), (count,))
    return labels.number(names[0]) if len(set(names)) == 1 else list(map(labels.number, names))


def _shaped(frame: Frame, field: str, shape: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(getattr(frame, field))
    if values.shape != shape:
        raise _misshapen(frame, field, values.shape, shape)
    return values


def _misshapen(frame: Frame, field: str, shape: Any, wanted: tuple[int, ...]) -> InputError:
    return InputError(f"camera {frame.camera!r}: {field} has shape {shape}; expected {wanted}")

"""A step's frames, checked and laid end to end as arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints, Table
from floortrack.common.errors import InputError
from floortrack.tracker.engine.input.cameras import Rig
from floortrack.tracker.engine.input.classes import Labels
from floortrack.tracker.engine.records import FRAME
from floortrack.tracker.frame import Frame

_NO_CUBOIDS = np.empty((0, 10))


class Batch(NamedTuple):
    frames: Table  # by time and camera; first:last are rows of the arrays below
    embeddings: list[tuple[int, int, np.ndarray]]  # a row of `frames`, its first, and its (n, d)
    boxes: Floats  # these five are in the caller's order
    cuboids: Floats  # empty if there are none at all
    scores: Floats
    classes: Ints  # -1 under an ignore mask
    ids: Ints


def gather(frames: Sequence[Frame], rig: Rig, labels: Labels) -> Batch:
    counts = [len(frame.boxes) for frame in frames]
    total, first = sum(counts), 0
    boxes, scores, numbers = np.empty((total, 4)), np.empty(total), np.empty(total, np.int64)
    cuboids, ids, entries = _NO_CUBOIDS, np.full(total, -1), []
    for frame, count in zip(frames, counts, strict=True):
        if not math.isfinite(frame.time):
            raise InputError(f"camera {frame.camera!r}: time is {frame.time}; give it in seconds")
        rows, vectors = slice(first, first + count), None
        if count:
            boxes[rows] = _shaped(frame, "boxes", (count, 4))
            scores[rows] = math.nan if frame.scores is None else _shaped(frame, "scores", (count,))
            if isinstance(frame.categories, str):
                numbers[rows] = labels.number(frame.categories)
            else:
                _require(frame, "categories", (len(frame.categories),), (count,))
                numbers[rows] = list(map(labels.number, frame.categories))
            if frame.cuboids is not None:
                cuboids = cuboids if len(cuboids) else np.full((total, 10), math.nan)
                cuboids[rows] = _shaped(frame, "cuboids", (count, 10))
            if frame.track_ids is not None:
                ids[rows] = _shaped(frame, "track_ids", (count,))
            if frame.camera in rig.masks:
                numbers[rows][rig.ignores(frame.camera, boxes[rows])] = -1
            if frame.metadata is not None:
                _require(frame, "metadata", (len(frame.metadata),), (count,))
            if frame.embeddings is not None:
                vectors = np.require(frame.embeddings, np.float32, ["C", "W"])
                _require(frame, "embeddings", vectors.shape, (count, vectors.shape[-1]))
        row = rig.number(frame.camera), frame.time, first, 0, first + count, 0, 0, 0, 0
        entries.append((frame.time, (*row, frame.moving_only), vectors))
        first += count
    entries.sort(key=lambda entry: entry[:2])
    table = np.array([row for _, row, _ in entries], FRAME)
    embeddings = [(f, row[2], e) for f, (_, row, e) in enumerate(entries) if e is not None]
    return Batch(table, embeddings, boxes, cuboids, scores, numbers, ids)


def _shaped(frame: Frame, field: str, shape: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(getattr(frame, field))
    _require(frame, field, values.shape, shape)
    return values


def _require(frame: Frame, field: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        raise InputError(f"camera {frame.camera!r}: {field} has shape {shape}; expected {wanted}")

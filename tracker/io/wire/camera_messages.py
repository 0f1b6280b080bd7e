"""Frames to SceneScape's camera messages."""

import math
from typing import Any

import msgspec
import numpy as np

from floortrack.common.timestamps import format_time
from floortrack.tracker.frame import Frame

_DECIMALS = 6  # hides the rounding error of right - left


class _Box(msgspec.Struct, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Detection(msgspec.Struct, gc=False, omit_defaults=True):
    id: int
    category: str
    confidence: float | None = None
    bounding_box_px: _Box | None = None
    translation: list[float] | None = None
    size: list[float] | None = None
    rotation: list[float] | None = None
    metadata: dict[str, Any] | None = None
    track_id: int | None = None


def encode_frame(frame: Frame, embeddings: bool = False) -> bytes:
    """One message, with no newline. Embeddings identify people, so they are left out by default."""
    detections = _detections(frame)
    if frame.cuboids is not None:
        for detection, cuboid in zip(detections, frame.cuboids.tolist(), strict=True):
            if not math.isnan(cuboid[0]):
                detection.bounding_box_px = None
                detection.translation, detection.size = cuboid[:3], cuboid[3:6]
                detection.rotation = None if math.isnan(cuboid[6]) else cuboid[6:]
    if frame.metadata is not None:
        for detection, metadata in zip(detections, frame.metadata, strict=True):
            detection.metadata = metadata or None
    if frame.track_ids is not None:
        for detection, number in zip(detections, map(int, frame.track_ids), strict=True):
            detection.track_id = number if number >= 0 else None
    if embeddings and frame.embeddings is not None:
        _attach(detections, frame.embeddings.astype("<f4"))
    objects: dict[str, list[_Detection]] = {}
    for detection in detections:
        objects.setdefault(detection.category, []).append(detection)
    message = {"id": frame.camera, "timestamp": format_time(frame.time), "objects": objects}
    return msgspec.json.encode(message | {"moving_only": True} if frame.moving_only else message)


def _detections(frame: Frame) -> list[_Detection]:
    boxes = np.array(frame.boxes, float).reshape(-1, 4)
    boxes[:, 2:] -= boxes[:, :2]
    count, labels = len(boxes), frame.categories
    scores = [math.nan] * count if frame.scores is None else np.asarray(frame.scores).tolist()
    return list(
        map(
            _Detection,
            range(count),
            [labels] * count if isinstance(labels, str) else map(str, labels),
            [None if math.isnan(score) else score for score in scores],
            map(_Box, *boxes.round(_DECIMALS).T.tolist()),
        )
    )


def _attach(detections: list[_Detection], embeddings: np.ndarray) -> None:
    for row in np.flatnonzero(embeddings.any(axis=1)):
        reid = {
            "embedding_vector": embeddings[row].tobytes(),  # msgspec writes bytes as base64
            "embedding_dimensions": embeddings.shape[1],
            "model_name": "unnamed",
        }
        detections[row].metadata = {**(detections[row].metadata or {}), "reid": reid}

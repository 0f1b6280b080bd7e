"""Checked detections to the engine's arrays."""

import math
from struct import Struct

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.lens import to_pixels
from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.faults import Fault, Refused
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.attributes import Report, read_embeddings, read_metadata
from floortrack.tracker.io.wire.detections import NO_LOCATION, Box, Detection, source_id
from floortrack.tracker.io.wire.limits import MAX_COORDINATE, MIN_EXTENT
from floortrack.tracker.io.wire.names import Categories, fewest

Groups = dict[str, list[Detection]]  # by the detector's label

_NO_BOX = Box(math.nan, math.nan, math.nan, math.nan)
_NO_CUBOID = (math.nan,) * 10
_pack_row = Struct("4d").pack


def build_frame(
    camera: Camera,
    time: float,
    groups: Groups,
    categories: Categories,
    report: Report,
    moving_only: bool,
) -> Frame:
    """What cannot be used is reported and left out; the rest makes the frame."""
    detections: list[Detection] = []
    labels: list[str] = []
    plain, numbered = True, False
    for label, group in groups.items():
        for d in group:
            if d.bounding_box_px is None:
                plain, group = False, _located(group, camera, report)
                break
        try:
            if group:
                labels += [categories[label]] * len(group)
                detections += group
        except Refused as refused:
            for _ in group:
                report(refused.fault, refused.detail)
    # One pass, and packed bytes, since `np.array` is slow to find out what nested lists hold.
    rows, scores = bytearray(), []
    for d in detections:
        box = d.bounding_box_px or _NO_BOX
        rows += _pack_row(box.x, box.y, box.x + box.width, box.y + box.height)
        scores.append(d.other_confidence() if d.confidence is None else d.confidence)
        if d.metadata or d.reid or d.embedding:
            plain = False
        if d.track_id is not None or d.tracker_id is not None:
            numbered = True
    return Frame(
        camera.uid,
        time,
        np.ndarray((len(scores), 4), float, rows),
        np.array(scores),
        fewest(labels),
        None if plain else read_embeddings(detections, report),
        None if plain else _cuboids(detections),
        None if plain else read_metadata(detections, report),
        _track_ids(detections) if numbered else None,
        moving_only,
    )


def _track_ids(detections: list[Detection]) -> Ints:
    return np.array(
        [source_id(d.tracker_id if d.track_id is None else d.track_id) for d in detections]
    )


def _located(group: list[Detection], camera: Camera, report: Report) -> list[Detection]:
    """Those with a pixel box, once normalised boxes are turned into one, or with a 3D form."""
    _distort([d for d in group if d.bounding_box and not d.bounding_box_px], camera)
    located = []
    for d in group:
        if d.bounding_box_px or (d.translation and d.size and not d.bounding_box):
            located.append(d)
        elif d.bounding_box:
            report(Fault.BAD_BOX, "bounding_box lies beyond what this camera's lens can image")
        else:
            report(Fault.BAD_BOX, NO_LOCATION)
    return located


def _distort(detections: list[Detection], camera: Camera) -> None:
    """Set the pixel boxes: a normalised box has its two corners on the plane at depth 1."""
    if not detections:
        return
    rays: list[float] = []
    for detection in detections:
        box = detection.bounding_box or _NO_BOX
        rays += (box.x, box.y, 1.0, box.x + box.width, box.y + box.height, 1.0)
    corners = to_pixels(camera.lens, np.array(rays).reshape(-1, 3)).reshape(-1, 4)
    for detection, (left, top, right, bottom) in zip(detections, corners.tolist(), strict=True):
        if (
            -MAX_COORDINATE <= left <= right - MIN_EXTENT <= MAX_COORDINATE
            and -MAX_COORDINATE <= top <= bottom - MIN_EXTENT <= MAX_COORDINATE
        ):
            detection.bounding_box_px = Box(left, top, right - left, bottom - top)


def _cuboids(detections: list[Detection]) -> Floats | None:
    if all(d.bounding_box_px for d in detections):
        return None
    values: list[float] = []
    for d in detections:
        if d.translation and d.size and not d.bounding_box_px:
            values += (*d.translation, *d.size, *_unit(d.rotation or (0, 0, 0, 0)))
        else:
            values += _NO_CUBOID
    return np.array(values).reshape(-1, 10)


def _unit(quaternion: tuple[float, float, float, float]) -> list[float]:
    """All zeros, which some senders write for "unknown", become NaN."""
    norm = math.hypot(*quaternion)
    return [part / (norm or math.nan) for part in quaternion]

"""Frames as cameras and DeepStream send them, written from the formats' descriptions."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from floortrack.calibration.camera import Size
from floortrack.common.timestamps import format_time
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.camera_messages import encode_frame


class _Object(NamedTuple):
    id: int | None
    label: str
    score: float | None
    box: list[float]  # left, top, right, bottom


def _objects(frame: Frame, boxes: np.ndarray) -> Iterator[_Object]:
    for row, box in enumerate(boxes.round(6).tolist()):
        label = frame.categories if isinstance(frame.categories, str) else frame.categories[row]
        score = math.nan if frame.scores is None else float(frame.scores[row])
        yield _Object(
            None if frame.track_ids is None else int(frame.track_ids[row]),
            "Human" if label == "person" else label.title(),
            None if math.isnan(score) else score,
            box,
        )


def _compact(message: dict[str, Any]) -> list[bytes]:
    return [json.dumps(message, separators=(",", ":")).encode()]


def _stated(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def onvif_json(frame: Frame, size: Size) -> list[bytes]:
    objects = [
        _stated(**{"@ObjectId": one.id})
        | {
            "Appearance": {
                "Shape": {
                    "BoundingBox": dict(
                        zip(("@left", "@top", "@right", "@bottom"), one.box, strict=True)
                    )
                },
                "Class": {"Type": [_stated(**{"@Likelihood": one.score, "#text": one.label})]},
            }
        }
        for one in _objects(frame, (2 * frame.boxes / np.tile(size, 2) - 1) * [1, -1, 1, -1])
    ]
    return _compact({"Frame": [{"@UtcTime": format_time(frame.time)[:-1], "Object": objects}]})


def onvif_xml(frame: Frame, size: Size) -> list[bytes]:
    """In pixels from the top left, with the transformation that says so."""

    def attribute(name: str, value: object) -> str:
        return "" if value is None else f' {name}="{value}"'

    objects = "".join(
        f"<tt:Object{attribute('ObjectId', one.id)}><tt:Appearance><tt:Shape><tt:BoundingBox"
        + "".join(map(attribute, ("left", "top", "right", "bottom"), one.box))
        + f"/></tt:Shape><tt:Class><tt:Type{attribute('Likelihood', one.score)}>{one.label}"
        "</tt:Type></tt:Class></tt:Appearance></tt:Object>\n"
        for one in _objects(frame, frame.boxes)
    )
    return [
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<tt:MetadataStream xmlns:tt="http://www.onvif.org/ver10/schema"><tt:VideoAnalytics>\n'
        f'<tt:Frame UtcTime="{format_time(frame.time)}"><tt:Transformation>'
        f'<tt:Translate x="-1" y="1"/><tt:Scale x="{2 / size[0]}" y="{-2 / size[1]}"/>'
        f"</tt:Transformation>\n{objects}</tt:Frame></tt:VideoAnalytics></tt:MetadataStream>".encode()
    ]


def axis(frame: Frame, size: Size) -> list[bytes]:
    detections = [
        _stated(object_track_id=None if one.id is None else str(UUID(int=one.id)))
        | {
            "bounding_box": dict(zip(("left", "top", "right", "bottom"), one.box, strict=True)),
            "class": _stated(type=one.label, score=one.score),
        }
        for one in _objects(frame, frame.boxes / np.tile(size, 2))
    ]
    time = format_time(frame.time)
    return _compact(_stated(channel_id=1, timestamp=time, detections=detections or None))


def deepstream_minimal(frame: Frame, size: Size) -> list[bytes]:
    objects = [
        "|".join(map(str, [2**64 - 1 if one.id is None else one.id, *one.box, one.label]))
        + f"|#|{one.score}" * (one.score is not None)
        for one in _objects(frame, frame.boxes)
    ]
    time = format_time(frame.time)
    return _compact(
        {"version": "4.0", "@timestamp": time, "sensorId": frame.camera, "objects": objects}
    )


def deepstream_full(frame: Frame, size: Size) -> list[bytes]:
    """A message for each object, and so none for an empty frame."""
    corners, origin = ("topleftx", "toplefty", "bottomrightx", "bottomrighty"), {"x": 0, "y": 0}
    return [
        _compact(
            {
                "mdsversion": "1.0",
                "@timestamp": format_time(frame.time),
                "sensor": {"id": frame.camera, "type": "Camera", "coordinate": origin},
                "object": {
                    "id": str(2**64 - 1 if one.id is None else one.id),
                    "speed": 0.0,
                    one.label.replace("Human", "person"): _stated(age=45, confidence=one.score),
                    "bbox": dict(zip(corners, one.box, strict=True)),
                    "coordinate": origin,
                },
                "event": {"type": "moving"},
            }
        )[0]
        for one in _objects(frame, frame.boxes)
    ]


WRITERS: dict[str, Callable[[Frame, Size], list[bytes]]] = {
    "SceneScape": lambda frame, size: [encode_frame(frame)],
    "ONVIF JSON": onvif_json,
    "ONVIF XML": onvif_xml,
    "Axis": axis,
    "DeepStream minimal": deepstream_minimal,
    "DeepStream full": deepstream_full,
}

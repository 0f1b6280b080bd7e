"""Axis's scene metadata: a frame of version 1, or of the beta before it.

The types name all that is read, so clothing, plates and images never leave the parser.
"""

from typing import Any, Self

import msgspec
from msgspec import field

from floortrack.calibration.camera import Size
from floortrack.tracker.io.wire.attributes import Report
from floortrack.tracker.io.wire.descriptions import (
    Description,
    Name,
    Row,
    TrackId,
    is_part,
    limit_boxes,
    sound_items,
)


class _Box(msgspec.Struct, gc=False):
    """Fractions of the image, from its top left."""

    left: float
    top: float
    right: float
    bottom: float


class _Class(msgspec.Struct, gc=False, omit_defaults=True, frozen=True):
    type: Name | None = None
    score: float | None = None


class _Detection(msgspec.Struct, gc=False, omit_defaults=True):
    bounding_box: _Box
    kind: _Class = field(default=_Class(), name="class")
    object_track_id: TrackId = None
    track_id: TrackId = None  # the beta's name


class _BetaFrame(msgspec.Struct, gc=False):
    timestamp: str
    observations: list[_Detection] = field(default_factory=list)


class AxisMessage(msgspec.Struct, gc=False, omit_defaults=True):
    timestamp: str = ""
    channel_id: int | None = None
    detections: list[_Detection] | None = None
    frame: _BetaFrame | None = None
    id: str = ""  # of the camera: `record` adds it
    objects: msgspec.UnsetType = msgspec.UNSET  # a message that has them is of another format

    def __post_init__(self) -> None:
        if beta := self.frame:
            self.timestamp, self.detections, self.frame = beta.timestamp, beta.observations, None
        if not self.timestamp or (self.channel_id is None and self.detections is None):
            raise ValueError("missing required field `timestamp` or `channel_id`")

    @classmethod
    def salvage(cls, document: dict[str, Any], report: Report) -> Self:
        frame = beta_frame(document) or document
        head = {"timestamp": frame.get("timestamp", ""), "id": document.get("id", "")}
        message = msgspec.convert(head | {"detections": []}, cls)
        given = frame.get("detections", frame.get("observations"))
        message.detections = sound_items(given, _Detection, report)
        return message

    def describe(self, size: Size, report: Report) -> list[Description]:
        width, height, detections = float(size[0]), float(size[1]), self.detections or ()
        limit_boxes(len(detections))
        rows: list[Row] = [
            (
                one.kind.type,
                one.kind.score,
                one.object_track_id if one.track_id is None else one.track_id,
                (box := one.bounding_box).left * width,
                box.top * height,
                box.right * width,
                box.bottom * height,
            )
            for one in detections
        ]
        return [Description(self.timestamp, rows, None, True, True)]

    def strip(self, embeddings: bool) -> None:
        self.detections = [one for one in self.detections or () if not is_part(one.kind.type)]


def beta_frame(document: dict[str, Any]) -> dict[str, Any] | None:
    """The beta wraps it in `frame`, and at first wrapped that in `data`."""
    wrapper = document["data"] if isinstance(document.get("data"), dict) else document
    return wrapper["frame"] if isinstance(wrapper.get("frame"), dict) else None

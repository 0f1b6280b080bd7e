"""Bytes to a message of whichever format they are in. No scene is needed for that."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import msgspec
from msgspec import field

from floortrack.tracker.faults import Fault, Refused, printable
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.attributes import Report
from floortrack.tracker.io.wire.axis import AxisMessage, beta_frame
from floortrack.tracker.io.wire.deepstream import FullMessage, MinimalMessage
from floortrack.tracker.io.wire.descriptions import limit_boxes
from floortrack.tracker.io.wire.detections import Detection, to_detection
from floortrack.tracker.io.wire.images import Described
from floortrack.tracker.io.wire.onvif import ROOTS, OnvifMessage


class CameraMessage(Described, gc=False):
    """SceneScape's format."""

    id: str
    timestamp: str
    objects: dict[str, list[Detection]]
    moving_only: bool = False

    @classmethod
    def salvage(cls, document: Any, report: Report) -> Self:
        unchecked = msgspec.convert(document, _Unchecked)
        limit_boxes(sum(len(items or ()) for items in unchecked.objects.values()))
        message = msgspec.convert(document | {"objects": {}}, cls)
        for label, items in unchecked.objects.items():
            for item in items or ():
                try:
                    detection = to_detection(item)
                    message.objects.setdefault(label, []).append(detection)
                except Refused as refused:
                    report(refused.fault, refused.detail)
        return message


class _Unchecked(msgspec.Struct, gc=False):
    id: str
    timestamp: str
    objects: dict[str, list[Any] | None]


Message = CameraMessage | MinimalMessage | FullMessage | OnvifMessage | AxisMessage

_DECODERS: dict[type[Message], Callable[[bytes], Any]] = {
    kind: msgspec.json.Decoder(kind, strict=kind is not OnvifMessage).decode
    for kind in (CameraMessage, MinimalMessage, FullMessage, OnvifMessage, AxisMessage)
}
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=<)")


def parse(payload: bytes, report: Report, likely: type[Message] = CameraMessage) -> Message:
    """Raises Refused. A sound message of the `likely` format is parsed and checked in one call.

    Any other is parsed in full, and `report` is told of the objects that must be left out.
    """
    _limit_size(payload)
    try:
        return _DECODERS[likely](payload)
    except (ValueError, RecursionError):
        document = _load(payload)
    try:
        return _format_of(document).salvage(document, report)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        fault = Fault.MISSING_FIELD if "missing required" in str(error) else Fault.WRONG_TYPE
        raise Refused(fault, printable(str(error)[:200])) from None


def _load(payload: bytes) -> Any:
    if not (lead := _XML.match(payload)):
        return load_json(payload)
    from floortrack.tracker.io.wire.xml_documents import load_xml  # slow to import

    document = load_xml(payload[lead.end() :].rstrip(b"\0"))
    if document.keys().isdisjoint(ROOTS):
        raise Refused(Fault.BAD_XML, "this XML is not an ONVIF MetadataStream or Frame")
    return document


def _format_of(document: Any) -> type[Message]:
    if not isinstance(document, dict) or {"timestamp", "objects"} <= document.keys():
        return CameraMessage
    if "@timestamp" in document:
        return FullMessage if "object" in document else MinimalMessage
    if not document.keys().isdisjoint(ROOTS):
        return OnvifMessage
    if beta_frame(document) or document.keys() & {"channel_id", "detections", "track_events"}:
        return AxisMessage
    if {"before", "after"} <= document.keys():
        detail = "this is one of Frigate's events, which are too sparse to track from"
        raise Refused(Fault.MISSING_FIELD, detail)
    return CameraMessage


def load_json(payload: bytes) -> Any:
    """Unlike msgspec, `json` reads the NaN that Python detectors write, so it costs one box."""
    try:
        return json.loads(payload.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Refused(Fault.BAD_UTF8, f"not UTF-8 at byte {error.start + 1}") from None
    except json.JSONDecodeError as error:
        detail = f"not JSON at character {error.pos + 1}: {error.msg}"
        raise Refused(Fault.BAD_JSON, detail) from None
    except (ValueError, RecursionError):
        raise Refused(Fault.BAD_JSON, "a number is too long, or the nesting too deep") from None


def _limit_size(payload: bytes) -> None:
    """Before parsing, since parsed JSON can take thirty times the room of its text."""
    if len(payload) > limits.MAX_PAYLOAD_BYTES:
        raise Refused(Fault.TOO_LARGE, f"the message is over {limits.MAX_PAYLOAD_BYTES >> 20} MiB")
    if len(payload) <= limits.MAX_CONTAINERS:
        return
    if sum(map(payload.count, b"{[")) > limits.MAX_CONTAINERS:
        detail = f"the message has over {limits.MAX_CONTAINERS} objects and arrays"
        raise Refused(Fault.TOO_LARGE, detail)
    if len(payload) > limits.MAX_VALUES and payload.count(b",") > limits.MAX_VALUES:
        raise Refused(Fault.TOO_LARGE, f"the message has over {limits.MAX_VALUES} values")


class _Inner(msgspec.Struct, gc=False):
    id: str = ""
    timestamp: str = ""
    utc_time: str = field(default="", name="@UtcTime")


class _Envelope(msgspec.Struct, gc=False):
    """Where each JSON format has its camera and its time."""

    id: str | int = ""
    timestamp: str = ""
    deepstream_time: str = field(default="", name="@timestamp")
    sensor_id: str = field(default="", name="sensorId")
    sensor: _Inner | str | int | None = None
    frame: _Inner | str | float | None = None
    onvif: tuple[_Inner, ...] = field(default=(), name="Frame")

    def read(self) -> tuple[str, str]:
        if self.timestamp:
            return str(self.id), self.timestamp
        if self.deepstream_time:
            sensor = self.sensor.id if isinstance(self.sensor, _Inner) else ""
            return self.sensor_id or sensor, self.deepstream_time
        inner = self.onvif[0] if self.onvif else self.frame
        nested = inner.utc_time or inner.timestamp if isinstance(inner, _Inner) else ""
        return str(self.id), nested


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_XML_TIME = re.compile(
    rb"""<(?:[\w.-]{1,64}:)?Frame\s[^<>]{0,999}?\bUtcTime\s*=\s*["']([!-~]*?)["']"""
)


def envelope(payload: bytes) -> tuple[str, str] | None:
    """The camera that a payload names, if any, and its first timestamp. Its boxes cost little."""
    try:
        if (found := _decode_envelope(payload).read())[1]:
            return found
    except (ValueError, RecursionError):
        if _XML.match(payload) and (time := _XML_TIME.search(payload)):
            return "", time[1].decode()
    with suppress(Refused):
        message = parse(payload, lambda fault, detail: None)
        return message.id, message.timestamp
    return None


def sender(payload: bytes) -> str | None:
    """The camera that a payload names, or None if it names none or cannot be read."""
    return (envelope(payload) or ("", ""))[0] or None

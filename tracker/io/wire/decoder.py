"""A payload, however damaged, to a Frame or to a counted fault."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import parse_time
from floortrack.tracker.classes import BUILT_IN
from floortrack.tracker.faults import Fault, Faults, Refused, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.deepstream import DeepStreamMessage, read_object
from floortrack.tracker.io.wire.detections import Detection, to_detection
from floortrack.tracker.io.wire.frames import Groups, build_frame
from floortrack.tracker.io.wire.images import Described, Stream, in_pixels_of
from floortrack.tracker.io.wire.names import Categories


class _Sound(Described, gc=False):
    """A camera message with nothing wrong in it, which is parsed and checked in one call."""

    id: str
    timestamp: str
    objects: dict[str, list[Detection]]


class _Unchecked(Described, gc=False):
    """A camera message whose detections are still to be checked, one by one."""

    id: str
    timestamp: str
    objects: dict[str, list[Any] | None]


_Message = _Sound | _Unchecked | DeepStreamMessage
_decode_sound = msgspec.json.Decoder(_Sound).decode


class Decoder:
    """Reads SceneScape's camera messages and DeepStream's minimal payload, for one scene."""

    def __init__(self, scene: Scene, faults: Faults | None = None) -> None:
        self.faults = faults or Faults()
        self._categories = Categories(BUILT_IN)
        self.set_scene(scene)

    def set_scene(self, scene: Scene) -> None:
        self._streams = {camera.uid: Stream(camera) for camera in scene.cameras}
        self._categories.reserve(scene.classes)

    def decode(self, payload: bytes, camera: str | None = None) -> Frame | None:
        """None if the message is dropped. `camera`, from the topic, outranks the payload's own."""
        uid = ""
        try:
            if camera is not None:
                uid = self._stream(camera).camera.uid
            message = _parse(payload)
            stream = self._stream(uid or message.id)
            uid = stream.camera.uid
            stated = stream.stated_camera(message)
            time, groups = _time(message.timestamp), self._groups(message, uid)
        except Refused as refused:
            self.faults.add(refused.fault, uid, refused.detail)
            return None
        frame = build_frame(stated, time, groups, self._categories, self.faults)
        if stated is not stream.camera:
            frame.boxes[:] = in_pixels_of(stream.camera, stated, frame.boxes)
        return frame

    def _stream(self, uid: str) -> Stream:
        if uid not in self._streams:
            detail = f"no camera {quote(uid)} in the scene, which has {quote(list(self._streams))}"
            raise Refused(Fault.UNKNOWN_CAMERA, detail)
        return self._streams[uid]

    def _groups(self, message: _Message, uid: str) -> Groups:
        if isinstance(message, _Sound):
            _limit_boxes(message.objects.values())
            return message.objects
        labelled: dict[Any, Any]
        if isinstance(message, DeepStreamMessage):
            labelled = {None: message.objects}
        else:
            labelled = {label: items for label, items in message.objects.items() if items}
        _limit_boxes(labelled.values())
        groups: Groups = {}
        for key, items in labelled.items():
            for item in items:
                try:
                    label, found = read_object(item) if key is None else (key, to_detection(item))
                    groups.setdefault(label, []).append(found)
                except Refused as refused:
                    self.faults.add(refused.fault, uid, refused.detail)
        return groups


class _Envelope(msgspec.Struct, gc=False):
    id: str
    timestamp: str


def sender(payload: bytes) -> str | None:
    """The camera that a payload names, or None if it cannot be read."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(payload, type=_Envelope).id
    with suppress(Refused):
        return _parse(payload).id
    return None


def _parse(payload: bytes) -> _Message:
    _limit_size(payload)
    try:
        return _decode_sound(payload)
    except (ValueError, RecursionError):
        document = load_json(payload)
    try:
        if isinstance(document, dict) and "@timestamp" in document and "timestamp" not in document:
            return msgspec.convert(document, DeepStreamMessage)
        return msgspec.convert(document, _Unchecked)
    except (msgspec.ValidationError, UnicodeError) as error:
        missing = "missing required field" in str(error)
        raise Refused(Fault.MISSING_FIELD if missing else Fault.WRONG_TYPE, str(error)) from None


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


def _time(text: str) -> float:
    try:
        return parse_time(text)
    except (ValueError, OverflowError):
        detail = f"timestamp {quote(text)} is not a time like 2026-04-07T08:15:30.250Z"
        raise Refused(Fault.BAD_TIMESTAMP, detail) from None


def _limit_size(payload: bytes) -> None:
    """Before parsing, since parsed JSON can take thirty times the room of its text."""
    if len(payload) > limits.MAX_PAYLOAD_BYTES:
        raise Refused(Fault.TOO_LARGE, f"the message is over {limits.MAX_PAYLOAD_BYTES >> 20} MiB")
    if (
        len(payload) > limits.MAX_CONTAINERS
        and sum(map(payload.count, b"{[")) > limits.MAX_CONTAINERS
    ):
        raise Refused(
            Fault.TOO_LARGE, f"the message has over {limits.MAX_CONTAINERS} objects and arrays"
        )
    if len(payload) > limits.MAX_VALUES and payload.count(b",") > limits.MAX_VALUES:
        raise Refused(Fault.TOO_LARGE, f"the message has over {limits.MAX_VALUES} values")


def _limit_boxes(groups: Iterable[list]) -> None:
    if (count := sum(map(len, groups))) > limits.MAX_BOXES:
        raise Refused(
            Fault.TOO_MANY_BOXES, f"{count} boxes in a message; the limit is {limits.MAX_BOXES}"
        )

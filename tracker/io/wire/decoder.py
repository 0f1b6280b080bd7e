"""Payloads, however damaged, to Frames or to counted faults."""

from functools import lru_cache, partial

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import parse_time
from floortrack.tracker.classes import BUILT_IN
from floortrack.tracker.faults import Fault, Faults, Refused, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.deepstream import FullMessage
from floortrack.tracker.io.wire.descriptions import Framer, limit_boxes
from floortrack.tracker.io.wire.frames import build_frame
from floortrack.tracker.io.wire.images import Described, Stream, in_pixels_of
from floortrack.tracker.io.wire.names import Categories
from floortrack.tracker.io.wire.parts import Joiner, Whole
from floortrack.tracker.io.wire.payloads import CameraMessage, Message, parse


class Decoder:
    """Reads the messages of one scene's cameras, in any of the formats.

    Args:
        unnamed: The camera of a message that names none, as those of ONVIF and Axis do not.
        size: Of the pictures, for boxes that are fractions of them. By default the camera's.
    """

    def __init__(
        self,
        scene: Scene,
        faults: Faults | None = None,
        unnamed: str = "",
        size: Size | None = None,
    ) -> None:
        self.faults = faults or Faults()
        self._unnamed, self._size = unnamed, size
        self._categories = Categories(BUILT_IN)
        self._joiner = Joiner()
        self._framers: dict[str, Framer] = {}
        self._formats: dict[str | None, type[Message]] = {}  # the last of each camera
        self._left_out: list[tuple[Fault, str]] = []  # of the message that is being read
        self.set_scene(scene)

    def set_scene(self, scene: Scene) -> None:
        self._streams = {camera.uid: Stream(camera) for camera in scene.cameras}
        self._reports = {uid: partial(self._report, uid) for uid in self._streams}
        self._framers = {camera.uid: self._framer(camera) for camera in scene.cameras}
        self._categories.reserve(scene.classes)

    @property
    def waiting(self) -> bool:
        """Whether it holds a frame of which more objects may come."""
        return bool(self._joiner.open)

    def frames(self, payload: bytes, camera: str | None = None) -> list[Frame]:
        """Those that this payload completes. `camera`, from the topic, outranks the payload's."""
        uid = ""
        try:
            if camera is not None:
                uid = self._stream(camera).camera.uid
            message = parse(payload, self._leave_out, self._formats.get(camera, CameraMessage))
            self._formats[camera] = type(message)
            stream = self._stream(uid or message.id or self._unnamed)
            uid = stream.camera.uid
            frames = self._read(message, stream)
        except Refused as refused:
            frames, self._left_out = [], [(refused.fault, refused.detail)]
        if self._left_out:
            left_out, self._left_out = self._left_out, []
            for fault, detail in left_out:
                self.faults.add(fault, uid, detail)
        return frames

    def flush(self) -> list[Frame]:
        """The frames that it holds, at the end of the input or in a pause."""
        return self._finish(self._joiner.flush())

    def _read(self, message: Message, stream: Stream) -> list[Frame]:
        camera, uid = stream.camera, stream.camera.uid
        if isinstance(message, FullMessage):
            part = message.describe()
            whole = self._joiner.add(uid, _time(part.timestamp), part)
            return self._finish(whole) if whole else []
        stated = stream.stated_camera(message) if isinstance(message, Described) else camera
        if isinstance(message, CameraMessage):
            time, groups = _time(message.timestamp), message.objects
            limit_boxes(sum(map(len, groups.values())))
            report, moving_only = self._reports[uid], message.moving_only
            frames = [build_frame(stated, time, groups, self._categories, report, moving_only)]
        else:
            found = message.describe(self._size or camera.resolution, self._leave_out)
            times = [_time(description.timestamp) for description in found]
            frames = list(map(self._framers[uid].frame, times, found))
        if stated is not camera:
            frames[0].boxes[:] = in_pixels_of(camera, stated, frames[0].boxes)
        return self._finish(self._joiner.begin(uid)) + frames if self._joiner.open else frames

    def _finish(self, images: list[Whole]) -> list[Frame]:
        framers = self._framers
        return [framers[uid].frame(time, found) for uid, time, found in images if uid in framers]

    def _framer(self, camera: Camera) -> Framer:
        """One that is at work stays, with what it has learned of its source."""
        report = self._reports[camera.uid]
        return self._framers.get(camera.uid) or Framer(camera, self._categories, report)

    def _report(self, uid: str, fault: Fault, detail: str) -> None:
        self.faults.add(fault, uid, detail)

    def _leave_out(self, fault: Fault, detail: str) -> None:
        self._left_out.append((fault, detail))

    def _stream(self, uid: str) -> Stream:
        if uid in self._streams:
            return self._streams[uid]
        known = quote(list(self._streams))
        if not uid:
            detail = f"the message names no camera: give its file as CAMERA=FILE, one of {known}"
            raise Refused(Fault.UNKNOWN_CAMERA, detail)
        raise Refused(
            Fault.UNKNOWN_CAMERA, f"no camera {quote(uid)} in the scene, which has {known}"
        )


@lru_cache(maxsize=4)  # cameras that are in step repeat it, as do the parts of an image
def _time(text: str) -> float:
    try:
        return parse_time(text)
    except (ValueError, OverflowError):
        detail = f"timestamp {quote(text)} is not a time like 2026-04-07T08:15:30.250Z"
        raise Refused(Fault.BAD_TIMESTAMP, detail) from None

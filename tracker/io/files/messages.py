"""Files of camera messages."""

import logging
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import Any

from floortrack.calibration.camera import Size
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.inputs import CutShort, open_bytes, plain_name, unpacked
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.index import in_capture_order
from floortrack.tracker.io.files.order import Order, OrderSurvey
from floortrack.tracker.io.files.splitting import Numbered, split_messages
from floortrack.tracker.io.files.stamps import Stamp, read_stamp
from floortrack.tracker.io.files.xml_frames import holds_xml, split_frames
from floortrack.tracker.io.wire.decoder import Decoder

log = logging.getLogger(__name__)

STDIN = Path("-")


def read_messages(
    path: Path | str,
    scene: Scene,
    faults: Faults | None = None,
    camera: str | None = None,
    advance: Callable[[float], None] | None = None,
    size: Size | None = None,
) -> Iterator[Frame]:
    """Frames in order of capture or of arrival, in bounded memory. `-` is standard input.

    Args:
        faults: Is told of each bad message or box, with its line number.
        camera: Replaces the camera that the messages name, or that the path does for those that
            name none.
        advance: Is told how many more bytes have been read.
        size: Of the pictures, for boxes that are fractions of them. By default the camera's.
    """
    path, number, tally = Path(path), 0, faults or Faults()
    name = "standard input" if path == STDIN else path

    def locate(fault: Fault, uid: str, detail: str) -> None:
        tally.add(fault, uid, f"{name}, line {number}: {detail}")

    def scene_stamp(line: bytes) -> Stamp | None:
        if (stamp := read_stamp(line)) and (uid := camera or stamp.camera or unnamed) in offsets:
            stamp.camera, stamp.time = uid, stamp.time - offsets[uid]
            return stamp
        return None

    offsets = {one.uid: one.clock_offset for one in scene.cameras}
    unnamed = camera_named_by(path, offsets) or ""
    decoder, survey = Decoder(scene, Faults(locate), unnamed, size), OrderSurvey()
    piped = path == STDIN or not path.is_file()
    for number, line in _messages(path) if piped else ordered_lines(path, scene_stamp):  # noqa: B007
        if advance:
            advance(len(line))
        for frame in decoder.frames(line, camera):
            if piped:
                survey.add(frame.camera, frame.time - offsets[frame.camera])
            yield frame
    yield from decoder.flush()
    if (order := survey.order()) is not Order.ARRIVAL:
        raise InputError(
            f"{name} is {order.value}, and a pipe cannot be put in order: save it as a file, and "
            "give that"
        )


def camera_named_by(path: Path, known: Collection[str]) -> str | None:
    """The camera of CAMERA.txt, CAMERA/det.txt or CAMERA/det/det.txt, or the scene's only one."""
    names = [plain_name(path).stem, *(folder.name for folder in path.absolute().parents[:2])]
    return next((name for name in names if name in known), min(known) if len(known) == 1 else None)


def ordered_lines(
    path: Path, stamp_of: Callable[[bytes], Stamp | None] = read_stamp
) -> Iterator[Numbered]:
    """The messages as they stand if that is how they arrived, or else in order of capture."""
    survey = OrderSurvey()
    for _, message in _messages(path, warn=False):
        if stamp := stamp_of(message):
            survey.add(stamp.camera, stamp.time)
    if (order := survey.order()) is Order.ARRIVAL:
        yield from _messages(path)
    else:
        yield from in_capture_order(((m, stamp_of(m[1])) for m in _messages(path)), order)


def _messages(path: Path, warn: bool = True) -> Iterator[Numbered]:
    with nullcontext(_standard_input()) if path == STDIN else open_bytes(path) as file:
        try:
            yield from split_frames(file) if holds_xml(file) else split_messages(file)
        except CutShort as error:  # as when the recorder was killed
            if warn:
                log.warning("warning: %s", error)


def _standard_input() -> BufferedReader:
    stream: Any = sys.stdin.buffer
    return unpacked(stream if hasattr(stream, "peek") else BufferedReader(stream), "standard input")

"""JSON Lines of camera messages."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.index import in_capture_order
from floortrack.tracker.io.files.order import Order, OrderSurvey
from floortrack.tracker.io.files.stamps import Stamp, read_stamp
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES

STDIN = Path("-")
_BUFFER_BYTES = 2**20


def read_messages(
    path: Path | str,
    scene: Scene,
    faults: Faults | None = None,
    camera: str | None = None,
    advance: Callable[[float], None] | None = None,
) -> Iterator[Frame]:
    """Frames in order of capture or of arrival, in bounded memory. `-` is standard input.

    Args:
        faults: Is told of each bad line or box, with its line number.
        camera: Replaces the camera that the messages name.
        advance: Is told how many more bytes have been read.
    """
    path, number, tally = Path(path), 0, faults or Faults()
    name = "standard input" if path == STDIN else path

    def locate(fault: Fault, uid: str, detail: str) -> None:
        tally.add(fault, uid, f"{name}, line {number}: {detail}")

    def scene_stamp(line: bytes) -> Stamp | None:
        if (stamp := read_stamp(line)) and (uid := camera or stamp.camera) in offsets:
            return Stamp(uid, stamp.time - offsets[uid])
        return None

    offsets = {one.uid: one.clock_offset for one in scene.cameras}
    decoder, survey = Decoder(scene, Faults(locate)), OrderSurvey()
    piped = path == STDIN or not path.is_file()
    for number, line in _piped_lines(path) if piped else ordered_lines(path, scene_stamp):  # noqa: B007
        if advance:
            advance(len(line))
        if not line.isspace() and (frame := decoder.decode(line, camera)) is not None:
            if piped:
                survey.add(frame.camera, frame.time - offsets[frame.camera])
            yield frame
    if (order := survey.order()) is not Order.ARRIVAL:
        raise InputError(
            f"{name} is {order.value}, and a pipe cannot be put in order: save it as a file, and "
            "give that"
        )


def ordered_lines(
    path: Path, stamp_of: Callable[[bytes], Stamp | None] = read_stamp
) -> Iterator[tuple[int, bytes]]:
    """Each line with its number: as they stand if that is how they arrived, or else by capture."""
    with path.open("rb", _BUFFER_BYTES) as file:
        survey = OrderSurvey()
        for stamp in filter(None, map(stamp_of, read_lines(file))):
            survey.add(*stamp)
        file.seek(0)
        lines = enumerate(read_lines(file), 1)
        if (order := survey.order()) is Order.ARRIVAL:
            yield from lines
            return
        places = (((n, file.tell() - len(line), len(line)), stamp_of(line)) for n, line in lines)
        with path.open("rb", 0) as unbuffered:
            for number, start, size in in_capture_order(places, order):
                unbuffered.seek(start)
                yield number, unbuffered.read(size)


def read_lines(file: BinaryIO) -> Iterator[bytes]:
    """A line over the size limit is cut just past it, for the decoder to refuse."""
    while line := file.readline(MAX_PAYLOAD_BYTES + 1):
        yield line
        while len(line) > MAX_PAYLOAD_BYTES and not line.endswith(b"\n"):
            line = file.readline(MAX_PAYLOAD_BYTES + 1)


def _piped_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
        yield from enumerate(read_lines(file), 1)

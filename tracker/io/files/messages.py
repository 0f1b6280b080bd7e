"""JSON Lines of camera messages."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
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
    """Frames in the file's order, in constant memory. `-` is standard input.

    Args:
        faults: Is told of each bad line or box, with its line number.
        camera: Replaces the camera that the messages name.
        advance: Is told how many more bytes have been read.
    """
    piped, number, tally = Path(path) == STDIN, 0, faults or Faults()

    def locate(fault: Fault, uid: str, detail: str) -> None:
        tally.add(fault, uid, f"{'standard input' if piped else path}, line {number}: {detail}")

    decoder = Decoder(scene, Faults(locate))
    with nullcontext(sys.stdin.buffer) if piped else Path(path).open("rb", _BUFFER_BYTES) as file:
        for line in read_lines(file):
            number += 1
            if advance:
                advance(len(line))
            if not line.isspace() and (frame := decoder.decode(line, camera)) is not None:
                yield frame


def read_lines(file: BinaryIO) -> Iterator[bytes]:
    """A line over the size limit is cut just past it, for the decoder to refuse."""
    while line := file.readline(MAX_PAYLOAD_BYTES + 1):
        yield line
        while len(line) > MAX_PAYLOAD_BYTES and not line.endswith(b"\n"):
            line = file.readline(MAX_PAYLOAD_BYTES + 1)

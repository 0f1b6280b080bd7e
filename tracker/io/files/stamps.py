"""A message's camera and capture time, without the cost of its boxes."""

import msgspec

from floortrack.common.timestamps import parse_time
from floortrack.tracker.io.wire.payloads import envelope


class Stamp(msgspec.Struct, gc=False):
    camera: str  # empty if the message names none
    time: float


def read_stamp(line: bytes) -> Stamp | None:
    try:
        return Stamp(found[0], parse_time(found[1])) if (found := envelope(line)) else None
    except (ValueError, OverflowError):
        return None

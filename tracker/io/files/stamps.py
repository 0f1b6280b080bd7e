"""A message's camera and capture time, without the cost of its boxes."""

from contextlib import suppress
from typing import NamedTuple

from floortrack.common.timestamps import parse_time
from floortrack.tracker.io.wire.payloads import envelope


class Stamp(NamedTuple):
    camera: str  # empty if the message names none
    time: float


def read_stamp(line: bytes) -> Stamp | None:
    if found := envelope(line):
        with suppress(ValueError, OverflowError):
            return Stamp(found[0], parse_time(found[1]))
    return None

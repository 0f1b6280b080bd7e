"""A message's camera and capture time, without the cost of its boxes."""

from contextlib import suppress
from typing import NamedTuple

import msgspec

from floortrack.common.timestamps import parse_time


class Stamp(NamedTuple):
    camera: str
    time: float


class _Envelope(msgspec.Struct, gc=False):
    id: str | int = ""
    timestamp: str = ""
    sensor: str = msgspec.field(default="", name="sensorId")  # DeepStream's, as is the next
    deepstream: str = msgspec.field(default="", name="@timestamp")


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def read_stamp(line: bytes) -> Stamp | None:
    with suppress(ValueError, OverflowError, RecursionError):
        try:
            envelope = _decode_envelope(line)
        except msgspec.DecodeError:  # Python detectors write NaN, which costs only its box
            text = line.removeprefix(b"\xef\xbb\xbf").replace(b"NaN", b"0")
            envelope = _decode_envelope(text.replace(b"Infinity", b"0"))
        if envelope.timestamp:
            return Stamp(str(envelope.id), parse_time(envelope.timestamp))
        return Stamp(envelope.sensor, parse_time(envelope.deepstream))
    return None

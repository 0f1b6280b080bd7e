"""Publishes recorded camera messages at the pace of their capture times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from pathlib import Path
from time import monotonic, sleep
from typing import NamedTuple

from floortrack.common.inputs import plain_name
from floortrack.common.names import is_uid
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_streams
from floortrack.tracker.io.files.messages import ordered_lines
from floortrack.tracker.io.files.stamps import read_stamp
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.io.wire.payloads import envelope
from floortrack.tracker.service.mqtt.connection import Connection

MAX_PAUSE_S = 10.0  # a longer gap is a clock's jump, or a night, and is not waited out
MAX_SWAP_S = 1.0  # further back, a clock was set or the recording starts again


class Message(NamedTuple):
    camera: str
    time: float | None  # None if it cannot be read: that is for the tracker to report
    payload: bytes


def from_frames(frames: Iterable[Frame]) -> Iterator[Message]:
    for frame in frames:
        yield Message(frame.camera, frame.time, encode_frame(frame, embeddings=True))


def from_file(
    path: Path, skip: Callable[[str], object], camera: str | None = None
) -> Iterator[Message]:
    """The messages as they are, in the order in which `track` takes them.

    Args:
        skip: Is told of each that has no camera to be published as.
        camera: Whose they are. Otherwise each says so itself, or the file's name does.
    """
    for number, payload in ordered_lines(path):
        found = envelope(payload)
        uid = found and (camera or found[0] or plain_name(path).stem)
        if uid and is_uid(uid):
            yield Message(uid, capture_time(payload), payload.strip())
        else:
            skip(f"{path}, line {number}: not a message with a usable camera id")


def merged(streams: Sequence[Iterator[Message]]) -> Iterator[Message]:
    """By capture time. Each stream keeps its order."""
    return merge_streams([((one.time or -inf, one) for one in stream) for stream in streams])


def paced(messages: Iterable[Message], speed: float) -> Iterator[Message]:
    """Yield each when it is due, at `speed` times real time; 0 does not wait."""
    origins: dict[str, float] = {}  # each camera's capture time at the start of the replay
    latest: dict[str, float] = {}
    first = started = None
    position = 0.0  # capture seconds played
    for message in messages:
        if speed and message.time is not None:
            if first is None or started is None:
                first, started = message.time, monotonic()
            due = message.time - origins.get(message.camera, first)
            went_back = message.time < latest.get(message.camera, -inf) - MAX_SWAP_S
            latest[message.camera] = message.time
            if went_back or abs(due - position) > MAX_PAUSE_S:
                origins[message.camera], due = message.time - position, position
            position = max(position, due)
            sleep(max(started + position / speed - monotonic(), 0))
        yield message


def send(connection: Connection, prefix: str, message: Message, wait: bool = True) -> None:
    connection.publish(f"{prefix}/data/camera/{message.camera}", message.payload, wait=wait)


def capture_time(payload: bytes) -> float | None:
    stamp = read_stamp(payload)
    return stamp.time if stamp else None

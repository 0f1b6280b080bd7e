"""Captures live camera messages as a detections file."""

import json
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO

from floortrack.tracker.io.wire.camera_messages import strip_embeddings
from floortrack.tracker.io.wire.decoder import sender
from floortrack.tracker.service.backlog import Backlog


class Recorder:
    """`receive` runs on the network thread, and `write_until` on the caller's."""

    def __init__(self, embeddings: bool) -> None:
        self.counts = Counter({"written": 0, "unreadable": 0, "overflowed": 0})
        self._embeddings = embeddings
        self._queue: Backlog[tuple[str, bytes]] = Backlog(100_000, 256 << 20)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if not retained:
            camera = topic.rpartition("/")[2]
            self.counts["overflowed"] += len(self._queue.put((camera, payload), len(payload)))

    def write_until(self, file: BinaryIO, done: Callable[[], bool]) -> None:
        while not done():
            self._write(file, 0.1)
        for _ in range(len(self._queue)):
            self._write(file, 0)

    def _write(self, file: BinaryIO, timeout: float) -> None:
        if not (message := self._queue.get(timeout)):
            return
        try:
            line = as_line(*message, self._embeddings)
        except (ValueError, TypeError, RecursionError):
            self.counts["unreadable"] += 1
            return
        file.write(line + b"\n")
        file.flush()
        self.counts["written"] += 1


def as_line(camera: str, payload: bytes, embeddings: bool) -> bytes:
    """The service goes by the topic, so the line must name the topic's camera."""
    if sender(payload) != camera:
        message = json.loads(payload)
        message["sensorId" if "sensorId" in message else "id"] = camera
        payload = json.dumps(message, separators=(",", ":")).encode()
    payload = payload if embeddings else strip_embeddings(payload)
    return payload.replace(b"\n", b"").replace(b"\r", b"")

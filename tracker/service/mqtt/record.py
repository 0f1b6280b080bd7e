"""Captures live camera messages as a detections file."""

from collections import Counter
from collections.abc import Callable
from typing import BinaryIO

from floortrack.tracker.faults import Refused
from floortrack.tracker.io.wire.redaction import redact
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.mqtt.topics import CameraTopics


class Recorder:
    """`receive` runs on the network thread, and `write_until` on the caller's.

    Without `topics`, a message's camera is the last level of its topic.
    """

    def __init__(self, embeddings: bool, topics: CameraTopics | None = None) -> None:
        self.counts = Counter({"written": 0, "unreadable": 0, "overflowed": 0})
        self._embeddings, self._topics = embeddings, topics
        self._queue: Backlog[tuple[str, bytes]] = Backlog(100_000, 256 << 20)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if not retained:
            self.counts["overflowed"] += len(self._queue.put((topic, payload), len(payload)))

    def write_until(self, file: BinaryIO, done: Callable[[], bool]) -> None:
        while not done():
            self._write(file, 0.1)
        for _ in range(len(self._queue)):
            self._write(file, 0)

    def _write(self, file: BinaryIO, timeout: float) -> None:
        if not (message := self._queue.get(timeout)):
            return
        if (line := self._line(*message)) is None:
            self.counts["unreadable"] += 1
        elif line:
            file.write(line + b"\n")
            file.flush()
            self.counts["written"] += 1

    def _line(self, topic: str, payload: bytes) -> bytes | None:
        camera = self._topics.camera(topic, payload) if self._topics else topic.rpartition("/")[2]
        try:
            return redact(payload, camera, self._embeddings) if camera else None
        except Refused:
            return None

"""The cameras' latest messages, undecoded, for whoever comes to look."""

from collections import deque
from itertools import islice
from threading import Lock
from time import monotonic
from typing import NamedTuple

KEPT_S, KEPT_BYTES, KEPT_MESSAGES = 120.0, 64 << 20, 100_000


class Message(NamedTuple):
    camera: str
    payload: bytes
    time: float  # monotonic


class Traffic:
    """Safe on any thread. Adding costs the network thread next to nothing."""

    def __init__(self) -> None:
        self._messages: deque[Message] = deque()
        self._bytes = self._count = 0
        self._lock = Lock()

    def add(self, camera: str, payload: bytes) -> None:
        with self._lock:
            self._messages.append(Message(camera, payload, monotonic()))
            self._bytes += len(payload)
            self._count += 1
            self._trim()

    def since(self, count: int) -> tuple[list[Message], int]:
        """Those that are kept of all but the first `count`, and the count to go on from."""
        with self._lock:
            self._trim()
            newest = list(islice(reversed(self._messages), self._count - count))
            return newest[::-1], self._count

    def _trim(self) -> None:
        messages, oldest = self._messages, monotonic() - KEPT_S
        while messages and (
            self._bytes > KEPT_BYTES or len(messages) > KEPT_MESSAGES or messages[0].time < oldest
        ):
            self._bytes -= len(messages.popleft().payload)

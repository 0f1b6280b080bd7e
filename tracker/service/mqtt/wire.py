"""Below paho: a socket that is read and written in bulk, and waiting for it."""

import socket
from contextlib import suppress
from select import select
from ssl import SSLWantReadError, SSLWantWriteError
from typing import Any

CHUNK_BYTES, CHUNKS = 1 << 16, 64  # for one read, and the most reads at a time

_WOULD_BLOCK = BlockingIOError, SSLWantReadError, SSLWantWriteError


class Wire:
    """Stands in for paho's socket, so that one system call serves many messages.

    paho reads what `fill` has `received`, and what it writes waits in `unsent` for `flush`.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.received, self.unsent = bytearray(), bytearray()
        self.broken = False
        self._connection = connection
        self.fileno = connection.fileno
        with suppress(OSError):  # Nagle's algorithm would hold back small packets for some 40 ms
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def recv(self, size: int) -> bytes:
        if not self.received:
            raise BlockingIOError
        data = bytes(self.received[:size])
        del self.received[:size]
        return data

    def send(self, data: bytes) -> int:
        self.unsent += data
        return len(data)

    def close(self) -> None:
        self.flush()
        self._connection.close()

    def fill(self) -> None:
        """Add what has come to `received`."""
        try:
            for _ in range(CHUNKS):
                if not (chunk := self._connection.recv(CHUNK_BYTES)):
                    raise ConnectionResetError
                self.received += chunk
        except OSError as error:
            self.broken |= not isinstance(error, _WOULD_BLOCK)

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self._connection.send(self.unsent)]
        except OSError as error:
            self.broken |= not isinstance(error, _WOULD_BLOCK)


class Bell:
    """Lets any thread end another's wait for a wire. It costs nothing while nobody waits."""

    def __init__(self) -> None:
        self._heard, self._rung = socket.socketpair()
        self._armed = False

    def __del__(self) -> None:
        self._heard.close()
        self._rung.close()

    def arm(self) -> None:
        """Before looking for work, so that whatever comes after the look ends the next `wait`."""
        self._armed = True

    def ring(self) -> None:
        if self._armed:
            self._armed = False
            self._rung.send(b"!")

    def wait(self, wire: Wire | None, timeout: float) -> bool:
        """Until the wire can take what is unsent, or can be read. Returns whether the latter."""
        wires: list[Any] = [wire] if wire else []
        readable, _, _ = select(
            [self._heard, *wires], wires if wire and wire.unsent else [], [], max(timeout, 0)
        )
        self._armed = False
        if self._heard in readable:
            self._heard.recv(CHUNK_BYTES)
        return wire in readable

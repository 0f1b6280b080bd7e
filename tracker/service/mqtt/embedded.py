"""An MQTT broker for when there is none: amqtt, in a child process that ends with its parent."""

import asyncio
import logging
import socket
import subprocess
import sys
from typing import Any, Self

from floortrack.tracker.service.address import Address, Broker

STALLED_S = 5


class EmbeddedBroker:
    """Anonymous and unencrypted. It has its own process so that it never holds up tracking."""

    def __init__(self, address: Address) -> None:
        self._listener = address.listen(
            "If a broker runs there, use it with --broker; "
            "otherwise give another address with --embedded-broker."
        )
        self.address = Address(address.host, self._listener.getsockname()[1])
        self.broker = Broker(self.address.reachable())
        self._process = self._spawn()

    def revive(self) -> bool:
        """Start it again if it has died. Returns whether it had."""
        if dead := self._process.poll() is not None:
            self._process.communicate()
            self._process = self._spawn()
        return dead

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._listener.close()

    def _spawn(self) -> subprocess.Popen[bytes]:
        descriptor = self._listener.fileno()
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(descriptor)],
            stdin=subprocess.PIPE,
            pass_fds=[descriptor],
            start_new_session=True,  # Ctrl-C must not stop it before the service has drained
        )


async def _run(listener: socket.socket) -> None:
    import amqtt.broker

    class Amqtt(amqtt.broker.Broker):
        async def _publish_retained_messages_for_subscription(
            self, subscription: tuple[str, int], session: Any
        ) -> None:
            """amqtt 0.12 sends a new client the retained messages of everybody's subscriptions."""
            subscribers = self._subscriptions.get(subscription[0], [])
            if any(subscriber is session for subscriber, _ in subscribers):
                await super()._publish_retained_messages_for_subscription(subscription, session)

    broker = Amqtt(
        {
            "listeners": {"default": {"type": "external", "bind": "external"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
        }
    )
    await broker.start()
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it

    async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        watchdog = asyncio.create_task(_drop_if_stalled(writer.transport))
        try:
            await broker.stream_connected(reader, writer, "default")
        finally:
            watchdog.cancel()

    await asyncio.start_server(accept, sock=listener, limit=1 << 20)
    await asyncio.to_thread(sys.stdin.read)  # returns once the parent is gone


async def _drop_if_stalled(transport: asyncio.WriteTransport) -> None:
    """amqtt would queue without bound for a subscriber that does not keep up."""
    behind = 0
    while behind < 10 * STALLED_S:
        await asyncio.sleep(0.1)
        behind = behind + 1 if transport.get_write_buffer_size() else 0
    transport.abort()


if __name__ == "__main__":
    logging.disable()  # amqtt logs a traceback for many an ordinary disconnection
    asyncio.run(_run(socket.socket(fileno=int(sys.argv[1]))))

"""A connection to an MQTT broker that mends itself. The only module that uses paho."""

import logging
import socket
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Condition, Thread
from typing import Any, Self
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from floortrack.common.errors import InputError
from floortrack.tracker.service.address import Broker
from floortrack.tracker.service.backlog import Backlog

log = logging.getLogger(__name__)

OUTBOX_MESSAGES, OUTBOX_BYTES = 10_000, 64 << 20
WINDOW = 100  # messages that paho may hold: its own queue has no useful bound
KEEPALIVE_S = 10
PATIENCE_S = 20  # how long a command waits for the broker to appear, or to take the rest

Receiver = Callable[[str, bytes, bool], None]  # topic, payload, whether it was retained


class Connection:
    """Subscribes again after every reconnection, and bounds what waits to be sent.

    As a context manager it waits for the broker on entry, and for delivery on exit.

    Args:
        receive: Called on the network thread for each message, so it should be quick.
        status_topic: Holds a retained `online`, or `offline` however this process ends.
    """

    def __init__(
        self,
        broker: Broker,
        topics: Iterable[str] = (),
        receive: Receiver | None = None,
        qos: int = 1,
        status_topic: str | None = None,
    ) -> None:
        self.broker = broker
        self.problem = "no answer"  # why it is not connected
        self.connections = 0
        self.dropped = 0  # outgoing messages pushed out of a full outbox
        self._topics, self._receive = set(topics), receive
        self._qos, self._status_topic = qos, status_topic
        self._outbox: Backlog[tuple[str, bytes]] = Backlog(OUTBOX_MESSAGES, OUTBOX_BYTES)
        self._changed = Condition()  # never held while calling paho, whose callbacks take it
        self._unsent = self._unconfirmed = 0
        self._ready = self._closing = self._closed = False
        self._client = self._make_client()
        self._sender = Thread(target=self._send_all, name="mqtt-sender", daemon=True)

    @property
    def ready(self) -> bool:
        """Connected and subscribed."""
        return self._ready and self.alive

    @property
    def alive(self) -> bool:
        # paho has no public way to tell that its thread has died.
        return self._client._thread is not None and self._sender.is_alive()

    def start(self) -> None:
        self._client.connect_async(*self.broker.address, keepalive=KEEPALIVE_S)
        self._client.loop_start()
        self._sender.start()

    def publish(self, topic: str, payload: bytes, wait: bool = False) -> bool:
        """Queue a message. In a full outbox it waits, or displaces older ones and returns False."""
        with self._changed:
            self._unsent += 1
        if dropped := len(self._outbox.put((topic, payload), len(payload), wait)):
            with self._changed:
                self._unsent -= dropped
                self.dropped += dropped
        return not dropped

    def set_topics(self, topics: Iterable[str]) -> None:
        before, self._topics = self._topics, set(topics)
        if added := self._topics - before:
            self._client.subscribe([(topic, self._qos) for topic in added])
        if removed := before - self._topics:
            self._client.unsubscribe(list(removed))

    def close(self, timeout: float) -> bool:
        """Disconnect within `timeout` seconds. Returns whether everything was delivered."""
        deadline = time.monotonic() + timeout

        def settle() -> bool:
            left = deadline - time.monotonic()
            return self._wait(lambda: not (self._unsent or self._unconfirmed), left)

        self._closing = True
        delivered = settle()
        if delivered and self._ready and self._status_topic:
            self._announce("offline")
            delivered = settle()
        self._closed = True
        if delivered or not self._status_topic:  # otherwise the last will has to say it
            self._client.disconnect()
            self._wait(lambda: not self._ready, deadline - time.monotonic())
        return delivered

    def __enter__(self) -> Self:
        self.start()
        if not self._wait(lambda: self._ready, PATIENCE_S):
            self.close(0)
            raise InputError(f"cannot use the broker at {self.broker}: {self.problem}")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        while not failure and (unsent := self._unsent):  # for as long as the broker takes them
            if not self._wait(lambda: self._unsent < unsent, PATIENCE_S):
                break
        if not self.close(1 if failure or self._unsent else PATIENCE_S) and not failure:
            raise InputError(f"the broker at {self.broker} did not take the last messages")

    def _make_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, f"floortrack-{uuid4().hex[:12]}")
        if self.broker.tls:
            client.tls_set_context(self.broker.tls)
        if self.broker.user:
            client.username_pw_set(self.broker.user, self.broker.password)
        if self._status_topic:
            client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.max_inflight_messages_set(0)
        client.on_socket_open = _send_at_once
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._lost(str(sys.exception()))
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        client.on_publish = lambda *_: self._confirm()
        client.on_message = self._on_message
        return client

    def _wait(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout)

    def _send_all(self) -> None:
        while not self._closed:
            if not self._wait(lambda: self._ready and self._unconfirmed < WINDOW, 1):
                continue
            if message := self._outbox.get(1):
                with self._changed:
                    self._unsent -= 1
                    self._unconfirmed += 1
                sent = self._client.publish(*message, self._qos)
                if self._qos == 0 and sent.rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
                    self._confirm()  # at this QoS paho will not try again

    def _confirm(self) -> None:
        with self._changed:
            self._unconfirmed = max(self._unconfirmed - 1, 0)
            self._changed.notify_all()

    def _announce(self, status: str) -> None:
        if self._status_topic:
            with self._changed:
                self._unconfirmed += 1
            self._client.publish(self._status_topic, status, qos=1, retain=True)

    def _on_connect(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._lost(f"it refused the connection: {reason}")
        elif topics := self._topics | {self._status_topic or ""} - {""}:
            client.subscribe([(topic, self._qos) for topic in topics])
        else:
            self._found()

    def _on_subscribe(self, client: Any, _: Any, __: int, reasons: Any, ___: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self._lost("it refused a subscription; check its access rules")
            client.socket().shutdown(socket.SHUT_RDWR)  # so that paho connects again
        elif not self._ready:
            self._found()

    def _on_disconnect(self, *_: Any) -> None:
        with self._changed:
            if self._qos == 0:
                self._unconfirmed = 0
        refused = not self._ready and self.problem.startswith("it refused")
        self._lost(self.problem if refused else "the connection was closed")

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        try:
            if message.topic != self._status_topic:
                if self._receive:
                    self._receive(message.topic, bytes(message.payload), message.retain)
            elif message.payload == b"offline" and not (message.retain or self._closing):
                self._announce("online")  # the last will of an earlier connection came late
        except Exception:  # it would end paho's thread
            log.exception("a message could not be handled")

    def _found(self) -> None:
        log.info("connected to %s", self.broker)
        self._announce("online")
        with self._changed:
            self._ready, self.problem = True, ""
            self.connections += 1
            self._changed.notify_all()

    def _lost(self, problem: str) -> None:
        if problem != self.problem and not self._closed:
            log.warning("no broker at %s: %s; trying again", self.broker, problem)
        with self._changed:
            self._ready, self.problem = False, problem
            self._changed.notify_all()


def _send_at_once(_: Client, __: Any, connection: Any) -> None:
    """Nagle's algorithm would hold back small packets for some 40 ms."""
    with suppress(OSError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

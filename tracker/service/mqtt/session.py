"""One stay at an MQTT broker, from connecting to hanging up. The only module that uses paho."""

import logging
import socket
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from threading import Condition
from typing import Any, NamedTuple
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from floortrack.tracker.service.address import Broker

log = logging.getLogger(__name__)

WINDOW = 100  # messages that paho may hold: its own queue has no useful bound
KEEPALIVE_S = 10
PROBE_S = 3  # a broker that knows no MQTT 5 may wait for ever for the rest of the greeting

Message = tuple[str, bytes]  # topic, payload
Receiver = Callable[[str, bytes, bool], None]  # topic, payload, whether it was retained


class Dialect(NamedTuple):
    """What a broker takes. It hangs up on a client that asks for more."""

    version: MQTTProtocolVersion
    retain: bool = True
    max_qos: int = 2
    window: int = WINDOW

    def __str__(self) -> str:
        version = "5" if self.version == MQTTProtocolVersion.MQTTv5 else "3.1.1"
        lacks = ", no retained messages" * (not self.retain)
        return f"MQTT {version}{lacks}" + f", QoS {self.max_qos} at most" * (self.max_qos < 2)


def dialects(broker: Broker) -> list[Dialect]:
    """Those to try, best first. An MQTT 5 broker states its own; for an older one we guess."""
    with closing(Session(broker, Dialect(MQTTProtocolVersion.MQTTv5), Condition())) as probe:
        if probe.open(PROBE_S):
            probe.disconnect(PROBE_S)
            return [probe.dialect]
    full = Dialect(MQTTProtocolVersion.MQTTv311)
    return [full, full._replace(retain=False), full._replace(retain=False, max_qos=0)]


class Session:
    """Its state changes under `changed`, which must not be held while calling it.

    Args:
        status_topic: Gets `offline` as the last will.
        answer: Told under `changed` of each message that was sent, and of why it was refused.
    """

    def __init__(
        self,
        broker: Broker,
        dialect: Dialect,
        changed: Condition,
        status_topic: str | None = None,
        receive: Receiver = lambda *_: None,
        answer: Callable[[Message, str | None], None] = lambda *_: None,
    ) -> None:
        self.dialect = dialect
        self.accepted = self.subscribed = self.ended = False
        self.refusal = ""  # of the connection or of a subscription
        self.unanswered: dict[int, Message] = {}  # by packet identifier
        self._first: Message | None = None
        self._early: dict[int, str | None] = {}  # answers that overtook the return of `publish`
        self._broker, self._changed, self._status_topic = broker, changed, status_topic
        self._receive, self._answer = receive, answer
        self.client = self._make_client()

    @property
    def over(self) -> bool:
        # paho has no public way to tell that its thread has died.
        return self.ended or bool(self.refusal) or self.client._thread is None

    @property
    def rebuffed(self) -> bool:
        """Whether the broker hung up without a word, on the greeting or on the first message."""
        unheard = not self.accepted or any(m is self._first for m in self.unanswered.values())
        return self.ended and unheard and not self.refusal

    def open(self, timeout: float) -> bool:
        """Whether the broker let us in. Raises OSError if it cannot be reached."""
        self.client.connect(*self._broker.address, keepalive=KEEPALIVE_S)
        self.client.loop_start()
        self.wait(lambda: self.accepted, timeout)
        return self.accepted

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        """Whether the condition came true in time, with the session still going."""
        with self._changed:
            done = self._changed.wait_for(lambda: self.over or condition(), timeout)
            return bool(done) and not self.over

    def subscribe(self, topics: Iterable[str], qos: int) -> None:
        if wanted := [(topic, min(qos, self.dialect.max_qos)) for topic in topics]:
            self.client.subscribe(wanted)
        else:
            self.subscribed = True

    def publish(self, message: Message, qos: int, retain: bool) -> None:
        self._first = self._first or message
        retain = retain and self.dialect.retain
        number = self.client.publish(*message, min(qos, self.dialect.max_qos), retain).mid
        with self._changed:
            if number in self._early:
                self._answer(message, self._early.pop(number))
            else:
                self.unanswered[number] = message

    def disconnect(self, timeout: float) -> None:
        """Take leave, so that the broker drops the last will."""
        self.client.disconnect()
        self.wait(lambda: False, timeout)

    def close(self) -> None:
        if connection := self.client.socket():
            with suppress(OSError):  # below TLS, which paho's thread may be reading
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # type: ignore[arg-type]
            with self._changed:
                self._changed.wait_for(lambda: self.ended, 1)

    def _make_client(self) -> Client:
        client = Client(
            CallbackAPIVersion.VERSION2,
            f"floortrack-{uuid4().hex[:12]}",
            protocol=self.dialect.version,
            reconnect_on_failure=False,  # the next broker at this address may be another kind
        )
        if self._broker.tls:
            client.tls_set_context(self._broker.tls)
        if self._broker.user:
            client.username_pw_set(self._broker.user, self._broker.password)
        if self._status_topic:
            qos = min(1, self.dialect.max_qos)
            client.will_set(self._status_topic, "offline", qos, self.dialect.retain)
        client.max_inflight_messages_set(0)
        client.on_socket_open = _send_at_once
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        client.on_publish = self._on_publish
        client.on_message = self._on_message
        return client

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: Any, offer: Any) -> None:
        with self._changed:
            if reason.is_failure:
                self.refusal = f"it refused the connection: {reason}"
            else:
                self.accepted = True
                self.dialect = self.dialect._replace(
                    retain=bool(getattr(offer, "RetainAvailable", self.dialect.retain)),
                    max_qos=getattr(offer, "MaximumQoS", self.dialect.max_qos),
                    window=min(getattr(offer, "ReceiveMaximum", WINDOW), WINDOW),
                )
            self._changed.notify_all()

    def _on_subscribe(self, _: Client, __: Any, ___: int, reasons: Any, ____: Any) -> None:
        with self._changed:
            if any(reason.is_failure for reason in reasons):
                self.refusal = "it refused a subscription; check its access rules"
            self.subscribed = True
            self._changed.notify_all()

    def _on_publish(self, _: Client, __: Any, number: int, reason: Any, ___: Any) -> None:
        refusal = str(reason) if reason.is_failure else None
        with self._changed:
            if message := self.unanswered.pop(number, None):
                self._answer(message, refusal)
            else:
                self._early[number] = refusal
            self._changed.notify_all()

    def _on_disconnect(self, *_: Any) -> None:
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        try:
            self._receive(message.topic, bytes(message.payload), message.retain)
        except Exception:  # it would end paho's thread
            log.exception("a message could not be handled")


def _send_at_once(_: Client, __: Any, connection: Any) -> None:
    """Nagle's algorithm would hold back small packets for some 40 ms."""
    with suppress(OSError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

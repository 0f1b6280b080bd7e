"""One stay at an MQTT broker, from connecting to hanging up. The only module that uses paho."""

import logging
import socket
from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import Any, NamedTuple, cast
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from floortrack.tracker.service.address import Broker
from floortrack.tracker.service.mqtt.wire import Bell, Wire

log = logging.getLogger(__name__)

WINDOW = 100  # messages that may be on their way
UNSENT_BYTES = 1 << 20  # likewise, since at QoS 0 nothing waits for an answer
RECEIVE_WINDOW = 65_535  # so that a backlog is ours to bound and count, and not the broker's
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
    with closing(Session(broker, Dialect(MQTTProtocolVersion.MQTTv5))) as probe:
        if probe.open(PROBE_S):
            probe.disconnect(PROBE_S)
            return [probe.dialect]
    full = Dialect(MQTTProtocolVersion.MQTTv311)
    return [full, full._replace(retain=False), full._replace(retain=False, max_qos=0)]


class _Client(Client):
    def _create_socket(self) -> Any:
        self.wire = Wire(cast(socket.socket, super()._create_socket()))
        return self.wire


class Session:
    """It has no thread. One at a time may use it, and its callbacks run on that one.

    Args:
        status_topic: Gets `offline` as the last will.
        answer: Told of each message that was sent, and of why it was refused.
    """

    def __init__(
        self,
        broker: Broker,
        dialect: Dialect,
        status_topic: str | None = None,
        receive: Receiver = lambda *_: None,
        answer: Callable[[Message, str | None], None] = lambda *_: None,
    ) -> None:
        self.dialect = dialect
        self.accepted = self.subscribed = self.ended = False
        self.refusal = ""  # of the connection or of a subscription
        self.topics: set[str] = set()
        self.unanswered: dict[int, Message] = {}  # by packet identifier
        self._taken: set[str] = set()  # topics
        self._first: Message | None = None
        self._tended = 0.0
        self._broker, self._status_topic = broker, status_topic
        self._receive, self._answer = receive, answer
        self.client = self._make_client()

    @property
    def over(self) -> bool:
        return self.ended or bool(self.refusal)

    @property
    def has_room(self) -> bool:
        few = len(self.unanswered) < self.dialect.window
        return few and len(self.client.wire.unsent) < UNSENT_BYTES

    @property
    def rebuffed(self) -> bool:
        """Whether the broker hung up without a word, on the greeting or on the first message."""
        unheard = not self.accepted or any(m is self._first for m in self.unanswered.values())
        return self.ended and unheard and not self.refusal

    def open(self, timeout: float) -> bool:
        """Whether the broker let us in. Raises OSError if it cannot be reached."""
        properties = None
        if self.dialect.version == MQTTProtocolVersion.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)
            properties.ReceiveMaximum = RECEIVE_WINDOW
        self.client.connect(*self._broker.address, keepalive=KEEPALIVE_S, properties=properties)
        self.wait(lambda: self.accepted, timeout)
        return self.accepted

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        """Whether the condition came true in time, with the session still going."""
        deadline, bell = monotonic() + timeout, Bell()
        while not (self.over or condition()) and monotonic() < deadline:
            self.send()
            if not condition():
                self.receive(bell, min(deadline - monotonic(), 1))
        return bool(condition()) and not self.over

    def send(self) -> None:
        """As much as the socket takes of what has been published and acknowledged."""
        if (now := monotonic()) > self._tended + 1:
            self._tended = now
            self.client.loop_misc()  # which keeps the connection alive, or finds it dead
        if self.client.want_write():
            self.client.loop_write()
        self.client.wire.flush()

    def receive(self, bell: Bell, timeout: float) -> None:
        """Whatever has come. It waits for that, for room to send, or for the bell."""
        wire = self.client.wire
        try:
            if not self.ended and bell.wait(wire, timeout):
                wire.fill()
                while wire.received and not self.ended:
                    self.client.loop_read()
        except Exception as error:  # paho raises all sorts on what it cannot parse
            log.warning("what %s sends is not MQTT: %s", self._broker, error)
            self.ended = True
        self.ended |= wire.broken

    def subscribe(self, topics: set[str], qos: int) -> None:
        """To these and no others."""
        if added := topics - self.topics:
            self.client.subscribe([(topic, min(qos, self.dialect.max_qos)) for topic in added])
        if removed := self.topics - topics:
            self.client.unsubscribe(list(removed))
        self.topics, self.subscribed = topics, self.subscribed or not topics

    def publish(self, message: Message, qos: int, retain: bool) -> None:
        """With QoS 1 at least until the topic is known to be taken: at 0 a refusal is silent."""
        qos = min(max(qos, int(message[0] not in self._taken)), self.dialect.max_qos)
        retain = retain and self.dialect.retain
        number = self.client.publish(*message, qos, retain).mid
        self._first = self._first or message
        if qos:
            self.unanswered[number] = message
        else:
            self._answer(message, None)

    def disconnect(self, timeout: float) -> None:
        """Take leave, so that the broker drops the last will."""
        if self.wait(lambda: not self.client.wire.unsent, timeout):
            self.client.disconnect()
            self.send()

    def close(self) -> None:
        self.ended = True
        if connection := self.client.socket():
            connection.close()

    def _make_client(self) -> _Client:
        client = _Client(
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
        client.max_inflight_messages_set(0)  # `has_room` keeps the window
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        return client

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: Any, offer: Any) -> None:
        if reason.is_failure:
            self.refusal = f"it refused the connection: {reason}"
        else:
            self.accepted = True
            self.dialect = self.dialect._replace(
                retain=bool(getattr(offer, "RetainAvailable", self.dialect.retain)),
                max_qos=getattr(offer, "MaximumQoS", self.dialect.max_qos),
                window=min(getattr(offer, "ReceiveMaximum", WINDOW), WINDOW),
            )

    def _on_subscribe(self, _: Client, __: Any, ___: int, reasons: Any, ____: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self.refusal = "it refused a subscription; check its access rules"
        self.subscribed = True

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        try:
            self._receive(message.topic, bytes(message.payload), message.retain)
        except Exception:  # it would end the session
            log.exception("a message could not be handled")

    def _on_publish(self, _: Client, __: Any, number: int, reason: Any, ___: Any) -> None:
        if message := self.unanswered.pop(number, None):
            if not reason.is_failure:
                self._taken.add(message[0])
            self._answer(message, str(reason) if reason.is_failure else None)

    def _on_disconnect(self, *_: Any) -> None:
        self.ended = True

"""A connection to an MQTT broker that mends itself, and knows whether it gets through."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from threading import Condition, Event, Lock, Thread
from time import monotonic
from typing import Self

from floortrack.common.errors import InputError
from floortrack.tracker.service.address import Broker
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.mqtt.session import (
    KEEPALIVE_S,
    Dialect,
    Message,
    Receiver,
    Session,
    dialects,
)
from floortrack.tracker.service.mqtt.wire import Bell

log = logging.getLogger(__name__)

OUTBOX_MESSAGES, OUTBOX_BYTES = 10_000, 64 << 20
LARGE_BYTES = 1 << 16  # such a message is worth a system call of its own
PATIENCE_S = 20  # how long a command waits for the broker to appear, or to take the rest
LONGEST_PAUSE_S = 4  # between attempts to connect
RETRY_S = 3  # how often what did not get through is sent again
POLL_S = 0.2


class Connection:
    """Subscribes again after every reconnection, and bounds what waits to be sent.

    As a context manager it waits for the broker on entry, and for delivery on exit.

    Args:
        receive: Called for each message, by the thread that exchanges, so it should be quick.
        status_topic: Holds a retained `online`, or `offline` however this process ends.
        driven: Whether the caller keeps calling `exchange`. Its own thread then only connects.
    """

    def __init__(
        self,
        broker: Broker,
        topics: Iterable[str] = (),
        receive: Receiver | None = None,
        qos: int = 1,
        status_topic: str | None = None,
        driven: bool = False,
    ) -> None:
        self.broker = broker
        self.problem = "no answer"  # why it is not connected
        self.connections = 0
        self.farewells = 0  # heard on the status topic
        self.dropped = 0  # outgoing messages pushed out of a full outbox
        self.refused = 0  # and those that the broker said it would not take
        self._receive = receive
        self._qos, self._status_topic, self._driven = qos, status_topic, driven
        self._outbox: Backlog[Message] = Backlog(OUTBOX_MESSAGES, OUTBOX_BYTES)
        self._again: deque[Message] = deque()  # these go before the outbox
        self._retained: dict[str, bytes] = {}  # topic to its latest payload
        self._stale: dict[str, None] = {}  # those of them that the broker has yet to be sent
        self._denied: dict[str, tuple[bytes, str]] = {}  # topic to its last payload, and why
        self._changed = Condition()
        self._session: Session | None = None
        self._live: Session | None = None  # the same, while it is for `exchange` to use
        self._exchanging, self._handed_back, self._bell = Lock(), Event(), Bell()
        self._undelivered = self._retries = 0
        self._retry_at = 0.0
        self._leave_by: float | None = None  # set to take leave of the broker on closing
        self._heard_status = self._closing = self._closed = False
        self._thread = Thread(target=self._run, name="mqtt", daemon=True)
        self.set_topics(topics)

    @property
    def connected(self) -> bool:
        session = self._session
        return not self.problem and session is not None and not session.over

    @property
    def ready(self) -> bool:
        """Connected and subscribed, with no sign that the broker keeps us from being heard.

        Retained states do not count: a broker's access rules need not allow for them.
        """
        with self._changed:
            denied = self._denied.keys() - self._retained.keys()
        return self.connected and not self._unheard and not denied

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def publish(self, topic: str, payload: bytes, wait: bool = False) -> bool:
        """Queue a message. In a full outbox it displaces older ones and returns False.

        With `wait` none may be lost: it waits for room, and raises once the broker refuses one.
        """
        if wait:
            self._raise_refusal()
        with self._changed:
            self._undelivered += 1
        if dropped := len(self._outbox.put((topic, payload), len(payload), wait)):
            with self._changed:
                self._undelivered -= dropped
                self.dropped += dropped
        if len(payload) > LARGE_BYTES:
            self._send_now()
        self.rouse()
        return not dropped

    def retain(self, topic: str, payload: bytes) -> None:
        """Have the broker keep this, or nothing if it is empty.

        Only a topic's latest payload waits, so none is lost to a full outbox. All are sent again
        on each connection, since the broker may have forgotten them.
        """
        with self._changed:
            self._retained[topic] = payload
            self._mark_stale([topic])
        self.rouse()

    def set_topics(self, topics: Iterable[str]) -> None:
        self._topics = {*topics, *filter(None, [self._status_topic])}
        self.rouse()

    def exchange(self, patience: Callable[[], float]) -> None:
        """Send what is queued, wait for up to `patience()` seconds for traffic, and take it in."""
        with self._exchanging:
            self._bell.arm()
            if not (session := self._live):
                self._bell.wait(None, patience())
                return
            if not self._closed:
                self._send(session)
                session.receive(self._bell, patience())
            if session.over or self._closed:
                self._live = None
                self._handed_back.set()

    def rouse(self) -> None:
        """End the wait of `exchange`, from any thread."""
        self._bell.ring()

    def close(self, timeout: float) -> bool:
        """Disconnect within `timeout` seconds. Returns whether the broker answered everything."""
        deadline = monotonic() + timeout
        self._closing = True
        if self._status_topic and self.connected:
            self.publish(self._status_topic, b"offline")
        delivered = self._wait(lambda: not self._undelivered, timeout)
        if delivered or not self._status_topic:  # otherwise the last will has to say `offline`
            self._leave_by = deadline
        with self._changed:
            connected, self._closed = self.connected, True
            self._changed.notify_all()
        self.rouse()
        if connected:
            self._thread.join(max(deadline - monotonic(), 0))
        return delivered

    def __enter__(self) -> Self:
        self.start()
        if not self._wait(lambda: self.connected, PATIENCE_S):
            self.close(0)
            raise InputError(f"cannot use the broker at {self.broker}: {self.problem}")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        while not failure and (left := self._undelivered):  # for as long as the broker takes them
            if not self._wait(lambda: self._undelivered < left, PATIENCE_S):
                break
        delivered = self.close(1 if failure or self._undelivered else PATIENCE_S)
        if not failure:
            self._raise_refusal()
            if not delivered:
                raise InputError(f"the broker at {self.broker} did not take the last messages")

    @property
    def _unheard(self) -> bool:
        return bool(self._status_topic) and not self._heard_status

    def _wait(self, condition: Callable[[], bool], timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout)

    def _raise_refusal(self) -> None:
        with self._changed:
            for topic, (_, reason) in self._denied.items():
                raise InputError(self._refusal(topic, reason))

    def _refusal(self, topic: str, reason: str) -> str:
        return f"the broker at {self.broker} refuses {topic} ({reason}): check its access rules"

    def _run(self) -> None:
        pause = 1
        while not self._closed:
            before = self.connections
            try:
                problem = self._attempt()
            except OSError as error:
                problem = str(error)
            if problem != self.problem and not self._closing:
                log.warning("no broker at %s: %s; trying again", self.broker, problem)
            self.problem = problem
            pause = 1 if self.connections > before else pause
            self._wait(lambda: self._closed, pause)
            pause = min(2 * pause, LONGEST_PAUSE_S)

    def _attempt(self) -> str:
        """Connect, and send for as long as that lasts. Returns why it ended."""
        for dialect in dialects(self.broker):
            session = self._stay(dialect)
            if self._closed or not session.rebuffed:
                break
        if session.rebuffed and session.accepted:
            return "it hung up at our first message; check its access rules"
        return session.refusal or "the connection was closed"

    def _stay(self, dialect: Dialect) -> Session:
        self._heard_status, self._retries, self._retry_at = False, 0, 0.0
        session = Session(
            self.broker, dialect, self._status_topic, self._on_message, self._on_answer
        )
        with closing(session):
            if session.open(2 * KEEPALIVE_S) and not self._closed:
                self.problem = self.problem or "the connection was closed"
                self._session = session
                session.subscribe(self._topics, self._qos)
                if session.wait(lambda: session.subscribed, 2 * KEEPALIVE_S):
                    log.info("connected to %s (%s)", self.broker, session.dialect)
                    with self._changed:
                        self.problem = ""
                        self.connections += 1
                        self._mark_stale(self._retained)
                        self._changed.notify_all()
                    self._use(session)
        with self._changed:
            self._again.extendleft(reversed(session.unanswered.values()))
        return session

    def _use(self, session: Session) -> None:
        self._handed_back.clear()
        self._live = session
        self.rouse()
        while self._live and not self._driven:
            self.exchange(lambda: POLL_S)
        self._handed_back.wait()
        if self._leave_by is not None:
            session.disconnect(self._leave_by - monotonic())

    def _send_now(self) -> None:
        """Unless another thread is exchanging, which will send it as soon as it is roused."""
        if self._exchanging.acquire(blocking=False):
            try:
                if self._live and not self._closed:
                    self._send(self._live)
            finally:
                self._exchanging.release()

    def _send(self, session: Session) -> None:
        if session.topics is not self._topics:
            session.subscribe(self._topics, self._qos)
        if monotonic() >= self._retry_at and not self._closing:
            self._retry(session)
        while session.has_room and (message := self._next_message()):
            retain = message[0] == self._status_topic or message[0] in self._retained
            try:
                session.publish(message, 1 if retain else self._qos, retain)
            except ValueError as error:  # MQTT has no such topic
                log.error("cannot publish on %.100r: %s", message[0], error)
                self._on_answer(message, None)
        session.send()
        if session.has_room and (self._outbox or self._again or self._stale):
            self.rouse()  # sending has made room, and no answer need come

    def _next_message(self) -> Message | None:
        if self._again or self._stale:
            with self._changed:
                if self._again:
                    return self._again.popleft()
                topic, _ = self._stale.popitem()
                return topic, self._retained[topic]
        return self._outbox.get()

    def _mark_stale(self, topics: Iterable[str]) -> None:
        before = len(self._stale)
        self._stale.update(dict.fromkeys(topics))
        self._undelivered += len(self._stale) - before

    def _retry(self, session: Session) -> None:
        """Send the last message of each blocked topic again, to learn when the rules are mended."""
        if self._retries == 1 and self._unheard and self._status_topic not in self._denied:
            log.error(
                "our own status does not come back from %s: check that its access rules "
                "let us read and write %s",
                self.broker,
                self._status_topic,
            )
        self._retries, self._retry_at = self._retries + 1, monotonic() + RETRY_S
        with self._changed:
            blocked = {topic: payload for topic, (payload, _) in self._denied.items()}
            if self._status_topic and self._unheard:
                blocked[self._status_topic] = b"online"
            for topic, _ in (*session.unanswered.values(), *self._again):
                blocked.pop(topic, None)  # a newer one will tell
            self._again.extendleft(blocked.items())
            self._undelivered += len(blocked)

    def _on_answer(self, message: Message, refusal: str | None) -> None:
        topic, payload = message
        with self._changed:
            if refusal:
                if all(
                    other in self._retained and topic not in self._retained
                    for other in self._denied
                ):
                    log.error("%s", self._refusal(topic, refusal))
                self._denied[topic] = payload, refusal
                self.refused += 1
            elif self._denied.pop(topic, None) and not self._denied:
                log.info("the broker at %s takes our messages again", self.broker)
            self._undelivered -= 1
            self._changed.notify_all()

    def _on_message(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic != self._status_topic:
            if self._receive:
                self._receive(topic, payload, retained)
        elif retained or self._closing:
            pass  # of an earlier connection, or our own farewell
        elif payload == b"online":
            self._heard_status = True
        elif payload == b"offline":  # of a second instance, or of an earlier connection and late
            self.farewells += 1
            self.publish(topic, b"online")

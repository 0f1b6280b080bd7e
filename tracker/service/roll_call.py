"""Settles through the broker who is a scene's writer, while the database cannot be asked."""

from time import monotonic
from uuid import uuid4

import msgspec

from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.seat import OPEN_S, Role

BRIEF_S = 1.5  # without an answer, after which there is no writer
LONG_S = 6.0  # the same for one that was there, and may only be reconnecting to the broker


class _Word(msgspec.Struct, omit_defaults=True):
    instance: str
    asks: list[str] = []  # who writes these scenes
    writes: dict[str, float] = {}  # since when, in Unix seconds; 0 with the database's consent


class RollCall:
    """An instance that is without its database asks, and the writers answer.

    Silence counts only up to the last question that came back, so a slow or absent broker is not
    taken for it. Of two writers, the later one gives way.
    """

    def __init__(self, keeper: Keeper, connection: Connection, prefix: str) -> None:
        self.topic = f"{prefix}/status/tracker/store/roll-call"  # which access rules allow for
        self._keeper, self._connection, self._instance = keeper, connection, uuid4().hex
        self._quiet_since: dict[str, float] = {}  # of the scenes that are being asked about
        self._echoed = self._bereft = 0.0  # when we last heard ourselves, and of an instance's end
        self._connections = self._farewells = 0

    def call(self) -> None:
        """About twice a second."""
        connection, now = self._connection, monotonic()
        if not connection.connected or connection.connections != self._connections:
            self._quiet_since, self._connections = {}, connection.connections
        if connection.farewells != self._farewells:
            self._bereft, self._farewells = now, connection.farewells
        adrift = [seat for seat in self._keeper.seats if seat.adrift and connection.connected]
        self._quiet_since = {seat.uid: self._quiet_since.get(seat.uid, now) for seat in adrift}
        for seat in adrift:
            since, opening = self._quiet_since[seat.uid], seat.role is Role.OPENING
            patience = BRIEF_S if opening or self._bereft > since else LONG_S
            if self._echoed > since + patience or (opening and now > since + OPEN_S):
                seat.take_over()
        if adrift:
            self._say(_Word(self._instance, asks=[seat.uid for seat in adrift]))

    def hear(self, payload: bytes) -> None:
        try:
            word = msgspec.json.decode(payload, type=_Word)
        except msgspec.DecodeError:
            return
        if word.instance == self._instance:
            self._echoed = monotonic()
            return
        seats = self._keeper.seats
        ours = {s.uid: s.writer_since for s in seats if s.role is Role.ACTIVE}
        if writes := {uid: ours[uid] for uid in word.asks if uid in ours}:
            self._say(_Word(self._instance, writes=writes))
        for seat in (seat for seat in seats if seat.uid in word.writes):
            self._quiet_since[seat.uid] = monotonic()
            theirs = word.writes[seat.uid], word.instance
            if seat.uid not in ours or theirs < (ours[seat.uid], self._instance):
                seat.give_way()

    def _say(self, word: _Word) -> None:
        self._connection.publish(self.topic, msgspec.json.encode(word))

"""What passes between a scene's thread and the store's. Neither ever waits for the other."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from threading import Condition
from time import monotonic, time

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.packing import pack
from floortrack.tracker.store.slices import Slice
from floortrack.tracker.store.states import TRACKER, WAITING

BACKLOG_BYTES = 128 << 20  # of slices that wait for the store; past that the oldest go
BATCH = 2000  # slices in one transaction
MOST_PARKED = 12  # slices that are kept with the state, until their history is written
OPEN_S = 8.0  # the longest that a scene waits for the store at its start
HOLD_S = 0.5  # the longest that a message waits for the store


class Role(StrEnum):
    OPENING = "opening"  # the store has not answered yet
    ACTIVE = "active"
    STANDBY = "standby"  # another process is the scene's writer


@dataclass(frozen=True)
class Work:
    """For one transaction."""

    slices: list[tuple[int, Scene, Slice]]  # each with its number
    scene: Scene
    parts: dict[str, bytes]  # of the state
    version: int


class Seat:
    """A scene's place at the store.

    Events are published only once the store has them, or a crash would leave totals that are
    short of what was published, and crossings that can be published again.
    """

    def __init__(self, scene: Scene, wake: Callable[[], object]) -> None:
        self.uid, self.role = scene.uid, Role.OPENING
        self.unreadable = ""  # why the state that was found could not be used
        self.dropped_ms = 0
        self.leaving = False
        self._scene, self._wake = scene, wake
        self._changed = Condition()
        self._found: dict[str, bytes] | None = None  # the stored state, until it has been taken
        self._inherited = False  # until then, ours must not replace it
        self._parts: dict[str, tuple[int, bytes]] = {}  # the newest of each, with its version
        self._version, self._stored = 1, 0
        self._slices: deque[tuple[int, Scene, Slice]] = deque()
        self._numbered = self._bytes = 0
        self._held: deque[tuple[int, float, Callable[[], object]]] = deque()
        self._failing = self._settling = False
        self._opened, self._active_since = monotonic(), 0.0
        self._ruled = False  # the role is what the store has decided

    @property
    def waiting_ms(self) -> int:
        with self._changed:
            return sum(piece.end - piece.start for _, _, piece in self._slices)

    @property
    def adrift(self) -> bool:
        """Whether the store cannot say who the writer is, or has said nothing for long."""
        return not self._ruled and (self._failing or monotonic() > self._opened + OPEN_S)

    @property
    def writer_since(self) -> float:
        """Unix seconds, or 0 while it has the store's claim: the least has the best right."""
        return 0.0 if self._ruled else self._active_since

    def take_over(self) -> None:
        """Unless the store has decided otherwise."""
        with self._changed:
            if not self._ruled:
                self._activate()

    def give_way(self) -> None:
        """Likewise."""
        with self._changed:
            if not self._ruled:
                self._stand_by()

    # For the scene's thread.

    def found(self) -> dict[str, bytes] | None:
        """The stored state, when there is one to take. Answer with a `save` that inherits it."""
        return self._found

    def save(
        self, scene: Scene, parts: dict[str, bytes], slices: list[Slice], inherits: bool = False
    ) -> None:
        with self._changed:
            if inherits:
                self._found, self._inherited = None, self._found is not None
            self._version += 1
            self._parts |= {name: (self._version, content) for name, content in parts.items()}
            for piece in slices:
                self._numbered, self._bytes = self._numbered + 1, self._bytes + piece.bytes
                self._slices.append((self._numbered, self._scene, piece))
            self._scene = scene
            while self._bytes > BACKLOG_BYTES:
                piece = self._pop()
                self.dropped_ms += piece.end - piece.start
        self._wake()

    def when_stored(self, publish: Callable[[], object]) -> None:
        """Call this once all that was saved so far is stored, or cannot be. Calls keep in order."""
        with self._changed:
            self._held.append((self._version, monotonic(), publish))
            self.release()

    def release(self) -> None:
        with self._changed:
            now, safe = monotonic(), math.inf if self._failing else self._stored
            while self._held and (self._held[0][0] <= safe or self._held[0][1] < now - HOLD_S):
                *_, publish = self._held.popleft()
                if self.role is not Role.STANDBY:
                    publish()

    def settle(self, timeout: float) -> bool:
        """Whether the store has everything, within this time. If not, nothing waits for it."""
        with self._changed:
            self._settling = True
            self._wake()
            self._changed.wait_for(lambda: self._failing or self._settled, timeout)
            self._settling = False
            stored = self._inherited and self._stored == self._version
            self._failing = not stored
            self.release()
            return stored

    def leave(self) -> None:
        self.leaving = True
        self._wake()

    # For the store's thread.

    @property
    def needs_state(self) -> bool:
        return not self._inherited and self._found is None

    def grant(self, found: dict[str, bytes] | None) -> None:
        with self._changed:
            self._found, self._ruled = self._found if found is None else found, True
            self._activate()

    def deny(self) -> None:
        with self._changed:
            self._ruled = True
            self._stand_by()

    def fail(self) -> None:
        """The store cannot be used. It may be replaced by an empty one, so all is sent again."""
        with self._changed:
            self._failing, self._stored, self._ruled = True, 0, False
            self.release()
            self._changed.notify_all()

    def work(self, park: bool = False) -> Work | None:
        """With `park`, a few slices go into the state, which is cheaper than adding to history."""
        with self._changed:
            if not self._inherited or self._settled:
                return None
            slices = list(islice(self._slices, BATCH))
            if len(slices) < len(self._slices):
                self._wake()
                return Work(slices, slices[-1][1], {}, self._stored)
            parts = {name: it for name, (made, it) in self._parts.items() if made > self._stored}
            if park and self._may_park():
                if self._stored == self._version:
                    return None
                if TRACKER in parts:  # slices come with whole saves only
                    parts[WAITING] = pack([piece for *_, piece in slices])
                return Work([], self._scene, parts, self._version)
            if slices:
                parts[WAITING] = b""
            return Work(slices, self._scene, parts, self._version)

    def done(self, work: Work) -> None:
        with self._changed:
            self._stored, self._failing = work.version, work.version == 0
            self.release()
            while self._slices and work.slices and self._slices[0][0] <= work.slices[-1][0]:
                self._pop()
            self._changed.notify_all()

    @property
    def _settled(self) -> bool:
        return self._stored == self._version and not self._slices

    def _may_park(self) -> bool:
        """Not those of an earlier form of the scene, or with paths, which must be erasable."""
        plain = all(scene is self._scene and not it.snapshot for _, scene, it in self._slices)
        return plain and len(self._slices) <= MOST_PARKED and not self._settling

    def _activate(self) -> None:
        if self.role is not Role.ACTIVE:
            self.role, self._active_since = Role.ACTIVE, time()

    def _stand_by(self) -> None:
        self.role, self._found, self._inherited = Role.STANDBY, None, False
        self._held.clear()

    def _pop(self) -> Slice:
        *_, piece = self._slices.popleft()
        self._bytes -= piece.bytes
        return piece

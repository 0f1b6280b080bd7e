"""The one thread that writes to the store, so that a slow or broken store holds up nothing else."""

import logging
import math
from contextlib import suppress
from itertools import groupby
from threading import Event, Lock, Thread
from time import monotonic, time

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.packing import unpack
from floortrack.tracker.store.database import Store
from floortrack.tracker.store.ledger import Ledger
from floortrack.tracker.store.retention import expire
from floortrack.tracker.store.seat import Role, Seat
from floortrack.tracker.store.slices import Slice, read_journal
from floortrack.tracker.store.states import JOURNAL, WAITING, read_state, set_aside, write_state

log = logging.getLogger(__name__)

POLL_S = 0.2  # how often a standby asks, and a writer makes sure of its claim
RETRY_S = 1.0
STUCK_S = 10.0
GRACE_S = 8.0  # in which a database that is back lets the writers have their claims again
EXPIRE_S = 600.0
HISTORIES_A_SECOND, LONGEST_LAG_S = 4, 5.0  # with many scenes, each one's is added to less often


class Keeper:
    def __init__(self, store: Store, keep_paths: float = 0) -> None:
        self.store, self.keep_paths, self.failures = store, keep_paths, 0
        self._seats: list[Seat] = []  # replaced whole
        self._ledgers: dict[Seat, Ledger] = {}  # of those that have their claim
        self._history_at: dict[Seat, float] = {}  # until when its slices may wait
        self._set_aside: set[Seat] = set()
        self._problem = ""
        self._busy_since = math.inf
        self._poll_at = self._expire_at = self._standby_from = 0.0
        self._wake, self._closing, self._seating = Event(), Event(), Lock()
        self._thread = Thread(target=self._run, name="store", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        """Why nothing is being stored; empty if all is well."""
        if not self._problem and monotonic() - self._busy_since > STUCK_S:
            return f"the store at {self.store.name} does not answer"
        return self._problem

    @property
    def notice(self) -> str:
        """The problem, or else any saved state that could not be read."""
        return self.problem or "; ".join(seat.unreadable for seat in self._seats if seat.unreadable)

    @property
    def waiting_s(self) -> float:
        """Capture time, of all scenes, whose history is not stored yet."""
        return sum(seat.waiting_ms for seat in self._seats) / 1000

    @property
    def dropped_s(self) -> float:
        """And never will be, because too much was waiting."""
        return sum(seat.dropped_ms for seat in self._seats) / 1000

    @property
    def seats(self) -> list[Seat]:
        return self._seats

    def seat(self, scene: Scene) -> Seat:
        seat = Seat(scene, self._wake.set)
        with self._seating:
            self._seats = [*self._seats, seat]
        self._wake.set()
        return seat

    def close(self, timeout: float) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(max(timeout, 0))

    def _run(self) -> None:
        log.info("the store is at %s", self.store.name)
        while not self._closing.is_set():
            self._wake.wait(POLL_S)
            self._wake.clear()
            self._busy_since = monotonic()
            try:
                self._turn()
            except Exception as error:
                self._fail(error)
                self._closing.wait(RETRY_S)
            self._busy_since = math.inf
        self.store.close()

    def _turn(self) -> None:
        polling = monotonic() >= self._poll_at or bool(self._problem)
        for seat in self._seats:
            if seat.leaving:
                self._unseat(seat)
            elif seat in self._ledgers:
                self._write(seat)
            elif polling or seat.role is Role.OPENING:
                self._claim(seat)
        if polling:
            self._poll_at = monotonic() + POLL_S
            self.store.check()
            if self._ledgers and monotonic() >= self._expire_at:
                self._expire_at = monotonic() + EXPIRE_S
                with self.store.writing() as connection:
                    expire(connection, time())
        if self._problem:
            log.info("the store at %s works again", self.store.name)
            self._problem = ""

    def _claim(self, seat: Seat) -> None:
        if any(other.uid == seat.uid for other in self._ledgers):
            return  # the scene was removed and is back, and its earlier thread has yet to leave
        if seat.role is Role.STANDBY and self.store.claims_lapse:
            if self._problem:
                self._standby_from = monotonic() + GRACE_S
            if monotonic() < self._standby_from:
                return
        if not self.store.claim(seat.uid):
            seat.deny()
            return
        try:
            with self.store.writing() as connection:
                ledger = Ledger(connection, seat.uid, self.keep_paths)
                found = read_state(connection, seat.uid) if seat.needs_state else None
                if found:  # while the zones are still as they then were
                    ledger.add(connection, _unwritten(found))
        except Exception:
            if not self.store.claims_lapse:  # nobody else can be the writer
                seat.fail()
                seat.take_over()
            raise
        self._ledgers[seat] = ledger
        seat.grant(found)
        self._write(seat)

    def _write(self, seat: Seat) -> None:
        if not (work := seat.work(park=monotonic() < self._history_at.get(seat, 0))):
            return
        ledger = self._ledgers[seat]
        with self.store.writing() as connection:
            for scene, some in groupby(work.slices, lambda item: item[1]):
                ledger.describe(connection, scene)
                ledger.add(connection, [piece for *_, piece in some])
            ledger.describe(connection, work.scene)
            if seat.unreadable and seat not in self._set_aside:
                set_aside(connection, seat.uid)
            write_state(connection, seat.uid, work.parts)
        seat.done(work)
        if work.slices and len(self._seats) > HISTORIES_A_SECOND:
            lag_s = min(len(self._seats) / HISTORIES_A_SECOND, LONGEST_LAG_S)
            self._history_at[seat] = monotonic() + lag_s
        if seat.unreadable:
            self._set_aside.add(seat)

    def _unseat(self, seat: Seat) -> None:
        with self._seating:
            self._seats = [other for other in self._seats if other is not seat]
        self._set_aside.discard(seat)
        self._history_at.pop(seat, None)
        claimed = self._ledgers.pop(seat, None) or not self.store.claims_lapse
        if claimed and all(other.uid != seat.uid for other in self._ledgers):
            self.store.release(seat.uid)

    def _fail(self, error: Exception) -> None:
        foreseen = isinstance(error, InputError)
        problem = str(error) if foreseen else f"storing failed: {type(error).__name__}"
        if problem != self._problem:
            log.error("%s; tracking goes on", problem, exc_info=not foreseen)
        self._problem, self.failures = problem, self.failures + 1
        self._ledgers.clear()
        for seat in self._seats:
            seat.fail()
        self.store.recover(error)


def _unwritten(state: dict[str, bytes]) -> list[Slice]:
    """What the writer before had saved, and may not have added to the history."""
    slices = []
    with suppress(InputError):  # it is empty when none were waiting
        slices += unpack(state.get(WAITING, b""), list[Slice])
    with suppress(InputError):  # the scene's thread reports that
        slices += read_journal(state.get(JOURNAL, b""))
    return slices

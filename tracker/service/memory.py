"""A scene's side of the store: when to save, and how to take up what an earlier run saved."""

import logging
from collections.abc import Callable
from math import nan
from time import monotonic

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.service.sites import Member
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.recorder import Recorder
from floortrack.tracker.store.seat import Role
from floortrack.tracker.store.slices import read_journal
from floortrack.tracker.store.states import IDS, JOURNAL, TRACKER, ZONES
from floortrack.tracker.zones.monitor import ZoneMonitor
from floortrack.tracker.zones.payloads import Message
from floortrack.tracker.zones.saving import Count

log = logging.getLogger(__name__)

SAVE_S = 1.0  # of capture time, or a little more by the wall clock
GOLDEN = 0.618034  # whose multiples spread evenly, however many they are
LONGEST_LULL_S = 10.0  # a live lull has steps, once it is known to be one


class Memory:
    """As it is with no store. The scene's thread calls all but `role`."""

    @property
    def role(self) -> Role:
        return Role.ACTIVE

    def count(self, count: Count) -> None:
        """The zone monitor's listener."""

    def watch(self, pipeline: Pipeline, zones: ZoneMonitor, member: Member | None = None) -> None:
        """Remember these from now on. None has had a step."""

    def restore(self) -> list[Message] | None:
        """If the store has a state for us, take it up. Returns the events that this causes."""
        return None

    def step(self, step: Step) -> None:
        """After the zones' update, and before its events are sent."""

    def set_scene(self) -> None:
        """Likewise, when the pipeline and the zones have a new scene."""

    def when_stored(self, publish: Callable[[], object]) -> None:
        publish()

    def save_if_due(self) -> None: ...

    def save_now(self, timeout: float) -> bool:
        """Whether the store has everything within this time."""
        return False

    def leave(self) -> None:
        """Let another be the scene's writer."""


class StoredMemory(Memory):
    """The whole state is saved once a second, and what is counted in between at once."""

    def __init__(self, keeper: Keeper, scene: Scene) -> None:
        self.seat, self._paths = keeper.seat(scene), keeper.keep_paths > 0
        self._phase = (len(keeper.seats) - 1) * GOLDEN % 1  # or all scenes would save at once
        self._alone = not keeper.store.claims_lapse  # otherwise the roll call decides

    @property
    def role(self) -> Role:
        if self.seat.role is Role.OPENING and self._alone and self.seat.adrift:
            self.seat.take_over()
        return self.seat.role

    def count(self, count: Count) -> None:
        self._recorder.count(count)
        self._noted = False

    def watch(self, pipeline: Pipeline, zones: ZoneMonitor, member: Member | None = None) -> None:
        self._pipeline, self._zones, self._member = pipeline, zones, member
        self._recorder = Recorder(pipeline.scene, self._paths, LONGEST_LULL_S)
        self._saved_at, self._noted = monotonic(), True
        self._period, self._due = nan, False  # of saving, as counted on the capture clock

    def restore(self) -> list[Message] | None:
        """If the store was away at the start, the tracks made since stay, and totals add up."""
        if (found := self.seat.found()) is None:
            return None
        events: list[Message] = []
        try:
            if found:
                noted = read_journal(found.get(JOURNAL, b""))
                self._recorder.follow(noted[-1])
                later = [count for piece in noted for count in piece.counts]
                events = self._zones.restore(found.get(ZONES, b""), later)
                if self._member and IDS in found:  # first, or the tracks might go by their keys
                    self._member.restore(found[IDS])
                self._pipeline.restore(found.get(TRACKER, b""), self._zones.time)
        except InputError as error:
            self.seat.unreadable = f"a saved state of scene {self.seat.uid} is set aside: {error}"
            log.error("%s", self.seat.unreadable)
        self._save(inherits=True)
        return events

    def step(self, step: Step) -> None:
        self._recorder.hear(self._pipeline, step)
        self._recorder.step(step.tracks, self._zones.occupancy())
        if (period := (step.tracks.time / SAVE_S - self._phase) // 1) != self._period:
            self._period, self._due = period, True
        if step.tracks.clock_step:  # the saved visits are on the old clock
            self._save()

    def set_scene(self) -> None:
        self._recorder.set_scene(self._pipeline.scene)
        self._save()

    def when_stored(self, publish: Callable[[], object]) -> None:
        if not self._noted:
            self._noted = True
            self.seat.save(self._pipeline.scene, {JOURNAL: self._recorder.journal()}, [])
        self.seat.when_stored(publish)

    def save_if_due(self) -> None:
        self.seat.release()
        waited = monotonic() > self._saved_at + 1.2 * SAVE_S
        if self._due or (waited and not self._recorder.empty):
            self._save()

    def save_now(self, timeout: float) -> bool:
        self._save()
        return self.seat.settle(timeout)

    def leave(self) -> None:
        self.seat.leave()

    def _save(self, inherits: bool = False) -> None:
        slices = self._recorder.take()
        parts = {
            TRACKER: self._pipeline.save(),
            ZONES: self._zones.save(),
            JOURNAL: self._recorder.journal(),
        }
        if self._member and (ids := self._member.save()):
            parts[IDS] = ids
        self.seat.save(self._pipeline.scene, parts, slices, inherits)
        self._saved_at, self._noted, self._due = monotonic(), True, False

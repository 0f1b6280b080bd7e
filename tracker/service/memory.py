"""A scene's side of the store: when to save, and how to take up what an earlier run saved."""

import logging
from collections.abc import Callable
from time import monotonic

from floortrack.common.errors import InputError
from floortrack.tracker.packing import unpack
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.store.recorder import Recorder
from floortrack.tracker.store.seat import Seat
from floortrack.tracker.store.slices import read_journal
from floortrack.tracker.store.states import JOURNAL, TRACKER, ZONES
from floortrack.tracker.zones.monitor import ZoneMonitor
from floortrack.tracker.zones.payloads import Message
from floortrack.tracker.zones.saving import SavedZones

log = logging.getLogger(__name__)

SAVE_S = 1.0  # by the wall clock; `Recorder.due` goes by capture time


class Memory:
    """The whole state is saved once a second, and what is counted in between at once.

    `zones` must have `recorder.count` as its listener.
    """

    def __init__(
        self, seat: Seat, recorder: Recorder, pipeline: Pipeline, zones: ZoneMonitor
    ) -> None:
        self._seat, self._recorder, self._pipeline, self._zones = seat, recorder, pipeline, zones
        self._saved_at, self._noted = monotonic(), recorder.counted

    def restore(self) -> list[Message] | None:
        """If the store has a state for us, take it up. Returns the events that this causes.

        If the store was away at the start, the tracks are those made since, and the totals add up.
        """
        if (found := self._seat.found()) is None:
            return None
        events: list[Message] = []
        try:
            if found:
                noted = read_journal(found.get(JOURNAL, b""))
                self._recorder.follow(noted[-1])
                later = [count for piece in noted for count in piece.counts]
                events = self._zones.restore(found.get(ZONES, b""), later)
                counted_until = unpack(found[ZONES], SavedZones).time
                self._pipeline.restore(
                    found.get(TRACKER, b""), later[-1].time if later else counted_until
                )
        except InputError as error:
            self._seat.unreadable = (
                f"the saved state of scene {self._seat.uid} is set aside: {error}"
            )
            log.error("%s", self._seat.unreadable)
        self.save(inherits=True)
        return events

    def step(self, step: Step) -> None:
        """After the zones' update, and before its events are sent."""
        self._recorder.hear(self._pipeline, step)
        self._recorder.step(step.tracks, self._zones.occupancy())
        if step.tracks.clock_step:  # the saved visits are on the old clock
            self.save()

    def set_scene(self) -> None:
        """Likewise, after the pipeline and the zones have the new scene."""
        self._recorder.set_scene(self._pipeline.scene)
        self.save()

    def when_stored(self, publish: Callable[[], object]) -> None:
        if self._noted != self._recorder.counted:
            self._noted = self._recorder.counted
            self._seat.save(self._pipeline.scene, {JOURNAL: self._recorder.journal()}, [])
        self._seat.when_stored(publish)

    def save_if_due(self) -> None:
        self._seat.release()
        if self._recorder.due or (
            not self._recorder.empty and monotonic() > self._saved_at + SAVE_S
        ):
            self.save()

    def save(self, inherits: bool = False) -> None:
        slices = self._recorder.take()
        parts = {
            TRACKER: self._pipeline.save(),
            ZONES: self._zones.save(),
            JOURNAL: self._recorder.journal(),
        }
        self._seat.save(self._pipeline.scene, parts, slices, inherits)
        self._saved_at, self._noted = monotonic(), self._recorder.counted

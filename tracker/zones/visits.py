"""When a visit begins and ends. It outlasts a gap in its track, while the track can come back."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import format_time, parse_time
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_PARAMETERS
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.zones.geometry import AreaShape
from floortrack.tracker.zones.roster import Roster
from floortrack.tracker.zones.rules import Key, RegionRule, Visit

STALL_PERIODS = 3  # a longer time between steps is a gap, in which nobody was seen


class Reason(StrEnum):
    LEFT = "left"  # it went out of the region, or out of the scene's area
    LOST = "lost"  # its track vanished and did not come back
    SHUTDOWN = "shutdown"  # the service stopped, or the input ended
    RESTART = "restart"  # a new timeline began
    DELETED = "deleted"  # the region is no longer in the scene


class Exit(NamedTuple):
    visit: Visit
    time: float  # at which its dwell ends
    track: TrackObject  # as last shown
    reason: Reason

    @property
    def dwell(self) -> float:
        return self.time - self.visit.entered


@dataclass
class Changes:
    entered: list[Key] = field(default_factory=list)
    exited: dict[Key, Exit] = field(default_factory=dict)
    occupancy: Counter[tuple[str, str]] = field(default_factory=Counter)  # by region and category


class Visits:
    """The open visits: those whose track is shown inside, and those that wait for it."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self._rule = RegionRule()
        self.shown = self._rule.visits
        self._hidden: dict[Key, Exit] = {}  # the exits unless they come back, oldest first
        # Whatever its memory, the engine follows a hidden track until that is lost.
        self._memory_s = max(settings.memory_s, DEFAULT_PARAMETERS.lag_s, settings.coast_s)
        self.set_scene(scene)

    def hold_s(self, period: float) -> float:
        return self._memory_s + STALL_PERIODS * period

    def set_scene(self, scene: Scene) -> None:
        self._rule.set_regions(scene.regions)
        self._area = AreaShape(scene.area)

    def shift_clock(self, seconds: float) -> None:
        for key, visit in self.shown.items():
            self.shown[key] = visit.shifted(seconds)
        for key, (visit, time, track, reason) in self._hidden.items():
            track = replace(track, first_seen=format_time(parse_time(track.first_seen) + seconds))
            self._hidden[key] = Exit(visit.shifted(seconds), time + seconds, track, reason)

    def update(self, before: Roster, now: Roster, period: float) -> Changes:
        """`period` is the usual time between steps, or 0 if that is not yet known."""
        changes, hidden, time = Changes(), self._hidden, now.tracks.time
        came, went, near = self._rule.update(now.tracks)
        for key in came:
            if key in hidden:
                self.shown[key] = hidden.pop(key).visit
            else:
                changes.entered.append(key)
            changes.occupancy[key[0], self.shown[key].category] += 1
        # One who is back just outside may only be standing on the boundary.
        for key in [key for key in hidden if key[1] in now.rows and key not in near]:
            track = now.object(key[1])
            changes.exited[key] = hidden.pop(key)._replace(track=track, reason=Reason.LEFT)
        oldest = time - self.hold_s(period)
        for key in list(takewhile(lambda key: hidden[key].time < oldest, hidden)):
            changes.exited[key] = hidden.pop(key)

        last_time = before.tracks.time
        stalled = 0 < STALL_PERIODS * period < time - last_time
        for key, visit in went.items():
            changes.occupancy[key[0], visit.category] -= 1
            if key[1] in now.rows:
                end = last_time if stalled else time
                changes.exited[key] = Exit(visit, end, now.object(key[1]), Reason.LEFT)
                continue
            track = before.object(key[1])
            if self._area.is_leaving(track.translation, track.velocity):
                changes.exited[key] = Exit(visit, last_time, track, Reason.LEFT)
            else:
                hidden[key] = Exit(visit, last_time, track, Reason.LOST)
        return changes

    def end(self, last: Roster, reason: Reason, regions: Container[str] | None = None) -> Changes:
        """End the visits of these regions, or of all. Those that were hidden count as lost."""
        changes = Changes()
        for key in [key for key in self._hidden if regions is None or key[0] in regions]:
            changes.exited[key] = self._hidden.pop(key)
        for key in [key for key in self.shown if regions is None or key[0] in regions]:
            visit = self._rule.drop(key)
            changes.exited[key] = Exit(visit, last.tracks.time, last.object(key[1]), reason)
            changes.occupancy[key[0], visit.category] -= 1
        return changes

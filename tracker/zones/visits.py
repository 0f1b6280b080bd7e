"""When a visit begins and ends. It outlasts a gap in its track, while the track can come back."""

import math
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import format_time, parse_time
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_PARAMETERS
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.zones.geometry import AreaShape
from floortrack.tracker.zones.renaming import Renaming
from floortrack.tracker.zones.roster import Roster
from floortrack.tracker.zones.rules import Key, RegionRule, Visit
from floortrack.tracker.zones.saving import SavedVisit

STALL_PERIODS = 3  # a longer time between steps is a gap, in which nobody was seen
HANDOVER_S = 3.0  # after a restart, for which the tracker is still finding out who is who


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

    def under_entry_id(self) -> "Exit":
        """So that consumers can pair it with its entry."""
        return self._replace(track=replace(self.track, id=self.visit.entered_as))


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
        self._arriving: dict[Key, tuple[float, float]] = {}  # first and last time inside, so far
        self._interrupted = self._resumed = -math.inf  # the steps on either side of a restart
        # Whatever its memory, the engine follows a hidden track until that is lost.
        self._memory_s = max(settings.memory_s, DEFAULT_PARAMETERS.lag_s, settings.coast_s)
        self.set_scene(scene)

    def hold_s(self, period: float) -> float:
        return self._memory_s + STALL_PERIODS * period

    def set_scene(self, scene: Scene) -> None:
        self._rule.set_regions(scene.regions, scene.levels)
        self._area = AreaShape(scene.area)
        self._min_stays = {r.uid: r.min_stay_s for r in scene.regions if r.min_stay_s}

    def save(self, last: Roster) -> list[SavedVisit]:
        shown = [saved_visit(key, visit, last) for key, visit in self.shown.items()]
        hidden = self._hidden.items()
        return [SavedVisit(key[0], *it.visit, it.time, it.track) for key, it in hidden] + shown

    def save_arriving(self) -> list[tuple[str, str, float]]:
        return [(*key, first) for key, (first, _) in self._arriving.items()]

    def restore(self, visits: list[SavedVisit]) -> None:
        """Add these, as hidden."""
        for saved in visits:
            key = saved.region, saved.track.id
            visit = Visit(saved.entered, saved.category, saved.entered_as)
            while key in self._hidden or key in self.shown:  # it has entered again meanwhile
                key = key[0], key[1] + "'"
            self._hidden[key] = Exit(visit, saved.seen, saved.track, Reason.LOST)
        self._hidden = dict(sorted(self._hidden.items(), key=lambda item: item[1].time))

    def restore_arriving(self, arriving: list[tuple[str, str, float]], time: float) -> None:
        self._arriving = {(region, track): (first, time) for region, track, first in arriving}

    def resume(self, interrupted: float, resumed: float) -> None:
        """Nobody was looking between these times, so nobody was missed."""
        self._interrupted, self._resumed = interrupted, resumed
        self._arriving = {key: (first, resumed) for key, (first, _) in self._arriving.items()}

    def shift_clock(self, seconds: float) -> None:
        for key, visit in self.shown.items():
            self.shown[key] = visit.shifted(seconds)
        for key, (visit, time, track, reason) in self._hidden.items():
            track = replace(track, first_seen=format_time(parse_time(track.first_seen) + seconds))
            self._hidden[key] = Exit(visit.shifted(seconds), time + seconds, track, reason)
        self._arriving = {key: (a + seconds, b + seconds) for key, (a, b) in self._arriving.items()}
        self._interrupted, self._resumed = self._interrupted + seconds, self._resumed + seconds

    def rename(self, renaming: Renaming) -> None:
        self._rule.rename(renaming)
        self._arriving = renaming.keyed(self._arriving)
        self._hidden = {
            key: leaver._replace(track=replace(leaver.track, id=key[1]))
            for key, leaver in renaming.keyed(self._hidden).items()
        }

    def update(self, before: Roster, now: Roster, period: float) -> Changes:
        """`period` is the usual time between steps, or 0 if that is not yet known."""
        changes, hidden, time = Changes(), self._hidden, now.tracks.time
        inside, near = self._rule.locate(now.tracks)
        for key in self._rule.settle(self.shown.keys() - inside, near):
            self._go(key, before, now, period, changes)

        coming, unsure = inside - self.shown.keys(), time < self._resumed + HANDOVER_S
        if unsure:
            appeared = [key for key in coming if key[1] not in before.rows and key not in hidden]
            self._hand_over(sorted(appeared), inside | near, now)
        for key in self._rule.settle(self._stayed(coming, near, now, period), near):
            entered, _ = self._arriving.pop(key, (time, time))
            if key in hidden:
                self.shown[key] = hidden.pop(key).visit
            else:
                self.shown[key] = Visit(entered, now.category(key[1]), key[1])
                changes.entered.append(key)
            changes.occupancy[key[0], self.shown[key].category] += 1

        # One who is back just outside may only be standing on the boundary.
        for key in [key for key in hidden if key[1] in now.rows and key not in near and not unsure]:
            track = now.object(key[1])
            changes.exited[key] = hidden.pop(key)._replace(track=track, reason=Reason.LEFT)
        if (oldest := time - self.hold_s(period)) > self._resumed:
            for key in list(takewhile(lambda key: hidden[key].time < oldest, hidden)):
                changes.exited[key] = hidden.pop(key)
        return changes

    def _go(self, key: Key, before: Roster, now: Roster, period: float, changes: Changes) -> None:
        """A track is no longer shown inside: it has left, or is hidden."""
        visit, time, last_time = self.shown.pop(key), now.tracks.time, before.tracks.time
        changes.occupancy[key[0], visit.category] -= 1
        if key[1] in now.rows:
            end = last_time if 0 < STALL_PERIODS * period < time - last_time else time
            changes.exited[key] = Exit(visit, end, now.object(key[1]), Reason.LEFT)
            return
        track = before.object(key[1])
        if self._area.is_leaving(track.translation, track.velocity):
            changes.exited[key] = Exit(visit, last_time, track, Reason.LEFT)
        else:
            self._hidden[key] = Exit(visit, last_time, track, Reason.LOST)

    def _stayed(self, coming: set[Key], near: set[Key], now: Roster, period: float) -> set[Key]:
        """Those who have been inside for their region's least stay, or whose visit is open.

        Neither a gap in the track nor a step just over the boundary starts the wait again.
        """
        if not self._min_stays and not self._arriving:
            return coming
        time, arriving = now.tracks.time, self._arriving
        oldest = time - self.hold_s(period)
        for key, (_, last) in list(arriving.items()):
            if last < oldest or (key[1] in now.rows and key not in coming and key not in near):
                del arriving[key]
        early = set()
        for key in coming:
            if key[0] in self._min_stays and key not in self._hidden:
                first, _ = arriving[key] = arriving.get(key, (time,))[0], time
                if round(time - first, 3) < self._min_stays[key[0]]:
                    early.add(key)
        return coming - early

    def _hand_over(self, appeared: list[Key], present: set[Key], now: Roster) -> None:
        """Walkers may come out of a restart with other IDs, and must not be counted again.

        So each who appears inside takes the nearest visit there whose own track is missing.
        """
        takers, missing = defaultdict(list), defaultdict(list)
        for key in appeared:
            takers[key[0], now.category(key[1])].append(key)
        for key, leaver in self._hidden.items():
            if key not in present and leaver.time > self._interrupted - HANDOVER_S:
                missing[key[0], leaver.visit.category].append(key)
        for group in takers.keys() & missing.keys():
            new, old = takers[group], missing[group]
            here = np.array([now.object(key[1]).translation for key in new])
            there = np.array([self._hidden[key].track.translation for key in old])
            distances = np.linalg.norm(here[:, None] - there, axis=2)
            for taker in distances.min(axis=1).argsort()[: len(old)]:
                nearest = distances[taker].argmin()
                distances[:, nearest] = math.inf
                self._hidden[new[taker]] = self._hidden.pop(old[nearest])

    def end(self, last: Roster, reason: Reason, regions: Container[str] | None = None) -> Changes:
        """End the visits of these regions, or of all. Those that were hidden count as lost."""
        changes = Changes()
        for key in [key for key in self._arriving if regions is None or key[0] in regions]:
            del self._arriving[key]
        for key in [key for key in self._hidden if regions is None or key[0] in regions]:
            changes.exited[key] = self._hidden.pop(key)
        for key in [key for key in self.shown if regions is None or key[0] in regions]:
            visit = self._rule.drop(key)
            changes.exited[key] = Exit(visit, last.tracks.time, last.object(key[1]), reason)
            changes.occupancy[key[0], visit.category] -= 1
        return changes


def saved_visit(key: Key, visit: Visit, last: Roster) -> SavedVisit:
    return SavedVisit(key[0], *visit, last.tracks.time, last.object(key[1]))

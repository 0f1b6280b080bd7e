"""Tracks in; events, streams and counts out. It has no clock and does no I/O."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones import payloads
from floortrack.tracker.zones.counts import Totals, ZoneCounts
from floortrack.tracker.zones.payloads import Message, Roster
from floortrack.tracker.zones.rules import Key, RegionRule, Visit, WireRule


class ZoneMonitor:
    """Watches the regions and tripwires of one scene.

    Messages are pairs of an MQTT topic, without its prefix, and a JSON payload. `counts` may be
    called from any thread, and the rest from one.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._regions, self._wires = RegionRule(scene.regions), WireRule(scene.tripwires)
        self._totals = Totals()
        self._now: Roster | None = None
        self._streaming: set[tuple[str, str]] = set()  # region and category, last sent not empty
        self._period = 0.0  # smoothed seconds between steps
        self._regulated_due = -math.inf

    def update(self, tracks: Tracks, objects: Sequence[TrackObject] | None = None) -> list[Message]:
        """The events of this step.

        If time has gone back by more than `tracks.clock_step`, everybody first leaves the old
        timeline. Pass `objects` if the tracks' wire objects are already made.
        """
        events = []
        if tracks.clock_step:
            self._shift_clock(tracks.clock_step)
        elapsed = tracks.time - self._now.tracks.time if self._now else 0.0
        if elapsed < 0:
            events = self.clear()
            self._wires.forget_positions()
        elif elapsed > 0:
            self._period += (elapsed - self._period) * (0.1 if self._period else 1)
        entered, ended = self._regions.update(tracks)
        now = Roster(tracks, self._regions.visits, objects)
        before, self._now = self._now or now, now
        events += self._region_events(entered, ended, before, now)
        return events + self._wire_events(self._wires.update(tracks), before, now)

    def clear(self) -> list[Message]:
        """The events of everybody leaving, for when all cameras have fallen silent."""
        if self._now is None:
            return []
        last = self._now.tracks
        names = [f.name for f in fields(last) if f.name not in ("time", "clock_step")]
        columns = {name: getattr(last, name)[:0] for name in names}
        self._regulated_due = -math.inf
        return self.update(replace(last, **columns, clock_step=0.0))

    def set_scene(self, scene: Scene) -> list[Message]:
        """Zones keep their counts by uid. Returns the exits from regions that are gone."""
        ended = self._regions.set_regions(scene.regions)
        self._wires.set_wires(scene.tripwires)
        events = []
        if self._now:
            self._now = Roster(self._now.tracks, self._regions.visits)
            events = self._region_events([], ended, self._now, self._now)
        self._scene = scene
        self._totals.keep_only(scene)
        return events

    def streams(self, camera_rates: Mapping[str, float]) -> list[Message]:
        """The region streams for the last step, and the regulated message if one is due."""
        if (now := self._now) is None:
            return []
        groups = defaultdict(list)
        for region, tracks in now.occupants.items():
            for track in tracks:
                groups[region, now.category(track)].append(track)
        emptied, self._streaming = sorted(self._streaming - groups.keys()), set(groups)
        messages = [
            payloads.region_message(self._scene, *key, now, groups.get(key, []))
            for key in [*groups, *emptied]
        ]
        if self._regulated_is_due(now.tracks.time):
            rate = 1 / self._period if self._period else 0.0
            messages.append(payloads.regulated_message(self._scene, now, rate, camera_rates))
        return messages

    def counts(self) -> ZoneCounts:
        """Occupancy, entries, exits, dwell time and crossings since the start, ready for JSON."""
        return self._totals.report(self._scene)

    def _shift_clock(self, seconds: float) -> None:
        """Restate every remembered time on a clock that has been set forward."""
        self._regions.shift_clock(seconds)
        self._wires.shift_clock(seconds)
        self._regulated_due += seconds
        if self._now:
            last = self._now.tracks
            last = replace(last, time=last.time + seconds, first_seen=last.first_seen + seconds)
            self._now = Roster(last, self._regions.visits)

    def _regulated_is_due(self, time: float) -> bool:
        period = 1 / self._scene.regulated_rate if self._scene.regulated_rate > 0 else 0.0
        if time < self._regulated_due:
            return False
        # A quarter of a period's slack, or jitter would cost steps that arrive at this very rate.
        self._regulated_due = max(self._regulated_due + period, time + 0.75 * period)
        return True

    def _region_events(
        self, entered: list[Key], ended: dict[Key, Visit], before: Roster, now: Roster
    ) -> list[Message]:
        arrivals, leavers = defaultdict(list), defaultdict(list)
        for region, track in entered:
            self._totals.enter(region, now.category(track))
            arrivals[region].append(track)
        for (region, track), visit in ended.items():
            last = now if track in now.rows else before
            dwell = last.tracks.time - visit.entered
            self._totals.leave(region, visit.category, dwell)
            leavers[region].append((last.plain(track), visit.category, dwell))
        return [
            message
            for region in self._scene.regions
            if region.uid in arrivals or region.uid in leavers
            for message in payloads.region_events(
                self._scene, region, now, arrivals[region.uid], leavers[region.uid]
            )
        ]

    def _wire_events(self, crossings: dict[Key, int], before: Roster, now: Roster) -> list[Message]:
        crossers = defaultdict(list)
        for (wire, track), direction in crossings.items():
            last = now if track in now.rows else before
            category = last.category(track)
            self._totals.cross(wire, category, direction)
            crossers[wire].append((last.plain(track, direction=direction), category))
        return [
            payloads.tripwire_event(self._scene, wire, now, crossers[wire.uid])
            for wire in self._scene.tripwires
            if wire.uid in crossers
        ]

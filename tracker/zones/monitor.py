"""Tracks in; events, streams and counts out. It has no clock and does no I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.calibration.scene.motion import change_of_frame
from floortrack.tracker.engine.resuming import longest_downtime
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_SETTINGS
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.packing import pack, unpack
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones import payloads
from floortrack.tracker.zones.counts import Totals, ZoneCounts
from floortrack.tracker.zones.payloads import Message
from floortrack.tracker.zones.renaming import Renaming
from floortrack.tracker.zones.roster import Roster, nobody_at, remembered
from floortrack.tracker.zones.rules import Key, WireRule
from floortrack.tracker.zones.saving import (
    Count,
    Crossed,
    Entered,
    Exited,
    SavedZones,
    bare,
    catch_up,
)
from floortrack.tracker.zones.visits import (
    STALL_PERIODS,
    Changes,
    Exit,
    Reason,
    Visits,
    saved_visit,
)

SURE_IDS_S = 2.0  # after a longer downtime a walker may have another's ID, so has crossed nothing


class ZoneMonitor:
    """Watches the regions and tripwires of one scene, whose tracker has these `settings`.

    Messages are pairs of an MQTT topic, without its prefix, and a JSON payload. `counts` may be
    called from any thread, and the rest from one. `listener` is told of each entry, exit and
    crossing as it is counted.
    """

    def __init__(
        self,
        scene: Scene,
        settings: Settings = DEFAULT_SETTINGS,
        listener: Callable[[Count], object] | None = None,
    ) -> None:
        self._scene, self._memory_s, self._listener = scene, settings.memory_s, listener
        self._restored = False  # and no step has followed
        self._begun: Scene | None = None  # whose zones have all got their `since`
        self._visits, self._wires = Visits(scene, settings), WireRule(scene.tripwires, scene.levels)
        self._totals = Totals()
        self._last: Roster | None = None  # the latest step
        self._shown: Roster | None = None  # the same, or nobody while the cameras are silent
        self._told: dict[str, dict[str, int]] = {}  # each region's `counts`, as last sent
        self._streaming: set[tuple[str, str]] = set()  # region and category, last sent not empty
        self._period = 0.0  # smoothed seconds between steps
        self._regulated_due = -math.inf

    @property
    def time(self) -> float | None:
        """Of the last step."""
        return self._last.tracks.time if self._last else None

    @property
    def hold_s(self) -> float:
        """How long a visit stays open without its track."""
        hold_s = self._visits.hold_s(self._period)
        return max(hold_s, longest_downtime(self._memory_s)) if self._restored else hold_s

    def update(
        self,
        tracks: Tracks,
        objects: Sequence[TrackObject] | None = None,
        told: Sequence[Message] = (),
    ) -> list[Message]:
        """The events of this step.

        If time has gone back by more than `tracks.clock_step`, everybody first leaves the old
        timeline. Pass `objects` if the tracks' wire objects are already made, or their
        scene messages as `told`.
        """
        if tracks.clock_step:
            self._shift_clock(tracks.clock_step)
        if tracks.renamed:
            self._rename(Renaming(tracks.renamed))
        events = []
        elapsed = tracks.time - self._last.tracks.time if self._last else 0.0
        if elapsed < 0:
            events = self.finish(Reason.RESTART)
        elif (self._period or self._restored) and elapsed > self.hold_s:
            events = self.finish(Reason.LOST)
        elif self._restored:
            self._visits.resume(tracks.time - elapsed, tracks.time)
            self._wires.forget_before(tracks.time - SURE_IDS_S)
        self._restored = False
        if self._begun is not self._scene:
            self._begun = self._scene
            self._totals.begin(self._scene, tracks.time)
        now = Roster(tracks, self._visits.shown, objects, told)
        before, resumed = self._last or now, self._shown is not self._last
        changes = self._visits.update(before, now, self._period)
        if elapsed > 0:
            usual = min(elapsed, max(STALL_PERIODS * self._period, 1.0))  # a stall is not the rate
            self._period = self._period + 0.1 * (usual - self._period) if self._period else elapsed
        self._last = self._shown = now
        events += self._region_events(changes, now, now.occupants if resumed else ())
        self._totals.paused = False
        return events + self._wire_events(self._wires.update(tracks), before, now)

    def pause(self) -> list[Message]:
        """For when all cameras are silent: nobody is shown until the next step, and none leaves."""
        if self._last is None:
            return []
        self._totals.paused = True
        nobody = self._show_nobody(self._last.tracks.time)
        return self._region_events(Changes(), nobody, self._last.occupants)

    def finish(self, reason: Reason = Reason.SHUTDOWN) -> list[Message]:
        """End every visit, and count the crossings that were waiting for a track to settle."""
        if (last := self._last) is None:
            return []
        nobody = self._show_nobody(last.tracks.time)
        events = self._region_events(self._visits.end(last, reason), nobody)
        events += self._wire_events(self._wires.update(nobody.tracks), last, nobody)
        self._wires.forget_positions()
        self._last = nobody
        return events

    def announce(self, time: float) -> list[Message]:
        """Every region's present count, for consumers that may hold an old one.

        `time` is the stamp if there has been no step yet.
        """
        now = self._shown = self._shown or nobody_at(time)
        messages = []
        for region in self._scene.regions:
            categories = {DEFAULT_CATEGORY, *self._scene.classes}
            categories |= self._totals.categories(region.uid)
            self._streaming |= {(region.uid, category) for category in categories}
            messages += self._tell(region, now, [], [], sorted(categories))
        return messages

    def set_scene(self, scene: Scene) -> list[Message]:
        """Zones keep their counts by uid. Returns the exits from regions that are gone."""
        events = []
        if self._last and self._shown:
            gone = {r.uid for r in self._scene.regions} - {r.uid for r in scene.regions}
            changes = self._visits.end(self._last, Reason.DELETED, gone)
            last = Roster(self._last.tracks, self._visits.shown)
            self._last, self._shown = last, last if self._shown is self._last else self._shown
            events = self._region_events(changes, self._shown)
        self._visits.set_scene(scene)
        if motion := change_of_frame(self._scene, scene):
            self._wires.carry(motion, scene.tripwires)
        for wire in self._wires.set_wires(scene.tripwires, scene.levels):
            self._totals.turn_round(wire)
        self._scene = scene
        self._totals.keep_only(scene)
        return events

    def streams(self, camera_rates: Mapping[str, float]) -> list[Message]:
        """The region streams for the last step, and the regulated message if one is due."""
        if (now := self._shown) is None:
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
        if self._last and self._regulated_is_due(now.tracks.time):
            rate = 1 / self._period if self._period else 0.0
            messages.append(payloads.regulated_message(self._scene, now, rate, camera_rates))
        return messages

    def counts(self) -> ZoneCounts:
        """Occupancy, and the totals of entries, exits, dwell and crossings, ready for JSON."""
        return self._totals.report(self._scene)

    def occupancy(self) -> dict[tuple[str, str], int]:
        """By region and category, where it is not zero."""
        return self._totals.occupancy()

    def save(self) -> bytes:
        """The totals, the open visits, and where everybody was."""
        last, wires = self._last or nobody_at(0.0), self._wires.save()
        saved = SavedZones(
            time=self.time,
            period=self._period,
            regions={zone.uid: (zone.name, zone.points) for zone in self._scene.regions},
            tripwires={zone.uid: (zone.name, zone.points) for zone in self._scene.tripwires},
            totals=self._totals.save(),
            visits=self._visits.save(last),
            arriving=self._visits.save_arriving(),
            wires=wires,
            crossers=[bare(last.object(track)) for _, track, _ in wires.waiting],
        )
        return pack(saved)

    def restore(self, saved: bytes, later: Iterable[Count] = ()) -> list[Message]:
        """Add the totals and visits of a monitor that was saved, and what it counted `later`.

        Returns the exits from regions that are gone, and the crossings that were waiting. Visits
        go on if the next step carries on from the saved one.
        """
        zones, scene = unpack(saved, SavedZones), self._scene
        catch_up(zones, later)
        if zones.time is None:
            return []
        if self._last is None:
            self._last = self._shown = nobody_at(zones.time)
            self._period, self._restored = zones.period, True
            self._visits.restore_arriving(zones.arriving, zones.time)
            self._wires.restore(zones.wires)
        # For a moment the zones are as they then were, so that changes count as in any reload.
        regions = {uid: Region(uid, *zone) for uid, zone in zones.regions.items()}
        wires = {uid: Tripwire(uid, *zone) for uid, zone in zones.tripwires.items()}
        regions |= {zone.uid: zone for zone in scene.regions}
        wires = {zone.uid: zone for zone in scene.tripwires} | wires
        self.set_scene(replace(scene, regions=(*regions.values(),), tripwires=(*wires.values(),)))
        self._totals.restore(zones.totals)
        self._visits.restore(zones.visits)
        waiting = {(wire, track): 1 if net > 0 else -1 for wire, track, net in zones.wires.waiting}
        crossers = remembered(zones.time, zones.crossers)
        return self._wire_events(waiting, crossers, nobody_at(zones.time)) + self.set_scene(scene)

    def _show_nobody(self, time: float) -> Roster:
        self._regulated_due = -math.inf
        self._shown = nobody_at(time)
        return self._shown

    def _shift_clock(self, seconds: float) -> None:
        """Restate every remembered time on a clock that has been set forward."""
        self._visits.shift_clock(seconds)
        self._wires.shift_clock(seconds)
        self._regulated_due += seconds
        if self._last:
            last, paused = self._last.tracks, self._shown is not self._last
            last = replace(last, time=last.time + seconds, first_seen=last.first_seen + seconds)
            self._last = Roster(last, self._visits.shown)
            self._shown = self._shown if paused else self._last

    def _rename(self, renaming: Renaming) -> None:
        self._visits.rename(renaming)
        self._wires.rename(renaming)
        if self._last:
            last, paused = self._last.tracks, self._shown is not self._last
            self._last = Roster(replace(last, ids=renaming.ids(last.ids)), self._visits.shown)
            self._shown = self._shown if paused else self._last

    def _regulated_is_due(self, time: float) -> bool:
        period = 1 / self._scene.regulated_rate if self._scene.regulated_rate > 0 else 0.0
        if time < self._regulated_due:
            return False
        # A quarter of a period's slack, or jitter would cost steps that arrive at this very rate.
        self._regulated_due = max(self._regulated_due + period, time + 0.75 * period)
        return True

    def _region_events(
        self, changes: Changes, now: Roster, also: Iterable[str] = ()
    ) -> list[Message]:
        """Count the changes, and tell of their regions and of those in `also`."""
        arrivals, leavers = defaultdict(list), defaultdict(list)
        for region, track in changes.entered:
            self._totals.enter(region, now.category(track))
            arrivals[region].append(track)
            if self._listener:
                visit = saved_visit((region, track), self._visits.shown[region, track], now)
                self._listener(Entered(now.tracks.time, region, visit.category, visit))
        for (region, category), change in changes.occupancy.items():
            self._totals.occupy(region, category, change)
        for (region, _), leaver in changes.exited.items():
            (entered, category, track), dwell = leaver.visit, leaver.dwell
            self._totals.leave(region, category, dwell)
            leavers[region].append(leaver.under_entry_id())
            if self._listener:
                self._listener(Exited(now.tracks.time, region, category, track, entered, dwell))
        changed = {*also, *leavers, *(region for region, _ in changes.occupancy)}
        return [
            message
            for zone in self._scene.regions
            if zone.uid in changed
            for message in self._tell(zone, now, arrivals[zone.uid], leavers[zone.uid])
        ]

    def _tell(
        self,
        region: Region,
        now: Roster,
        entered: list[str],
        exited: list[Exit],
        categories: Sequence[str] = (),
    ) -> list[Message]:
        """Any of the `categories`, and any that has just emptied, is stated even if it is 0."""
        told, gone = self._told.get(region.uid, {}), [e.visit.category for e in exited]
        counts = dict(Counter(map(now.category, now.occupants.get(region.uid, []))))
        self._told[region.uid] = counts
        stated = dict.fromkeys([*categories, *told, *gone], 0) | counts
        payload = payloads.region_event(self._scene, region, now, stated, entered, exited)
        kinds = ("objects", "count") if categories or counts != told else ("objects",)
        return [(f"event/region/{self._scene.uid}/{region.uid}/{kind}", payload) for kind in kinds]

    def _wire_events(self, crossings: dict[Key, int], before: Roster, now: Roster) -> list[Message]:
        crossers = defaultdict(list)
        for (wire, track), direction in crossings.items():
            last = now if track in now.rows else before
            category = last.category(track)
            self._totals.cross(wire, category, direction)
            crossers[wire].append((last.plain(track, direction=direction), category))
            if self._listener:
                place = tuple(last.object(track).translation)
                self._listener(Crossed(now.tracks.time, wire, category, track, direction, place))
        return [
            payloads.tripwire_event(self._scene, wire, now, crossers[wire.uid])
            for wire in self._scene.tripwires
            if wire.uid in crossers
        ]

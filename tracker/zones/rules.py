"""When a track has entered, left or crossed.

One rule keeps boundaries quiet without a timer. Passing a boundary counts at once. After that the
track is *unsettled*: passing it again counts only when the track is clear of it by the margin, on
either side, or vanishes. So jitter cancels out, and no net movement is ever lost.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat, takewhile
from typing import NamedTuple

import numpy as np

from floortrack.calibration.levels import FLAT, Levels
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.calibration.scene.motion import Motion
from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.geometry import RegionShapes, WireShapes, runs_against
from floortrack.tracker.zones.renaming import Renaming
from floortrack.tracker.zones.saving import SavedWires

Key = tuple[str, str]  # a zone's uid and a track's ID

# A hidden track is taken to have gone straight to where it returns, if that is soon enough and
# no further than its speed explains. Otherwise nothing is known of its way.
MAX_HIDDEN_S = 10.0
MAX_UNEXPLAINED_M = 3.0


class Visit(NamedTuple):
    entered: float  # capture time
    category: str  # on entry, so that the exit is counted where the entry was
    entered_as: str  # likewise the ID, which a restart may change

    def shifted(self, seconds: float) -> "Visit":
        return self._replace(entered=self.entered + seconds)


class RegionRule:
    """The tracks that are shown inside each region."""

    def __init__(self) -> None:
        self.visits: dict[Key, Visit] = {}
        self._unsettled: set[Key] = set()
        self.set_regions((), FLAT)

    def set_regions(self, regions: Sequence[Region], levels: Levels) -> None:
        self._uids, self._shapes = [region.uid for region in regions], RegionShapes(regions, levels)

    def drop(self, key: Key) -> Visit:
        self._unsettled.discard(key)
        return self.visits.pop(key)

    def rename(self, renaming: Renaming) -> None:
        visits = renaming.keyed(self.visits)
        self.visits.clear()  # others hold this very dict
        self.visits.update(visits)
        self._unsettled = set(map(renaming.key, self._unsettled))

    def locate(self, tracks: Tracks) -> tuple[set[Key], set[Key]]:
        """Who is inside, and who is near a boundary."""
        if not self._uids:
            return set(), set()
        rows, zones, inside, near = self._shapes.locate(tracks)
        return (
            set(_keys(self._uids, zones[inside], tracks, rows[inside])),
            set(_keys(self._uids, zones[near], tracks, rows[near])),
        )

    def settle(self, passed: set[Key], near: set[Key]) -> list[Key]:
        """Of those who have passed a boundary, the ones for whom that counts now."""
        return _settle(passed, self._unsettled, near)


class WireRule:
    """Where each track was last, and the crossings that wait for a track to settle."""

    def __init__(self, wires: Sequence[Tripwire], levels: Levels) -> None:
        self._unsettled: set[Key] = set()
        self._waiting: dict[Key, int] = {}
        self._wires: dict[str, Tripwire] = {}
        self._places: Floats
        self._hidden: dict[str, tuple[float, list[float]]]  # last time, place; oldest first
        self.forget_positions()
        self.set_wires(wires, levels)

    def set_wires(self, wires: Sequence[Tripwire], levels: Levels) -> list[str]:
        """Returns those that now run the other way."""
        old, self._wires = self._wires, {wire.uid: wire for wire in wires}
        turned = [w.uid for w in wires if w.uid in old and runs_against(w, old[w.uid])]
        self._uids, self._shapes = list(self._wires), WireShapes(wires, levels)
        self._waiting = {
            key: -net if key[0] in turned else net
            for key, net in self._waiting.items()
            if key[0] in self._wires
        }
        if not wires:
            self.forget_positions()
        return turned

    def carry(self, motion: Motion, wires: Sequence[Tripwire]) -> None:
        """Into another frame, which is no crossing, and turns none of these `wires` round."""
        self._places = motion.points(self._places)
        self._hidden = {k: (t, motion.points(at).tolist()) for k, (t, at) in self._hidden.items()}
        for wire in wires:
            if (old := self._wires.get(wire.uid)) and old.points != wire.points:
                self._wires[wire.uid] = replace(old, points=motion.outline(old.points))

    def save(self) -> SavedWires:
        places = {track: (time, *place) for track, (time, place) in self._hidden.items()}
        places.update(
            zip(self._ids, zip(repeat(self._time), *self._places.T.tolist()), strict=True)
        )
        waiting = [(*key, net) for key, net in self._waiting.items()]
        return SavedWires(places, waiting, self._unsettled)

    def restore(self, saved: SavedWires) -> None:
        """Everybody is hidden until shown again."""
        oldest_first = sorted(saved.places.items(), key=lambda item: item[1])
        self._hidden = {track: (time, place) for track, (time, *place) in oldest_first}
        self._unsettled |= saved.unsettled

    def forget_before(self, time: float) -> None:
        """Nothing is known of the way of those who were last shown earlier."""
        for track in list(takewhile(lambda track: self._hidden[track][0] < time, self._hidden)):
            del self._hidden[track]

    def forget_positions(self) -> None:
        self._ids: list[str] = []
        self._places, self._time = np.empty((0, 3)), 0.0
        self._hidden = {}

    def shift_clock(self, seconds: float) -> None:
        self._time += seconds
        self._hidden = {track: (time + seconds, at) for track, (time, at) in self._hidden.items()}

    def rename(self, renaming: Renaming) -> None:
        self._ids = renaming.ids(self._ids)
        self._hidden = dict(zip(renaming.ids(self._hidden), self._hidden.values(), strict=True))
        self._waiting = renaming.keyed(self._waiting)
        self._unsettled = set(map(renaming.key, self._unsettled))

    def update(self, tracks: Tracks) -> dict[Key, int]:
        """The crossings to report now, each with its direction."""
        if not self._uids:
            return {}
        uids, places = self._uids, tracks.positions.copy()
        rows, wires, directions = self._shapes.crossings(self._previous(tracks, places), places)
        self._ids, self._places, self._time = tracks.ids, places, tracks.time
        for key, direction in zip(_keys(uids, wires, tracks, rows), directions, strict=True):
            if net := self._waiting.pop(key, 0) + int(direction):
                self._waiting[key] = net
        if not self._waiting and not self._unsettled:
            return {}
        rows, wires = self._shapes.near(places[:, :2])
        due = _settle(set(self._waiting), self._unsettled, set(_keys(uids, wires, tracks, rows)))
        # Jitter around the end of a wire can add up to more than one.
        return {key: 1 if self._waiting.pop(key) > 0 else -1 for key in due}

    def _previous(self, tracks: Tracks, places: Floats) -> Floats:
        """(n, 3) where these tracks were last shown; a new one starts where it is."""
        if tracks.ids == self._ids:
            return self._places
        self.forget_before(tracks.time - MAX_HIDDEN_S)
        old_rows = {track: row for row, track in enumerate(self._ids)}
        rows = np.array([old_rows.pop(track, -1) for track in tracks.ids], np.int64)
        before = places.copy()
        before[rows >= 0] = self._places[rows[rows >= 0]]
        for row in np.flatnonzero(rows < 0).tolist():
            if tracks.ids[row] in self._hidden:
                since, place = self._hidden.pop(tracks.ids[row])
                explained = math.hypot(*tracks.velocities[row]) * (tracks.time - since)
                if math.dist(place, places[row]) <= explained + MAX_UNEXPLAINED_M:
                    before[row] = place
        for track, row in old_rows.items():
            self._hidden[track] = self._time, self._places[row].tolist()
        return before


def _settle(pending: set[Key], unsettled: set[Key], near: set[Key]) -> list[Key]:
    """Those of the pending changes that count now. Brings `unsettled` up to date."""
    unsettled &= near
    due = pending - unsettled
    unsettled |= due & near
    return sorted(due)


def _keys(uids: list[str], zones: Ints, tracks: Tracks, rows: Ints) -> list[Key]:
    ids = tracks.ids
    return [(uids[z], ids[row]) for z, row in zip(zones.tolist(), rows.tolist(), strict=True)]

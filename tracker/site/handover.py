"""Gives one scene's tracks the site's IDs, step by step. It never waits for a neighbour."""

import math
from collections import deque
from dataclasses import replace

import msgspec
import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.packing import pack, unpack
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.appearance import Appearance, Observer
from floortrack.tracker.site.badges import Badge, Badges
from floortrack.tracker.site.board import LONGEST_PERIOD_S, Board
from floortrack.tracker.site.digest import Digest, Tabulator, are_near, bounds_of, tags_of
from floortrack.tracker.site.gaps import bridge
from floortrack.tracker.site.neighbour import Neighbour, Offer, Verdict, rows_in, without
from floortrack.tracker.site.parameters import PARAMETERS
from floortrack.tracker.site.rules import Round
from floortrack.tracker.tracks import Swap, Tracks


class Handover:
    def __init__(self, scene: Scene, board: Board) -> None:
        self._badges, self._appearance = Badges(board.memory_s), Appearance()
        self._past: deque[tuple[float, list[str], Floats]] = deque()  # time, keys and table
        self._keys: list[str] = []  # of the last step; the next two run parallel to it
        self._ids: list[str] = []
        self._worn = self._badges.columns()
        self._time = self._weighed = -math.inf
        self.set_scene(scene, board)

    def set_scene(self, scene: Scene, board: Board) -> None:
        self._uid, self._board, self._tabulator = scene.uid, board, Tabulator(scene.classes)
        self._neighbours: dict[str, Neighbour] = {}

    def carry_on_from(self, tracks: Tracks) -> None:
        """For a scene that joins a site while it runs: these were published under their keys."""
        self._badges.follow(tracks, tracks.time)
        self._time = tracks.time

    def name(self, tracks: Tracks, observer: Observer | None = None) -> tuple[Tracks, Digest]:
        """The same tracks under the site's IDs, and their digest, which this has posted.

        Areas that only touch would hide every overlap of the views. So the digest also has what
        the scene tracks in its neighbours' areas, but nothing that no scene would report.
        """
        if (unbounded := tracks.unbounded) is None:
            return self._name(tracks, observer)
        own = np.fromiter(map(set(tracks.ids).__contains__, unbounded.ids), bool)
        told = own | unbounded.are_within(self._board.areas)
        named, digest = self._name(unbounded.only(told), observer)
        return named.only(own[told]), digest

    def _name(self, tracks: Tracks, observer: Observer | None) -> tuple[Tracks, Digest]:
        badges, now, looks = self._badges, tracks.time, {}
        renamed: tuple[tuple[str, str], ...] = ()
        if self._weighed == -math.inf:
            self._board.remove(self._uid)  # what another instance has said of this scene
        if tracks.clock_step:
            badges.shift_clock(tracks.clock_step)
            self._time += tracks.clock_step
        swaps = tuple(filter(None, map(self._undo, tracks.swaps)))
        changed = bool(tracks.swaps) or tracks.ids != self._keys
        appeared = badges.follow(tracks, self._time) if changed else set()
        self._keys, self._time, table = tracks.ids, now, self._tabulator.table(tracks)
        self._remember(table)
        if appeared or tracks.swaps or round(abs(now - self._weighed), 3) >= PARAMETERS.weigh_s:
            looks = self._appearance.update(observer, now)
            renamed, changed = self._weigh(table, appeared), True
        if changed:
            self._ids, self._worn = [b.id for b in badges.shown.values()], badges.columns()
        table[:, c.FIRST_SEEN], table[:, c.RANK], table[:, c.STANDING] = self._worn
        described = tracks.categories, tracks.cameras, tracks.metadata
        shared = {badges.id_of(key): look for key, look in looks.items()}
        given_up = [old for old, _ in renamed]
        digest = Digest(self._uid, now, self._ids, table, *described, given_up, shared)
        self._board.post(digest)
        ids, first_seen = self._ids.copy(), self._worn[0].copy()
        return replace(tracks, ids=ids, first_seen=first_seen, swaps=swaps, renamed=renamed), digest

    def save(self) -> bytes:
        """The board is not saved, so an ID that has gone on elsewhere is struck off here."""
        badges = {}
        for key, badge in self._badges.hidden.items():
            badges[key] = copy = msgspec.structs.replace(badge)
            if self._board.used_after(badge.id, badge.hidden):
                copy.renew(key, badge.hidden)
        for key, badge in self._badges.shown.items():
            badges[key] = msgspec.structs.replace(badge, hidden=self._time)
        return pack(badges)

    def restore(self, saved: bytes) -> None:
        """Everybody is hidden until shown again. After the first step it changes nothing."""
        badges = unpack(saved, dict[str, Badge])
        if self._time == -math.inf:
            self._badges.hidden = badges

    def _undo(self, swap: Swap) -> Swap | None:
        """The engine has taken a swap back. Returns what that does to the site's IDs."""
        keys = {swap.first, swap.second}
        for neighbour in self._neighbours.values():
            neighbour.forget(keys)
        self._past = deque((time, without(keys, old), table) for time, old, table in self._past)
        if self._badges.outlast(swap):
            return None
        return Swap(self._badges.id_of(swap.first), self._badges.id_of(swap.second), swap.since)

    def _remember(self, table: Floats) -> None:
        past, now = self._past, self._time
        while past and not now - PARAMETERS.late_s - LONGEST_PERIOD_S < past[0][0] < now:
            past.popleft()
        past.append((now, self._keys, table))

    def _weigh(self, table: Floats, appeared: set[int]) -> tuple[tuple[str, str], ...]:
        """Apply the rules. Returns the IDs that have changed, of tracks that were shown before."""
        dt, self._weighed = min(abs(self._time - self._weighed), LONGEST_PERIOD_S), self._time
        if not (badges := list(self._badges.shown.values())):
            return ()
        sharpness = 1 / (1 + (table[:, c.XX] + table[:, c.YY]) / PARAMETERS.sharp**2)
        self._badges.credit((dt * sharpness).tolist(), dt)
        before = [badge.id for badge in badges]
        verdicts = self._verdicts(table, before)
        heard = verdicts, self._bridges(table, verdicts), self._board
        Round(self._uid, self._time, self._keys, badges, appeared, *heard).decide()
        pairs = enumerate(zip(before, badges, strict=True))
        return tuple((old, b.id) for row, (old, b) in pairs if old != b.id and row not in appeared)

    def _verdicts(self, table: Floats, ids: list[str]) -> dict[str, Verdict]:
        now, tags, bounds = self._time, tags_of(ids), bounds_of(table)
        nobody, no_odds, verdicts, neighbours = [False] * len(ids), np.zeros(len(ids)), {}, {}
        for uid, lane in self._board.lanes.items():
            if uid == self._uid or not (theirs := lane.at(now)):
                continue
            if are_near(bounds, theirs.bounds):
                neighbour = neighbours[uid] = self._neighbours.get(uid) or Neighbour()
                then = self._at(theirs.time)
                verdicts[uid] = neighbour.judge(now, self._keys, tags, then, theirs)
            else:
                verdicts[uid] = Verdict(theirs, nobody, nobody, [], no_odds)
        self._neighbours = neighbours
        return verdicts

    def _bridges(self, table: Floats, verdicts: dict[str, Verdict]) -> list[Offer]:
        """Those who have left this very scene compete, though it is for its engine to find them."""
        since, worn = self._time - PARAMETERS.open_s, self._badges.shown.items()
        new = {row: (key, b) for row, (key, b) in enumerate(worn) if b.appeared >= since}
        if not new:
            return []
        bounds, rivals = bounds_of(table[list(new)]), np.zeros(len(table))
        for uid in self._neighbours:
            rivals = np.maximum(rivals, verdicts[uid].odds)
        lanes = [one for one in self._board.lanes.values() if are_near(bounds, one.leavers.bounds)]
        return bridge(new, table, rivals, lanes, self._appearance) if lanes else []

    def _at(self, time: float) -> Floats:
        """The present tracks' rows as they were nearest to a time, for those that were there."""
        (nearest, keys, then), table = self._past[-1], self._past[-1][2]
        for past in reversed(self._past):
            if abs(past[0] - time) > abs(nearest - time):
                break
            nearest, keys, then = past
        if keys == self._keys:
            return then
        rows, table = rows_in(keys, self._keys), table.copy()
        table[rows >= 0] = then[rows[rows >= 0]]
        return table

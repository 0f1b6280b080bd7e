"""What one process knows of a site: each scene's recent digests, and who leads each ID."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.polygons import union
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.digest import Bounds, Digest, bounds_of
from floortrack.tracker.site.parameters import PARAMETERS

HISTORY_S, MOST_DIGESTS = 5.0, 300  # of a scene, for neighbours that are behind it
MOST_GONE = 20_000  # IDs that a scene has led, and no longer shows
LONGEST_PERIOD_S = 1.0


def next_period(period: float, elapsed: float) -> float:
    """The usual time between a scene's steps, which a pause barely moves; 0 if unknown."""
    elapsed = min(elapsed, LONGEST_PERIOD_S)
    return period + 0.2 * (min(elapsed, 2 * period) - period) if period else elapsed


@dataclass(slots=True)
class Claim:
    """To lead an ID. Of two, the higher rank holds, and then the later uid."""

    rank: int
    scene: str
    until: float = math.inf  # when that scene last showed it, if it no longer does


class Leavers(NamedTuple):
    """Those who have just left a scene, and may be on their way to another."""

    ids: list[str]
    table: Floats  # their last rows
    bounds: Bounds


class Lane:
    """What one scene has posted."""

    def __init__(self) -> None:
        self.digests: deque[Digest] = deque(maxlen=MOST_DIGESTS)
        self.period = 0.0
        self.leads: dict[str, int] = {}  # the ranks of its claims, in the newest digest
        self.looks: Looks = {}
        self._gone: dict[str, float] = {}  # when it last showed those whose claims it still has
        self._left: dict[str, Floats] = {}  # the last rows of the latest; both are oldest first

    @cached_property
    def leavers(self) -> Leavers:
        table = np.array(list(self._left.values())).reshape(-1, c.COLUMNS)
        return Leavers(list(self._left), table, bounds_of(table))

    def at(self, time: float) -> Digest | None:
        """The digest that is nearest to a time, unless that is too far off to say anything."""
        nearest, least = None, PARAMETERS.late_s + self.period
        for digest in reversed(self.digests):
            if abs(digest.time - time) <= least:
                nearest, least = digest, abs(digest.time - time)
            if digest.time <= time:
                break
        return nearest

    def add(self, digest: Digest) -> None:
        digests = self.digests
        if digests and digest.time <= digests[-1].time:  # a new timeline, or its clock was set
            digests.clear()
        if digests:
            self.period = next_period(self.period, digest.time - digests[-1].time)
        digests.append(digest)
        while digests[0].time < digest.time - HISTORY_S:
            digests.popleft()
        if digest.looks:
            kept = self.looks.keys() & (digest.rows.keys() | self._left.keys())
            self.looks = {uid: self.looks[uid] for uid in kept} | digest.looks

    def lose(self, uid: str, last: Digest, walking_on: bool) -> None:
        self._gone[uid] = last.time
        if walking_on:
            self._left[uid] = last.table[last.rows[uid]].copy()
            vars(self).pop("leavers", None)

    def drop(self, uid: str) -> None:
        self._gone.pop(uid, None)
        self._close(uid)

    def expire(self, now: float, memory_s: float) -> list[str]:
        """Returns the IDs that are forgotten."""
        gone, longest = self._gone, PARAMETERS.gap_s + PARAMETERS.open_s
        for uid in list(takewhile(lambda uid: abs(now - gone[uid]) > longest, self._left)):
            self._close(uid)
        old = list(takewhile(lambda uid: abs(now - gone[uid]) > memory_s, gone))
        old = list(islice(gone, max(len(old), len(gone) - MOST_GONE)))
        for uid in old:
            self.drop(uid)
        return old

    def _close(self, uid: str) -> None:
        if self._left.pop(uid, None) is not None:
            vars(self).pop("leavers", None)


class Board:
    """`memory_s` is for how long a scene's engine can bring a lost track back."""

    def __init__(self, memory_s: float) -> None:
        self.areas = union([])  # of all the scenes, as far as they are known
        self.lanes: dict[str, Lane] = {}
        self.claims: dict[str, Claim] = {}
        self.memory_s = memory_s + PARAMETERS.gap_s

    def post(self, digest: Digest) -> None:
        lane = self.lanes.get(digest.scene) or self.lanes.setdefault(digest.scene, Lane())
        last, ranks = lane.digests[-1] if lane.digests else None, digest.ranks
        if not (last and digest.ids == last.ids and ranks == last.ranks):
            leads = {uid: rank for uid, rank in zip(digest.ids, ranks, strict=True) if rank}
            if last:
                self._release(last, digest, [uid for uid in lane.leads if uid not in leads])
            for uid in [uid for uid, rank in leads.items() if lane.leads.get(uid) != rank]:
                self._claim(uid, Claim(leads[uid], digest.scene))
            lane.leads = leads
            for uid in lane.expire(digest.time, self.memory_s):
                del self.claims[uid]
        lane.add(digest)

    def remove(self, scene: str) -> None:
        """With all that it has claimed."""
        if self.lanes.pop(scene, None):
            self.claims = {uid: one for uid, one in self.claims.items() if one.scene != scene}

    def next_rank(self, uid: str) -> int:
        return self.claims[uid].rank + 1 if uid in self.claims else 1

    def newest(self, scene: str) -> float:
        return self.lanes[scene].digests[-1].time

    def used_after(self, uid: str, time: float) -> bool:
        """Whether some scene is known to have shown an ID well after a time."""
        claim = self.claims.get(uid)
        last = min(claim.until, self.newest(claim.scene)) if claim else -math.inf
        return last > time + PARAMETERS.late_s

    def _claim(self, uid: str, new: Claim) -> None:
        if old := self.claims.get(uid):
            if (new.rank, new.scene) < (old.rank, old.scene) and old.until == math.inf:
                return
            self.lanes[old.scene].drop(uid)
        self.claims[uid] = new

    def _release(self, last: Digest, digest: Digest, uids: list[str]) -> None:
        """An ID that was given up for another has gone nowhere."""
        staying = {*digest.ids, *digest.given_up} if uids else ()
        for uid in uids:
            if (claim := self.claims.get(uid)) and claim.scene == last.scene:
                claim.until = last.time
                self.lanes[last.scene].lose(uid, last, uid not in staying)

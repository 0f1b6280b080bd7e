"""What one process knows of a site: each scene's recent digests, and who leads each ID."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.digest import Digest, bounds_of
from floortrack.tracker.site.parameters import PARAMETERS

HISTORY_S, MOST_DIGESTS = 5.0, 300  # of a scene, for neighbours that are behind it
MOST_GONE = 20_000  # IDs that a scene has led, and no longer shows
LONGEST_PERIOD_S = 1.0

_NO_ROWS = np.empty((0, c.COLUMNS))


def next_period(period: float, elapsed: float) -> float:
    """A running mean of the time between a scene's steps, which is 0 until it is known."""
    return period + (0.2 if period else 1) * (min(elapsed, LONGEST_PERIOD_S) - period)


@dataclass(slots=True)
class Claim:
    """To lead an ID. Of two, the higher rank holds, and then the later uid."""

    rank: int
    scene: str
    until: float = math.inf  # when that scene last showed it

    def outlasts(self, time: float) -> bool:
        """Whether the ID was in use well after a time."""
        return self.until > time + PARAMETERS.late_s


class Lane:
    """What one scene has posted."""

    def __init__(self) -> None:
        self.digests: deque[Digest] = deque(maxlen=MOST_DIGESTS)
        self.period = 0.0
        self.leads: dict[str, int] = {}  # the ranks of its claims, in the newest digest
        self.left: dict[str, Floats] = {}  # the last (1, COLUMNS) of those who may be on their way
        self.left_table, self.left_bounds = _NO_ROWS, bounds_of(_NO_ROWS)
        self.gone: dict[str, float] = {}  # when it last showed them; both are oldest first
        self.looks: Looks = {}

    def at(self, time: float) -> Digest | None:
        """The digest that is nearest to a time, unless that is too far off to say anything."""
        nearest, least = None, PARAMETERS.late_s + self.period
        for digest in reversed(self.digests):
            if abs(digest.time - time) <= least:
                nearest, least = digest, abs(digest.time - time)
            if digest.time <= time:
                break
        return nearest

    def list_left(self) -> None:
        self.left_table = np.concatenate([_NO_ROWS, *self.left.values()])
        self.left_bounds = bounds_of(self.left_table)

    def add(self, digest: Digest) -> None:
        digests = self.digests
        if digests and digest.time <= digests[-1].time:  # a new timeline, or its clock was set
            digests.clear()
        if digests:
            self.period = next_period(self.period, digest.time - digests[-1].time)
        digests.append(digest)
        while digests[0].time < digest.time - HISTORY_S:
            digests.popleft()
        self.looks |= digest.looks


class Board:
    """`memory_s` is for how long a scene's engine can bring a lost track back."""

    def __init__(self, memory_s: float) -> None:
        self.lanes: dict[str, Lane] = {}
        self.claims: dict[str, Claim] = {}
        self.memory_s = memory_s + PARAMETERS.gap_s

    def post(self, digest: Digest) -> None:
        lane = self.lanes.get(digest.scene) or self.lanes.setdefault(digest.scene, Lane())
        last = lane.digests[-1] if lane.digests else None
        lane.add(digest)
        ranks = digest.table[:, c.RANK]
        if not (last and digest.ids == last.ids and np.array_equal(ranks, last.table[:, c.RANK])):
            leads = {uid: int(r) for uid, r in zip(digest.ids, ranks.tolist(), strict=True) if r}
            if last:
                self._release(lane, last, [uid for uid in lane.leads if uid not in leads])
            for uid in [uid for uid, rank in leads.items() if lane.leads.get(uid) != rank]:
                self._claim(uid, Claim(leads[uid], digest.scene))
            lane.leads = leads
            self._forget(lane, digest)

    def remove(self, scene: str) -> None:
        """With all that it has claimed."""
        if self.lanes.pop(scene, None):
            self.claims = {uid: one for uid, one in self.claims.items() if one.scene != scene}

    def next_rank(self, uid: str) -> int:
        return self.claims[uid].rank + 1 if uid in self.claims else 1

    def _claim(self, uid: str, new: Claim) -> None:
        if old := self.claims.get(uid):
            if (new.rank, new.scene) < (old.rank, old.scene) and old.until == math.inf:
                return
            if self.lanes[old.scene].left.pop(uid, None) is not None:
                self.lanes[old.scene].list_left()
            self.lanes[old.scene].gone.pop(uid, None)
        self.claims[uid] = new

    def _release(self, lane: Lane, last: Digest, uids: list[str]) -> None:
        for uid in uids:
            if (claim := self.claims.get(uid)) and claim.scene == last.scene:
                claim.until = lane.gone[uid] = last.time
                lane.left[uid] = last.table[None, last.rows[uid]].copy()

    def _forget(self, lane: Lane, digest: Digest) -> None:
        left, gone, now = lane.left, lane.gone, digest.time
        longest = PARAMETERS.gap_s + PARAMETERS.open_s
        for uid in list(takewhile(lambda uid: abs(now - gone[uid]) > longest, left)):
            del left[uid]
        while gone and (len(gone) > MOST_GONE or abs(now - next(iter(gone.values()))) > self.memory_s):
            del gone[uid := next(iter(gone))], self.claims[uid]
            left.pop(uid, None)
        lane.list_left()
        if lane.looks:
            lane.looks = {u: look for u, look in lane.looks.items() if u in digest.rows or u in left}

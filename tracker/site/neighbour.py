"""One scene's running comparison of its tracks with those of one other."""

import math
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.appearance import Appearance
from floortrack.tracker.site.board import Lane
from floortrack.tracker.site.digest import Digest, tags_of
from floortrack.tracker.site.likeness import NEVER, compare
from floortrack.tracker.site.pairing import accumulate, settle
from floortrack.tracker.site.parameters import PARAMETERS, RECORD


class Ours(NamedTuple):
    """A scene's n tracks, to be compared."""

    time: float
    keys: list[str]  # the engine's IDs
    tags: Ints  # of the site's
    appeared: Floats  # when, if it may have come across a gap; or else minus infinity
    appearance: Appearance


class Offer(NamedTuple):
    """A neighbour's track that one of ours surely is, and that has another ID."""

    left: bool  # the neighbour no longer shows it
    weakness: float  # its standing, negated, so that the best offer sorts first
    id: str
    row: int  # ours
    first_seen: float
    scene: str


class Verdict(NamedTuple):
    """What a comparison says of our n tracks."""

    theirs: Digest
    agrees: list[bool]  # it is the neighbour's track with the same ID
    sharper: list[bool]  # it plainly is, and we see it clearly better
    offers: list[Offer]


class Neighbour:
    def __init__(self) -> None:
        self._keys: list[str] = []  # the rest is of the pairs that these were in
        self._starts, self._tags = np.zeros(1, np.int64), np.zeros(0, np.int64)
        self._evidence, self._time = np.zeros(0), -math.inf

    def forget(self, keys: set[str]) -> None:
        self._keys = without(keys, self._keys)

    def judge(self, ours: Ours, table: Floats, theirs: Digest, lane: Lane) -> Verdict:
        """`table` has our rows of about their time. Those who have just left them compete too."""
        ids, others, tags, shown = theirs.ids, theirs.table, theirs.tags, len(theirs.ids)
        if lane.left and ours.appeared.max() > -math.inf:
            left = [uid for uid in lane.left if uid not in theirs.rows]
            ids, tags = ids + left, np.concatenate([tags, tags_of(left)])
            others = np.concatenate([others, *map(lane.left.__getitem__, left)])
        starts, rows, columns, fits = compare(table, others, shown, ours.appeared, ours.time, RECORD)
        tags = tags[columns]
        gains, same = self._accumulate(ours, starts, tags, fits), ours.tags[rows] == tags
        gains = gains + PARAMETERS.hold * same
        if len(ids) > shown:
            pairs = np.flatnonzero((columns >= shown) & (fits > NEVER / 2))
            gains[pairs] = fits[pairs] + PARAMETERS.hold * same[pairs]
            if lane.looks and len(pairs):
                keys = [ours.keys[row] for row in rows[pairs]]
                looks = [lane.looks.get(ids[column]) for column in columns[pairs]]
                gains[pairs] += ours.appearance.odds(keys, looks)
        agrees, sharper, sure = settle(starts, columns, gains, fits, same, table, others, RECORD)
        offers = [
            Offer(k >= shown, -float(others[k, c.STANDING]), ids[k], row, float(others[k, c.FIRST_SEEN]), theirs.scene)
            for row, k in sure.tolist()
        ]
        return Verdict(theirs, agrees.tolist(), sharper.tolist(), offers)

    def _accumulate(self, ours: Ours, starts: Ints, tags: Ints, fits: Floats) -> Floats:
        dt = abs(ours.time - self._time)
        before = rows_in(self._keys if dt < 2 * PARAMETERS.evidence_s else [], ours.keys)
        old = self._starts, self._tags, self._evidence
        self._evidence = accumulate(starts, tags, fits, before, *old, dt, RECORD)
        self._keys, self._starts, self._tags, self._time = ours.keys, starts, tags, ours.time
        return self._evidence


def rows_in(earlier: list[str], keys: list[str]) -> Ints:
    """Where each key is in an earlier list, or -1."""
    if earlier == keys:
        return np.arange(len(keys))
    rows = {key: row for row, key in enumerate(earlier)}
    return np.array([rows.get(key, -1) for key in keys], np.int64)


def without(keys: set[str], earlier: list[str]) -> list[str]:
    """An earlier list, in which these keys are no longer found."""
    return ["" if key in keys else key for key in earlier]

"""One scene's running comparison of its tracks with those that one other scene shows."""

import math
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.digest import Digest
from floortrack.tracker.site.likeness import compare
from floortrack.tracker.site.pairing import accumulate, settle
from floortrack.tracker.site.parameters import PARAMETERS, RECORD


class Offer(NamedTuple):
    """An ID whose object one of our tracks surely is."""

    left: bool  # nobody shows it any more
    standing: float
    first_seen: float
    id: str
    row: int  # ours

    @classmethod
    def of(cls, row: int, uid: str, theirs: Floats, left: bool = False) -> "Offer":
        return cls(left, float(theirs[c.STANDING]), float(theirs[c.FIRST_SEEN]), uid, row)


class Verdict(NamedTuple):
    """What a comparison says of each of our n tracks."""

    theirs: Digest
    agrees: list[bool]  # it is the neighbour's track with the same ID
    sharper: list[bool]  # it plainly is, and we see it clearly better
    offers: list[Offer]  # of other IDs
    odds: Floats  # log odds that it is one whom the neighbour has known for a while, or 0


class Neighbour:
    def __init__(self) -> None:
        self._keys: list[str] = []  # the rest is of the pairs that these were in
        self._starts, self._tags = np.zeros(1, np.int64), np.zeros(0, np.int64)
        self._evidence, self._time = np.zeros(0), -math.inf

    def forget(self, keys: set[str]) -> None:
        self._keys = without(keys, self._keys)

    def judge(
        self, now: float, keys: list[str], tags: Ints, table: Floats, theirs: Digest
    ) -> Verdict:
        """Our tracks' keys, the tags of their IDs, and their rows of about the neighbour's time."""
        starts, rows, columns, fits = compare(table, theirs.table, theirs.time, RECORD)
        fits += math.log(PARAMETERS.overlap_area)
        before, their_tags = rows_in(self._keys, keys), theirs.tags[columns]
        earlier, dt = (self._starts, self._tags, self._evidence), abs(now - self._time)
        self._evidence = accumulate(starts, their_tags, fits, before, *earlier, dt, RECORD)
        self._keys, self._starts, self._tags, self._time = keys, starts, their_tags, now
        pairs = starts, columns, self._evidence, fits, tags[rows] == their_tags
        agrees, sharper, sure, odds = settle(*pairs, table, theirs.table, RECORD)
        offers = [Offer.of(row, theirs.ids[k], theirs.table[k]) for row, k in sure.tolist()]
        return Verdict(theirs, agrees.tolist(), sharper.tolist(), offers, odds)


def rows_in(earlier: list[str], keys: list[str]) -> Ints:
    """Where each key is in an earlier list, or -1."""
    if earlier == keys:
        return np.arange(len(keys))
    rows = {key: row for row, key in enumerate(earlier)}
    return np.array([rows.get(key, -1) for key in keys], np.int64)


def without(keys: set[str], earlier: list[str]) -> list[str]:
    """An earlier list, in which these keys are no longer found."""
    return ["" if key in keys else key for key in earlier]

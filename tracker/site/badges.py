"""The site-wide ID that each of a scene's tracks wears."""

import math
import uuid
from itertools import takewhile

import msgspec
import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.site.parameters import PARAMETERS
from floortrack.tracker.tracks import Swap, Tracks


class Badge(msgspec.Struct):
    """It is saved, so a new field needs a default."""

    id: str
    first_seen: float  # of the ID, in whichever scene
    rank: int = 1  # of this scene's claim to lead it; 0 if it follows another's
    standing: float = 0.0  # recent seconds for which the ID has been seen well
    taken: float = -math.inf  # when the track got this ID in place of another
    appeared: float = -math.inf  # when it was last shown anew, until it takes an older ID
    hidden: float = -math.inf  # when it was last shown before that

    def adopt(self, uid: str, first_seen: float, standing: float, now: float) -> None:
        """Follow a neighbour's ID. One that is new there too may still have come over a gap."""
        self.id, self.first_seen, self.standing = uid, first_seen, standing
        self.rank, self.taken = 0, now
        if first_seen < now - PARAMETERS.open_s:
            self.appeared = -math.inf

    def renew(self, key: str, now: float) -> None:
        """Take an ID that nobody has had, and the same one on every replay."""
        name = uuid.uuid5(uuid.NAMESPACE_OID, f"{key} {self.id} {now:.3f}")
        self.id, self.rank, self.standing = str(uuid.UUID(bytes=name.bytes, version=4)), 1, 0.0
        self.first_seen = self.taken = self.appeared = now


class Badges:
    """Tracks are known by their keys, which are the IDs that the engine gave them.

    Args:
        memory_s: For how long the badge of a hidden track is kept.
    """

    def __init__(self, memory_s: float) -> None:
        self.shown: dict[str, Badge] = {}  # in the order of the tracks
        self.hidden: dict[str, Badge] = {}  # oldest first
        self._memory_s = memory_s
        self._began: float | None = None  # downtime is no reason to forget those that are restored

    def follow(self, tracks: Tracks, before: float) -> set[int]:
        """Take up a step's tracks, the last step having been at `before`. Returns the new rows."""
        old, hidden, now, appeared = self.shown, self.hidden, tracks.time, set()
        self.shown = {}
        for row, key in enumerate(tracks.ids):
            if not (badge := old.pop(key, None)):
                badge = hidden.pop(key, None) or Badge(key, float(tracks.first_seen[row]))
                badge.standing *= math.exp(-abs(now - badge.hidden) / PARAMETERS.absence_s)
                badge.appeared = now
                appeared.add(row)
            self.shown[key] = badge
        self._began = now if self._began is None else self._began
        if abs(now - self._began) > self._memory_s:
            for key in [*takewhile(lambda k: abs(now - hidden[k].hidden) > self._memory_s, hidden)]:
                del hidden[key]
        for badge in old.values():
            badge.hidden = before
        hidden |= old
        return appeared

    def credit(self, seconds: list[float], dt: float) -> None:
        """Add to each shown ID's standing, of which `dt` lets some fade."""
        kept = math.exp(-dt / PARAMETERS.standing_s)
        for badge, gain in zip(self.shown.values(), seconds, strict=True):
            badge.standing = kept * badge.standing + gain

    def columns(self) -> Floats:
        """(3, n) FIRST_SEEN, RANK and STANDING of those that are shown."""
        rows = [(badge.first_seen, badge.rank, badge.standing) for badge in self.shown.values()]
        return np.array(rows).reshape(-1, 3).T

    def id_of(self, key: str) -> str:
        badge = self.shown.get(key) or self.hidden.get(key)
        return badge.id if badge else key

    def outlast(self, swap: Swap) -> bool:
        """Whether the badges stay with the objects while the engine exchanges their keys.

        They do if a neighbour has had its say since the two were confused.
        """
        keys = {swap.first: swap.second, swap.second: swap.first}
        badges = [self.shown.get(key) or self.hidden.get(key) for key in keys]
        if not any(badge and badge.taken >= swap.since for badge in badges):
            return False
        self.shown = {keys.get(key, key): badge for key, badge in self.shown.items()}
        self.hidden = {keys.get(key, key): badge for key, badge in self.hidden.items()}
        return True

    def shift_clock(self, seconds: float) -> None:
        for badge in (*self.shown.values(), *self.hidden.values()):
            badge.first_seen += seconds
            badge.taken += seconds
            badge.appeared += seconds
            badge.hidden += seconds

"""The three rules by which every scene changes its IDs, each on the digests that it has.

1. A track that is not where its ID's leader says gives the ID up.
2. Of two IDs that are surely one object's, the one with the better standing prevails.
3. The lead passes to a scene that sees the object clearly better, or that alone still shows it.
"""

import math
from dataclasses import dataclass

from floortrack.tracker.site.badges import Badge
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.neighbour import Offer, Verdict
from floortrack.tracker.site.parameters import PARAMETERS


@dataclass(frozen=True)
class Round:
    """What one scene knows at one step."""

    scene: str
    now: float
    keys: list[str]
    badges: list[Badge]  # of those tracks
    appeared: set[int]  # the rows that the step before did not show
    verdicts: dict[str, Verdict]  # of the neighbours that have told of about this time
    bridges: list[Offer]  # from across a gap
    board: Board

    def decide(self) -> None:
        """Change the badges."""
        strays = self._strays()
        for row in sorted(strays - self._adopt(strays)):
            self.badges[row].renew(self.keys[row], self.now)
        self._lead()

    def _strays(self) -> set[int]:
        strays, claims, appeared = set(), self.board.claims, self.appeared
        worn = {badge.id for row, badge in enumerate(self.badges) if row not in appeared}
        bridged = {(offer.row, offer.id) for offer in self.bridges}
        for row in sorted(appeared):
            if self.badges[row].id in worn:
                strays.add(row)
            worn.add(self.badges[row].id)
        for row, badge in enumerate(self.badges):
            claim, back = claims.get(badge.id), row in appeared
            if not claim or (not back and (badge.rank, self.scene) >= (claim.rank, claim.scene)):
                continue
            badge.rank, verdict = 0, self.verdicts.get(claim.scene)
            if (verdict and verdict.agrees[row]) or (row, badge.id) in bridged:
                continue
            # One who comes back has to prove it, if the ID has been in use meanwhile.
            used = back and self.board.used_after(badge.id, badge.hidden)
            if used or (verdict and badge.id in verdict.theirs.rows):
                strays.add(row)
        return strays

    def _offers(self) -> list[Offer]:
        """Those that come from the IDs' leaders, the best first."""
        claims = self.board.claims
        offers = [offer for offer in self.bridges if claims[offer.id].scene != self.scene]
        for scene, verdict in self.verdicts.items():
            for offer in verdict.offers:
                if (claim := claims.get(offer.id)) and claim.scene == scene:
                    offers.append(offer)
        return sorted(offers, key=lambda offer: (offer.left, -offer.standing, offer.id))

    def _adopt(self, strays: set[int]) -> set[int]:
        """Returns the rows that have taken another ID."""
        offers, taken = self._offers(), set()
        worn = {b.id for row, b in enumerate(self.badges if offers else ()) if row not in strays}
        for offer in offers:
            badge, free = self.badges[offer.row], offer.id not in worn and offer.row not in taken
            if free and (offer.row in strays or _prevails(offer, badge)):
                badge.adopt(offer.id, offer.first_seen, offer.standing, self.now)
                taken.add(offer.row)
                worn.add(offer.id)
        return taken

    def _lead(self) -> None:
        for row, badge in enumerate(self.badges):
            if not badge.rank and self._may_lead(row, badge):
                badge.rank = self.board.next_rank(badge.id)

    def _may_lead(self, row: int, badge: Badge) -> bool:
        claim = self.board.claims.get(badge.id)
        if not claim or claim.until < math.inf or claim.scene == self.scene:
            return True
        if verdict := self.verdicts.get(claim.scene):
            return verdict.sharper[row]
        # It is down or late. If it is we who are late, we have no say.
        return self.board.newest(claim.scene) < self.now


def _prevails(offer: Offer, badge: Badge) -> bool:
    """Two scenes compare standings of slightly different times, so near ties go by age."""
    if abs(offer.standing - badge.standing) < PARAMETERS.tie_s:
        return (offer.first_seen, offer.id) < (badge.first_seen, badge.id)
    return offer.standing > badge.standing

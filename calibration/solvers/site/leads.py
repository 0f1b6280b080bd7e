"""The few places for a camera that are worth following up, of all that get votes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from itertools import product

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.site.agreement import Side, one_way
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.frame import carried
from floortrack.calibration.solvers.site.rig import Rig
from floortrack.calibration.solvers.site.votes import Peak, at_instants, vote

OFFSETS = np.arange(-6, 7) / 2  # seconds, about each likely offset
OFFSET_DOUBT = 0.9  # the factor on a vote that needs the clocks to differ
SCREENED, FOLLOWED = 24, 2  # leads of one kind
FAINTEST = 0.6  # of the best lead's votes
ROUGH = 0.4  # metres by which a peak misplaces people


@dataclass(frozen=True, eq=False)
class Lead:
    peak: Peak
    floor: Floor
    rig: Rig
    others: Side  # the rig's walkers that it was voted against

    @property
    def camera(self) -> Camera:
        camera = carried(self.floor.camera, np.exp(1j * self.peak.turn), self.peak.shift)
        return replace(camera, clock_offset=self.peak.offset)

    @cached_property
    def evidence(self) -> float:
        """Unlike votes, this counts those who should have been seen twice and were not. So a thin
        overlap that is right beats a wide one that is half right."""
        own = at_instants(*self.floor.walkers, self.rig.instants, self.peak.offset)
        own = own.carried(self.peak.turn, self.peak.shift)
        return one_way(own, self.others, ROUGH, self.rig.instants).evidence


def find_leads(
    floors: Sequence[Floor], rigs: Sequence[Rig], partner: int, ahead: float
) -> list[Lead]:
    """The most promising first. See `placement.place`."""
    theirs = rigs[0].members[partner].camera.clock_offset

    def kind_of(lead: Lead) -> tuple[int, bool]:
        """Its plane, and whether it leaves the clocks alone. Each kind gets a hearing."""
        return lead.floor.plane, min(abs(lead.peak.offset), abs(lead.peak.offset - theirs)) < 0.2

    def votes(lead: Lead) -> float:
        return lead.peak.score * (1 if kind_of(lead)[1] else OFFSET_DOUBT)

    guesses = np.round(2 * np.array([0, theirs, theirs + ahead])) / 2
    offsets = [theirs, *np.unique(np.add.outer(guesses, OFFSETS)).tolist()]
    ranked = sorted(_poll(floors, rigs, partner, offsets, votes), key=votes, reverse=True)
    chosen: list[Lead] = []
    for kind in sorted(set(map(kind_of, ranked))):
        leads = _distinct([lead for lead in ranked if kind_of(lead) == kind])
        strong = votes(leads[0]) > FAINTEST * votes(ranked[0])
        if kind[1]:
            chosen += [leads[0], *nlargest(FOLLOWED, leads, lambda lead: lead.evidence)]
        elif strong:
            chosen += [leads[0], max(leads, key=lambda lead: lead.evidence)]
    return sorted(dict.fromkeys(chosen), key=lambda lead: -lead.evidence)


def _poll(
    floors: Sequence[Floor],
    rigs: Sequence[Rig],
    partner: int,
    offsets: list[float],
    votes: Callable[[Lead], float],
) -> list[Lead]:
    """The focal lengths and the clock are searched in turn, since each shows with the other off."""
    sides = [_walkers(rig, partner) for rig in rigs]
    cast: dict[tuple[int, int, float], list[Lead]] = {}

    def best(pairs: list[tuple[int, int]], offsets: list[float]) -> tuple[int, int, float]:
        for (own, other), offset in product(pairs, offsets):
            if (own, other, offset) not in cast:
                floor, rig, side = floors[own], rigs[other], sides[other]
                peaks = vote(
                    at_instants(*floor.walkers, rig.instants, offset),
                    side.footprints,
                    len(rig.instants),
                    offset,
                )
                cast[own, other, offset] = [Lead(peak, floor, rig, side) for peak in peaks]
        return max(cast, key=lambda key: max(map(votes, cast[key]), default=0))

    pairs = list(product(range(len(floors)), range(len(rigs))))
    own, other, _ = best(pairs, [0.0])
    best(pairs, [best([(0, 0), (own, other)], offsets)[2]])
    return [lead for leads in cast.values() for lead in leads]


def _walkers(rig: Rig, partner: int) -> Side:
    labels, crowd = rig.crowd([partner, *rig.neighbours(partner)])
    seen = crowd.walking & np.isin(labels, rig.members[partner].group)
    return Side(crowd.where(seen), [rig.members[partner].camera])


def _distinct(ranked: list[Lead]) -> list[Lead]:
    leads: list[Lead] = []
    for lead in ranked:
        if len(leads) < SCREENED and not any(lead.peak.is_near(each.peak) for each in leads):
            leads.append(lead)
    return leads

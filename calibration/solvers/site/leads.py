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
from floortrack.calibration.solvers.site.frame import carried, laid_on
from floortrack.calibration.solvers.site.rig import Rig
from floortrack.calibration.solvers.site.votes import Peak, at_instants, vote

OFFSETS = np.arange(-6, 7) / 2  # seconds, about each likely offset
OFFSET_DOUBT = 0.9  # the factor on a vote that needs the clocks to differ
SCREENED, FOLLOWED = 24, 2  # leads of one kind
FAINTEST = 0.6  # of the best lead's votes
SURFACES, LEAST_WALKED = 3, 0.1  # that are tried, each with this share of the partner's walkers
ROUGH = 0.4  # metres by which a peak misplaces people


@dataclass(frozen=True, eq=False)
class Target:
    """What a camera's own floor may be."""

    rig: Rig
    surface: int
    walkers: Side  # on it, whom the partner sees


@dataclass(frozen=True, eq=False)
class Lead:
    peak: Peak
    floor: Floor
    target: Target

    @property
    def camera(self) -> Camera:
        camera = carried(self.floor.camera, np.exp(1j * self.peak.turn), self.peak.shift)
        camera = laid_on(camera, self.target.rig.ground, self.target.surface)
        return replace(camera, clock_offset=self.peak.offset)

    @cached_property
    def evidence(self) -> float:
        """Unlike votes, this counts those who should have been seen twice and were not. So a thin
        overlap that is right beats a wide one that is half right."""
        rig = self.target.rig
        own = at_instants(*self.floor.walkers, rig.instants, self.peak.offset)
        own = own.carried(self.peak.turn, self.peak.shift)
        own = replace(own, base=rig.ground.heights(self.target.surface, own.places))
        return one_way(own, self.target.walkers, ROUGH, rig.instants).evidence


def find_leads(
    floors: Sequence[Floor], rigs: Sequence[Rig], partner: int, ahead: float
) -> list[Lead]:
    """The most promising first. See `placement.place`."""
    theirs = rigs[0].members[partner].camera.clock_offset

    def kind_of(lead: Lead) -> tuple[tuple[int, int], bool]:
        """Its two planes, and whether it leaves the clocks alone. Each kind gets a hearing."""
        offset = min(abs(lead.peak.offset), abs(lead.peak.offset - theirs))
        return (lead.floor.plane, lead.target.surface), offset < 0.2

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
    targets = [target for rig in rigs for target in _targets(rig, partner)]
    cast: dict[tuple[int, int, float], list[Lead]] = {}

    def best(pairs: list[tuple[int, int]], offsets: list[float]) -> tuple[int, int, float]:
        for (own, other), offset in product(pairs, offsets):
            if (own, other, offset) not in cast:
                floor, target, instants = floors[own], targets[other], rigs[0].instants
                voters = at_instants(*floor.walkers, instants, offset)
                peaks = vote(voters, target.walkers.footprints, len(instants), offset)
                cast[own, other, offset] = [Lead(peak, floor, target) for peak in peaks]
        return max(cast, key=lambda key: max(map(votes, cast[key]), default=0))

    pairs = list(product(range(len(floors)), range(len(targets))))
    own, other, _ = best(pairs, [0.0])
    best(pairs, [best([(0, 0), (own, other)], offsets)[2]])
    return [lead for leads in cast.values() for lead in leads]


def _targets(rig: Rig, partner: int) -> list[Target]:
    labels, crowd = rig.crowd([partner, *rig.neighbours(partner)])
    crowd = crowd.where(crowd.walking & np.isin(labels, rig.members[partner].group))
    counts, cameras = np.bincount(crowd.surface, minlength=1), [rig.members[partner].camera]
    return [
        Target(rig, surface, Side(crowd.where(crowd.surface == surface), cameras, rig.ground))
        for surface in np.argsort(-counts)[:SURFACES].tolist()
        if counts[surface] >= LEAST_WALKED * counts.sum()
    ]


def _distinct(ranked: list[Lead]) -> list[Lead]:
    leads: list[Lead] = []
    for lead in ranked:
        if len(leads) < SCREENED and not any(lead.peak.is_near(each.peak) for each in leads):
            leads.append(lead)
    return leads

"""Placing one more camera on a rig's floor: vote, follow up the best few peaks, and weigh them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.calibration.solvers.site.votes import Peak, vote

OFFSETS = np.arange(-6, 7) / 2  # seconds, about each likely offset
OFFSET_DOUBT = 0.9  # the factor on a vote that needs the clocks to differ
TRIALS, FAINTEST = 3, 0.6  # peaks that are followed up, down to this share of the best one's votes
ALLOWANCES = (0.5, 0.35, 0.25, 0.15, TIGHT)  # metres of calibration error to expect in each round
PEOPLE = 100  # of each overlap, in a trial's adjustment

# Log odds. The search tries some e^12 poses, and then fits nine unknowns to the best.
CONVINCING = 25.0
LEAST_SHARE = 0.4  # of the walkers that the others should see too
RIVAL = 0.8  # the share of the evidence at which a different pose leaves the matter open
LARGE_OFFSET_S, VARIED = 0.75, 0.5  # and the spread of velocities, in m/s, that can show one


@dataclass(frozen=True)
class Trial:
    rig: Rig  # with the camera in it
    evidence: float
    share: float
    rivalled: bool = False

    @property
    def convincing(self) -> bool:
        return self.evidence >= CONVINCING and self.share >= LEAST_SHARE and not self.rivalled


@dataclass(frozen=True)
class _Lead:
    peak: Peak
    floor: Floor
    rig: Rig


def place(
    index: int, floors: Sequence[Floor], rigs: Sequence[Rig], partner: int, lead: float
) -> Trial | None:
    """The best place for a camera among the people whom `partner` sees; None if nothing is voted.

    `rigs` are alternatives, the likeliest first. `lead` is a guess at the seconds by which the
    camera's clock is ahead of the partner's.
    """
    leads = _leads(floors, rigs, partner, lead)
    trials = sorted((_follow(index, partner, lead) for lead in leads), key=lambda t: -t.evidence)
    if not trials:
        return None
    best = trials[0]
    rivals = [t for t in trials[1:] if t.evidence > RIVAL * best.evidence]
    return replace(best, rivalled=any(_differ(best.rig, t.rig, index) for t in rivals))


def _leads(floors: Sequence[Floor], rigs: Sequence[Rig], partner: int, lead: float) -> list[_Lead]:
    """The focal lengths and the clock are searched in turn, since each shows with the other off."""
    crowds = [_walkers(rig, partner) for rig in rigs]
    theirs = rigs[0].members[partner].camera.clock_offset
    cast: dict[tuple[int, int, float], list[Peak]] = {}

    def doubted(peak: Peak) -> float:
        return peak.score * (1 if peak.offset in (0, theirs) else OFFSET_DOUBT)

    def poll(pairs: Sequence[tuple[int, int]], offsets: Sequence[float]) -> tuple[int, int, float]:
        for (own, other), offset in product(pairs, offsets):
            if (own, other, offset) not in cast:
                peaks = vote(*floors[own].walkers, crowds[other], rigs[0].instants, offset)
                cast[own, other, offset] = peaks
        return max(cast, key=lambda key: max(map(doubted, cast[key]), default=0))

    pairs = list(product(range(len(floors)), range(len(rigs))))
    own, other, _ = poll(pairs, [0.0])
    guesses = [0, round(2 * theirs) / 2, round(2 * (theirs + lead)) / 2]
    offsets = [theirs, *np.unique(np.add.outer(guesses, OFFSETS)).tolist()]
    poll(pairs, [poll([(0, 0), (own, other)], offsets)[2]])

    found = [_Lead(p, floors[own], rigs[other]) for (own, other, _), ps in cast.items() for p in ps]
    found.sort(key=lambda lead: -doubted(lead.peak))
    leads: list[_Lead] = []
    for each in found:
        alike = [known for known in leads if known.floor.plane == each.floor.plane]
        strong = len(alike) < TRIALS and each.peak.score > FAINTEST * found[0].peak.score
        if not alike or (strong and not any(each.peak.is_near(known.peak) for known in alike)):
            leads.append(each)
    return leads


def _walkers(rig: Rig, partner: int) -> Footprints:
    labels, crowd = rig.crowd([partner, *rig.neighbours(partner)])
    return crowd.where(crowd.walking & np.isin(labels, rig.members[partner].group))


def _follow(index: int, partner: int, lead: _Lead) -> Trial:
    """Match and adjust in turn. A partner that is alone is as unsure of its lens, so moves too."""
    rig = lead.rig.fork()
    free = [index] if len(rig.members) > 1 else [index, *rig.movable]
    rig.put(index, _carried(lead.floor.camera, lead.peak))
    for allowance in ALLOWANCES:
        rig.rematch([index], allowance)
        if not rig.links(index):
            return Trial(rig, 0.0, 0.0)
        rig.adjust(free, PEOPLE)
    rig.rematch([index], TIGHT)
    result, member = rig.agreement(index), rig.members[index]
    # Where all walk one way at one pace, a later clock cannot be told from a camera farther on.
    offset = member.camera.clock_offset - rig.members[partner].camera.clock_offset
    velocities = member.footprints.velocities[(result.partner >= 0) & member.footprints.walking]
    steady = len(velocities) < 2 or np.sqrt(velocities.var(axis=0).sum()) < VARIED
    if member.camera.position[2] <= 0 or (abs(offset) > LARGE_OFFSET_S and steady):
        return Trial(rig, 0.0, 0.0)
    return Trial(rig, result.evidence, result.share)


def _carried(camera: Camera, peak: Peak) -> Camera:
    turn = Rotation.from_rotvec([0, 0, peak.turn]).as_matrix()
    position = turn @ camera.position + [peak.shift.real, peak.shift.imag, 0]
    return replace(
        camera, rotation=turn @ camera.rotation, position=position, clock_offset=peak.offset
    )


def _differ(first: Rig, second: Rig, index: int) -> bool:
    """Whether they pair the camera's tracklets with different ones of the other cameras."""

    def pairings(rig: Rig) -> set[tuple[int, int, int, int]]:
        own, found = rig.members[index], set()
        for other in rig.links(index):
            member = rig.members[other]
            _, mine, theirs = np.intersect1d(own.group, member.group, return_indices=True)
            columns = own.sightings.instant[mine], own.sightings.tracklet[mine]
            found |= set(zip(*columns, [other] * len(mine), member.sightings.tracklet[theirs]))
        return found

    ours, theirs = pairings(first), pairings(second)
    return len(ours & theirs) < min(len(ours), len(theirs)) / 2

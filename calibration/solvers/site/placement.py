"""Placing one more camera on a rig's floor: follow up each lead, and weigh the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.leads import Lead, find_leads
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.common.arrays import Floats

ALLOWANCES = (0.5, 0.35, 0.25, 0.15, TIGHT)  # metres of calibration error to expect in each round
PEOPLE = 100  # of each overlap, in a trial's adjustment

# Evidence is in log odds against chance.
CONVINCING, BEYOND_DOUBT = 15.0, 30.0
COINCIDENCES, EPISODE_S, LARGEST_COINCIDENCE = 2, 6.0, 30.0
OFFSET_COST = 8.0  # of clocks that differ, for there are many ways in which they can
OWN_BOXES = 30  # the worth of a camera's own view, in keeping it from a pose that misshapes people
LEAST_SHARE, FULL_SHARE = 0.35, 0.7  # of the walkers that the others should see too
RIVAL = 0.8  # the share of the evidence at which a different pose leaves the matter open
LARGE_OFFSET_S, OFFSET_SHARE = 0.3, 0.55
CONTRARY, FEWEST_CONTRARY = 0.8, 0.2  # m/s off the usual velocity; and a share of the walkers


@dataclass(frozen=True)
class Trial:
    rig: Rig  # with the camera in it
    evidence: float = -np.inf
    share: float = 0.0
    rivalled: bool = False

    @property
    def sound(self) -> bool:
        return self.share >= LEAST_SHARE and not self.rivalled


def place(
    index: int, floors: Sequence[Floor], rigs: Sequence[Rig], partner: int, ahead: float
) -> Trial:
    """The best place for a camera among the people whom `partner` sees.

    `rigs` are alternatives, the likeliest first. `ahead` is a guess at the seconds by which the
    camera's clock is ahead of the partner's.
    """
    trials: list[Trial] = []
    for lead in find_leads(floors, rigs, partner, ahead):
        misfit = min(lead.floor.misfit(floor.camera) for floor in floors)
        trials.append(_follow(index, partner, lead, misfit))
        trials.sort(key=lambda trial: -trial.evidence)
        if len(trials) > 1 and trials[0].evidence > BEYOND_DOUBT and trials[0].share > FULL_SHARE:
            break
    if not trials:
        return Trial(rigs[0])
    best = trials[0]
    rivals = [t for t in trials[1:] if t.evidence > RIVAL * best.evidence]
    return replace(best, rivalled=any(_differ(best.rig, t.rig, index) for t in rivals))


def _follow(index: int, partner: int, lead: Lead, misfit: float) -> Trial:
    """Match and adjust in turn. A partner that is alone is as unsure of its lens, so moves too.

    `misfit` is the least that the camera's own floors have.
    """
    rig = lead.target.rig.fork()
    free = [index] if len(rig.members) > 1 else [index, *rig.movable]
    rig.put(index, lead.camera)
    for allowance in ALLOWANCES:
        rig.rematch([index], allowance)
        if not rig.links(index):
            return Trial(rig)
        rig.adjust(free, PEOPLE)
    rig.rematch([index], TIGHT)
    result, member = rig.agreement(index), rig.members[index]
    offset = member.camera.clock_offset - rig.members[partner].camera.clock_offset
    shifted = min(abs(offset), abs(member.camera.clock_offset)) > LARGE_OFFSET_S
    if member.camera.position[2] <= member.footprints.base.min(initial=0):
        return Trial(rig)
    upright = all(map(rig.is_grounded, free))
    doubts = _coincidences(result.odds, rig.instants) + OFFSET_COST * shifted
    doubts += max(lead.floor.misfit(member.camera, rig.ground) - misfit, 0) * OWN_BOXES
    # A wrong offset matches those who walk one way, so a large one must match most.
    half = abs(offset) > 3 * LARGE_OFFSET_S and result.share < OFFSET_SHARE
    most = np.inf if upright and not (shifted and (half or _one_way_traffic(rig, index))) else 0.0
    return Trial(rig, min(result.evidence - doubts, most), result.share)


def _one_way_traffic(rig: Rig, index: int) -> bool:
    """Where all walk one way at one pace, a later clock cannot be told from a camera farther on."""
    member = rig.members[index]
    shared = member.footprints.walking & np.isin(member.group, rig.others(index)[0])
    if not len(velocities := member.footprints.velocities[shared]):
        return True
    contrary = np.linalg.norm(velocities - np.median(velocities, axis=0), axis=1) > CONTRARY
    return bool(contrary.mean() < FEWEST_CONTRARY)


def _coincidences(odds: Floats, instants: Floats) -> float:
    """The evidence of the best few episodes. A search this wide can make so many fit anywhere."""
    total, odds = 0.0, odds.copy()
    ends = np.searchsorted(instants, instants + EPISODE_S)
    for _ in range(COINCIDENCES):
        sums = np.r_[0, np.cumsum(odds)]
        first = int(np.argmax(sums[ends] - sums[:-1]))
        total += float(np.clip(odds[first : ends[first]].sum(), 0, LARGEST_COINCIDENCE))
        odds[first : ends[first]] = 0
    return total


def _differ(first: Rig, second: Rig, index: int) -> bool:
    """Whether they pair the camera's tracklets with different ones of the other cameras."""

    def pairings(rig: Rig) -> set[tuple[int, int, int, int]]:
        own, found = rig.members[index], set()
        for other in rig.links(index):
            member = rig.members[other]
            _, mine, theirs = np.intersect1d(own.group, member.group, return_indices=True)
            columns = own.sightings.instant[mine], own.sightings.tracklet[mine]
            partner = member.sightings.tracklet[theirs]
            found |= set(zip(*columns, [other] * len(mine), partner, strict=True))
        return found

    ours, theirs = pairings(first), pairings(second)
    return len(ours & theirs) < min(len(ours), len(theirs)) / 2

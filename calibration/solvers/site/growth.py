"""Joining cameras into rigs, the most closely tied first.

Every camera starts as a rig of its own. A newcomer is weighed against all the cameras of the rig
that it joins, so every loop of views checks it. Joins that are beyond doubt are all made before any
other, so that a coincidence cannot take the place of a true neighbour.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.footing import cast_on
from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.frame import carried, laid_on
from floortrack.calibration.solvers.site.placement import (
    BEYOND_DOUBT,
    CONVINCING,
    LEAST_SHARE,
    Trial,
    place,
)
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.calibration.solvers.site.ties import find_ties
from floortrack.common.arrays import Floats

PARTNERS = 4  # of each camera, that it is tried with
SEED_FLOORS = 4  # of a partner that is still alone
PEOPLE = 120  # of each overlap, when a newcomer's neighbours settle
POOR_SHARE, BETTER = 0.6, 1.1  # see `Agreement`; and a factor on the evidence


@dataclass(frozen=True)
class Attempt:
    evidence: float
    sound: bool  # see `Trial`
    hopeful: bool  # more people, or better known neighbours, may well settle it
    links: int  # that the two cameras had then, which is how well their people were located


class Growth:
    def __init__(
        self,
        subjects: Sequence[Subject],
        floors: Mapping[int, list[Floor]],
        instants: Floats,
        ground: Ground,
    ) -> None:
        self.subjects, self.floors, self._instants = subjects, floors, instants
        given = Rig(subjects, instants, ground)
        for index, subject in enumerate(subjects):
            if subject.known == "pose":
                given.put(index, subject.camera)
                given.rematch([index], 2 * TIGHT)
        self.dissenters = _drop_dissenters(given)
        for _ in range(2 * bool(given.members)):
            given.learn_shape(PEOPLE)
            given.rematch(list(given.members), 2 * TIGHT)
        self._rigs = dict.fromkeys(given.members, given) | {i: self.alone(i) for i in floors}
        prints = {index: rig.members[index].footprints for index, rig in self._rigs.items()}
        self._ties = find_ties(prints, instants)
        self._attempts: dict[tuple[int, int], Attempt] = {}

    def alone(self, index: int, floor: int = 0) -> Rig:
        rig = Rig(self.subjects, self._instants)
        rig.shape = self.floors[index][floor].shape
        rig.put(index, self.floors[index][floor].camera)
        return rig

    def grow(self, report: Callable[[int, float], None]) -> list[Rig]:
        """`report` is told of each camera that is about to be tried, and the share that is done."""
        pairs, count = self._likely_pairs(), len(set(self._rigs.values()))
        for bar in (BEYOND_DOUBT, CONVINCING, CONVINCING):
            for pair in pairs:
                if self._worth_trying(pair, bar):
                    index, partner = sorted(pair, key=self._standing)
                    report(index, 1 - len(set(self._rigs.values())) / count)
                    self._try(index, partner, bar)
        for index in self.floors:
            self._reconsider(index)
        return list(dict.fromkeys(self._rigs.values()))

    def nearly_joined(self, index: int) -> int | None:
        """The camera of another rig that this one is likeliest to share a view with, if any is."""
        hopes = {
            sum(pair) - index: attempt.evidence
            for pair, attempt in self._attempts.items()
            if index in pair and attempt.hopeful and len({self._rigs[i] for i in pair}) > 1
        }
        return max(hopes, key=hopes.__getitem__, default=None)

    def _reconsider(self, index: int) -> None:
        """An early join had few views to check it, and may have got the people right but the lens
        or the floor wrong. The camera then matches few of them."""
        rig = self._rigs[index]
        if len(links := rig.links(index)) < 2:
            return
        now = rig.agreement(index)
        if now.share > POOR_SHARE:
            return
        partner = max(links, key=links.__getitem__)
        ahead = self._ties[index, partner].offset
        trial = place(index, self.floors[index], [rig.without([index])], partner, ahead)
        if trial.sound and trial.rig.agreement(index).evidence > BETTER * now.evidence:
            self._rigs |= dict.fromkeys(rig.members, trial.rig)

    def _likely_pairs(self) -> list[tuple[int, int]]:
        ranked = sorted(self._ties, key=lambda pair: -self._ties[pair].strength)
        ranks, likely = Counter[int](), dict[tuple[int, int], None]()
        for camera, other in ranked:
            ranks[camera] += 1
            if ranks[camera] <= PARTNERS:
                likely[min(camera, other), max(camera, other)] = None
        return list(likely)

    def _standing(self, index: int) -> tuple[bool, int]:
        """The camera of lower standing is the one to move."""
        return self._rigs[index].anchored, len(self._rigs[index].members)

    def _links(self, pair: tuple[int, int]) -> int:
        return sum(len(self._rigs[index].links(index)) for index in pair)

    def _worth_trying(self, pair: tuple[int, int], bar: float) -> bool:
        if self._rigs[pair[0]] is self._rigs[pair[1]]:
            return False
        if not (last := self._attempts.get(pair)):
            return True
        if last.sound and last.evidence >= bar:
            return True
        return self._links(pair) > (last.links if last.hopeful else 3 * last.links + 1)

    def _try(self, index: int, partner: int, bar: float) -> None:
        pair = min(index, partner), max(index, partner)
        own, theirs = self._rigs[index], [self._rigs[partner]]
        if len(theirs[0].members) == 1 and partner in self.floors:
            seeds = range(min(len(self.floors[partner]), SEED_FLOORS))
            theirs = [self.alone(partner, floor) for floor in seeds]
        # Its own rig has settled its lens, unless that is only a pair.
        floors, size = self.floors[index], len(own.members)
        settled = replace(floors[0], camera=own.members[index].camera, plane=-1, shape=own.shape)
        floors = [settled] * (size > 1) + floors * (size < 3)
        trial = place(index, floors, theirs, partner, self._ties[index, partner].offset)
        hopeful = trial.share >= LEAST_SHARE and trial.evidence > -CONVINCING
        self._attempts[pair] = Attempt(trial.evidence, trial.sound, hopeful, self._links(pair))
        if trial.sound and trial.evidence >= bar:
            rig = _merged(trial, own, index)
            self._rigs |= dict.fromkeys(rig.members, rig)


def _merged(trial: Trial, own: Rig, index: int) -> Rig:
    """The rest of a camera's own rig comes along, and then the cameras round the join settle."""
    rig, old = trial.rig, own.members[index]
    before, after = old.camera, rig.members[index].camera
    surface = int(np.bincount(rig.members[index].footprints.surface).argmax())
    feet = old.footprints.feet
    places = np.array([feet, cast_on(rig.ground, surface, after, before.project(feet))]) @ [
        1,
        1j,
        0,
    ]
    there, here = places[:, np.isfinite(places).all(axis=0)]
    similarity = np.polyfit(there, here, 1)
    for other, member in own.members.items():
        if other != index:
            offset = member.camera.clock_offset + after.clock_offset - before.clock_offset
            camera = laid_on(carried(member.camera, *similarity), rig.ground, surface)
            rig.put(other, replace(camera, clock_offset=offset))
            rig.rematch([other], 3 * TIGHT)
    near = [other for other in (index, *rig.links(index)) if other in rig.movable]
    for allowance in (2 * TIGHT, TIGHT):
        rig.adjust(near, PEOPLE)
        rig.rematch(near, allowance)
    return rig


def _drop_dissenters(given: Rig) -> list[int]:
    """A camera of known pose that two others outvote has moved, and would mislead."""
    dropped = []
    while len(given.members) > 2:
        evidence = {index: given.agreement(index).evidence for index in given.members}
        if evidence[worst := min(evidence, key=evidence.__getitem__)] > -CONVINCING:
            break
        del given.members[worst]
        dropped.append(worst)
    return dropped

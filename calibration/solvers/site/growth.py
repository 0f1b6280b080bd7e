"""Growing rigs from the most closely tied cameras outward, one camera at a time.

A newcomer is weighed against all the cameras that are placed, so every loop of views checks it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from floortrack.calibration.solvers.site.floors import Floor
from floortrack.calibration.solvers.site.placement import CONVINCING, Trial, place
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.calibration.solvers.site.ties import find_ties
from floortrack.common.arrays import Floats

PARTNERS = 4  # of each camera, that it is tried with
SEED_FLOORS = 4  # of a partner that is not yet placed itself
PEOPLE = 120  # of each overlap, when a newcomer's neighbours settle


@dataclass(frozen=True)
class Miss:
    """The nearest that a camera came to being placed."""

    partner: int
    evidence: float


class Growth:
    def __init__(
        self,
        subjects: Sequence[Subject],
        floors: Mapping[int, list[Floor]],
        instants: Floats,
        report: Callable[[int, float], None],
    ) -> None:
        """`report` is told of each camera that is about to be tried, and of the share that are placed."""
        self._subjects, self.floors, self._instants = subjects, floors, instants
        self._report, self.misses = report, dict[int, Miss]()
        self.waiting = set(floors)
        self.given = Rig(subjects, instants)
        for index, subject in enumerate(subjects):
            if subject.known == "pose":
                self.given.put(index, subject.camera)
                self.given.rematch([index], 2 * TIGHT)
        self.doubted = self._drop_dissenters()
        members = self.given.members | {i: self.alone(i).members[i] for i in floors}
        self._ties = find_ties({i: member.footprints for i, member in members.items()}, instants)
        ranked = sorted(self._ties, key=lambda pair: -self._ties[pair].strength)
        ranks = dict.fromkeys(members, 0)
        likely = set()
        for camera, other in ranked:
            ranks[camera] += 1
            if ranks[camera] <= PARTNERS:
                likely |= {(camera, other), (other, camera)}
        self._pairs = [pair for pair in ranked if pair in likely]
        self._tried: dict[tuple[int, int], int] = {}  # how many links the partner had then

    def alone(self, index: int, floor: int = 0) -> Rig:
        rig = Rig(self._subjects, self._instants)
        rig.put(index, self.floors[index][floor].camera)
        return rig

    def rigs(self) -> list[Rig]:
        """Of two or more cameras each; or only the one with the cameras that were given."""
        if self.given.members:
            return [self._grown(self.given)]
        rigs = []
        for index, partner in self._pairs:
            if {index, partner} <= self.waiting and (partner, index) not in self._tried:
                count = min(len(self.floors[partner]), SEED_FLOORS)
                seeds = [self.alone(partner, floor) for floor in range(count)]
                if rig := self._joined(index, partner, seeds):
                    self.waiting.remove(partner)
                    rigs.append(self._grown(rig))
        return rigs

    def _drop_dissenters(self) -> list[int]:
        """A given camera that two others outvote has moved, and would mislead."""
        dropped = []
        while len(self.given.members) > 2:
            evidence = {index: self.given.agreement(index).evidence for index in self.given.members}
            if evidence[worst := min(evidence, key=evidence.__getitem__)] > -CONVINCING / 2:
                break
            del self.given.members[worst]
            dropped.append(worst)
        return dropped

    def _grown(self, rig: Rig) -> Rig:
        while pair := self._next(rig):
            rig = self._joined(*pair, [rig]) or rig
        return rig

    def _next(self, rig: Rig) -> tuple[int, int] | None:
        """A pair is worth another try once the partner's people are located much better."""
        pairs = [(i, other) for i, other in self._pairs if i in self.waiting and other in rig.members]
        fresh = (pair for pair in pairs if pair not in self._tried)
        again = (pair for pair in pairs if len(rig.links(pair[1])) > 2 * self._tried[pair])
        return next(fresh, None) or next(again, None)

    def _joined(self, index: int, partner: int, rigs: list[Rig]) -> Rig | None:
        self._report(index, 1 - len(self.waiting) / len(self.floors))
        self._tried[index, partner] = len(rigs[0].links(partner))
        trial = place(index, self.floors[index], rigs, partner, self._ties[index, partner].offset)
        if not trial or not trial.convincing:
            self._note(index, partner, trial)
            return None
        self.waiting.remove(index)
        rig = trial.rig
        near = [other for other in (index, *rig.links(index)) if other in rig.movable]
        for allowance in (2 * TIGHT, TIGHT):
            rig.adjust(near, PEOPLE)
            rig.rematch(near, allowance)
        return rig

    def _note(self, index: int, partner: int, trial: Trial | None) -> None:
        evidence = trial.evidence if trial else 0.0
        for camera, other in ((index, partner), (partner, index)):
            if camera not in self.misses or evidence > self.misses[camera].evidence:
                self.misses[camera] = Miss(other, evidence)

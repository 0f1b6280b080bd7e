"""New poses for the cameras that a running service distrusts. It runs on capture time."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from uuid import uuid4

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.pose import angle_between
from floortrack.calibration.solvers.site.solve import Progress
from floortrack.tracker.health.footage import Collector
from floortrack.tracker.health.replacing import Replacement, place_again
from floortrack.tracker.pipeline import Step

WINDOW_S = 120.0  # of footage
FIRST_WAIT_S, LONGEST_WAIT_S, LONGER = 15.0, 240.0, 1.4  # between tries
FORGIVEN_S = 20.0  # for which a camera must agree again, since the doubt of it can flicker
SAME_DEG, SAME_M = 1.0, 0.2  # within which a new try confirms a pose, or finds the stated one

Job = Callable[[Progress], dict[str, Replacement]]


@dataclass(frozen=True)
class Proposal:
    id: str  # of this very pose, so that what is applied is what was seen
    replacement: Replacement


class Proposer:
    """`add` is cheap, and now and then gives a job that takes seconds and may run on any thread.
    Hand its result to `finish`. Make a new one for a new scene."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.proposals: dict[str, Proposal] = {}  # by camera; replaced whole
        self.waiting: dict[str, str] = {}  # likewise: why each other suspect has none
        self._suspected: dict[str, float] = {}  # when each last was
        self._collector = Collector(scene, WINDOW_S)
        self._time, self._due, self._wait = -math.inf, math.inf, FIRST_WAIT_S
        self._working: Collector | None = None

    def add(self, step: Step, suspects: Collection[str]) -> Job | None:
        now, known = step.tracks.time, self._suspected.keys()
        # What was filmed before a knock, or by another clock, would mislead.
        if suspects and (set(suspects) - known or not 0 <= now - self._time < WINDOW_S):
            self._collector = Collector(self.scene, WINDOW_S)
            self._due, self._wait = now + FIRST_WAIT_S, FIRST_WAIT_S
        self._time = now
        recent = {uid: at for uid, at in self._suspected.items() if abs(now - at) < FORGIVEN_S}
        self._suspected = recent | dict.fromkeys(suspects, now)
        if self._suspected.keys() != known:
            self._publish(self.proposals, self.waiting)
        if not self._suspected:
            return None
        for frame in step.frames:
            self._collector.add(frame)
        if self._working or now < self._due:
            return None
        self._working, lost = self._collector, set(self._suspected)
        reels = {uid: reel.copy() for uid, reel in self._collector.reels.items()}
        return lambda progress: place_again(self.scene, reels, lost, progress)

    def finish(self, found: dict[str, Replacement]) -> list[Proposal]:
        """Returns the proposals that are new. One stands while too few people are about to tell."""
        stale, self._working = self._working is not self._collector, None
        if stale:
            return []
        self._due, self._wait = self._time + self._wait, min(LONGER * self._wait, LONGEST_WAIT_S)
        new, waiting = {}, {}
        for uid, replacement in found.items():
            if not replacement.camera:
                waiting[uid] = replacement.placing.detail
            elif replacement.turn_deg < SAME_DEG / 2 and replacement.shift_m < SAME_M / 2:
                waiting[uid] = "the people put it where the scene has it"
            elif uid not in self.proposals or _supersedes(replacement, self.proposals[uid]):
                new[uid] = Proposal(uuid4().hex[:12], replacement)
        self._publish(self.proposals | new, waiting)
        return [proposal for uid, proposal in new.items() if uid in self.proposals]

    def _publish(self, proposals: dict[str, Proposal], waiting: dict[str, str]) -> None:
        self.proposals = {uid: each for uid, each in proposals.items() if uid in self._suspected}
        self.waiting = {
            uid: waiting.get(uid, "it is being watched: people must walk where others see them too")
            for uid in self._suspected.keys() - proposals.keys()
        }


def _supersedes(replacement: Replacement, standing: Proposal) -> bool:
    new, old = replacement.camera, standing.replacement.camera
    assert new and old
    return angle_between(new, old) > SAME_DEG or math.dist(new.position, old.position) > SAME_M

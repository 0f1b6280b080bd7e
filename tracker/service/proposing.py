"""Runs a scene's `Proposer`, whose jobs take seconds, on a thread of their own."""

import logging
from collections.abc import Collection
from queue import SimpleQueue
from threading import Lock, Thread

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.health.proposals import Job, Proposer
from floortrack.tracker.health.replacing import Replacement
from floortrack.tracker.pipeline import Step
from floortrack.tracker.service.courtesy import giving_way

log = logging.getLogger(__name__)

SHARE = 0.5  # of a core

_turn = Lock()


class Proposing:
    """Any thread may read `proposer`. Make a new one for a new scene."""

    def __init__(self, scene: Scene) -> None:
        self.proposer = Proposer(scene)
        self._results: SimpleQueue[dict[str, Replacement]] = SimpleQueue()

    def add(self, step: Step, suspects: Collection[str]) -> None:
        if job := self.proposer.add(step, suspects):
            name = f"propose-{self.proposer.scene.uid}"
            Thread(target=self._run, args=(job,), name=name, daemon=True).start()

    def collect(self) -> None:
        """Take in a job that has finished. Call it on the thread that calls `add`."""
        if self._results.empty():
            return
        scene = self.proposer.scene.uid
        for proposal in self.proposer.finish(self._results.get()):
            found = proposal.replacement
            log.warning(
                "camera %s has turned by %.1f degrees and shifted by %.2f m. To apply it (--edit): "
                "POST /api/scenes/%s/proposals/%s/apply",
                found.placing.camera,
                found.turn_deg,
                found.shift_m,
                scene,
                proposal.id,
                extra={"fields": {"scene": scene, "camera": found.placing.camera}},
            )

    def _run(self, job: Job) -> None:
        found = {}
        try:
            with _turn, giving_way(SHARE):
                found = job(lambda *_: None)
        except Exception:
            log.exception("scene %s: no pose could be worked out", self.proposer.scene.uid)
        self._results.put(found)

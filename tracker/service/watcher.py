"""Runs a scene's camera watch beside its tracking, since a survey takes longer than a step."""

import logging
import math
from threading import Lock, Thread
from time import sleep, thread_time

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.verdict import Verdict
from floortrack.tracker.health.review import Finding, Review, offer_text
from floortrack.tracker.health.still_objects import Offer
from floortrack.tracker.health.watch import CameraWatch
from floortrack.tracker.pipeline import Step
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.proposing import Proposing

log = logging.getLogger(__name__)

BACKLOG_STEPS, BACKLOG_BYTES = 1_000, 64 << 20
BYTES_PER_BOX = 100  # with its share of the tracks
REST = 5.0  # seconds for each second of work, so that all watches together take a sixth of a core
EXAMINE_S = 2.0  # between two rounds of looking for causes

_turn = Lock()


class Watcher:
    """When it falls behind it skips a whole stretch, because a survey needs unbroken traffic."""

    def __init__(self, scene: Scene) -> None:
        self.scene = self._watched = scene  # assign to `scene` to change it
        self._watch = CameraWatch(scene)
        self.health: dict[str, Verdict] = self._watch.health()
        self._review, self._examined, self._turns = Review(scene), math.inf, 0
        self.findings: dict[str, Finding] = {}
        self.offers: list[Offer] = []
        self.stature = ""
        self.proposing = Proposing(scene)
        self.offsets: dict[str, float] = {}  # as the pipeline has learned them; assign to it
        self._steps: Backlog[tuple[Scene, Step]] = Backlog(BACKLOG_STEPS, BACKLOG_BYTES)
        self._skipping = self._stopped = False
        Thread(target=self._run, name=f"watch-{scene.uid}", daemon=True).start()

    def submit(self, step: Step) -> None:
        if not (self._skipping and self._steps):
            size = BYTES_PER_BOX * len(step.tracks.matches)
            size += sum(f.embeddings.nbytes for f in step.frames if f.embeddings is not None)
            self._skipping = bool(self._steps.put((self.scene, step), size))

    def stop(self) -> None:
        self._stopped = True

    def _run(self) -> None:
        while not self._stopped:
            queued = self._steps.get(0.5)
            if self._watched is not self.scene:
                self._watched = self.scene
                self._watch.set_scene(self._watched)
                self._review, self.proposing = Review(self._watched), Proposing(self._watched)
            self.proposing.collect()
            if queued and queued[0] is self._watched:
                with _turn:
                    started = thread_time()
                    self._update(queued[1])
                    if (spent := thread_time() - started) > 0.001:
                        sleep(REST * spent)
            self.health = self._watch.health()

    def _update(self, step: Step) -> None:
        try:
            changes = self._watch.update(step.frames, step.tracks)
            self._review_step(step)
            self.proposing.add(step, self._knocked(step.tracks.set_aside))
        except Exception:
            log.exception("scene %s: the camera watch starts again", self._watched.uid)
            self._watch.set_scene(self._watched)
            return
        for health in changes:
            was_moved = self.health[health.camera].status == "moved"
            usual = logging.INFO if was_moved else logging.DEBUG
            level = logging.WARNING if health.status == "moved" else usual
            fields = {"scene": self._watched.uid, "camera": health.camera, "status": health.status}
            parts = health.camera, health.status, health.detail
            log.log(level, "camera %s: %s: %s", *parts, extra={"fields": fields})

    def _knocked(self, set_aside: tuple[str, ...]) -> set[str]:
        """The cameras that a new pose may mend. Some must be left to place them by."""
        moved = {*set_aside, *(uid for uid, each in self.health.items() if each.status == "moved")}
        moved = moved if len(moved) < len(self._watched.cameras) else set(set_aside)
        other_causes = ("frozen", "resolution")
        return moved - {uid for uid, found in self.findings.items() if found.kind in other_causes}

    def _review_step(self, step: Step) -> None:
        for offer in self._review.add(step):
            log.warning("scene %s: %s", self._watched.uid, offer_text(offer))
        if 0 <= step.tracks.time - self._examined < EXAMINE_S:
            return
        self._examined, self.offers = step.tracks.time, self._review.offers()
        if (stature := self._review.stature()) and not self.stature:
            log.warning("scene %s: %s", self._watched.uid, stature)
        self.stature = stature
        self._examine(step.tracks.set_aside)

    def _examine(self, set_aside: tuple[str, ...]) -> None:
        """The suspects, and one more camera in turn."""
        cameras, self._turns = self._watched.cameras, self._turns + 1
        suspects = {*set_aside, *self.findings, cameras[self._turns % len(cameras)].uid}
        findings = {}
        for uid in suspects & {camera.uid for camera in cameras}:
            finding = self._review.finding(uid, uid in set_aside, self.offsets.get(uid, 0.0))
            before, fields = self.findings.get(uid), {"scene": self._watched.uid, "camera": uid}
            if finding:
                findings[uid] = finding
            if finding and (not before or before.kind != finding.kind):
                parts = uid, " is set aside" * (uid in set_aside), finding.detail
                extra = {"fields": fields | {"status": finding.kind}}
                log.warning("camera %s%s: %s", *parts, extra=extra)
            elif before and not finding:
                log.info("camera %s agrees again", uid, extra={"fields": fields | {"status": "ok"}})
        self.findings = findings

"""Runs a scene's camera watch beside its tracking, since a survey takes longer than a step."""

import logging
from threading import Lock, Thread
from time import sleep, thread_time

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.verdict import Verdict
from floortrack.tracker.health.watch import CameraWatch
from floortrack.tracker.pipeline import Step
from floortrack.tracker.service.backlog import Backlog

log = logging.getLogger(__name__)

BACKLOG_STEPS, BACKLOG_BYTES = 1_000, 64 << 20
BYTES_PER_BOX = 100  # with its share of the tracks
REST = 1.5  # seconds for each second of work, so that all watches together take 40 % of a core

_turn = Lock()


class Watcher:
    """When it falls behind it skips a whole stretch, because a survey needs unbroken traffic."""

    def __init__(self, scene: Scene) -> None:
        self.scene = self._watched = scene  # assign to `scene` to change it
        self._watch = CameraWatch(scene)
        self.health: dict[str, Verdict] = self._watch.health()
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

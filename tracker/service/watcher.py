"""Runs the camera watches beside tracking, since a survey takes longer than a step."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock, Thread
from time import sleep, thread_time

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.verdict import Verdict
from floortrack.tracker.health.review import Finding, Review
from floortrack.tracker.health.watch import WINDOW_S, CameraWatch
from floortrack.tracker.pipeline import Step
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.courtesy import giving_way
from floortrack.tracker.service.proposing import Proposing

log = logging.getLogger(__name__)

BACKLOG_STEPS, BACKLOG_BYTES = 1_000, 64 << 20
BYTES_PER_BOX = 100  # with its share of the tracks
SHARE = 1 / 6  # of a core, the most for all watches together
ROUTINE_SHARE = 0.01  # for surveys while nothing seems wrong, and as much for looking for causes
LONE_SHARE = 0.05  # the same for a single scene
SURVEY_S, SEARCH_S = 0.06, 0.01  # that those take in a small scene
TURNED = math.radians(0.6)  # since the last survey, from which a camera is worth another
EXAMINE_S = 2.0  # between two rounds of looking for causes
ROUND_S, TURN_S = 0.5, 0.02  # between rounds of all scenes, and of work for one of them


class _Rota:
    """The one thread of all watchers."""

    def __init__(self) -> None:
        self.watchers: list[Watcher] = []  # replaced whole
        self._lock = Lock()
        self._thread = Thread(target=self._run, name="watch", daemon=True)

    def add(self, watcher: "Watcher") -> None:
        with self._lock:
            self.watchers = [*self.watchers, watcher]
            if not self._thread.ident:
                self._thread.start()

    def remove(self, watcher: "Watcher") -> None:
        with self._lock:
            self.watchers = [other for other in self.watchers if other is not watcher]

    def _run(self) -> None:
        while True:
            behind = [watcher.catch_up() for watcher in self.watchers]
            if not any(behind):
                sleep(ROUND_S)


_rota = _Rota()


class _Allowance:
    """A scene's part of the routine share. It runs on capture time, so a replay gets as much."""

    def __init__(self, usual_s: float) -> None:
        self.owed_s = len(_rota.watchers) * usual_s / ROUTINE_SHARE  # so scenes start in turn

    @property
    def spent(self) -> bool:
        return self.owed_s > 0

    def earn(self, seconds: float) -> None:
        self.owed_s = max(self.owed_s - seconds, 0.0)

    def forgive(self) -> None:
        self.owed_s = 0.0

    @contextmanager
    def paying(self) -> Iterator[None]:
        started = thread_time()
        yield
        scenes = max(len(_rota.watchers), 1)
        share = max(ROUTINE_SHARE, LONE_SHARE / scenes) / scenes
        self.owed_s += (thread_time() - started) / share


class Watcher:
    """A scene in doubt is watched at full pace, and the others as their allowance lasts.

    When it falls behind it skips a whole stretch, because a survey needs unbroken traffic.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = self._watched = scene  # assign to `scene` to change it
        self._watch = CameraWatch(scene)
        self.health: dict[str, Verdict] = self._watch.health()
        self._review, self._unexamined_s, self._examined = Review(scene), 0.0, 0
        self.findings: dict[str, Finding] = {}
        self.stature = ""
        self.proposing = Proposing(scene)
        self.turns: list[list[float]] = []  # as the engine has learned them; assign to it
        self._surveyed_turns = self.turns
        self._set_aside: tuple[str, ...] = ()
        self._surveys, self._examinations = _Allowance(SURVEY_S), _Allowance(SEARCH_S)
        self._time = math.inf
        self._steps: Backlog[tuple[Scene, Step]] = Backlog(BACKLOG_STEPS, BACKLOG_BYTES)
        self._skipping = False
        _rota.add(self)

    def submit(self, step: Step) -> None:
        if not (self._skipping and self._steps):
            size = BYTES_PER_BOX * len(step.tracks.matches)
            size += sum(f.embeddings.nbytes for f in step.frames if f.embeddings is not None)
            self._skipping = bool(self._steps.put((self.scene, step), size))

    def stop(self) -> None:
        _rota.remove(self)

    def catch_up(self) -> bool:
        """Work for one turn. Returns whether steps are left."""
        try:
            if self._watched is not self.scene:
                self._watched = self.scene
                self._watch.set_scene(self._watched)
                self._review, self.proposing = Review(self._watched), Proposing(self._watched)
                self.health = self._watch.health()
                self._surveys.forgive()
            self.proposing.collect()
            self._take_steps()
            if self._unexamined_s >= EXAMINE_S:
                self._unexamined_s = 0.0
                self._examine(self._set_aside)
                self._report()
        except Exception:
            log.exception("scene %s: the camera watch starts again", self._watched.uid)
            self._watch.set_scene(self._watched)
        return bool(self._steps)

    def _take_steps(self) -> None:
        """While the next survey is far off, the watch need not see them."""
        if not self._watch.surveying and self._in_doubt():
            self._surveys.forgive()
        dozing = self._surveys.owed_s > WINDOW_S and not self._watch.surveying
        until = thread_time() + TURN_S
        with nullcontext() if dozing or not self._steps else giving_way(SHARE):
            while self._unexamined_s < EXAMINE_S and (queued := self._steps.get()):
                if queued[0] is self._watched:
                    self._take(queued[1], dozing)
                if not dozing and thread_time() > until:
                    break

    def _take(self, step: Step, dozing: bool) -> None:
        elapsed, self._time = max(step.tracks.time - self._time, 0.0), step.tracks.time
        self._unexamined_s, self._set_aside = self._unexamined_s + elapsed, step.tracks.set_aside
        self._surveys.earn(elapsed)
        self._examinations.earn(elapsed)
        self._review.add(step)
        if not dozing:
            self._survey(step)
            self.proposing.add(step, self._knocked(self._set_aside))

    def _in_doubt(self) -> bool:
        """Even a slight knock soon shows in the turn by which the engine makes up for it."""
        turns = self.turns
        if len(turns) != len(self._surveyed_turns):
            self._surveyed_turns = turns
        turned = max(map(math.dist, turns, self._surveyed_turns), default=0) > TURNED
        proposer = self.proposing.proposer
        suspects = self._set_aside or proposer.proposals or proposer.waiting
        return turned or bool(suspects) or not self._watch.calm

    def _survey(self, step: Step) -> None:
        watch, surveys = self._watch, self._watch.surveys
        idle = self._surveys.spent and not watch.surveying
        with self._surveys.paying() if watch.surveying else nullcontext():
            changes = watch.update(step.frames, step.tracks, idle)
        if watch.surveys > surveys:
            self._log(changes)
            self.health, self._surveyed_turns = watch.health(), self.turns

    def _log(self, changes: list[Verdict]) -> None:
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
        other_causes = ("frozen", "resolution", "clock")
        return moved - {uid for uid, found in self.findings.items() if found.kind in other_causes}

    def _report(self) -> None:
        if (stature := self._review.stature(self.findings.values())) and not self.stature:
            log.warning("scene %s: %s", self._watched.uid, stature)
        self.stature = stature

    def _examine(self, set_aside: tuple[str, ...]) -> None:
        """The suspects, and one more camera in turn."""
        cameras, suspects = self._watched.cameras, {*set_aside, *self.findings}
        if not self._examinations.spent:
            self._examined += 1
            suspects.add(cameras[self._examined % len(cameras)].uid)
        findings = {}
        for uid in suspects & {camera.uid for camera in cameras}:
            routine = uid not in set_aside and uid not in self.findings
            with giving_way(SHARE), self._examinations.paying() if routine else nullcontext():
                finding = self._review.finding(uid, uid in set_aside)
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

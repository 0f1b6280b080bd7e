"""The live watch: is each camera still where the scene says?"""

import math
from collections import deque
from collections.abc import Generator, Sequence

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.people.survey import CALM, slices, survey
from floortrack.calibration.solvers.people.verdict import FEWEST_BOXES, Verdict, judge
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.sampler import Sampler
from floortrack.tracker.tracks import Tracks

WINDOW_S = 14.0
PERIOD_S, CALM_PERIOD_S = 4.0, 6.0  # between the starts of surveys
SPREAD_S = 2.0  # over which a survey's work is spread, so that no step waits for all of it
EVIDENCE = 5.0  # more than for a whole recording, since a few seconds of traffic mislead more
EVIDENCE_TO_STAY = 3.5  # so that a camera near the limit does not flicker


class CameraWatch:
    """Surveys the last seconds of traffic again and again. It runs on capture time, not a clock.

    A camera's status changes when two surveys in a row agree, and stands while nobody is about.
    """

    _work: Generator[None, None, list[Verdict]] | None
    _time: float
    _due: float

    def __init__(self, scene: Scene) -> None:
        self._health: dict[str, Verdict] = {}
        self._geometry: object = None
        self.surveys = 0  # that have ended
        self.set_scene(scene)

    def set_scene(self, scene: Scene) -> None:
        """Start afresh if a camera or a surface has changed, since all were judged against it."""
        geometry: dict[str, object] = {
            c.uid: (c.lens.tobytes(), c.rotation.tolist(), c.position.tolist(), c.clock_offset)
            for c in scene.cameras
        }
        if self._geometry != (list(geometry.items()), scene.surfaces):
            waiting = "no verdict yet: it needs people that another camera sees too"
            self._health = {uid: Verdict(uid, "unknown", waiting) for uid in geometry}
        self._scene, self._calm = scene, True
        self._geometry = list(geometry.items()), scene.surfaces
        self._restart(-math.inf)

    @property
    def calm(self) -> bool:
        """Whether no camera is flagged, and the last survey came nowhere near naming one."""
        return self._calm and all(health.status != "moved" for health in self._health.values())

    @property
    def surveying(self) -> bool:
        return self._work is not None

    def health(self) -> dict[str, Verdict]:
        return dict(self._health)

    def update(self, frames: Sequence[Frame], tracks: Tracks, idle: bool = False) -> list[Verdict]:
        """Take in a step, and return the cameras whose status has just changed.

        While `idle`, a survey that is due is put off.
        """
        now = tracks.time
        if not 0 <= now - self._time < WINDOW_S:
            self._restart(now)
        elapsed, self._time = now - self._time, now
        if instant := self._sampler.add(frames, tracks):
            self._window.append((now, instant))
        while self._window and self._window[0][0] < now - WINDOW_S:
            self._window.popleft()
        if self._work is None and now >= self._due and self._window and not idle:
            self._work, self._due, self._credit = self._survey(), now + PERIOD_S, 0.0
        self._credit += slices(len(self._health)) * elapsed / SPREAD_S
        while self._work is not None and self._credit >= 1:
            self._credit -= 1
            try:
                next(self._work)
            except StopIteration as finished:
                self._work, self.surveys = None, self.surveys + 1
                return [verdict for verdict in finished.value if self._accept(verdict)]
        return []

    def _restart(self, now: float) -> None:
        self._sampler = Sampler(self._scene)
        self._window: deque[tuple[float, Sightings]] = deque()
        self._work = None
        self._previous: dict[str, str] = {}
        self._time, self._due, self._credit = now, now + PERIOD_S, 0.0

    def _survey(self) -> Generator[None, None, list[Verdict]]:
        sightings = Sightings.join([instant for _, instant in self._window])
        if len(set(sightings.camera.tolist())) < 2:
            return []
        views = Views(self._scene.cameras, sightings, self._scene.ground)
        moved = np.array([health.status == "moved" for health in self._health.values()])
        fit = yield from survey(views, np.where(moved, EVIDENCE_TO_STAY, EVIDENCE), hurry=True)
        self._calm = bool(fit.evidence.max() < CALM * EVIDENCE)
        if self._calm:
            self._due += CALM_PERIOD_S - PERIOD_S
        return judge(views, fit)

    def _accept(self, verdict: Verdict) -> bool:
        """Whether the verdict changes the camera's status."""
        uid, status, standing = verdict.camera, verdict.status, self._health[verdict.camera].status
        if status == "unknown" and (standing == "moved" or verdict.boxes < FEWEST_BOXES):
            return False
        previous, self._previous[uid] = self._previous.get(uid), status
        if status in (standing, previous) or (standing, status) == ("unknown", "ok"):
            self._health[uid] = verdict
        return self._health[uid].status != standing

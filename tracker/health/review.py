"""What a user should be told about a scene: which cameras are at fault, and why."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.classes import class_of, is_person
from floortrack.tracker.health.diagnosis import Diagnosis
from floortrack.tracker.pipeline import Step
from floortrack.tracker.tracks import Tracks

LOOK_S = 4.0  # between two looks at the tracks
HEIGHTS, FEWEST_HEIGHTS = 300, 8  # of walkers: how many are kept, and how many make a verdict
WALKING = 0.4  # m/s
PLAUSIBLE = 0.72, 1.3  # of their class's height
READMITTED_S = 30.0  # for which a camera may stay set aside after its fault has ended

Kind = Literal["disagrees", "moved", "frozen", "resolution", "clock"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    detail: str  # a sentence for the user, about "it"


MOVED = Finding("moved", "it has probably moved. Mend it with floortrack calibrate refine")
DISAGREES = Finding(
    "disagrees", "it disagrees with the other cameras, for no cause that shows so far"
)


class Review:
    """`add` is cheap, and `finding` is not. Make a new one for a new scene."""

    def __init__(self, scene: Scene) -> None:
        self.set_aside_s: defaultdict[str, float] = defaultdict(float)  # by camera
        self.diagnosis = Diagnosis(scene)
        self._causes: dict[str, tuple[Finding, float]] = {}  # the last of each camera, and when
        self._statures: deque[float] = deque(maxlen=HEIGHTS)
        self._usual_height = lru_cache(partial(_usual_height, scene))
        self._time = self._looked = math.inf

    def add(self, step: Step) -> None:
        tracks = step.tracks
        self.diagnosis.add(step)
        for uid in tracks.set_aside:
            self.set_aside_s[uid] += max(tracks.time - tracks.clock_step - self._time, 0.0)
        self._time = tracks.time
        if not 0 <= tracks.time - self._looked < LOOK_S:
            self._looked = tracks.time
            self._measure_walkers(tracks)

    def finding(self, uid: str, disagrees: bool) -> Finding | None:
        """The likely fault of a camera. One that agrees with the others can have only its size."""
        if not disagrees and self.diagnosis.is_plainly_sound(uid):
            return None
        cause = self.diagnosis.cause(uid)
        if cause and (disagrees or cause.kind == "resolution"):
            self._causes[uid] = Finding(cause.kind, cause.detail), self._time
            return self._causes[uid][0]
        if not disagrees:
            return None
        if uid in self._causes and abs(self._time - self._causes[uid][1]) < READMITTED_S:
            return self._causes[uid][0]
        return MOVED if self.diagnosis.has_long_disagreed(uid) else DISAGREES

    def stature(self, findings: Iterable[Finding]) -> str:
        """A sentence, if walkers come out as giants or dwarfs and no finding explains it."""
        ratio = float(np.median(self._statures)) if len(self._statures) >= FEWEST_HEIGHTS else 1.0
        if PLAUSIBLE[0] < ratio < PLAUSIBLE[1] or any(f.kind == "resolution" for f in findings):
            return ""
        children = ", unless they are children" * (ratio < 1)
        return (
            f"people come out {ratio:.1f} times their usual height{children}: "
            "check the cameras' heights and the scene's units"
        )

    def _measure_walkers(self, tracks: Tracks) -> None:
        """Those who sit or lie say nothing of the scale."""
        speeds = np.linalg.norm(tracks.velocities, axis=1)
        for row in np.flatnonzero(speeds > WALKING)[: 4 * FEWEST_HEIGHTS]:
            if usual := self._usual_height(tracks.categories[row]):
                self._statures.append(tracks.sizes[row, 2] / usual)


def _usual_height(scene: Scene, label: str) -> float | None:
    """Of a class of people."""
    size = class_of(label, scene.classes).size if is_person(label, scene.classes) else None
    return size[2] if size else None

"""Mending a scene's poses and clocks from a recording of people walking through it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.sightings import SHIFT, TURN
from floortrack.calibration.solvers.people.verdict import Verdict
from floortrack.calibration.solvers.pose import moved
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.check import Findings, check

PASSES = 6
SETTLED_S = 0.02


@dataclass(frozen=True)
class Refinement:
    scene: Scene
    verdicts: list[Verdict]  # of the last pass, whose clock offsets are what was left over


def refine(scene: Scene, frames: Callable[[], Iterable[Frame]], everything: bool) -> Refinement:
    """Correct the cameras that disagree, or all of them if many do or `everything` is asked.

    Smaller corrections are left out by default: on real recordings they are about as large as the
    detector's own biases. Each call of `frames` is a fresh pass over the recording. A further pass
    follows the people with the better calibration, which sharpens the clock offsets most.
    """
    refined, retimed = scene, set[str]()
    for _ in range(PASSES):
        # Poses are always solved from the original ones, so that the world's frame cannot drift.
        pairs = zip(scene.cameras, refined.cameras, strict=True)
        timed = [replace(old, clock_offset=new.clock_offset) for old, new in pairs]
        findings = check(replace(scene, cameras=tuple(timed)), frames(), refined)
        everything |= findings.loose
        retimed |= findings.mistimed
        retimed |= {v.camera for v in findings.verdicts if everything and v.sure_clock_s}
        cameras, steps = _posed(timed, findings, everything), [0.0]
        for index, verdict in enumerate(findings.verdicts):
            if verdict.clock_s and verdict.camera in retimed:
                offset = round(timed[index].clock_offset + verdict.clock_s, 3)
                cameras[index] = replace(cameras[index], clock_offset=offset)
                steps.append(abs(verdict.clock_s))
        refined = replace(scene, cameras=tuple(cameras))
        if max(steps) < SETTLED_S:
            break
    return Refinement(refined, findings.verdicts)


def _posed(cameras: list[Camera], findings: Findings, everything: bool) -> list[Camera]:
    chosen = [
        index
        for index, verdict in enumerate(findings.verdicts)
        if verdict.turn_deg is not None and (everything or verdict.status == "moved")
    ]
    corrections = findings.views.correction[chosen] if everything else findings.fit.alone(chosen)
    posed = list(cameras)
    for index, correction in zip(chosen, corrections, strict=True):
        posed[index] = moved(cameras[index], correction[TURN], correction[SHIFT])
    return posed

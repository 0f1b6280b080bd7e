"""Judging a scene's cameras and its ground by a recording of people walking through it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.adjustment import Fit
from floortrack.calibration.solvers.people.holdout import improvement, misses
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.calibration.solvers.people.verdict import FEWEST_BOXES, LOST_SHARE, Verdict
from floortrack.calibration.solvers.relief.faults import Fault
from floortrack.common.errors import InputError
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.blame import apportion
from floortrack.tracker.health.diagnosis import Cause
from floortrack.tracker.health.evidence import gather
from floortrack.tracker.health.footage import Reel
from floortrack.tracker.health.replacing import Replacement, place_again

FAR_DEG, FAR_M = 6.0, 1.0  # beyond which a camera is placed anew, and not corrected
FAR_GAIN = 0.45  # by which its misses must then fall; for real knocks they fell by over half
MOST_IN_DOUBT = 4


@dataclass(frozen=True)
class Findings:
    stated: Scene
    scene: Scene  # with the clock offsets that the pipeline found, and the cameras placed anew
    verdicts: list[Verdict]  # in the order of the scene's cameras
    loose: bool  # a third of the cameras or more are off, so none can serve as the reference
    sightings: Sightings  # of the cameras whose boxes can be believed
    fit: Fit
    faults: list[Fault]  # of the ground
    anew: frozenset[int] = frozenset()  # the cameras that were too far off to survey

    @property
    def misled(self) -> bool:
        """Whether all cameras together would bend to ground that is wrong wherever they look."""
        return any(fault.proof == "rays" for fault in self.faults)


def check(scene: Scene, frames: Callable[[], Iterable[Frame]]) -> Findings:
    """Judge each camera against the people that the others see.

    Each call of `frames` is a fresh pass over the recording.
    """
    findings, reels = _check(scene, frames)
    found = _far_off(findings, reels)
    while found:
        # Their boxes have misled the tracker and the survey, so all are judged again.
        cameras = [found[c.uid].camera or c if c.uid in found else c for c in scene.cameras]
        again, _ = _check(replace(scene, cameras=tuple(cameras)), frames)
        anew = {
            index: _knocked(verdict, found[verdict.camera])
            for index, verdict in enumerate(again.verdicts)
            if verdict.camera in found
            and verdict.turn_deg is not None
            and _gain(again, index, scene.cameras[index]) >= FAR_GAIN
        }
        if len(anew) == len(found):
            verdicts = [anew.get(index, verdict) for index, verdict in enumerate(again.verdicts)]
            return replace(again, stated=scene, verdicts=verdicts, anew=frozenset(anew))
        found = {verdict.camera: found[verdict.camera] for verdict in anew.values()}
    return findings


def _gain(findings: Findings, index: int, stated: Camera) -> float:
    """The fall in one camera's misses, from its stated pose to that in the findings."""
    cameras, sightings = findings.scene.cameras, findings.sightings
    before, after = (
        misses(each, sightings, findings.scene.ground)[sightings.camera == index]
        for each in ([*cameras[:index], stated, *cameras[index + 1 :]], cameras)
    )
    return improvement(before, after)


def _is_lost(verdict: Verdict) -> bool:
    return verdict.boxes >= FEWEST_BOXES and verdict.shared_boxes < LOST_SHARE * verdict.boxes


def _far_off(findings: Findings, reels: dict[str, Reel]) -> dict[str, Replacement]:
    """New poses for the cameras that have moved farther than a survey reaches."""
    lost = [
        verdict.camera
        for verdict in findings.verdicts
        if verdict.status in ("moved", "unknown", "clock") and _is_lost(verdict)
    ]

    def placed(uids: list[str]) -> dict[str, Replacement]:
        found = place_again(findings.scene, reels, uids).items() if uids else ()
        far = ((uid, one) for uid, one in found if one.turn_deg > FAR_DEG or one.shift_m > FAR_M)
        return {uid: one for uid, one in far if one.placing.status == "good"}

    if len(lost) < len(findings.verdicts):
        return placed(lost)
    # None agrees with another. A knock turns a camera, and hardly shifts it.
    each = [item for uid in lost[:MOST_IN_DOUBT] for item in placed([uid]).items()]
    return dict(sorted(each, key=lambda item: item[1].shift_m)[:1])


def _knocked(verdict: Verdict, found: Replacement) -> Verdict:
    detail = f"it has turned by {found.turn_deg:.1f} degrees and shifted by {found.shift_m:.2f} m"
    verdict = replace(verdict, turn_deg=found.turn_deg, shift_m=found.shift_m, residual_m=None)
    return replace(verdict, status="moved", detail=detail, close_call=False, rival=None)


def _check(scene: Scene, frames: Callable[[], Iterable[Frame]]) -> tuple[Findings, dict[str, Reel]]:
    evidence = gather(scene, frames())
    if evidence.timed.cameras != scene.cameras:  # what came before a clock was found is mistimed
        evidence = gather(evidence.timed, frames())
    diagnosis, uids = evidence.diagnosis, [camera.uid for camera in scene.cameras]
    # A search for causes is slow, and most cameras give no reason for one.
    causes = {uid: diagnosis.cause(uid) for uid in uids if not diagnosis.is_plainly_sound(uid)}
    resized = [uids.index(uid) for uid, one in causes.items() if one and one.kind == "resolution"]
    if not evidence.instants and not resized:
        raise InputError(
            "the detections are too short or hold no people, by whom cameras are judged: record a "
            "minute of them, or give their category the family 'person' in the scene's classes"
        )
    sightings = Sightings.join([Sightings.untracked(np.zeros((0, 4))), *evidence.instants])
    sightings = sightings.where(~np.isin(sightings.camera, resized))
    footage = {uid: reel.footage() for uid, reel in evidence.longest_reels.items()}
    blame = apportion(scene, sightings, footage, set(resized))
    for verdict in blame.verdicts:
        if verdict.camera not in causes and (verdict.status == "moved" or _is_lost(verdict)):
            causes[verdict.camera] = diagnosis.cause(verdict.camera)
    verdicts = [
        _conclude(verdict, causes.get(stated.uid), stated.clock_offset, timed.clock_offset)
        for verdict, stated, timed in zip(
            blame.verdicts, scene.cameras, evidence.timed.cameras, strict=True
        )
    ]
    return Findings(
        scene, evidence.timed, verdicts, blame.loose, blame.sightings, blame.fit, blame.faults
    ), evidence.reels


def _conclude(verdict: Verdict, cause: Cause | None, stated: float, offset: float) -> Verdict:
    """Add to the survey's verdict on a pose what is known of the stream and of the clock."""
    agrees = verdict.status == "ok" and verdict.shared_boxes > LOST_SHARE * verdict.boxes
    if cause and (cause.kind == "resolution" or not agrees):
        verdict = Verdict(verdict.camera, cause.kind, cause.detail, verdict.boxes)
    verdict = replace(verdict, clock_s=offset)
    if offset == stated:
        return verdict
    clock = f"its clock is {abs(offset):.3f} s {'ahead' if offset > 0 else 'behind'}"
    clock += f", and its clock_offset says {stated:+g}" if stated else ""
    status = "clock" if verdict.status in ("ok", "unknown") else verdict.status
    return replace(verdict, status=status, detail=f"{clock}; {verdict.detail}")

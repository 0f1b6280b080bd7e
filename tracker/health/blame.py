"""Telling a wrong pose from wrong ground. Either puts people where other cameras do not."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.adjustment import Fit
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.people.survey import survey_now
from floortrack.calibration.solvers.people.verdict import Verdict, judge
from floortrack.calibration.solvers.relief.faults import Fault, find_faults, stand_on
from floortrack.calibration.solvers.site.footage import Footage

LOOSE_SLACK = 2.0  # times the ordinary error, where the calibration is poor as a whole


@dataclass(frozen=True)
class Blame:
    """See `Findings`."""

    verdicts: list[Verdict]
    loose: bool
    sightings: Sightings
    fit: Fit
    faults: list[Fault] = field(default_factory=list)

    @property
    def moved(self) -> set[int]:
        return {index for index, verdict in enumerate(self.verdicts) if verdict.status == "moved"}


def apportion(
    scene: Scene, sightings: Sightings, footage: Mapping[str, Footage], unfit: Collection[int]
) -> Blame:
    """The ground is at fault only if it still seems so once the cameras are mended. They are then
    judged again without the people on it. The `unfit` cameras have no say."""

    def faults_by(cameras: Sequence[Camera], without: Collection[int] = ()) -> list[Fault]:
        heard = [c for i, c in enumerate(cameras) if i not in unfit and i not in without]
        return find_faults(heard, footage, scene.ground, scene.area)

    blame, faults = _survey(scene, sightings), faults_by(scene.cameras)
    if not faults:
        return blame
    if blame.moved:
        mendable = [i for i in sorted(blame.moved) if blame.verdicts[i].turn_deg is not None]
        mended = blame.fit.corrected(scene.cameras, mendable)
        avoided = _proven(faults_by(mended, blame.moved - set(mendable)))
    else:  # without a contrast, nobody might be left to judge by
        avoided = [fault for fault in faults if fault.proof == "contrast"]
    if avoided:
        again = _survey(scene, sightings.where(~stand_on(avoided, scene.cameras, sightings)))
        if _proven(left := faults_by(scene.cameras, again.moved) if again.moved else faults):
            return replace(again, faults=left)
    return replace(blame, faults=faults_by(scene.cameras, blame.moved) if blame.moved else faults)


def _proven(faults: list[Fault]) -> list[Fault]:
    return [fault for fault in faults if fault.proof != "heights"]


def _survey(scene: Scene, sightings: Sightings) -> Blame:
    views = Views(scene.cameras, sightings, scene.ground)
    fit = survey_now(views)
    verdicts, limit = judge(views, fit), _tolerance(fit)
    residuals = np.array([v.residual_m for v in verdicts if v.residual_m is not None])
    if loose := bool(np.sum(residuals > limit) >= max(2, len(residuals) / 3)):
        fit = survey_now(views, LOOSE_SLACK)
        verdicts = judge(views, fit, limit)
    return Blame(verdicts, loose, sightings, fit)


def _tolerance(fit: Fit) -> float:
    """The residual in metres that a detector as noisy as this one could cause by its biases."""
    misses = fit.equations.misses
    return float(np.clip(4.5 * np.median(misses), 0.07, 0.11)) if len(misses) else math.inf

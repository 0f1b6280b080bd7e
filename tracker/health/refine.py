"""Mending poses and clocks, where boxes that a correction was not fitted on bear it out."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.adjustment import Fit
from floortrack.calibration.solvers.people.holdout import clock_gain, halves, improvement, misses
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.people.survey import survey_now
from floortrack.common.arrays import Floats
from floortrack.tracker.health.blame import LOOSE_SLACK
from floortrack.tracker.health.check import Findings

# The fall in the misses that a change must bring. A detector's biases are the same in both halves
# of a recording, and fitting poses to them gains up to a tenth for one real camera and a sixth for
# all together, with no gain in tracking.
ALONE, TOGETHER = 1 / 8, 1 / 5
PAIRED = 3 / 8  # for both, where no third view checks a match: biases then gain up to a third


@dataclass(frozen=True)
class Refinement:
    scene: Scene
    gains: dict[str, float]  # for each pose that was tried, the fall in held-out misses


def refine(findings: Findings, everything: bool = False) -> Refinement:
    """Correct the poses, and then the clocks of the cameras as they then stand."""
    chosen, gains = _choose_poses(findings, everything)
    posed = findings.fit.corrected(findings.scene.cameras, chosen)
    cameras, ground = list(posed), findings.scene.ground
    for index, stated in enumerate(findings.stated.cameras):
        change = posed[index].clock_offset - stated.clock_offset
        if change and clock_gain(posed, findings.sightings, ground, index, change) < ALONE:
            untimed = replace(posed[index], clock_offset=stated.clock_offset)
            cameras[index] = untimed if index in {*chosen, *findings.anew} else stated
    scene = replace(findings.scene, cameras=tuple(cameras))
    return Refinement(scene, {cameras[index].uid: gain for index, gain in gains.items()})


def _choose_poses(findings: Findings, everything: bool) -> tuple[list[int], dict[int, float]]:
    """The cameras that have moved, each on its own merit, or all together.

    The latter leaves none to keep the world's frame, so it must be clearly better than mending a
    few. It is tried where the calibration is loose, or `everything` is asked.
    """
    verdicts, fit, trial = findings.verdicts, findings.fit, _Trial(findings)
    placed = [index for index, verdict in enumerate(verdicts) if verdict.turn_deg is not None]
    suspects = [i for i in placed if verdicts[i].status == "moved" and i not in findings.anew]
    paired = fit.paired[placed].sum() / max(len(placed), 1)  # about a half among three cameras
    together = np.interp(paired, [0, 1 / 2], [TOGETHER, PAIRED])
    if findings.loose:
        likeliest = sorted(placed, key=lambda index: -fit.evidence[index])[: len(placed) // 2]
        knocked = sorted(fit.named.intersection(likeliest, suspects))
        if trial.gain(knocked or likeliest[:1], placed, placed) >= together:
            return placed, dict.fromkeys(placed, trial.gain([], placed, placed))
        suspects = knocked or suspects
    chosen, gains = _borne_out(suspects, ALONE + (PAIRED - ALONE) * fit.paired, trial)
    for index, rival in product(chosen, placed):
        if verdicts[index].rival == verdicts[rival].camera:
            rest = [other for other in chosen if other != index]
            if (gain := trial.gain(sorted({*rest, rival}), chosen, [index, rival])) < ALONE:
                chosen, gains[index] = rest, gain
    if everything and chosen != placed and not (findings.loose or findings.misled):
        if (gain := trial.gain(chosen, placed, placed)) >= together:
            chosen, gains = placed, {}
        gains = dict.fromkeys(placed, gain) | gains
    return chosen, gains


def _borne_out(
    chosen: list[int], needed: Floats, trial: "_Trial"
) -> tuple[list[int], dict[int, float]]:
    """Those whose correction helps given the others', and the last gain of each that was tried."""
    gains: dict[int, float] = {}
    while True:
        gains |= {i: trial.gain([c for c in chosen if c != i], chosen, [i]) for i in chosen}
        if not (weak := sorted((i for i in chosen if gains[i] < needed[i]), key=gains.__getitem__)):
            return chosen, gains
        # Not all at once: of two cameras, each may be needless only while the other is corrected.
        chosen = [index for index in chosen if index not in weak[: max(1, len(weak) // 2)]]


class _Trial:
    """Corrections are fitted on one half of the recording and judged on the other, both ways."""

    def __init__(self, findings: Findings) -> None:
        self._cameras, self._sightings = findings.scene.cameras, findings.sightings
        self._ground = findings.scene.ground
        self._slack = LOOSE_SLACK if findings.loose else 1.0
        self._misses: dict[tuple[int, ...], Floats] = {}

    def gain(self, before: list[int], after: list[int], judged: list[int]) -> float:
        """On the `judged` cameras' boxes, of correcting those `after` and not those `before`."""
        own = np.isin(np.concatenate([half.camera for _, half in self._folds]), judged)
        return improvement(self._held_out(before)[own], self._held_out(after)[own])

    @cached_property
    def _folds(self) -> list[tuple[Fit, Sightings]]:
        first, second = halves(self._sightings)
        pairs = (first, second), (second, first)
        return [
            (survey_now(Views(self._cameras, own, self._ground), self._slack), other)
            for own, other in pairs
        ]

    def _held_out(self, chosen: list[int]) -> Floats:
        if (key := tuple(chosen)) not in self._misses:
            self._misses[key] = np.concatenate(
                [
                    misses(fit.corrected(self._cameras, chosen), half, self._ground)
                    for fit, half in self._folds
                ]
            )
        return self._misses[key]

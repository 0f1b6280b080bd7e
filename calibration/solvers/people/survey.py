"""Working out each camera's correction: match and adjust in turn, from coarse to fine."""

from collections.abc import Generator

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.solvers.people.adjustment import Fit, adjust
from floortrack.calibration.solvers.people.matching import Matcher, share_velocities
from floortrack.calibration.solvers.people.sightings import TURN, Views

ALLOWANCES = (0.2, 0.1, 0.05, 0.05)  # metres of calibration error to expect in each round
EVIDENCE = 4.0  # just above what the well-calibrated real recordings give
CALM = 0.5  # of the evidence needed, under which nothing is about to be named
MOST_SURVEYS, SETTLED = 4, np.radians(3)


def survey(
    views: Views, evidence: ArrayLike = EVIDENCE, slack: float = 1.0, hurry: bool = False
) -> Generator[None, None, Fit]:
    """Correct `views` in place, yielding between slices of work so that a live caller can pause.

    With `hurry` it stops early if no camera comes near the `evidence` that would name it.
    """
    for stage, allowance in enumerate(ALLOWANCES):
        matcher = Matcher(views)
        for camera in range(len(views.cameras)):
            matcher.rematch(camera, allowance, search=stage == 0)
            yield
        share_velocities(views)
        fit = adjust(views, np.full(len(views.cameras), evidence), slack)
        yield
        if hurry and stage and np.all(fit.evidence < np.multiply(evidence, CALM)):
            break
    return fit


def slices(cameras: int) -> int:
    """The most times that a survey yields."""
    return len(ALLOWANCES) * (cameras + 1)


def survey_now(views: Views, slack: float = 1.0) -> Fit:
    """Survey without pausing, and go on while a badly knocked camera is still coming round."""
    for _ in range(MOST_SURVEYS):
        before, work = views.correction[:, TURN].copy(), survey(views, slack=slack)
        try:
            while True:
                next(work)
        except StopIteration as finished:
            fit: Fit = finished.value
        if np.abs(views.correction[:, TURN] - before).max() < SETTLED:
            break
    return fit

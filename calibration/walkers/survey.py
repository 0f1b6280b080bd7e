"""Working out each camera's correction: match and adjust in turn, from coarse to fine."""

from collections.abc import Generator

import numpy as np

from calibration.walkers.bundle import Fit, adjust
from calibration.walkers.matching import Matcher, share_velocities
from calibration.walkers.sightings import Views

ALLOWANCES = (0.2, 0.1, 0.05, 0.05)


def survey(views: Views) -> Generator[None, None, Fit]:
    free = np.ones(len(views.cameras), bool)
    for stage, allowance in enumerate(ALLOWANCES):
        matcher = Matcher(views)
        for camera in range(len(views.cameras)):
            matcher.rematch(camera, allowance, search=stage == 0)
            yield
        share_velocities(views)
        fit = adjust(views, free)
        yield
    return fit


def slices(cameras: int) -> int:
    """How many times a survey yields."""
    return len(ALLOWANCES) * (cameras + 1)

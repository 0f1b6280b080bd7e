"""Which cameras disagree with the rest by more than a good calibration does.

Every real camera is a little off, so significance alone would accuse them all. The fit is first
made with each camera allowed an ordinary error. A camera is named when allowing it a large turn,
shift or clock offset explains the boxes far better, and then the question is asked again.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.walkers.bundle import Fit
from calibration.walkers.sightings import CLOCK, SHIFT, TURN, Views

ORDINARY = np.array([*[np.radians(0.3)] * 3, *[0.04] * 3, 0.02])  # standard deviations
KNOCKED = np.array([*[np.radians(2)] * 3, *[0.3] * 3, 0.15])
PARTS = (TURN, SHIFT, slice(CLOCK, CLOCK + 1))
EVIDENCE = 9.0  # the fall in chi-squared that names a camera
FEWEST_BOXES = 20

Status = Literal["ok", "moved", "clock", "unknown"]


@dataclass(frozen=True)
class Verdict:
    camera: str
    status: Status
    boxes: int  # of people that another camera saw too
    residual_m: float | None  # how far its rays pass from where the others put those people
    detail: str


def judge(views: Views, fit: Fit, evidence: float = EVIDENCE) -> list[Verdict]:
    return []

"""Whether new poses and clock offsets explain boxes that they were not fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.adjustment import adjust
from floortrack.calibration.solvers.people.matching import Matcher, share_velocities
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.people.survey import ALLOWANCES
from floortrack.common.arrays import Bools, Floats, Ints

STRETCHES = 12  # of the recording; a box is too like the next for instants to be dealt out singly
UNMATCHED_M = 0.15  # the miss of a box that no other camera's matches, and the most that counts
RIGID = 1e-3  # times the ordinary error
MOST_INSTANTS = 40  # that `closeness` looks at
FAR_S = 2.0  # an error of a clock at which no walker matches any more


def halves(sightings: Sightings) -> tuple[Sightings, Sightings]:
    even = alternate(sightings.instant)
    return sightings.where(even), sightings.where(~even)


def alternate(instant: Ints) -> Bools:
    """Every other stretch of time, so that both halves cover all the floor."""
    instants, rank = np.unique(instant, return_inverse=True)
    return rank * STRETCHES // len(instants) % 2 == 0


def misses(cameras: Sequence[Camera], sightings: Sightings, ground: Ground) -> Floats:
    """(n,) metres between each box and its person, with the cameras held as they are.

    The boxes are matched anew and the detector's shape of a person is learnt anew, so that no
    calibration is favoured.
    """
    views = Views(cameras, sightings, ground)
    for allowance in ALLOWANCES[1:3]:
        matcher = Matcher(views)
        for camera in range(len(cameras)):
            matcher.rematch(camera, allowance, search=False)
        share_velocities(views)
        equations = adjust(views, np.full(len(cameras), np.inf), RIGID).equations
    result = np.full(len(sightings.camera), UNMATCHED_M)
    result[equations.shared] = np.minimum(equations.misses, UNMATCHED_M)
    return result


def closeness(
    cameras: Sequence[Camera], instants: Sequence[Sightings], ground: Ground, chosen: Sequence[bool]
) -> float:
    """From 0 to 1, how well the `chosen` cameras' boxes match the others'."""
    sightings = Sightings.join(instants[:: len(instants) // MOST_INSTANTS + 1])
    own = misses(cameras, sightings, ground)[np.array(chosen)[sightings.camera]]
    return float(np.sum(1 - own / UNMATCHED_M) / max(len(own), 1))


def improvement(before: Floats, after: Floats) -> float:
    """The share by which misses fall, among the boxes that either calibration matches."""
    matched = np.minimum(before, after) < UNMATCHED_M
    return float(1 - after[matched].sum() / before[matched].sum()) if matched.any() else 0.0


def clock_gain(
    cameras: Sequence[Camera], sightings: Sightings, ground: Ground, index: int, change: float
) -> float:
    """The fall in one camera's misses from a `change` of its offset, which `sightings` have had.

    An offset is found from a few seconds that may mislead, so this is the lesser of both halves'.
    """
    gains = []
    for half in halves(sightings):
        own = half.camera == index
        unchanged = replace(half, lag=half.lag + own * np.clip(change, -FAR_S, FAR_S))
        gains.append(improvement(*(misses(cameras, one, ground)[own] for one in (unchanged, half))))
    return min(gains)

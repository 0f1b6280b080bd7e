"""Which of a camera's people the other cameras see too, and how far that is beyond chance.

Chance is what the same footprint meets at other times, so neither a crowd nor a much-used route
counts for anything. Only people who are at the same place at the same time do.
"""

import math
from dataclasses import dataclass

import numpy as np

from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.common.arrays import Floats, Ints
from floortrack.common.compiled import kernel

GATE = 14.0  # squared standard deviations
ANY_VELOCITY = 0.25  # the density of a walker's velocity, per (m/s)^2
ODD_VELOCITY = 0.1  # the share of velocities that a broken tracklet spoils
NOBODY = 0.003  # people per square metre, under which the others are taken not to look there
UNSEEN = 0.3  # the share of people whom the others miss where they do look
INDEPENDENT_S = 1.5  # of one person's walk, after which a coincidence is a new one
MOST_MEETINGS = 3000  # of one footprint with those of other times


@dataclass(frozen=True)
class Agreement:
    partner: Ints  # for each of the camera's footprints, the same person among the others', or -1
    evidence: float  # log odds, against chance, that the camera is rightly placed
    matched: float  # footprints of walkers that have a partner
    expected: float  # that should, given how many people the others see on that floor

    @property
    def share(self) -> float:
        return self.matched / max(self.expected, 1)


def partners(own: Footprints, others: Footprints, allowance: float) -> Ints:
    """`allowance` is the calibration error to expect, in metres."""
    return _meet(own, others, allowance, int(own.instant.max(initial=0)) + 1, 1)[0]


def agreement(own: Footprints, others: Footprints, allowance: float, instants: Floats) -> Agreement:
    crowds = np.bincount(others.instant, minlength=len(instants))
    throng = max(len(others.instant), len(own.instant), 1) / len(instants)
    times = int(np.clip(MOST_MEETINGS / throng, 1, len(instants)))
    partner, now, ever, met = _meet(own, others, allowance, len(instants), times)
    # Where the others' view ends or is blocked, they see fewer people than this camera does.
    its_ever = _meet(own, own, allowance, len(instants), times)[2]
    covered = np.minimum(ever / (its_ever + 1e-9), 1) * own.walking
    # At a busy time there are more people to meet by chance.
    chance = ever / np.maximum(met, 1) * np.maximum(crowds[own.instant], crowds.mean())
    seen = (1 - UNSEEN) * covered
    odds = np.log(1 - seen + seen * (now + NOBODY) / (chance + NOBODY))
    worth = min(float(np.median(np.diff(instants))) / INDEPENDENT_S, 1)
    matched = np.sum(own.walking & (partner >= 0))
    return Agreement(partner, float(odds.sum() * worth), float(matched), float(covered.sum()))


def _meet(
    own: Footprints, others: Footprints, allowance: float, instants: int, times: int
) -> tuple[Ints, Floats, Floats, Floats]:
    """For each footprint: its partner; the density of the others about it at its own instant, and
    summed over so many `times`; and how many others there were at those times."""
    starts = np.searchsorted(others.instant, np.arange(instants + 1))
    found, nearest = np.zeros((len(own.instant), 4)), np.full(len(own.instant), -1)
    tables = _table(own, allowance), _table(others, 0.0)
    _densities(*tables, np.ascontiguousarray(own.instant), starts, times, found, nearest)
    best, now, ever, met = found.T
    rivals = np.bincount(nearest + 1, best)[nearest + 1]
    clear = (best > 0.6 * np.maximum(now, rivals)) & (best > 3 * NOBODY)
    return np.where(clear, nearest, -1), now, ever, met


def _table(people: Footprints, allowance: float) -> Floats:
    """(n, 8) x, y; the covariance's xx, xy, yy; the velocity, and its variance."""
    spread = (people.covariances + allowance**2 * np.eye(2)).reshape(-1, 4)[:, [0, 1, 3]]
    return np.column_stack([people.places, spread, people.velocities, 1 / (people.firmness + 1e-9)])


@kernel
def _densities(
    own: Floats, others: Floats, instant: Ints, starts: Ints, times: int, found: Floats, best: Ints
) -> None:
    instants = len(starts) - 1
    for i in range(len(own)):
        for time in range(times):
            then = (instant[i] + time * instants // times) % instants
            found[i, 3] += starts[then + 1] - starts[then]
            for j in range(starts[then], starts[then + 1]):
                dx, dy = own[i, 0] - others[j, 0], own[i, 1] - others[j, 1]
                xx, yy = own[i, 2] + others[j, 2], own[i, 4] + others[j, 4]
                if dx * dx > GATE * xx or dy * dy > GATE * yy:
                    continue
                xy = own[i, 3] + others[j, 3]
                determinant = xx * yy - xy * xy
                square = (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / determinant
                if square > GATE:
                    continue
                density = math.exp(-square / 2) / (2 * math.pi * math.sqrt(determinant))
                variance = own[i, 7] + others[j, 7]
                if 2 * math.pi * variance * ANY_VELOCITY < 1:
                    du, dv = own[i, 5] - others[j, 5], own[i, 6] - others[j, 6]
                    alike = math.exp(-(du * du + dv * dv) / variance / 2) / (2 * math.pi * variance)
                    density *= ODD_VELOCITY + (1 - ODD_VELOCITY) * alike / ANY_VELOCITY
                found[i, 2] += density
                if time == 0:
                    found[i, 1] += density
                    if density > found[i, 0]:
                        found[i, 0], best[i] = density, j

"""Which of a camera's people the other cameras see too, and how far that is beyond chance.

Chance is what the same footprint meets at other times, so neither a crowd nor a much-used route
counts for anything. Only people who are at the same place at the same time do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import HEADROOM_M, Ground
from floortrack.calibration.solvers.people.footing import in_sight
from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import kernel

GATE = 14.0  # squared standard deviations
ANY_VELOCITY = 0.25  # the density of a walker's velocity, per (m/s)^2
ODD_VELOCITY = 0.1  # the share of velocities that a broken tracklet spoils
NOBODY = 0.003  # people per square metre, under which the others are taken not to look there
ABOUT = 0.4  # metres round a place, within which they must have seen someone
SEEN = 0.7  # the share of people whom they then see
INDEPENDENT_S = 1.5  # of one person's walk, after which a coincidence is a new one
MEETINGS, FEWEST_TIMES = 500, 24  # of one footprint with the others' of other times


@dataclass(frozen=True)
class Agreement:
    odds: Floats  # (instants,) the log odds, against chance, that the cameras are rightly placed
    matched: float  # footprints of walkers that have a partner
    expected: float  # that should, since the other side looks there and sees people

    @property
    def evidence(self) -> float:
        return float(self.odds.sum())

    @property
    def share(self) -> float:
        return self.matched / max(self.expected, 1)


@dataclass(frozen=True)
class Side:
    footprints: Footprints
    cameras: Sequence[Camera]
    ground: Ground

    def frames(self, people: Footprints) -> Bools:
        """Whether any of its cameras has each of these people in view from head to foot."""
        ends = people.feet + people.states[:, 2:3] * np.array([[[0, 0, 0]], [[0, 0, 1]]])
        views = [in_sight(camera, self.ground, ends).all(axis=0) for camera in self.cameras]
        return np.any([np.zeros(ends.shape[1], bool), *views], axis=0)


def partners(own: Footprints, others: Footprints, allowance: float) -> Ints:
    """For each footprint, the same person among the others', or -1.

    `allowance` is the calibration error to expect, in metres.
    """
    return _meet(own, others, allowance, int(own.instant.max(initial=0)) + 1, 1)[0]


def agreement(first: Side, second: Side, allowance: float, instants: Floats) -> Agreement:
    """The mean of both ways round, since either side may see people whom the other should."""
    pairs = (first, second), (second, first)
    one, other = (one_way(own.footprints, others, allowance, instants) for own, others in pairs)
    return Agreement(
        (one.odds + other.odds) / 2,
        (one.matched + other.matched) / 2,
        (one.expected + other.expected) / 2,
    )


def one_way(own: Footprints, side: Side, allowance: float, instants: Floats) -> Agreement:
    """How well a side bears out the walkers among `own`."""
    own, others, count = own.where(own.walking), side.footprints, len(instants)
    crowds = np.bincount(others.instant, minlength=count)
    times = min(max(int(MEETINGS / max(crowds.mean(), 0.1)), FEWEST_TIMES), count)
    partner, now, ever, met = _meet(own, others, allowance, count, times)
    # At a busy time there are more people to meet by chance.
    chance = ever / np.maximum(met, 1) * np.maximum(crowds[own.instant], crowds.mean())
    # Walls and distance hide floor that is in view, and then nobody is ever seen there.
    about = _meet(replace(own, firmness=0 * own.firmness), others, ABOUT, count, times)[2] / times
    covered, framed = about / (about + NOBODY), side.frames(own)
    seen = covered * np.where(framed, SEEN, SEEN / 3)
    odds = np.log(1 - seen + seen * (now + NOBODY) / (chance + NOBODY))
    worth = min(float(np.median(np.diff(instants))) / INDEPENDENT_S, 1)
    expected = covered * framed
    return Agreement(
        np.bincount(own.instant, odds * worth, count).astype(float),
        float(expected[partner >= 0].sum()),
        float(expected.sum()),
    )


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
    """(n, 9) x, y; the covariance's xx, xy, yy; the velocity, and its variance; z."""
    spread = (people.covariances + allowance**2 * np.eye(2)).reshape(-1, 4)[:, [0, 1, 3]]
    unsteady = 1 / (people.firmness + 1e-9)
    return np.column_stack([people.places, spread, people.velocities, unsteady, people.base])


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
                if square > GATE or abs(own[i, 8] - others[j, 8]) > HEADROOM_M / 2:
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

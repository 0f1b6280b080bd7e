"""The turns, shifts and clock offsets that may bring one camera's floor onto another's.

Any two walkers of one instant may be the same person. If they are, their headings give the turn,
and their places then give the shift. The votes that the same people cast at other times are taken
off, or the crowd's mere shape would win.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.solvers.site.footage import LONGEST_LAG_S, nearest
from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.common.arrays import Floats, Ints
from floortrack.common.compiled import kernel

TURNS, CELLS = 48, 80  # of the ballot: round the circle, and along each side
CELL = 0.12  # of the larger floor's radius, which is about what a wrong focal length displaces
HEADING_NOISE, SPEED_NOISE = 0.25, 0.35  # radians; and m/s
OTHER_TIMES = 3


@dataclass(frozen=True)
class Peak:
    score: float  # about its standard deviations over chance, were all votes independent
    turn: float  # radians about the vertical
    shift: complex  # metres, after the turn
    middle: complex  # where that puts the middle of the walkers, from the middle of the others
    offset: float  # seconds by which the camera's clock is ahead

    def is_near(self, other: "Peak") -> bool:
        return (
            abs(math.remainder(self.turn - other.turn, math.tau)) < 0.4
            and abs(self.middle - other.middle) < 1.5
            and abs(self.offset - other.offset) < 0.75
        )


def at_instants(stamps: Floats, own: Footprints, instants: Floats, offset: float) -> Footprints:
    """Footprints that have these stamps, walked on to the nearest instants."""
    instant = nearest(instants, stamps - offset)
    lags = stamps - offset - instants[instant]
    states = own.states - np.pad(own.velocities * lags[:, None], ((0, 0), (0, 2)))
    return replace(own, instant=instant, states=states).where(np.abs(lags) <= LONGEST_LAG_S)


def vote(own: Footprints, others: Footprints, instants: int, offset: float) -> list[Peak]:
    """The best shift at each turn that beats its neighbours. `offset` only labels them."""
    if not len(own.instant) or not len(others.instant):
        return []
    (voters, centre, radius), (targets, middle, reach) = _described(own), _described(others)
    cell = CELL * max(radius, reach, 1.5)
    for table in (voters, targets):
        table[:, :2] /= cell
        table[:, 4] = 1 / (1 + table[:, 4] / cell**2)
    starts = np.searchsorted(others.instant, np.arange(instants + 1))
    ballots, best = np.zeros((2 * TURNS, CELLS, CELLS), np.float32), np.zeros((TURNS, 3))
    _count(voters, own.instant, targets, starts, ballots, best)
    peaks = []
    for index in np.flatnonzero(
        best[:, 0] > np.maximum(*(np.roll(best[:, 0], k) for k in (1, -1)))
    ):
        turn, there = index * math.tau / TURNS, complex(*best[index, 1:]) * cell
        shift = middle + there - centre * np.exp(1j * turn)
        peaks.append(Peak(best[index, 0], turn, shift, there, offset))
    return peaks


def _described(people: Footprints) -> tuple[Floats, complex, float]:
    """(n, 5) x and y from their middle, heading, speed and variance; that middle; their radius."""
    middle = np.median(people.places, axis=0)
    places, (east, north) = people.places - middle, people.velocities.T
    variances = people.covariances[:, 0, 0] + people.covariances[:, 1, 1]
    table = np.column_stack([places, np.arctan2(north, east), np.hypot(east, north), variances])
    return table, complex(*middle), float(np.quantile(np.hypot(*places.T), 0.65))


@kernel
def _count(
    voters: Floats, instant: Ints, targets: Floats, starts: Ints, ballots: Floats, best: Floats
) -> None:
    """Fill `ballots`, those of other times last, and then `best` with each turn's score, x, y."""
    instants, step = len(starts) - 1, 2 * math.pi / TURNS
    cos, sin = np.empty(TURNS), np.empty(TURNS)
    for turn in range(TURNS):
        cos[turn], sin[turn] = math.cos(turn * step), math.sin(turn * step)
    for time in range(OTHER_TIMES + 1):
        for i in range(len(voters)):
            then = (instant[i] + time * instants // (OTHER_TIMES + 1)) % instants
            for j in range(starts[then], starts[then + 1]):
                slower = (voters[i, 3] - targets[j, 3]) / SPEED_NOISE
                if abs(slower) > 2.5:
                    continue
                weight = voters[i, 4] * targets[j, 4] / (1 + slower * slower)
                weight /= OTHER_TIMES if time else 1
                heading = (targets[j, 2] - voters[i, 2]) / step + 2 * TURNS
                for k in range(int(heading) - 3, int(heading) + 5):
                    turn, astray = k % TURNS, (k - heading) * step / HEADING_NOISE
                    x = targets[j, 0] - cos[turn] * voters[i, 0] + sin[turn] * voters[i, 1]
                    y = targets[j, 1] - sin[turn] * voters[i, 0] - cos[turn] * voters[i, 1]
                    x, y = x + CELLS / 2, y + CELLS / 2
                    if 0 <= x < CELLS - 1 and 0 <= y < CELLS - 1:
                        sheet, share = turn + (TURNS if time else 0), weight / (1 + astray * astray)
                        for corner in range(4):
                            ballots[sheet, int(x) + corner // 2, int(y) + corner % 2] += share
    for turn in range(TURNS):
        for row in range(CELLS):
            for column in range(CELLS):
                votes = ballots[turn, row, column]
                if votes > 1:
                    chance = ballots[TURNS + turn, row, column]
                    score = (votes - chance) / math.sqrt(votes + chance + 2)
                    if score > best[turn, 0]:
                        best[turn, 0] = score
                        best[turn, 1], best[turn, 2] = row - CELLS / 2, column - CELLS / 2

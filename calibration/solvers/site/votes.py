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
from floortrack.common.compiled import kernel, routine

TURNS, CELLS = 48, 80  # of the ballot: round the circle, and along each side
CELL = 0.12  # of the larger floor's radius, which is about what a wrong focal length displaces
HEADING_NOISE, SPEED_NOISE = 0.25, 0.35  # radians; and m/s
OTHER_TIMES = 3
FEWEST_VOTES = 3.0
PEAKS, MOST_PEAKS = 16, 20_000  # that are returned, and that are looked at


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
    """The highest peaks. `offset` only labels them."""
    if not len(own.instant) or not len(others.instant):
        return []
    (voters, centre, radius), (targets, middle, reach) = _described(own), _described(others)
    cell = CELL * max(radius, reach, 1.5)
    for table in (voters, targets):
        table[:, :2] /= cell
        table[:, 4] = 1 / (1 + table[:, 4] / cell**2)
    starts = np.searchsorted(others.instant, np.arange(instants + 1))
    ballots, found = np.zeros((2, TURNS, CELLS, CELLS), np.float32), np.zeros((MOST_PEAKS, 4))
    _count(voters, own.instant, targets, starts, ballots)
    found = found[: _peaks(ballots, found)]
    peaks = []
    for score, step, x, y in found[np.argsort(-found[:, 0])[:PEAKS]].tolist():
        turn, there = step * math.tau / TURNS, complex(x, y) * cell
        peaks.append(Peak(score, turn, middle + there - centre * np.exp(1j * turn), there, offset))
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
    voters: Floats, instant: Ints, targets: Floats, starts: Ints, ballots: np.ndarray
) -> None:
    """Fill `ballots` (2, TURNS, CELLS, CELLS) with the votes of the same time, and of others."""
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
                    if 1 <= x < CELLS - 2 and 1 <= y < CELLS - 2:
                        for corner in range(4):
                            row, column = int(x) + corner // 2, int(y) + corner % 2
                            ballots[min(time, 1), turn, row, column] += weight / (1 + astray**2)


@routine
def _score(ballots: np.ndarray, turn: int, row: int, column: int) -> float:
    votes, chance = ballots[0, turn, row, column], ballots[1, turn, row, column]
    return (votes - chance) / math.sqrt(votes + chance + 2)


@kernel
def _peaks(ballots: np.ndarray, found: Floats) -> int:
    """Fill `found` with the score, turn, x and y of each local maximum, and return their number."""
    count = 0
    for turn in range(TURNS):
        for row in range(1, CELLS - 1):
            for column in range(1, CELLS - 1):
                if ballots[0, turn, row, column] < FEWEST_VOTES or count == len(found):
                    continue
                score = _score(ballots, turn, row, column)
                highest = score > 0
                for k in range(27):
                    other = (turn + k // 9 - 1) % TURNS, row + k // 3 % 3 - 1, column + k % 3 - 1
                    highest = highest and (k == 13 or _score(ballots, *other) <= score)
                if highest:
                    found[count, 0], found[count, 1] = score, turn
                    found[count, 2], found[count, 3] = row - CELLS / 2, column - CELLS / 2
                    count += 1
    return count

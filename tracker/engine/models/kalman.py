"""The Kalman filter, one scalar measurement at a time, on the first n elements of a state."""

import math

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine.vector import DIMS, VX, VY, X, Y, Z


@routine
def copy(target: Record, source: Record, n: int) -> None:
    target.posture, target.surface = source.posture, source.surface
    for j in range(3):
        target.plane[j] = source.plane[j]
    for j in range(DIMS):
        target.x[j] = source.x[j]
    for i in range(n):
        for j in range(DIMS):  # whole rows, which is quicker than n elements of each
            target.P[i, j] = source.P[i, j]


@routine
def reset(state: Record, i: int, mean: float, spread: float) -> None:
    """Forget element i, and start it again independent of the others."""
    for j in range(len(state.x)):
        state.P[i, j] = state.P[j, i] = 0.0
    state.x[i], state.P[i, i] = mean, spread * spread


@routine
def advance(state: Record, n: int, position: int, velocity: int, dt: float) -> None:
    """x = F x and P = F P F', for constant velocity along one axis."""
    state.x[position] += dt * state.x[velocity]
    for j in range(n):
        state.P[position, j] += dt * state.P[velocity, j]
    for j in range(n):
        state.P[j, position] += dt * state.P[j, velocity]
    for j in range(n):  # rounding must not leave P asymmetric
        state.P[position, j] = state.P[j, position]


@routine
def relax(state: Record, n: int, i: int, mean: float, spread: float, share: float) -> None:
    """Let element i go a `share` of the way back to its prior, as an Ornstein-Uhlenbeck process."""
    keep = 1 - share
    state.x[i] += share * (mean - state.x[i])
    for j in range(n):
        state.P[i, j] *= keep
        state.P[j, i] *= keep
    state.P[i, i] += (1 - keep * keep) * spread * spread


@routine
def add_acceleration(state: Record, position: int, velocity: int, q: float, dt: float) -> None:
    """P += Q, for white acceleration of density q (m^2/s^3) along one axis."""
    state.P[position, position] += q * dt**3 / 3
    state.P[position, velocity] += q * dt**2 / 2
    state.P[velocity, position] += q * dt**2 / 2
    state.P[velocity, velocity] += q * dt


@inlined
def innovate(state: Record, n: int, row: Record, PH: Floats) -> tuple[float, float]:
    """The innovation (target - H x) and H P H'. Leaves P H' in PH, for `correct`."""
    innovation, spread = row.target, 0.0
    for i in range(n):
        total = 0.0
        for j in range(n):
            total += state.P[i, j] * row.H[j]
        PH[i] = total
        spread += total * row.H[i]
        innovation -= row.H[i] * state.x[i]
    return innovation, spread


@inlined
def correct(state: Record, n: int, PH: Floats, innovation: float, S: float) -> None:
    """x += K y and P -= K S K', with K = P H' / S and S = H P H' + R.

    With -R in place of R this takes an earlier measurement out again, exactly.
    """
    inverse = 1 / S
    for i in range(n):
        gain = PH[i] * inverse
        state.x[i] += gain * innovation
        for j in range(n):
            state.P[i, j] -= gain * PH[j]


@inlined
def update_row(state: Record, n: int, row: Record, R: float, PH: Floats) -> None:
    innovation, spread = innovate(state, n, row, PH)
    correct(state, n, PH, innovation, spread + R)


@routine
def mahalanobis(dx: float, dy: float, xx: float, xy: float, yy: float) -> float:
    """The squared standard deviations of an offset on the floor, given its covariance."""
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)


@routine
def uncertainty(state: Record, cls: Record, time_offset: float) -> float:
    """A bound on the standard deviation of position in any direction, in metres."""
    P = state.P
    variance = (P[X, X] + P[Y, Y]) / 2 + math.sqrt((P[X, X] - P[Y, Y]) ** 2 / 4 + P[X, Y] ** 2)
    vertical = P[Z, Z] if cls.dims == DIMS else 0.0
    variance += time_offset * time_offset * (P[VX, VX] + P[VY, VY]) + vertical
    return math.sqrt(variance)

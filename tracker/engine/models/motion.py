"""How tracks move and fade between steps."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.models.kalman import add_acceleration, advance, relax, reset
from floortrack.tracker.engine.records import ACTIVE, CHILD, STANDING
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import DIMS, HEIGHT, LENGTH, VX, VY, VZ, WIDTH, YAW, X, Y, Z
from floortrack.tracker.engine.workspace import Workspace


@routine
def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@routine
def moving(state: Record, at_rest: float) -> float:
    """The share of its agility that an object uses: `at_rest`, rising to all at 1 m/s."""
    return min(at_rest + state.x[VX] ** 2 + state.x[VY] ** 2, 1.0)


@routine
def walks(state: Record, params: Record) -> bool:
    """Whether it is certainly on the move."""
    x, P = state.x, state.P
    return x[VX] ** 2 + x[VY] ** 2 > (2 * params.still_speed) ** 2 + (P[VX, VX] + P[VY, VY]) / 2


@routine
def _size_prior(cls: Record, posture: int, i: int, params: Record) -> tuple[float, float]:
    """The mean and spread of length, width or height (i = 0, 1, 2) in a posture."""
    if posture == STANDING:
        return cls.size[i], cls.size_spread[i]
    mean = cls.size[i] * (params.posture_heights if i == 2 else params.posture_widths)[posture - 1]
    return mean, math.sqrt(
        cls.size_spread[i] ** 2 + (mean * params.posture_spreads[posture - 1]) ** 2
    )


@routine
def take_posture(state: Record, cls: Record, posture: int, params: Record) -> None:
    """Forget the size, and start again from the class's in this posture."""
    state.posture = posture
    for i, element in enumerate((LENGTH, WIDTH, HEIGHT)):
        mean, spread = _size_prior(cls, posture, i, params)
        reset(state, element, mean, spread)


@routine
def _loosen_size(state: Record, cls: Record, params: Record, dt: float) -> None:
    """People bend and swing their arms, and no size should be trusted for ever."""
    for i, element in enumerate((LENGTH, WIDTH, HEIGHT)):
        if element == LENGTH and not cls.oriented:
            continue
        rigid = cls.oriented or (element == HEIGHT and state.posture in (STANDING, CHILD))
        share = min(dt / (params.learning_s if rigid else params.pose_s), 1.0)
        mean, spread = _size_prior(cls, state.posture, i, params)
        if not cls.size_known:
            mean, spread = state.x[element], state.x[element] * params.shape_noise / 2
        relax(state, cls.dims, element, mean, spread, share)


@brief
def predict(work: Workspace, dt: float) -> None:
    """Move every active track on by dt seconds, and let belief in it fade.

    Reads: tracks, classes.
    Writes: tracks.
    """
    params = work.parameters[0]
    survival = math.exp(-dt / params.lifetime)
    for track in work.tracks[: work.counters[SLOTS_USED]]:
        if track.status != ACTIVE or track.held:
            continue
        cls, state = work.classes[track.class_id], track.state
        q = moving(state, params.resting) * (params.agility * cls.agility) ** 2
        advance(state, cls.dims, X, VX, dt)
        advance(state, cls.dims, Y, VY, dt)
        add_acceleration(state, X, VX, q, dt)
        add_acceleration(state, Y, VY, q, dt)
        if cls.dims == DIMS:
            advance(state, DIMS, Z, VZ, dt)
            add_acceleration(state, Z, VZ, q / 4, dt)
        _loosen_size(state, cls, params, dt)
        if cls.oriented:
            speed = math.sqrt(state.x[VX] ** 2 + state.x[VY] ** 2)
            # At speed, grip limits turning more than the wheelbase does.
            turning = min(speed * (2 / state.x[LENGTH]) ** 2, 4 / (speed + 1e-3) ** 2)
            state.P[YAW, YAW] += params.turning**2 * (turning + params.slip_speed**2) * dt
        exists = min(probability(track.log_odds) * survival, 1 - 1e-4)
        track.log_odds = math.log((exists + 1e-12) / (1 - exists))

"""How tracks move and fade between steps."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.models.kalman import add_acceleration, advance, relax
from floortrack.tracker.engine.models.measurement import sprawl
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import DIMS, HEIGHT, LENGTH, VX, VY, VZ, WIDTH, YAW, X, Y, Z
from floortrack.tracker.engine.workspace import Workspace


@routine
def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@routine
def _loosen_size(track: Record, cls: Record, params: Record, dt: float) -> None:
    """People bend and swing their arms, and no size should be trusted for ever."""
    state, lying = track.state, sprawl(track.state, cls)
    if cls.size_known and not cls.oriented:
        # Someone who vanishes in plain sight may have fallen or got up, and lying is restless.
        change = (params.posture * cls.size[2]) ** 2
        for element in (WIDTH, HEIGHT):
            sudden = max(change - state.P[element, element], 0.0) * track.vanished
            state.P[element, element] += sudden + change * lying * dt
    for i, element in enumerate((LENGTH, WIDTH, HEIGHT)):
        if element == LENGTH and not cls.oriented:
            continue
        memory = params.width_memory if element == WIDTH else params.height_memory
        share = min(dt / (tuned.RIGID_MEMORY_S if cls.oriented else memory), 1.0)
        if cls.size_known:
            relax(state, cls.dims, element, cls.size[i], cls.size_spread[i], share)
        else:
            relax(state, cls.dims, element, state.x[element], 0.1 * state.x[element], share)


@kernel
def predict(work: Workspace, dt: float) -> None:
    """Move every active track on by dt seconds, and let belief in it fade.

    Reads: tracks, classes.
    Writes: tracks.
    """
    params = work.parameters[0]
    survival = math.exp(-dt / params.lifetime)
    for track in work.tracks[: work.counters[SLOTS_USED]]:
        if track.status != ACTIVE:
            continue
        cls, state = work.classes[track.class_id], track.state
        q = (params.agility * cls.agility) ** 2
        advance(state, cls.dims, X, VX, dt)
        advance(state, cls.dims, Y, VY, dt)
        add_acceleration(state, X, VX, q, dt)
        add_acceleration(state, Y, VY, q, dt)
        sway = 0.0 if cls.oriented else (params.sway * dt) ** 2
        state.P[X, X] += sway
        state.P[Y, Y] += sway
        if cls.dims == DIMS:
            advance(state, DIMS, Z, VZ, dt)
            add_acceleration(state, Z, VZ, q / 4, dt)
        _loosen_size(track, cls, params, dt)
        if cls.oriented:
            speed = math.sqrt(state.x[VX] ** 2 + state.x[VY] ** 2)
            # At speed, grip limits turning more than the wheelbase does.
            turning = min(speed * (2 / state.x[LENGTH]) ** 2, 4 / (speed + 1e-3) ** 2)
            state.P[YAW, YAW] += tuned.TURN_PER_ROOT_METRE**2 * (turning + 0.01) * dt
        exists = min(probability(track.log_odds) * survival, 0.9999)
        track.log_odds = math.log((exists + 1e-12) / (1 - exists))

"""How tracks move and fade between steps."""

import math

from tracker.engine.compiled import kernel, routine
from tracker.engine.kalman import add_acceleration, advance, copy, relax
from tracker.engine.measurement import sprawl
from tracker.engine.records import (
    ACTIVE,
    DIMS,
    HEIGHT,
    LENGTH,
    VX,
    VY,
    VZ,
    WIDTH,
    YAW,
    Record,
    Table,
    X,
    Y,
    Z,
)

TURN_PER_ROOT_METRE = 0.25  # radians, for something 2 m long; longer things turn more slowly
RIGID_MEMORY_S = 300.0


@routine
def probability(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


@routine
def _loosen_size(track: Record, kind: Record, model: Record, dt: float) -> None:
    """People bend and swing their arms, and no size should be trusted for ever."""
    state, lying = track.state, sprawl(track.state, kind)
    if kind.size_known and not kind.oriented:
        # Someone who vanishes in plain sight may have fallen or got up, and lying is restless.
        change = (model.posture * kind.size[2]) ** 2
        for element in (WIDTH, HEIGHT):
            sudden = max(change - state.P[element, element], 0.0) * track.vanished
            state.P[element, element] += sudden + change * lying * dt
    for i, element in enumerate((LENGTH, WIDTH, HEIGHT)):
        if element == LENGTH and not kind.oriented:
            continue
        memory = model.width_memory if element == WIDTH else model.height_memory
        share = min(dt / (RIGID_MEMORY_S if kind.oriented else memory), 1.0)
        if kind.size_known:
            relax(state, kind.dims, element, kind.size[i], kind.size_spread[i], share)
        else:
            relax(state, kind.dims, element, state.x[element], 0.1 * state.x[element], share)


@kernel
def predict(tracks: Table, kinds: Table, models: Table, dt: float) -> None:
    """Move every active track on by dt seconds, and make that its prior for this step."""
    model = models[0]
    survival = math.exp(-dt / model.lifetime)
    for track in tracks:
        track.views, track.hits, track.contested = -1, 0, False
        if track.status != ACTIVE:
            continue
        kind, state = kinds[track.kind], track.state
        q = (model.agility * kind.agility) ** 2
        advance(state, kind.dims, X, VX, dt)
        advance(state, kind.dims, Y, VY, dt)
        add_acceleration(state, X, VX, q, dt)
        add_acceleration(state, Y, VY, q, dt)
        sway = 0.0 if kind.oriented else (model.sway * dt) ** 2
        state.P[X, X] += sway
        state.P[Y, Y] += sway
        if kind.dims == DIMS:
            advance(state, DIMS, Z, VZ, dt)
            add_acceleration(state, Z, VZ, q / 4, dt)
        _loosen_size(track, kind, model, dt)
        if kind.oriented:
            speed = math.sqrt(state.x[VX] ** 2 + state.x[VY] ** 2)
            # At speed, grip limits turning more than the wheelbase does.
            turning = min(speed * (2 / state.x[LENGTH]) ** 2, 4 / (speed + 1e-3) ** 2)
            state.P[YAW, YAW] += TURN_PER_ROOT_METRE**2 * (turning + 0.01) * dt
        copy(track.prior, state, kind.dims)
        exists = min(probability(track.odds) * survival, 0.9999)
        track.odds = math.log((exists + 1e-12) / (1 - exists))

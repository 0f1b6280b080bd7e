"""How people move from tick to tick: towards a goal, beside their friends, and round the rest."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.common.compiled import compiled
from floortrack.evaluation.simulator.poses import COS, LENGTH, SIN, STRIDE, TICK_S, WIDTH, X, Y, Z

# Points and directions on the floor are complex numbers, x + iy.
WALKER = np.dtype(
    [
        ("present", "?"),
        ("at", "c16"),
        ("velocity", "c16"),
        ("acceleration", "c16"),
        ("facing", "c16"),
        ("gait", "f8"),  # radians
        ("pace", "f8"),  # m/s; 0 while standing
        ("goal", "i8"),  # whose signposts to follow
        ("target", "c16"),  # the very spot to reach, near that goal
        ("leader", "i8"),  # the walker to keep up with, or itself
        ("beside", "f8"),  # metres to the leader's left
    ],
    align=True,
)
PERSONAL_SPACE_M = 0.75
BODY_RADIUS_M = 0.25


@compiled
def _unit(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-9)


@compiled
def _capped(vector: complex, most: float) -> complex:
    return vector * min(1.0, most / max(abs(vector), 1e-9))


@compiled
def _wish(me: np.void, leader: np.void, signposts: Ints, cell_m: float) -> complex:
    """The velocity that a walker would choose on an empty floor."""
    ahead = me["target"] - me["at"]
    if abs(ahead) < 1.5:
        return _capped(1.2 * ahead, me["pace"])
    _, nx, ny = signposts.shape
    i = min(max(int(me["at"].real / cell_m), 0), nx - 1)
    j = min(max(int(me["at"].imag / cell_m), 0), ny - 1)
    i, j = divmod(signposts[me["goal"], i, j], ny)
    onward = _unit(complex(i + 0.5, j + 0.5) * cell_m - me["at"])
    astray = leader["at"] + 1j * leader["facing"] * me["beside"] - me["at"]
    return me["pace"] * (onward + _capped(0.6 * astray, 0.5))


@compiled
def _dodge(apart: complex, closing: complex, room: float) -> complex:
    """Acceleration away from where a neighbour will be when nearest, within the next 2 s."""
    when = min(max(-(apart * closing.conjugate()).real / (abs(closing) ** 2 + 1e-6), 0.0), 2.0)
    miss = apart + closing * when - 0.05j * _unit(closing)  # head on, both keep to the right
    swerve = _unit(miss) * max(0.0, room - abs(miss)) * 3 / (0.6 + when)
    return swerve + _unit(apart) * max(0.0, 0.8 * room - abs(apart)) * 25


@compiled
def _from_block(at: complex, block: Floats) -> complex:
    x, y = min(max(at.real, block[0]), block[2]), min(max(at.imag, block[1]), block[3])
    return at - complex(x, y)


@compiled
def _make_way(me: np.void, vehicle: Floats, before: Floats) -> complex:
    """Acceleration out of the lane that a vehicle is about to sweep."""
    centre, facing = complex(vehicle[X], vehicle[Y]), complex(vehicle[COS], vehicle[SIN])
    sweep = ((centre - complex(before[X], before[Y])) / facing).real * 2.5 / TICK_S
    local, half = (me["at"] - centre) / facing, vehicle[LENGTH] / 2
    apart = local - min(max(local.real, min(sweep, 0) - half), max(sweep, 0) + half)
    return facing * _unit(apart) * max(0.0, vehicle[WIDTH] / 2 + 1.1 - abs(apart)) * 5


@compiled
def _advance(me: np.void, push: complex, blocks: Floats, floor: Floats) -> None:
    for block in blocks:
        apart = _from_block(me["at"], block)
        if abs(apart.real) < 0.5 and abs(apart.imag) < 0.5:
            push += _unit(apart) * max(0.0, 0.5 - abs(apart)) * 25
    me["acceleration"] += 0.6 * (_capped(push, 3.0) - me["acceleration"])
    me["velocity"] = _capped(me["velocity"] + me["acceleration"] * TICK_S, max(2, 1.3 * me["pace"]))
    at = me["at"] + me["velocity"] * TICK_S
    for block in blocks:
        apart = _from_block(at, block)
        if abs(apart.real) < BODY_RADIUS_M and abs(apart.imag) < BODY_RADIUS_M:
            at += _unit(apart) * max(0.0, BODY_RADIUS_M - abs(apart))
    me["at"] = complex(min(max(at.real, 0), floor[0]), min(max(at.imag, 0), floor[1]))
    speed = abs(me["velocity"])
    turn = np.angle(me["velocity"] / me["facing"]) * min(0.4, speed**2)
    me["facing"] *= np.exp(1j * turn)
    me["gait"] += 2 * math.pi * TICK_S * 0.8 * math.sqrt(speed)


@compiled
def walk(
    walkers: np.ndarray,
    signposts: Ints,
    cell_m: float,
    blocks: Floats,
    floor: Floats,
    vehicles: Floats,
    poses: Floats,
) -> None:
    """Fill in the motion in `poses` (ticks, walkers, COLUMNS). `vehicles` starts a tick earlier."""
    for tick in range(len(poses)):
        for i, me in enumerate(walkers):
            if not me["present"]:
                poses[tick, i] = np.nan
                continue
            push = (_wish(me, walkers[me["leader"]], signposts, cell_m) - me["velocity"]) / 0.6
            for j, other in enumerate(walkers):
                apart = me["at"] - other["at"]
                if abs(apart.real) < 4 and abs(apart.imag) < 4 and i != j and other["present"]:
                    push += _dodge(apart, me["velocity"] - other["velocity"], PERSONAL_SPACE_M)
            for k, vehicle in enumerate(vehicles[tick + 1]):
                if vehicle[Z] < 2 and vehicles[tick, k, Z] < 2:  # neither absent nor overhead
                    push += _make_way(me, vehicle, vehicles[tick, k])
            _advance(me, push, blocks, floor)
            pose = poses[tick, i]
            pose[X], pose[Y], pose[Z] = me["at"].real, me["at"].imag, 0.0
            pose[COS], pose[SIN] = me["facing"].real, me["facing"].imag
            pose[STRIDE] = 0.24 * min(abs(me["velocity"]), 1.6) * math.sin(me["gait"])

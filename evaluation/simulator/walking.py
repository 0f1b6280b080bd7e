"""How people move from tick to tick: towards a goal, beside their friends, and round the rest."""

import math

import numpy as np

from floortrack.calibration.ground import HEADROOM_M, Terrain, height_of, is_there, walk
from floortrack.common.arrays import Floats
from floortrack.common.compiled import compiled
from floortrack.evaluation.simulator.paths import Ways
from floortrack.evaluation.simulator.poses import COS, LENGTH, SIN, STRIDE, TICK_S, WIDTH, X, Y, Z
from floortrack.evaluation.simulator.signposts import next_node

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
        ("surface", "i8"),
        ("z", "f8"),
        ("target_z", "f8"),
    ],
    align=True,
)
PERSONAL_SPACE_M = 0.75
BODY_RADIUS_M = 0.25
CLIMB_COST = 3.0  # metres on the level that take as long as one of height


@compiled
def _unit(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-9)


@compiled
def _capped(vector: complex, most: float) -> complex:
    return vector * min(1.0, most / max(abs(vector), 1e-9))


@compiled
def _cell(me: np.void, ways: Ways) -> tuple[int, int, int]:
    _, nx, ny = ways.nodes.shape
    i = min(max(int(me["at"].real / ways.cell_m), 0), nx - 1)
    return me["surface"], i, min(max(int(me["at"].imag / ways.cell_m), 0), ny - 1)


@compiled
def _wish(me: np.void, leader: np.void, ways: Ways, terrain: Terrain) -> complex:
    """The velocity that a walker would choose on an empty floor."""
    ahead, slope = me["target"] - me["at"], terrain.planes[me["surface"]].slope
    pace = me["pace"] / math.hypot(1, CLIMB_COST * math.hypot(slope[0], slope[1]))
    if abs(ahead) < 1.5 and abs(me["target_z"] - me["z"]) < HEADROOM_M:
        return _capped(1.2 * ahead, pace)
    node = ways.nodes[_cell(me, ways)]
    for _ in range(2):
        node = next_node(ways.signposts, me["goal"], node)
    onward = _unit(ways.centres[node] - me["at"])
    astray = leader["at"] + 1j * leader["facing"] * me["beside"] - me["at"]
    return pace * (onward + _capped(0.6 * astray, 0.5))


@compiled
def _dodge(apart: complex, closing: complex, room: float) -> complex:
    """Acceleration away from where a neighbour will be when nearest, within the next 2 s."""
    when = min(max(-(apart * closing.conjugate()).real / (abs(closing) ** 2 + 1e-6), 0.0), 2.0)
    miss = apart + closing * when - 0.05j * _unit(closing)  # head on, both keep to the right
    swerve = _unit(miss) * max(0.0, room - abs(miss)) * 3 / (0.6 + when)
    return swerve + _unit(apart) * max(0.0, 0.8 * room - abs(apart)) * 25


@compiled
def _from_block(at: complex, z: float, block: Floats) -> complex:
    if z >= block[4] - 1e-6:  # such as the pillar under a mezzanine
        return math.inf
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
def _step(me: np.void, to: complex, terrain: Terrain) -> None:
    """Where a surface ends in a drop or a wall, slide along it or stay."""
    at = me["at"]
    for x, y in ((to.real, to.imag), (to.real, at.imag), (at.real, to.imag)):
        surface = walk(terrain, me["surface"], at.real, at.imag, x, y)
        if is_there(terrain, surface, x, y):
            me["at"], me["surface"] = complex(x, y), surface
            me["z"] = height_of(terrain.planes[surface], x, y)
            return


@compiled
def _advance(me: np.void, push: complex, blocks: Floats, floor: Floats, terrain: Terrain) -> None:
    for block in blocks:
        apart = _from_block(me["at"], me["z"], block)
        if abs(apart.real) < 0.5 and abs(apart.imag) < 0.5:
            push += _unit(apart) * max(0.0, 0.5 - abs(apart)) * 25
    me["acceleration"] += 0.6 * (_capped(push, 3.0) - me["acceleration"])
    me["velocity"] = _capped(me["velocity"] + me["acceleration"] * TICK_S, max(2, 1.3 * me["pace"]))
    at = me["at"] + me["velocity"] * TICK_S
    for block in blocks:
        apart = _from_block(at, me["z"], block)
        if abs(apart.real) < BODY_RADIUS_M and abs(apart.imag) < BODY_RADIUS_M:
            at += _unit(apart) * max(0.0, BODY_RADIUS_M - abs(apart))
    _step(me, complex(min(max(at.real, 0), floor[0]), min(max(at.imag, 0), floor[1])), terrain)
    speed = abs(me["velocity"])
    turn = np.angle(me["velocity"] / me["facing"]) * min(0.4, speed**2)
    me["facing"] *= np.exp(1j * turn)
    me["gait"] += 2 * math.pi * TICK_S * 0.8 * math.sqrt(speed)


@compiled
def move(
    walkers: np.ndarray,
    ways: Ways,
    terrain: Terrain,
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
            push = (_wish(me, walkers[me["leader"]], ways, terrain) - me["velocity"]) / 0.6
            apart = me["at"] - ways.brinks[_cell(me, ways)]
            push += _unit(apart) * max(0.0, 0.6 - abs(apart)) * 25
            for j, other in enumerate(walkers):
                apart = me["at"] - other["at"]
                near = abs(apart.real) < 4 and abs(apart.imag) < 4
                if near and i != j and other["present"] and abs(me["z"] - other["z"]) < HEADROOM_M:
                    push += _dodge(apart, me["velocity"] - other["velocity"], PERSONAL_SPACE_M)
            for k, vehicle in enumerate(vehicles[tick + 1]):
                now, before = abs(vehicle[Z] - me["z"]), abs(vehicles[tick, k, Z] - me["z"])
                if now < HEADROOM_M and before < HEADROOM_M:  # neither absent nor overhead
                    push += _make_way(me, vehicle, vehicles[tick, k])
            _advance(me, push, blocks, floor, terrain)
            pose = poses[tick, i]
            pose[X], pose[Y], pose[Z] = me["at"].real, me["at"].imag, me["z"]
            pose[COS], pose[SIN] = me["facing"].real, me["facing"].imag
            pose[STRIDE] = 0.24 * min(abs(me["velocity"]), 1.6) * math.sin(me["gait"])

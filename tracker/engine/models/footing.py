"""Where a body stands, and how much of it the ground lets a camera see.

A state carries the plane of its surface, so z is linear in x and y and the filter stays linear.
What may leave the floor has a Z of its own, and keeps the plane z = 0.
"""

import math

from floortrack.calibration.ground import Terrain, first_hit, is_there
from floortrack.common.arrays import Record
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine.vector import HEIGHT, VX, VY, VZ, X, Y, Z

HIDDEN_FEET, HIDDEN_WAIST, HIDDEN_HEAD, ALL_HIDDEN = 1, 2, 4, 7


@inlined
def ground_height(state: Record, x: float, y: float) -> float:
    return state.plane[0] * x + state.plane[1] * y + state.plane[2]


@inlined
def base_of(state: Record, dt: float) -> tuple[float, float, float]:
    """The centre of the base, `dt` seconds on."""
    x, y = state.x[X] + dt * state.x[VX], state.x[Y] + dt * state.x[VY]
    return x, y, state.x[Z] + dt * state.x[VZ] + ground_height(state, x, y)


@inlined
def elevation(state: Record) -> float:
    return state.x[Z] + ground_height(state, state.x[X], state.x[Y])


@routine
def stand_on(state: Record, terrain: Terrain, surface: int) -> None:
    plane, state.surface = terrain.planes[surface], surface
    state.plane[0], state.plane[1], state.plane[2] = plane.slope[0], plane.slope[1], plane.offset


@routine
def concealment(terrain: Terrain, state: Record, camera: Record) -> int:
    """The parts of a body that surfaces hide from a camera, as a sum of the HIDDEN bits."""
    at, hidden = camera.position, 0
    x, y, z = state.x[X] - at[0], state.x[Y] - at[1], elevation(state) - at[2]
    for part in range(3):
        rise = z + state.x[HEIGHT] * (0.1 + 0.4 * part)
        hidden |= (first_hit(terrain, at, x, y, rise, 1.0)[1] >= 0) << part
    return hidden


@routine
def footing(terrain: Terrain, state: Record, reach: float) -> float:
    """The share of a ring of places, `reach` metres round a body, that its surface covers."""
    covered = 1.0 * is_there(terrain, state.surface, state.x[X], state.x[Y])
    for k in range(8):
        dx, dy = reach * math.cos(k * math.pi / 4), reach * math.sin(k * math.pi / 4)
        covered += is_there(terrain, state.surface, state.x[X] + dx, state.x[Y] + dy) / 8
    return min(covered, 1.0)

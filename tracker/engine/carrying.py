"""Takes the tracks along when their scene is moved into another frame, or its ground changes."""

import numpy as np

from floortrack.calibration.ground import Ground
from floortrack.calibration.scene.motion import Motion
from floortrack.common.arrays import Floats, Table
from floortrack.tracker.engine.state import State
from floortrack.tracker.engine.vector import DIMS, VX, VY, YAW, X, Y


def carry(state: State, motion: Motion) -> None:
    """x = A x + b and P = A P A', where A turns the floor's axes and scales all lengths."""
    tracks, stretch, angle = state.tracks, abs(motion.factor), np.angle(motion.factor)
    turn = Motion(motion.factor).places(np.eye(2)).T
    A = stretch * np.eye(DIMS)
    A[np.ix_([X, Y], [X, Y])] = A[np.ix_([VX, VY], [VX, VY])] = turn
    A[YAW, YAW] = 1
    b = np.zeros(DIMS)
    b[[X, Y, YAW]] = motion.shift.real, motion.shift.imag, angle
    filters = tracks["state"]
    filters["plane"] = np.outer(stretch * _ground_heights(tracks), (0, 0, 1))  # until it is seated
    filters["x"], filters["P"] = filters["x"] @ A.T + b, A @ filters["P"] @ A.T

    for name in ("position", "velocity", "lag"):
        tracks[name] = np.c_[tracks[name][:, :2] @ turn.T, stretch * tracks[name][:, 2]]
    tracks["position"][:, :2] += b[[X, Y]]
    tracks["heading"] = np.angle(np.exp(1j * (tracks["heading"] + angle)))
    tracks["footing"] = np.nan
    tracks["first_yaw"] += angle
    bias = turn @ tracks["bias"][:, [[0, 1], [1, 2]]] @ turn.T
    tracks["bias"] = bias[:, [0, 0, 1], [0, 1, 1]]
    tracks["sighting_reach"] *= stretch
    tracks["fresh_height"] *= stretch, stretch**-2
    for then in (tracks["departure"], tracks["anchor"], tracks["arrival"]):
        then["x"], then["y"] = motion.places(np.c_[then["x"], then["y"]]).T
        then["vx"], then["vy"] = turn @ [then["vx"], then["vy"]]
        then["height"] *= stretch
        then["ground"] *= stretch
        then["variance"] *= stretch**2
        then["height_variance"] *= stretch**2

    arrivals = state.learned.arrivals
    known = np.isfinite(arrivals[:, 0])
    arrivals[known, :2] = motion.places(arrivals[known, :2])


def seat(state: State, ground: Ground) -> None:
    """Put each track on the surface that has its plane, or else on the nearest where it is."""
    tracks, planes = state.tracks, ground.terrain.planes
    filters, known = tracks["state"], np.c_[planes["slope"], planes["offset"]]
    places = filters["x"][:, [X, Y]]
    kept = np.minimum(filters["surface"], len(planes) - 1)
    stands = np.isclose(known[kept], filters["plane"]).all(axis=1)
    if not stands.all():
        kept = np.where(stands, kept, ground.under(np.c_[places, _ground_heights(tracks)]))
    filters["surface"], filters["plane"] = kept, known[kept]
    moved = ~stands | ~np.isfinite(tracks["footing"][:, 0])
    tracks["footing"][moved] = places[moved]


def _ground_heights(tracks: Table) -> Floats:
    x, planes = tracks["state"]["x"], tracks["state"]["plane"]
    return planes[:, 0] * x[:, X] + planes[:, 1] * x[:, Y] + planes[:, 2]

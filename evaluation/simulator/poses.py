"""How the movers describe the world to the cameras: an array of (ticks, slots, COLUMNS).

A slot holds one object at a time, and NaN between objects. LIFE counts its occupants.
"""

import numpy as np

from floortrack.common.arrays import Floats

START = 1_767_225_600.0  # 2026-01-01T00:00:00Z
TICK_S = 0.1

# The centre of the base; the heading; how far the left foot is ahead, in metres; the size.
X, Y, Z, COS, SIN, STRIDE, LENGTH, WIDTH, HEIGHT, KIND, LIFE = range(11)
COLUMNS = 11


def poses_at(ticks: Floats, seconds: Floats) -> Floats:
    """(len(seconds), slots, COLUMNS) on a cubic B-spline, so that motion is smooth at any rate."""
    first = np.clip((seconds / TICK_S).astype(int), 0, len(ticks) - 4)
    u = seconds / TICK_S - first
    v = 1 - u
    weights = np.stack([v**3, 4 - 3 * u * u * (2 - u), 4 - 3 * v * v * (2 - v), u**3], axis=1) / 6
    poses = np.einsum("fk,fksc->fsc", weights, ticks[first[:, None] + np.arange(4)])
    poses[..., LENGTH:] = ticks[first, :, LENGTH:]
    return poses

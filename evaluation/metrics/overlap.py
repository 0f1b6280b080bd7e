"""Overlap of upright cuboids. A cuboid is x, y, z of its base's centre, length, width, height and
heading, in metres and radians.
"""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import compiled


def cuboids(rows: np.ndarray) -> Floats:
    """(n, 7) from table rows. One without a heading lies along the x axis."""
    return np.column_stack([rows["position"], rows["size"], np.nan_to_num(rows["heading"])])


def radii(rows: np.ndarray) -> Floats:
    """(n,) of the circles around the rows' footprints; NaN without a size."""
    return np.hypot(rows["size"][:, 0], rows["size"][:, 1]) / 2


@compiled
def overlaps(ours: Floats, theirs: Floats) -> Floats:
    """Intersection over union of the volumes of n pairs of (n, 7) cuboids; 0 without a size."""
    result = np.zeros(len(ours))
    corners = np.empty((2, 64), np.complex128)
    for k in range(len(ours)):
        a, b = ours[k], theirs[k]
        height = min(a[2] + a[5], b[2] + b[5]) - max(a[2], b[2])
        shared = _shared_footprint(a, b, corners) * height
        if height > 0 and shared > 0:
            result[k] = shared / (a[3] * a[4] * a[5] + b[3] * b[4] * b[5] - shared)
    return result


@compiled
def _shared_footprint(a: Floats, b: Floats, corners: np.ndarray) -> float:
    """Clip b's footprint, as complex numbers in a's frame, by each of a's four sides.

    `corners` is room for the polygon before and after a cut.
    """
    centre = complex(b[0] - a[0], b[1] - a[1]) * np.exp(-1j * a[6])
    turn, count = np.exp(1j * (b[6] - a[6])), 4
    for k, (x, y) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        corners[0, k] = centre + turn * complex(x * b[3], y * b[4]) / 2
    for side in range(4):
        polygon, inside = corners[side % 2], corners[1 - side % 2]
        limit, kept = a[3 + side % 2] / 2, 0
        for k in range(count):
            start, end = polygon[(k - 1) % count], polygon[k]
            if (start.real <= limit) != (end.real <= limit):
                cut = start + (end - start) * ((limit - start.real) / (end - start).real)
                inside[kept], kept = cut * 1j, kept + 1  # a quarter turn brings up the next side
            if end.real <= limit:
                inside[kept], kept = end * 1j, kept + 1
        count = kept
    area = 0.0
    for k in range(count):
        area += (corners[0, (k - 1) % count].conjugate() * corners[0, k]).imag / 2
    return area

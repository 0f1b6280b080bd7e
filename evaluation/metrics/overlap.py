"""Overlap of upright cuboids. A cuboid is x, y, z of its base's centre, length, width, height and
heading, in metres and radians.
"""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import compiled


def cuboids(rows: np.ndarray) -> Floats:
    """(n, 7) from table rows. One without a heading lies along the x axis."""
    return np.column_stack([rows["position"], rows["size"], np.nan_to_num(rows["heading"])])


@compiled
def overlaps(ours: Floats, theirs: Floats) -> Floats:
    """Intersection over union of the volumes of (n, 7) and (m, 7) cuboids; 0 without a size."""
    result = np.zeros((len(ours), len(theirs)))
    for i, a in enumerate(ours):
        for j, b in enumerate(theirs):
            height = min(a[2] + a[5], b[2] + b[5]) - max(a[2], b[2])
            reach = (a[3] + a[4] + b[3] + b[4]) / 2
            if height > 0 and abs(a[0] - b[0]) < reach and abs(a[1] - b[1]) < reach:
                shared = _shared_footprint(a, b) * height
                if shared > 0:
                    result[i, j] = shared / (a[3] * a[4] * a[5] + b[3] * b[4] * b[5] - shared)
    return result


@compiled
def _shared_footprint(a: Floats, b: Floats) -> float:
    """Clip b's footprint, as complex numbers in a's frame, by each of a's four sides."""
    centre = complex(b[0] - a[0], b[1] - a[1]) * np.exp(-1j * a[6])
    turn = np.exp(1j * (b[6] - a[6]))
    corners = ((1, 1), (-1, 1), (-1, -1), (1, -1))
    polygon = [centre + turn * complex(x * b[3], y * b[4]) / 2 for x, y in corners]
    for side in range(4):
        limit = a[3 + side % 2] / 2
        inside = []
        for k, end in enumerate(polygon):
            start = polygon[k - 1]
            if (start.real <= limit) != (end.real <= limit):
                inside.append(start + (end - start) * (limit - start.real) / (end - start).real)
            if end.real <= limit:
                inside.append(end)
        polygon = [point * 1j for point in inside]  # a quarter turn brings up the next side
    area = 0.0
    for k, end in enumerate(polygon):
        area += (polygon[k - 1].conjugate() * end).imag / 2
    return area

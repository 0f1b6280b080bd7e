"""Sets of polygons as tables of edges, which kernels can test points against."""

from collections.abc import Iterable, Sequence

import numpy as np

from floortrack.common.arrays import Bools, Floats
from floortrack.common.compiled import kernel, routine


def union(polygons: Iterable[Sequence[Sequence[float]]]) -> Floats:
    """(n, 4) edges from x, y to x, y. All run the same way round, so that overlaps add up."""
    edges = [np.empty((0, 4))]
    for corners in map(np.array, filter(len, polygons)):
        (x, y), (next_x, next_y) = corners.T, np.roll(corners, -1, axis=0).T
        ends = (x, y, next_x, next_y) if x @ next_y > y @ next_x else (next_x, next_y, x, y)
        edges.append(np.column_stack(ends))
    return np.vstack(edges)


@routine
def encloses(edges: Floats, x: float, y: float) -> bool:
    winding = 0
    for i in range(len(edges)):
        ax, ay, bx, by = edges[i, 0], edges[i, 1], edges[i, 2], edges[i, 3]
        if (ay > y) != (by > y) and x < ax + (y - ay) / (by - ay) * (bx - ax):
            winding += 1 if by > ay else -1
    return winding != 0


@kernel
def enclosed(edges: Floats, points: Floats) -> Bools:
    inside = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        inside[i] = encloses(edges, points[i, 0], points[i, 1])
    return inside

"""The way round the obstacles to each goal, from anywhere on the floor."""

import math
from functools import lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.simulator.scenario import Scenario

MOST_CELLS = 50_000
ELBOW_ROOM_M = 0.7
STEPS = [(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (2, -1), (1, -2)]


class FloorGrid:
    """Square cells. Cell (i, j) has its centre at (i + 0.5, j + 0.5) * cell_m."""

    def __init__(self, scenario: Scenario) -> None:
        self._floor = scenario.floor
        self.cell_m = max(0.25, math.sqrt(math.prod(scenario.floor) / MOST_CELLS))
        free = np.ones(np.ceil(np.divide(scenario.floor, self.cell_m)).astype(int), bool)
        for block in scenario.blocks():
            i0, j0, i1, j1 = np.maximum(block[:4], 0) / self.cell_m
            free[int(i0) : math.ceil(i1), int(j0) : math.ceil(j1)] = False
        self.clearance = distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1] * self.cell_m

    def open_spots(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, 2) points with room to stand, all different if the floor allows."""
        cells = np.argwhere(self.clearance >= min(ELBOW_ROOM_M, self.clearance.max()))
        return (rng.choice(cells, count, replace=count > len(cells)) + 0.5) * self.cell_m

    def is_open(self, point: Floats) -> bool:
        on_floor = (point >= 0).all() and (point <= self._floor).all()
        return bool(on_floor and self.clearance.flat[self._cells(point)] > 0)

    def signposts(self, goals: Floats) -> Ints:
        """(goals, nx, ny): for each cell, the flat index of one two steps nearer the goal."""
        sources = tuple(self._cells(goals).tolist())
        return _signposts(self.clearance.tobytes(), self.clearance.shape, sources)

    def _cells(self, points: Floats) -> Ints:
        cells = (points / self.cell_m).astype(int)
        return np.ravel_multi_index(tuple(cells.T), self.clearance.shape, mode="clip")


@lru_cache(maxsize=1)  # seconds of work on a large floor, and each pass over it asks again
def _signposts(clearance: bytes, shape: tuple[int, int], sources: tuple[int, ...]) -> Ints:
    graph = _graph(np.frombuffer(clearance).reshape(shape))
    _, onward = dijkstra(graph, False, sources, return_predecessors=True)
    onward[np.arange(len(sources)), sources] = sources
    return np.take_along_axis(onward, onward, axis=1).reshape(-1, *shape)


def _graph(clearance: Floats) -> coo_array:
    # Obstacles are dear rather than forbidden, so that there is a way out of one.
    crowding = np.maximum(0, 1 - clearance / ELBOW_ROOM_M)
    toll = np.where(clearance > 0, 1 + 6 * crowding, 1000).ravel()
    index = np.arange(toll.size).reshape(clearance.shape)
    padded = np.pad(index, 2, constant_values=-1)
    edges = []
    for di, dj in STEPS:
        beyond = np.roll(padded, (-di, -dj), (0, 1))[2:-2, 2:-2]
        a, b = index[beyond >= 0], beyond[beyond >= 0]
        edges.append((math.hypot(di, dj) * (toll[a] + toll[b]), a, b))
    cost, a, b = map(np.concatenate, zip(*edges, strict=True))
    return coo_array((cost, (a, b)), shape=(toll.size, toll.size))

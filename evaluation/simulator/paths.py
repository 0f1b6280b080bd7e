"""The way round the obstacles to each goal, from anywhere on any surface."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from floortrack.calibration.ground import STEP_M, Ground, Terrain, is_there, walk
from floortrack.common.arrays import Bools, Ints
from floortrack.common.compiled import compiled
from floortrack.evaluation.simulator.scenario import Scenario
from floortrack.evaluation.simulator.signposts import GREATEST_TOLL, LEAST_TOLL, STEPS, Signposts

MOST_CELLS = 50_000
ELBOW_ROOM_M = 0.7


class Spot(NamedTuple):
    at: complex  # x + iy
    surface: int


class Ways(NamedTuple):
    """What a walker consults. Points are complex numbers."""

    cell_m: float
    nodes: Ints  # (surfaces, nx, ny): the nearest node of that surface
    centres: np.ndarray  # (nodes,)
    signposts: Signposts
    brinks: np.ndarray  # (surfaces, nx, ny): the nearest place that cannot be stepped onto


class FloorGrid:
    """Square cells, with a node for each surface that is there.

    Cell (i, j) has its centre at (i + 0.5, j + 0.5) * cell_m.
    """

    def __init__(self, scenario: Scenario, ground: Ground) -> None:
        self._floor, self.ground = scenario.floor, ground
        self._cell_m = max(0.25, math.sqrt(math.prod(scenario.floor) / MOST_CELLS))
        shape = [math.ceil(side / self._cell_m) for side in scenario.floor]
        xy = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * self._cell_m
        centres = xy[..., 0] + 1j * xy[..., 1]
        heights = ground.heights(np.arange(len(ground.surfaces) + 1)[:, None, None], xy)
        there = _there(ground.terrain, centres)
        safe = np.array([(there & (abs(heights - z) < STEP_M)).any(axis=0) for z in heights])
        free = safe.copy()
        for block in scenario.blocks():
            i0, j0, i1, j1 = np.maximum(block[:4], 0) / self._cell_m
            cells = np.s_[:, int(i0) : math.ceil(i1), int(j0) : math.ceil(j1)]
            free[cells] &= heights[cells] >= block[4] - 1e-6
        clearance = np.array([distance_transform_edt(np.pad(f, 1))[1:-1, 1:-1] for f in free])

        index = np.where(there, np.cumsum(there).reshape(there.shape) - 1, -1)
        self._nodes = np.array([_nearest(*pair, 0) for pair in zip(index, there, strict=True)])
        self._brinks = np.array([_nearest(centres, ~cells, 1e9) for cells in safe])
        self._surfaces, *cell = np.nonzero(there)
        self._centres, self._clearance = centres[*cell], clearance[there] * self._cell_m
        self._neighbours = _neighbours(ground.terrain, index, self._cell_m)
        self._parts = _parts(self._neighbours)
        self._signposts: dict[tuple[int, ...], Signposts] = {}

    def open_spots(
        self, count: int, rng: np.random.Generator, joined_to: Spot | None = None
    ) -> list[Spot]:
        """With room to stand, all different if the floor allows. By default in its largest part."""
        part = self.part(joined_to) if joined_to else np.bincount(self._parts).argmax()
        room = np.where(self._parts == part, self._clearance, -1)
        nodes = np.flatnonzero(room >= min(ELBOW_ROOM_M, room.max()))
        nodes = rng.choice(nodes, count, replace=count > len(nodes))
        return list(map(Spot, self._centres[nodes].tolist(), self._surfaces[nodes].tolist()))

    def is_open(self, spot: Spot) -> bool:
        x, y = spot.at.real, spot.at.imag
        on_floor = 0 <= x <= self._floor[0] and 0 <= y <= self._floor[1]
        return bool(on_floor and self.holds(spot) and self._clearance[self._node(spot)] > 0)

    def holds(self, spot: Spot) -> bool:
        """Whether its surface is there."""
        under = self.ground.under([spot.at.real, spot.at.imag, self.height(spot)])
        return bool(under == spot.surface)

    def height(self, spot: Spot) -> float:
        return float(self.ground.heights(spot.surface, [spot.at.real, spot.at.imag]))

    def part(self, spot: Spot) -> int:
        """The same number for spots that one can walk between."""
        return int(self._parts[self._node(spot)])

    def ways(self, goals: Sequence[Spot]) -> Ways:
        sources = tuple(map(self._node, goals))
        if sources not in self._signposts:  # each pass over the scenario asks the same
            # Obstacles are dear rather than forbidden, so that there is a way out of one.
            crowding = np.maximum(0, 1 - self._clearance / ELBOW_ROOM_M)
            tolls = np.where(self._clearance > 0, LEAST_TOLL + 6 * crowding, GREATEST_TOLL)
            known = np.full((len(goals), len(tolls)), -1, np.int32)
            self._signposts[sources] = Signposts(self._neighbours, tolls, np.array(sources), known)
        signposts = self._signposts[sources]
        return Ways(self._cell_m, self._nodes, self._centres, signposts, self._brinks)

    def _node(self, spot: Spot) -> int:
        cell = np.array([spot.at.real, spot.at.imag]) / self._cell_m
        i, j = np.clip(cell.astype(int), 0, np.subtract(self._nodes.shape[1:], 1))
        return int(self._nodes[spot.surface, i, j])


def _nearest(values: np.ndarray, cells: Bools, default: float) -> np.ndarray:
    """For every cell, the value at the nearest of those chosen."""
    if not cells.any():
        return np.full_like(values, default)
    return values[*distance_transform_edt(~cells, return_distances=False, return_indices=True)]


@compiled
def _there(terrain: Terrain, centres: np.ndarray) -> Bools:
    there = np.empty((len(terrain.planes), *centres.shape), np.bool_)
    for s, i, j in np.ndindex(there.shape):
        at = complex(centres[i, j])
        there[s, i, j] = is_there(terrain, s, at.real, at.imag)
    return there


@compiled
def _neighbours(terrain: Terrain, index: Ints, cell_m: float) -> np.ndarray:
    """(nodes, STEPS), given the (surfaces, nx, ny) number of each node, or -1."""
    neighbours, (_, nx, ny) = np.empty((index.max() + 1, len(STEPS)), np.uint32), index.shape
    for s, i, j in np.ndindex(index.shape):
        node, x, y = index[s, i, j], (i + 0.5) * cell_m, (j + 0.5) * cell_m
        if node < 0:
            continue
        for k in range(len(STEPS)):
            di, dj, reached = STEPS[k, 0], STEPS[k, 1], s
            if len(index) > 1:
                reached = walk(terrain, s, x, y, x + di * cell_m, y + dj * cell_m)
            neighbours[node, k] = node
            if 0 <= i + di < nx and 0 <= j + dj < ny and index[reached, i + di, j + dj] >= 0:
                neighbours[node, k] = index[reached, i + di, j + dj]
    return neighbours


def _parts(neighbours: np.ndarray) -> Ints:
    """For each node, a number that it shares with those that it is joined to."""
    rows = np.arange(0, neighbours.size + 1, len(STEPS), dtype=np.int32)
    links = csr_array((np.ones(neighbours.size), neighbours.ravel().view(np.int32), rows))
    return connected_components(links, directed=False)[1]

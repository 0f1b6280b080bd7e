"""Stretches of ground that are not as the scene has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from floortrack.calibration.camera import Polygon
from floortrack.calibration.ground import FLOOR, HEADROOM_M, Ground
from floortrack.calibration.solvers.relief.cells import CELL_M, STOUT, VISIT, Cells, measure
from floortrack.calibration.solvers.relief.slopes import looks_level, stands_out
from floortrack.calibration.solvers.relief.walkers import Walkers, triangulated
from floortrack.common.arrays import Bools, Floats, Ints

ODD, OFF = 1.5, 3.0  # standard deviations: for a cell to join a patch, and to start one
FEWEST_VISITS, FEWEST_CELLS, FEWEST_WALKS = 3, 3, 3
FEWEST_SIZED = 50  # boxes, for two cameras' rays to give the usual size of a camera's people
LINK_M, NEAR_M = 1.7 * CELL_M, 1.0  # between cells: of one patch, and of one place
CROSSED = 0.3  # the share of a patch's cells, for two cameras' rays to decide on it
DENIED = 0.5  # the visits that speak against a cell, over those for it
GIANTS = 0.25  # a lift of a whole view that is beyond any detector's habits

# What shows that it is the ground that is wrong, and not a pose.
#   contrast: a camera sees other ground that is as stated, and no pose of it would explain both.
#   rays: two cameras agree on it, so they would have to be wrong alike.
#   heights: nothing; people's heights in one view are all that there is.
Proof = Literal["contrast", "rays", "heights"]


@dataclass(frozen=True)
class Patch:
    cells: Cells
    proof: Proof
    origins: Floats  # (n, 3) of the cameras of its n boxes
    feet: Floats  # (n, 3) from there, at the usual size
    cell: Ints  # (n,)


class Relief:
    """All the cameras' cells, and the boxes in them.

    Those that are `told` have several visits of whole people, and lie within the `area`.
    """

    def __init__(self, cameras: Sequence[Walkers], ground: Ground, area: Polygon = ()) -> None:
        cameras = triangulated(cameras)
        site = _usual_size(np.concatenate([each.size for each in cameras]), 1.0)
        usual = np.array([_usual_size(each.size, site) for each in cameras])
        parts = [measure(i, each, usual[i], ground) for i, each in enumerate(cameras)]
        starts = np.cumsum([0, *(len(cells.rise) for cells, _ in parts)])
        self.cells = cells = Cells.join([cells for cells, _ in parts])
        self._visited = cells.visits > 1
        if area:
            self._visited &= shapely.contains_xy(shapely.Polygon(area), cells.feet[:, :2])
        self.told = self._visited & cells.whole
        self._origins = np.array([each.camera.position for each in cameras])

        def column(name: str) -> np.ndarray:
            return np.concatenate([getattr(each, name) for each in cameras])

        self._cell = np.concatenate([cell + starts[i] for i, (_, cell) in enumerate(parts)])
        camera = cells.camera[self._cell]
        self._walker = column("tracklet") * len(cameras) + camera
        self._walk = self._walker * 2**20 + column("instant") // VISIT
        self._feet = column("feet") * usual[camera, None]

    def patches(self) -> list[Patch]:
        cells, scores = self.cells, self.cells.rise / self.cells.doubt
        off = (np.abs(scores) > OFF) & (cells.visits >= FEWEST_VISITS)
        # Where legs are hidden some boxes are narrow by chance, so the others must count too.
        sunken = self._visited & ~cells.crossed & (scores < 0)
        strange = (np.abs(scores) > ODD) & (self.told | sunken)
        odd = np.flatnonzero(strange & ~_denied(cells, strange & self.told, self.told & ~strange))
        # Those above the stated ground are never linked to those under it.
        groups = linked(np.column_stack([cells.feet[odd], np.sign(scores[odd]) * LINK_M]))
        found = [odd[group] for group in groups if off[odd[group]].sum() >= FEWEST_CELLS]
        rest = self.told.copy()
        for members in found:
            rest[members] = False
        return [
            self._patch(members[self.told[members]], self._proof(cells.where(core), rest))
            for members in found
            if self._is_ground(core := members[off[members]], rest)
        ]

    def _patch(self, members: Ints, proof: Proof) -> Patch:
        own = np.isin(self._cell, members)
        origins, cell = self._origins[self.cells.camera[self._cell[own]]], self._cell[own]
        cells = self.cells.where(members)
        return Patch(cells, proof, origins, self._feet[own], np.searchsorted(members, cell))

    def _is_ground(self, core: Ints, rest: Bools) -> bool:
        """Whether it is not just the people in these cells who are unusual."""
        cells, boxes = self.cells.where(core), np.isin(self._cell, core)
        if len(np.unique(self._walk[boxes])) < FEWEST_WALKS:
            return False
        if cells.crossed.mean() > CROSSED:
            return True
        lift, stated = np.median(cells.lift), np.mean(cells.surface != FLOOR) > 0.5
        if lift > 0:
            around = rest & np.isin(self.cells.camera, cells.camera)
            return bool(stated or lift > GIANTS or around.sum() > len(core) / 2)
        # People seem short where their legs are hidden, but then they are no narrower.
        stoutness = np.average(cells.stoutness, weights=cells.visits)
        if stoutness > min(-lift / 3, STOUT / 2) or not cells.whole.any():
            return False
        # Children are, but they are as short elsewhere. A stated height is likelier to be wrong.
        visitors = np.intersect1d(self._walker[boxes], self._walker[rest[self._cell]])
        return bool(stated or min(len(visitors), len(core) / 2) >= FEWEST_WALKS)

    def _proof(self, core: Cells, rest: Bools) -> Proof:
        cameras, counts = np.unique(core.camera, return_counts=True)
        for camera in cameras[counts > 1]:
            own = self.cells.camera == camera
            around, view = self.cells.where(own & rest), self.cells.where(own & self.told)
            if stands_out(core.where(core.camera == camera), around) and looks_level(view):
                return "contrast"
        return "rays" if core.crossed.mean() > CROSSED else "heights"


def _usual_size(sizes: Floats, otherwise: float) -> float:
    sizes = sizes[np.isfinite(sizes)]
    return float(np.median(sizes)) if len(sizes) >= FEWEST_SIZED else otherwise


def _denied(cells: Cells, odd: Bools, sound: Bools) -> Bools:
    """The `odd` cells at whose places other cameras clearly see people on the stated ground."""
    pairs = KDTree(cells.feet[:, :2]).query_pairs(NEAR_M, output_type="ndarray")
    own, other = np.vstack([pairs, pairs[:, ::-1]]).T
    gap = np.abs(cells.feet[own, 2] - cells.feet[other, 2])
    alike = gap < 2 * cells.doubt[other]
    denies = sound[other] & ~alike & (gap < HEADROOM_M) & (cells.camera[own] != cells.camera[other])
    against, support = (
        np.bincount(own, cells.visits[other] * votes, len(odd))
        for votes in (denies, odd[other] & alike)
    )
    return odd & (against > DENIED * (support + cells.visits))


def linked(points: Floats) -> list[Ints]:
    """The sets of points (n, k) that chains of neighbouring cells join."""
    pairs = KDTree(points).query_pairs(LINK_M, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points),) * 2)
    count, labels = connected_components(graph, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]

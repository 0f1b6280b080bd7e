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
from floortrack.calibration.solvers.relief.walkers import Walkers, triangulated
from floortrack.common.arrays import Bools, Floats, Ints

ODD, OFF = 1.5, 3.0  # standard deviations: for a cell to join a patch, and to start one
FEWEST_VISITS, FEWEST_CELLS, FEWEST_WALKS = 3, 3, 3
FEWEST_SIZED = 50  # boxes, for two cameras' rays to give the usual size of a camera's people
LINK_M, NEAR_M = 1.7 * CELL_M, 1.0  # between cells: of one patch, and of one place
CROSSED = 0.3  # the share of a patch's cells, for two cameras' rays to decide on it
DENIED = 0.5  # the visits that speak against a cell, over those for it
GIANTS = 0.25  # a lift of a whole view that is beyond any detector's habits
TILT = 0.3  # the steepest slope that a wrong pose is taken to give the ground
FITTED = 0.65  # the share of visits that such a slope must fit
TRIALS = 300  # planes
LEVEL_ENOUGH = 0.75  # the share of a slope's support, with which a level is taken in its place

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
    """All the cameras' cells, and the boxes in them. Cells outside the `area` are passed over."""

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
        if (
            np.average(cells.stoutness, weights=cells.visits) > min(-lift / 3, STOUT / 2)
            or not cells.whole.any()
        ):
            return False
        # Children are, but they are as short elsewhere. A stated height is likelier to be wrong.
        visitors = np.intersect1d(self._walker[boxes], self._walker[rest[self._cell]])
        return bool(stated or min(len(visitors), len(core) / 2) >= FEWEST_WALKS)

    def _proof(self, core: Cells, rest: Bools) -> Proof:
        cameras, counts = np.unique(core.camera, return_counts=True)
        for camera in cameras[counts > 1]:
            own = self.cells.camera == camera
            around, view = self.cells.where(own & rest), self.cells.where(own & self.told)
            if _stands_out(core.where(core.camera == camera), around) and _looks_level(view):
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


def _stands_out(own: Cells, around: Cells) -> bool:
    """A wrong pose makes one slope of all the ground in view, so no slope may fit both of these."""
    if len(around.rise) < 2 * FEWEST_CELLS:
        return False
    both = Cells.join([own, around])
    fits = np.abs(_misses_of_slopes(both)) < 1
    shares = (
        np.average(part, axis=1, weights=cells.visits)
        for part, cells in zip(np.hsplit(fits, [len(own.rise)]), (own, around), strict=True)
    )
    return bool(np.minimum(*shares).max() < FITTED)


def _looks_level(view: Cells) -> bool:
    """Whether most of a view's ground is parallel to the stated. A turn also displaces the outlines
    of stated surfaces, which leaves patches that stand out."""
    support = np.exp(-2 * _misses_of_slopes(view) ** 2) @ np.sqrt(view.visits)
    return bool(support[:TRIALS].max() > LEVEL_ENOUGH * support.max())


def _misses_of_slopes(cells: Cells) -> Floats:
    """(k, n) standard deviations by which each of the `trial_planes` misses each cell's rise."""
    planes = trial_planes(np.column_stack([cells.feet[:, :2], cells.rise]), TILT)
    return (heights(planes.T, cells.feet[:, :2]).T - cells.rise) / cells.doubt


def trial_planes(points: Floats, steepest: float) -> Floats:
    """(k, 3) planes through points (n, 3): `TRIALS` level ones, then some through three."""
    first, second, third = points[np.random.default_rng(0).integers(len(points), size=(3, TRIALS))]
    normals = np.cross(second - first, third - first)
    gentle = np.hypot(*normals.T[:2]) < steepest * np.abs(normals[:, 2])
    slopes = np.vstack([np.zeros((TRIALS, 2)), -normals[gentle, :2] / normals[gentle, 2:]])
    on = np.vstack([first, first[gentle]])
    return np.column_stack([slopes, on[:, 2] - np.sum(slopes * on[:, :2], axis=1)])


def heights(plane: Floats, places: Floats) -> Floats:
    """A plane is the a, b, c of z = a x + b y + c."""
    return places @ plane[:2] + plane[2]


def linked(points: Floats) -> list[Ints]:
    """The sets of points (n, k) that chains of neighbouring cells join."""
    pairs = KDTree(points).query_pairs(LINK_M, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points),) * 2)
    count, labels = connected_components(graph, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]

"""Where the ground is not as the scene has it, in figures and in words."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.ground import FLOOR, Ground, Surface
from floortrack.calibration.solvers.people.footing import cast_on
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.calibration.solvers.relief.patches import ODD, Patch, Proof, Relief
from floortrack.calibration.solvers.relief.pieces import Piece, fitted, pieces
from floortrack.calibration.solvers.relief.slopes import heights
from floortrack.calibration.solvers.relief.walkers import find_walkers
from floortrack.calibration.solvers.site.footage import Footage
from floortrack.calibration.solvers.site.timeline import choose_instants
from floortrack.common.arrays import Bools, Floats

MARGIN_M = 1.0  # round a fault, within which the ground is in doubt too
NAMED = 4  # cameras


@dataclass(frozen=True)
class Fault:
    cameras: tuple[str, ...]  # that show it, the most telling first
    proof: Proof
    bounds: tuple[float, float, float, float]  # x from, x to, y from, y to
    rise_m: tuple[float, float]  # the least and the greatest height above the stated ground
    surface: Surface  # to start from; it replaces a stated one of its uid
    detail: str  # sentences for the user


def find_faults(
    cameras: Sequence[Camera], footage: Mapping[str, Footage], ground: Ground, area: Polygon = ()
) -> list[Fault]:
    """By these cameras, whose `footage` is in the scene's time."""
    cameras = [camera for camera in cameras if footage[camera.uid].walker.any()]
    if not (films := [footage[camera.uid] for camera in cameras]):
        return []
    instants = choose_instants(films, range(len(films)))
    every = (find_walkers(camera, footage[camera.uid], instants, ground) for camera in cameras)
    if not (walkers := [each for each in every if len(each.instant)]):
        return []
    relief = Relief(walkers, ground, area)
    writer = _Writer(relief, [each.camera.uid for each in walkers], ground)
    faults, doubts = list[Fault](), defaultdict(list)
    for patch in relief.patches():
        if patch.proof == "heights":
            doubts[int(np.bincount(patch.cells.camera).argmax())].append(patch)
        else:
            faults += writer.faults(patch)
    return faults + [f for camera in sorted(doubts) if (f := writer.doubt(camera, doubts[camera]))]


def stand_on(faults: Sequence[Fault], cameras: Sequence[Camera], sightings: Sightings) -> Bools:
    """Whether each box's feet are seen on one of these faults."""
    surfaces = [fault.surface for fault in faults]
    ground, found = Ground(surfaces), np.zeros(len(sightings.camera), bool)
    shapes = [shapely.Polygon(surface.points).buffer(MARGIN_M) for surface in surfaces]
    for index, camera in enumerate(cameras):
        own = np.flatnonzero(sightings.camera == index)
        left, _, right, bottom = sightings.boxes[own].T
        for number, shape in enumerate(shapes, 1):
            feet = cast_on(ground, number, camera, np.column_stack([(left + right) / 2, bottom]))
            found[own] |= shapely.contains_xy(shape, feet[:, :2])
    return found


class _Writer:
    def __init__(self, relief: Relief, cameras: list[str], ground: Ground) -> None:
        self._cells, self._cameras, self._ground = relief.cells.where(relief.told), cameras, ground
        self._stated = {surface.uid for surface in ground.surfaces}
        self._written: set[str] = set()

    def faults(self, patch: Patch) -> Iterator[Fault]:
        for fault, finding, remedy in self._findings(patch):
            more = len(fault.cameras) - NAMED
            named = ", ".join(fault.cameras[:NAMED]) + f" and {more} more" * (more > 0)
            unless = ", unless those cameras' heights are all wrong" * (patch.proof == "rays")
            detail = f"People walk {finding}, as seen by {named}{unless}. Measure it, and {remedy}"
            yield replace(fault, detail=detail)

    def doubt(self, camera: int, patches: list[Patch]) -> Fault | None:
        """One view cannot tell a slope of all its ground from a wrong pose, so both are told."""
        largest = max(patches, key=lambda patch: patch.cells.visits.sum())
        if not (found := next(self._findings(largest), None)):
            return None
        (fault, finding, remedy), view = found, self._cells.where(self._cells.camera == camera)
        slope = fitted(replace(view, feet=np.c_[view.feet[:, :2], view.rise]), np.eye(2))[:2]
        tilt = np.degrees(np.arctan(np.hypot(*slope)))
        pose = (
            f"its tilt is off by about {tilt:.0f} degrees" if tilt > 1.5 else "its height is wrong"
        )
        detail = (
            f"People's heights in the view of {self._cameras[camera]} do not fit the scene. Either "
            f"{pose}, or they walk {finding}. One view cannot tell which: look at its floor grid "
            f"(--image). If the camera is right, measure the ground, and {remedy}"
        )
        return replace(fault, detail=detail)

    def _findings(self, patch: Patch) -> Iterator[tuple[Fault, str, str]]:
        """Faults without their detail, each with where people walk and what to do about it."""
        for piece in pieces(patch):
            stated = self._misstated(piece)
            uid = stated.uid if stated else self._new_uid("slope" if piece.sloped else "level")
            if uid in self._written:
                continue
            self._written.add(uid)
            places = (np.array(stated.points)[:, :2] if stated else piece.outline.round(2)) + 0.0
            zs = heights(piece.plane, places).round(2) + 0.0
            points = tuple((x, y, z) for x, y, z in np.column_stack([places, zs]).tolist())
            surface = Surface(uid, stated.name if stated else uid, points)
            rises = zs - (heights(stated.plane, places) if stated else piece.stated_z)
            visits = np.bincount(piece.cells.camera, piece.cells.visits)
            cameras = [self._cameras[i] for i in np.argsort(-visits) if visits[i]]
            bounds = (*_span(places[:, 0]), *_span(places[:, 1]))
            fault = Fault(tuple(cameras), patch.proof, bounds, _span(rises), surface, "")
            yield fault, _finding(fault, surface, bool(stated)), _remedy(surface, bool(stated))

    def _misstated(self, piece: Piece) -> Surface | None:
        """The stated surface that the piece is, if most of that is off."""
        number = int(np.bincount(piece.cells.surface).argmax())
        if number == FLOOR:
            return None
        surface, cells = self._ground.surfaces[number - 1], self._cells
        shape = shapely.Polygon(surface.points)
        its = (cells.surface == number) & shapely.contains_xy(shape, cells.feet[:, :2])
        within = shapely.contains_xy(shape.buffer(MARGIN_M), piece.cells.feet[:, :2]).mean() > 0.8
        odd = np.abs(cells.rise[its]) > ODD * cells.doubt[its]
        return surface if within and 2 * odd.sum() > its.sum() else None

    def _new_uid(self, kind: str) -> str:
        names = (f"{kind}-{number}" for number in count(1))
        return next(name for name in names if name not in self._stated | self._written)


def _span(values: Floats) -> tuple[float, float]:
    return round(float(values.min()), 1) + 0.0, round(float(values.max()), 1) + 0.0


def _finding(fault: Fault, surface: Surface, stated: bool) -> str:
    """Completes "people walk ..."."""
    side, sign = ("above", 1) if sum(fault.rise_m) > 0 else ("below", -1)
    least, most = _span(np.multiply(fault.rise_m, sign))
    amount = f"about {most:g}" if least == most else f"{least:g} to {most:g}"
    ground = f"the surface {surface.uid!r}" if stated else "the stated ground"
    place = "x {:g} to {:g}, y {:g} to {:g} m".format(*fault.bounds)
    slope = f", on a slope of 1:{1 / np.hypot(*surface.plane[:2]):.2g}" if surface.sloped else ""
    return f"{amount} m {side} {ground} at {place}{slope}"


def _remedy(surface: Surface, stated: bool) -> str:
    entry = json.dumps({"uid": surface.uid, "points": surface.points}, ensure_ascii=False)
    action = "correct it in" if stated else "add it to"
    return f'{action} "surfaces", starting from:\n  {entry}'

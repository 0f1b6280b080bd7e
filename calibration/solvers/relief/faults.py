"""Where the ground is not as the scene has it, in figures and in words."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import shapely

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.ground import FLOOR, Ground, Surface
from floortrack.calibration.solvers.people.footing import cast_on
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.calibration.solvers.relief.patches import ODD, Patch, Proof, Relief
from floortrack.calibration.solvers.relief.pieces import Piece, heights, pieces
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
    surface: Surface | None  # to start from; it replaces a stated one of its uid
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
    writer, patches = (
        _Writer(relief, [each.camera.uid for each in walkers], ground),
        relief.patches(),
    )
    faults = [fault for patch in patches if patch.proof != "none" for fault in writer.faults(patch)]
    turned = {int(np.bincount(p.cells.camera).argmax()) for p in patches if p.proof == "none"}
    return faults + [writer.turned(camera) for camera in sorted(turned)]


def stand_on(faults: Sequence[Fault], cameras: Sequence[Camera], sightings: Sightings) -> Bools:
    """Whether each box's feet are seen on one of these faults."""
    surfaces = [fault.surface for fault in faults if fault.surface]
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
        self._taken = {surface.uid for surface in ground.surfaces}
        self._mended: set[str] = set()

    def faults(self, patch: Patch) -> Iterator[Fault]:
        for piece in pieces(patch):
            stated = self._misstated(piece)
            if stated and stated.uid in self._mended:
                continue
            places = np.array(stated.points)[:, :2] if stated else piece.outline
            corners = np.column_stack([places, heights(piece.plane, places)])
            before = heights(stated.plane, places) if stated else self._stated_height(piece)
            rises, sloped = corners[:, 2] - before, bool(piece.plane[:2].any())
            uid = stated.uid if stated else self._new_uid("slope" if sloped else "level")
            self._mended.add(uid)
            points = _written(corners, piece.plane)
            surface = Surface(uid, stated.name if stated else uid, points)
            counts = np.bincount(piece.cells.camera, piece.cells.visits)
            cameras = [self._cameras[i] for i in np.argsort(-counts)[: np.count_nonzero(counts)]]
            detail = _describe(surface, rises, stated is not None, cameras, patch.proof)
            yield Fault(tuple(cameras), patch.proof, _bounds(places), _span(rises), surface, detail)

    def turned(self, camera: int) -> Fault:
        cells, uid = self._cells.where(self._cells.camera == camera), self._cameras[camera]
        rows = np.column_stack([cells.feet[:, :2], np.ones(len(cells.rise))])
        plane = np.linalg.lstsq(rows / cells.doubt[:, None], cells.rise / cells.doubt)[0]
        detail = (
            f"People's heights drift across the view of {uid}, as if it had tilted by about "
            f"{np.degrees(np.arctan(np.hypot(*plane[:2]))):.0f} degrees. A slope of all the ground "
            "in view would look the same: check its floor grid (--image)."
        )
        return Fault((uid,), "none", _bounds(cells.feet[:, :2]), _span(rows @ plane), None, detail)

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

    def _stated_height(self, piece: Piece) -> float:
        return float(np.median(piece.cells.feet[:, 2] - piece.cells.rise))

    def _new_uid(self, kind: str) -> str:
        names = (f"{kind}-{number}" for number in count(1))
        return next(name for name in names if name not in self._taken | self._mended)


def _written(corners: Floats, plane: Floats) -> tuple[tuple[float, float, float], ...]:
    places = corners[:, :2].round(2) + 0.0
    zs = heights(plane, places).round(2) + 0.0
    return tuple((x, y, z) for (x, y), z in zip(places.tolist(), zs.tolist(), strict=True))


def _span(values: Floats) -> tuple[float, float]:
    return round(float(values.min()), 1) + 0.0, round(float(values.max()), 1) + 0.0


def _bounds(places: Floats) -> tuple[float, float, float, float]:
    return (*_span(places[:, 0]), *_span(places[:, 1]))


def _describe(
    surface: Surface, rises: Floats, stated: bool, cameras: list[str], proof: Proof
) -> str:
    side, (least, most) = "above" if rises.mean() > 0 else "below", _span(np.abs(rises))
    amount = f"about {most:g}" if least == most else f"{least:g} to {most:g}"
    place = "x {:g} to {:g}, y {:g} to {:g} m".format(*_bounds(np.array(surface.points)))
    ground = f"the surface {surface.uid!r}" if stated else "the scene's floor"
    slope = float(np.hypot(*surface.plane[:2]))
    sloping = f", on a slope of about 1:{1 / slope:.2g}" if surface.sloped else ""
    named = ", ".join(cameras[:NAMED]) + f" and {len(cameras) - NAMED} more" * (
        len(cameras) > NAMED
    )
    caveat = {
        "rays": " Otherwise those cameras' heights are all wrong by as much.",
        "heights": " One view cannot rule out that the camera's own height and tilt are wrong "
        "instead, so check its floor grid (--image) first.",
    }.get(proof, "")
    remedy = "Measure it, and correct it" if stated else 'Measure it, and add it to "surfaces"'
    entry = json.dumps({"uid": surface.uid, "points": surface.points}, ensure_ascii=False)
    return (
        f"People {'seem to walk' if proof == 'heights' else 'walk'} {amount} m {side} {ground} at "
        f"{place}{sloping}, as seen by {named}.{caveat} {remedy}, starting from:\n  {entry}"
    )

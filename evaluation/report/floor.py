"""The charts on the floor plan, all over the same ground."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
import shapely
from PIL import Image

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.table import Table
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.report.charts import MOST_TICKS, WIDTH, Axis, Chart, Mark, path
from floortrack.evaluation.report.templates import COLOURS

FLATTEST, TALLEST = 0.25, 1.5  # a frame's height over its width
MOST_PATH_POINTS = 25_000
MOST_NAMED_CAMERAS = 12
CELL, SHADES = 25, 5  # of the map of errors; page.css has the classes e0 to e4
PLAN_PIXELS = 1400
WEDGE = np.array([-9, 16 + 9j, 16 - 9j])  # a camera that looks along x


@dataclass(frozen=True)
class Plan:
    uri: str
    box: Floats  # left, top, width and height, in the charts' units


class Floor:
    def __init__(self, recording: Recording, pairing: Pairing) -> None:
        self._recording, self._pairing = recording, pairing
        low, high = pairing.truth.xy.min(axis=0), pairing.truth.xy.max(axis=0)
        margin = 1 + 0.04 * max(high - low)
        near = [camera.position[:2] for camera in recording.scene.cameras]
        near = [xy for xy in near if ((xy > low - 3 * margin) & (xy < high + 3 * margin)).all()]
        low, high = np.min([low, *near], axis=0) - margin, np.max([high, *near], axis=0) + margin
        width, height = high - low
        half = np.array([max(width, height / TALLEST), max(height, width * FLATTEST)]) / 2
        (left, bottom), (right, top) = (low + high) / 2 - half, (low + high) / 2 + half
        aspect = half[1] / half[0]
        y = Axis("y (m)", bottom, top, min(MOST_TICKS + 1, round(12 * aspect)))
        self.frame = Chart(Axis("x (m)", left, right), y, round(WIDTH * aspect, 1))
        self.columns = 1 if aspect < 0.4 else 2 if aspect < 1.2 else 4  # where there is room
        self.paths_whole = True

    def charts(self) -> dict[str, Chart]:
        pairing = self._pairing
        paths, errors, failures, switches = (
            replace(self.frame, marks=[], names=[]) for _ in range(4)
        )
        true_paths = "".join(line for _, line in self._paths(pairing.truth))
        lines = list(self._paths(pairing.tracks))
        dense = " dense" * (len(pairing.truth.ids) > 30)
        paths.marks.append(Mark(f"line truth{dense}", true_paths, "Truth"))
        for colour in range(COLOURS):
            own = "".join(line for key, line in lines if key % COLOURS == colour)
            paths.marks.append(Mark(f"line c{colour}{dense}", own, "" if colour else "Tracks"))
        paths.names.extend(self._camera_names())
        errors.marks.extend(self._errors())
        failures.add_dots("ghost", pairing.tracks.xy[pairing.false], "Ghost")
        failures.add_dots("miss", pairing.truth.xy[pairing.partners < 0], "Miss")
        switches.add_dots("switch", pairing.truth.xy[pairing.matched[pairing.switches]], "Switch")
        return {"paths": paths, "floor_errors": errors, "failures": failures, "places": switches}

    def ground(self) -> list[Mark]:
        """What every chart of the floor, and every replay, has under it."""
        scene, area = self._recording.scene, self._recording.scored_area
        outlines = [("surface", np.array(one.points)[:, :2]) for one in scene.surfaces]
        if area:
            outlines.append(("area", np.array(area)[[[0, 2], [1, 2], [1, 3], [0, 3]]]))
        return [Mark(style, _polygon(self.frame.units(points))) for style, points in outlines]

    def cameras(self) -> str:
        few = len(self._recording.scene.cameras) <= MOST_NAMED_CAMERAS
        scale = (0.6 + 0.2 * self.columns) if few else 0.5

        def wedge(camera: Camera) -> str:
            x, y, _ = camera.rotation[:, 2]
            turned = scale * WEDGE * np.exp(-1j * np.arctan2(y, x))
            return _polygon(self.frame.units(camera.position[:2]) + np.c_[turned.real, turned.imag])

        return "".join(map(wedge, self._recording.scene.cameras))

    def plan(self) -> Plan | None:
        scene, content = self._recording.scene, BytesIO()
        if not scene.map_image or not scene.map_scale:
            return None
        try:
            with Image.open(scene.map_image) as image:
                width, height = np.divide(image.size, scene.map_scale)
                image.thumbnail((PLAN_PIXELS, PLAN_PIXELS))
                image.convert("LA").save(content, "webp")
        except (OSError, SyntaxError, Image.DecompressionBombError):
            return None  # the scores stand without the plan
        corner, other = self.frame.units(np.array([[0, height], [width, 0]]))
        uri = f"data:image/webp;base64,{b64encode(content.getvalue()).decode()}"
        return Plan(uri, np.append(corner, other - corner).round(2))

    def _paths(self, table: Table) -> Iterator[tuple[int, str]]:
        """Each identity's path, broken where it is absent. The earliest, if there are too many."""
        units, left = self.frame.units(table.xy), MOST_PATH_POINTS
        for rows in sorted(table.spells(np.ones(len(units), bool)), key=lambda rows: rows[0]):
            line = shapely.linestrings(units[np.append(rows, rows[-1])])
            points = shapely.get_coordinates(shapely.simplify(line, 1, preserve_topology=False))
            yield table.rows["id"][rows[0]], path(points[:left])
            if (left := left - len(points)) <= 0:
                self.paths_whole = False
                return

    def _errors(self) -> Iterator[Mark]:
        pairing = self._pairing
        if not len(pairing.errors):
            return
        corners = self.frame.units(pairing.truth.xy[pairing.matched]) // CELL * CELL
        cells, cell = np.unique(corners @ [1, 1j], return_inverse=True)
        means = np.bincount(cell, pairing.errors) / np.bincount(cell)
        step = max(1, np.ceil(100 * np.percentile(means, 95) / SHADES)) / 100
        shades = np.minimum(means // step, SHADES - 1)
        for shade in range(SHADES):
            own = cells[shades == shade].tolist()
            squares = "".join(f"M{z.real:.0f} {z.imag:.0f}h{CELL}v{CELL}h-{CELL}z" for z in own)
            last = shade == SHADES - 1
            label = "more" if last else f"to {(shade + 1) * step:.2f} m"
            yield Mark(f"cells e{shade}", squares, label)

    def _camera_names(self) -> list[tuple[float, float, str]]:
        """Those in the frame that leave one another room, even on a phone."""
        cameras, frame = self._recording.scene.cameras, self.frame
        names: list[tuple[float, float, str]] = []
        for camera in cameras if len(cameras) <= MOST_NAMED_CAMERAS else ():
            x, y = frame.x.percent(camera.position[0]), frame.y.percent(camera.position[1])
            apart = (abs(x - u) > 30 or abs(y - v) * frame.height > 5000 for u, v, _ in names)
            if 0 <= x <= 100 and 0 <= y <= 100 and all(apart):
                names.append((x, y, camera.uid))
        return names


def _polygon(points: Floats) -> str:
    """Finer than a path, since a replay enlarges it."""
    return "M" + " ".join(f"{value:.2f}" for value in points.ravel()) + "z"

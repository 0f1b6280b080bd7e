"""Pictures for judging a calibration by eye: a plan of the floor, and a grid on a camera image."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from floortrack.calibration.camera import Camera
from floortrack.calibration.coverage import FARTHEST, Coverage
from floortrack.calibration.ground import STEP_M, Ground, Surface
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.footing import levels_at
from floortrack.calibration.solvers.relief.faults import Fault
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

COVERS = {"blind": "#d9d9d9", "one camera": "#f6c667", "two or more": "#6bb5a2"}
ALARM, WALK = "#d1242f", "#1f2d5c"
ERROR_TICKS = [0.03, 0.1, 0.3, 1.0]


def draw_plan(
    scene: Scene,
    coverage: Coverage,
    suspects: Collection[str],
    path: Path,
    walks: Sequence[Floats] = (),
    faults: Sequence[Fault] = (),
) -> None:
    """A row for each level, the highest first. `walks` are (k, 2) places, to draw as lines."""
    levels = len(coverage.floor)
    figure = Figure(figsize=(13, 1.5 + 5 * levels), layout="constrained")
    rows = figure.subplots(levels, 2, sharex=True, sharey=True, squeeze=False)[::-1]
    for level, (left, right) in enumerate(rows):
        _draw_coverage(left, right, coverage, level)
    for axes in rows.flat:
        _draw_site(axes, scene, suspects, np.sqrt(coverage.cell_area) * 10)
        _draw_surfaces(axes, scene.surfaces, edgecolor=WALK)
    key = [Patch(color=colour, label=name) for name, colour in COVERS.items()]
    left = rows[0, 0]
    if proposed := [fault.surface for fault in faults]:
        _draw_surfaces(left, proposed, edgecolor=ALARM, hatch="//")
        key.append(Patch(fill=False, color=ALARM, hatch="//", label="ground at another height"))
    figure.legend(handles=key, loc="outside lower left", ncols=len(key), frameon=False)
    left.add_collection(LineCollection(walks, colors=WALK, linewidths=0.5, alpha=0.5), False)
    left.set_title(left.get_title() + ", and the walks that placed them" * bool(walks))
    figure.suptitle(scene.name, parse_math=False)
    figure.savefig(path, dpi=110)


def _draw_coverage(left: Axes, right: Axes, coverage: Coverage, level: int) -> None:
    views = np.ma.array(np.minimum(coverage.views[level], 2), mask=~coverage.floor[level])
    errors = np.ma.array(coverage.errors[level], mask=~coverage.floor[level])
    layout: dict[str, Any] = {
        "extent": coverage.extent,
        "origin": "lower",
        "alpha": 0.85,
        "zorder": 1,
    }
    left.imshow(views, ListedColormap(list(COVERS.values())), vmin=0, vmax=2, **layout)
    shades = right.imshow(errors, "viridis_r", LogNorm(ERROR_TICKS[0], ERROR_TICKS[-1]), **layout)
    bar = right.figure.colorbar(shades, ax=right, shrink=0.7, label="metres", extend="max")
    bar.set_ticks(ERROR_TICKS, labels=[f"{tick:g}" for tick in ERROR_TICKS])
    left.set_title("Cameras that see a person" + f" on level {level}" * (len(coverage.floor) > 1))
    right.set_title("Expected position error from one frame")


def _draw_surfaces(axes: Axes, surfaces: Sequence[Surface], **style: Any) -> None:
    outlines = [np.array(surface.points)[:, :2] for surface in surfaces]
    axes.add_collection(PolyCollection(outlines, facecolor="none", linewidth=0.8, **style), False)


def _draw_site(axes: Axes, scene: Scene, suspects: Collection[str], arrow: float) -> None:
    limits = np.array([axes.get_xlim(), axes.get_ylim()]).T
    if scene.map_image and scene.map_scale:
        with Image.open(scene.map_image) as image:
            width, height = np.array(image.size) / scene.map_scale
            axes.imshow(np.asarray(image.convert("RGB")), extent=(0, width, 0, height), zorder=0)
    halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
    for camera in scene.cameras:
        colour, (x, y, _) = ALARM if camera.uid in suspects else "black", camera.position
        ahead = camera.position[:2] + arrow * camera.rotation[:2, 2]
        axes.plot([x, ahead[0]], [y, ahead[1]], color=colour, marker="o", markevery=[0])
        axes.annotate(
            camera.uid,
            (x, y),
            xytext=(5, 5),
            textcoords="offset points",
            color=colour,
            fontsize=9 if len(scene.cameras) < 30 else 5,
            parse_math=False,
            path_effects=halo,
        )
    points = np.vstack([limits, [camera.position[:2] for camera in scene.cameras]])
    xlim, ylim = np.array([points.min(axis=0) - arrow, points.max(axis=0) + arrow]).T
    axes.set(xlim=xlim, ylim=ylim, xlabel="x (m)", ylabel="y (m)")


def draw_grid(camera: Camera, ground: Ground, image_path: Path, path: Path) -> None:
    """Draw the ground's whole metres on a camera image, with the x axis red and y green."""
    with Image.open(image_path) as file:
        image = np.asarray(file.convert("RGB"))
    (width, height), (rows, columns, _) = camera.resolution, image.shape
    if abs(columns / rows * height / width - 1) > 0.01:
        raise InputError(
            f"{image_path} is {columns}x{rows}, but camera {camera.uid!r} is calibrated at "
            f"{width}x{height}: give an image of that shape"
        )
    figure = Figure(figsize=(width / 100, height / 100))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    axes.set_autoscale_on(False)
    axes.set_axis_off()
    reach = int(max(FARTHEST, min(3 * camera.position[2], 60)))
    centre, offsets = camera.position[:2].round(), np.arange(-reach, reach + 1)
    along = np.linspace(-reach, reach, 20 * reach + 1)
    for axis, zero_colour in enumerate(("#ff3030", "#30ff30")):
        for offset in offsets:
            line = np.tile(centre, (len(along), 1))
            line[:, axis] += along
            line[:, 1 - axis] += offset
            on_axis = line[0, 1 - axis] == 0
            colour = zero_colour if on_axis else "yellow"
            for points in _in_view(camera, ground, line):
                points[1:][np.abs(np.diff(points[:, 2])) > STEP_M] = np.nan  # at a level's edge
                axes.plot(*camera.project(points).T, color=colour, lw=1.8 if on_axis else 0.6)
    crossings = _in_view(camera, ground, centre + [[x, y] for x in offsets for y in offsets])
    _label_crossings(axes, camera, crossings.reshape(-1, 3))
    figure.savefig(path, dpi=100)


def _in_view(camera: Camera, ground: Ground, places: Floats) -> Floats:
    """(levels, n, 3) the ground at places (n, 2); NaN where it is hidden, or seen from below."""
    surfaces, heights = levels_at(ground, places)
    points = np.dstack([np.broadcast_to(places, (*heights.shape, 2)), heights])
    below = ground.heights(surfaces, camera.position[:2]) >= camera.position[2]
    points[below | ground.hides(camera.position, points)] = np.nan
    return points


def _label_crossings(axes: Axes, camera: Camera, points: np.ndarray) -> None:
    """Nearest first, and only where there is room."""
    points = points[camera.sees(points)]
    points = points[np.argsort(np.linalg.norm(points - camera.position, axis=1))]
    halo, taken = [patheffects.withStroke(linewidth=2, foreground="black")], np.zeros((0, 2))
    for (x, y, _), pixel in zip(points + 0.0, camera.project(points), strict=True):
        if np.all(np.linalg.norm(taken - pixel, axis=1) > camera.resolution[0] / 8):
            taken = np.vstack([taken, pixel])
            axes.plot(*pixel, "o", color="white", markersize=3)
            axes.text(pixel[0] + 4, pixel[1] - 4, f"{x:.0f}, {y:.0f}", color="w", path_effects=halo)

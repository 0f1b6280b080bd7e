"""The report's plots, each an SVG element."""

from contextlib import suppress
from io import StringIO
from typing import Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation

from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics.jitter import Paths, rms
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.table import Table
from floortrack.evaluation.recording import Recording
from floortrack.tracker.faults import printable

INK, MUTED, GRID, TRUTH = "#1c2430", "#66717f", "#e7eaee", "#a6aeb9"
BLUE, RED, AMBER = "#2563c9", "#d1342f", "#e08a00"
PALETTE = ("#2563c9", "#12977f", "#8a4fd0", "#2aa5d6", "#6b9b1e", "#c2569b", "#3b4a8c", "#0f5f66")
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "floortrack",
    "text.parse_math": False,
    "font.size": 9,
    "axes.edgecolor": GRID,
    "axes.labelcolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "ytick.minor.size": 0,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
CAMERA: Any = [(-0.6, 0), (1, 0.55), (1, -0.55), (-0.6, 0)]  # a marker that opens along x
PAGE_INCHES = 11.4
TIME_BINS = 200
MOST_NAMED_CAMERAS = 12


def draw_charts(recording: Recording, pairing: Pairing) -> dict[str, str]:
    with rc_context(STYLE):
        floor = _Floor(recording, pairing)
        return {
            "floor_columns": str(floor.columns),
            "paths": floor.paths(),
            "floor_errors": floor.errors(),
            "failures": floor.failures(),
            "switch_places": floor.switches(),
            "errors": _errors_over_time(pairing),
            "counts": _failures_over_time(pairing),
            "jerk": _jerk_over_time(pairing),
            "acceleration": _accelerations(pairing),
        }


class _Floor:
    """Plots on the floor plan, all over the same ground."""

    def __init__(self, recording: Recording, pairing: Pairing) -> None:
        self.recording, self.pairing = recording, pairing
        low, high = pairing.truth.xy.min(axis=0), pairing.truth.xy.max(axis=0)
        margin = 1 + 0.04 * max(high - low)
        near = [camera.position[:2] for camera in recording.scene.cameras]
        near = [xy for xy in near if ((xy > low - 3 * margin) & (xy < high + 3 * margin)).all()]
        self.low = np.min([low, *near], axis=0) - margin
        self.high = np.max([high, *near], axis=0) + margin
        width, height = self.high - self.low
        self.columns = 1 if width > 2.5 * height else 2 if width > 0.6 * height else 4
        inches = PAGE_INCHES / self.columns
        self.inches = inches, np.clip((inches - 0.6) * height / width + 0.9, 2.2, 8)

    def paths(self) -> str:
        axes, truth, tracks = self._axes(), self.pairing.truth, self.pairing.tracks
        dense = len(truth.ids) > 30
        for table, colours, width in ((truth, [TRUTH], 4), (tracks, PALETTE, 1.2)):
            lines = _lines(table)
            style: Any = {"colors": colours, "linewidths": width / (1 + dense), "capstyle": "round"}
            axes.add_collection(LineCollection(lines, rasterized=True, **style), autolim=False)
            x, y = np.array([line[-1] for line in lines]).reshape(-1, 2).T
            shades, area = np.resize(colours, len(x)), 9 * (1 + width) / (1 + 3 * dense)
            axes.scatter(x, y, s=area, c=shades, lw=0, rasterized=True, zorder=2)
        cameras = self.recording.scene.cameras
        for camera in cameras if len(cameras) <= MOST_NAMED_CAMERAS else ():
            (x, y, _), text = camera.position, printable(camera.uid)[:24]
            name = axes.annotate(text, (x, y), (0, 6), textcoords="offset points")
            name.set(ha="center", size=7.5, color=INK, in_layout=False)
        axes.plot([], [], color=TRUTH, lw=4, label="Truth")
        axes.plot([], [], color=BLUE, lw=1.2, label="Tracks")
        return _svg(axes)

    def errors(self) -> str:
        axes, true = self._axes(), self.pairing.matches[0]
        if len(true):
            cell = max(self.high - self.low) / (100 if self.columns == 1 else 36)
            columns, rows = np.ceil((self.high - self.low) / cell / [1, np.sqrt(3)]).astype(int)
            x, y = true["position"][:, :2].T
            extent = (self.low[0], self.high[0], self.low[1], self.high[1])
            top = max(0.01, float(np.percentile(self.pairing.errors, 98)))
            style: Any = {"gridsize": (columns, rows), "extent": extent, "linewidths": 0.2}
            cells = axes.hexbin(x, y, C=self.pairing.errors, cmap="YlOrRd", clim=(0, top), **style)
            above = axes.transAxes + ScaledTranslation(0, 0.06, axes.figure.dpi_scale_trans)
            scale = axes.inset_axes((0.1, 1, 0.8, 0.08 / self.inches[1]), transform=above)
            bar = axes.figure.colorbar(
                cells, scale, location="top", ticks=[0, top], format="%.2f m"
            )
            bar.ax.tick_params(pad=1, labelsize=8)
        return _svg(axes)

    def failures(self) -> str:
        axes, pairing = self._axes(), self.pairing
        missed, false = pairing.truth.xy[pairing.partners < 0], pairing.tracks.xy[pairing.false]
        for points, colour, label in ((missed, AMBER, "Missed"), (false, BLUE, "False")):
            axes.plot(
                *points.T, "o", c=colour, ms=4, mew=0, alpha=0.6, rasterized=True, label=label
            )
        return _svg(axes)

    def switches(self) -> str:
        axes, places = self._axes(), self.pairing.matches[0]["position"][self.pairing.switches, :2]
        axes.add_collection(LineCollection(_lines(self.pairing.truth), color=GRID, rasterized=True))
        axes.plot(*places.T, "x", color=RED, mew=1.6, rasterized=True, label="Switch")
        return _svg(axes)

    def _axes(self) -> Axes:
        scene, axes = self.recording.scene, _axes(self.inches, "x (m)", "y (m)")
        if scene.map_image and scene.map_scale:
            with suppress(OSError, SyntaxError):  # the scores stand without the plan
                plan = imread(scene.map_image)
                height, width = np.divide(plan.shape[:2], scene.map_scale)
                axes.imshow(plan, "gray", extent=(0, width, 0, height), alpha=0.25)
        if area := self.recording.scored_area:
            outline = Rectangle(area[::2], area[1] - area[0], area[3] - area[2], ls="--", lw=0.8)
            axes.add_patch(outline).set(fill=False, edgecolor=MUTED)
        for camera in scene.cameras:
            x, y, _ = camera.position
            facing = np.degrees(np.arctan2(camera.rotation[1, 2], camera.rotation[0, 2]))
            axes.plot(x, y, marker=MarkerStyle(CAMERA).rotated(deg=facing), color=INK, ms=10, mew=0)
        xlim, ylim = zip(self.low, self.high, strict=True)
        axes.set(xlim=xlim, ylim=ylim, aspect="equal")
        return axes


def _lines(table: Table) -> list[Floats]:
    """Each identity's path, broken where it is absent."""
    rows = table.rows[table.by_identity]
    breaks = 1 + np.flatnonzero((np.diff(rows["id"]) != 0) | (np.diff(rows["step"]) > 1))
    return np.split(rows["position"][:, :2], breaks) if len(rows) else []


def _errors_over_time(pairing: Pairing) -> str:
    axes, times = _time_axes(pairing, "Error (m)"), _clock(pairing)[pairing.matches[0]["step"]]
    high = _binned(pairing, times, pairing.errors, lambda errors: np.percentile(errors, 95))
    axes.fill_between(*high, color=BLUE, alpha=0.15, lw=0, label="95th percentile")
    axes.plot(*_binned(pairing, times, pairing.errors, np.mean), color=BLUE, label="Mean")
    axes.set_ylim(bottom=0)
    return _svg(axes)


def _failures_over_time(pairing: Pairing) -> str:
    axes, clock = _time_axes(pairing, "Objects per frame"), _clock(pairing)
    for steps, colour, label in (
        (pairing.truth.rows["step"], TRUTH, "In the truth"),
        (pairing.truth.rows["step"][pairing.partners < 0], AMBER, "Missed"),
        (pairing.tracks.rows["step"][pairing.false], BLUE, "False"),
    ):
        counts = np.bincount(steps, minlength=len(clock)).astype(float)
        axes.plot(*_binned(pairing, clock, counts, np.mean), color=colour, label=label)
    return _svg(axes)


def _jerk_over_time(pairing: Pairing) -> str:
    axes = _time_axes(pairing, "RMS jerk (m/s³)")
    for table, colour, label in _sides(pairing):
        jerk = Paths.of(table, _clock(pairing)).jerk()
        axes.plot(*_binned(pairing, jerk.times, jerk.lengths(), rms), color=colour, label=label)
    axes.set_ylim(bottom=0)
    return _svg(axes)


def _accelerations(pairing: Pairing) -> str:
    axes = _axes((PAGE_INCHES / 2, 2.7), "Acceleration (m/s²)", "Samples below it (%)")
    percents, top = np.linspace(0, 100, 201), 0.1
    for table, colour, label in _sides(pairing):
        lengths = Paths.of(table, _clock(pairing)).derivative().derivative().lengths()
        if len(lengths):
            axes.plot(np.percentile(lengths, percents), percents, color=colour, label=label)
            top = max(top, float(np.percentile(lengths, 99)))
    axes.set(xlim=(0, top), ylim=(0, 101))
    return _svg(axes)


def _sides(pairing: Pairing) -> list[tuple[Table, str, str]]:
    return [(pairing.truth, TRUTH, "Truth"), (pairing.tracks, BLUE, "Tracks")]


def _clock(pairing: Pairing) -> Floats:
    return pairing.truth.times - pairing.truth.times[0]


def _binned(pairing: Pairing, times: Floats, values: Floats, reduce: Any) -> tuple[Floats, Floats]:
    """The starts of runs of whole frames, and `reduce` of the values in each; NaN if none."""
    clock = _clock(pairing)
    starts = clock[:: -(-len(clock) // TIME_BINS)]
    order = np.argsort(times)
    groups = np.split(values[order], np.searchsorted(times[order], starts[1:]))
    return starts, np.array([reduce(group) if len(group) else np.nan for group in groups])


def _time_axes(pairing: Pairing, label: str) -> Axes:
    axes = _axes((PAGE_INCHES / 2, 2.7), "Time (s)", label)
    axes.set_xlim(0, _clock(pairing)[-1] or 1)
    return axes


def _axes(inches: tuple[float, float], x: str, y: str) -> Axes:
    return Figure(inches).add_subplot(xlabel=x, ylabel=y)


def _svg(axes: Axes) -> str:
    handles, labels = axes.get_legend_handles_labels()
    place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}
    axes.legend(handles or [Rectangle((0, 0), 0, 0, alpha=0)], labels or [" "], ncols=3, **place)
    text = StringIO()
    unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    cast(Figure, axes.figure).savefig(text, format="svg", dpi=170, metadata=unstamped)
    return text.getvalue()[text.getvalue().index("<svg") :]

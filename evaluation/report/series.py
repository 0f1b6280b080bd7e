"""The charts over time, and of acceleration."""

from collections.abc import Callable
from typing import Any

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.metrics.jitter import Paths, rms
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.report.charts import Axis, Chart
from floortrack.evaluation.report.clock import Clock

TIME_BINS = 200
HEADROOM = 1.08


def series_charts(pairing: Pairing, clock: Clock) -> dict[str, Chart]:
    """Misses and ghosts have a chart and a scale each, so that neither hides the other."""
    bins, truth, tracks = _Bins(clock), pairing.truth, pairing.tracks
    true_steps, track_steps = truth.rows["step"], tracks.rows["step"]
    matched = clock.starts[pairing.matches[0]["step"]], pairing.errors
    jerks = [Paths.of(table, clock.starts).jerk() for table in (truth, tracks)]
    return {
        "missed": bins.chart(
            "Objects", [("bars miss", "", bins.most(true_steps[pairing.partners < 0]))], 1
        ),
        "false": bins.chart(
            "Tracks", [("bars ghost", "", bins.most(track_steps[pairing.false]))], 1
        ),
        "counts": bins.chart("Count", _sides(bins.most(true_steps), bins.most(track_steps)), 1),
        "errors": bins.chart(
            "Error (m)",
            [
                ("bars faint", "95th percentile", bins.each(*matched, _percentile_95)),
                ("line", "Mean", bins.each(*matched, np.mean)),
            ],
        ),
        "jerk": bins.chart(
            "RMS jerk (m/s³)", _sides(*(bins.each(j.times, j.lengths(), rms) for j in jerks))
        ),
        "acceleration": _accelerations(pairing, clock),
    }


_Series = tuple[str, str, Floats]  # style, label and values


def _sides(true: Floats, tracked: Floats) -> list[_Series]:
    return [("line truth", "Truth", true), ("line", "Tracks", tracked)]


def _percentile_95(values: Floats) -> float:
    return float(np.percentile(values, 95))


class _Bins:
    """Runs of whole steps."""

    def __init__(self, clock: Clock) -> None:
        self._clock, count = clock, len(clock.starts)
        self._firsts = np.arange(0, count, -(-count // TIME_BINS))
        self._edges = np.append(clock.starts[self._firsts], clock.ends[-1])

    def most(self, steps: Ints) -> Floats:
        """The most rows at any step of each bin. A mean would flatten a short failure."""
        counts = np.bincount(steps, minlength=len(self._clock.starts))
        return np.maximum.reduceat(counts, self._firsts).astype(float)

    def each(self, times: Floats, values: Floats, reduce: Callable[[Floats], Any]) -> Floats:
        """NaN for a bin without values."""
        order = np.argsort(times)
        groups = np.split(values[order], np.searchsorted(times[order], self._edges[1:-1]))
        return np.array([reduce(group) if len(group) else np.nan for group in groups])

    def chart(self, title: str, series: list[_Series], least_step: float = 0.001) -> Chart:
        top = max(least_step, *(np.nan_to_num(values).max() for _, _, values in series))
        y = Axis(title, 0, HEADROOM * top, 4, least_step)
        chart = Chart(Axis("Time (s)", *self._clock.span), y)
        for style, label, values in series:
            bars = style.startswith("bars")
            shown = np.flatnonzero(values > 0 if bars else np.isfinite(values))
            runs = np.split(shown, 1 + np.flatnonzero(np.diff(shown) > 1)) if len(shown) else []
            chart.add_lines(style, (self._outline(run, values[run], bars) for run in runs), label)
        return chart

    def _outline(self, bins: Ints, values: Floats, bars: bool) -> Floats:
        edges = self._edges[bins[0] : bins[-1] + 2]
        if bars:
            return np.column_stack([edges.repeat(2), np.pad(values.repeat(2), 1)])
        return np.column_stack([(edges[:-1] + edges[1:]) / 2, values])


def _accelerations(pairing: Pairing, clock: Clock) -> Chart:
    percents = np.arange(101)
    paths = (Paths.of(table, clock.starts) for table in (pairing.truth, pairing.tracks))
    lengths = (one.derivative().derivative().lengths() for one in paths)
    curves = _sides(*(np.percentile(one, percents) if len(one) else one for one in lengths))
    top = max([0.1, *(curve[99] for _, _, curve in curves if len(curve))])
    chart = Chart(Axis("Acceleration (m/s²)", 0, top), Axis("Samples below it (%)", 0, 102, 4))
    for style, label, curve in curves:
        chart.add_lines(style, [np.column_stack([curve, percents])] if len(curve) else [], label)
    return chart

"""The names of the metrics, how to show them and which way is better."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

Scores = dict[str, Any]  # as written by --json

MIN_JITTER_COVERAGE = 50  # per cent; tracks that are fewer or shorter say nothing of smoothness
JITTER = ("rms_jerk", "acceleration_variance", "heading_jitter")
HIGHER, LOWER, NEITHER = 1, -1, 0


@dataclass(frozen=True)
class Metric:
    label: str
    unit: str
    digits: int
    better: int

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def rounded(self, value: float | None) -> float | None:
        return None if value is None else round(value, self.digits or None)

    def text(self, value: float | None) -> str:
        return "n/a" if value is None else f"{value:.{self.digits}f}"


def _percent(label: str, better: int = HIGHER) -> Metric:
    return Metric(label, "%", 1, better)


def _count(label: str, better: int = LOWER) -> Metric:
    return Metric(label, "", 0, better)


def _metres(label: str) -> Metric:
    return Metric(label, "m", 3, LOWER)


def _with_truth(key: str, label: str, unit: str, digits: int) -> dict[str, Metric]:
    return {
        key: Metric(label, unit, digits, LOWER),
        f"{key}_truth": Metric(f"{label}, truth", unit, digits, NEITHER),
        f"{key}_ratio": Metric(f"{label}, ratio", "", 2, LOWER),
    }


GROUPS = {
    "HOTA": {
        key: _percent(key)
        for key in ("HOTA", "DetA", "AssA", "LocA", "DetRe", "DetPr", "AssRe", "AssPr")
    },
    "CLEAR": {
        "MOTA": _percent("MOTA"),
        "MOTP": _percent("MOTP"),
        "matched": _count("Matched", HIGHER),
        "missed": _count("Missed"),
        "false": _count("False"),
        "mostly_tracked": _count("Mostly tracked", HIGHER),
        "partly_tracked": _count("Partly tracked", NEITHER),
        "mostly_lost": _count("Mostly lost"),
    },
    "Identity": {
        **{key: _percent(key) for key in ("IDF1", "IDP", "IDR")},
        "switches": _count("Switches"),
        "fragmentations": _count("Fragmentations"),
        "split_objects": _count("Objects with several tracks"),
        "track_ids": _count("Track IDs", NEITHER),
        "true_ids": _count("True IDs", NEITHER),
    },
    "Position and delay": {
        "error_m": _metres("Mean error"),
        "error_p95_m": _metres("Error, 95th percentile"),
        "z_error_m": _metres("Vertical error"),
        "inside_95_ellipse": _percent("Truth inside the 95 % ellipse", NEITHER),
        "first_report_s": Metric("Time to first report", "s", 2, LOWER),
        "first_report_p95_s": Metric("First report, 95th percentile", "s", 2, LOWER),
        "never_reported": _count("Never reported"),
    },
    "Levels": {
        "error_3d_m": _metres("Mean error in 3D"),
        "wrong_level": _count("On the wrong level"),
        "wrong_level_s": Metric("Longest on the wrong level", "s", 2, LOWER),
    },
    "3D boxes": {
        **{f"{key}_3D": _percent(f"3D {key}") for key in ("HOTA", "DetA", "AssA", "LocA")},
        "length_error_m": _metres("Length error"),
        "length_error_percent": _percent("Length error, relative", LOWER),
        "width_error_m": _metres("Width error"),
        "height_error_m": _metres("Height error"),
        "heading_error_deg": Metric("Heading error", "deg", 1, LOWER),
        "axis_error_deg": Metric("Heading error, either way round", "deg", 1, LOWER),
    },
    "Jitter": {
        **_with_truth("rms_jerk", "RMS jerk", "m/s^3", 2),
        **_with_truth("acceleration_variance", "Acceleration variance", "m^2/s^4", 3),
        **_with_truth("heading_jitter", "Heading jitter", "deg", 2),
        "rms_jerk_across_switches": Metric("RMS jerk across switches", "m/s^3", 2, LOWER),
        "jitter_coverage": _percent("Jitter coverage"),
    },
    "Jitter at the nominal frame rate": {
        "rms_jerk_nominal": Metric("RMS jerk", "m/s^3", 5, LOWER),
        "rms_jerk_truth_nominal": Metric("RMS jerk, truth", "m/s^3", 5, NEITHER),
        "acceleration_variance_nominal": Metric("Acceleration variance", "m^2/s^4", 5, LOWER),
        "acceleration_variance_truth_nominal": Metric(
            "Acceleration variance, truth", "m^2/s^4", 5, NEITHER
        ),
    },
}
METRICS = {key: metric for group in GROUPS.values() for key, metric in group.items()}
CAMERA_METRICS = {
    "boxes": _count("Boxes sampled", NEITHER),
    "matched": _count("Matched", HIGHER),
    "error_m": _metres("Median error"),
    "error_p95_m": _metres("95th percentile"),
    "bias_m": _metres("Bias"),
    "error_px": Metric("Median error", "px", 1, LOWER),
}
BOX_LABELS = {
    "annotated": "annotated boxes",
    "detector": "detector boxes",
    "simulated": "simulated boxes",
    "unknown": "boxes of unstated origin",
}


def trusted(scores: Scores, key: str) -> float | None:
    """A metric's value, but no jitter of an output that is too sparse or shredded to have any."""
    own_jitter = key.removesuffix("_nominal") in JITTER
    if own_jitter and scores.get("jitter_coverage", 100) < MIN_JITTER_COVERAGE:
        return None
    return scores.get(key)


def mean_and_worst(runs: list[Scores]) -> Scores:
    """Each metric's mean, and under `worst` its worst. A run that lacks it leaves it unmeasured."""
    means, worst = _means(runs), {}
    for key, metric in METRICS.items():
        if metric.better and means.get(key) is not None:
            worst[key] = (min if metric.better == HIGHER else max)(run[key] for run in runs)
    categories = {
        name: _means([run["categories"].get(name, {}) for run in runs])
        for name in runs[0]["categories"]
    }
    return runs[0] | means | {"categories": categories, "worst": worst}


def _means(runs: list[Scores]) -> Scores:
    columns: dict[str, list[Any]]
    columns = {key: [run.get(key) for run in runs] for key in METRICS if key in runs[0]}
    return {
        key: None if None in values else round(fmean(values), METRICS[key].digits or 1)
        for key, values in columns.items()
    }


def facts(run: Scores) -> list[str]:
    """What was scored, so that figures that are not comparable do not look it."""
    cameras = f"{run['cameras']} camera" + "s" * (run["cameras"] != 1)
    frames = f"{run['frames']} frames at {run['fps']:g} fps"
    return [run["tracker"], BOX_LABELS[run["boxes"]], cameras, frames, *run["changes"]]


def distinct_categories(scores: Scores) -> dict[str, Scores]:
    """The scores by category, unless they only repeat the pooled ones."""
    parts = scores["categories"]
    return {} if all(part.items() <= scores.items() for part in parts.values()) else parts

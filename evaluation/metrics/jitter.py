"""How much paths shake, by finite differences of position on the floor, pooled over all paths."""

from dataclasses import dataclass

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.table import Table
from floortrack.evaluation.scores import JITTER, MIN_JITTER_COVERAGE

MOVING = 0.2  # m/s, above which the direction of travel means something


@dataclass(frozen=True, eq=False)
class Paths:
    """n samples, one path after another, each in order of time."""

    ids: Ints
    times: Floats  # seconds from the first step
    values: Floats  # (n, 2)

    @classmethod
    def of(cls, table: Table, clock: Floats) -> "Paths":
        order = table.by_identity
        return cls(table.rows["id"][order], clock[table.rows["step"][order]], table.xy[order])

    def derivative(self) -> "Paths":
        """Placed midway between the samples; gaps within a path are bridged."""
        i = np.flatnonzero(self.ids[1:] == self.ids[:-1])
        before, after = self.times[i], self.times[i + 1]
        slopes = (self.values[i + 1] - self.values[i]) / (after - before)[:, None]
        return Paths(self.ids[i], (before + after) / 2, slopes)

    def jerk(self) -> "Paths":
        return self.derivative().derivative().derivative()

    def lengths(self) -> Floats:
        return np.linalg.norm(self.values, axis=1)


def jitter_scores(pairing: Pairing, fps: float) -> dict[str, float | None]:
    clock = pairing.truth.times - pairing.truth.times[0]
    tracks, truth = Paths.of(pairing.tracks, clock), Paths.of(pairing.truth, clock)
    ours = _shake(tracks) | {"heading_jitter": _turning(*_headings(pairing.tracks))}
    true_turning = _turning(*_headings(pairing.truth))
    if true_turning is None:
        true_turning = _turning(*_directions(truth))
    theirs = _shake(truth) | {"heading_jitter": true_turning}

    coverage = _coverage(pairing, truth, clock)
    covered = coverage >= MIN_JITTER_COVERAGE
    scores: dict[str, float | None] = {"jitter_coverage": coverage}
    for name in JITTER:
        value, true = ours[name], theirs[name]
        ratio = value / true if value is not None and true and covered else None
        scores |= {name: value, f"{name}_truth": true, f"{name}_ratio": ratio}

    true_rows, tracked = pairing.matches
    followed = Paths(true_rows["id"], clock[true_rows["step"]], tracked["position"][:, :2])
    scores["rms_jerk_across_switches"] = rms(followed.jerk().lengths())

    nominal = np.arange(len(clock)) / fps
    for table, suffix in ((pairing.tracks, "nominal"), (pairing.truth, "truth_nominal")):
        scores |= {f"{name}_{suffix}": v for name, v in _shake(Paths.of(table, nominal)).items()}
    return scores


def rms(values: Floats) -> float | None:
    return float(np.sqrt(np.mean(np.square(values)))) if len(values) else None


def turn_degrees(radians: Floats) -> Floats:
    """The size of a turn, the short way round."""
    return np.abs((np.degrees(radians) + 180) % 360 - 180)


def _shake(paths: Paths) -> dict[str, float | None]:
    acceleration = paths.derivative().derivative()
    lengths = acceleration.lengths()
    return {
        "rms_jerk": rms(acceleration.derivative().lengths()),
        "acceleration_variance": float(np.var(lengths)) if len(lengths) else None,
    }


def _coverage(pairing: Pairing, truth: Paths, clock: Floats) -> float:
    """Samples of jerk on tracks that follow somebody, as a percentage of the truth's."""
    following = Paths.of(pairing.tracks.where(~pairing.false), clock)
    return min(100, 100 * len(following.jerk().ids) / max(1, len(truth.jerk().ids)))


def _headings(table: Table) -> tuple[Ints, Floats]:
    return table.rows["id"][table.by_identity], table.rows["heading"][table.by_identity]


def _directions(paths: Paths) -> tuple[Ints, Floats]:
    velocity = paths.derivative()
    directions = np.arctan2(velocity.values[:, 1], velocity.values[:, 0])
    return velocity.ids, np.where(velocity.lengths() > MOVING, directions, np.nan)


def _turning(ids: Ints, headings: Floats) -> float | None:
    """RMS turn from one sample to the next, in degrees."""
    turns = turn_degrees(np.diff(headings)[ids[1:] == ids[:-1]])
    return rms(turns[np.isfinite(turns)])

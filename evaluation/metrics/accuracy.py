"""Errors in metres and degrees, honesty of the covariance, delay, and split objects."""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics.jitter import turn_degrees
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.overlap import radii

ELLIPSE_95 = -2 * np.log(0.05)  # squared Mahalanobis radius, in two dimensions


def accuracy_scores(pairing: Pairing) -> dict[str, float | None]:
    """All over matched pairs; None where either side lacks what is compared."""
    true, tracked = pairing.matches
    offsets = tracked["position"] - true["position"]
    size_errors = np.abs(tracked["size"] - true["size"])
    turns = turn_degrees(tracked["heading"] - true["heading"])
    with np.errstate(divide="ignore", invalid="ignore"):
        length_shares = size_errors[:, 0] / true["size"][:, 0]
    return {
        "error_m": _mean(pairing.errors),
        "error_p95_m": _p95(pairing.errors),
        "z_error_m": _mean(np.abs(offsets[:, 2])),
        "length_error_m": _mean(size_errors[:, 0]),
        "width_error_m": _mean(size_errors[:, 1]),
        "height_error_m": _mean(size_errors[:, 2]),
        "length_error_percent": _mean(100 * length_shares),
        "heading_error_deg": _mean(turns),
        "axis_error_deg": _mean(np.minimum(turns, 180 - turns)),
        "inside_95_ellipse": _inside_ellipse(offsets[:, :2], tracked["covariance"]),
        "split_objects": _split_objects(pairing),
        **_first_reports(pairing),
    }


def _mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None


def _p95(values: Floats) -> float | None:
    return float(np.percentile(values, 95)) if len(values) else None


def _inside_ellipse(offsets: Floats, covariances: Floats) -> float | None:
    """The percentage of (n, 2) errors inside their (n, 2, 2) covariances' 95 % ellipses."""
    x, y = offsets.T
    xx, xy, yy = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1]
    determinant = xx * yy - xy**2
    inside = (yy * x**2 - 2 * xy * x * y + xx * y**2 <= ELLIPSE_95 * determinant) & (xx > 0)
    return _mean(np.where(np.isnan(determinant), np.nan, 100.0 * inside))


def _first_reports(pairing: Pairing) -> dict[str, float | None]:
    """Seconds from a true object's first appearance to its first match."""
    truth, matched = pairing.truth, pairing.matches[0]
    ids, appears = np.unique(truth.rows["id"], return_index=True)
    found, reported = np.unique(matched["id"], return_index=True)
    first_steps = truth.rows["step"][appears[np.searchsorted(ids, found)]]
    delays = truth.times[matched["step"][reported]] - truth.times[first_steps]
    return {
        "first_report_s": _mean(delays),
        "first_report_p95_s": _p95(delays),
        "never_reported": len(ids) - len(found),
    }


def _split_objects(pairing: Pairing) -> int:
    """True objects that had more than one track: matched, or false and inside their footprint."""
    truth, spare = pairing.truth, pairing.tracks.where(pairing.false)
    near = Pairing(truth, spare).within(radii(truth.rows), 0)
    ours, theirs = truth.rows[near.ours], spare.rows[near.theirs]
    offsets = (theirs["position"] - ours["position"]) @ [1, 1j, 0]
    local, half = offsets * np.exp(-1j * np.nan_to_num(ours["heading"])), ours["size"] / 2
    inside = (abs(local.real) < half[:, 0]) & (abs(local.imag) < half[:, 1])
    true, tracked = pairing.matches
    owners = np.append(true["id"], ours["id"][inside])
    owned = np.append(tracked["id"], theirs["id"][inside])
    one_track = np.zeros(len(truth.ids), int)
    one_track[owners] = owned
    return len(np.unique(owners[owned != one_track[owners]]))

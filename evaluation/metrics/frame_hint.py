"""Tells tracks in other units, or in another world frame, from bad tracks."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from floortrack.evaluation.metrics.matching import Pairing

CLOSE_M = 0.5  # the median distance to the nearest true object, of tracks that are in its frame
MUCH_CLOSER = 3
SAMPLES, TURNS, ROUNDS = 400, 12, 8
UNITS = {0.001: "millimetres", 0.01: "centimetres", 0.0254: "inches", 0.3048: "feet"}
# How x, y and z might have been meant, as a point x + iy of the floor.
READINGS = {
    "": (1, 1j, 0),
    "with y negated": (1, -1j, 0),
    "with z as y": (1, 0, 1j),
    "with -z as y": (1, 0, -1j),
}


class _Fit(NamedTuple):
    """The truth is near `factor` times a track plus `shift`, as complex numbers."""

    error: float
    reading: str
    factor: complex
    shift: complex


def frame_hint(pairing: Pairing) -> str | None:
    """Nothing unless most tracks are far from the truth."""
    truth, tracks = pairing.truth, pairing.tracks
    rows = tracks.rows[np.diff(truth.edges)[tracks.rows["step"]] > 0]
    if not len(rows):
        return None
    rows = rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLES]]
    search = _Search(pairing, rows["step"])
    points = rows["position"] @ READINGS[""]
    error = search.error(points)
    if error <= CLOSE_M:
        return None
    fits = [
        search.fit(rows["position"], reading, np.exp(2j * np.pi * turn / TURNS))
        for reading, turn in product(READINGS, range(TURNS))
    ]
    best = min(fits, key=lambda fit: round(fit.error, 2))  # of equals, the plainest
    if best.error <= min(CLOSE_M, error / MUCH_CLOSER):
        return (
            f"The tracks seem to be in other units or another frame. {_steps(best)}, they would "
            f"be {best.error:.2f} m from the truth at the median, not {error:.2f} m."
        )
    if error > np.hypot(*np.ptp(truth.xy, axis=0)) / 2 + CLOSE_M:
        return (
            f"The tracks lie at {_extent(tracks.xy)}, but the truth at {_extent(truth.xy)}. "
            "Give them in metres, in the scene's world frame."
        )
    return None


class _Search:
    """Iterative closest points, each among the true objects of its own step."""

    APART = 1e12  # the steps, along a third axis

    def __init__(self, pairing: Pairing, steps: np.ndarray) -> None:
        rows = pairing.truth.rows[np.isin(pairing.truth.rows["step"], steps)]
        self._true, self._heights = rows["position"] @ READINGS[""], steps * self.APART
        self._tree = KDTree(np.column_stack([rows["position"][:, :2], rows["step"] * self.APART]))

    def error(self, points: np.ndarray) -> float:
        return float(np.median(abs(self._nearest(points) - points)))

    def fit(self, positions: np.ndarray, reading: str, turn: complex) -> _Fit:
        points = positions @ READINGS[reading]
        centred, middle = points - points.mean(), self._true.mean()
        if not centred.std() or not self._true.std():
            return _Fit(np.inf, reading, 1, 0)
        factor = first = turn * self._true.std() / centred.std()
        for _ in range(ROUNDS):
            targets = self._nearest(factor * centred + middle)
            factor, middle = np.vdot(centred, targets) / np.vdot(centred, centred), targets.mean()
        shrunk = abs(factor) < abs(first) / 2  # on to somebody who stands still
        error = np.inf if shrunk else self.error(factor * centred + middle)
        return _Fit(error, reading, factor, middle - factor * points.mean())

    def _nearest(self, points: np.ndarray) -> np.ndarray:
        _, rows = self._tree.query(np.column_stack([points.real, points.imag, self._heights]))
        return self._true[rows]


def _steps(fit: _Fit) -> str:
    scale, degrees = abs(fit.factor), round(float(np.degrees(np.angle(fit.factor))))
    unit = "".join(f" (as if in {name})" for m, name in UNITS.items() if abs(scale / m - 1) < 0.01)
    steps = {
        f"read {fit.reading}": fit.reading,
        f"multiplied by {scale:.3g}{unit}": abs(scale - 1) > 0.01,
        f"turned by {degrees} degrees": degrees,
        f"moved by ({fit.shift.real:z.1f}, {fit.shift.imag:z.1f}) m": abs(fit.shift) > CLOSE_M / 2,
    }
    return (
        ", then ".join(text for text, needed in steps.items() if needed) or "fitted"
    ).capitalize()


def _extent(xy: np.ndarray) -> str:
    (left, bottom), (right, top) = np.percentile(xy, [1, 99], axis=0)
    return f"x {left:z.1f} to {right:z.1f}, y {bottom:z.1f} to {top:z.1f}"

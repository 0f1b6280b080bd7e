"""Tells tracks in other units, or in another world frame, from bad tracks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.table import Table

CLOSE_M = 0.5  # the median distance from the truth to the nearest track, in the same frame
MUCH_CLOSER = 3
WALKS, WALK_S = 6, 5.0  # the stretches of true paths that are laid on the tracks'
SAMPLES, QUICK_SAMPLES, FINALISTS, ROUNDS = 400, 30, 5, 8
UNITS = {0.001: "millimetres", 0.01: "centimetres", 0.3048: "feet"}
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
    """Nothing unless most of the truth is far from any track."""
    truth, tracks = pairing.truth, pairing.tracks
    rows = np.flatnonzero(np.diff(tracks.edges)[truth.rows["step"]])
    if not len(rows):
        return None
    samples = truth.rows[np.random.default_rng(0).permutation(rows)[:SAMPLES]]
    if (error := _Search(pairing, samples, "").fit(1, 0, rounds=0).error) <= CLOSE_M:
        return None
    fits = (fit for name in READINGS for fit in _Search(pairing, samples, name).fits())
    best = min(fits, key=lambda fit: round(fit.error, 2), default=None)  # of equals, the plainest
    if best and best.error <= min(CLOSE_M, error / MUCH_CLOSER):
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
    """Any track might be the one of a true walk, and its two ends then fix the transformation.

    The best such guesses are refined by iterative closest points.
    """

    APART = 1e12  # the steps, along a third axis

    def __init__(self, pairing: Pairing, samples: np.ndarray, reading: str) -> None:
        self._pairing, self._reading = pairing, reading
        self._true, self._steps = samples["position"] @ READINGS[""], samples["step"]
        rows = pairing.tracks.rows[np.isin(pairing.tracks.rows["step"], self._steps)]
        self._tracked = points = rows["position"] @ READINGS[reading]
        self._tree = KDTree(np.column_stack([points.real, points.imag, rows["step"] * self.APART]))

    def fits(self) -> list[_Fit]:
        factors, shifts = np.hstack([np.empty((2, 0)), *self._guesses()])[..., None]
        nearest = self._nearest(factors, shifts, QUICK_SAMPLES)
        errors = np.median(abs(factors * nearest + shifts - self._true[:QUICK_SAMPLES]), axis=1)
        return [self.fit(factors[k, 0], shifts[k, 0]) for k in np.argsort(errors)[:FINALISTS]]

    def fit(self, factor: complex, shift: complex, rounds: int = ROUNDS) -> _Fit:
        while True:
            points = self._nearest(factor, shift, SAMPLES)
            errors = abs(factor * points + shift - self._true)
            fit = _Fit(float(np.median(errors)), self._reading, factor, shift)
            near = errors <= 2 * fit.error
            design = np.column_stack([points[near], np.ones(near.sum())])
            factor, shift = np.linalg.lstsq(design, self._true[near])[0]
            if (rounds := rounds - 1) < 0 or not factor:
                return fit

    def _guesses(self) -> Iterator[np.ndarray]:
        """Factors and shifts (2, n)."""
        truth, tracks = self._pairing.truth, self._pairing.tracks
        for first in self._steps[:WALKS]:
            last = int(np.searchsorted(truth.times[:-1], truth.times[first] + WALK_S))
            starts, moves = _moves(truth, first, last, "")
            if moves.any():
                start, move = starts[abs(moves).argmax()], moves[abs(moves).argmax()]
                starts, moves = _moves(tracks, first, last, self._reading)
                factors = move / moves[moves != 0]
                yield np.array([factors, start - factors * starts[moves != 0]])

    def _nearest(self, factor: Any, shift: Any, count: int) -> np.ndarray:
        """The tracks nearest to the first samples of the truth, each in its own step."""
        places = (self._true[:count] - shift) / factor
        heights = np.broadcast_to(self._steps[:count] * self.APART, places.shape)
        return self._tracked[self._tree.query(np.stack([places.real, places.imag, heights], -1))[1]]


def _moves(table: Table, first: int, last: int, reading: str) -> tuple[np.ndarray, np.ndarray]:
    """Of those who are in both steps: where they start, and how they move."""
    before, after = table.rows[table.spans[first]], table.rows[table.spans[last]]
    _, i, j = np.intersect1d(before["id"], after["id"], return_indices=True)
    starts = before["position"][i] @ READINGS[reading]
    return starts, after["position"][j] @ READINGS[reading] - starts


def _steps(fit: _Fit) -> str:
    scale, degrees = abs(fit.factor), round(float(np.degrees(np.angle(fit.factor))))
    unit = "".join(f" (as if in {name})" for m, name in UNITS.items() if abs(scale / m - 1) < 0.1)
    steps = {
        f"read {fit.reading}": fit.reading,
        f"multiplied by {scale:.3g}{unit}": abs(scale - 1) > 0.01,
        f"turned by {degrees} degrees": degrees,
        f"moved by ({fit.shift.real:z.1f}, {fit.shift.imag:z.1f}) m": abs(fit.shift) > CLOSE_M / 2,
    }
    return (
        ", then ".join(text for text, needed in steps.items() if needed) or "fitted"
    ).capitalize()


def _extent(xy: Floats) -> str:
    (left, bottom), (right, top) = np.percentile(xy, [1, 99], axis=0)
    return f"x {left:z.1f} to {right:z.1f}, y {bottom:z.1f} to {top:z.1f}"

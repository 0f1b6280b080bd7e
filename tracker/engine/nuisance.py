"""The ways in which one object's embedding changes, with pose, place and camera.

A few such directions often swamp those that tell objects apart, so looks are damped along them.
"""

import os

import numpy as np

from tracker.engine.records import LOOK_DIMS

DIRECTIONS = int(os.environ.get("ND", 16))
SAMPLES_A_STEP = 32
CENTRING = float(os.environ.get("CE", 0.9))
FIRST_FIT, LONGEST_WAIT = 100, 20_000  # samples; the wait doubles from one fit to the next


class Nuisances:
    def __init__(self) -> None:
        # Subtracting (d . look) d for each row d leaves all with the same variance.
        self.directions = np.zeros((0, LOOK_DIMS), np.float32)
        self.changes = np.zeros((SAMPLES_A_STEP, 2, LOOK_DIMS), np.float32)  # for a kernel to fill
        self.centre = np.zeros(LOOK_DIMS, np.float32)
        self._scatter = np.zeros((LOOK_DIMS, LOOK_DIMS), np.float32)
        self._samples, self._next_fit = 0, FIRST_FIT

    def learn(self, count: int) -> None:
        """Take in the first `count` rows of `changes`."""
        looks = self.changes[:count, 0]
        changes = looks - self.changes[:count, 1]
        self._scatter += changes.T @ changes
        self._samples += count
        self.centre += (CENTRING * looks.sum(0) - count * self.centre) / min(
            self._samples + 1, LONGEST_WAIT
        )
        if self._samples < self._next_fit:
            return
        self._next_fit = self._samples + min(self._samples, LONGEST_WAIT)
        variances, vectors = np.linalg.eigh(self._scatter)
        floor = max(variances[-DIRECTIONS - 1], 1e-3 * variances[-1], 1e-6)
        damping = 1 - np.sqrt(floor / np.maximum(variances[-DIRECTIONS:], floor))
        self.directions = np.ascontiguousarray(
            (vectors[:, -DIRECTIONS:] * np.sqrt(damping)).T, np.float32
        )
        self._scatter /= 2

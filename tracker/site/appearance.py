"""How a scene's tracks look, where the operator allows embeddings to leave the scene."""

import math
from typing import Protocol

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.engine.records import EMBEDDING_DIMS
from floortrack.tracker.site.parameters import PARAMETERS

SHARE_S = 1.0  # between two digests that carry looks
NEWS = 0.25  # the weight of the latest embedding in a track's mean


class Observer(Protocol):
    """What hand-over asks of a `Tracker`."""

    def looks(self) -> Looks: ...

    def resemblances(self, first: np.ndarray, second: np.ndarray) -> Floats: ...


class Appearance:
    """Each track's mean embedding, by key. Without an observer there is none."""

    def __init__(self) -> None:
        self._observer: Observer | None = None
        self._means: Looks = {}
        self._shared = -math.inf

    def update(self, observer: Observer | None, now: float) -> Looks:
        """Returns the means, if it is time to share them."""
        old, self._observer = self._means, observer
        self._means = {
            key: (1 - NEWS) * old[key] + NEWS * look if key in old else look
            for key, look in (observer.looks().items() if observer else ())
        }
        if abs(now - self._shared) < SHARE_S:
            return {}
        self._shared = now
        return self._means

    def odds(self, pairs: list[tuple[str, np.ndarray | None]]) -> Floats | float:
        """Log odds that the track with each key is the one with that look."""
        if not self._observer:
            return 0.0
        first, second = np.zeros((2, len(pairs), EMBEDDING_DIMS), np.float32)
        for row, (key, look) in enumerate(pairs):
            if key in self._means and look is not None:
                first[row], second[row] = self._means[key], look
        most = PARAMETERS.most_unlike
        return self._observer.resemblances(first, second).clip(-3 * most, most)

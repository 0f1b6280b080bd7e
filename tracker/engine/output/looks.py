"""How tracks look, in a form that another tracker can judge.

Each tracker whitens embeddings in its own way. So they travel as given, and whoever compares two
whitens both, and goes by the contrast that it has learned itself.
"""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.engine.models.appearance import FEW_SAMPLES
from floortrack.tracker.engine.records import EMBEDDING_DIMS, LAST
from floortrack.tracker.engine.state import SLOTS_USED, Learned, State

Looks = dict[str, np.ndarray]  # by ID: (EMBEDDING_DIMS,) float32


def latest_looks(state: State, ids: dict[int, str]) -> Looks:
    """The last clear embedding of each track that has one. `ids` go by serial."""
    tracks = state.tracks[: min(state.counters[SLOTS_USED], len(state.galleries))]
    slots = np.flatnonzero(tracks["confirmed"] & (tracks["gallery_weight"] > 0))
    looks = zip(tracks["serial"][slots].tolist(), state.galleries[slots, LAST], strict=True)
    return {ids[serial]: look for serial, look in looks if serial in ids}


def resemblances(learned: Learned, first: np.ndarray, second: np.ndarray) -> Floats:
    """(n,) log odds that rows of (n, EMBEDDING_DIMS) looks are of one object; 0 for zeros."""
    (samples, own, own_spread), (other_samples, other, other_spread) = learned.contrasts
    samples, gap = min(samples, other_samples), other - own
    if gap <= 0:
        return np.zeros(len(first))
    whitening = learned.whitening[0]
    pairs = np.stack([first, second]).reshape(2, -1, EMBEDDING_DIMS) - whitening["centre"]
    pairs -= pairs @ whitening["nuisances"].T @ whitening["nuisances"]
    cosines = np.sum(pairs[0] * pairs[1], axis=1) / (np.linalg.norm(pairs, axis=2).prod(0) + 1e-9)
    distances = np.log(np.maximum(1 - cosines, 0) + 0.005).clip(own - gap, other + gap)
    slope = gap / ((own_spread + other_spread) / 2 + 0.01) * samples / (samples + FEW_SAMPLES)
    return slope * ((own + other) / 2 - distances) * (first.any(axis=1) & second.any(axis=1))

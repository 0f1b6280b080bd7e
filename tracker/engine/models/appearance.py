"""Evidence from embeddings, calibrated while running to whichever model makes them.

The engine learns how far a track's own detections lie from its mean embedding, and how far its
neighbours' do. If those distances are alike, the evidence is nil.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import routine
from floortrack.tracker.engine.records import EMBEDDING_DIMS, OTHER, OWN

MAX_SAMPLES, FEW_SAMPLES = 5000.0, 30.0  # the memory of a contrast, and what half proves it


@routine
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(EMBEDDING_DIMS):
        total += a[k] * b[k]
    return float(total)


@routine
def _distance(remembered: np.ndarray, embedding: np.ndarray) -> float:
    """Log cosine distance, which is near enough Gaussian."""
    cosine = dot(remembered, embedding) / (
        math.sqrt(dot(remembered, remembered) * dot(embedding, embedding)) + 1e-9
    )
    return math.log(max(1 - cosine, 0.0) + 0.005)


@routine
def resemblance(mean: np.ndarray, embedding: np.ndarray, contrasts: Floats) -> float:
    """Log odds of own against other, by a linear discriminant that never extrapolates far."""
    own, other = contrasts[OWN], contrasts[OTHER]
    samples, gap = min(own[0], other[0]), other[1] - own[1]
    if gap <= 0:
        return 0.0
    distance = min(max(_distance(mean, embedding), own[1] - gap), other[1] + gap)
    slope = gap / ((own[2] + other[2]) / 2 + 0.01)
    return slope * ((own[1] + other[1]) / 2 - distance) * samples / (samples + FEW_SAMPLES)


@routine
def learn_contrast(mean: np.ndarray, embedding: np.ndarray, moments: Floats) -> None:
    """Add their distance to a count, mean and variance."""
    distance = _distance(mean, embedding)
    moments[0] = min(moments[0] + 1, MAX_SAMPLES)
    deviation = distance - moments[1]
    moments[1] += deviation / moments[0]
    moments[2] += (deviation * (distance - moments[1]) - moments[2]) / moments[0]

"""Evidence from embeddings, calibrated while running to whichever model makes them.

A track keeps its mean embedding, and its latest in each of a few cameras. For each of the two, the
engine learns how far a track's own detections lie from it and how far its neighbours' do. If those
distances are alike, the evidence is nil.
"""

import math

import numpy as np

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.records import EMBEDDING_DIMS, RECENT_EMBEDDINGS

MEAN, RECENT = range(2)
OWN, OTHER = range(2)


@routine
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(EMBEDDING_DIMS):
        total += a[k] * b[k]
    return float(total)


@routine
def _distance(remembered: np.ndarray, embedding: np.ndarray) -> float:
    """Log cosine distance, which is near enough Gaussian. `embedding` is of unit length."""
    cosine = dot(remembered, embedding) / (math.sqrt(dot(remembered, remembered)) + 1e-9)
    return math.log(max(1 - cosine, 0.0) + 0.005)


@routine
def _evidence(contrast: np.ndarray, distance: float) -> float:
    """Log odds of own against other, by a linear discriminant that never extrapolates far."""
    own, other = contrast[OWN], contrast[OTHER]
    samples, gap = min(own[0], other[0]), other[1] - own[1]
    if gap <= 0:
        return 0.0
    distance = min(max(distance, own[1] - gap), other[1] + gap)
    slope = gap / ((own[2] + other[2]) / 2 + 0.01)
    return slope * ((own[1] + other[1]) / 2 - distance) * samples / (samples + 30)


@routine
def _recent_slot(track: Record, frame: Record) -> int:
    for slot in range(RECENT_EMBEDDINGS):
        if track.recent_cameras[slot] == frame.camera:
            return slot if frame.time - track.recent_times[slot] < tuned.RECENT_S else -1
    return -1


@routine
def resemblance(
    track: Record, gallery: np.ndarray, embedding: np.ndarray, frame: Record, contrasts: np.ndarray
) -> float:
    """Log odds, from appearance alone, that a detection is this track's."""
    if track.gallery_weight == 0:
        return 0.0
    evidence = _evidence(contrasts[MEAN], _distance(gallery[0], embedding))
    slot = _recent_slot(track, frame)
    if slot >= 0:
        evidence += _evidence(contrasts[RECENT], _distance(gallery[1 + slot], embedding))
    return min(max(evidence, tuned.LEAST_EVIDENCE), tuned.MOST_EVIDENCE)


@routine
def recognition(old: np.ndarray, young: np.ndarray, contrasts: np.ndarray) -> float:
    """Log odds that two galleries are of one object."""
    return _evidence(contrasts[MEAN], _distance(old[0], young[0]))


@routine
def _tally(moments: np.ndarray, distance: float) -> None:
    moments[0] = min(moments[0] + 1, tuned.CONTRAST_SAMPLES)
    deviation = distance - moments[1]
    moments[1] += deviation / moments[0]
    moments[2] += (deviation * (distance - moments[1]) - moments[2]) / moments[0]


@routine
def learn_contrast(
    track: Record,
    gallery: np.ndarray,
    embedding: np.ndarray,
    frame: Record,
    contrasts: np.ndarray,
    whose: int,
) -> None:
    _tally(contrasts[MEAN, whose], _distance(gallery[0], embedding))
    slot = _recent_slot(track, frame)
    if slot >= 0:
        _tally(contrasts[RECENT, whose], _distance(gallery[1 + slot], embedding))

"""The tracks' galleries of embeddings, and how to read this site's embeddings.

One object's embedding changes with pose, place and camera. A few such nuisance directions often
swamp those that tell objects apart, so they are learned and embeddings are damped along them.
"""

import math

import numpy as np

from floortrack.common.arrays import Record
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine.adaptation.sightings import rival
from floortrack.tracker.engine.models.appearance import learn_contrast
from floortrack.tracker.engine.records import (
    ACTIVE,
    EMBEDDING_DIMS,
    FRESH,
    GIVEN,
    LAST,
    SETTLED,
    WHITENED,
)
from floortrack.tracker.engine.workspace import Workspace

MAX_SAMPLES = 32  # of a step, for the whitening
MAX_WAIT = 20_000  # samples from one fit to the next; the wait doubles until then


def learn_appearance(work: Workspace) -> None:
    """Learn from a step's settled matches, and add them to the galleries.

    Reads: tracks, galleries, contrasts, whitening, frames, detections, embeddings.
    Writes: tracks, galleries, contrasts, whitening.
    """
    pairs, whitening = np.empty((MAX_SAMPLES, 2, EMBEDDING_DIMS), np.float32), work.whitening[0]
    count, samples = _learn(work, pairs), int(whitening["samples"])
    given, rows = pairs[:count, 0], (samples + np.arange(count)) % len(whitening["changes"])
    whitening["changes"][rows] = given - pairs[:count, 1]
    whitening["samples"] = samples = samples + count
    shift = float(work.parameters["centring"][0]) * given.sum(0) - count * whitening["centre"]
    whitening["centre"] += shift / min(samples + 1, MAX_WAIT)
    if samples >= max(whitening["next_fit"], 100):
        whitening["next_fit"] = samples + min(samples, MAX_WAIT)
        whitening["nuisances"] = _nuisances(whitening["changes"], len(whitening["nuisances"]))


def _nuisances(changes: np.ndarray, count: int) -> np.ndarray:
    """Subtracting (d . e) d from each e, for each row d, leaves them all with one variance."""
    variances, vectors = np.linalg.eigh(changes.T @ changes)
    floor = max(variances[-count - 1], 1e-3 * variances[-1], 1e-6)
    damping = 1 - np.sqrt(floor / np.maximum(variances[-count:], floor))
    return (vectors[:, -count:] * np.sqrt(damping)).T.round(6)


@routine
def _blend(mean: np.ndarray, embedding: np.ndarray, weight: float) -> None:
    share = np.float32(1 / weight)
    for k in range(EMBEDDING_DIMS):
        mean[k] = (1 - share) * mean[k] + share * embedding[k]


@routine
def _is_settled(track: Record) -> bool:
    """Whether its mean embedding is surely its own. After a swap it would teach the opposite."""
    return track.margin == math.inf or track.novelty > 0


@routine
def _remember(
    track: Record, gallery: np.ndarray, embedding: np.ndarray, time: float, params: Record
) -> None:
    """An identity's own mean takes nothing in while the identity is in question."""
    kept = math.exp(min(track.embedded - time, 0.0) / params.gallery_s)
    track.embedded, track.fresh_weight = max(track.embedded, time), 1 + track.fresh_weight * kept
    _blend(gallery[FRESH], embedding, track.fresh_weight)
    if _is_settled(track) or not track.gallery_weight:
        track.gallery_weight = 1 + track.gallery_weight * kept
        _blend(gallery[SETTLED], embedding, track.gallery_weight)


@kernel
def _learn(work: Workspace, pairs: np.ndarray) -> int:
    """Fill `pairs` with embeddings and the same tracks' ones before. Returns how many."""
    params, count = work.parameters[0], 0
    for i, detection in enumerate(work.detections):
        if not detection.has_embedding or detection.owner < 0:
            continue
        track, gallery = work.tracks[detection.owner], work.galleries[detection.owner]
        if not (track.confirmed and track.gallery_weight > 0 and _is_settled(track)):
            continue
        for whose, j in enumerate((i, rival(work, i))):
            if j >= 0 and work.detections[j].has_embedding:
                embedding = work.embeddings[j, WHITENED]
                learn_contrast(gallery[SETTLED], embedding, work.contrasts[whose])
    for i, detection in enumerate(work.detections):
        t, clear = detection.owner, detection.occlusion < 1 / 3
        if not (detection.has_embedding and clear and t >= 0 and work.tracks[t].status == ACTIVE):
            continue
        track, gallery, given = work.tracks[t], work.galleries[t], work.embeddings[i, GIVEN]
        if count < len(pairs) and track.confirmed and track.gallery_weight > 0:
            for k in range(EMBEDDING_DIMS):
                pairs[count, 0, k], pairs[count, 1, k] = given[k], gallery[LAST, k]
            count += 1
        _blend(gallery[LAST], given, 1.0)
        _remember(
            track, gallery, work.embeddings[i, WHITENED], work.frames[detection.frame].time, params
        )
    return count

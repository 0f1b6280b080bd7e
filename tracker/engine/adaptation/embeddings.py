"""The tracks' galleries of embeddings, and how to read this site's embeddings.

One object's embedding changes with pose, place and camera. A few such nuisance directions often
swamp those that tell objects apart, so they are learned and embeddings are damped along them.
"""

import math

import numpy as np

from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.adaptation.sightings import rival
from floortrack.tracker.engine.models.appearance import learn_contrast
from floortrack.tracker.engine.records import (
    ACTIVE,
    EMBEDDING_DIMS,
    FRESH,
    GIVEN,
    KEPT_CHANGES,
    LAST,
    NUISANCES,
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
    if _learn(work):
        whitening = work.whitening[0]
        samples = int(whitening["samples"])
        whitening["next_fit"] = samples + min(samples, MAX_WAIT)
        whitening["nuisances"] = _nuisances(whitening["changes"][:samples])


def _nuisances(changes: np.ndarray) -> np.ndarray:
    """Subtracting (d . e) d from each e, for each row d, leaves them all with one variance."""
    scatter, basis = changes.T @ changes, changes[: 2 * NUISANCES].T
    for _ in range(3):  # subspace iteration: only the largest eigenvalues are wanted
        basis = np.linalg.qr(scatter @ (scatter @ basis).astype(float))[0]
    variances, vectors = np.linalg.eigh(basis.T @ scatter @ basis)
    floor = max(variances[-NUISANCES - 1], 1e-3 * variances[-1], 1e-6)
    damping = 1 - np.sqrt(floor / np.maximum(variances[-NUISANCES:], floor))
    return (basis @ vectors[:, -NUISANCES:] * np.sqrt(damping)).T.round(6)


@routine
def _sample(whitening: Record, given: np.ndarray, last: np.ndarray, params: Record) -> None:
    """Take in an embedding, and the same track's one before."""
    change, centre = whitening.changes[whitening.samples % KEPT_CHANGES], whitening.centre
    whitening.samples += 1
    share, centring = (
        np.float32(1 / min(whitening.samples + 1, MAX_WAIT)),
        np.float32(params.centring),
    )
    for k in range(EMBEDDING_DIMS):
        change[k] = given[k] - last[k]
        centre[k] += share * (centring * given[k] - centre[k])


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


@brief
def _learn(work: Workspace) -> bool:
    """Returns whether the nuisances are due to be fitted again."""
    params, whitening, count = work.parameters[0], work.whitening[0], 0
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
        if count < MAX_SAMPLES and track.confirmed and track.gallery_weight > 0:
            _sample(whitening, given, gallery[LAST], params)
            count += 1
        _blend(gallery[LAST], given, 1.0)
        _remember(
            track, gallery, work.embeddings[i, WHITENED], work.frames[detection.frame].time, params
        )
    return whitening.samples >= max(whitening.next_fit, 100)

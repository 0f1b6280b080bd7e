"""Embeddings of any width become unit vectors of one width, with their nuisances damped."""

import math

import numpy as np

from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.models.appearance import dot
from floortrack.tracker.engine.records import EMBEDDING_DIMS, GIVEN, NUISANCES, WHITENED
from floortrack.tracker.engine.workspace import Workspace


@routine
def _normalise(embedding: np.ndarray) -> bool:
    length = math.sqrt(dot(embedding, embedding))
    scale = np.float32(1 / length)
    for k in range(EMBEDDING_DIMS):
        embedding[k] *= scale
    return 0 < length < math.inf


@routine
def _fold(embedding: np.ndarray, given: np.ndarray) -> None:
    """Pseudo-random signs keep distances, and one width bounds memory for any model."""
    for k in range(EMBEDDING_DIMS):
        embedding[k] = 0.0
    for start in range(0, len(given), EMBEDDING_DIMS):
        block = given[start : start + EMBEDDING_DIMS]
        for k in range(len(block)):
            flipped = start > 0 and not ((start + k) ** 2 * 2654435761) >> 14 & 2
            embedding[k] += -block[k] if flipped else block[k]


@brief
def whiten(work: Workspace, frame: int, source: int, embeddings: np.ndarray) -> None:
    """Store a frame's (n, d) embeddings, whose first has place `source`, as given and whitened.

    Reads: whitening, frames, detections.
    Writes: detections, embeddings.
    """
    centre, nuisances = work.whitening[0].centre, work.whitening[0].nuisances
    for i in range(work.frames[frame].first, work.frames[frame].last):
        given = embeddings[work.detections[i].source - source]
        embedding, whitened = work.embeddings[i, GIVEN], work.embeddings[i, WHITENED]
        _fold(embedding, given)
        usable = _normalise(embedding)
        for k in range(EMBEDDING_DIMS):
            whitened[k] = embedding[k] - centre[k]
        for n in range(NUISANCES):
            nuisance = nuisances[n]
            along = np.float32(dot(nuisance, whitened))
            for k in range(EMBEDDING_DIMS):
                whitened[k] -= along * nuisance[k]
        work.detections[i].has_embedding = _normalise(whitened) and usable

"""Embeddings of any width become unit vectors of one width, with their nuisances damped."""

import math

import numpy as np

from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine.models.appearance import dot
from floortrack.tracker.engine.records import EMBEDDING_DIMS, GIVEN, WHITENED
from floortrack.tracker.engine.workspace import Workspace


@routine
def _normalise(embedding: np.ndarray) -> bool:
    length = math.sqrt(dot(embedding, embedding))
    scale = np.float32(1 / length)
    for k in range(EMBEDDING_DIMS):
        embedding[k] *= scale
    return 0 < length < math.inf


@kernel
def whiten(work: Workspace, frame: int, source: int, embeddings: np.ndarray) -> None:
    """Store a frame's (n, d) embeddings, whose first has place `source`, as given and whitened.

    Reads: whitening, frames, detections.
    Writes: detections, embeddings.
    """
    centre, nuisances = work.whitening[0].centre, work.whitening[0].nuisances
    for i in range(work.frames[frame].first, work.frames[frame].last):
        given = embeddings[work.detections[i].source - source]
        embedding, whitened = work.embeddings[i, GIVEN], work.embeddings[i, WHITENED]
        for k in range(EMBEDDING_DIMS):
            embedding[k] = given[k] if k < len(given) else 0.0
        # Folding with pseudo-random signs keeps distances, and bounds memory for any model.
        for k in range(EMBEDDING_DIMS, len(given)):
            sign = np.float32(((k * k * 2654435761) >> 14 & 2) - 1)
            embedding[k % EMBEDDING_DIMS] += given[k] * sign
        usable = _normalise(embedding)
        for k in range(EMBEDDING_DIMS):
            whitened[k] = embedding[k] - centre[k]
        for nuisance in nuisances:
            along = np.float32(dot(nuisance, whitened))
            for k in range(EMBEDDING_DIMS):
                whitened[k] -= along * nuisance[k]
        work.detections[i].has_embedding = _normalise(whitened) and usable

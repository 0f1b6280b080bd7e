"""The tracks' galleries of embeddings, and how to read this site's embeddings.

One object's embedding changes with pose, place and camera. A few such nuisance directions often
swamp those that tell objects apart, so they are learned and embeddings are damped along them.
"""

import math

import numpy as np

from floortrack.common.arrays import Record
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.models.appearance import learn_contrast
from floortrack.tracker.engine.records import ACTIVE, EMBEDDING_DIMS, GIVEN, WHITENED
from floortrack.tracker.engine.workspace import Workspace


def learn_appearance(work: Workspace) -> None:
    """Learn from a step's matches, and add them to the galleries.

    Reads: tracks, galleries, contrasts, whitening, frames, detections, embeddings.
    Writes: tracks, galleries, contrasts, whitening.
    """
    pairs = np.empty((tuned.SAMPLES_A_STEP, 2, EMBEDDING_DIMS), np.float32)
    whitening = work.whitening[0]
    count, samples = _learn(work, pairs), int(whitening["samples"])
    embeddings, rows = pairs[:count, 0], (samples + np.arange(count)) % len(whitening["changes"])
    whitening["changes"][rows] = embeddings - pairs[:count, 1]
    whitening["samples"] = samples = samples + count
    shift = tuned.CENTRING * embeddings.sum(0) - count * whitening["centre"]
    whitening["centre"] += shift / min(samples + 1, tuned.LONGEST_WAIT)
    if samples >= max(whitening["next_fit"], tuned.FIRST_FIT):
        whitening["next_fit"] = samples + min(samples, tuned.LONGEST_WAIT)
        whitening["nuisances"] = _nuisances(whitening["changes"], len(whitening["nuisances"]))


def _nuisances(changes: np.ndarray, count: int) -> np.ndarray:
    """Subtracting (d . e) d from each e, for each row d, leaves them all with one variance."""
    variances, vectors = np.linalg.eigh(changes.T @ changes)
    floor = max(variances[-count - 1], 1e-3 * variances[-1], 1e-6)
    damping = 1 - np.sqrt(floor / np.maximum(variances[-count:], floor))
    return (vectors[:, -count:] * np.sqrt(damping)).T.round(6)


@routine
def _rival(work: Workspace, i: int) -> int:
    """Another track's detection to set against detection i: if possible, a near neighbour."""
    own, rival, nearest = work.detections[i], -1, math.inf
    for j in range(max(i - 3, 0), min(i + 4, len(work.detections))):
        other = work.detections[j]
        anothers = other.owner not in (-1, own.owner) and work.tracks[other.owner].confirmed
        if other.has_embedding and anothers:
            apart = 1e9
            if other.frame == own.frame and not (other.is_cuboid or own.is_cuboid):
                apart = 0.0
                for k in range(4):
                    apart += abs(work.rects[i, k] - work.rects[j, k])
            if apart < nearest:
                rival, nearest = j, apart
    return rival


@routine
def _remember(track: Record, gallery: np.ndarray, embedding: np.ndarray, frame: Record) -> None:
    """Add an embedding to the mean, and put it in its camera's slot, or else in the stalest."""
    slot, latest, found = 0, -math.inf, False
    for k in range(len(track.recent_times)):
        latest = max(latest, track.recent_times[k])
        own = track.recent_cameras[k] == frame.camera
        if not found and (own or track.recent_times[k] < track.recent_times[slot]):
            slot, found = k, own
    track.recent_cameras[slot], track.recent_times[slot] = frame.camera, frame.time
    kept = math.exp(min(latest - frame.time, 0.0) / tuned.GALLERY_MEMORY_S)
    track.gallery_weight = 1 + track.gallery_weight * kept
    share = np.float32(1 / track.gallery_weight)
    for k in range(EMBEDDING_DIMS):
        gallery[0, k] = (1 - share) * gallery[0, k] + share * embedding[k]
        gallery[1 + slot, k] = embedding[k]


@kernel
def _learn(work: Workspace, pairs: np.ndarray) -> int:
    """Fill `pairs` with embeddings and the same tracks' ones before. Returns how many."""
    for i, detection in enumerate(work.detections):
        if not detection.has_embedding or detection.owner < 0:
            continue
        track, gallery = work.tracks[detection.owner], work.galleries[detection.owner]
        for whose, j in enumerate((i, _rival(work, i))):
            if j >= 0 and track.confirmed and track.gallery_weight > 0:
                seen, frame = work.embeddings[j, WHITENED], work.frames[work.detections[j].frame]
                learn_contrast(track, gallery, seen, frame, work.contrasts, whose)
    count = 0
    for i, detection in enumerate(work.detections):
        t, clear = detection.owner, detection.occlusion < tuned.MOST_OCCLUSION
        if not (detection.has_embedding and clear and t >= 0 and work.tracks[t].status == ACTIVE):
            continue
        track, gallery, given = work.tracks[t], work.galleries[t], work.embeddings[i, GIVEN]
        if count < len(pairs) and track.confirmed and track.gallery_weight > 0:
            for k in range(EMBEDDING_DIMS):
                pairs[count, 0, k], pairs[count, 1, k] = given[k], gallery[-1, k]
            count += 1
        for k in range(EMBEDDING_DIMS):
            gallery[-1, k] = given[k]
        _remember(track, gallery, work.embeddings[i, WHITENED], work.frames[detection.frame])
    return count

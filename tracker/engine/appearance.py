"""Evidence from embeddings, calibrated while running to whichever model makes them.

A track keeps its mean look, and its latest look in each of a few cameras. For each of the two, the
engine learns how far a track's own detections lie from it and how far its neighbours' do. If those
distances are alike, the evidence is nil.
"""

import math

import numpy as np

from tracker.engine.compiled import kernel, routine
from tracker.engine.records import ACTIVE, LOOK_DIMS, RECENT_LOOKS, Record, Table

MEAN, RECENT = range(2)
OWN, OTHER = range(2)
CONTRAST_SHAPE = (2, 2, 3)  # MEAN or RECENT; OWN or OTHER; samples, mean and variance
GALLERY_SHAPE = (
    2 + RECENT_LOOKS,
    LOOK_DIMS,
)  # per track: the mean, the recent ones, the last raw one
GIVEN, CLEANED = range(2)  # a detection's two looks
RECENT_S = 1.1
MEAN_LOOKS = 200.0  # the mean look forgets beyond so many
CONTRAST_SAMPLES = 5000.0
MAX_EVIDENCE = 4.0  # per detection


@kernel
def take_looks(
    embeddings: np.ndarray,
    source: int,
    frames: Table,
    number: int,
    detections: Table,
    looks: np.ndarray,
    centre: np.ndarray,
    nuisances: np.ndarray,
) -> None:
    """Store a frame's (n, d) embeddings, whose first has place `source`, as unit looks.

    Longer vectors are folded with pseudo-random signs, which keeps distances and bounds memory.
    """
    for i in range(frames[number].first, frames[number].last):
        given, look = embeddings[detections[i].source - source], looks[i, GIVEN]
        for k in range(LOOK_DIMS):
            look[k] = given[k] if k < len(given) else 0.0
        for k in range(LOOK_DIMS, len(given)):
            look[k % LOOK_DIMS] += given[k] if (k * k * 2654435761) >> 15 & 1 else -given[k]
        detections[i].has_look = _normalise(look)
        cleaned = looks[i, CLEANED]
        for k in range(LOOK_DIMS):
            cleaned[k] = look[k] - centre[k]
        for nuisance in nuisances:
            along = np.float32(_dot(nuisance, cleaned))
            for k in range(LOOK_DIMS):
                cleaned[k] -= along * nuisance[k]
        _normalise(cleaned)


@routine
def _normalise(look: np.ndarray) -> bool:
    length = math.sqrt(_dot(look, look))
    scale = np.float32(1 / length)
    for k in range(LOOK_DIMS):
        look[k] *= scale
    return 0 < length < math.inf


@routine
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(LOOK_DIMS):
        total += a[k] * b[k]
    return float(total)


@routine
def _distance(remembered: np.ndarray, look: np.ndarray) -> float:
    """Log cosine distance, which is near enough Gaussian. `remembered` need not be of unit length."""
    cosine = _dot(remembered, look) / (math.sqrt(_dot(remembered, remembered)) + 1e-9)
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
    for slot in range(RECENT_LOOKS):
        if track.look_cameras[slot] == frame.camera:
            return slot if frame.time - track.look_times[slot] < RECENT_S else -1
    return -1


@routine
def resemblance(
    track: Record,
    gallery: np.ndarray,
    look: np.ndarray,
    frame: Record,
    contrasts: np.ndarray,
    model: Record,
) -> float:
    """Log odds, from appearance alone, that a detection is this track's."""
    if track.looks == 0:
        return 0.0
    evidence = _evidence(contrasts[MEAN], _distance(gallery[0], look))
    slot = _recent_slot(track, frame)
    if slot >= 0:
        evidence = evidence * model.look_mean + _evidence(
            contrasts[RECENT], _distance(gallery[1 + slot], look)
        )
    return min(max(evidence, -model.look_floor), MAX_EVIDENCE)


@routine
def recognition(old: np.ndarray, young: np.ndarray, contrasts: np.ndarray) -> float:
    """Log odds that two galleries are of one object, from the young one's average detection."""
    return _evidence(contrasts[MEAN], _distance(old[0], young[0]))


@routine
def _tally(moments: np.ndarray, distance: float) -> None:
    moments[0] = min(moments[0] + 1, CONTRAST_SAMPLES)
    deviation = distance - moments[1]
    moments[1] += deviation / moments[0]
    moments[2] += (deviation * (distance - moments[1]) - moments[2]) / moments[0]


@routine
def _learn_contrast(
    track: Record,
    gallery: np.ndarray,
    look: np.ndarray,
    frame: Record,
    contrasts: np.ndarray,
    whose: int,
) -> None:
    _tally(contrasts[MEAN, whose], _distance(gallery[0], look))
    slot = _recent_slot(track, frame)
    if slot >= 0:
        _tally(contrasts[RECENT, whose], _distance(gallery[1 + slot], look))


@routine
def _remember(
    track: Record,
    gallery: np.ndarray,
    look: np.ndarray,
    frame: Record,
    weight: float,
    memory: float,
) -> None:
    slot, latest = 0, -math.inf
    for k in range(RECENT_LOOKS):
        latest = max(latest, track.look_times[k])
    for k in range(RECENT_LOOKS):
        if track.look_cameras[k] == frame.camera:
            slot = k
            break
        if track.look_times[k] < track.look_times[slot]:
            slot = k
    track.look_cameras[slot], track.look_times[slot] = frame.camera, frame.time
    track.looks = (
        track.looks * math.exp(min(latest - frame.time, 0.0) / memory) + weight
        if track.looks
        else weight
    )
    share = np.float32(weight / track.looks)
    for k in range(LOOK_DIMS):
        gallery[0, k] = (1 - share) * gallery[0, k] + share * look[k]
        gallery[1 + slot, k] = look[k]


@routine
def _rival(tracks: Table, detections: Table, rects: np.ndarray, i: int) -> int:
    """Another track's detection to set against detection i: if possible, one easily mistaken for it."""
    rival, nearest = -1, math.inf
    for j in range(max(i - 3, 0), min(i + 4, len(detections))):
        other = detections[j]
        if (
            other.has_look
            and other.owner not in (-1, detections[i].owner)
            and tracks[other.owner].shown
        ):
            apart = 1e9
            if other.frame == detections[i].frame and not (
                other.is_cuboid or detections[i].is_cuboid
            ):
                apart = 0.0
                for k in range(4):
                    apart += abs(rects[i, k] - rects[j, k])
            if apart < nearest:
                rival, nearest = j, apart
    return rival


@kernel
def learn_looks(
    tracks: Table,
    frames: Table,
    detections: Table,
    rects: np.ndarray,
    looks: np.ndarray,
    galleries: np.ndarray,
    contrasts: np.ndarray,
    changes: np.ndarray,
    models: Table,
) -> int:
    """Learn the contrasts from this step's matches, then add the matches to the galleries.

    Fills rows of `changes` with how looks differed from the same track's last; returns how many.
    """
    for i, detection in enumerate(detections):
        if not detection.has_look or detection.owner < 0:
            continue
        track, gallery = tracks[detection.owner], galleries[detection.owner]
        if track.shown and track.looks > 0:
            for whose, j in enumerate((i, _rival(tracks, detections, rects, i))):
                if j >= 0:
                    frame = frames[detections[j].frame]
                    _learn_contrast(track, gallery, looks[j, CLEANED], frame, contrasts, whose)
    count = 0
    for i, detection in enumerate(detections):
        if (
            detection.hidden < models[0].look_keep
            and detection.has_look
            and detection.owner >= 0
            and tracks[detection.owner].status == ACTIVE
        ):
            track, gallery = tracks[detection.owner], galleries[detection.owner]
            for k in range(LOOK_DIMS if count < len(changes) else 0):
                changes[count, 0, k], changes[count, 1, k] = looks[i, GIVEN, k], gallery[-1, k]
            count += count < len(changes) and track.shown and track.looks > 0
            for k in range(LOOK_DIMS):
                gallery[-1, k] = looks[i, GIVEN, k]
            _remember(
                track,
                gallery,
                looks[i, CLEANED],
                frames[detection.frame],
                1 - models[0].look_clear * detection.overlap,
                models[0].look_memory,
            )
    return count

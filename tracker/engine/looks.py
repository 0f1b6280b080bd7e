"""Embeddings become looks, and looks are kept in the tracks' galleries.

One object's embedding changes with pose, place and camera. A few such nuisance directions often
swamp those that tell objects apart, so they are learned and looks are damped along them.
"""

import math

import numpy as np

from tracker.engine.appearance import CLEANED, GIVEN, dot, learn_contrast
from tracker.engine.compiled import kernel, routine
from tracker.engine.records import ACTIVE, LOOK_DIMS, RECENT_LOOKS, Record
from tracker.engine.step import Step

MEAN_LOOK_S = 8.0  # in which the mean look forgets
MOST_HIDDEN = 0.35  # share of a box, beyond which its look is not kept
NUISANCES = 16
CENTRING = 0.9  # short of 1, so that someone alone in the scene still has a look
SAMPLES_A_STEP, KEPT_SAMPLES = 32, 2048
FIRST_FIT, LONGEST_WAIT = 100, 20_000  # samples; the wait doubles from one fit to the next


class Looks:
    def __init__(self) -> None:
        self._centre = np.zeros(LOOK_DIMS, np.float32)
        # Subtracting (d . look) d for each row d leaves the nuisances with the same variance.
        self._nuisances = np.zeros((0, LOOK_DIMS), np.float32)
        self._changes = np.zeros((KEPT_SAMPLES, LOOK_DIMS), np.float32)  # a ring
        self._pairs = np.zeros((SAMPLES_A_STEP, 2, LOOK_DIMS), np.float32)
        self._samples, self._next_fit = 0, FIRST_FIT

    def take(self, step: Step, frame: int, source: int, embeddings: np.ndarray) -> None:
        """Store the looks of a frame's (n, d) embeddings, whose first has place `source`."""
        _take(step, frame, source, embeddings, self._centre, self._nuisances)

    def learn(self, step: Step) -> None:
        """Learn from a step's matches, and add them to the galleries."""
        count = _learn(step, self._pairs)
        looks = self._pairs[:count, 0]
        rows = (self._samples + np.arange(count)) % KEPT_SAMPLES
        self._changes[rows] = looks - self._pairs[:count, 1]
        self._samples += count
        shift = CENTRING * looks.sum(0) - count * self._centre
        self._centre += shift / min(self._samples + 1, LONGEST_WAIT)
        if self._samples >= self._next_fit:
            self._next_fit = self._samples + min(self._samples, LONGEST_WAIT)
            self._fit_nuisances()

    def _fit_nuisances(self) -> None:
        variances, vectors = np.linalg.eigh(self._changes.T @ self._changes)
        floor = max(variances[-NUISANCES - 1], 1e-3 * variances[-1], 1e-6)
        damping = 1 - np.sqrt(floor / np.maximum(variances[-NUISANCES:], floor))
        directions = vectors[:, -NUISANCES:] * np.sqrt(damping)
        self._nuisances = np.ascontiguousarray(directions.T.round(6), np.float32)


@routine
def _normalise(look: np.ndarray) -> bool:
    length = math.sqrt(dot(look, look))
    scale = np.float32(1 / length)
    for k in range(LOOK_DIMS):
        look[k] *= scale
    return 0 < length < math.inf


@kernel
def _take(
    step: Step,
    frame: int,
    source: int,
    embeddings: np.ndarray,
    centre: np.ndarray,
    nuisances: np.ndarray,
) -> None:
    for i in range(step.frames[frame].first, step.frames[frame].last):
        given = embeddings[step.detections[i].source - source]
        look, cleaned = step.looks[i, GIVEN], step.looks[i, CLEANED]
        for k in range(LOOK_DIMS):
            look[k] = given[k] if k < len(given) else 0.0
        # Folding with pseudo-random signs keeps distances, and bounds memory for any model.
        for k in range(LOOK_DIMS, len(given)):
            look[k % LOOK_DIMS] += given[k] * np.float32(((k * k * 2654435761) >> 14 & 2) - 1)
        usable = _normalise(look)
        for k in range(LOOK_DIMS):
            cleaned[k] = look[k] - centre[k]
        for nuisance in nuisances:
            along = np.float32(dot(nuisance, cleaned))
            for k in range(LOOK_DIMS):
                cleaned[k] -= along * nuisance[k]
        step.detections[i].has_look = _normalise(cleaned) and usable


@routine
def _rival(step: Step, i: int) -> int:
    """Another track's detection to set against detection i: if possible, a near neighbour."""
    own, rival, nearest = step.detections[i], -1, math.inf
    for j in range(max(i - 3, 0), min(i + 4, len(step.detections))):
        other = step.detections[j]
        if other.has_look and other.owner not in (-1, own.owner) and step.tracks[other.owner].shown:
            apart = 1e9
            if other.frame == own.frame and not (other.is_cuboid or own.is_cuboid):
                apart = 0.0
                for k in range(4):
                    apart += abs(step.rects[i, k] - step.rects[j, k])
            if apart < nearest:
                rival, nearest = j, apart
    return rival


@routine
def _remember(track: Record, gallery: np.ndarray, look: np.ndarray, frame: Record) -> None:
    """Add a look to the mean, and put it in its camera's slot, or else in the stalest."""
    slot, latest, found = 0, -math.inf, False
    for k in range(RECENT_LOOKS):
        latest = max(latest, track.look_times[k])
        if not found and (
            track.look_cameras[k] == frame.camera or track.look_times[k] < track.look_times[slot]
        ):
            slot, found = k, track.look_cameras[k] == frame.camera
    track.look_cameras[slot], track.look_times[slot] = frame.camera, frame.time
    track.looks = 1 + track.looks * math.exp(min(latest - frame.time, 0.0) / MEAN_LOOK_S)
    share = np.float32(1 / track.looks)
    for k in range(LOOK_DIMS):
        gallery[0, k] = (1 - share) * gallery[0, k] + share * look[k]
        gallery[1 + slot, k] = look[k]


@kernel
def _learn(step: Step, pairs: np.ndarray) -> int:
    """Fills rows of `pairs` with a look and the same track's one before, and returns how many."""
    for i, detection in enumerate(step.detections):
        t = detection.owner
        if detection.has_look and t >= 0 and step.tracks[t].shown and step.tracks[t].looks > 0:
            for whose, j in enumerate((i, _rival(step, i))):
                if j >= 0:
                    look, frame = step.looks[j, CLEANED], step.frames[step.detections[j].frame]
                    learn_contrast(
                        step.tracks[t], step.galleries[t], look, frame, step.contrasts, whose
                    )
    count = 0
    for i, detection in enumerate(step.detections):
        t = detection.owner
        if (
            not detection.has_look
            or detection.hidden >= MOST_HIDDEN
            or t < 0
            or step.tracks[t].status != ACTIVE
        ):
            continue
        track, gallery = step.tracks[t], step.galleries[t]
        if count < len(pairs) and track.shown and track.looks > 0:
            for k in range(LOOK_DIMS):
                pairs[count, 0, k], pairs[count, 1, k] = step.looks[i, GIVEN, k], gallery[-1, k]
            count += 1
        for k in range(LOOK_DIMS):
            gallery[-1, k] = step.looks[i, GIVEN, k]
        _remember(track, gallery, step.looks[i, CLEANED], step.frames[detection.frame])
    return count

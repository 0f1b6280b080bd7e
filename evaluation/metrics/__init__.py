"""Scores of a tracker's output against a recording's truth."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from floortrack.common.errors import InputError
from floortrack.evaluation.metrics.accuracy import accuracy_scores
from floortrack.evaluation.metrics.jitter import jitter_scores
from floortrack.evaluation.metrics.levels import level_scores
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.overlap import cuboids, overlaps, radii
from floortrack.evaluation.metrics.standard import hota_scores, standard_scores
from floortrack.evaluation.metrics.table import Table, align, tabulate_truth
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.scores import METRICS, Scores
from floortrack.evaluation.snapshots import Snapshot

log = logging.getLogger(__name__)

BOX_SCORES = ("HOTA_3D", "DetA_3D", "AssA_3D", "LocA_3D")
MAX_CATEGORIES = 200


def score(recording: Recording, outputs: Iterable[Snapshot]) -> Scores:
    """Every metric, pooled over the categories, and under "categories" for each alone."""
    return score_pairing(pair(recording, tabulate_truth(recording.truth()), outputs), recording)


def pair(recording: Recording, truth: Table, outputs: Iterable[Snapshot]) -> Pairing:
    return scored_part(Pairing(truth, align(outputs, truth.times, recording.fps)), recording)


def scored_part(pairing: Pairing, recording: Recording) -> Pairing:
    if recording.scored_area is None:
        return pairing
    pairing = pairing.cropped(recording.scored_area)
    if not len(pairing.truth.rows):
        raise InputError(
            f"no truth lies in the scored area {list(recording.scored_area)}, "
            "which is read as x from, x to, y from, y to"
        )
    return pairing


def score_pairing(pairing: Pairing, recording: Recording) -> Scores:
    names, reported = pairing.truth.category_names(), pairing.tracks.category_names()
    if len(names) > MAX_CATEGORIES:
        raise InputError(f"the truth has {len(names)} categories; the limit is {MAX_CATEGORIES}")
    if reported and not names & reported:
        log.warning("No scores by category: the truth has %s, the tracks none of these", [*names])
        names = set()
    pooled = _floor_scores(pairing, recording)
    categories = {}
    for name in sorted(names):
        part = pairing.of_category(name)
        floor = pooled if len(names | reported) == 1 else _floor_scores(part, recording)
        categories[name] = floor | _box_scores(part, pairing.tracks)
    boxed = [scores for scores in categories.values() if scores["HOTA_3D"] is not None]
    for name in BOX_SCORES:
        pooled[name] = float(np.mean([scores[name] for scores in boxed])) if boxed else None
    return _rounded(pooled) | {"categories": {k: _rounded(v) for k, v in categories.items()}}


def _floor_scores(pairing: Pairing, recording: Recording) -> Scores:
    return {
        **standard_scores(pairing),
        **accuracy_scores(pairing),
        **jitter_scores(pairing, recording.fps),
        **level_scores(pairing, recording.scene, recording.fps),
    }


def _box_scores(part: Pairing, all_tracks: Table) -> Scores:
    """HOTA on the overlap of oriented boxes, unless the truth or the tracker gives no sizes."""
    sizeless = len(all_tracks.rows) and np.isnan(all_tracks.rows["size"]).all()
    if sizeless or np.isnan(part.truth.rows["size"]).any():
        return dict.fromkeys(BOX_SCORES)
    ours, theirs = part.truth.rows, part.tracks.rows
    pairs = part.within(radii(ours), radii(theirs))
    overlap = overlaps(cuboids(ours)[pairs.ours], cuboids(theirs)[pairs.theirs])
    scores = hota_scores(part, pairs.where(overlap > 0), overlap[overlap > 0])
    return {name: scores[name.removesuffix("_3D")] for name in BOX_SCORES}


def _rounded(scores: dict[str, Any]) -> Scores:
    return {key: metric.rounded(scores[key]) for key, metric in METRICS.items()}

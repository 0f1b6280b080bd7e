"""Non-maximum suppression, for the cameras whose detectors turn out not to do it."""

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record
from floortrack.common.compiled import allocating, routine
from floortrack.tracker.engine.models.averages import follow

MAX_CLUSTERS = 150  # that a box is held against


@routine
def _overlap(a: Floats, b: Floats) -> float:
    """Intersection over union."""
    across, down = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(across, 0.0) * max(down, 0.0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@allocating
def suppress(
    rows: Ints, boxes: Floats, scores: Floats, labels: Ints, camera: Record, params: Record
) -> Ints:
    """The `rows` of one frame's boxes, which are in order of column, less those that are twins.

    People also hide one another, so twins are dropped only from a camera in which most boxes have
    one. The best of each cluster stays, and takes the cluster's mean box.
    """
    means, weights = np.empty((len(rows), 4), np.float64), np.full(len(rows), 0.0)
    best, clusters, twinned = np.full(len(rows), 0), 0, 0.0
    for row in rows:
        box, home, closest = boxes[row], clusters, params.twin
        for k in range(clusters - 1, max(clusters - MAX_CLUSTERS, 0) - 1, -1):
            if means[k, 0] + means[k, 2] < 2 * box[0]:
                break
            if labels[best[k]] == labels[row] and _overlap(means[k], box) > closest:
                home, closest = k, _overlap(means[k], box)
        if home == clusters or scores[row] > scores[best[home]]:
            best[home] = row
        twinned += min(weights[home], 1.0) + (weights[home] == 1)
        weights[home] += 1
        for edge in range(4):
            kept = means[home, edge] if home < clusters else 0.0
            means[home, edge] = kept + (box[edge] - kept) / weights[home]
        clusters += home == clusters
    if len(rows):
        follow(camera.twinned, twinned / len(rows), max(camera.period, 1e-3), params.learning_s)
    if camera.twinned[0] < params.twinned:
        return rows
    centres = np.full(clusters, 0.0)
    for k in range(clusters):
        centres[k] = means[k, 0] + means[k, 2]
        for edge in range(4):
            boxes[best[k], edge] = means[k, edge]
    order = np.argsort(centres, kind="mergesort")
    for k in range(clusters):
        order[k] = best[order[k]]
    return order

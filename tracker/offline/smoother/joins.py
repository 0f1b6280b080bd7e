"""Which tracks continue which: each must point at the other across the gap between them."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from floortrack.common.arrays import Floats, Table
from floortrack.tracker.offline.smoother.paths import MAX_GAP_S, changes_level

DRIFT = 0.4  # m/s by which a straight line misses an unseen path
GATE = 6.0  # squared standard deviations
MAX_HEIGHT_RATIO = 1.3
BATCH = 500  # ends matched at a time, which keeps the cost linear


def join(
    ends: Table, starts: Table, labels: tuple[np.ndarray, np.ndarray], times: Floats
) -> list[tuple[int, int]]:
    """Pairs of rows of the last and first samples of paths, in the order of the ends' times."""
    pairs: list[tuple[int, int]] = []
    ended, began = times[ends["step"]], times[starts["step"]]
    order, free = np.argsort(ended, kind="stable"), np.ones(len(starts), bool)
    for first in range(0, len(order), BATCH):
        a = order[first : first + BATCH]
        b = np.flatnonzero(free & (began > ended[a[0]]) & (began <= ended[a[-1]] + MAX_GAP_S))
        gains = _gains(ends[a, None], starts[b], began[b] - ended[a, None])
        gains *= labels[0][a, None] == labels[1][b]
        for i, j in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[i, j] > 0:
                pairs.append((a[i], b[j]))
                free[b[j]] = False
    return pairs


def _gains(end: Table, start: Table, gap: Floats) -> Floats:
    """How far each pair lies within the gate, or 0."""
    apart = start["position"] - end["position"]
    onward, back = (
        np.square(apart - sample["velocity"] * gap[..., None]).sum(axis=-1)
        for sample in (end, start)
    )
    spread = np.trace(end["covariance"] + start["covariance"], axis1=-2, axis2=-1) / 2
    cost = (onward + back) / 2 / (spread + (DRIFT * gap) ** 2) + gap
    alike = abs(np.log(end["size"][..., 2] / start["size"][..., 2])) < np.log(MAX_HEIGHT_RATIO)
    alike &= ~changes_level(end, start, gap)
    return np.where((gap > 0) & (gap <= MAX_GAP_S) & alike, np.maximum(GATE - cost, 0), 0)

"""Whether a camera sees what the others see, but at another time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from floortrack.tracker.health.placing import Placed, agreement, together

NEAR_M = 0.4  # within which two boxes may be of one passer-by
BIN_S, BROAD = 0.5, 9  # of the votes; and the bins over which those who linger spread theirs
SHORTEST_S, LONGEST_S = 2.0, 45.0  # a knock can look like less, which the pipeline mends anyway
MOST_VOTERS = 300
LEAST_AGREEMENT, BETTER = 0.06, 2.5  # at the right time; and times that at the stated one
LUCKY_INSTANTS = 5  # for which one path may follow another by chance


def clock_error(own: Placed, others: Sequence[Placed]) -> float | None:
    """Seconds by which its stamps run ahead, if it agrees with the others only so.

    Each two boxes of one place vote for the time between them.
    """
    if not len(own.places) or not others or not len((rest := together(others)).places):
        return None
    voters = np.arange(0, len(own.places), len(own.places) // MOST_VOTERS + 1)
    pairs = KDTree(own.places[voters]).sparse_distance_matrix(
        KDTree(rest.places), NEAR_M, output_type="ndarray"
    )
    gaps = own.time[voters[pairs["i"]]] - rest.time[pairs["j"]]
    votes, edges = np.histogram(gaps, np.arange(-LONGEST_S - BIN_S / 2, LONGEST_S + BIN_S, BIN_S))
    peak = edges[np.argmax(votes - median_filter(votes, BROAD))] + BIN_S / 2
    if abs(peak) < SHORTEST_S or not len(near := gaps[np.abs(gaps - peak) <= 1.5 * BIN_S]):
        return None
    ahead, order = float(near.mean()), np.argsort(rest.time)
    times = own.time - ahead
    instants = np.interp(times, rest.time[order], rest.instant[order], -1, -1).round().astype(int)
    share = agreement(replace(own, time=times, instant=instants), others)
    least = LEAST_AGREEMENT + LUCKY_INSTANTS / len(np.unique(own.instant))
    return ahead if share > max(least, BETTER * agreement(own, others)) else None

"""The spread of dwell times, as histograms that can be added up. Bins are 9 % wide."""

import math
from collections import Counter
from collections.abc import Sequence
from struct import Struct

import numpy as np

from floortrack.common.arrays import Floats, Ints

SHORTEST_S, BINS_PER_OCTAVE, LAST_BIN = 0.1, 8, 255  # anything shorter is in bin 0
_PAIR, _PAIRS = Struct("<BH"), np.dtype([("bin", "u1"), ("count", "<u2")])


def bin_of(dwell_s: float) -> int:
    if dwell_s < SHORTEST_S:
        return 0
    return min(1 + int(BINS_PER_OCTAVE * math.log2(dwell_s / SHORTEST_S)), LAST_BIN)


def bins_in(stored: bytes) -> dict[int, int]:
    return dict(_PAIR.iter_unpack(stored))


def histogram(bins: Counter[int], earlier: bytes = b"") -> bytes:
    if not bins:
        return earlier
    bins.update(bins_in(earlier))
    return b"".join([_PAIR.pack(number, min(count, 0xFFFF)) for number, count in bins.items()])


def percentiles(
    histograms: Sequence[bytes], groups: Ints, count: int, shares: Sequence[float]
) -> Floats:
    """(shares, count) seconds, for histograms that each belong to a group. NaN for an empty one."""
    pairs = np.frombuffer(b"".join(histograms), _PAIRS)
    result = np.full((len(shares), count), np.nan)
    if not len(pairs):
        return result
    lengths = np.fromiter(map(len, histograms), np.int64, len(histograms)) // _PAIRS.itemsize
    used, rows = np.unique(groups[lengths > 0], return_inverse=True)
    bins = np.ascontiguousarray(pairs["bin"])
    low, width = int(bins.min()), int(bins.max() - bins.min()) + 1
    places = np.repeat(rows * width - low, lengths[lengths > 0]) + bins
    below = np.bincount(places, pairs["count"], len(used) * width).cumsum()
    through = below[width - 1 :: width]  # up to the end of each group
    before = np.r_[0, through[:-1]]
    for row, share in zip(result, shares, strict=True):
        rank = before + np.ceil(np.round(share * (through - before), 6))
        found = np.searchsorted(below, rank) % width + low
        row[used] = (found > 0) * SHORTEST_S * 2 ** ((found - 0.5) / BINS_PER_OCTAVE)
    return result

"""One camera's boxes over time, linked into tracklets in its image. That needs no calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from floortrack.calibration.solvers.people.sightings import sum_by
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import kernel

# Lengths are in box sizes, a size being the longer side: about a person's height.
JITTER, SPEED, AGILITY = 0.05, 0.5, 0.25  # standard deviations: sizes, per second, per s^1.5
RESIZING = 0.1  # of the log of a box's size, from one frame to the next
GATE = 12.0  # squared standard deviations
UNSEEN_S = 0.7  # for which a tracklet waits, beyond one frame
SMOOTHING_S = 0.7  # on either side of a box, over which its rate is fitted
TRAVEL, STIR = 0.6, 0.06  # by which a walker's box moves at least: in all, and per second
LONGEST_LAG_S = 0.55  # over which a walk is taken to be straight
TIME, SIZE, U, V, DU, DV = range(6)  # columns, while boxes are linked: their middles and velocities


@dataclass(frozen=True, eq=False)
class Footage:
    """n boxes of people, in order of time."""

    time: Floats  # (n,) seconds, by the camera's own clock
    boxes: Floats  # (n, 4) left, top, right, bottom in pixels
    tracklet: Ints  # (n,)
    rates: Floats  # (n, 4) pixels per second; NaN for a box that stands alone
    walker: Bools  # (n,) it moves, and its tracklet goes somewhere: no poster, and nobody seated

    def where(self, chosen: Bools) -> "Footage":
        return Footage(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @cached_property
    def stamps(self) -> Floats:
        return np.unique(self.time)

    def near(self, times: Floats) -> tuple[Ints, Ints]:
        """The boxes of the frame that is nearest to each of `times`, and the index of that time."""
        if len(self.stamps) < 2:
            return np.zeros(0, int), np.zeros(0, int)
        stamps = self.stamps[nearest(self.stamps, times)]
        reach = min(0.6 * float(np.median(np.diff(self.stamps))) + 0.05, LONGEST_LAG_S)
        first, last = (np.searchsorted(self.time, stamps, side) for side in ("left", "right"))
        counts = (last - first) * (np.abs(stamps - times) <= reach)
        index = np.repeat(np.arange(len(times)), counts)
        return np.arange(len(index)) + (first - np.cumsum(counts) + counts)[index], index


def nearest(ordered: Floats, values: Floats) -> Ints:
    """For each of `values`, the index of the nearest in `ordered`."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def follow(frames: Sequence[tuple[float, Floats]]) -> Footage:
    """From each frame's time and (k, 4) boxes, in order of time."""
    time = np.repeat([stamp for stamp, _ in frames], [len(boxes) for _, boxes in frames])
    boxes = np.vstack([np.zeros((0, 4)), *(boxes for _, boxes in frames)])
    tracklet = _link(time, boxes)
    count = int(tracklet.max(initial=-1)) + 1
    lengths = np.bincount(tracklet)[:, None]
    means = sum_by(tracklet, boxes, count) / lengths
    variances = sum_by(tracklet, (boxes - means[tracklet]) ** 2, count) / lengths
    # Both of two opposite edges must move, since a hidden part comes and goes on the spot.
    travel = np.sqrt(12 * np.minimum(variances[:, :2], variances[:, 2:]).max(axis=1))
    travel = np.maximum(travel, np.sqrt(12 * variances[:, 3]) / 2)
    walker = (travel > TRAVEL * _sizes(means)) & (lengths[:, 0] > 2)
    rates = _rates(time, boxes, tracklet)
    astir = np.abs(rates[:, :2] + rates[:, 2:]).max(axis=1) / 2 > STIR * _sizes(boxes)
    astir |= np.abs(rates[:, 3]) > STIR * _sizes(boxes)
    return Footage(time, boxes, tracklet, rates, walker[tracklet] & astir)


def _sizes(boxes: Floats) -> Floats:
    return np.max(boxes[:, 2:] - boxes[:, :2], axis=1)


def _link(time: Floats, boxes: Floats) -> Ints:
    """Assign each frame's boxes to where the last ones were heading."""
    stamps, starts = np.unique(time, return_index=True)
    patience = UNSEEN_S + (min(np.median(np.diff(stamps)), 1.5) if len(stamps) > 1 else 0.0)
    table = np.zeros((len(time), 6))
    table[:, TIME], table[:, SIZE] = time, _sizes(boxes)
    table[:, U : V + 1] = (boxes[:, :2] + boxes[:, 2:]) / 2
    tracklet, ends = np.arange(len(time)), np.zeros(0, int)
    for first, last in pairwise([*starts.tolist(), len(time)]):
        ends, costs = _costs(table, tracklet, ends, first, last, patience)
        ends = _extend(table, tracklet, ends, first, costs, *linear_sum_assignment(costs))
    return np.unique(tracklet, return_inverse=True)[1]


@kernel
def _costs(
    table: Floats, tracklet: Ints, ends: Ints, first: int, last: int, patience: float
) -> tuple[Ints, Floats]:
    """The tracklets' `ends` that still wait, and the cost of each with the boxes first:last."""
    waiting, variances = np.empty(len(ends), np.int64), np.empty(len(ends))
    now, count, least = table[first, TIME], 0, math.inf
    for index in range(len(ends)):
        end = ends[index]
        gap = now - table[end, TIME]
        if gap < patience:
            drift = AGILITY**2 * gap**3 if tracklet[end] != end else (SPEED * gap) ** 2
            waiting[count], variances[count] = end, 2 * JITTER**2 + drift
            count, least = count + 1, min(least, variances[count])
    costs = np.empty((count, last - first))
    for row in range(count):
        old, doubt = table[waiting[row]], 2 * math.log(variances[row] / least)
        gap = now - old[TIME]
        for column in range(last - first):
            new = table[first + column]
            across, down = new[U] - old[U] - old[DU] * gap, new[V] - old[V] - old[DV] * gap
            cost = (across * across + down * down) / (variances[row] * old[SIZE] ** 2) + doubt
            cost += (math.log(new[SIZE] / old[SIZE]) / RESIZING) ** 2 / (1 + gap)
            costs[row, column] = cost if cost < GATE else GATE
    return waiting[:count], costs


@kernel
def _extend(
    table: Floats, tracklet: Ints, ends: Ints, first: int, costs: Floats, rows: Ints, columns: Ints
) -> Ints:
    """Pass tracklets and their velocities on to the boxes that they got. Returns the new ends."""
    for pair in range(len(rows)):
        before, after = ends[rows[pair]], first + columns[pair]
        if costs[rows[pair], columns[pair]] < GATE:
            old, new = table[before], table[after]
            gap = new[TIME] - old[TIME]
            gain = min(1 / gap, 2.0) if tracklet[before] != before else 1 / gap
            new[DU] = old[DU] + gain * (new[U] - old[U] - old[DU] * gap)
            new[DV] = old[DV] + gain * (new[V] - old[V] - old[DV] * gap)
            tracklet[after], ends[rows[pair]] = tracklet[before], -1
    later, count = np.empty(len(ends) + costs.shape[1], np.int64), 0
    for index in range(len(later)):
        later[count] = ends[index] if index < len(ends) else first + index - len(ends)
        count += later[count] >= 0
    return later[:count]


def _rates(time: Floats, boxes: Floats, tracklet: Ints) -> Floats:
    """The slope of a line through each box's neighbours in its tracklet."""
    order = np.argsort(tracklet, kind="stable")
    time, boxes, tracklet = time[order], boxes[order], tracklet[order]
    moments, sums = np.zeros((3, len(time))), np.zeros((2, *boxes.shape))
    for step in range(-4, 5):
        gap = np.roll(time, step) - time
        near = (np.roll(tracklet, step) == tracklet) & ((abs(gap) < SMOOTHING_S) | (abs(step) < 2))
        powers = near * gap ** np.arange(3)[:, None]
        moments += powers
        sums += powers[:2, :, None] * np.roll(boxes, step, axis=0)
    count, first, second = moments[..., None]
    spread = np.where(count > 1, count * second - first**2, np.nan)
    return ((count * sums[1] - first * sums[0]) / np.maximum(spread, 1e-9))[np.argsort(order)]

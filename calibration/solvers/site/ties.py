"""Which cameras may share a view, and at what clock offset, by when their floors are busy.

It only decides what is tried first, so that a large site need not try every pair.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.common.arrays import Floats, Ints

PATCH, PATCHES = 1.5, 20  # metres; and how many of a camera's are watched
SLOT_S, MOST_SLOTS = 0.5, 2400
FARTHEST, NEAR = 120, 2  # slots: the largest offset that is looked for, and one that is as none
DISTRUST = 0.8  # of a tie that needs an offset, of which there are many to choose from


@dataclass(frozen=True)
class Tie:
    strength: float
    offset: float  # seconds by which the first camera's clock is likeliest to lead the second's


def find_ties(prints: Mapping[int, Footprints], instants: Floats) -> dict[tuple[int, int], Tie]:
    gaps = np.minimum(np.diff(instants, prepend=instants[0]) / SLOT_S, FARTHEST)
    slots = np.round(np.cumsum(gaps)).astype(int)
    length = min(int(slots[-1]) + 1, MOST_SLOTS)
    series = np.array([_activity(each, slots, length) for each in prints.values()], np.float32)
    reach, cameras = min(FARTHEST, length // 2), list(prints)
    shifts = np.arange(-reach, reach + 1)
    trust, ties = np.where(np.abs(shifts) <= NEAR, 1, DISTRUST), {}
    for position, camera in enumerate(cameras[1:], 1):
        shifted = sliding_window_view(np.pad(series[position], ((0, 0), (reach, reach))), length, 1)
        products = series[:position].reshape(-1, length) @ shifted.reshape(-1, length).T
        products = products.reshape(position, PATCHES, PATCHES, len(shifts))
        strengths = trust * sum(np.sum(products.max(axis).clip(0) ** 4, axis=1) for axis in (1, 2))
        for other, row in zip(cameras, strengths, strict=False):
            offset = float(shifts[row.argmax()] * SLOT_S)
            ties[camera, other], ties[other, camera] = (
                Tie(row.max(), offset),
                Tie(row.max(), -offset),
            )
    return ties


def _activity(prints: Footprints, slots: Ints, length: int) -> Floats:
    """(PATCHES, length) the comings and goings in the busiest patches, of about unit norm."""
    prints = prints.where(prints.walking & (slots[prints.instant] < length))
    cells = np.floor(prints.places / PATCH) @ np.array([1, 1j])
    _, patch, visits = np.unique(cells, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-visits, kind="stable"))[patch]
    counts = np.zeros((PATCHES + 1, length))
    np.add.at(counts, (np.minimum(rank, PATCHES), slots[prints.instant]), 1)
    changes = gaussian_filter1d(counts[:-1], 1) - gaussian_filter1d(counts[:-1], 8)
    # One or two visits would correlate perfectly with any other's.
    return changes / np.sqrt(np.sum(changes**2, axis=1, keepdims=True) + 2)

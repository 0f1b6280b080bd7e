"""Where each camera sees walkers' feet, with no ground to put them on.

A `size` is a person's height over the usual one. One camera cannot tell it from their distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY, dot
from floortrack.calibration.solvers.people.footing import reaches
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.site.footage import Footage
from floortrack.calibration.solvers.site.footprints import USUAL_SHAPE
from floortrack.common.arrays import Floats, Ints

# The tangents of a look down. Steeper shows no height, and flatter no place on the ground.
STEEPEST, FLATTEST = 1.7, 0.05
CLEAR_M = 0.2  # under the feet, where the camera must still see their surface
SIZES = 0.55, 1.3  # of people
GAP_M, GAP_RADIANS = 0.1, 0.008  # by which two cameras' rays to one person miss each other
SIZE_GAP = 0.05  # and by which their sizes differ
GATE = 7.0  # chi-squared of those two
VAGUEST = 0.04  # the standard deviation of a size that two rays are taken to give
FEWEST_MEETINGS, LEAST_SHARE = 4, 0.6  # of the instants that two tracklets of one person share
DRIFT = 0.05  # of the size that they give it, from instant to instant


@dataclass(frozen=True)
class Walkers:
    """n boxes of one camera, of people who walk and are in view from head to foot."""

    camera: Camera
    instant: Ints  # (n,) in order
    tracklet: Ints  # (n,)
    feet: Floats  # (n, 3) from the camera, at size 1
    stoutness: Floats  # (n,) the log of their width over their height, less the camera's usual
    surface: Ints  # (n,) that the scene has there
    seeming: Floats  # (n,) their size if they stand on it
    size: Floats  # (n,) by other cameras' rays, or NaN
    size_sd: Floats  # (n,) infinite if there is none

    @property
    def middles(self) -> Floats:
        return self.feet + np.array([0, 0, BODY[0] / 2])


def find_walkers(camera: Camera, footage: Footage, instants: Floats, ground: Ground) -> Walkers:
    rows, instant = footage.near(instants)
    rows, instant = rows[footage.walker[rows]], instant[footage.walker[rows]]
    lag = footage.time[rows] - instants[instant]
    boxes = footage.boxes[rows] - np.nan_to_num(footage.rates[rows]) * lag[:, None]
    views = USUAL_SHAPE.apply(Views([camera], Sightings.untracked(boxes), ground))
    feet, radii = views.feet()
    seeming, away = reaches(ground, views.surface, camera.position, feet), np.hypot(*feet.T[:2])
    kept = views.usable.all(axis=1) & np.isfinite(seeming) & (radii > 0)
    kept &= (-feet[:, 2] < STEEPEST * away) & (np.abs(feet[:, 2]) > FLATTEST * away)
    if not ground.flat:  # whoever is seen just over a surface's edge may go on behind it
        kept &= ground.cast(camera.position, feet - [0, 0, CLEAR_M])[1] == views.surface
    stoutness = np.log(radii[kept])
    stoutness -= np.median(stoutness) if kept.any() else 0.0
    return Walkers(
        camera,
        instant[kept],
        footage.tracklet[rows[kept]],
        feet[kept],
        stoutness,
        views.surface[kept],
        seeming[kept],
        np.full(kept.sum(), np.nan),
        np.full(kept.sum(), np.inf),
    )


def triangulated(cameras: Sequence[Walkers]) -> list[Walkers]:
    """With the sizes of those whom another camera sees too."""
    sums = [np.zeros((2, len(each.instant))) for each in cameras]
    spans = [each.camera.position + np.multiply.outer(SIZES, each.middles) for each in cameras]
    least = np.array([span.min(axis=(0, 1), initial=np.inf) for span in spans])
    most = np.array([span.max(axis=(0, 1), initial=-np.inf) for span in spans])
    overlap = np.all(least[:, None] < most, axis=2)
    for pair in combinations(range(len(cameras)), 2):
        if overlap[pair] and overlap[pair[::-1]]:
            boxes, sizes, variances = _same_people(*(cameras[index] for index in pair))
            for index, own, size, variance in zip(pair, boxes, sizes, variances, strict=True):
                sums[index][:, own] += size / variance, 1 / variance
    found = []
    for each, (total, precision) in zip(cameras, sums, strict=True):
        variance = 1 / np.where(precision > 0, precision, np.nan)
        size_sd = np.nan_to_num(np.sqrt(variance), nan=np.inf)
        found.append(replace(each, size=total * variance, size_sd=size_sd))
    return found


def _same_people(first: Walkers, second: Walkers) -> tuple[Ints, Floats, Floats]:
    """(2, m) boxes of the two cameras, with their sizes and the variances of those.

    Rays cross by chance too, but not instant after instant and at one size.
    """
    start, end = (
        np.searchsorted(second.instant, first.instant, side) for side in ("left", "right")
    )
    own = np.repeat(np.arange(len(start)), end - start)
    boxes = np.array([own, np.arange(len(own)) + (end - np.cumsum(end - start))[own]])
    baseline = second.camera.position - first.camera.position
    sizes, variances, misfits = _crossings(
        first.middles[boxes[0]], second.middles[boxes[1]], baseline
    )
    size = sizes.mean(axis=0)
    met = (misfits < GATE) & (size > SIZES[0]) & (size < SIZES[1])
    if met.sum() < FEWEST_MEETINGS:
        return boxes[:, :0], sizes[:, :0], variances[:, :0]
    names = first.tracklet[boxes[0]] * 2**31 + second.tracklet[boxes[1]]
    couple = np.unique(names, return_inverse=True)[1]
    meetings, total, squares = (np.bincount(couple, met * size**power) for power in range(3))
    steady = squares * meetings <= (1 + DRIFT**2) * total**2
    steady &= meetings >= np.maximum(FEWEST_MEETINGS, LEAST_SHARE * np.bincount(couple))
    support = np.bincount(couple, met * (GATE - misfits))
    order = np.flatnonzero(met & steady[couple] & (variances.max(axis=0) < VAGUEST**2))
    order = order[np.argsort(-support[couple[order]], kind="stable")]
    firsts = [np.unique(side[order], return_index=True)[1] for side in boxes]
    best = order[np.intersect1d(firsts[0], firsts[1])]
    return boxes[:, best], sizes[:, best], variances[:, best]


def _crossings(first: Floats, second: Floats, baseline: Floats) -> tuple[Floats, Floats, Floats]:
    """The sizes (2, n), nearly equal, at which the vectors (n, 3) from two cameras nearly meet;
    their variances (2, n); and the chi-squared (n,) of what is left."""
    aa, bb, ab = dot(first, first), dot(second, second), dot(first, second)
    noise = GAP_M**2 + GAP_RADIANS**2 * (aa + bb)
    tie = noise / SIZE_GAP**2
    aa, bb, ab, pull, push = aa + tie, bb + tie, ab + tie, first @ baseline, second @ baseline
    determinant = aa * bb - ab**2
    sizes = np.array([bb * pull - ab * push, ab * pull - aa * push]) / determinant
    misfits = (baseline @ baseline - sizes[0] * pull + sizes[1] * push) / noise
    return sizes, np.array([bb, aa]) * noise / determinant, misfits

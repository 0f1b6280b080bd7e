"""How well one camera's boxes line up with another's, for each of many offsets of its clock.

Two views of one object give rays through their boxes' middles that meet, whatever its size. Places
are complex numbers x + iy in metres, where a ray passes the height of a person's middle.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.sync.clock import Sample

_MIDDLE_M, _MIDDLE_SPREAD_M = 0.85, 0.15
_PLACE_M, _MISS_M = 0.3, 0.05  # spreads of two views' places, and of the gap between their rays
_MOST_BIAS_M = 0.15  # of that gap, which is put down to the calibration
_LONGEST_INTERVAL_S = 1.6  # across which a path can be followed
_NOWHERE = 1e6


class Sightings(NamedTuple):
    """A camera's n boxes that have a place, in order of time."""

    position: Floats  # (3,) the camera's
    times: Floats  # (n,)
    places: np.ndarray  # (n,)
    boxes: Floats  # (n, 4)


class Witness(NamedTuple):
    """Another camera, to which a suspect's n boxes are put."""

    seen: Sightings
    frame_times: Floats  # (k,) also of the frames without boxes
    firsts: Ints  # (k + 1,) where each frame's boxes begin in `seen`
    in_view: Bools  # (n,)


def sightings(camera: Camera, samples: Sequence[Sample]) -> Sightings:
    parts = [np.asarray(sample.boxes, float).reshape(-1, 4) for sample in samples]
    boxes = np.concatenate(parts)
    times = np.repeat([float(sample.time) for sample in samples], [len(part) for part in parts])
    rays, position = (
        camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2),
        np.array(camera.position, float),
    )
    with np.errstate(all="ignore"):
        reach = (_MIDDLE_M - position[2]) / rays[:, 2]
    placed = (reach > 0) & (reach < 1000)
    across = (rays[placed, 0] + 1j * rays[placed, 1]) * reach[placed]
    return Sightings(position, times[placed], complex(*position[:2]) + across, boxes[placed])


def witness(camera: Camera, samples: Sequence[Sample], sees: Bools) -> Witness:
    seen, times = sightings(camera, samples), np.array([sample.time for sample in samples], float)
    return Witness(seen, times, np.searchsorted(seen.times, [*times, math.inf]), sees)


def in_view(camera: Camera, places: np.ndarray) -> Bools:
    return camera.sees(np.column_stack([places.real, places.imag, np.full(len(places), _MIDDLE_M)]))


@routine
def _disagreement(
    first: Floats, place: complex, second: Floats, other: complex, slack: float
) -> tuple[float, float]:
    """For cameras at `first` and `second`: the gap between their rays in metres, and how far the
    height at which they pass is from a likely one, in standard deviations."""
    slope = (place - complex(first[0], first[1])) / (_MIDDLE_M - first[2])
    other_slope = (other - complex(second[0], second[1])) / (_MIDDLE_M - second[2])
    parting = other_slope - slope  # how the two places part as the height is changed
    rate = math.sqrt(parting.real**2 + parting.imag**2) + 1e-9
    apart = (other - place) * (parting.conjugate() + 1e-9) / rate
    tilt = (slope * parting.conjugate()).imag / rate
    spread = math.sqrt((_PLACE_M + slack) ** 2 + (rate * _MIDDLE_SPREAD_M) ** 2)
    return apart.imag / math.sqrt(1 + tilt * tilt), apart.real / spread


@routine
def _nearest(own: Sightings, i: int, seen: Sightings, first: int, last: int, slack: float) -> int:
    """The box of a frame that best agrees with own box i, give or take `slack` metres; or -1."""
    nearest, least = -1, math.inf
    for box in range(first, last):
        gap, height = _disagreement(
            own.position, own.places[i], seen.position, seen.places[box], slack
        )
        cost = (gap / (2 * _MISS_M + slack)) ** 2 + height**2
        if cost < least:
            nearest, least = box, cost
    return nearest


@routine
def _followed(seen: Sightings, box: int, first: int, last: int) -> complex:
    """The place of the most similar box in another frame; its own if there is none like it."""
    boxes, place = seen.boxes, seen.places[box]
    least = 3 * max(boxes[box, 2] - boxes[box, 0], boxes[box, 3] - boxes[box, 1])
    for other in range(first, last):
        apart = 0.0
        for edge in range(4):
            apart += abs(boxes[other, edge] - boxes[box, edge])
        if apart < least:
            least, place = apart, seen.places[other]
    return place


@kernel
def partners(own: Sightings, witness: Witness, offsets: Floats) -> np.ndarray:
    """(m, n) where the witness had each object, if own stamps run ahead by each of m `offsets`.

    NaN where it cannot say. Paths are quadratic B-splines, since straight lines would average
    more noise between frames than at them, and so favour an offset of half a period.
    """
    seen, times, firsts = witness.seen, witness.frame_times, witness.firsts
    found = np.full((len(offsets), len(own.times)), complex(math.nan, math.nan))
    for i in range(len(own.times)):
        if not witness.in_view[i]:
            continue
        k, known, before, at, after = 0, -1, 0j, 0j, 0j
        for m in range(len(offsets)):
            time = own.times[i] - offsets[m]
            while k > 0 and 2 * time < times[k - 1] + times[k]:
                k -= 1
            while k < len(times) - 1 and 2 * time > times[k] + times[k + 1]:
                k += 1
            if not 0 < k < len(times) - 1:
                continue
            back, on = times[k] - times[k - 1], times[k + 1] - times[k]
            if max(back, on) > _LONGEST_INTERVAL_S:
                continue
            if k != known:
                known, before = k, complex(_NOWHERE, _NOWHERE)
                at = after = before
                nearest = _nearest(own, i, seen, firsts[k], firsts[k + 1], 0.4 * on)
                if nearest >= 0:
                    before = _followed(seen, nearest, firsts[k - 1], firsts[k])
                    after = _followed(seen, nearest, firsts[k + 1], firsts[k + 2])
                    at = seen.places[nearest]
            share = (time - times[k] + back / 2) / ((back + on) / 2)
            pull = (1 - share) ** 2 * (before - at) + share**2 * (after - at)
            found[m, i] = at + pull / 2
    return found


@kernel
def fits(own: Sightings, witness: Witness, found: np.ndarray) -> Floats:
    """(m, n) from 0 to 1, of the n boxes with the places that `partners` has found."""
    result, gaps = np.full(found.shape, math.nan), np.zeros(len(own.places))
    for m in range(len(found)):
        total, weights = 0.0, 1.0
        for i in range(len(gaps)):
            if not math.isnan(found[m, i].real):
                gaps[i], height = _disagreement(
                    own.position, own.places[i], witness.seen.position, found[m, i], 0.0
                )
                result[m, i] = math.exp(-0.5 * height * height)
                weight = result[m, i] * (abs(gaps[i]) < 2 * _MOST_BIAS_M)
                total, weights = total + weight * gaps[i], weights + weight
        bias = min(max(total / weights, -_MOST_BIAS_M), _MOST_BIAS_M)
        for i in range(len(gaps)):
            result[m, i] /= 1 + 0.5 * ((gaps[i] - bias) / _MISS_M) ** 2
    return result


@cache
def warm_up() -> None:
    """Load the kernels, compiling them if need be, so that no live frame has to wait."""
    none = Sightings(np.zeros(3), np.zeros(0), np.zeros(0, complex), np.zeros((0, 4)))
    other = Witness(none, np.zeros(0), np.zeros(1, int), np.zeros(0, bool))
    fits(none, other, partners(none, other, np.zeros(0)))

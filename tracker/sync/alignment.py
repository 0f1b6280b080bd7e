"""How well one camera's boxes line up with another's, for each of many offsets of its clock.

Two views of one object give rays through their boxes' middles that meet, whatever its size. Places
are complex numbers x + iy in metres, where a ray passes the height of a person's middle. Heights
are above the level on which most of the suspect's objects stand.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import median_low
from typing import NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.lens import to_pixel, to_ray
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import inlined, kernel
from floortrack.tracker.sync.clock import Sample

_MIDDLE_M, _MIDDLE_SPREAD_M = 0.85, 0.15
_PLACE_M, _MISS_M = 0.3, 0.05  # spreads of two views' places, and of the gap between their rays
_MOST_BIAS_M = 0.15  # of that gap, which is put down to the calibration
_LONGEST_INTERVAL_S = 1.6  # across which a path can be followed
_FARTHEST_M, _NOWHERE = 1000.0, 1e6
_NO_BOXES = np.zeros((0, 4))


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


def usual_level(camera: Camera, samples: Sequence[Sample], ground: Ground) -> float:
    """The height of the ground under most of the boxes."""
    if ground.flat:
        return 0.0
    left, _, right, bottom = _boxes(samples).T
    feet = camera.rays(np.column_stack([(left + right) / 2, bottom]))
    heights = ground.cast(camera.position, feet)[0][:, 2]
    return median_low(heights[np.isfinite(heights)].tolist() or [0.0])


def witness(camera: Camera, samples: Sequence[Sample], sees: Bools, level: float) -> Witness:
    times = np.array([sample.time for sample in samples], float)
    ends = np.array([*accumulate(len(sample.boxes) for sample in samples)])
    lens, rotation, position = _optics(camera, level)
    *columns, firsts = _place(lens, rotation, position, _boxes(samples), times, ends)
    return Witness(Sightings(position, *columns), times, firsts, sees)


def in_view(camera: Camera, places: np.ndarray, level: float) -> Bools:
    width, height = map(float, camera.resolution)
    return _in_view(*_optics(camera, level), width, height, places)


def _boxes(samples: Sequence[Sample]) -> Floats:
    parts = [sample.boxes for sample in samples if len(sample.boxes)]
    return np.ascontiguousarray(np.concatenate(parts or [_NO_BOXES]), float).reshape(-1, 4)


def _optics(camera: Camera, level: float) -> tuple[np.ndarray, Floats, Floats]:
    """Of one type for every camera, so that each kernel is compiled once."""
    rotation = np.array(camera.rotation, float, order="C")
    return camera.lens, rotation, np.subtract(camera.position, (0.0, 0.0, level))


@kernel
def _place(
    lens: np.ndarray, rotation: Floats, position: Floats, boxes: Floats, times: Floats, ends: Ints
) -> tuple[Floats, np.ndarray, Floats, Ints]:
    """The columns of `Sightings` and a Witness's `firsts`, for frames that end at these rows."""
    when, places = np.empty(len(boxes)), np.empty(len(boxes), np.complex128)
    placed, firsts, count = np.empty((len(boxes), 4)), np.zeros(len(times) + 1, np.int64), 0
    for k in range(len(times)):
        for box in boxes[ends[k - 1] if k else 0 : ends[k]]:
            ray = to_ray(lens[0], (box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
            x, y, z = _turned(rotation, ray)
            reach = (_MIDDLE_M - position[2]) / z
            if 0 < reach * math.sqrt(x * x + y * y + z * z) < _FARTHEST_M:
                when[count] = times[k]
                places[count] = complex(position[0] + reach * x, position[1] + reach * y)
                for edge in range(4):
                    placed[count, edge] = box[edge]
                count += 1
        firsts[k + 1] = count
    return when[:count], places[:count], placed[:count], firsts


@kernel
def _in_view(
    lens: np.ndarray,
    rotation: Floats,
    position: Floats,
    width: float,
    height: float,
    places: np.ndarray,
) -> Bools:
    seen = np.empty(len(places), np.bool_)
    for i, place in enumerate(places):
        ray = place.real - position[0], place.imag - position[1], _MIDDLE_M - position[2]
        u, v = to_pixel(lens[0], *_turned(rotation.T, ray))
        seen[i] = 0 <= u <= width and 0 <= v <= height
    return seen


@inlined
def _turned(rotation: Floats, ray: tuple[float, float, float]) -> tuple[float, float, float]:
    x, y, z = ray
    return (
        rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2] * z,
        rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2] * z,
        rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2] * z,
    )


@inlined
def _slope(position: Floats, place: complex) -> complex:
    """By how much the ray to a place moves across the floor for each metre that it rises."""
    rise = 1 / (_MIDDLE_M - position[2])
    return complex((place.real - position[0]) * rise, (place.imag - position[1]) * rise)


@inlined
def _disagreement(
    first: Floats, place: complex, second: Floats, other: complex, slack: float
) -> tuple[float, float]:
    """For cameras at `first` and `second`: the gap between their rays in metres, and the square of
    how far the height at which they pass is from a likely one, in standard deviations."""
    slope = _slope(first, place)
    # Times this, a vector is along and across the way that the places part as the height changes.
    parting = (_slope(second, other) - slope).conjugate() + 1e-9
    rate = parting.real**2 + parting.imag**2
    apart, tilt = (other - place) * parting, (slope * parting).imag
    variance = (_PLACE_M + slack) ** 2 + rate * _MIDDLE_SPREAD_M**2
    return apart.imag / math.sqrt(rate + tilt * tilt), apart.real**2 / (rate * variance)


@inlined
def _nearest(own: Sightings, i: int, seen: Sightings, first: int, last: int, slack: float) -> int:
    """The box of a frame that best agrees with own box i, give or take `slack` metres; or -1."""
    nearest, least = -1, math.inf
    for box in range(first, last):
        gap, height = _disagreement(
            own.position, own.places[i], seen.position, seen.places[box], slack
        )
        cost = (gap / (2 * _MISS_M + slack)) ** 2 + height
        if cost < least:
            nearest, least = box, cost
    return nearest


@inlined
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
                result[m, i] = math.exp(-0.5 * height)
                weight = result[m, i] * (abs(gaps[i]) < 2 * _MOST_BIAS_M)
                total, weights = total + weight * gaps[i], weights + weight
        bias = min(max(total / weights, -_MOST_BIAS_M), _MOST_BIAS_M)
        for i in range(len(gaps)):
            result[m, i] /= 1 + 0.5 * ((gaps[i] - bias) / _MISS_M) ** 2
    return result


@cache
def warm_up() -> None:
    """Load the kernels, compiling them if need be, so that no live frame has to wait."""
    camera = Camera("", (2, 2), np.eye(3), np.eye(3), np.zeros(3))
    sees = in_view(camera, np.zeros(0, complex), 0.0)
    other = witness(camera, [Sample(0.0, 0.0, _NO_BOXES, "")], sees, 0.0)
    fits(other.seen, other, partners(other.seen, other, np.zeros(0)))

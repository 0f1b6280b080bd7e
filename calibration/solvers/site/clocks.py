"""From the offsets that were fitted to those that are worth writing down."""

from collections.abc import Mapping, Sequence

import numpy as np

from floortrack.calibration.solvers.site.footage import nearest
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.common.arrays import Floats

PRECISION_S = 0.025  # of a fitted offset
ALIKE_S = 0.002  # within which stamps, in whole milliseconds, are the same
MOST_OF_A_FRAME = 0.75


def settled_offsets(
    subjects: Sequence[Subject], fitted: Mapping[int, float]
) -> tuple[dict[int, float], float]:
    """The cameras' offsets from the scene's time, and that time's own among the `fitted` ones.

    The scene's time is that of the cameras of known pose, or else that which most cameras keep.
    """
    given = [index for index in fitted if subjects[index].known == "pose"]
    keeper = max(given, key=lambda i: len(subjects[i].shutter)) if given else _timekeeper(fitted)
    zero = 0.0 if given else fitted[keeper]
    beat = subjects[keeper].shutter - (fitted[keeper] - zero)
    return {
        index: offset if index in given else _in_step(subjects[index].shutter, offset - zero, beat)
        for index, offset in fitted.items()
    }, zero


def _timekeeper(fitted: Mapping[int, float]) -> int:
    """The middle one of the largest set of clocks that agree; of equal sets, the least changed."""
    offsets = np.array(list(fitted.values()))
    near = np.abs(offsets[:, None] - offsets) < 10 * PRECISION_S
    largest = near[np.lexsort((np.abs(offsets), -near.sum(axis=1)))[0]]
    return list(fitted)[np.argmin(np.abs(offsets - np.median(offsets[largest])))]


def _in_step(stamps: Floats, offset: float, beat: Floats) -> float:
    """An offset that all but makes the stamps fall on the scene's `beat` is taken to do so.

    Stamps that fall on it already say that the frames belong together, and are overruled only by
    most of a frame. The tracker then goes on fusing whole sets of frames.
    """
    if len(stamps) < 2 or len(beat) < 2:
        return round(offset, 3)
    period, tolerance = float(np.median(np.diff(stamps))), PRECISION_S
    if abs(_off_beat(stamps, beat)) < ALIKE_S:
        tolerance = max(tolerance, (1 - MOST_OF_A_FRAME) * period)
        if abs(offset) < MOST_OF_A_FRAME * period:
            return 0.0
    if abs(offset) < PRECISION_S:
        return 0.0
    rest = _off_beat(stamps - offset, beat)
    return round(offset + rest if abs(rest) <= tolerance else offset, 3)


def _off_beat(stamps: Floats, beat: Floats) -> float:
    """Seconds by which the stamps steadily follow the beat; infinite if they do not keep it."""
    stamps = stamps[(stamps >= beat[0]) & (stamps <= beat[-1])]
    if not len(stamps):
        return np.inf
    low, middle, high = np.quantile(stamps - beat[nearest(beat, stamps)], [0.25, 0.5, 0.75])
    return float(middle) if high - low < ALIKE_S else np.inf

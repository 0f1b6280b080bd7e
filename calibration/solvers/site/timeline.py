"""The stretch of the footage that is used, and the instants at which cameras are compared."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from floortrack.calibration.solvers.site.footage import Footage, nearest
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.common.arrays import Floats

INTERVAL_S = 0.5
BOXES_PER_CAMERA, MOST_INSTANTS = 3000, 2400
LONGEST_OFFSET_S = 60.0  # that is searched for, beyond a clock that is plainly elsewhere


def rough_offsets(subjects: Sequence[Subject]) -> Floats:
    """A camera's stated offset; or, if its footage then lies apart from the rest, the offset that
    makes it simultaneous, as when one clock is in another time zone or was never set."""
    offsets = np.array([subject.camera.clock_offset for subject in subjects])
    filmed = [index for index, subject in enumerate(subjects) if len(subject.footage.time)]
    spans = {index: subjects[index].footage.time[[0, -1]] - offsets[index] for index in filmed}

    def meet(first: int, second: int) -> bool:
        return bool(max(spans[first][0], spans[second][0]) < min(spans[first][1], spans[second][1]))

    given = [index for index in filmed if subjects[index].known == "pose"]
    settled = [max(given or filmed, key=lambda i: sum(meet(i, other) for other in filmed))]
    for index in sorted(filmed, key=lambda i: abs(spans[i].mean() - spans[settled[0]].mean())):
        starts, ends = np.array([spans[other] for other in settled]).T
        gap = max(spans[index][0] - ends.max(), starts.min() - spans[index][1])
        if gap > 0 and index not in given:
            change = round(spans[index].mean() - spans[settled[0]].mean())
            offsets[index] += change
            spans[index] = spans[index] - change
        settled.append(index)
    return offsets


def on_one_clock(subject: Subject, offset: float) -> Subject:
    """With `offset` taken off its stamps, so that what is left to find is small."""
    footage = replace(subject.footage, time=subject.footage.time - offset)
    return replace(subject, camera=replace(subject.camera, clock_offset=0.0), footage=footage)


def choose_instants(every: Sequence[Footage], wanted: Collection[int]) -> Floats:
    """Those of the stretch in which the `wanted` cameras see most walking, within a budget."""
    footages = [footage for footage in every if len(footage.stamps) > 1]
    start = min(footage.time[0] for footage in footages)
    interval = max(INTERVAL_S, min(np.median(np.diff(f.stamps)) for f in footages))
    slots = np.unique(np.concatenate([np.round((f.stamps - start) / interval) for f in footages]))
    instants = start + slots * interval
    # Where the cameras fire together, nothing need be interpolated.
    lags = np.array([f.stamps[nearest(f.stamps, instants)] - instants for f in footages])
    lags = np.ma.masked_outside(lags, -0.49 * interval, 0.49 * interval)
    instants += np.ma.median(lags, axis=0).filled(0)

    boxes, walking = np.zeros((2, len(instants)))
    for footage in footages:
        boxes += np.bincount(footage.near(instants)[1], minlength=len(instants)) / len(footages)
    for footage in (every[index] for index in wanted):
        rows, instant = footage.near(instants)
        walkers = np.bincount(instant, footage.walker[rows], len(instants))
        walking += np.sqrt(walkers)  # a quiet camera's few count for more
    spent, gained = np.r_[0, np.cumsum(boxes)], np.r_[0, np.cumsum(walking)]
    ends = np.searchsorted(spent, spent + BOXES_PER_CAMERA, "right") - 1
    ends = np.minimum(ends, np.arange(len(ends)) + MOST_INSTANTS)
    first = int(np.argmax(gained[ends] - gained))
    return instants[first : max(ends[first], first + 2)]


def trimmed(subject: Subject, instants: Floats) -> Subject:
    time = subject.footage.time
    margin = min(LONGEST_OFFSET_S, np.ptp(instants) / 4)
    kept = (time > instants[0] - margin) & (time < instants[-1] + margin)
    return replace(subject, footage=subject.footage.where(kept))

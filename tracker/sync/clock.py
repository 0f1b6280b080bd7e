"""What one camera's timestamps have shown so far."""

import math
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame

MAX_DELAY_S = 1.5  # a frame further behind the scene is of no more use
MAX_LEAD_S = 0.25  # nothing arrives early, so a stamp that leaps further ahead is in doubt
MAX_WAIT_S = 10.0  # the longest that a quick camera's frames wait for the rest
SAME_TIME_S = 1e-5

_SAMPLE_S = 0.19  # between the frames that are kept as evidence
_HISTORY = 75  # of them: they span the longest wait and a few seconds more
_RECENT_S = 150.0  # for which, at least, a frame is recognised if it is sent again


class Sample(msgspec.Struct, frozen=True, gc=False):
    time: float  # steady, if the camera's shift stands
    now: float  # the scene's steady time when it arrived
    boxes: Floats
    categories: str | Sequence[str]


class Held(NamedTuple):
    """A frame whose stamp has broken with those before it."""

    time: float
    now: float
    arrival: int
    frame: Frame


class Clock:
    """Times are steady: the camera's own stamps less `stated_offset` and `shift`."""

    def __init__(self, stated_offset: float) -> None:
        self.stated_offset = stated_offset
        self.frames = 0  # tracked
        self.held: deque[Held] = deque()  # advancing
        self.restart()

    def restart(self) -> None:
        self.shift = self.lag = 0.0
        self.period = 0.0  # not yet known
        self.max_lead = self.max_delay = MAX_DELAY_S
        self.tracked = -math.inf  # the time of the last frame that was let through
        self.heard = -math.inf  # when it last sent one, by `Pace.elapsed`
        self.punctual = False  # it has been on time, so falling behind is the link's doing
        self.sparse = False  # its source may leave out empty frames
        self.resting = False  # and seems to be doing so, so that no next frame is due
        self.rest = 0.0  # seconds between its last two frames, if it rested throughout
        self._intervals: deque[float] = deque(maxlen=5)
        self.newest: Sample | None = None
        self.previous: Sample | None = None
        self.history: deque[Sample] = deque(maxlen=_HISTORY)
        self.begin_run(math.inf)

    def begin_run(self, now: float) -> None:
        """Its stamps from here on have nothing to do with those before."""
        self.since = now  # infinite until it is first heard
        self.last = -math.inf
        self.grace = 0.0  # the lag that correcting it has made, as in a file sorted by stamp
        self.doubted: float | None = None  # since when its shift has awaited its boxes' word
        self.slip = 0.0  # by which its stamps lately left their pace, as its arrival did not
        self._first: tuple[float, int] | None = None  # as it was stamped, and its fingerprint
        self._stamps, self._prints = array("d"), array("q")  # the same, of the recent frames

    def advance(self, time: float, now: float, frame: Frame) -> None:
        rested = self.resting and 0 < 1.5 * self.period < time - self.last < math.inf
        self.rest = time - self.last if rested else 0.0
        if not self._first:
            self._first = (frame.time, _fingerprint(frame))
        elif not rested:
            self._learn_period(time - self.last)
        self.sparse = frame.moving_only or frame.skips_empty
        self.resting = (
            self.sparse
            and not len(frame.boxes)
            and (rested or not self.newest or len(self.newest.boxes) > 0)
        )
        self._stamps.append(frame.time)
        self._prints.append(_fingerprint(frame))
        if self._stamps[len(self._stamps) // 2] < frame.time - _RECENT_S:
            del self._stamps[: len(self._stamps) // 2], self._prints[: len(self._prints) // 2]
        self.last, self.previous = time, self.newest
        self.newest = Sample(time, now, frame.boxes, frame.categories)
        sampled = self.history[-1].time if self.history else -math.inf
        if time < sampled:
            self.history.clear()
        if not sampled <= time < sampled + _SAMPLE_S:
            self.history.append(self.newest)

    def _learn_period(self, interval: float) -> None:
        """A mean of the ordinary intervals; a median sees past skipped frames and new rates."""
        self._intervals.append(interval)
        if 0.75 * self.period < interval < 1.25 * self.period:
            self.period += 0.1 * (interval - self.period)
        else:
            self.period = median_low(self._intervals)
            self.max_lead = max(MAX_LEAD_S, 2.25 * self.period)
            self.max_delay = max(MAX_DELAY_S, 2.25 * self.period)

    @property
    def regular(self) -> bool:
        """Whether its last frames have come at one pace, so that the next stamp can be foreseen."""
        intervals = self._intervals
        return len(intervals) > 1 and max(intervals) - min(intervals) < self.period / 4

    @property
    def joining(self) -> bool:
        """Whether it is in doubt before any of its frames has been tracked."""
        return self.doubted is not None and self.tracked == -math.inf

    def doubt(self, since: float) -> None:
        self.doubted = since
        self.history.clear()  # or its earlier boxes would vouch for it

    def reshift(self, shift: float) -> None:
        """Its stamps, those so far too, turn out to need this shift."""
        back, self.shift = shift - self.shift, shift
        self.last, self.lag = self.last - back, self.lag + back
        self.history = deque((replace(s, time=s.time - back) for s in self.history), _HISTORY)
        self.newest = self.newest and replace(self.newest, time=self.last)

    def starts_again(self, frame: Frame) -> bool:
        """Whether this is the very frame that the run began with."""
        return (frame.time, _fingerprint(frame)) == self._first

    def has_sent(self, frame: Frame) -> bool:
        at = bisect_left(self._stamps, frame.time)
        return frame.time in self._stamps[at : at + 1] and self._prints[at] == _fingerprint(frame)

    def skipped(self, frame: Frame) -> bool:
        """Whether a frame is missing at its time, between two that have come."""
        after = bisect_left(self._stamps, frame.time)
        gaps = [abs(stamp - frame.time) for stamp in self._stamps[max(after - 1, 0) : after + 1]]
        return len(gaps) == 2 and min(gaps) > 0.6 * self.period


def keeps_pace(run: Sequence[Sample | Held], seconds: float, stride: float) -> bool:
    """Whether the frames of the last `seconds` have advanced just as the scene has, by `stride`."""
    last = run[-1]
    first = next((one for one in reversed(run) if one.now <= last.now - seconds), None)
    if first is None:
        return False
    return abs((last.time - first.time) - (last.now - first.now)) <= MAX_LEAD_S + stride


def _fingerprint(frame: Frame) -> int:
    return hash(np.asarray(frame.boxes if frame.cuboids is None else frame.cuboids).tobytes())

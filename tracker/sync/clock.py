"""What one camera's timestamps have shown so far."""

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

from floortrack.tracker.frame import Frame

# A camera further than this from the others is taken to have a wrong clock, not a slow link.
MAX_DELAY_S = 1.5
# Nothing can arrive early, so far less is tolerated ahead of the scene than behind it.
MAX_LEAD_S = 0.25
SAME_TIME_S = 1e-5


class Held(NamedTuple):
    """A frame whose time is in doubt."""

    arrival: int
    time: float  # in scene time, if the camera's offset still stands
    now: float  # the scene's time when it arrived
    frame: Frame


class Clock:
    """Times are in scene time: the camera's own stamps less both offsets."""

    def __init__(self, stated_offset: float) -> None:
        self.stated_offset = stated_offset
        self.learned_offset = 0.0
        self.frames = 0
        self.lag = 0.0
        self.held: deque[Held] = deque()  # advancing
        self.restart()

    def restart(self) -> None:
        self.first = self.last = -math.inf
        self.period = 0.0  # not yet known
        self.max_lead = self.max_delay = MAX_DELAY_S
        self._recent: deque[float] = deque(maxlen=64)
        self._intervals: deque[float] = deque(maxlen=5)

    def advance(self, time: float) -> None:
        if self._recent:
            self._learn_period(time - self.last)
        else:
            self.first = time
        self._recent.append(time)
        self.last = time
        self.frames += 1

    def _learn_period(self, interval: float) -> None:
        """A mean of the ordinary intervals; a median sees past skipped frames and new rates."""
        self._intervals.append(interval)
        if 0.75 * self.period < interval < 1.25 * self.period:
            self.period += 0.1 * (interval - self.period)
        else:
            self.period = median_low(self._intervals)
            self.max_lead = max(MAX_LEAD_S, 2.25 * self.period)
            self.max_delay = max(MAX_DELAY_S, 2.25 * self.period)

    def put_back(self, seconds: float) -> None:
        """Its stamps turn out to run this much further ahead."""
        self.learned_offset += seconds
        self.first, self.last = self.first - seconds, self.last - seconds
        self._recent = deque((time - seconds for time in self._recent), self._recent.maxlen)

    def has_sent(self, time: float) -> bool:
        times = [*self._recent, *(held.time for held in self.held)]
        return any(abs(time - sent) <= SAME_TIME_S for sent in times)

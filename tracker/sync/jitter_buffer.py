"""Keeps the scene to the pace of most of its cameras."""

import heapq
import math
from collections.abc import Collection, Iterable
from itertools import count
from statistics import median_low

from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import SAME_TIME_S, Clock
from floortrack.tracker.sync.evidence import live_clocks

_LEAST_DELAY_S = 0.1  # under this, late frames cost less than waiting would
_REVIEW_S = 0.25


class JitterBuffer:
    """Delays the frames of a minority that is ahead, which would make all the others late.

    With no such minority, frames pass straight through.
    """

    def __init__(self) -> None:
        self._delay = 0.0
        self._newest = self._reviewed = -math.inf
        self._waiting: list[tuple[float, int, Frame]] = []  # a heap
        self._arrivals = count()

    def push(self, frame: Frame, clocks: Iterable[Clock]) -> list[Frame]:
        """The frames whose turn has come."""
        if frame.time > self._newest:
            self._newest = frame.time
            if frame.time >= self._reviewed + _REVIEW_S:
                self._review(clocks)
        if not self._delay and not self._waiting:
            return [frame]
        heapq.heappush(self._waiting, (frame.time, next(self._arrivals), frame))
        return self._release(self._newest - self._delay + SAME_TIME_S)

    def flush(self) -> list[Frame]:
        return self._release(math.inf)

    def keep(self, cameras: Collection[str]) -> None:
        """Forget every camera but these."""
        self._waiting = sorted(entry for entry in self._waiting if entry[2].camera in cameras)

    def _review(self, clocks: Iterable[Clock]) -> None:
        """A camera's lag dates from its last frame, so a leap since then is allowed for."""
        lag = median_low(
            max(clock.lag, self._newest - clock.last - 1.5 * clock.period)
            for clock in live_clocks(clocks, self._newest)
        )
        self._delay, self._reviewed = (lag if lag > _LEAST_DELAY_S else 0.0), self._newest

    def _release(self, until: float) -> list[Frame]:
        frames = []
        while self._waiting and self._waiting[0][0] <= until:
            frames.append(heapq.heappop(self._waiting)[2])
        return frames

"""Keeps the scene to the pace of most of its cameras."""

import heapq
import math
from collections.abc import Mapping
from itertools import count
from statistics import median_high, median_low

from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import MAX_WAIT_S, SAME_TIME_S, Clock

_SLACK_S = 0.1  # under this, late frames cost less than waiting would
_STALL_S = 0.75  # of silence, after which a camera no longer holds the others up
_PROBATION_S = 4.0  # for which a newcomer that is too late cannot hold the scene up


class Pace:
    """A frame passes once half the live cameras have nothing more to send before it.

    So a minority that is ahead waits, and one that is behind is late. Times are steady.
    """

    def __init__(self, clocks: Mapping[str, Clock], faults: Faults) -> None:
        self.now = -math.inf  # the newest time let through
        self.stride = 0.0  # by which it last advanced
        self.elapsed = 0.0  # a time of arrival, told by counting frames, whatever their stamps
        self._tick = 0.0  # the interval of the frames that last advanced it
        self._clocks, self._faults = clocks, faults
        self._frontier = self._reviewed = -math.inf
        self._waiting: list[tuple[float, int, Frame]] = []  # a heap
        self._arrivals = count()

    def push(self, clock: Clock, frame: Frame) -> list[Frame]:
        """The frames whose turn has come. `clock` has been advanced to `frame`."""
        time, was_early = frame.time, clock.lag < 0
        if time > self.now and (due := clock.heard + (clock.rest or clock.period)) > self.elapsed:
            self.elapsed, self._tick = due, due - clock.heard
        clock.heard, clock.lag = self.elapsed, self.now - time
        if time > self._frontier and not (was_early and self.elapsed == self._reviewed):
            self._frontier, self._reviewed = self._reach(time) + _SLACK_S, self.elapsed
        if time > self.now:
            if time > self._frontier:
                self._hold(clock, frame)
                return []
            self.now, self.stride, clock.lag = time, time - self.now, 0.0
        if clock.lag > clock.max_delay:
            detail = f"its frames are {clock.lag:.1f} s behind the other cameras'"
            self._faults.add(Fault.TOO_LATE, frame.camera, detail)
            return []
        clock.punctual = True
        if not self._waiting:
            return [frame]
        return [*self.release(self.now), frame]

    def release(self, until: float) -> list[Frame]:
        frames = []
        while self._waiting and self._waiting[0][0] <= until + SAME_TIME_S:
            frames.append(heapq.heappop(self._waiting)[2])
        return [*filter(self._is_believed, frames)]

    def withdraw(self, camera: str) -> list[Frame]:
        """Take back a camera's waiting frames, whose times no longer stand."""
        frames = [frame for _, _, frame in sorted(self._waiting) if frame.camera == camera]
        self._waiting = sorted(entry for entry in self._waiting if entry[2].camera != camera)
        self._frontier = self._reviewed = -math.inf
        return frames

    def live(self, seconds: float = _STALL_S) -> list[Clock]:
        """The cameras that have been heard so recently, or within their last two periods.

        A slow camera that leads can time their silence no finer than by its own period.
        """
        seconds = max(seconds, self._tick)
        return [
            clock
            for clock in self._clocks.values()
            if (silence := self.elapsed - clock.heard) <= seconds or silence <= clock.max_lead
        ]

    def pacemakers(self) -> list[Clock]:
        oldest = self.now - MAX_WAIT_S
        clocks = [c for c in self.live() if c.punctual or not self.on_probation(c)]
        clocks = [c for c in clocks if c.doubted is None and not (c.held or c.resting)]
        return [c for c in clocks if c.last + c.period > oldest]

    def on_probation(self, clock: Clock) -> bool:
        """Of a camera that was never on time: its boxes may yet show that the scene is ahead."""
        behind = clock.max_delay < clock.lag < MAX_WAIT_S
        return behind and self.now - clock.since < max(_PROBATION_S, 3 * clock.max_lead)

    def usual_lag(self) -> float:
        return median_low([clock.lag for clock in self.pacemakers()] or [0.0])

    def _reach(self, otherwise: float) -> float:
        clocks = self.pacemakers()
        most = median_high([clock.last + clock.period for clock in clocks] or [otherwise])
        graced = [max(c.last + c.period, most - c.grace) for c in clocks if c.grace]
        return min(most, *graced) if graced else most

    def _hold(self, clock: Clock, frame: Frame) -> None:
        if frame.time <= max(self._frontier, self.now) + MAX_WAIT_S:
            heapq.heappush(self._waiting, (frame.time, next(self._arrivals), frame))
        else:
            clock.punctual = False
            self._drop_early(frame)

    def _is_believed(self, frame: Frame) -> bool:
        """A camera that has always been far ahead is believed once its boxes bear it out."""
        clock = self._clocks[frame.camera]
        if not (believed := clock.punctual or clock.lag >= -clock.max_delay):
            self._drop_early(frame)
        return believed

    def _drop_early(self, frame: Frame) -> None:
        lead = -self._clocks[frame.camera].lag
        detail = f"its frames are {lead:.1f} s ahead of the other cameras'"
        self._faults.add(Fault.TIME_JUMP, frame.camera, detail)

"""Gathers frames into steps: one for each period of the fastest camera."""

import heapq
import math
from collections.abc import Collection

from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import SAME_TIME_S

LONGEST_PERIOD_S = 1.0  # also stands for a period that is not known yet

# All in periods.
_WIDEST_GAP = 0.6  # between two frames of a step: so steps line up with near-synchronous shutters
_LONGEST_STEP = 1.1
_SLOWER = 1.5  # a camera with a longer period than this misses some steps
PATIENCE = 2.5  # how long an overdue camera is still waited for


class Stepper:
    """A step closes when the cameras that are due have reported, or a later frame shows they won't.

    A frame from before the last step's end is not waited for, and rides along with the next step.
    No batch holds two frames of one camera. Each frame costs O(log cameras).
    """

    def __init__(self, cameras: Collection[str], faults: Faults) -> None:
        self.period = LONGEST_PERIOD_S
        self._faults = faults
        self._open: dict[str, Frame] = {}
        self._late: dict[str, Frame] = {}
        self._start = self._newest = self._closed = -math.inf
        self._periods: dict[str, float] = {}  # of the cameras that are keeping up
        self._awaited = dict.fromkeys(cameras, math.inf)  # and when each is due
        self._slow: list[tuple[float, str]] = []  # a heap of cameras that are due later
        self._slow_due: dict[str, float] = {}  # the entries of the heap that still stand

    @property
    def waiting(self) -> bool:
        return bool(self._open)

    def push(self, frame: Frame, period: float) -> list[list[Frame]]:
        """The batches that `frame` completes. `period` is its camera's, or 0 if none is known."""
        camera, time = frame.camera, frame.time
        batches = [self._take_late()] if camera in self._late else []
        if self._open and (camera in self._open or self._is_past_the_step(time)):
            batches += self.close()
        self._awaited.pop(camera, None)
        self._slow_due.pop(camera, None)
        if time <= self._closed + SAME_TIME_S:
            self._add_late(frame, period)
        else:
            self._add(frame, period)
        if self._open and not self._awaited:
            batches += self.close()
        return batches

    def close(self) -> list[list[Frame]]:
        """End the open step, whoever is missing."""
        if not self._open:
            return []
        first = self._closed == -math.inf
        if self._awaited:
            overdue = self._newest - PATIENCE * self.period
            self._awaited = {c: due for c, due in self._awaited.items() if overdue < due < math.inf}
        if not self._awaited:  # otherwise the fastest camera may be among those missing
            known = [*filter(None, self._periods.values())]
            self.period = min(LONGEST_PERIOD_S, *known) if known else self.period
        for camera, frame in self._open.items():
            if camera in self._periods and (self._periods[camera] or first):
                self._expect(frame, self._periods[camera])
        batch = [*self._late.values(), *self._open.values()]
        self._open, self._late, self._periods, self._closed = {}, {}, {}, self._newest
        return [batch]

    def flush(self) -> list[list[Frame]]:
        return self.close() or ([self._take_late()] if self._late else [])

    def keep(self, cameras: Collection[str]) -> None:
        """Forget every camera but these."""
        for table in (self._open, self._late, self._awaited, self._slow_due):
            for camera in table.keys() - cameras:
                del table[camera]

    def _is_past_the_step(self, time: float) -> bool:
        if self._closed == -math.inf and len(self._open) > 1 and self._start == self._newest:
            return time > self._newest + SAME_TIME_S  # no period yet, but the shutters are in step
        return (
            time - self._newest > _WIDEST_GAP * self.period
            or time - self._start > _LONGEST_STEP * self.period
        )

    def _add(self, frame: Frame, period: float) -> None:
        if 0 < period < self.period:
            self.period = period
        if not self._open:
            self._start = frame.time
            self._await_slow()
        self._open[frame.camera] = frame
        if frame.time > self._newest:
            self._newest = frame.time
        if self._keeps_up(frame):
            self._periods[frame.camera] = period

    def _add_late(self, frame: Frame, period: float) -> None:
        self._late[frame.camera] = frame
        if self._keeps_up(frame) and period:
            self._expect(frame, period)
        self._faults.add(Fault.LATE, frame.camera, f"{self._newest - frame.time:.3f} s late")

    def _keeps_up(self, frame: Frame) -> bool:
        """Whether waiting for its camera would delay a step by less than a period."""
        return self._newest - frame.time < 0.95 * self.period

    def _expect(self, frame: Frame, period: float) -> None:
        due = frame.time + period
        if period < _SLOWER * self.period:
            self._awaited[frame.camera] = due
        else:
            self._slow_due[frame.camera] = due
            heapq.heappush(self._slow, (due, frame.camera))

    def _await_slow(self) -> None:
        while self._slow and self._slow[0][0] < self._start + self.period / 2:
            due, camera = heapq.heappop(self._slow)
            if self._slow_due.get(camera) == due:
                self._awaited[camera] = self._slow_due.pop(camera)

    def _take_late(self) -> list[Frame]:
        late, self._late = list(self._late.values()), {}
        return late

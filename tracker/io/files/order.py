"""How a file's messages are ordered, as far as their cameras and stamps show.

A file in order of arrival is taken as it is, since its clocks may have been wrong. Sorting it would
lose what the order says of them.
"""

import math
from collections import deque
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

_BREAK_S = 1.5  # or 2.25 periods: stamps further apart belong to different runs
_TURN_S = 0.75  # or 2.25 periods: the longest that a camera is left out of a live stream
_MOST_RUNS = 1000  # remembered of each camera


class Order(Enum):
    ARRIVAL = "in order of arrival"
    GROUPED = "grouped by camera"
    UNSORTED = "newest first, or otherwise out of order"


class _Run(NamedTuple):
    first: float
    last: float
    number: int


class _Camera:
    def __init__(self, time: float, line: int) -> None:
        self.start, self.first_line, self.last_line = time, line, line
        self.first = self.last = time  # of its latest run
        self.period = 0.0
        self.lines = self.backwards = 0
        self.runs: deque[_Run] = deque(maxlen=_MOST_RUNS)
        # Its lines that are behind the leading camera's: those of the latest turn, those that came
        # while the leader was left out, and those that came side by side with the leader's.
        self.turn, self.turn_began, self.turn_limit, self.turn_lines = -1, time, 0.0, 0
        self.turn_span = self.turn_lag = 0.0
        self.apart = self.alongside = 0

    def add(self, time: float) -> None:
        interval = time - self.last
        self.lines, self.backwards = self.lines + 1, self.backwards + (interval < 0)
        if self.period and _BREAK_S < abs(interval) > 2.25 * self.period:
            self.runs.append(_Run(self.first, self.last, self.lines))
            self.first = time
        if interval > 0:
            longest = 1.2 * self.period
            self.period = longest if 0 < longest < interval else interval
        self.last = time

    def end_turn(self) -> None:
        if self.turn_span > self.turn_limit:
            self.apart += self.turn_lines
        elif self.turn_lag > 2 * self.turn_limit:
            self.alongside += self.turn_lines
        self.turn_lines, self.turn_span = 0, 0.0

    def comes_before(self, other: "_Camera") -> bool:
        """All its lines precede the other's, which begin during its first run."""
        end = self.runs[0].last if self.runs else self.last
        return (
            self.last_line < other.first_line
            and self.start - _BREAK_S < other.start < end - _BREAK_S
        )

    def in_shuffled_blocks(self) -> bool:
        """Its runs fit end to end in another order, which those of a clock that steps do not."""
        runs = sorted([*self.runs, _Run(self.first, self.last, self.lines + 1)])
        reach = max(_BREAK_S, 2.25 * self.period)
        seams = [(b.first - a.last, a.number > b.number) for a, b in pairwise(runs)]
        swapped = sum(0 < gap <= reach and later for gap, later in seams)
        return swapped > sum(gap <= 0 for gap, _ in seams)


class OrderSurvey:
    """Takes each message's camera and stamp, in the file's order. Its memory is bounded."""

    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._leader: _Camera | None = None  # whose latest stamp is the newest
        self._turn = 0  # counts the leader's lines
        self._lines = 0

    def add(self, uid: str, time: float) -> None:
        self._lines += 1
        if (camera := self._cameras.get(uid)) is None:
            camera = self._cameras[uid] = _Camera(time, self._lines)
        camera.add(time)
        camera.last_line = self._lines
        leader = self._leader
        if leader is None or time >= leader.last:
            self._leader, self._turn = camera, self._turn + 1
            return
        if camera.turn != self._turn:
            camera.end_turn()
            camera.turn, camera.turn_began, camera.turn_lag = self._turn, time, leader.last - time
            camera.turn_limit = max(_TURN_S, 2.25 * leader.period if leader.period else math.inf)
        camera.turn_lines += 1
        camera.turn_span = max(camera.turn_span, time - camera.turn_began)  # its clock may go back

    def order(self) -> Order:
        cameras = list(self._cameras.values())
        for camera in cameras:
            camera.end_turn()
        if any(camera.backwards > max(camera.lines / 4, 2) for camera in cameras):
            return Order.UNSORTED
        if 2 * sum(camera.in_shuffled_blocks() for camera in cameras) > len(cameras):
            return Order.UNSORTED
        live = 10 * sum(c.alongside for c in cameras) > sum(c.apart for c in cameras)
        grouped = any(2 * c.apart > c.lines or cameras[0].comes_before(c) for c in cameras)
        return Order.GROUPED if grouped and not live else Order.ARRIVAL

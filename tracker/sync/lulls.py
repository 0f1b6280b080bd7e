"""Stands in for the empty frames that some sources leave out. Times are the engine's."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import MAX_DELAY_S, Clock
from floortrack.tracker.sync.steps import LONGEST_PERIOD_S, PATIENCE

_MISSED_BEATS = 3
_NO_BOXES = np.zeros((0, 4))


@dataclass(slots=True)
class _Source:
    last: float = -math.inf  # the time of its newest frame
    heard: float = -math.inf  # and of the step that had it
    spoken_for: float = -math.inf  # that of its last frame, real or not
    moving_only: bool = False
    empty_since: float = math.inf
    interval: float = 0.0  # between its last two frames, if both were empty
    heartbeat: float = math.inf  # at which it has been seen to send empty frames

    def add(self, frame: Frame, now: float) -> None:
        interval = frame.time - self.last if self.empty_since < math.inf else 0.0
        if len(frame.boxes):
            self.empty_since, interval = math.inf, 0.0
        else:
            self.empty_since = min(self.empty_since, frame.time)
        regular = interval > 0 and 0.75 * self.interval < interval < 1.25 * self.interval
        if regular and frame.time - self.empty_since > MAX_DELAY_S:
            self.heartbeat = interval
        self.last, self.heard, self.spoken_for, self.interval = frame.time, now, now, interval
        self.moving_only = frame.moving_only


class Lulls:
    """Such a source's silence means that it sees nothing, until it misses its heartbeat."""

    def __init__(self, clocks: Mapping[str, Clock]) -> None:
        self._clocks = clocks
        self._sources: dict[str, _Source] = {}

    def __bool__(self) -> bool:
        return bool(self._sources)

    def keep(self, cameras: Collection[str]) -> None:
        self._sources = {uid: one for uid, one in self._sources.items() if uid in cameras}

    def note(self, frames: list[Frame], now: float) -> None:
        """The frames of a step."""
        for frame in frames:
            if frame.moving_only or frame.skips_empty:
                self._sources.setdefault(frame.camera, _Source()).add(frame, now)
            elif self._sources:
                self._sources.pop(frame.camera, None)

    def longest(self, camera: str) -> float:
        """For how many seconds a camera can be silent and well; infinite if nothing would tell."""
        source = self._sources.get(camera)
        return _MISSED_BEATS * source.heartbeat if source else 0.0

    def explain(self, time: float) -> bool:
        """Whether any camera can have been silent until then and be well."""
        return any(time - one.heard <= self.longest(uid) for uid, one in self._sources.items())

    @property
    def period(self) -> float:
        return min(map(self._period, self._sources), default=LONGEST_PERIOD_S)

    def empty_frames(self, time: float, silent_until: float) -> list[Frame]:
        """Those that are due at `time`, of the cameras that are too long silent to be only late."""
        frames = []
        for uid, source in self._sources.items():
            period = self._period(uid)
            if (
                silent_until - source.heard > PATIENCE * period
                and time - source.spoken_for > 0.75 * period
                and time - source.heard <= self.longest(uid)
            ):
                source.spoken_for = time
                frames.append(Frame(uid, time, _NO_BOXES, moving_only=source.moving_only))
        return frames

    def _period(self, camera: str) -> float:
        return self._clocks[camera].period or LONGEST_PERIOD_S

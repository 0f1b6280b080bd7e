"""Lets through the frames whose times can be believed, and puts all cameras on one clock.

A frame that jumps away from the scene's time is held. The camera's next normal frame shows it to
be a lone jump. More frames that run on from it confirm it: as that camera's clock offset if the
others carry on, and otherwise as a gap (forwards) or a new timeline (backwards).
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from floortrack.calibration.camera import Camera
from floortrack.common.timestamps import EARLIEST, LATEST, format_time
from floortrack.tracker.faults import Fault, Faults, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync import evidence
from floortrack.tracker.sync.clock import MAX_DELAY_S, MAX_LEAD_S, SAME_TIME_S, Clock, Held


class Screen:
    def __init__(self, cameras: Sequence[Camera], faults: Faults) -> None:
        self.clocks: dict[str, Clock] = {}
        self.timeline = 0  # of the frame last yielded
        self._faults = faults
        self._now = -math.inf  # the newest time let through
        self._stride = 0.0  # by which it last advanced
        self._began = -math.inf  # where it last jumped to
        self._settled = True  # a frame has passed since the scene's time last jumped
        self._holding: dict[str, Clock] = {}
        self._queue: deque[Frame] = deque()
        self._arrivals = count()
        self.set_cameras(cameras)

    def set_cameras(self, cameras: Sequence[Camera]) -> None:
        known, self.clocks = self.clocks, {}
        for camera in cameras:
            clock = known.get(camera.uid)
            kept = clock and clock.stated_offset == camera.clock_offset
            self.clocks[camera.uid] = clock if clock and kept else Clock(camera.clock_offset)
        self._holding = {uid: clock for uid, clock in self.clocks.items() if clock.held}

    @property
    def starting(self) -> bool:
        """Whether the very first frames are waiting for the other cameras' word on the time."""
        return self._now == -math.inf and bool(self._holding)

    def push(self, frame: Frame) -> Iterator[Frame]:
        """The frames that this one lets through, in scene time. Each camera's advance."""
        if frame.camera not in self.clocks:
            self._faults.add(Fault.UNKNOWN_CAMERA, "", f"no camera {quote(frame.camera)}")
        elif not EARLIEST <= frame.time <= LATEST:
            self._faults.add(Fault.BAD_TIMESTAMP, frame.camera, f"the time is {frame.time}")
        else:
            self._queue.append(frame)
        return self._drain()

    def start(self) -> Iterator[Frame]:
        """Stop waiting for the cameras that have yet to report."""
        if self.starting:
            self._follow(self._agreed_time())
        return self._drain()

    def finish(self) -> Iterator[Frame]:
        """No confirmation will come: follow a gap that several frames show, and drop the rest."""
        yield from self.start()
        while ahead := self._held_ahead():
            live = evidence.live_clocks(self.clocks.values(), self._now)
            witnessed = len(ahead) > 1 and evidence.most_have_jumped(live, self._now)
            if not witnessed and min(ahead) > self._now + MAX_DELAY_S:
                break
            self._follow(min(ahead))
            yield from self._drain()
        for clock in list(self._holding.values()):
            for held in self._release(clock):
                self._drop(clock, held.time, held.frame)

    def correct(self, camera: str, seconds: float) -> None:
        """Take a camera's stamps to run this much further ahead, on other evidence than time."""
        self.clocks[camera].put_back(seconds)
        self._now = max(clock.last for clock in self.clocks.values())
        for clock in self.clocks.values():
            clock.lag = 0.0
        self._report_offset(camera)

    def _drain(self) -> Iterator[Frame]:
        while self._queue:
            frame = self._queue.popleft()
            clock = self.clocks[frame.camera]
            time = frame.time - clock.stated_offset
            if clock.learned_offset:
                time = self._corrected(clock, time)
            if not self._believable(clock, time):
                self._doubt(clock, time, frame)
                continue
            for held in self._release(clock) if clock.held else ():
                if held.time < time - SAME_TIME_S and self._believable(clock, held.time):
                    yield self._accept(clock, held.time, held.frame)
                else:
                    self._drop(clock, held.time, held.frame)
            yield self._accept(clock, time, frame)

    def _believable(self, clock: Clock, time: float) -> bool:
        near = -clock.max_delay <= time - self._now <= clock.max_lead
        return near and time > clock.last + SAME_TIME_S

    def _corrected(self, clock: Clock, time: float) -> float:
        corrected = time - clock.learned_offset
        if abs(corrected - self._now) > clock.max_delay >= abs(time - self._now):
            clock.learned_offset = 0.0  # its clock has been put right
            return time
        return corrected

    def _accept(self, clock: Clock, time: float, frame: Frame) -> Frame:
        if clock.period and (absence := time - clock.last) > 2 * clock.max_delay:
            self._faults.add(Fault.CAMERA_RETURNED, frame.camera, f"back after {absence:.1f} s")
        clock.advance(time)
        if time > self._now:
            self._now, self._stride = time, time - self._now
        clock.lag, self._settled = self._now - time, True
        return frame if time == frame.time else replace(frame, time=time)

    def _doubt(self, clock: Clock, time: float, frame: Frame) -> None:
        if evidence.is_straggler(clock, time):
            self._drop(clock, time, frame)
            return
        held = clock.held
        while held and (time < held[-1].time or len(held) == evidence.MAX_HELD):
            oldest = held.popleft()
            self._drop(clock, oldest.time, oldest.frame)
        held.append(Held(next(self._arrivals), time, self._now, frame))
        self._holding[frame.camera] = clock
        if self._settled:
            self._judge(clock)

    def _judge(self, clock: Clock) -> None:
        if self._now == -math.inf:
            if evidence.can_start(clock, self._holding.values(), len(self.clocks)):
                self._follow(self._agreed_time())
        elif evidence.was_short_pause(clock, self._now):
            self._follow(next(held.time for held in clock.held if held.time > self._now))
        elif evidence.keeps_pace(clock, self._now, self._stride):
            self._adopt_offset(clock)
        elif evidence.nobody_carries_on(clock, self.clocks.values(), self._now):
            self._follow(self._agreed_time())

    def _adopt_offset(self, clock: Clock) -> None:
        clock.learned_offset += evidence.likely_offset(clock, self._now, self._stride, self._began)
        *earlier, newest = self._release(clock)
        for held in earlier:
            self._drop(clock, held.time, held.frame)
        self._report_offset(newest.frame.camera)
        self._queue.appendleft(newest.frame)

    def _report_offset(self, camera: str) -> None:
        offset = self.clocks[camera].learned_offset
        detail = f"its clock is {offset:+.3f} s from the others'; corrected"
        self._faults.add(Fault.CLOCK_OFFSET, camera, detail)

    def _agreed_time(self) -> float:
        return evidence.agreed_time(evidence.first_unanswered(self.clocks.values(), self._now))

    def _held_ahead(self) -> list[float]:
        frames = (held for clock in self._holding.values() for held in clock.held)
        return [held.time for held in frames if held.now == self._now < held.time]

    def _follow(self, time: float) -> None:
        """Move the scene's time, and screen the held frames again from there."""
        frames = sorted(held for c in list(self._holding.values()) for held in self._release(c))
        if self._now == -math.inf:  # so that a camera that is ahead cannot lead the first step
            frames.sort(key=lambda held: held.time > time + MAX_LEAD_S)
        if time <= self._now:
            self.timeline += 1
            detail = f"time went back by {self._now - time:.1f} s, so tracking starts afresh"
            self._faults.add(Fault.NEW_TIMELINE, "", detail)
            for clock in self.clocks.values():
                clock.restart()
        self._now, self._began, self._settled = time, time, False
        self._queue.extendleft(held.frame for held in reversed(frames))

    def _release(self, clock: Clock) -> list[Held]:
        held = list(clock.held)
        clock.held.clear()
        del self._holding[held[0].frame.camera]
        return held

    def _drop(self, clock: Clock, time: float, frame: Frame) -> None:
        fault, why = evidence.why_dropped(clock, time, self._now)
        self._faults.add(fault, frame.camera, f"the frame of {format_time(frame.time)} {why}")

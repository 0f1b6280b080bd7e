"""Lets through the frames whose times can be believed, and puts all cameras on one clock.

A frame that jumps away from the scene's time is held. The camera's next normal frame shows it to
be a lone jump. More frames that run on from it confirm it: as that camera's clock offset if the
others carry on, and otherwise as a gap (forwards) or a new timeline (backwards).
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from calibration.camera import Camera
from tracker.frame import Frame
from tracker.timing.clock import MAX_DELAY_S, MAX_LEAD_S, SAME_TIME_S, Clock, Held
from tracker.wire.faults import Fault, Faults, quote
from tracker.wire.timestamps import EARLIEST, LATEST

CONFIRMING_FRAMES = 3
MAX_HELD = 128  # for each camera
START_S = 1.0  # how long the first frames wait for cameras that have yet to report
SHORT_PROOF_S = 0.5
LONG_PROOF_S = 4.0  # for what a backlog, or messages sent twice, would also look like


class Screen:
    def __init__(self, cameras: Sequence[Camera], faults: Faults) -> None:
        self.clocks: dict[str, Clock] = {}
        self.timeline = 0  # of the frame last yielded
        self._faults = faults
        self._now = -math.inf  # the newest time let through
        self._stride = 0.0  # by which it last advanced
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
        """The frames that this one lets through, in scene time, each camera's strictly advancing."""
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
        while ahead := [held.time for held in self._unanswered() if held.time > self._now]:
            witnessed = len(ahead) > 1 and self._most_have_jumped()
            if not witnessed and min(ahead) > self._now + MAX_DELAY_S:
                break
            self._follow(min(ahead))
            yield from self._drain()
        for clock in list(self._holding.values()):
            for held in self._release(clock):
                self._drop(clock, held.time, held.frame.camera)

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
                    self._drop(clock, held.time, frame.camera)
            yield self._accept(clock, time, frame)

    def _believable(self, clock: Clock, time: float) -> bool:
        return time > clock.last + SAME_TIME_S and self._near(clock, time)

    def _near(self, clock: Clock, time: float) -> bool:
        return -clock.max_delay <= time - self._now <= clock.max_lead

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
        held = clock.held
        runs_on = bool(held) and time > held[-1].time + SAME_TIME_S
        if held and abs(time - held[-1].time) <= SAME_TIME_S:
            self._faults.add(Fault.DUPLICATE, frame.camera, "it repeats an earlier timestamp")
            return
        # A little behind its own last frame, and no replay that starts again.
        if -SAME_TIME_S <= clock.last - time <= clock.max_delay and not runs_on:
            if time > clock.first or clock.last - time < SHORT_PROOF_S:
                self._drop(clock, time, frame.camera)
                return
        while held and (not runs_on or len(held) == MAX_HELD):
            self._drop(clock, held.popleft().time, frame.camera)
        held.append(Held(next(self._arrivals), time, self._now, frame))
        self._holding[frame.camera] = clock
        if self._now == -math.inf:
            if self._can_start(clock):
                self._follow(self._agreed_time())
        elif self._settled:
            self._judge(clock, frame.camera)

    def _can_start(self, clock: Clock) -> bool:
        confirmed = len(clock.held) >= CONFIRMING_FRAMES
        if len(self._holding) < len(self.clocks):
            return confirmed and _lasts(clock.held, START_S)
        firsts = [other.held[0].time for other in self._holding.values()]
        return confirmed or max(firsts) - min(firsts) <= MAX_DELAY_S

    def _judge(self, clock: Clock, camera: str) -> None:
        held = clock.held
        if (
            len(held) > 1
            and 0 < held[-2].time - self._now
            and (held[0].time - self._now <= clock.max_delay)
        ):
            self._follow(next(one.time for one in held if one.time > self._now))  # a short pause
        elif len(held) < CONFIRMING_FRAMES:
            return
        elif self._keeps_pace(clock):
            self._adopt_offset(clock, camera)
        elif self._nobody_carries_on(clock):
            self._follow(self._agreed_time())

    def _keeps_pace(self, clock: Clock) -> bool:
        """Whether the held frames have advanced as far as the other cameras have meanwhile."""
        held = clock.held
        proof = LONG_PROOF_S if clock.runs_on_to(held[0].time) else SHORT_PROOF_S
        earlier = [one for one in list(held)[:-2] if one.scene_time <= self._now - proof]
        if not earlier and (len(held) < MAX_HELD or held[0].scene_time > self._now - SHORT_PROOF_S):
            return False
        since = earlier[-1] if earlier else held[0]
        slip = (held[-1].time - since.time) - (self._now - since.scene_time)
        apart = abs(held[-1].time - self._now) > clock.max_delay
        return apart and abs(slip) <= MAX_LEAD_S + self._stride

    def _adopt_offset(self, clock: Clock, camera: str) -> None:
        *earlier, newest = self._release(clock)
        for held in earlier:
            self._drop(clock, held.time, camera)
        # Its frame belongs between the scene's last step and its next; arrival cannot say where.
        gap, slack = newest.time - self._now, 1e-3
        likely = [unit * math.floor((gap + slack) / unit) for unit in (900, 1)]  # zones, seconds
        likely.append(newest.time - self._expected(clock, [*earlier, newest]))
        offset = next((o for o in likely if -slack <= gap - o <= self._stride + slack), gap)
        clock.learned_offset += offset
        detail = (
            f"its clock is {clock.learned_offset:+.3f} s from the others', which is allowed for"
        )
        self._faults.add(Fault.CLOCK_OFFSET, camera, detail)
        self._queue.appendleft(newest.frame)

    def _expected(self, clock: Clock, held: list[Held]) -> float:
        """The newest frame's time, had the camera's clock not jumped between two of its frames."""
        return clock.last + clock.period + held[-1].time - held[0].time

    def _nobody_carries_on(self, clock: Clock) -> bool:
        run = [held for held in clock.held if held.scene_time == self._now]
        if len(run) < CONFIRMING_FRAMES:
            return False
        forwards = run[0].time > self._now
        if not forwards:
            if clock.held[0].time > clock.last > -math.inf:
                return False  # a backlog
            if run[0].time > max(clock.first, self._now - clock.max_delay):
                return False  # a few messages sent twice
        if self._most_have_jumped():
            return True
        slowest = max(other.max_delay for other in self._live())
        return _lasts(run, slowest if forwards else max(slowest, LONG_PROOF_S))

    def _live(self) -> list[Clock]:
        return [c for c in self.clocks.values() if c.last >= self._now - c.max_delay - c.period]

    def _most_have_jumped(self) -> bool:
        live = self._live()
        jumped = sum(bool(c.held) and c.held[-1].scene_time == self._now for c in live)
        return 2 * jumped > len(live) or not live

    def _unanswered(self) -> list[Held]:
        """The frames held since the scene's time last advanced."""
        frames = (held for clock in self._holding.values() for held in clock.held)
        return sorted(held for held in frames if held.scene_time == self._now)

    def _agreed_time(self) -> float:
        """The first held time that most cameras are near. The scene's order breaks a tie."""
        firsts = {held.frame.camera: held.time for held in reversed(self._unanswered())}
        times = sorted(firsts.values())

        def support(time: float) -> int:
            return bisect_right(times, time + MAX_DELAY_S) - bisect_left(times, time - MAX_DELAY_S)

        return max((firsts[uid] for uid in self.clocks if uid in firsts), key=support)

    def _follow(self, time: float) -> None:
        """Move the scene's time, and screen the held frames again from there."""
        frames = sorted(held for c in list(self._holding.values()) for held in self._release(c))
        if time <= self._now:
            self.timeline += 1
            detail = f"time went back by {self._now - time:.1f} s, so tracking starts afresh"
            self._faults.add(Fault.NEW_TIMELINE, "", detail)
            for clock in self.clocks.values():
                clock.restart()
        self._now, self._settled = time, False
        self._queue.extendleft(held.frame for held in reversed(frames))

    def _release(self, clock: Clock) -> list[Held]:
        held = list(clock.held)
        clock.held.clear()
        del self._holding[held[0].frame.camera]
        return held

    def _drop(self, clock: Clock, time: float, camera: str) -> None:
        if clock.has_sent(time):
            fault, detail = Fault.DUPLICATE, "it repeats an earlier timestamp"
        elif 0 < clock.last - time <= clock.max_delay:
            fault, detail = Fault.OUT_OF_ORDER, f"{clock.last - time:.3f} s before its last frame"
        elif -math.inf < clock.last < time < self._now:
            fault, detail = Fault.TOO_LATE, f"{self._now - time:.1f} s behind the other cameras"
        elif self._now > -math.inf:
            fault, detail = Fault.TIME_JUMP, f"a timestamp jumps by {time - self._now:+.1f} s"
        else:
            fault, detail = Fault.TIME_JUMP, "its first timestamp is later than its second"
        self._faults.add(fault, camera, detail)


def _lasts(run: Sequence[Held], seconds: float) -> bool:
    return run[-1].time - run[0].time >= seconds or len(run) == MAX_HELD

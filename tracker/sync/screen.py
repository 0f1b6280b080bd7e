"""Puts each camera's frames on steady time, and says what the scene's clock reads.

A frame whose stamp breaks with its camera's last is held. If the next one runs on from before, it
was a lone jump. If more run on from it while other cameras carry on, that camera's clock has been
set. If none carries on, the pictures tell whether all clocks were set, or there was a gap
(forwards), or a new timeline has begun (backwards).
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from floortrack.calibration.camera import Camera
from floortrack.common.timestamps import EARLIEST, LATEST, format_time
from floortrack.tracker.faults import Fault, Faults, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import (
    MAX_DELAY_S,
    MAX_LEAD_S,
    MAX_WAIT_S,
    SAME_TIME_S,
    Clock,
    Held,
    keeps_pace,
)
from floortrack.tracker.sync.continuity import pictures_run_on
from floortrack.tracker.sync.offsets import OffsetJudge
from floortrack.tracker.sync.pace import Pace

_MAX_HELD = 128  # for each camera
_START_S = 1.0  # how long the first frames wait for cameras that have yet to report
_PROOF_S = 0.5  # for which the others must carry on, to show that one clock was set
_ZONE_S = 900  # time zones differ by quarters of an hour
_LONGEST_OUTAGE_S = 365 * 86400.0


class Screen:
    def __init__(self, cameras: Sequence[Camera], faults: Faults) -> None:
        self.clocks: dict[str, Clock] = {}
        self.timeline = 0  # of the frame last yielded
        self.shift = 0.0  # the scene's time less steady time
        self.pace = Pace(self.clocks, faults)
        self._faults = faults
        self._voted = -math.inf
        self._queue: deque[Frame] = deque()
        self._arrivals = count()
        self.set_cameras(cameras)

    def set_cameras(self, cameras: Sequence[Camera]) -> None:
        known = self.clocks.copy()
        self.clocks.clear()
        for camera in cameras:
            clock = known.get(camera.uid)
            kept = clock and clock.stated_offset == camera.clock_offset
            self.clocks[camera.uid] = clock if clock and kept else Clock(camera.clock_offset)
        for uid, clock in known.items():
            if self.clocks.get(uid) is not clock:
                self.pace.withdraw(uid)
        self._judge = OffsetJudge(cameras, self.clocks)

    @property
    def starting(self) -> bool:
        """Whether the very first frames are waiting for the other cameras' word on the time."""
        return self.pace.now == -math.inf and bool(self._holding())

    def offset(self, clock: Clock) -> float:
        """By how much its stamps have been found to run ahead of the scene's time."""
        return clock.shift - self.shift if clock.newest else 0.0

    def push(self, frame: Frame) -> Iterator[Frame]:
        """The frames that this one lets through, in steady time. Each camera's advance."""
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
            self._begin()
        return self._drain()

    def finish(self) -> Iterator[Frame]:
        """No confirmation will come: follow a gap that several frames show, and drop the rest."""
        yield from self.start()
        while ahead := [c for c in self._holding() if c.held[0].time > c.held[-1].now == self._now]:
            lone = sum(len(clock.held) for clock in ahead) == 1
            if lone and ahead[0].held[0].time > self._now + MAX_DELAY_S:
                break
            yield from self._cross_gap(ahead)
            yield from self._drain()
        yield from self._let_through(self.pace.release(math.inf))
        for clock in self._holding():
            self._drop_held(clock)

    @property
    def _now(self) -> float:
        return self.pace.now

    def _holding(self) -> list[Clock]:
        return [clock for clock in self.clocks.values() if clock.held]

    def _drain(self) -> Iterator[Frame]:
        while self._queue:
            frame = self._queue.popleft()
            clock = self.clocks[frame.camera]
            if clock.since == math.inf:
                clock.shift, clock.since = self.shift, self._now
            time = frame.time - clock.stated_offset - clock.shift
            if not self._runs_on(clock, time):
                if self._hold(clock, time, frame):
                    yield from self._explain(clock)
                continue
            while clock.held:
                held = clock.held.popleft()
                if clock.last + SAME_TIME_S < held.time < time - SAME_TIME_S:
                    yield from self._accept(clock, held.time, held.frame)
                else:
                    self._drop(clock, held.time, held.frame)
            yield from self._accept(clock, time, frame)
            if clock.history[-1] is clock.newest:
                yield from self._review(frame.camera, clock)

    def _runs_on(self, clock: Clock, time: float) -> bool:
        """Stamps may skip what the scene has been through: those frames were lost on the way."""
        if clock.last == -math.inf:
            return time <= self._now + MAX_WAIT_S
        reach = max(clock.last, self._now - min(clock.lag, 0)) + clock.max_lead
        return clock.last + SAME_TIME_S < time <= reach

    def _accept(self, clock: Clock, time: float, frame: Frame) -> list[Frame]:
        if clock.period and 2 * clock.max_delay < (absence := time - clock.last) < math.inf:
            self._faults.add(Fault.CAMERA_RETURNED, frame.camera, f"back after {absence:.1f} s")
        clock.advance(time, self._now, frame)
        timed = frame if time == frame.time else replace(frame, time=time)
        return self._let_through(self.pace.push(clock, timed))

    def _let_through(self, frames: list[Frame]) -> list[Frame]:
        passed = []
        for frame in frames:
            clock = self.clocks[frame.camera]
            if frame.time > clock.tracked + SAME_TIME_S:
                clock.tracked, clock.frames = frame.time, clock.frames + 1
                passed.append(frame)
            else:
                self._faults.add(Fault.TIME_JUMP, frame.camera, "its clock has just been put back")
        return passed

    def _hold(self, clock: Clock, time: float, frame: Frame) -> bool:
        """False for a frame that was sent twice or overtaken, which breaks nothing."""
        held = clock.held
        if held and abs(time - held[-1].time) <= SAME_TIME_S:
            self._faults.add(Fault.DUPLICATE, frame.camera, _about(frame, _REPEATS))
            return False
        follows = held and held[-1].time < time and held[0].time <= clock.last
        if time <= clock.last + SAME_TIME_S and not follows:
            replayed = time < clock.last - _PROOF_S and clock.starts_again(time, frame)
            if not replayed and (clock.has_sent(time, frame) or clock.skipped(time)):
                self._drop(clock, time, frame)
                return False
        if held and (time < held[-1].time or held[-1].time <= clock.last + SAME_TIME_S < time):
            self._drop_held(clock)
        elif len(held) == _MAX_HELD:
            newest = held.pop()  # the first ones say where the break was
            self._drop(clock, newest.time, newest.frame)
        held.append(Held(time, self._now, next(self._arrivals), frame))
        return True

    def _explain(self, clock: Clock) -> Iterator[Frame]:
        held = clock.held
        if self._now == -math.inf:
            if self._can_begin(clock):
                self._begin()
        elif len(held) > 1 and held[-2].now == self._now and self._nobody_carries_on(clock):
            yield from self._follow_scene(forwards=held[0].time > clock.last)
        elif keeps_pace(held, _PROOF_S, self.pace.stride):
            self._follow_clocks([clock])

    def _can_begin(self, clock: Clock) -> bool:
        """Whether enough is held to say what time it is. One camera's word could be wrong."""
        firsts = [other.held[0].time for other in self._holding()]
        if len(firsts) < len(self.clocks):
            return len(clock.held) > 2 and _lasts(clock.held, _START_S)
        return len(clock.held) > 2 or max(firsts) - min(firsts) <= MAX_DELAY_S

    def _begin(self) -> None:
        """From the time that most cameras are near; of equals, the first one's."""
        holding = self._holding()
        firsts = sorted(clock.held[0].time for clock in holding)

        def support(clock: Clock) -> int:
            low, high = clock.held[0].time - MAX_DELAY_S, clock.held[0].time + MAX_DELAY_S
            return bisect_right(firsts, high) - bisect_left(firsts, low)

        now = self.pace.now = max(holding, key=support).held[0].time
        # The others go first, or a camera that is ahead would lead the first step.
        leaders = {c.held[0].arrival for c in holding if c.held[0].time <= now + MAX_LEAD_S}
        self._screen_again(sorted(_take(holding), key=lambda held: held.arrival not in leaders))

    def _nobody_carries_on(self, clock: Clock) -> bool:
        live = self.pace.live(MAX_DELAY_S)
        if 2 * sum(bool(other.held) for other in live) > len(live):
            return True
        unanswered = [held for held in clock.held if held.now == self._now]
        return _lasts(unanswered, max((other.max_delay for other in live), default=0))

    def _follow_scene(self, forwards: bool) -> Iterator[Frame]:
        jumped = [c for c in self._holding() if (c.held[0].time > c.last) == forwards]
        confirmed = [clock for clock in jumped if len(clock.held) > 1]
        run_on = pictures_run_on(confirmed)
        if forwards:
            leap = min(clock.held[0].time for clock in confirmed) - self._now
            were_set = leap > _LONGEST_OUTAGE_S if run_on is None else run_on
            if were_set and leap > MAX_DELAY_S:
                self._follow_clocks(jumped)
            else:
                yield from self._cross_gap(jumped)
        elif run_on is False or any(
            c.starts_again(c.held[0].time, c.held[0].frame) for c in jumped
        ):
            yield from self._start_afresh()
        else:
            self._follow_clocks(jumped)

    def _cross_gap(self, jumped: list[Clock]) -> Iterator[Frame]:
        frames = sorted(_take(jumped))
        yield from self._let_through(self.pace.release(frames[0].time))
        if (
            frames[0].time > self._now + MAX_WAIT_S
        ):  # whoever misses it may be the one that is right
            for clock in self.clocks.values():
                clock.punctual = False
        self.pace.now = max(self._now, frames[0].time)
        self._screen_again(frames)

    def _start_afresh(self) -> Iterator[Frame]:
        yield from self._let_through(self.pace.release(math.inf))
        frames = _take(self._holding())
        back = self._now - min(held.time for held in frames)
        detail = f"time went back by {back:.1f} s, so tracking starts afresh"
        self._faults.add(Fault.NEW_TIMELINE, "", detail)
        for uid, clock in self.clocks.items():
            clock.restart()
            self._judge.forget(uid)
        self.timeline, self.shift, self._voted = self.timeline + 1, 0.0, -math.inf
        self.pace = Pace(self.clocks, self._faults)
        self._screen_again(frames)

    def _follow_clocks(self, clocks: list[Clock]) -> None:
        """These cameras' clocks have been set, between their last frames and the held ones."""
        uids = [clock.held[0].frame.camera for clock in clocks]
        for uid, clock in zip(uids, clocks, strict=True):
            clock.shift = self._shift_after_break(clock)
            clock.begin_run(self._now if clock.newest else clock.since)
            clock.heard = self.pace.elapsed
            self._judge.forget(uid)
        self._vote()
        for uid in uids:
            self._report_offset(uid)
        self._screen_again(_take(clocks))

    def _shift_after_break(self, clock: Clock) -> float:
        first, last, stride = clock.held[0], clock.held[-1], self.pace.stride
        away = first.now - clock.newest.now if clock.newest and clock.punctual else math.inf
        if away <= clock.max_lead + stride:
            return self._known_shift(clock, first.time - clock.last - clock.period, MAX_LEAD_S)
        # It was away meanwhile, so only its arrival says when it took them.
        return self._known_shift(clock, last.time - last.now - stride / 2, MAX_LEAD_S + stride / 2)

    def _known_shift(self, clock: Clock, ahead: float, tolerance: float) -> float:
        """Clocks are set to the same time, so a shift that is in use is likelier than a new one."""
        shift = clock.shift + ahead
        others = [c.shift for c in self.clocks.values() if c is not clock and c.heard > -math.inf]
        if tolerance > MAX_LEAD_S:  # so vague that local time is the better guess
            others.append(self.shift + _ZONE_S * round((shift - self.shift) / _ZONE_S))
        known = (one for one in (self.shift, *others) if abs(one - shift) <= tolerance)
        return next(known, round(shift, 3))

    def _review(self, uid: str, clock: Clock) -> Iterator[Frame]:
        if correction := self._judge.review(uid, self.offset(clock), self.pace):
            before = clock.shift
            clock.reshift(self._known_shift(clock, *correction))
            fell_back = min(clock.shift - before, clock.lag - self.pace.usual_lag())
            clock.grace = fell_back if MAX_LEAD_S < fell_back < MAX_WAIT_S else 0.0
            self._vote()
            self._report_offset(uid)
            for frame in self.pace.withdraw(uid):
                retimed = replace(frame, time=frame.time + before - clock.shift)
                yield from self._let_through(self.pace.push(clock, retimed))
        elif self._now > self._voted + 1:
            self._vote()

    def _vote(self) -> None:
        """The scene takes the shift of most live cameras; of equals, the longest unbroken one's."""
        self._voted = self._now
        voters = sorted(self.pace.live(MAX_WAIT_S), key=lambda clock: clock.since)
        shifts = Counter(clock.shift for clock in voters).most_common(1)
        if shifts and (step := shifts[0][0] - self.shift):
            self.shift = shifts[0][0]
            detail = f"most cameras' clocks now read {step:+.3f} s; the tracks carry on"
            self._faults.add(Fault.CLOCK_STEP, "", detail)

    def _report_offset(self, uid: str) -> None:
        if offset := self.clocks[uid].shift - self.shift:
            detail = f"its clock is {offset:+.3f} s from the others'; corrected"
            self._faults.add(Fault.CLOCK_OFFSET, uid, detail)

    def _screen_again(self, frames: list[Held]) -> None:
        self._queue.extendleft(held.frame for held in reversed(frames))

    def _drop_held(self, clock: Clock) -> None:
        for held in _take([clock]):
            self._drop(clock, held.time, held.frame)

    def _drop(self, clock: Clock, time: float, frame: Frame) -> None:
        behind = clock.last - time
        self._judge.suspect(frame.camera)  # a clock that steps back a little costs a frame or two
        if abs(behind) <= SAME_TIME_S or clock.has_sent(time, frame):
            fault, why = Fault.DUPLICATE, _REPEATS
        elif 0 < behind <= clock.max_delay or clock.skipped(time):
            fault, why = Fault.OUT_OF_ORDER, f"is {behind:.3f} s older than the one before it"
        elif self._now == -math.inf:
            fault, why = Fault.TIME_JUMP, "is later than the one after it"
        else:
            fault, why = Fault.TIME_JUMP, f"jumps by {time - self._now:+.1f} s"
        self._faults.add(fault, frame.camera, _about(frame, why))


_REPEATS = "repeats an earlier timestamp"


def _about(frame: Frame, why: str) -> str:
    return f"the frame of {format_time(frame.time)} {why}"


def _take(clocks: list[Clock]) -> list[Held]:
    """All that these clocks hold, in order of arrival."""
    frames = sorted((held for clock in clocks for held in clock.held), key=lambda h: h.arrival)
    for clock in clocks:
        clock.held.clear()
    return frames


def _lasts(run: Sequence[Held], seconds: float) -> bool:
    return run[-1].time - run[0].time >= seconds or len(run) == _MAX_HELD

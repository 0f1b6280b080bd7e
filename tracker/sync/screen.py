"""Puts each camera's frames on steady time.

A frame whose stamp breaks with its camera's last is held. If the next one runs on from before, it
was a lone jump. If more run on from it while other cameras carry on, that camera's clock has been
set. If none carries on, the pictures tell whether all clocks were set, or there was a gap
(forwards), or a new timeline has begun (backwards).

If frames are missing where one clock was set, only arrival says when the next were taken. They may
be a backlog, so they are in doubt: not tracked until the boxes have been compared with the other
cameras'. So are those after a slip, a break so small that it may be only a pause. And so are those
of a camera that joins and contradicts the others: if its time is not theirs, it is fitted to the
time of the tracks, whichever clock the vote then finds to be right.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from floortrack.calibration.scene.model import Scene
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
from floortrack.tracker.sync.held import (
    MAX_HELD,
    PROOF_S,
    agreed_time,
    breaks_with_held,
    can_begin,
    ends_a_lull,
    follows_held,
    is_straggler,
    may_end_in_a_gap,
    nobody_carries_on,
    slips,
    take,
    was_set_while_late,
    were_set,
    why_dropped,
)
from floortrack.tracker.sync.offsets import OffsetJudge
from floortrack.tracker.sync.pace import Pace
from floortrack.tracker.sync.scene_clock import SceneClock


class Screen:
    def __init__(self, scene: Scene, faults: Faults) -> None:
        self.clocks: dict[str, Clock] = {}
        self.timeline = 0  # of the frame last yielded
        self.pace = Pace(self.clocks, faults)
        self.scene_clock = SceneClock(self.clocks, self.pace, faults)
        self._faults = faults
        self._queue: deque[Frame] = deque()
        self._arrivals = count()
        self.set_scene(scene)

    def set_scene(self, scene: Scene) -> None:
        known = self.clocks.copy()
        self.clocks.clear()
        for camera in scene.cameras:
            clock = known.get(camera.uid)
            kept = clock and clock.stated_offset == camera.clock_offset
            self.clocks[camera.uid] = clock if clock and kept else Clock(camera.clock_offset)
        for uid, clock in known.items():
            if self.clocks.get(uid) is not clock:
                self.pace.withdraw(uid)
        self._judge = OffsetJudge(scene, self.clocks)

    @property
    def starting(self) -> bool:
        """Whether the very first frames are waiting for the other cameras' word on the time."""
        return self.pace.now == -math.inf and bool(self._holding())

    def presumes(self, uid: str) -> bool:
        return self._judge.presumes(uid)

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
        while ahead := [clock for clock in self._holding() if may_end_in_a_gap(clock, self._now)]:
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
                clock.shift, clock.since = self.scene_clock.shift, self._now
            time = frame.time - clock.stated_offset - clock.shift
            runs_on = clock.last + SAME_TIME_S < time <= clock.last + clock.max_lead
            breaks = not (runs_on or self._skips_ahead(clock, time))
            if breaks or (clock.held and follows_held(clock, time)):
                if is_straggler(clock, time, frame):
                    self._drop(clock, time, frame)
                else:
                    self._hold(clock, time, frame)
                    yield from self._explain(clock, frame)
                continue
            if not runs_on and was_set_while_late(clock, time, frame, self._now):
                self._hold(clock, time, frame)
                self._follow_clocks([clock])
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

    def _skips_ahead(self, clock: Clock, time: float) -> bool:
        """Stamps may skip what the scene has been through: those frames were lost on the way."""
        if clock.last == -math.inf:
            return time <= self._now + MAX_WAIT_S
        # While it had nothing to send, the scene may have fallen back to a slower camera's pace.
        wakes = clock.resting or (clock.sparse and self._now > clock.last + clock.max_lead)
        lead = clock.max_delay if wakes else clock.max_lead
        reach = max(clock.last, self._now - min(clock.lag, 0)) + lead
        return clock.last + SAME_TIME_S < time <= reach

    def _accept(self, clock: Clock, time: float, frame: Frame) -> list[Frame]:
        absence = time - clock.last
        if 2 * clock.max_delay < absence < math.inf and clock.period and not clock.sparse:
            self._faults.add(Fault.CAMERA_RETURNED, frame.camera, f"back after {absence:.1f} s")
        if abs(absence - clock.period) > MAX_LEAD_S and slips(clock, time, self._now):
            self._doubt_slip(frame.camera, clock, time)
        if clock.newest is None and self._judge.evidence.contradicts(frame, time, _has_run):
            clock.doubt(time)
        clock.advance(time, self.pace.now, frame)
        if clock.doubted is not None:
            clock.heard, clock.lag = self.pace.elapsed, self._now - time
            why = (
                "its first boxes were unlike the others'" if clock.joining else "its stamps jumped"
            )
            self._faults.add(Fault.TIME_JUMP, frame.camera, f"{why}, so its clock is in doubt")
            return []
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

    def _hold(self, clock: Clock, time: float, frame: Frame) -> None:
        held = clock.held
        if held and breaks_with_held(clock, time, self._now):
            self._drop_held(clock)
        elif len(held) == MAX_HELD:
            newest = held.pop()  # the first ones say where the break was
            self._drop(clock, newest.time, newest.frame)
        held.append(Held(time, self._now, next(self._arrivals), frame))

    def _explain(self, clock: Clock, frame: Frame) -> Iterator[Frame]:
        if self._now == -math.inf:
            if can_begin(clock, self._holding(), len(self.clocks)):
                self._begin()
        elif ends_a_lull(clock, self.pace):
            yield from self._cross_gap([c for c in self._holding() if c.held[0].time > c.last])
        elif nobody_carries_on(clock, self.pace):
            forwards = clock.held[0].time > clock.last
            jumped = [c for c in self._holding() if (c.held[0].time > c.last) == forwards]
            if were_set(jumped, forwards, self.pace):
                self._follow_clocks(jumped)
            else:
                yield from self._cross_gap(jumped) if forwards else self._start_afresh()
        elif keeps_pace(clock.held, PROOF_S, self.pace.stride) and not clock.has_sent(frame):
            self._follow_clocks([clock])

    def _begin(self) -> None:
        holding = self._holding()
        now = self.pace.now = agreed_time([clock.held[0].time for clock in holding])
        # The others go first, or a camera that is ahead would lead the first step.
        leaders = {c.held[0].arrival for c in holding if c.held[0].time <= now + MAX_LEAD_S}
        self._screen_again(sorted(take(holding), key=lambda held: held.arrival not in leaders))

    def _cross_gap(self, jumped: list[Clock]) -> Iterator[Frame]:
        frames = sorted(take(jumped))
        yield from self._let_through(self.pace.release(frames[0].time))
        if frames[0].time > self._now + MAX_WAIT_S:
            for clock in self.clocks.values():
                clock.punctual = False  # whoever misses the gap may be the one that is right
        self.pace.now = max(self._now, frames[0].time)
        self._screen_again(frames)

    def _start_afresh(self) -> Iterator[Frame]:
        yield from self._let_through(self.pace.release(math.inf))
        frames = take(self._holding())
        back = self._now - min(held.time for held in frames)
        detail = f"time went back by {back:.1f} s, so tracking starts afresh"
        self._faults.add(Fault.NEW_TIMELINE, "", detail)
        for uid, clock in self.clocks.items():
            clock.restart()
            self._judge.forget(uid)
        self.timeline += 1
        self.pace = Pace(self.clocks, self._faults)
        self.scene_clock = SceneClock(self.clocks, self.pace, self._faults)
        self._screen_again(frames)

    def _follow_clocks(self, clocks: list[Clock]) -> None:
        """These cameras' clocks have been set, between their last frames and the held ones."""
        uids = [clock.held[0].frame.camera for clock in clocks]
        alone = len(clocks) == 1 and any(not clock.held for clock in self.pace.live())
        for uid, clock in zip(uids, clocks, strict=True):
            exact = clock.doubted is None and self.scene_clock.follows_on(clock)
            resumed = clock.held[0].time + clock.shift
            clock.shift = self.scene_clock.shift_after_break(clock)
            clock.begin_run(self._now if clock.newest else clock.since)
            clock.heard = self.pace.elapsed
            self._judge.forget(uid)
            if alone and clock.newest and not exact:  # the others can bear out a guess
                clock.doubt(resumed - clock.shift)
        self.scene_clock.vote(*uids)
        self._screen_again(take(clocks))

    def _doubt_slip(self, uid: str, clock: Clock, time: float) -> None:
        """Only a minority is left out. If more slip, the cause is common to them."""
        clock.slip = time - clock.last - clock.period
        clock.doubt(time)
        self._judge.suspect(uid)
        live = self.pace.live()
        slipped = {clock, *(other for other in live if other.slip)}
        if 2 * len(slipped) >= len(live):
            for other in slipped:
                other.doubted = None

    def _review(self, uid: str, clock: Clock) -> Iterator[Frame]:
        if correction := self._judge.review(uid, self.scene_clock.offset(clock), self.pace):
            shift = self.scene_clock.likely_shift(clock, correction.ahead, correction.tolerance)
            yield from self._correct([uid, *correction.company], shift)
        elif self._now > self.scene_clock.voted + 1:
            self.scene_clock.vote()

    def _correct(self, uids: list[str], shift: float) -> Iterator[Frame]:
        frames, usual_lag = [], self.pace.usual_lag()
        for uid in uids:
            clock = self.clocks[uid]
            back, clock.doubted, clock.slip = shift - clock.shift, None, 0.0
            clock.reshift(shift)
            fell_back = min(back, clock.lag - usual_lag)
            clock.grace = fell_back if MAX_LEAD_S < fell_back < MAX_WAIT_S else 0.0
            frames += [replace(frame, time=frame.time - back) for frame in self.pace.withdraw(uid)]
        self.scene_clock.vote(*uids)
        for frame in frames:
            yield from self._let_through(self.pace.push(self.clocks[frame.camera], frame))

    def _screen_again(self, frames: list[Held]) -> None:
        self._queue.extendleft(held.frame for held in reversed(frames))

    def _drop_held(self, clock: Clock) -> None:
        for held in take([clock]):
            self._drop(clock, held.time, held.frame)

    def _drop(self, clock: Clock, time: float, frame: Frame) -> None:
        fault, why = why_dropped(clock, time, frame, self._now)
        self._faults.add(fault, frame.camera, f"the frame of {format_time(frame.time)} {why}")
        self._judge.suspect(frame.camera)  # a clock that steps back a little costs a frame or two


def _has_run(clock: Clock) -> bool:
    """Long enough for tracks to rest on it."""
    span = clock.last - clock.history[0].time if clock.history else 0.0
    return clock.doubted is None and span > PROOF_S - SAME_TIME_S

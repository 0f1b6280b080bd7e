"""What the scene's clock reads, and how far each camera's is from it."""

import math
from collections import Counter
from collections.abc import Mapping

from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.sync.clock import MAX_LEAD_S, MAX_WAIT_S, Clock
from floortrack.tracker.sync.continuity import pictures_run_on
from floortrack.tracker.sync.pace import Pace

_ZONE_S = 900  # time zones differ by quarters of an hour


class SceneClock:
    def __init__(self, clocks: Mapping[str, Clock], pace: Pace, faults: Faults) -> None:
        self.shift = 0.0  # the scene's time less steady time
        self.voted = -math.inf
        self._clocks, self._pace, self._faults = clocks, pace, faults

    def offset(self, clock: Clock) -> float:
        """By how much its stamps have been found to run ahead of the scene's time."""
        return clock.shift - self.shift if clock.heard > -math.inf else 0.0

    def vote(self, *changed: str) -> None:
        """Take the shift of most live cameras; of equals, the longest unbroken one's."""
        self.voted = self._pace.now
        if all(clock.shift == self.shift for clock in self._clocks.values()):
            return
        voters = sorted(self._pace.live(MAX_WAIT_S), key=lambda clock: clock.since)
        shifts = Counter(clock.shift for clock in voters).most_common(1)
        if shifts and (step := shifts[0][0] - self.shift):
            self.shift = shifts[0][0]
            detail = f"the scene's clock was set by {step:+.3f} s; the tracks carry on"
            self._faults.add(Fault.CLOCK_STEP, "", detail)
        for uid in changed:
            if offset := self.offset(self._clocks[uid]):
                detail = f"its clock is {offset:+.3f} s from the others'; corrected"
                self._faults.add(Fault.CLOCK_OFFSET, uid, detail)

    def follows_on(self, clock: Clock) -> bool:
        """Whether no frame is missing between its last and those that it holds."""
        first = clock.held[0]
        away = first.now - clock.newest.now if clock.newest and clock.punctual else math.inf
        soon = away <= clock.max_lead + self._pace.stride
        return soon or bool(pictures_run_on([(clock, first.frame)]))

    def shift_after_break(self, clock: Clock) -> float:
        """For a clock that was set between its last frame and those that it holds."""
        first, last, stride = clock.held[0], clock.held[-1], self._pace.stride
        if self.follows_on(clock):
            return self.likely_shift(clock, first.time - clock.last - clock.period, MAX_LEAD_S)
        # Frames may be missing, so only their arrival says when these were taken.
        return self.likely_shift(clock, last.time - last.now - stride / 2, MAX_LEAD_S + stride / 2)

    def likely_shift(self, clock: Clock, ahead: float, tolerance: float) -> float:
        """Clocks are set to the same time, so a shift that is in use is likelier than a new one."""
        shift = clock.shift + ahead
        others = [c.shift for c in self._clocks.values() if c is not clock and c.heard > -math.inf]
        if tolerance > MAX_LEAD_S:  # so vague that local time is the better guess
            others.append(self.shift + _ZONE_S * round((shift - self.shift) / _ZONE_S))
        known = (one for one in (self.shift, *others) if abs(one - shift) <= tolerance)
        return next(known, round(shift, 3))

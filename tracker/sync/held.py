"""What the frames that are held go to show. `now` is the scene's steady time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from floortrack.tracker.faults import Fault
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import (
    MAX_DELAY_S,
    MAX_LEAD_S,
    MAX_WAIT_S,
    SAME_TIME_S,
    Clock,
    Held,
)
from floortrack.tracker.sync.continuity import TURN_S, pictures_run_on, turned_round
from floortrack.tracker.sync.pace import Pace

MAX_HELD = 128  # for each camera
PROOF_S = 0.5  # for which the others must carry on, to show that one clock was set

_START_S = 1.0  # how long the first frames wait for cameras that have yet to report
_LONGEST_STILL_S = 60.0  # of an outage that leaves everybody just where they were
_LONGEST_OUTAGE_S = 365 * 86400.0


def take(clocks: Sequence[Clock]) -> list[Held]:
    """All that these clocks hold, in order of arrival."""
    frames = sorted((held for clock in clocks for held in clock.held), key=lambda h: h.arrival)
    for clock in clocks:
        clock.held.clear()
    return frames


def can_begin(clock: Clock, heard: Sequence[Clock], cameras: int) -> bool:
    """Whether enough is held to say what time it is. One camera's word could be wrong."""
    if len(heard) < cameras:
        return len(clock.held) > 2 and _lasts(clock.held, _START_S)
    firsts = [other.held[0].time for other in heard]
    return len(clock.held) > 2 or max(firsts) - min(firsts) <= MAX_DELAY_S


def agreed_time(times: Sequence[float]) -> float:
    """The earliest of the largest group that are near each other; of equals, the first one's."""
    ranked = sorted(times)

    def support(time: float) -> int:
        return bisect_right(ranked, time + MAX_DELAY_S) - bisect_left(ranked, time - MAX_DELAY_S)

    return ranked[bisect_left(ranked, max(times, key=support) - MAX_DELAY_S)]


def is_straggler(clock: Clock, time: float, frame: Frame) -> bool:
    """A frame that was sent twice or overtaken, and so breaks nothing."""
    if clock.held and abs(time - clock.held[-1].time) <= SAME_TIME_S:
        return True
    follows = clock.held and clock.held[-1].time < time and clock.held[0].time <= clock.last
    if follows or time > clock.last + SAME_TIME_S:
        return False
    replayed = time < clock.last - PROOF_S and clock.starts_again(frame)
    return not replayed and (clock.has_sent(frame) or clock.skipped(frame))


def follows_held(clock: Clock, time: float) -> bool:
    """Whether stamps that went back run on from there, as they overtake those from before."""
    first, last = clock.held[0], clock.held[-1]
    back = clock.last + clock.period - first.time
    runs_on = abs(time - last.time - clock.period) < min(back, clock.max_lead) / 2
    stepped = back > MAX_LEAD_S and runs_on and clock.regular
    return stepped and not clock.has_sent(last.frame)


def breaks_with_held(clock: Clock, time: float, now: float) -> bool:
    """A second break makes the frames before it lone jumps, unless it may be a second gap."""
    first, last = clock.held[0], clock.held[-1]
    leaps = time - last.time > now - last.now + clock.max_lead
    returns = last.time <= clock.last + SAME_TIME_S < time
    return time < last.time or (leaps and (returns or now > first.now))


def slips(clock: Clock, time: float, now: float) -> bool:
    """Whether a frame is stamped off its camera's pace, yet has arrived just when it was due."""
    if clock.last == -math.inf or not clock.newest or clock.sparse or not clock.regular:
        return False
    stamped, away = time - clock.last, now - clock.newest.now
    # Lost frames leave whole periods, and the order of arrival within a step may change.
    whole = abs(math.remainder(stamped, clock.period)) < clock.period / 10
    lost = whole and stamped - away < clock.period + MAX_LEAD_S
    return not lost and abs(away - clock.period) < abs(away - stamped)


def was_set_while_late(clock: Clock, time: float, frame: Frame, now: float) -> bool:
    """A clock that is set forward by less than its camera's lag only seems to skip frames."""
    if clock.last == -math.inf or not clock.newest:
        return False
    if clock.held:  # its link stalled before they were proof, and the scene has caught up
        first = clock.held[0]
        leapt = clock.last < first.time < time
        return leapt and bool(pictures_run_on([(clock, first.frame)]))
    hurried = time - clock.last > now - clock.newest.now + clock.max_lead
    return (hurried or time < now - clock.max_lead) and bool(pictures_run_on([(clock, frame)]))


def nobody_carries_on(clock: Clock, pace: Pace) -> bool:
    """A camera with a backlog can send as much as it lags by, before the others can answer."""
    unanswered = [held for held in clock.held if held.now == pace.now]
    leaps = clock.held[0].time > pace.now + MAX_DELAY_S
    if len(unanswered) < 2 or (leaps and not _lasts(unanswered, TURN_S)):
        return False
    live = pace.live(MAX_DELAY_S)
    if clock.starts_again(clock.held[0].frame) and not all(c.held or c.sparse for c in live):
        return _most_have_jumped(pace)  # or it only resends, and its burst can be of any length
    patience = max((other.max_delay for other in live), default=0)
    return _most_have_jumped(pace) or _lasts(unanswered, patience + max(clock.lag, 0))


def ends_a_lull(clock: Clock, pace: Pace) -> bool:
    """No frame was due from any camera, so a gap is no surprise. A long one needs two frames."""
    leap = clock.held[0].time - max(pace.now, clock.last)
    if not clock.resting or not 0 < leap < _LONGEST_OUTAGE_S or pace.pacemakers():
        return False
    return leap <= MAX_WAIT_S or len(clock.held) > 1


def may_end_in_a_gap(clock: Clock, now: float) -> bool:
    """At the end of the input. Not if other cameras carried on for long after its stamps leapt."""
    first, last = clock.held[0], clock.held[-1]
    return first.time > last.now == now and now - first.now <= clock.max_delay


def were_set(jumped: Sequence[Clock], forwards: bool, pace: Pace) -> bool:
    """Whether only their clocks have jumped. Otherwise it is a gap, or a new timeline."""
    run_on = pictures_run_on((clock, clock.held[0].frame) for clock in jumped)
    if forwards:
        leap = min(clock.held[0].time for clock in jumped) - pace.now
        walked_on = leap > MAX_DELAY_S and bool(run_on) and not turned_round(jumped)
        firsts = (clock.held[0].frame for clock in jumped)
        stayed = run_on is None and any(len(one.boxes) and not one.moving_only for one in firsts)
        return walked_on or leap > (_LONGEST_STILL_S if stayed else _LONGEST_OUTAGE_S)
    if any(clock.starts_again(clock.held[0].frame) for clock in jumped):
        return False
    back = min(clock.last - clock.held[0].time for clock in jumped)
    return run_on is not False or back <= MAX_DELAY_S or not _most_have_jumped(pace)


def why_dropped(clock: Clock, time: float, frame: Frame, now: float) -> tuple[Fault, str]:
    sent = [clock.last, *(held.time for held in clock.held)]
    if any(abs(time - at) <= SAME_TIME_S for at in sent) or clock.has_sent(frame):
        return Fault.DUPLICATE, "repeats an earlier timestamp"
    if 0 < clock.last - time <= clock.max_delay or clock.skipped(frame):
        return Fault.OUT_OF_ORDER, f"is {clock.last - time:.3f} s older than the one before it"
    if now == -math.inf:
        return Fault.TIME_JUMP, "is later than the one after it"
    return Fault.TIME_JUMP, f"jumps by {time - now:+.1f} s"


def _most_have_jumped(pace: Pace) -> bool:
    live = pace.live(MAX_DELAY_S)
    return 2 * sum(bool(clock.held) for clock in live) > len(live)


def _lasts(run: Sequence[Held], seconds: float) -> bool:
    return run[-1].time - run[0].time >= seconds or len(run) == MAX_HELD

"""What the held frames go to show. `now` is the newest time that has been let through."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence

from floortrack.tracker.faults import Fault
from floortrack.tracker.sync.clock import MAX_DELAY_S, MAX_LEAD_S, SAME_TIME_S, Clock, Held

CONFIRMING_FRAMES = 3
MAX_HELD = 128  # for each camera

_ZONE_S = 900  # time zones differ by quarters of an hour
_START_S = 1.0  # how long the first frames wait for cameras that have yet to report
_SHORT_PROOF_S = 0.5
_LONG_PROOF_S = 4.0  # for what a backlog, or messages sent twice, would also look like


def can_start(clock: Clock, heard: Collection[Clock], cameras: int) -> bool:
    """Whether enough is held to say what time it is. One camera's word could be a wrong clock."""
    confirmed = len(clock.held) >= CONFIRMING_FRAMES
    if len(heard) < cameras:
        return confirmed and _lasts(clock.held, _START_S)
    firsts = [other.held[0].time for other in heard]
    return confirmed or max(firsts) - min(firsts) <= MAX_DELAY_S


def is_straggler(clock: Clock, time: float) -> bool:
    """A repeated frame, or one a little behind its camera's last, that begins no replay."""
    if clock.held and time >= clock.held[-1].time - SAME_TIME_S:
        return time <= clock.held[-1].time + SAME_TIME_S
    behind = clock.last - time
    return -SAME_TIME_S <= behind <= (clock.max_delay if time > clock.first else _SHORT_PROOF_S)


def was_short_pause(clock: Clock, now: float) -> bool:
    held = clock.held
    return len(held) > 1 and held[-2].time > now and held[0].time - held[0].now <= clock.max_delay


def keeps_pace(clock: Clock, now: float, stride: float) -> bool:
    """Whether the held frames, though far from `now`, have advanced just as it has."""
    held = list(clock.held)
    if len(held) < CONFIRMING_FRAMES or abs(held[-1].time - now) <= clock.max_delay:
        return False
    backlog = 0 < held[0].time - clock.last <= clock.max_delay
    if backlog and not _lasts(held, _LONG_PROOF_S):
        return False
    earlier = [one for one in held[: 1 - CONFIRMING_FRAMES] if one.now <= now - _SHORT_PROOF_S]
    if not earlier:
        return False
    since = earlier[0 if backlog else -1]
    return abs((held[-1].time - since.time) - (now - since.now)) <= MAX_LEAD_S + stride


def likely_offset(clock: Clock, now: float, stride: float, began: float) -> float:
    """Arrival only shows that the newest held frame belongs between the last step and the next.

    Within that range, take the likeliest story. `began` is the scene's time after its last jump.
    """
    first, gap, slack = clock.held[0].time, clock.held[-1].time - now, 2e-3
    stories = [
        round(first - clock.last - clock.period, 3),  # the clock jumped between two frames
        _ZONE_S * math.floor((gap + slack) / _ZONE_S),  # it keeps local time
        round(first - began, 3),  # the camera started with the others
        math.floor(gap + slack),  # it was set to the second
    ]
    return next((offset for offset in stories if -slack <= gap - offset <= stride + slack), gap)


def nobody_carries_on(clock: Clock, clocks: Iterable[Clock], now: float) -> bool:
    """Whether the whole scene has jumped with this camera."""
    run = [held for held in clock.held if held.now == now]
    if len(run) < CONFIRMING_FRAMES:
        return False
    backwards = run[0].time <= now
    backlog = clock.held[0].time > clock.last > -math.inf
    sent_twice = run[0].time > max(clock.first, now - clock.max_delay)
    if backwards and (backlog or sent_twice):
        return False
    live = live_clocks(clocks, now)
    if most_have_jumped(live, now):
        return True
    return _lasts(run, max(_LONG_PROOF_S if backwards else 0, *(c.max_delay for c in live)))


def live_clocks(clocks: Iterable[Clock], now: float) -> list[Clock]:
    return [clock for clock in clocks if clock.last >= now - clock.max_delay - clock.period]


def most_have_jumped(live: Sequence[Clock], now: float) -> bool:
    jumped = sum(1 for clock in live if clock.held and clock.held[-1].now == now)
    return 2 * jumped > len(live) or not live


def first_unanswered(clocks: Iterable[Clock], now: float) -> list[float]:
    """Each camera's first time held since `now` last advanced."""
    runs = ([held.time for held in clock.held if held.now == now] for clock in clocks)
    return [run[0] for run in runs if run]


def agreed_time(times: Sequence[float]) -> float:
    """The one that most of the others are near; of equals, the first."""
    ranked = sorted(times)

    def support(time: float) -> int:
        return bisect_right(ranked, time + MAX_DELAY_S) - bisect_left(ranked, time - MAX_DELAY_S)

    return max(times, key=support)


def why_dropped(clock: Clock, time: float, now: float) -> tuple[Fault, str]:
    if clock.has_sent(time):
        return Fault.DUPLICATE, "repeats an earlier timestamp"
    if 0 < clock.last - time <= clock.max_delay:
        return Fault.OUT_OF_ORDER, f"is {clock.last - time:.3f} s older than the one before it"
    if -math.inf < clock.last < time < now:
        return Fault.TOO_LATE, f"is {now - time:.1f} s behind the other cameras"
    if now == -math.inf:
        return Fault.TIME_JUMP, "is later than the one after it"
    return Fault.TIME_JUMP, f"jumps by {time - now:+.1f} s"


def _lasts(run: Sequence[Held], seconds: float) -> bool:
    return run[-1].time - run[0].time >= seconds or len(run) == MAX_HELD

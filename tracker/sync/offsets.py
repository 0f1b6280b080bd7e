"""Finds a camera's clock offset by where its boxes are, which alone tells it from a slow link."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.sync.clock import MAX_LEAD_S, MAX_WAIT_S, Clock, keeps_pace
from floortrack.tracker.sync.evidence import Evidence, Suspect
from floortrack.tracker.sync.held import PROOF_S
from floortrack.tracker.sync.pace import Pace
from floortrack.tracker.sync.trial import (
    FEWEST_BOXES,
    FLANK_S,
    LEAST_OFFSET_S,
    SURE_OFFSET_S,
    Finding,
    Verdict,
)

_SOONEST_S = 0.5  # between two looks at a camera
_BACKOFF = {  # by how much the wait grows after each verdict, and up to how many seconds
    Verdict.IN_TIME: (20.0, 30.0),
    Verdict.AT_REST: (20.0, 10.0),
    Verdict.NO_EVIDENCE: (1.7, 10.0),
    Verdict.NO_FIT: (1.4, 30.0),
}
_ROUTINE = Verdict.IN_TIME, Verdict.AT_REST
_WINDOW_S, _WINDOW_FRAMES = 4.0, 6  # of its boxes, whichever is more
_WINDOWS = 2.5  # that a search looks back at most
_GLANCED_BOXES, _SEARCHED_BOXES, _MOST_SUSPECTS = 64, 160, 4
_REPEATS = 3  # windows that must show an offset of which none is sure
_SEARCHED_S, _STEP_S = 6.0, 0.1  # either way, where arrival gives no hint
SLOWEST_LINK_S = 600.0


class Correction(NamedTuple):
    ahead: float  # seconds by which a camera's stamps are further ahead than was thought
    tolerance: float
    company: Sequence[str] = ()  # other cameras of which the same holds


@dataclass
class _Case:
    due: float  # by the camera's steady time
    lag: float  # when the case was last opened
    last: float = math.inf
    since: float = -math.inf  # its boxes before then may have had another offset
    fresh: float = math.inf  # when a look is due besides
    wait: float = _SOONEST_S
    hints: list[tuple[float, float]] = field(default_factory=list)  # when, and of what offset
    presumed: bool = False  # its offset rests on arrival alone
    late: bool = False  # its boxes have shown that it is


class OffsetJudge:
    """Looks at each camera soon after it starts or its lag changes, and then ever more rarely."""

    def __init__(self, scene: Scene, clocks: Mapping[str, Clock]) -> None:
        self.evidence, self._clocks = Evidence(scene, clocks), clocks
        self._cases: dict[str, _Case] = {}
        self._proven: set[str] = set()  # whose offsets rest on boxes, and so outweigh arrival
        self._usual_fit = 0.5  # of the cameras that are in time

    def forget(self, uid: str) -> None:
        self._cases.pop(uid, None)
        self._proven.discard(uid)

    def presumes(self, uid: str) -> bool:
        """Whether its offset rests on arrival alone, and so may be a slow link instead."""
        return uid in self._cases and self._cases[uid].presumed

    def suspect(self, uid: str) -> None:
        """Look again once a whole window of its boxes has come."""
        clock = self._clocks[uid]
        if case := self._cases.get(uid):
            case.since, case.fresh = clock.last, clock.last + _window(clock)

    def review(self, uid: str, offset: float, pace: Pace) -> Correction | None:
        """`offset` is the one that it is taken to have."""
        clock = self._clocks[uid]
        if (case := self._cases.get(uid)) is None:
            case = _Case(clock.last + 2 * _SOONEST_S, clock.lag, since=clock.last)
            self._cases[uid] = case
        stride = pace.stride or clock.period
        blur = MAX_LEAD_S + (stride if stride < 1 else 1.0)  # of a lag, as arrival shows it
        if paused := clock.last - case.last > 2 * clock.max_lead:
            self._proven.discard(uid)  # its clock may have been set meanwhile
        if paused or abs(clock.lag - case.lag) > blur:
            case.lag, case.wait = clock.lag, _SOONEST_S
            case.due = min(case.due, clock.last + 2 * _SOONEST_S)
            self.suspect(uid)
        case.last = clock.last
        if clock.last >= case.fresh:
            case.due, case.fresh = clock.last, math.inf
        if clock.doubted is None and (clock.last < case.due or len(self._clocks) < 2):
            return None

        lead, own = pace.usual_lag() - clock.lag, self.evidence.of(uid, _window(clock))
        joining, company = clock.joining, self._company(clock)
        boxes, finding = len(own.itself.seen.times), Finding(Verdict.NO_EVIDENCE)
        if boxes >= FEWEST_BOXES:
            finding = self._try(own, company, lead, blur, offset)
            finding = _with_hints(case, clock, finding)
            factor, longest = _BACKOFF.get(finding.verdict, (1.0, math.inf))
            case.wait = min(case.wait * factor, longest)
        case.due = clock.last + case.wait * (_haste(uid) if finding.verdict in _ROUTINE else 1.0)
        doubt_s = _doubt_s(clock, finding, boxes)
        if clock.doubted is not None and clock.last - clock.doubted >= doubt_s:
            clock.doubted = None
        if finding.verdict in _ROUTINE:
            case.since, clock.slip = clock.last, 0.0

        if finding.verdict is Verdict.OFFSET:
            for name in (uid, *company):
                self.forget(name)
            self._proven.update(self._clocks if joining else [uid])
            tolerance = min(max(LEAST_OFFSET_S, abs(finding.ahead) / 4), FLANK_S / 2)
            return Correction(finding.ahead, tolerance, company)
        if finding.verdict is Verdict.IN_TIME:
            case.presumed, clock.punctual = False, True
            self._usual_fit += (finding.fit - self._usual_fit) / 4
        elif finding.verdict is Verdict.NO_FIT and abs(lead) <= SLOWEST_LINK_S:
            case.late = case.late or not clock.punctual
            if case.presumed and abs(offset) < SLOWEST_LINK_S:
                self._cases[uid], clock.punctual = _Case(-math.inf, clock.lag, late=True), False
                return Correction(-offset, LEAST_OFFSET_S)
        elif abs(lead) > clock.max_delay and abs(lead + offset) < blur and uid not in self._proven:
            self.forget(uid)  # its stamps are on time as they are
            return Correction(-offset, blur)
        elif not case.late and _better_presumed(clock, lead, boxes, pace):
            self._cases[uid] = _Case(-math.inf, clock.lag, presumed=True)
            return Correction(finding.ahead or lead - (blur - MAX_LEAD_S) / 2, blur)
        return None

    def _try(
        self, own: Suspect, company: list[str], lead: float, blur: float, offset: float
    ) -> Finding:
        """First no offset. Then what arrival suggests, its own stamps as they are, and any."""
        clock = self._clocks[own.uid]
        on_trial = [self._clocks[uid] for uid in company]

        def is_witness(other: Clock) -> bool:
            """Only if it arrives on time, or wrong clocks would vouch for each other."""
            on_time = abs(other.lag - clock.lag - lead) <= 2 * blur
            return on_time and other.doubted is None and other not in on_trial

        ends = [lead - blur - FLANK_S / 2, lead + blur + FLANK_S / 2]
        if near := abs(lead) <= MAX_WAIT_S:
            oldest = _SEARCHED_S if clock.doubted is None else MAX_WAIT_S
            ends += [-_SEARCHED_S, oldest, -offset if abs(offset) <= MAX_WAIT_S else 0]
        offsets = np.arange(min(ends), max(ends) + _STEP_S, _STEP_S)
        rivals = offsets if clock.joining else np.zeros(1)
        trial = self.evidence.trial([own], is_witness, rivals, _GLANCED_BOXES) if near else None
        if trial and (finding := trial.glance(rivals)):
            return finding
        seconds = _unproven_s(self._cases[own.uid], clock)
        suspects = [self.evidence.of(uid, seconds) for uid in [own.uid, *company][:_MOST_SUSPECTS]]
        trial = self.evidence.trial(suspects, is_witness, offsets, _SEARCHED_BOXES)
        return trial.search(offsets, self._usual_fit) if trial else Finding(Verdict.NO_EVIDENCE)

    def _company(self, clock: Clock) -> list[str]:
        """While a camera is joining: those that began with it, by their stamps and by arrival."""
        if not clock.joining:
            return []
        return [
            uid
            for uid, other in self._clocks.items()
            if other is not clock
            and other.shift == clock.shift
            and other.history
            and abs(other.history[0].time - clock.history[0].time) < min(clock.max_lead, PROOF_S)
            and abs(other.lag - clock.lag) <= clock.max_lead
        ]


def _haste(uid: str) -> float:
    """From 2/3 to 1. Hundreds of cameras that start together must not all be due together."""
    return 1 - zlib.crc32(uid.encode()) / 2**32 / 3


def _window(clock: Clock) -> float:
    return max(_WINDOW_S, _WINDOW_FRAMES * clock.period)


def _unproven_s(case: _Case, clock: Clock) -> float:
    """For how long its boxes have had one offset, and failed to show that it is none."""
    return min(max(clock.last - case.since, _window(clock)), _WINDOWS * _window(clock))


def _doubt_s(clock: Clock, finding: Finding, boxes: int) -> float:
    """For how long a camera's frames stay out, while this is what its boxes say."""
    if clock.joining and finding.verdict in (Verdict.NO_EVIDENCE, Verdict.NO_FIT):
        return _window(clock)
    if finding.verdict in (Verdict.MAYBE_OFFSET, Verdict.NO_FIT):
        return MAX_WAIT_S
    # The witnesses have yet to reach its newest frames, so only some of the boxes can be tried.
    few = finding.verdict is Verdict.NO_EVIDENCE and boxes < 2 * FEWEST_BOXES
    return _WINDOW_S / 2 if few else 0.0


def _with_hints(case: _Case, clock: Clock, finding: Finding) -> Finding:
    """An offset is also sure if the stamps slipped by it, or several windows in a row show it."""
    if finding.verdict is Verdict.IN_TIME:
        case.hints.clear()
    if clock.slip and abs(finding.ahead - clock.slip) < 2 * LEAST_OFFSET_S:
        return Finding(Verdict.OFFSET, clock.slip)
    if finding.verdict is not Verdict.MAYBE_OFFSET:
        return finding
    alike = LEAST_OFFSET_S + abs(finding.ahead) / 4
    case.hints = [hint for hint in case.hints if abs(hint[1] - finding.ahead) < alike]
    if not case.hints or clock.last - case.hints[-1][0] > 0.9 * _unproven_s(case, clock):
        case.hints.append((clock.last, finding.ahead))
        if abs(finding.ahead) < SURE_OFFSET_S:  # more of the same boxes will not make it sure
            case.since = clock.last
    case.wait = _window(clock) / 4
    if len(case.hints) < _REPEATS:
        return finding
    return Finding(Verdict.OFFSET, median(ahead for _, ahead in case.hints))


def _better_presumed(clock: Clock, lead: float, boxes: int, pace: Pace) -> bool:
    """Whether to take a camera that was never on time, and cannot be checked, by its arrival.

    Otherwise all that it sees would be lost, or most cameras would; or no link is that slow.
    """
    if clock.punctual or abs(lead) <= clock.max_delay or pace.on_probation(clock):
        return False
    if abs(lead) > SLOWEST_LINK_S:
        return True
    live = pace.live()
    outnumber = 2 * sum(not other.punctual for other in live) > len(live)
    steady = keeps_pace(clock.history, _WINDOW_S / 2, pace.stride)
    return steady and (outnumber or boxes >= FEWEST_BOXES)

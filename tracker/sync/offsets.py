"""Finds a camera's clock offset by where its boxes are, which alone tells it from a slow link."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.tracker.classes import class_of
from floortrack.tracker.sync.alignment import (
    Sightings,
    Witness,
    in_view,
    usual_level,
    warm_up,
    witness,
)
from floortrack.tracker.sync.clock import MAX_LEAD_S, MAX_WAIT_S, Clock, Sample, keeps_pace
from floortrack.tracker.sync.pace import Pace
from floortrack.tracker.sync.trial import (
    FEWEST_BOXES,
    FLANK_S,
    LEAST_OFFSET_S,
    Finding,
    Trial,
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
_MOST_BOXES, _CANDIDATES, _WITNESSES = 64, 8, 4
_REPEATS = 3  # windows that must show an offset of which none is sure
_SEARCHED_S, _STEP_S = 6.0, 0.1  # either way, where arrival gives no hint
SLOWEST_LINK_S = 600.0


class Correction(NamedTuple):
    ahead: float  # seconds by which a camera's stamps are further ahead than was thought
    tolerance: float


@dataclass
class _Case:
    due: float  # by the camera's steady time
    lag: float  # when the case was last opened
    last: float = math.inf
    fresh: float = math.inf  # when a look is due besides
    wait: float = _SOONEST_S
    hints: list[tuple[float, float]] = field(default_factory=list)  # when, and of what offset
    presumed: bool = False  # its offset rests on arrival alone
    late: bool = False  # its boxes have shown that it is


class OffsetJudge:
    """Looks at each camera soon after it starts or its lag changes, and then ever more rarely."""

    def __init__(self, scene: Scene, clocks: Mapping[str, Clock]) -> None:
        cameras, classes = scene.cameras, scene.classes
        self._classes, self._ground = classes, scene.ground
        self._level = 0.0  # of the ground, in the trial at hand
        self._all_on_floor = all(known.on_floor is not False for known in classes.values())
        self._cameras, self._clocks = list(cameras), clocks
        self._by_uid = {camera.uid: camera for camera in cameras}
        self._positions = np.array([camera.position for camera in cameras]).reshape(-1, 3)
        self._axes = np.array([np.asarray(c.rotation)[:, 2] for c in cameras]).reshape(-1, 3)
        self._cases: dict[str, _Case] = {}
        self._usual_fit = 0.5  # of the cameras that are in time
        if len(cameras) > 1:
            warm_up()

    def forget(self, uid: str) -> None:
        self._cases.pop(uid, None)

    def presumes(self, uid: str) -> bool:
        """Whether its offset rests on arrival alone, and so may be a slow link instead."""
        return uid in self._cases and self._cases[uid].presumed

    def suspect(self, uid: str) -> None:
        """Look again once a whole window of its boxes has come."""
        clock = self._clocks[uid]
        if case := self._cases.get(uid):
            case.fresh = clock.last + _window(clock)

    def review(self, uid: str, offset: float, pace: Pace) -> Correction | None:
        """`offset` is the one that it is taken to have."""
        clock = self._clocks[uid]
        if (case := self._cases.get(uid)) is None:
            case = self._cases[uid] = _Case(clock.last + 2 * _SOONEST_S, clock.lag)
        stride = pace.stride or clock.period
        blur = MAX_LEAD_S + (stride if stride < 1 else 1.0)  # of a lag, as arrival shows it
        if abs(clock.lag - case.lag) > blur or clock.last - case.last > 2 * clock.max_lead:
            case.lag, case.wait = clock.lag, _SOONEST_S
            case.due = min(case.due, clock.last + 2 * _SOONEST_S)
            self.suspect(uid)
        case.last = clock.last
        if clock.last >= case.fresh:
            case.due, case.fresh = clock.last, math.inf
        if clock.doubted is None and (clock.last < case.due or len(self._cameras) < 2):
            return None

        lead, itself = pace.usual_lag() - clock.lag, self._itself(uid)
        boxes, finding = len(itself.seen.times), Finding(Verdict.NO_EVIDENCE)
        if boxes >= FEWEST_BOXES:
            finding = _with_hints(case, clock, self._try(uid, itself, lead, blur, offset))
            factor, longest = _BACKOFF.get(finding.verdict, (1.0, math.inf))
            case.wait = min(case.wait * factor, longest)
        case.due = clock.last + case.wait * (_haste(uid) if finding.verdict in _ROUTINE else 1.0)
        if clock.doubted is not None and clock.last - clock.doubted >= _doubt_s(finding, boxes):
            clock.doubted = None
        if finding.verdict in _ROUTINE:
            clock.slip = 0.0

        if finding.verdict is Verdict.OFFSET:
            self.forget(uid)
            tolerance = min(max(LEAST_OFFSET_S, abs(finding.ahead) / 4), FLANK_S / 2)
            return Correction(finding.ahead, tolerance)
        if finding.verdict is Verdict.IN_TIME:
            case.presumed, clock.punctual = False, True
            self._usual_fit += (finding.fit - self._usual_fit) / 4
        elif finding.verdict is Verdict.NO_FIT and abs(lead) <= SLOWEST_LINK_S:
            case.late = case.late or not clock.punctual
            if case.presumed and abs(offset) < SLOWEST_LINK_S:
                self._cases[uid], clock.punctual = _Case(-math.inf, clock.lag, late=True), False
                return Correction(-offset, LEAST_OFFSET_S)
        elif abs(lead) > clock.max_delay and abs(lead + offset) < blur:
            self.forget(uid)  # its stamps are on time as they are
            return Correction(-offset, blur)
        elif not case.late and _better_presumed(clock, lead, boxes, pace):
            self._cases[uid] = _Case(-math.inf, clock.lag, presumed=True)
            return Correction(finding.ahead or lead - (blur - MAX_LEAD_S) / 2, blur)
        return None

    def _on_floor(self, samples: list[Sample]) -> list[Sample]:
        """Boxes are compared where they meet the floor, so those of what can leave it mislead."""
        if self._all_on_floor:
            return samples
        kept, on_floor = [], cache(lambda label: class_of(label, self._classes).on_floor)
        for sample in samples:
            labels = np.broadcast_to(np.array(sample.categories, object), len(sample.boxes))
            rows = [k for k, label in enumerate(labels) if on_floor(label)]
            kept.append(replace(sample, boxes=np.asarray(sample.boxes).reshape(-1, 4)[rows]))
        return kept

    def _itself(self, uid: str) -> Witness:
        clock = self._clocks[uid]
        since = clock.last - _window(clock)
        samples = self._on_floor([sample for sample in clock.history if sample.time >= since])
        self._level = usual_level(self._by_uid[uid], samples, self._ground)
        return witness(self._by_uid[uid], samples, np.ones(_MOST_BOXES, bool), self._level)

    def _try(self, uid: str, itself: Witness, lead: float, blur: float, offset: float) -> Finding:
        """First no offset. Then what arrival suggests, its own stamps as they are, and any."""
        position, *columns = itself.seen
        # By the golden ratio, which neither a frame's size nor its order can fall in with.
        chosen = np.argsort(np.arange(len(columns[0])) * 0.618034 % 1)[:_MOST_BOXES]
        own = Sightings(position, *(column[chosen] for column in columns))
        # Only those that arrive on time are witnesses, or wrong clocks would vouch for each other.
        usual, others = self._clocks[uid].lag + lead, self._neighbours(uid, own)
        others = [c for c in others if abs(self._clocks[c.uid].lag - usual) <= 2 * blur]

        ends = [lead - blur - FLANK_S / 2, lead + blur + FLANK_S / 2]
        if abs(lead) <= MAX_WAIT_S:
            witnesses = self._witnesses(others, own, 0, 0)
            if witnesses and (finding := Trial(own, itself, witnesses).glance()):
                return finding
            oldest = _SEARCHED_S if self._clocks[uid].doubted is None else MAX_WAIT_S
            ends += [-_SEARCHED_S, oldest, -offset if abs(offset) <= MAX_WAIT_S else 0]
        if not (witnesses := self._witnesses(others, own, min(ends), max(ends))):
            return Finding(Verdict.NO_EVIDENCE)
        offsets = np.arange(min(ends), max(ends) + _STEP_S, _STEP_S)
        return Trial(own, itself, witnesses).search(offsets, 0.6 * self._usual_fit)

    def _neighbours(self, uid: str, own: Sightings) -> list[Camera]:
        """The nearest cameras that face the places that this one sees."""
        middle = own.places[np.abs(own.places - own.places.mean()).argmin()]
        towards = np.array([middle.real, middle.imag, self._level]) - self._positions
        distances = np.linalg.norm(towards, axis=1) + 1e-9
        facing = ((towards * self._axes).sum(axis=1) / distances).clip(0.01)
        nearest = (self._cameras[n] for n in np.argsort(distances / facing**2)[:_CANDIDATES])
        return [camera for camera in nearest if camera.uid != uid]

    def _witnesses(
        self, cameras: list[Camera], own: Sightings, least: float, most: float
    ) -> list[Witness]:
        """Those that see most of the places, with their frames for such offsets."""
        first, last = own.times.min() - most - FLANK_S, own.times.max() - least + FLANK_S
        found = []
        for camera in cameras:
            clock = self._clocks[camera.uid]
            margin = max(2 * clock.period, 0.5)
            since, until = float(first - margin), float(last + margin)
            samples = [sample for sample in clock.history if since <= sample.time <= until]
            sees = in_view(camera, own.places, self._level)
            if len(samples) > 2 and np.count_nonzero(sees):
                found.append((camera, self._on_floor(samples), sees))
        found.sort(key=lambda entry: -np.count_nonzero(entry[2]))
        return [witness(*entry, self._level) for entry in found[:_WITNESSES]]


def _haste(uid: str) -> float:
    """From 2/3 to 1. Hundreds of cameras that start together must not all be due together."""
    return 1 - zlib.crc32(uid.encode()) / 2**32 / 3


def _window(clock: Clock) -> float:
    return max(_WINDOW_S, _WINDOW_FRAMES * clock.period)


def _doubt_s(finding: Finding, boxes: int) -> float:
    """For how long a camera's frames stay out, while this is what its boxes say."""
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
    if not case.hints or clock.last - case.hints[-1][0] > 0.9 * _window(clock):
        case.hints.append((clock.last, finding.ahead))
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

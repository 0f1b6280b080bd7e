"""Tells a clock that is a little wrong from a link that is slow or quick, by where the boxes are.

Either puts a camera's stamps steadily apart from those that arrive with them. If its clock is
wrong, moving objects line up with the other cameras' only once that difference is taken away.
"""

import math
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from statistics import median_low

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.clock import MAX_DELAY_S, MAX_LEAD_S, Clock
from floortrack.tracker.sync.evidence import live_clocks

_KEPT_S, _JUDGED_S = 5.0, 2.0  # of every camera's frames, and of the suspect's
_REVIEW_S, _LONGEST_WAIT_S = 0.2, 20.0  # a camera that is merely late is tried ever more rarely
_RANGE_S, _STEP_S = 0.3, 0.02  # of the offsets tried round the one that arrival suggests
_NEIGHBOURS, _MOST_REFERENCES, _MOST_BOXES = 6, 20_000, 100
_BOXES_PER_SECOND = 20_000  # judged, which keeps the cost to a small share of the tracking
_MIDDLE_M = 0.85  # the height at which the middle of a box is placed
_NEAR_M, _SPEED = 0.3, 2.0  # two views of one object; metres that a second apart counts for
_LEAST_GAIN, _LEAST_SIGMAS, _FEWEST_BOXES = 0.2, 4.0, 9  # in the mean fit, which is from 0 to 1
_PULL = 0.7  # fit given up for each second away from the offset that arrival suggests
# A poor calibration moves all of a camera's boxes one way, which must not pass for a wrong clock.
_SHIFTS = np.mgrid[-0.9:1:0.3, -0.9:1:0.3, :1].reshape(3, -1).T


class SkewJudge:
    def __init__(self, cameras: Sequence[Camera]) -> None:
        self._cameras = {camera.uid: camera for camera in cameras}
        self._seen: defaultdict[str, deque[tuple[float, Floats]]] = defaultdict(deque)
        self._suspects: dict[str, tuple[float, float]] = {}  # since when, and when to try next
        self._newest = self._reviewed = -math.inf

    def add(self, frame: Frame) -> None:
        seen = self._seen[frame.camera]
        seen.append((frame.time, frame.boxes))
        while seen[0][0] < frame.time - _KEPT_S:
            seen.popleft()
        if frame.time > self._newest:
            self._newest = frame.time

    def review(self, clocks: Mapping[str, Clock]) -> tuple[str, float] | None:
        """A camera whose stamps are shown to run ahead, and by how many seconds."""
        now = self._newest
        if now <= self._reviewed + _REVIEW_S:
            return None
        self._reviewed = now
        usual = median_low([clock.lag for clock in live_clocks(clocks.values(), now)] or [0.0])
        leads = {uid: lead for uid, clock in clocks.items() if (lead := _lead(clock, usual))}
        self._suspects = {uid: self._suspects.get(uid, (now, now)) for uid in leads}
        if not leads:
            return None
        uid, (since, due) = min(self._suspects.items(), key=lambda suspect: suspect[1][1])
        if now < due:
            return None
        self._suspects[uid] = since, now + min((now - since) / 8, _LONGEST_WAIT_S)
        reach = min(max(_RANGE_S, clocks[uid].period), 1.0)
        offsets = leads[uid] + np.arange(-reach, reach + _STEP_S / 2, _STEP_S)
        offset = self._fitting_offset(uid, offsets[np.abs(offsets) >= MAX_LEAD_S])
        return None if offset is None else (uid, offset)

    def _fitting_offset(self, uid: str, offsets: Floats) -> float | None:
        """The best of `offsets`, if it fits the other cameras clearly better than none does."""
        from scipy.spatial import KDTree

        others, own = self._references(uid), self._events(uid)
        self._reviewed += (len(others) + len(own)) / _BOXES_PER_SECOND
        if not len(others):
            return None
        # Only boxes that the others' frames cover, both as stamped and as corrected.
        offset = np.median(offsets)
        first, last = others[:, 2].min() + max(offset, 0), others[:, 2].max() + min(offset, 0)
        own = own[(own[:, 2] >= max(first, last - _JUDGED_S)) & (own[:, 2] <= last)]
        if len(own) < _FEWEST_BOXES:
            return None
        own = own[np.linspace(0, len(own) - 1, min(len(own), _MOST_BOXES), dtype=int)]
        trials = own + np.vstack([_SHIFTS, np.outer(offsets, [0, 0, -1])])[:, None]
        tree = KDTree(others * [1, 1, _SPEED], balanced_tree=False)
        distances, _ = tree.query(trials * [1, 1, _SPEED], distance_upper_bound=4 * _NEAR_M)
        fits = np.exp(-0.5 * (distances / _NEAR_M) ** 2)
        shifted, retimed = fits[: len(_SHIFTS)], fits[len(_SHIFTS) :]
        best = int(np.argmax(retimed.mean(axis=1) - _PULL * np.abs(offsets - offset)))
        gains = retimed[best] - shifted[shifted.mean(axis=1).argmax()]
        needed = max(_LEAST_GAIN, _LEAST_SIGMAS * gains.std() / math.sqrt(len(gains)))
        return round(float(offsets[best]), 3) if gains.mean() > needed else None

    def _references(self, uid: str) -> Floats:
        """The events of the nearest cameras that are not under suspicion themselves."""
        place = self._cameras[uid].position
        others = [camera for camera in self._cameras.values() if camera.uid not in self._suspects]
        others.sort(key=lambda camera: math.dist(camera.position, place))
        events = np.zeros((0, 3))
        for camera in others[:_NEIGHBOURS]:
            if len(events) < _MOST_REFERENCES:
                events = np.vstack([events, self._events(camera.uid)])
        return events

    def _events(self, uid: str) -> Floats:
        """(n, 3) world x, y and time of a camera's recent boxes."""
        camera = self._cameras[uid]
        seen = [(time, boxes) for time, boxes in self._seen[uid] if len(boxes)]
        if not seen:
            return np.zeros((0, 3))
        boxes = np.vstack([boxes for _, boxes in seen]).astype(float)
        times = np.repeat([time for time, _ in seen], [len(boxes) for _, boxes in seen])
        floor = camera.floor_points((boxes[:, :2] + boxes[:, 2:]) / 2)
        places = floor + (camera.position[:2] - floor) * _MIDDLE_M / camera.position[2]
        good = np.isfinite(places).all(axis=1) & (times > self._newest - _KEPT_S)
        return np.column_stack([places, times])[good]


def _lead(clock: Clock, usual_lag: float) -> float:
    """By about how much a camera's stamps may run ahead; 0 if there is no reason to think so."""
    if clock.held or not clock.period:
        return 0.0
    if abs(lead := usual_lag - clock.lag) > MAX_LEAD_S:
        return lead + math.copysign(min(clock.period, 1.0) / 2, lead)  # lags miss part of a period
    # An earlier finding stays open to doubt, so that a mistake cannot last.
    return -clock.learned_offset if MAX_LEAD_S < abs(clock.learned_offset) <= MAX_DELAY_S else 0.0

"""Counts what was dropped or noticed, and logs it without flooding the log."""

import logging
import math
import time
from collections import Counter
from threading import Lock
from typing import NamedTuple

from floortrack.tracker.faults import Fault

log = logging.getLogger(__name__)

QUIET_S = 30  # between two lines about the same fault of the same camera


class Drop(NamedTuple):
    fault: Fault
    detail: str
    time: float  # monotonic


class Tally:
    """A listener for `Faults`, safe on any thread. Cameras are configured uids, or empty."""

    def __init__(self, scene: str = "") -> None:
        self._scene = scene
        self._counts: Counter[tuple[Fault, str]] = Counter()
        self._quiet_until: dict[tuple[Fault, str], float] = {}
        self._latest: dict[tuple[str, str], Drop] = {}  # by camera, and by what was lost
        self._overloaded = -math.inf
        self._lock = Lock()

    def __call__(self, fault: Fault, camera: str = "", detail: str = "") -> None:
        key, now = (fault, camera), time.monotonic()
        subject = (fault, "") if fault is Fault.OVERLOAD else key  # it hits all cameras at once
        with self._lock:
            self._counts[key] += 1
            self._latest[camera, fault.cost] = Drop(fault, detail, now)
            self._overloaded = now if fault is Fault.OVERLOAD else self._overloaded
            if now < self._quiet_until.get(subject, 0):
                return
            self._quiet_until[subject] = now + QUIET_S
            count = self._counts[key]
        fields = {"scene": self._scene, "camera": camera, "reason": fault.value, "count": count}
        what = f"{fault.cost} dropped, {fault.value}" if fault.cost else fault.value
        parts = [camera and f"camera {camera}", what, detail]
        level = logging.WARNING if fault.cost else logging.INFO
        log.log(level, "%s", ": ".join(filter(None, parts)), extra={"fields": fields})

    def latest(self, camera: str, within_s: float = math.inf, unit: str = "message") -> Drop | None:
        drop = self._latest.get((camera, unit))
        return drop if drop and time.monotonic() - drop.time < within_s else None

    def overloaded(self, within_s: float) -> bool:
        return time.monotonic() - self._overloaded < within_s

    def by_reason(self) -> Counter[Fault]:
        total: Counter[Fault] = Counter()
        for (fault, _), count in self._snapshot():
            total[fault] += count
        return total

    def dropped(self, unit: str) -> Counter[str]:
        """By camera: each "message" or each "box"."""
        total: Counter[str] = Counter()
        for (fault, camera), count in self._snapshot():
            total[camera] += count if fault.cost == unit else 0
        return total

    def _snapshot(self) -> list[tuple[tuple[Fault, str], int]]:
        with self._lock:
            return list(self._counts.items())

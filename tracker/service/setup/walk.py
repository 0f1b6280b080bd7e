"""A calibration walk: `calibrate auto` on live traffic, tried again as the footage grows."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Thread
from time import monotonic, thread_time

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.site.solve import Solution
from floortrack.common.errors import InputError
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.auto import Newcomer, place_newcomers, staged
from floortrack.tracker.health.box_filter import BoxFilter
from floortrack.tracker.health.footage import Collector
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.service.setup.traffic import Traffic

log = logging.getLogger(__name__)

GRID = (16, 9)  # cells across and down an image, in which feet are counted
FIRST_TRY_S = 20  # of people in one camera's view
GROWTH = 1.4  # of the footage, from one try to the next
LULL_S, LONGEST_S = 3.0, 1800.0  # by the wall clock
POLL_S = 0.25


class _Stopped(Exception):
    pass


class Coverage:
    """Where and for how long one camera has seen people."""

    def __init__(self, resolution: tuple[int, int]) -> None:
        self.feet = np.zeros(GRID[::-1], int)
        self.seconds: set[int] = set()
        self._cell = np.divide(resolution, GRID)

    def add(self, time: float, boxes: np.ndarray) -> None:
        feet = np.column_stack([boxes[:, ::2].mean(axis=1), boxes[:, 3]])
        columns, rows = np.clip(feet // self._cell, 0, np.subtract(GRID, 1)).astype(int).T
        self.feet[rows, columns] += 1
        self.seconds.add(int(time))


class Walk:
    """It begins with the traffic that is kept. Any thread may read its attributes.

    Args:
        tracking: Whether the service has scenes to track, which then get half of the time.
    """

    def __init__(
        self,
        traffic: Traffic,
        newcomers: Sequence[Newcomer],
        into: Scene | None,
        tracking: Callable[[], bool],
    ) -> None:
        self.newcomers, self.into = newcomers, into
        self.coverage = {one.camera.uid: Coverage(one.camera.resolution) for one in newcomers}
        self.solution: Solution | None = None
        self.tries, self.doing, self.done, self.problem = 0, "", 0.0, ""
        scene = staged(newcomers, into)
        self._decoder, self._filter = Decoder(scene), BoxFilter(scene)
        self._collector = Collector(scene)
        self._traffic, self._count, self._tracking = traffic, 0, tracking
        self._grown = self._rested = monotonic()
        self._stop = Event()
        Thread(target=self._run, name="walk", daemon=True).start()

    @property
    def running(self) -> bool:
        return not self._stop.is_set()

    def stop(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        tried, end = 0, monotonic() + LONGEST_S
        with suppress(_Stopped):
            while not self._stop.wait(POLL_S) and monotonic() < end:
                self._collect()
                seconds = [len(each.seconds) for each in self.coverage.values()]
                paused = monotonic() > self._grown + LULL_S
                if max(seconds) >= FIRST_TRY_S and sum(seconds) > tried * (1 if paused else GROWTH):
                    tried = sum(seconds)
                    self._try()
        self._stop.set()

    def _collect(self) -> None:
        messages, self._count = self._traffic.since(self._count)
        for camera, payload, _ in messages:
            if camera in self._collector.reels:
                for frame in self._decoder.frames(payload, camera):
                    self._add(frame)

    def _add(self, frame: Frame) -> None:
        self._collector.add(frame)
        if len(frame.boxes) and (coverage := self.coverage.get(frame.camera)):
            people = frame.boxes[self._filter.people(frame) & self._filter.wanted(frame)]
            if len(people):
                coverage.add(frame.time, people)
                self._grown = monotonic()

    def _try(self) -> None:
        reels = {uid: reel.copy() for uid, reel in self._collector.reels.items()}
        self.doing, self.done, self._rested = "following people", 0.0, thread_time()
        try:
            self.solution = place_newcomers(reels, self.newcomers, self.into, (), self._progress)
            self.problem = ""
        except _Stopped:
            raise
        except Exception as error:
            log.error("calibrating failed: %s", error, exc_info=not isinstance(error, InputError))
            self.problem = f"the last try failed: {error}"
        finally:
            self.doing = ""
        self.tries += 1

    def _progress(self, doing: str, done: float) -> None:
        self.doing, self.done = doing, done
        if self._stop.wait((thread_time() - self._rested) * self._tracking()):
            raise _Stopped
        self._rested = thread_time()
        self._collect()

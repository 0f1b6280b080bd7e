"""Frames as they arrive to tracks: the time stage, then the engine. Files and MQTT both use it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import msgspec

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_SETTINGS, Tracker
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.screen import Screen
from floortrack.tracker.sync.steps import Stepper
from floortrack.tracker.tracks import Tracks

_LEAST_PATIENCE_S = 0.25


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    frames: list[Frame]  # in scene time, in the order of `tracks.matches`
    tracks: Tracks  # later than those of the step before, but for its `clock_step`
    timeline: int  # goes up when time has gone back, and tracking has started afresh


@dataclass(frozen=True, slots=True)
class CameraTiming:
    frames: int  # how many have been tracked
    last: float | None  # scene time of the newest
    period: float | None
    lag: float  # seconds by which that frame was behind the quickest camera's when it arrived
    offset: float  # by which its stamps are ahead of scene time, stated and learned together


class Pipeline:
    """Takes frames one at a time, in any order and on any clock, and tracks them step by step.

    The steps depend only on the frames and their order, unless `close_step` is called.
    """

    tracker: Tracker
    _stepper: Stepper

    def __init__(
        self, scene: Scene, settings: Settings = DEFAULT_SETTINGS, faults: Faults | None = None
    ) -> None:
        self.scene = scene
        self.faults = faults or Faults()
        self._settings = settings
        self._screen = Screen(scene, self.faults)
        self._begin_timeline()

    def push(self, frame: Frame) -> list[Step]:
        """The steps that this frame completes: most often none or one."""
        return self._gather(self._screen.push(frame))

    def flush(self) -> list[Step]:
        """The last steps, at the end of the input."""
        return self._gather(self._screen.finish()) + self._track(self._stepper.flush())

    def run(self, frames: Iterable[Frame]) -> Iterator[Step]:
        for frame in frames:
            yield from self.push(frame)
        yield from self.flush()

    @property
    def waiting(self) -> bool:
        """Whether a step is open. A live caller gives it `patience` seconds, then closes it."""
        return self._stepper.waiting or self._screen.starting

    @property
    def period(self) -> float:
        """Seconds from one step to the next; 1 at most, and until it is known."""
        return self._stepper.period

    @property
    def patience(self) -> float:
        return _LEAST_PATIENCE_S if self._screen.starting else max(_LEAST_PATIENCE_S, self.period)

    def close_step(self) -> list[Step]:
        """Stop waiting for the cameras that have not reported."""
        return self._gather(self._screen.start()) + self._track(self._stepper.close())

    def set_scene(self, scene: Scene) -> None:
        """Carry on with other cameras or calibrations, keeping the tracks."""
        self.scene = scene
        self.tracker.set_scene(self._tracked_scene())
        self._screen.set_scene(scene)
        self._stepper.keep(self._screen.clocks)

    def cameras(self) -> dict[str, CameraTiming]:
        screen = self._screen
        quickest = min([0.0, *(clock.lag for clock in screen.pace.pacemakers())])
        return {
            uid: CameraTiming(
                clock.frames,
                clock.tracked + screen.scene_clock.shift if clock.tracked > -math.inf else None,
                clock.period or None,
                max(clock.lag - quickest, 0.0),
                clock.stated_offset + screen.scene_clock.offset(clock),
            )
            for uid, clock in screen.clocks.items()
        }

    def _begin_timeline(self) -> None:
        self._timeline = self._screen.timeline
        self._published_ms = -math.inf
        self._shift = 0.0  # the scene's time less the engine's, as last published
        self._stepper = Stepper(self._screen.clocks, self.faults)
        self.tracker = Tracker(self._tracked_scene(), self._settings)

    def _tracked_scene(self) -> Scene:
        """IDs derive from the scene's uid and the time, so a repeated time needs a new uid."""
        if self._timeline == 0:
            return self.scene
        return replace(self.scene, uid=f"{self.scene.uid}/{self._timeline}")

    def _gather(self, frames: Iterable[Frame]) -> list[Step]:
        steps: list[Step] = []
        for frame in frames:
            if self._screen.timeline != self._timeline:
                steps += self._track(self._stepper.flush())
                self._begin_timeline()
            if batches := self._stepper.push(frame, self._screen.clocks[frame.camera].period):
                steps += self._track(batches)
        return steps

    def _track(self, batches: list[list[Frame]]) -> list[Step]:
        """A batch of late frames improves the tracks, but a timestamp is published only once."""
        steps = []
        for frames in batches:
            tracks = self.tracker.update(frames)
            if (stamp := round(tracks.time * 1000)) > self._published_ms:
                steps.append(self._in_scene_time(frames, tracks))
                self._published_ms = stamp
        return steps

    def _in_scene_time(self, frames: list[Frame], tracks: Tracks) -> Step:
        shift = (
            self._screen.scene_clock.shift
            if self._screen.timeline == self._timeline
            else self._shift
        )
        if shift or self._shift:
            clock_step = shift - self._shift if self._published_ms > -math.inf else 0.0
            frames = [msgspec.structs.replace(frame, time=frame.time + shift) for frame in frames]
            tracks, self._shift = on_clock(tracks, shift, clock_step), shift
        return Step(frames, tracks, self._timeline)


def on_clock(tracks: Tracks, ahead: float, clock_step: float) -> Tracks:
    """The same tracks, by a clock that is so many seconds ahead."""
    time, first_seen = tracks.time + ahead, tracks.first_seen + ahead
    swaps = tuple(swap._replace(since=swap.since + ahead) for swap in tracks.swaps)
    return replace(tracks, time=time, first_seen=first_seen, clock_step=clock_step, swaps=swaps)

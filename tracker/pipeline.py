"""Frames as they arrive to tracks: the time stage, then the engine. Files and MQTT both use it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import msgspec

from floortrack.calibration import levels
from floortrack.calibration.scene.model import Scene
from floortrack.tracker.engine import tracker as engine
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_SETTINGS, Tracker
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.scene_messages import SceneEncoder
from floortrack.tracker.packing import pack, unpack
from floortrack.tracker.sync import alignment
from floortrack.tracker.sync.clock import MAX_DELAY_S
from floortrack.tracker.sync.lulls import Lulls
from floortrack.tracker.sync.screen import Screen
from floortrack.tracker.sync.steps import LONGEST_PERIOD_S, Stepper
from floortrack.tracker.tracks import Tracks

_LEAST_PATIENCE_S = 0.25


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    frames: list[Frame]  # in scene time, in the order of `tracks.matches`; none in a lull
    tracks: Tracks  # later than those of the step before, but for its `clock_step`
    timeline: int  # goes up when time has gone back, and tracking has started afresh


@dataclass(frozen=True, slots=True)
class CameraTiming:
    frames: int  # how many have been tracked
    last: float | None  # scene time of the newest
    period: float | None
    lag: float  # seconds by which that frame was behind the quickest camera's when it arrived
    offset: float  # by which its stamps are ahead of scene time, stated and learned together
    longest_lull: float  # seconds for which it may send nothing because it sees nothing
    presumed: float  # the part of `offset` that rests on arrival alone


class _Saved(msgspec.Struct):
    shift: float  # the scene's time less the engine's
    tracker: bytes


class Pipeline:
    """Takes frames one at a time, in any order and on any clock, and tracks them step by step.

    The steps depend only on the frames and their order, unless `close_step` or `rest` is called.
    """

    tracker: Tracker
    _stepper: Stepper
    _published_before_ms: float

    def __init__(
        self, scene: Scene, settings: Settings = DEFAULT_SETTINGS, faults: Faults | None = None
    ) -> None:
        self.scene = scene
        self.faults = faults or Faults()
        self._settings = settings
        self._screen, self._pushed = Screen(scene, self.faults), False
        self._begin_timeline()

    def push(self, frame: Frame) -> list[Step]:
        """The steps that this frame completes: most often none or one."""
        if self.scene.feeds and (feed := self.scene.feeds.get(frame.camera)):
            stated = frame.moving_only if feed.moving_only is None else feed.moving_only
            sparse = frame.skips_empty or frame.moving_only
            frame = msgspec.structs.replace(frame, moving_only=stated, skips_empty=sparse)
        self._pushed = True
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

    def may_rest(self, seconds: float) -> bool:
        """Whether no frame for so long can mean only that there is nothing to see."""
        return self._lulls.explain(self._newest + seconds)

    def rest(self, seconds: float) -> list[Step]:
        """For a live caller: the steps of the first `seconds` of such a lull."""
        until = self._newest + seconds
        steps = self._fill(until, until)
        if until - self._now >= LONGEST_PERIOD_S and (
            frames := self._lulls.empty_frames(until, until)
        ):
            steps += self._update([], frames)
        return steps

    def set_scene(self, scene: Scene) -> None:
        """Carry on with other cameras or calibrations, keeping the tracks."""
        self.scene = scene
        self.tracker.set_scene(self._tracked_scene())
        self._screen.set_scene(scene)
        self._stepper.keep(self._screen.clocks)
        self._lulls.keep(self._screen.clocks)

    def save(self) -> bytes:
        return pack(_Saved(self._shift, self.tracker.save()))

    def restore(self, saved: bytes, published: float | None = None) -> None:
        """As `Tracker.restore`. Once frames have been pushed it is too late, and nothing changes.

        If the frames carry on, no step repeats the scene's time up to `published`.
        """
        state = unpack(saved, _Saved)
        if not self._pushed:
            self.tracker.restore(state.tracker)
            self._screen.scene_clock.shift = self._shift = state.shift
            if published is not None:
                self._published_before_ms = round((published - state.shift) * 1000)

    def longest_lull(self, camera: str) -> float:
        """Seconds for which it may send nothing because it sees nothing."""
        return self._lulls.longest(camera)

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
                self._lulls.longest(uid),
                screen.scene_clock.offset(clock) if screen.presumes(uid) else 0.0,
            )
            for uid, clock in screen.clocks.items()
        }

    def _begin_timeline(self) -> None:
        self._timeline = self._screen.timeline
        self._published_ms = -math.inf
        self._published_before_ms = -math.inf  # by an earlier run
        self._shift = 0.0  # the scene's time less the engine's, as last published
        self._now = self._newest = -math.inf  # the engine's time, and that of its last real step
        self._ahead = 0.0  # the engine's time less steady time
        self._shows_someone = False
        self._lulls = Lulls(self._screen.clocks)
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
            clock = self._screen.clocks[frame.camera]
            # A heartbeat sets no pace.
            period = 0.0 if clock.resting and clock.rest else clock.period
            if batches := self._stepper.push(frame, period):
                steps += self._track(batches)
        return steps

    def _track(self, batches: list[list[Frame]]) -> list[Step]:
        steps = []
        for batch in batches:
            frames = self._in_engine_time(batch)
            times = [frame.time for frame in frames]
            if self._lulls:
                steps += self._fill(min(times) - self._lulls.period / 2, min(times))
            self._newest = newest = max(self._now, *times)
            self._lulls.note(frames, newest)
            steps += self._update(frames, self._lulls.empty_frames(newest, newest))
        return steps

    def _in_engine_time(self, frames: list[Frame]) -> list[Frame]:
        """If what was taken for a lull was a pause in the stream, the engine has run ahead."""
        if self._now > self._newest:
            overshoot = self._now - self._ahead - max(frame.time for frame in frames)
            self._ahead += overshoot + self.period if overshoot > MAX_DELAY_S else 0.0
        return _later(frames, self._ahead) if self._ahead else frames

    def _fill(self, until: float, silent_until: float) -> list[Step]:
        """Steps for a time without frames, for as long as there is someone to show."""
        steps, period, time = [], self._lulls.period, self._now
        while (
            self._shows_someone and (time := time + period) <= until and self._lulls.explain(time)
        ):
            if frames := self._lulls.empty_frames(time, silent_until):
                steps += self._update([], frames)
        return steps

    def _update(self, frames: list[Frame], left_out: list[Frame]) -> list[Step]:
        """A batch of late frames improves the tracks, but a timestamp is published only once."""
        tracks = self.tracker.update(frames + left_out)
        self._now, self._shows_someone = tracks.time, len(tracks.ids) > 0
        stamp, carried_on = round(tracks.time * 1000), self.tracker.carried_on
        if stamp <= self._published_ms or (carried_on and stamp <= self._published_before_ms):
            return []
        step, self._published_ms = self._in_scene_time(frames, tracks), stamp
        return [step]

    def _in_scene_time(self, frames: list[Frame], tracks: Tracks) -> Step:
        shift = (
            self._screen.scene_clock.shift - self._ahead
            if self._screen.timeline == self._timeline
            else self._shift
        )
        if shift or self._shift:
            clock_step = shift - self._shift if self._published_ms > -math.inf else 0.0
            frames = _later(frames, shift)
            tracks, self._shift = on_clock(tracks, shift, clock_step), shift
        return Step(frames, tracks, self._timeline)


def warm_up() -> None:
    """Load every kernel from frames to messages, compiling those that are not yet cached."""
    engine.warm_up()
    alignment.warm_up()
    SceneEncoder(Scene("", "", ()))
    levels.warm_up()


def _later(frames: list[Frame], seconds: float) -> list[Frame]:
    return [msgspec.structs.replace(frame, time=frame.time + seconds) for frame in frames]


def on_clock(tracks: Tracks, ahead: float, clock_step: float) -> Tracks:
    """The same tracks, by a clock that is so many seconds ahead."""
    time, first_seen = tracks.time + ahead, tracks.first_seen + ahead
    swaps = tuple(swap._replace(since=swap.since + ahead) for swap in tracks.swaps)
    tracks = replace(tracks, time=time, first_seen=first_seen, clock_step=clock_step, swaps=swaps)
    if tracks.unbounded is not None:
        tracks.unbounded = on_clock(tracks.unbounded, ahead, clock_step)
    return tracks

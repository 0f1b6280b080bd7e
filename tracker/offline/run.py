"""Recorded frames to tracks, for every scene of a scene file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, tee

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.tracks import Tracks

Observe = Callable[[Pipeline, Step], None]


def track_scenes(
    scenes: Sequence[Scene],
    frames: Iterable[Frame],
    settings: Settings,
    faults: Faults,
    smoothed: bool = False,
    observe: Observe = lambda pipeline, step: None,
) -> Iterator[tuple[Scene, Tracks]]:
    """Each frame goes to the scenes that have its camera. `smoothed` uses hindsight as well."""
    if smoothed:
        raw = settings.model_copy(update={"smoothing_s": 0.0})
        return _smoothed(scenes, _steps(scenes, frames, raw, faults, observe))
    steps = _steps(scenes, frames, settings, faults, observe)
    return ((scene, step.tracks) for scene, step in steps)


def _steps(
    scenes: Sequence[Scene],
    frames: Iterable[Frame],
    settings: Settings,
    faults: Faults,
    observe: Observe,
) -> Iterator[tuple[Scene, Step]]:
    pipelines = [Pipeline(scene, settings, faults) for scene in scenes]
    by_camera = defaultdict(list)
    for pipeline in pipelines:
        for camera in pipeline.scene.cameras:
            by_camera[camera.uid].append(pipeline)
    for frame in frames:
        for pipeline in by_camera[frame.camera]:
            for step in pipeline.push(frame):
                observe(pipeline, step)
                yield pipeline.scene, step
    for pipeline in pipelines:
        for step in pipeline.flush():
            observe(pipeline, step)
            yield pipeline.scene, step


def _smoothed(
    scenes: Sequence[Scene], steps: Iterator[tuple[Scene, Step]]
) -> Iterator[tuple[Scene, Tracks]]:
    """Scene after scene, and each timeline on its own."""
    from floortrack.tracker.offline.smoother.window import smooth

    for scene, copy in zip(scenes, tee(steps, len(scenes)), strict=True):
        own = (step for owner, step in copy if owner is scene)
        for _, timeline in groupby(own, lambda step: step.timeline):
            for tracks in smooth((step.tracks for step in timeline), scene.area):
                yield scene, tracks

"""Recorded frames to tracks, for every scene of a scene file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, tee
from typing import NamedTuple

from floortrack.calibration.scene.model import Scene
from floortrack.common.polygons import union
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.offline.sites import Glance, Sites
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.tracks import Tracks

Observe = Callable[[Pipeline, Step], None]


class _Seen(NamedTuple):
    scene: Scene
    timeline: int
    tracks: Tracks
    glance: Glance | None


def track_scenes(
    scenes: Sequence[Scene],
    frames: Iterable[Frame],
    settings: Settings,
    faults: Faults,
    smoothed: bool = False,
    observe: Observe = lambda pipeline, step: None,
    sites: Sites | None = None,
) -> Iterator[tuple[Scene, Tracks]]:
    """Each frame goes to the scenes that have its camera. `smoothed` uses hindsight as well.

    The scenes of a site hand IDs over, by way of `sites` if that is given.
    """
    sites = sites or Sites(scenes, settings)
    if smoothed:
        settings = settings.model_copy(update={"smoothing_s": 0.0})
    steps = _steps(scenes, frames, settings, faults, observe)
    seen = (_Seen(p.scene, step.timeline, step.tracks, sites.glance(p)) for p, step in steps)
    return (
        (scene, sites.name(scene, tracks, glance))
        for scene, _, tracks, glance in (_smoothed(scenes, seen) if smoothed else seen)
    )


def _steps(
    scenes: Sequence[Scene],
    frames: Iterable[Frame],
    settings: Settings,
    faults: Faults,
    observe: Observe,
) -> Iterator[tuple[Pipeline, Step]]:
    pipelines = [Pipeline(scene, settings, faults) for scene in scenes]
    by_camera = defaultdict(list)
    for pipeline in pipelines:
        for camera in pipeline.scene.cameras:
            by_camera[camera.uid].append(pipeline)
    for frame in frames:
        for pipeline in by_camera[frame.camera]:
            for step in pipeline.push(frame):
                observe(pipeline, step)
                yield pipeline, step
    for pipeline in pipelines:
        for step in pipeline.flush():
            observe(pipeline, step)
            yield pipeline, step


def _smoothed(scenes: Sequence[Scene], seen: Iterator[_Seen]) -> Iterator[_Seen]:
    """Scene after scene, but those of a site together, in the order in which their steps came."""
    groups: dict[object, list[Scene]] = defaultdict(list)
    for scene in scenes:
        groups[scene.site or scene].append(scene)
    for group, copy in zip(groups.values(), tee(seen, len(groups)), strict=True):
        order, *copies = tee((one for one in copy if one.scene in group), len(group) + 1)
        smoothers = dict(zip(group, map(_smooth_scene, group, copies), strict=True))
        for one in order:
            yield one._replace(tracks=next(smoothers[one.scene]))


def _smooth_scene(scene: Scene, seen: Iterator[_Seen]) -> Iterator[Tracks]:
    """A step for each of the scene's own, and each timeline by itself."""
    from floortrack.tracker.offline.smoother.window import smooth

    own = (step for step in seen if step.scene is scene)
    for _, timeline in groupby(own, lambda step: step.timeline):
        steps = (step.tracks for step in timeline)
        if scene.site and scene.area:  # hand-over needs what lies beyond the area too
            edges, whole = union([scene.area]), (tracks.unbounded or tracks for tracks in steps)
            yield from (tracks.bounded(edges) for tracks in smooth(whole))
        else:
            yield from smooth(steps, scene.area)

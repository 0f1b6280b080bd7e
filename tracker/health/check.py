"""Judging a scene's cameras by a recording of people walking through it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.adjustment import Fit
from floortrack.calibration.solvers.people.sightings import Sightings, Views
from floortrack.calibration.solvers.people.survey import survey_now
from floortrack.calibration.solvers.people.verdict import Verdict, judge
from floortrack.common.errors import InputError
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.sampler import Sampler
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.pipeline import Pipeline

BOXES_PER_CAMERA, MOST_BOXES = 4000, 150_000  # a longer recording is thinned evenly
CLOCK_ALARM_S, CLOCK_ALARM_FRAMES = 0.05, 0.75  # less passes for unsynchronised shutters
LARGE_OFFSET_S = 0.3  # over which people turn so much that the camera seems to have moved too
LOOSE_SLACK = 2.0  # times the ordinary error, where the calibration is poor as a whole


@dataclass(frozen=True)
class Findings:
    verdicts: list[Verdict]  # in the order of the scene's cameras
    loose: bool  # a third of the cameras or more are off, so none can serve as the reference
    mistimed: frozenset[str]
    views: Views
    fit: Fit


def check(scene: Scene, frames: Iterable[Frame], tracked_with: Scene | None = None) -> Findings:
    """Judge each camera against the people that the others see.

    `tracked_with` is a better calibration to follow the people with, if one is known.
    """
    pipeline = Pipeline(tracked_with or scene)
    views = Views(scene.cameras, _sample(pipeline, frames))
    fit = survey_now(views)
    verdicts = judge(views, fit)
    limit = _tolerance(fit)
    residuals = np.array([v.residual_m for v in verdicts if v.residual_m is not None])
    if loose := bool(np.sum(residuals > limit) >= max(2, len(residuals) / 3)):
        fit = survey_now(views, LOOSE_SLACK)
        verdicts = judge(views, fit, limit)
    periods = {uid: timing.period or 0 for uid, timing in pipeline.cameras().items()}
    mistimed = frozenset(
        verdict.camera
        for verdict in verdicts
        if abs(verdict.sure_clock_s)
        > max(CLOCK_ALARM_S, CLOCK_ALARM_FRAMES * periods[verdict.camera])
    )
    verdicts = [
        _blame_clock(verdict) if verdict.camera in mistimed else verdict for verdict in verdicts
    ]
    return Findings(verdicts, loose, mistimed, views, fit)


def _blame_clock(verdict: Verdict) -> Verdict:
    if abs(verdict.sure_clock_s) > LARGE_OFFSET_S:
        detail = f"{verdict.clock_detail}, too much for its pose to be judged"
        return replace(verdict, status="clock", detail=detail)
    return replace(verdict, status="clock") if verdict.status == "ok" else verdict


def _tolerance(fit: Fit) -> float:
    """The residual in metres that a detector as noisy as this one could cause by its biases."""
    misses = fit.equations.misses
    return float(np.clip(4.5 * np.median(misses), 0.07, 0.11)) if len(misses) else math.inf


def _sample(pipeline: Pipeline, frames: Iterable[Frame]) -> Sightings:
    sampler, limit = Sampler(pipeline.scene), BOXES_PER_CAMERA * len(pipeline.scene.cameras)
    kept: list[Sightings] = []
    count, stride, boxes = 0, 1, 0
    for step in pipeline.run(merge_frames([frames], pipeline.scene)):
        if (instant := sampler.add(step.frames, step.tracks)) and len(instant.boxes):
            if count % stride == 0:
                kept.append(instant)
                boxes += len(instant.boxes)
            count += 1
            if boxes > min(limit, MOST_BOXES) and len(kept) > 1:
                kept, stride = kept[::2], 2 * stride
                boxes = sum(len(instant.boxes) for instant in kept)
    if not kept:
        raise InputError(
            "the detections are too short or hold no people, by whom cameras are judged: record a "
            "minute of them, or give their category the family 'person' in the scene's classes"
        )
    return Sightings.join(kept)

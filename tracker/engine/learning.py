"""Learn from each step's matches each camera's noise, aim, delay and blind spots."""

import math

import numpy as np

from calibration.arrays import Floats
from tracker.engine.compiled import kernel, routine
from tracker.engine.kalman import innovate
from tracker.engine.measurement import edge_variance, noise_scale, shape_variance, sprawl
from tracker.engine.motion import probability
from tracker.engine.records import (
    ACTIVE,
    HEIGHT,
    LENGTH,
    NEWBORN,
    OTHER_SIDE,
    SIDE,
    VX,
    VY,
    WIDTH,
    Record,
    X,
    Y,
)
from tracker.engine.step import Step
from tracker.engine.visibility import cover_factor, place_factor

SAMPLES_A_FRAME = 12
MOST_NOISE = 16.0
AIM_VIEWS = 3  # of two cameras that disagree, either may be the one at fault
AIM_STIFFNESS, DELAY_STIFFNESS = 1e4, 100.0  # a frame with less information moves them little
COVER_MEMORY_S, PLACE_MEMORY_S = 300.0, 30.0
KIND_PRIOR_S, KIND_MEMORY_S = 30.0, 600.0  # of one object's time
TOUCH_HEIGHTS = (1.0, 0.5, 0.5, 0.0)  # by edge, as shares of the body's
AIM_SPRING, DELAY_SPRING = 0.02, 0.1
AIM_FRICTION = 0.0005  # radians


@routine
def _pull(
    row: Record, plane: Floats, x: Floats, role: int, camera: Record, residual: float, pulls: Floats
) -> None:
    """Add an edge to the (2, 4) gradient and curvature in a camera's three angles and its delay."""
    at, R = camera.position, camera.rotation
    a, b, c = x[X] - at[0], x[Y] - at[1], x[HEIGHT] * TOUCH_HEIGHTS[role] - at[2]
    a, b, c = plane[1] * c - plane[2] * b, plane[2] * a - plane[0] * c, plane[0] * b - plane[1] * a
    for k in range(4):
        slope = (
            R[0, k] * a + R[1, k] * b + R[2, k] * c
            if k < 3
            else plane[0] * x[VX] + plane[1] * x[VY]
        )
        pulls[0, k] += slope * residual / row.variance
        pulls[1, k] += slope * slope / row.variance


@routine
def _learn_from_box(step: Step, i: int, track: Record, camera: Record, pulls: Floats) -> None:
    """Nudge the noise until residuals are as large as it predicts, allowing for their own pull."""
    kind, model, learned = step.kinds[track.kind], step.models[0], camera.learned
    detection, x, at = step.detections[i], track.state.x, camera.position
    dx, dy = x[X] - at[0], x[Y] - at[1]
    distance = math.sqrt(dx * dx + dy * dy + at[2] ** 2)
    scale = noise_scale(track.state, kind, distance * detection.angle)
    learned.noise_samples += 1
    rate = model.noise_rate * (1 + 300 / (learned.noise_samples + 20))  # quicker at first
    for role in range(4):
        row = step.rows[i, role]
        if row.variance == math.inf or detection.on_border[role]:
            continue
        residual, spread = innovate(track.state, kind.dims, row, step.scratch)
        R = edge_variance(role, scale, distance, camera, model) * detection.noise
        counted = min(1.15 * R / row.variance, 1.0)
        excess = min(residual**2 / row.variance, 9.0) - (1 - spread / row.variance) * counted
        noise = learned.noise[role] * (1 + rate * excess)
        learned.noise[role] = min(max(noise, model.least_noise), MOST_NOISE)
        if track.hits >= AIM_VIEWS:
            _pull(row, detection.planes[role], x, role, camera, residual, pulls)
    sides = (learned.noise[SIDE] + learned.noise[OTHER_SIDE]) / 2
    learned.noise[SIDE] = learned.noise[OTHER_SIDE] = sides


@routine
def _learn_precision(step: Step, frame: Record, pulls: Floats) -> None:
    camera, model = step.cameras[frame.camera], step.models[0]
    learned, stride = camera.learned, 1 + (frame.cuboids - frame.first) // SAMPLES_A_FRAME
    for k in range(4):
        pulls[0, k] = pulls[1, k] = 0.0
    for i in range(frame.first + int(learned.noise_samples) % stride, frame.cuboids, stride):
        if step.detections[i].owner >= 0:
            track = step.tracks[step.detections[i].owner]
            # A lone view agrees with itself, however wrong it is.
            if (
                track.shown
                and track.hits > 1
                and shape_variance(track.state, step.kinds[track.kind], 1.0) == 0
            ):
                _learn_from_box(step, i, track, camera, pulls)
    # The stated calibration always pulls back, so that the cameras cannot drift off together.
    seconds = min(learned.period, 0.5)
    for k in range(3):
        aim, wanted = learned.aim[k], pulls[0, k] / (pulls[1, k] + AIM_STIFFNESS)
        restoring = AIM_SPRING * aim + AIM_FRICTION * aim / (abs(aim) + 1e-3)
        learned.aim[k] += model.aim_rate * seconds * (wanted - restoring)
    wanted = pulls[0, 3] / (pulls[1, 3] + DELAY_STIFFNESS)
    learned.delay += model.delay_rate * seconds * (wanted - DELAY_SPRING * learned.delay)


@routine
def _tally(tally: Floats, detected: float, expected: float, memory: float) -> None:
    keep = 1 - expected / memory
    tally[0], tally[1] = tally[0] * keep + detected, tally[1] * keep + expected


@routine
def _learn_sight(step: Step, track: Record, now: float) -> None:
    """Tally where a track was detected and missed, by cover and by place, each given the other."""
    model, belief, v = step.models[0], max(probability(track.odds), 0.25), track.views
    while v >= 0:
        view = step.views[v]
        camera, hit, v = (
            step.cameras[step.frames[view.frame].camera],
            view.detection >= 0,
            view.next,
        )
        # Only where something other than this very frame says that the object is there.
        if view.inside > 0.9 and (track.hits > hit or now - track.last_seen < 0.2):
            learned = camera.learned
            seconds = belief * min(learned.period, 0.5)
            by_cover = seconds * cover_factor(camera, view.cover_bin, model)
            by_place = seconds * place_factor(camera, view.place, model)
            _tally(learned.by_cover[view.cover_bin], seconds * hit, by_place, COVER_MEMORY_S)
            _tally(learned.by_place[view.place], seconds * hit, by_cover, PLACE_MEMORY_S)


@routine
def _learn_size(track: Record, kind: Record, seconds: float, model: Record) -> None:
    """Follow how large a category is on this site: a school is not a station."""
    kind.samples = min(kind.samples + seconds, KIND_MEMORY_S)
    share = (
        model.size_learning
        * (1 - sprawl(track.state, kind))
        * seconds
        / (kind.samples + KIND_PRIOR_S)
    )
    for i, element in enumerate((LENGTH if kind.oriented else WIDTH, WIDTH, HEIGHT)):
        kind.size[i] += share * (track.state.x[element] - kind.size[i])


@kernel
def learn(step: Step, now: float, dt: float) -> None:
    pulls = np.empty((2, 4), np.float64)
    for frame in step.frames:
        _learn_precision(step, frame, pulls)
    for track in step.tracks:
        if track.status in (ACTIVE, NEWBORN):
            _learn_sight(step, track, now)
        if track.shown and track.hits > 1 and now - track.born > 1:
            _learn_size(track, step.kinds[track.kind], min(dt, 0.5), step.models[0])

"""Learn from each step's matches how precise each camera is, and where it fails to see."""

import math

import numpy as np

from calibration.arrays import Floats
from tracker.engine.compiled import kernel, routine
from tracker.engine.kalman import innovate
from tracker.engine.measurement import edge_variance, noise_scale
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

NOISE_SAMPLES_A_FRAME = 12
KIND_PRIOR_S, KIND_MEMORY_S = 30.0, 600.0  # of one object's time
COVER_MEMORY_S, PLACE_MEMORY_S = 300.0, 30.0


@routine
def _learn_noise(step: Step, i: int, track: Record, camera: Record, pulls: Floats) -> None:
    """Nudge the noise until residuals are as large as it predicts, allowing for their own pull."""
    kind, model, learned = step.kinds[track.kind], step.models[0], camera.learned
    x, at = track.state.x, camera.position
    distance = math.sqrt((x[X] - at[0]) ** 2 + (x[Y] - at[1]) ** 2 + at[2] ** 2)
    learned.noise_samples += 1
    rate = model.noise_rate * (1 + 300 / (learned.noise_samples + 20))
    for role in range(4):
        row = step.rows[i, role]
        if row.variance == math.inf or step.detections[i].on_border[role]:
            continue
        R = (
            edge_variance(
                role,
                noise_scale(track.state, kind, distance * step.detections[i].angle),
                distance,
                camera,
                model,
            )
            * step.detections[i].noise
        )
        residual, spread = innovate(track.state, kind.dims, row, step.scratch)
        excess = min(residual**2 / row.variance, 9.0) - (1 - spread / row.variance) * min(
            R / row.variance * 1.15, 1.0
        )
        plane, rotation = step.detections[i].planes[role], camera.rotation
        px, py, pz = x[X] - at[0], x[Y] - at[1], x[HEIGHT] * (1.0, 0.5, 0.5, 0.0)[role] - at[2]
        wx, wy, wz = (
            plane[1] * pz - plane[2] * py,
            plane[2] * px - plane[0] * pz,
            plane[0] * py - plane[1] * px,
        )
        for k in range(4):
            slope = (
                rotation[0, k] * wx + rotation[1, k] * wy + rotation[2, k] * wz
                if k < 3
                else plane[0] * x[VX] + plane[1] * x[VY]
            )
            slope *= track.hits >= (model.aim_views if k < 3 else model.delay_views)
            pulls[0, k] += slope * residual / row.variance
            pulls[1, k] += slope * slope / row.variance
        noise = learned.noise[role] * (1 + rate * excess)
        learned.noise[role] = min(max(noise, model.least_noise), model.most_noise)
    learned.noise[SIDE] = learned.noise[OTHER_SIDE] = (
        learned.noise[SIDE] + learned.noise[OTHER_SIDE]
    ) / 2


@routine
def _tally(tally: Floats, detected: float, expected: float, memory: float) -> None:
    keep = 1 - expected / memory
    tally[0], tally[1] = tally[0] * keep + detected, tally[1] * keep + expected


@routine
def _learn_sight(view: Record, seconds: float, camera: Record, model: Record) -> None:
    detected, learned = seconds * (view.detection >= 0), camera.learned
    by_cover = seconds * cover_factor(camera, view.cover_bin, model)
    by_place = seconds * place_factor(camera, view.place, model)
    _tally(learned.by_cover[view.cover_bin], detected, by_place, COVER_MEMORY_S)
    _tally(learned.by_place[view.place], detected, by_cover, PLACE_MEMORY_S)


@kernel
def learn_cameras(step: Step, now: float) -> None:
    model = step.models[0]
    for frame in step.frames:
        camera, count = step.cameras[frame.camera], frame.cuboids - frame.first
        pulls = np.full((2, 4), 0.0)
        stride = 1 + count // NOISE_SAMPLES_A_FRAME
        for i in range(
            frame.first + int(camera.learned.noise_samples) % stride, frame.cuboids, stride
        ):
            t = step.detections[i].owner
            # A lone view agrees with itself, however wrong it is.
            if (
                t >= 0
                and step.tracks[t].shown
                and step.tracks[t].hits > 1
                and step.kinds[step.tracks[t].kind].size_known
            ):
                _learn_noise(step, i, step.tracks[t], camera, pulls)
        learned, seconds = camera.learned, min(camera.learned.period, 0.5)
        for k in range(3):
            learned.aim[k] += (
                model.aim_rate
                * seconds
                * (
                    pulls[0, k] / (pulls[1, k] + 1e4)
                    - model.aim_prior * learned.aim[k]
                    - model.aim_l1 * learned.aim[k] / (abs(learned.aim[k]) + 1e-3)
                )
            )
        learned.delay += (
            model.delay_rate
            * seconds
            * (pulls[0, 3] / (pulls[1, 3] + 100) - model.delay_prior * learned.delay)
        )

    for track in step.tracks:
        if track.status not in (ACTIVE, NEWBORN):
            continue
        belief, v = max(probability(track.odds), 0.25), track.views
        while v >= 0:
            view = step.views[v]
            camera = step.cameras[step.frames[view.frame].camera]
            # Only where something other than this very frame says that the object is there.
            vouched = track.hits > (view.detection >= 0) or now - track.last_seen < 0.2
            if vouched and view.inside > 0.9:
                _learn_sight(view, belief * min(camera.learned.period, 0.5), camera, model)
            v = view.next


@kernel
def learn_kinds(step: Step, now: float, dt: float) -> None:
    """Follow how large each category is on this site: a school is not a station."""
    model = step.models[0]
    for track in step.tracks:
        kind, after = step.kinds[track.kind], track.state
        if not track.shown or track.hits < 2 or now - track.born < 1:
            continue
        seconds = min(dt, 0.5)
        kind.samples = min(kind.samples + seconds, KIND_MEMORY_S)
        share = seconds / (kind.samples + KIND_PRIOR_S)
        for i, element in enumerate((LENGTH if kind.oriented else WIDTH, WIDTH, HEIGHT)):
            kind.size[i] += model.size_learning * share * (after.x[element] - kind.size[i])

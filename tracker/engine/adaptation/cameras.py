"""Learn from each step's matches each camera's noise, rotation bias and blind spots."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.models.kalman import innovate
from floortrack.tracker.engine.models.measurement import edge_variance, noise_scale, shape_variance
from floortrack.tracker.engine.models.motion import probability
from floortrack.tracker.engine.models.visibility import occlusion_factor, place_factor
from floortrack.tracker.engine.records import ACTIVE, NEWBORN, OTHER_SIDE, SIDE
from floortrack.tracker.engine.vector import HEIGHT, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _pull(
    row: Record, plane: Floats, x: Floats, role: int, camera: Record, residual: float, pulls: Floats
) -> None:
    """Add an edge to the (2, 3) gradient and curvature in a camera's three angles."""
    at, R = camera.position, camera.rotation
    a, b, c = x[X] - at[0], x[Y] - at[1], x[HEIGHT] * tuned.TOUCH_HEIGHTS[role] - at[2]
    a, b, c = plane[1] * c - plane[2] * b, plane[2] * a - plane[0] * c, plane[0] * b - plane[1] * a
    for k in range(3):
        slope = R[0, k] * a + R[1, k] * b + R[2, k] * c
        pulls[0, k] += slope * residual / row.variance
        pulls[1, k] += slope * slope / row.variance


@routine
def _learn_from_box(work: Workspace, i: int, track: Record, camera: Record, pulls: Floats) -> None:
    """Nudge the noise until residuals are as large as it predicts, allowing for their own pull."""
    cls, params = work.classes[track.class_id], work.parameters[0]
    detection, x, at = work.detections[i], track.state.x, camera.position
    dx, dy = x[X] - at[0], x[Y] - at[1]
    distance = math.sqrt(dx * dx + dy * dy + at[2] ** 2)
    scale = noise_scale(track.state, cls, distance * detection.angle)
    camera.noise_samples += 1
    rate = params.noise_rate * (1 + 300 / (camera.noise_samples + 20))  # quicker at first
    for role in range(4):
        row = work.rows[i, role]
        if row.variance == math.inf or detection.on_border[role]:
            continue
        residual, spread = innovate(track.state, cls.dims, row, work.scratch)
        R = edge_variance(role, scale, distance, camera, params) * detection.noise
        counted = min(1.15 * R / row.variance, 1.0)
        excess = min(residual**2 / row.variance, 9.0) - (1 - spread / row.variance) * counted
        noise = camera.noise[role] * (1 + rate * excess)
        camera.noise[role] = min(max(noise, params.least_noise), tuned.MOST_NOISE)
        if work.claims[detection.owner].hits >= tuned.ROTATION_BIAS_VIEWS:
            _pull(row, detection.planes[role], x, role, camera, residual, pulls)
    sides = (camera.noise[SIDE] + camera.noise[OTHER_SIDE]) / 2
    camera.noise[SIDE] = camera.noise[OTHER_SIDE] = sides


@routine
def _learn_precision(work: Workspace, frame: Record, pulls: Floats) -> None:
    camera, params = work.cameras[frame.camera], work.parameters[0]
    stride = 1 + (frame.cuboids - frame.first) // tuned.SAMPLES_A_FRAME
    for k in range(3):
        pulls[0, k] = pulls[1, k] = 0.0
    for i in range(frame.first + int(camera.noise_samples) % stride, frame.cuboids, stride):
        if work.detections[i].owner >= 0:
            track = work.tracks[work.detections[i].owner]
            # A lone view agrees with itself, however wrong it is.
            shaped = shape_variance(track.state, work.classes[track.class_id], 1.0) == 0
            if track.confirmed and work.claims[work.detections[i].owner].hits > 1 and shaped:
                _learn_from_box(work, i, track, camera, pulls)
    # The stated calibration always pulls back, so that the cameras cannot drift off together.
    seconds = min(camera.period, 0.5)
    for k in range(3):
        bias = camera.rotation_bias[k]
        wanted = pulls[0, k] / (pulls[1, k] + tuned.ROTATION_BIAS_STIFFNESS)
        restoring = tuned.ROTATION_BIAS_SPRING * bias
        restoring += tuned.ROTATION_BIAS_FRICTION * bias / (abs(bias) + 1e-3)
        camera.rotation_bias[k] += params.rotation_bias_rate * seconds * (wanted - restoring)


@routine
def _tally(tally: Floats, detected: float, expected: float, memory: float) -> None:
    keep = 1 - expected / memory
    tally[0], tally[1] = tally[0] * keep + detected, tally[1] * keep + expected


@routine
def _learn_sight(work: Workspace, track: Record, claim: Record, now: float) -> None:
    """Tally a track's hits and misses by occlusion and by place, each given the other."""
    params, belief, v = work.parameters[0], max(probability(track.log_odds), 0.25), claim.views
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        camera, hit = work.cameras[work.frames[view.frame].camera], view.detection >= 0
        # Only where something other than this very frame says that the object is there.
        if view.inside > 0.9 and (claim.hits > hit or now - track.last_seen < 0.2):
            seconds = belief * min(camera.period, 0.5)
            by_occlusion = seconds * occlusion_factor(camera, view.occlusion_bin, params)
            by_place = seconds * place_factor(camera, view.place, params)
            tally = camera.by_occlusion[view.occlusion_bin]
            _tally(tally, seconds * hit, by_place, tuned.OCCLUSION_MEMORY_S)
            _tally(camera.by_place[view.place], seconds * hit, by_occlusion, tuned.PLACE_MEMORY_S)


@kernel
def learn_cameras(work: Workspace, now: float) -> None:
    """Only confirmed tracks that several cameras see say how precise a camera is.

    Reads: tracks, cameras, classes, claims, views, frames, detections, rows.
    Writes: cameras.
    """
    pulls = np.empty((2, 3), np.float64)
    for frame in work.frames:
        _learn_precision(work, frame, pulls)
    for t, track in enumerate(work.tracks):
        if track.status in (ACTIVE, NEWBORN):
            _learn_sight(work, track, work.claims[t], now)

"""Learn from each step's matches each camera's noise, rotation bias and blind spots."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.adaptation.fixtures import learn_fixtures
from floortrack.tracker.engine.association.moves import MAX_REDUNDANCY
from floortrack.tracker.engine.models.averages import follow
from floortrack.tracker.engine.models.footing import elevation
from floortrack.tracker.engine.models.kalman import innovate
from floortrack.tracker.engine.models.motion import probability
from floortrack.tracker.engine.models.visibility import occlusion_factor, place_factor
from floortrack.tracker.engine.records import ACTIVE, CHILD, FOOT, HEAD, NEWBORN, OTHER_SIDE, SIDE
from floortrack.tracker.engine.vector import HEIGHT, X, Y
from floortrack.tracker.engine.workspace import Workspace

MAX_SAMPLES = 12  # boxes of a frame


@routine
def _pull(
    plane: Floats,
    state: Record,
    role: int,
    camera: Record,
    row: Record,
    residual: float,
    pulls: Floats,
) -> None:
    """Add an edge to the (2, 3) gradient and curvature in a camera's three angles."""
    at, R, x = camera.position, camera.rotation, state.x
    touch = elevation(state) + (2, 1, 1, 0)[role] * x[HEIGHT] / 2
    a, b, c = x[X] - at[0], x[Y] - at[1], touch - at[2]
    a, b, c = plane[1] * c - plane[2] * b, plane[2] * a - plane[0] * c, plane[0] * b - plane[1] * a
    for k in range(3):
        slope = R[0, k] * a + R[1, k] * b + R[2, k] * c
        pulls[0, k] += slope * residual / row.variance
        pulls[1, k] += slope * slope / row.variance


@routine
def _learn_from_box(work: Workspace, i: int, track: Record, camera: Record, pulls: Floats) -> None:
    """Nudge the noise until residuals are as large as it predicts, allowing for their own pull."""
    cls, params, detection = work.classes[track.class_id], work.parameters[0], work.detections[i]
    weight = work.frames[detection.frame].weight
    camera.noise_samples += weight
    rate = weight * (params.noise_rate + 1 / (camera.noise_samples + params.learning_s / 3))
    for role in range(4):
        row = work.rows[i, role]
        if row.variance == math.inf or detection.on_border[role]:
            continue
        residual, spread = innovate(track.state, cls.dims, row, work.scratch)
        excess = min(residual**2 / row.noise, params.gate / 2) - max(1 - spread / row.variance, 0.0)
        excess *= min(row.noise * detection.redundancy / row.variance, 1.0)
        noise = camera.noise[role] * (1 + rate * excess)
        camera.noise[role] = min(max(noise, params.least_noise), params.most_noise)
        if work.claims[detection.owner].hits > 2:  # of two that disagree, either may be at fault
            _pull(detection.planes[role], track.state, role, camera, row, residual, pulls)
        elif role in (HEAD, FOOT):
            lift = min(max(residual / params.foot_noise, -3.0), 3.0) * (1 if role == HEAD else -1)
            camera.strain += (lift - camera.strain) * weight / params.strain_edges
    sides = (camera.noise[SIDE] + camera.noise[OTHER_SIDE]) / 2
    camera.noise[SIDE] = camera.noise[OTHER_SIDE] = sides


@routine
def _learn_precision(work: Workspace, frame: Record, pulls: Floats) -> None:
    camera, params = work.cameras[frame.camera], work.parameters[0]
    stride = 1 + (frame.cuboids - frame.first) // MAX_SAMPLES
    for k in range(3):
        pulls[0, k] = pulls[1, k] = 0.0
    for i in range(frame.first + int(camera.noise_samples) % stride, frame.cuboids, stride):
        t = work.detections[i].owner
        # A lone view agrees with itself, however wrong it is.
        if t >= 0 and work.claims[t].hits > 1 and _is_sound_example(work, work.tracks[t]):
            _learn_from_box(work, i, work.tracks[t], camera, pulls)
    # The stated calibration always pulls back, so that the cameras cannot drift off together.
    seconds = min(camera.period, 2 * params.independent_s)
    stiffness = params.rotation_step**-2 / (
        MAX_REDUNDANCY if camera.set_aside else frame.redundancy
    )
    for k in range(3):
        bias, wanted = camera.rotation_bias[k], pulls[0, k] / (pulls[1, k] + stiffness)
        restoring = params.rotation_spring * bias + params.angle_noise / 4 * bias / (
            abs(bias) + 1e-3
        )
        camera.rotation_bias[k] += params.rotation_rate * seconds * (wanted - restoring)


@routine
def _is_sound_example(work: Workspace, track: Record) -> bool:
    """Whether its matches are settled, and its shape known."""
    shaped = work.classes[track.class_id].size_known and track.state.posture <= CHILD
    return track.confirmed and shaped and not track.mingling


@routine
def _tally(tally: Floats, detected: float, expected: float, memory: float) -> None:
    keep = 1 - expected / memory
    tally[0], tally[1] = tally[0] * keep + detected, tally[1] * keep + expected


@routine
def _learn_sight(work: Workspace, track: Record, claim: Record, now: float) -> None:
    """Tally a track's hits and misses by occlusion and by place, each given the other.

    Only if the object is corroborated, and something other than that very frame says it is there.
    """
    params, belief, v = work.parameters[0], max(probability(track.log_odds), 1 / 4), claim.views
    corroborated = claim.witnesses > 1 or track.support >= params.correlation_s
    while v >= 0 and corroborated:
        view, v = work.views[v], work.views[v].next
        camera, hit = work.cameras[work.frames[view.frame].camera], view.detection >= 0
        present = claim.witnesses > hit or now - track.witnessed < params.independent_s
        if present and view.inside > params.in_view and not camera.doubted:
            seconds = belief * min(camera.period, 2 * params.independent_s)
            by_occlusion = seconds * occlusion_factor(camera, view.occlusion_bin, params)
            by_place = seconds * place_factor(camera, view.place, params)
            _tally(
                camera.by_occlusion[view.occlusion_bin],
                seconds * hit,
                by_place,
                4 * params.learning_s,
            )
            _tally(camera.by_place[view.place], seconds * hit, by_occlusion, params.learning_s / 2)


@routine
def _learn_score(work: Workspace, frame: Record) -> None:
    """Only from frames with a corroborated object, or an empty room's boxes would seem strong."""
    camera, best, corroborated = work.cameras[frame.camera], -1.0, False
    for detection in work.detections[frame.first : frame.last]:
        best = detection.score if detection.score > best else best
        if detection.owner >= 0:
            corroborated |= work.tracks[detection.owner].support >= work.parameters[0].correlation_s
    if corroborated and best >= 0:
        follow(camera.score, best, camera.period, work.parameters[0].learning_s)


@brief
def learn_cameras(work: Workspace, now: float) -> None:
    """Only confirmed tracks that several cameras see say how precise a camera is.

    Reads: tracks, cameras, classes, claims, views, frames, detections, rows.
    Writes: cameras.
    """
    pulls = np.empty((2, 3), np.float64)
    for frame in work.frames:
        _learn_precision(work, frame, pulls)
        _learn_score(work, frame)
        learn_fixtures(work, frame)
    for t, track in enumerate(work.tracks):
        if track.status in (ACTIVE, NEWBORN):
            _learn_sight(work, track, work.claims[t], now)

"""Bodies and cameras that misbehave."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack import Frame
from tests.engine.stage import (
    ROOM,
    START,
    Body,
    between,
    errors,
    film,
    identities,
    nearest,
    person,
    stroll,
    stroller,
    track,
)


@pytest.mark.parametrize("fps", [4, 15])
@pytest.mark.parametrize("direction", [0.0, 1.0, 2.2])
def test_someone_who_falls_and_gets_up_keeps_their_track(fps, direction):
    def cast(t):
        tilt = 1.5 * np.clip(min(t - 3, 8 - t) / 0.8, 0, 1)
        turn = Rotation.from_rotvec(tilt * np.array([np.cos(direction), np.sin(direction), 0]))
        points = turn.apply(person(0, 0, -0.9).points)
        return [Body(points - (0, 0, points[:, 2].min()), "person")]

    output = track(film(cast, 11, fps))
    assert len(identities(output)) == 1
    assert all(nearest(tracks, 0, 0).size[2] < 1 for tracks in between(output, 5, 7))
    assert nearest(output[-1], 0, 0).size[2] == pytest.approx(1.75, abs=0.15)


def test_a_late_camera_does_not_keep_someone_who_has_left():
    steps = film(lambda t: stroller(t) if t < 4 else [], 6)
    delayed = [now[:-1] + then[-1:] for now, then in zip(steps[8:], steps, strict=False)]
    output = track(delayed)
    assert nearest(between(output, 3.9)[0], *stroll(3.9)).unseen_for == 0
    assert {len(tracks) for tracks in between(output, 4.6)} == {0}


@pytest.mark.parametrize("seed", range(3))
def test_a_late_camera_costs_little_precision_among_those_who_swerve(seed):
    def path(t):
        return np.sin(1.3 * t), np.cos(0.9 * t)

    steps = film(lambda t: [person(*path(t))], 15, 5, ROOM[:3], seed=seed)
    delayed = [now[:-1] + then[-1:] for now, then in zip(steps[5:], steps, strict=False)]
    without = errors(track([frames[:-1] for frames in steps[5:]]), path, 4).mean()
    assert errors(track(delayed), path, 4).mean() < 1.2 * without


def test_a_heap_of_boxes_starts_nothing_and_disturbs_nobody():
    rng, steps = np.random.default_rng(0), film(stroller, 3)
    for frames in steps:
        heap = np.add([100, 700, 200, 950], rng.normal(0, 5, (2000, 4)))
        frames[0] = Frame(ROOM[0].uid, frames[0].time, np.vstack([frames[0].boxes, heap]))
    output = track(steps)
    assert len(identities(output)) == 1
    assert nearest(output[-1], *stroll(output[-1].time - START)).unseen_for == 0

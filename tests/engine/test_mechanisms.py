"""Mechanisms whose worth shows only on average: each case has fewer faults with it than without."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace as with_fields
from scipy.spatial.transform import Rotation

from floortrack import Settings, Tracker
from floortrack.tracker.engine.parameters import Parameters
from tests.engine.stage import (
    ROOM,
    START,
    between,
    circling,
    film,
    identities,
    person,
    scene,
    stroller,
)

RAW = Settings(smoothing_s=0)


def run(parameters, steps, cameras=ROOM, settings=RAW):
    tracker = Tracker(scene(cameras), settings, parameters=parameters)
    return [tracker.update(frames) for frames in steps]


def speed_error_under_lasting_noise(track):
    rng, error, steps = np.random.default_rng(0), np.zeros(4), []
    for (frame,) in film(lambda t: [person(0, 0)], 20, 25, ROOM[:1], noise=0):
        error = 0.96 * error + 0.28 * 8 * rng.normal(size=4)
        steps.append([with_fields(frame, boxes=frame.boxes + error)])
    return np.mean([np.hypot(*t.velocities[0, :2]) for t in between(track(steps, ROOM[:1]), 2)])


def wander_of_someone_standing(track):
    output = track(film(lambda t: [person(0, 0)], 30, 5, ROOM[:1], noise=0.03), ROOM[:1])
    return np.mean([np.hypot(*tracks.velocities[0, :2]) for tracks in between(output, 2)])


def steps_without_someone_who_stands_behind_another(track):
    x, y, _ = ROOM[0].position * 0.15

    def cast(t):
        return [person(x, y)] + [person(0, 0)] * bool(t % 3 < 2.4)

    output = track(film(cast, 12, cameras=ROOM[:1]), ROOM[:1])
    return sum(len(tracks) < 2 for tracks in between(output, 1))


def ghosts_of_passing_second_boxes(track):
    def doubled(frame):
        sizes = np.tile(frame.boxes[:, 2:] - frame.boxes[:, :2], 2)
        boxes = np.vstack([frame.boxes, frame.boxes + sizes * (0.1, 0.02, -0.1, -0.15)])
        return with_fields(frame, boxes=boxes, scores=None, categories="person")

    frames = [frame for (frame,) in film(stroller, 6, 4, ROOM[:1])]
    steps = [[doubled(f) if (f.time - START) % 2 > 1.4 else f] for f in frames]
    return sum(len(tracks) > 1 for tracks in track(steps, ROOM[:1]))


def ghosts_of_second_boxes_where_someone_was(track):
    """They step towards one of two opposite cameras, which both go on boxing the old place too."""
    x, y, _ = ROOM[0].position / 30
    true = film(lambda t: [person(x, y) if t > 2 else person(0, 0)], 6, 4)
    both = film(lambda t: [person(0, 0)] + [person(x, y)] * bool(t > 2), 6, 4)
    steps = [[b[0], a[1], b[2], a[3]] for a, b in zip(true, both, strict=True)]
    return sum(len(tracks) > 1 for tracks in track(steps))


def newcomers_mistaken_for_leavers(track):
    """Eight come in at the origin. Then five more, each two seconds after another has left."""

    def cast(t):
        if t < 40:
            return [person(t % 5, 0)] if t % 5 < 4.5 else []
        return [person(min(t % 8, 6 - t % 8), 0)] if t % 8 < 6 else []

    return 13 - len(identities(track(film(cast, 80, 5))))


def swaps_left_standing(track):
    """Two meet and turn back, and look different only once they are apart."""
    looks = np.random.default_rng(0).normal(size=(2, 64))

    def cast(t):
        apart = abs(t - 4)
        return [
            person(side * (0.15 + apart), 0, look=look if apart > 0.6 else None)
            for side, look in zip((-1, 1), looks, strict=True)
        ]

    output = track(film(cast, 8, 4, noise=0.02))
    first, last = (t.ids[np.argmin(t.positions[:, 0])] for t in (output[4], output[-1]))
    return int(first != last)


def error_where_a_camera_that_is_askew_sees_alone(track):
    turned = ROOM[0].rotation @ Rotation.from_euler("x", 1.5, degrees=True).as_matrix()
    steps = film(circling, 33, 5)
    steps[150:] = [frames[:1] for frames in steps[150:]]
    output = track(steps, (replace(ROOM[0], rotation=turned), *ROOM[1:]))
    return np.mean([abs(np.hypot(*t.positions[:, :2].T) - 3).mean() for t in between(output, 32)])


@pytest.mark.parametrize(
    ("faults", "without"),
    [
        (speed_error_under_lasting_noise, {"lasting": 0}),
        (wander_of_someone_standing, {"resting": 1}),
        (steps_without_someone_who_stands_behind_another, {"occlusion": 0}),
        (ghosts_of_passing_second_boxes, {"overlap_discount": 0}),
        (ghosts_of_second_boxes_where_someone_was, {"nested": 2}),
        (newcomers_mistaken_for_leavers, {"entrances": 0}),
        (swaps_left_standing, {"encounter": 0}),
        (error_where_a_camera_that_is_askew_sees_alone, {"rotation_rate": 0}),
    ],
)
def test_a_mechanism_takes_away_a_tenth_of_its_faults_or_more(faults, without):
    found, otherwise = (faults(partial(run, p)) for p in (Parameters(), Parameters(**without)))
    assert found < 0.9 * otherwise

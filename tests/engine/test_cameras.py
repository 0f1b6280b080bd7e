"""Any cameras, at any rate, through any lens."""

import numpy as np
import pytest

from floortrack import Frame, InputError, Tracker
from tests.engine.stage import (
    RESOLUTION,
    ROOM,
    START,
    between,
    camera,
    edited,
    errors,
    film,
    identities,
    person,
    ring,
    scene,
    shoot,
    stroll,
    stroller,
    track,
)


@pytest.mark.parametrize("fps", [1, 30])
@pytest.mark.parametrize("height", [1.6, 1.75, 1.9])
def test_one_camera_at_ten_metres(fps, height):
    eye = [camera("only", (0, -10, 3))]
    steps = film(lambda t: [person(-4 + t, 0, height=height)], 8, fps, eye)
    assert errors(track(steps, eye), lambda t: (-4 + t, 0), after=2).max() < 0.3


@pytest.mark.parametrize("fps", [1, 10])
def test_one_camera_of_ten_that_do_not_overlap(fps):
    eyes = [camera(f"c{k}", (100 * k, -8, 4), (100 * k, 0, 0)) for k in range(10)]
    output = track(film(stroller, 6, fps, eyes), eyes)
    assert errors(output, stroll, after=2).max() < 0.3
    assert output[-1].cameras == [("c0",)]


def test_one_camera_of_ten_while_nine_are_silent():
    eyes = ring(10)
    assert errors(track(film(stroller, 6, 10, eyes[:1]), eyes), stroll).max() < 0.3


def test_one_camera_of_ten_while_nine_detect_nothing():
    """They may be blocked by walls that the scene does not describe."""
    eyes = ring(10)
    steps = edited(
        film(stroller, 6, 10, eyes),
        boxes=lambda frame: frame.boxes if frame.camera == "c0" else np.empty((0, 4)),
    )
    assert errors(track(steps, eyes), stroll, after=3).max() < 0.3


@pytest.mark.parametrize("fps", [1, 2, 5, 15, 30, 60])
def test_frame_rates(fps):
    output = track(film(stroller, 6, fps))
    assert errors(output, stroll).max() < 0.15
    assert output[-1].velocities[0] == pytest.approx((1, 0, 0), abs=0.2)


@pytest.mark.parametrize("rates", [(1, 7, 30, 60), (1, 1, 1, 1), (10, 10, 10, 10)])
def test_mixed_rates_and_unsynchronised_shutters(rates):
    rng = np.random.default_rng(0)
    frames = [
        shoot(eye, stroller(t), t, rng, 0.01)
        for k, (eye, fps) in enumerate(zip(ROOM, rates, strict=True))
        for t in np.arange(k / 4 / fps, 6, 1 / fps)
    ]
    steps = [[frame] for frame in sorted(frames, key=lambda frame: frame.time)]
    assert errors(track(steps), stroll, after=1.5).max() < 0.25


def test_a_slow_camera_keeps_its_track_among_fast_ones_that_look_elsewhere():
    eyes = [ROOM[0], camera("fast", (100, -8, 4), (100, 0, 0))]
    steps = [frames[k % 30 > 0 :] for k, frames in enumerate(film(stroller, 6, 30, eyes))]
    assert errors(track(steps, eyes), stroll, after=3).max() < 0.35


@pytest.mark.parametrize("alone", [False, True])
def test_late_frames_measure_where_things_were(alone):
    def run(t):
        return -5 + 2.5 * t, 0.5

    shots = film(lambda t: [person(*run(t))], 4, 10)
    steps = []
    for now, earlier in zip(shots[3:], shots, strict=False):
        steps += [now[:2], earlier[2:]] if alone else [now[:2] + earlier[2:]]
    output = track(steps)
    assert errors(output, run, after=1.5).max() < 0.15
    assert np.diff([tracks.time for tracks in output]).min() >= 0


def test_a_track_born_of_a_late_frame_starts_in_place():
    eyes = [camera("late", (500, -8, 4), (500, 0, 0)), ROOM[0]]
    shots = film(lambda t: [person(500, 0)] * int(t > 1), 3, 10, eyes)
    steps = [[earlier[0], now[1]] for earlier, now in zip(shots, shots[4:], strict=False)]
    shown = [tracks for tracks in track(steps, eyes) if len(tracks)]
    assert errors(shown, lambda t: (500, 0)).max() < 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"distortion": (-0.3, 0.1, 0.002, -0.003, -0.01)},
        {"distortion": (0.2, 0.0, 0.0, 0.0)},
        {"distortion": (0.05, -0.01, 0.002, 0.0), "fisheye": True, "focal": 550},
        *({"roll": roll, "focal": 700} for roll in (20, 45, 90, 180, -90)),
    ],
    ids=str,
)
@pytest.mark.parametrize("count", [1, 3])
def test_lenses_and_mounts(options, count):
    eyes = ring(count, radius=6, **options)
    assert errors(track(film(stroller, 6, 10, eyes), eyes), stroll).max() < 0.25


def test_a_fisheye_on_the_ceiling():
    eye = [camera("dome", (0, 0, 4), focal=380, distortion=(0.02, 0, 0, 0), fisheye=True)]
    steps = film(lambda t: [person(-5 + t, 0.3)], 10, 10, eye)
    assert errors(track(steps, eye), lambda t: (-5 + t, 0.3)).max() < 0.3


@pytest.mark.parametrize("clip", [True, False], ids=["cut", "past"])
@pytest.mark.parametrize(
    ("looks_at", "place", "edge"),
    [((0, 12, 0), (0, 2.6), 3), ((0, 2, 0), (0, 3.4), 1), ((0, 6, 0), (6.1, 6), 2)],
    ids=["feet", "head", "side"],
)
def test_boxes_at_the_border(looks_at, place, edge, clip):
    eye = [camera("only", (0, 0, 3), looks_at)]
    whole = film(lambda t: [person(*place)], 1, 1, eye, noise=0, clip=False)[0][0].boxes[0]
    assert not 0 < whole[edge] < RESOLUTION[edge % 2]
    steps = film(lambda t: [person(*place)], 3, 10, eye, noise=0.001, clip=clip)
    assert errors(track(steps, eye), lambda t: place).max() < (0.3 if clip else 0.15)


def test_a_noisy_camera_is_found_and_does_not_spoil_the_others():
    def circle(t):
        return 2.5 * np.cos(t / 2.5), 2.5 * np.sin(t / 2.5)

    good = film(lambda t: [person(*circle(t))], 40, 10, ROOM[:3])
    bad = film(lambda t: [person(*circle(t))], 40, 10, ROOM[3:], noise=0.09, seed=1)
    bad = edited(bad, boxes=lambda f: np.sort(f.boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4))
    tracker = Tracker(scene())
    output = [tracker.update(a + b) for a, b in zip(good, bad, strict=True)]
    without = errors(track(good), circle, after=20).mean()
    assert errors(output, circle, after=20).mean() < without + 0.01
    noise = tracker.camera_noise()
    assert noise.pop("c3") > 1.5 * max(noise.values())


def test_a_changed_scene_keeps_the_tracks():
    tracker, output = Tracker(scene(ROOM[1:3])), []
    for k, frames in enumerate(film(stroller, 6)):
        if k == 30:
            tracker.set_scene(scene((ROOM[3], ROOM[0])))
        output.append(tracker.update(frames[1:3] if k < 30 else [frames[0], frames[3]]))
    assert errors(output, stroll).max() < 0.15
    assert (output[29].cameras, output[30].cameras) == ([("c1", "c2")], [("c0", "c3")])


def test_nothing_is_reported_outside_the_area():
    output = track(film(stroller, 6), area=((-1, -2), (1, -2), (1, 2), (-1, 2)))
    assert not identities(between(output, 0, 1.8) + between(output, 4.2))
    assert errors(between(output, 2.2, 3.8), stroll).max() < 0.15
    assert output[0].matches.tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "no frames"),
        ([Frame("attic", START, np.empty((0, 4)))], "'attic' is not in the scene"),
        ([Frame("c0", np.nan, np.empty((0, 4)))], "time is nan"),
        ([Frame("c0", START, np.ones((2, 5)))], r"boxes has shape \(2, 5\)"),
        ([Frame("c0", START, np.ones((2, 4)), np.ones(3))], "scores has shape"),
        ([Frame("c0", START, np.ones((2, 4)), categories=["cat"])], "categories has shape"),
        ([Frame("c0", START, np.ones((2, 4)), embeddings=np.ones(2))], "embeddings has shape"),
    ],
)
def test_bad_frames_are_refused_and_do_no_harm(frames, cause):
    tracker, steps = Tracker(scene()), film(stroller, 2)
    output = [tracker.update(step) for step in steps[:10]]
    with pytest.raises(InputError, match=cause):
        tracker.update(frames)
    output += [tracker.update(step) for step in steps[10:]]
    np.testing.assert_array_equal(output[-1].positions, track(steps)[-1].positions)

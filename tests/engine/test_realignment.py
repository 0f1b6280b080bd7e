"""A camera that has turned, or whose stream has another size, is put right from the others."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack import Tracker
from floortrack.tracker.engine.adaptation.realignment import Pairs
from floortrack.tracker.engine.state import Testimony as Seen
from tests.engine.stage import (
    ROOM,
    START,
    between,
    camera,
    film,
    identities,
    nearest,
    person,
    ring,
    scene,
    shoot,
    spliced,
    track,
)


def places(t):
    """Four people on nested ellipses, each way in turn."""
    k = np.arange(4)
    radius = 1.0 + 0.8 * k
    angle = t / radius * (-1) ** k + 2 * k
    return np.c_[radius * np.cos(angle), 0.8 * radius * np.sin(angle)]


def walkers(t):
    return [person(x, y) for x, y in places(t)]


def turned(eye, *degrees):
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    return replace(eye, rotation=eye.rotation @ turn)


def mishap(eye, seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return eye.resized([(1280, 720), (640, 480), (640, 640)][seed // 3 % 3])
    return turned(eye, rng.uniform(-8, 8), rng.uniform(10, 25) * rng.choice([-1, 1]), 0)


def assert_right(output, set_aside):
    assert {(len(tracks), tracks.set_aside) for tracks in output} == {(4, set_aside)}
    for tracks in output:
        for place in places(tracks.time - START):
            nearest(tracks, *place)


@pytest.mark.parametrize("seed", range(9))
def test_the_search_finds_the_turn_or_the_size_among_strangers(seed):
    rng, actual, file = np.random.default_rng(seed), mishap(ROOM[0], seed), []
    for t in range(8):
        strangers = rng.uniform(-4, 4, (2, 2, 2))  # two whom only it sees, and two whom it does not
        own, theirs = (np.vstack([places(t), extra]) for extra in strangers)
        boxes = shoot(actual, [person(*place) for place in own], t, rng, 0.01).boxes
        bodies = np.c_[theirs, np.tile([0.875, 1.75, 0.5], (6, 1))]
        file.append(Seen(t, boxes, np.ones(len(boxes)), bodies))
    pairs = Pairs(ROOM[0], file)
    turn, stretch = max(pairs.best_turn(), pairs.best_stretch(), key=lambda a: pairs.fit(a).matched)
    left = Rotation.from_matrix((ROOM[0].rotation @ turn).T @ actual.rotation)
    assert np.degrees(left.magnitude()) < 2
    assert stretch * actual.resolution == pytest.approx(ROOM[0].resolution, rel=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_rig_the_right_camera_is_named_and_no_ghost_stays(seed):
    cameras, fps = ring((2, 2, 3, 5)[seed % 4]), (2, 5, 10, 5, 2)[seed % 5]
    sound = film(walkers, 55, fps, cameras, seed=seed)
    wrong = film(walkers, 55, fps, [mishap(cameras[0], seed)], seed=seed)
    output = track(spliced(sound, wrong, 10, 35), cameras)
    assert_right(between(output, 22, 35), ("c0",))
    assert_right(between(output, 50), ())


CORNERS = camera("c0", (8, 7, 4)), camera("c1", (-8, 7, 4))


@pytest.mark.parametrize("fps", [2, 10])
@pytest.mark.parametrize("degrees", [-3, 3])
def test_a_turn_along_the_only_other_cameras_rays_is_put_right(degrees, fps):
    """The boxes still meet, but half a metre astray and at the wrong height."""
    sound = film(walkers, 40, fps, CORNERS)
    wrong = film(walkers, 40, fps, [turned(CORNERS[0], 0, degrees, 0)])
    assert_right(between(track(spliced(sound, wrong, 10, 40), CORNERS), 28), ("c0",))


@pytest.mark.parametrize("fps", [5, 15])
@pytest.mark.parametrize("since", [10, 14, 20])
def test_nobody_is_counted_again_when_one_of_two_pictures_freezes(since, fps):
    live = film(walkers, since + 12, fps, CORNERS)
    frozen = film(lambda _: walkers(since), since + 12, fps, CORNERS[:1])
    output = track(spliced(live, frozen, since, np.inf), CORNERS)
    assert (len(identities(output)), output[-1].frozen) == (4, ("c0",))


@pytest.mark.parametrize("fps", [5, 15])
@pytest.mark.parametrize("degrees", [-8, 6])
def test_one_of_three_that_is_turned_from_the_start_adds_nobody(degrees, fps):
    cameras = (*CORNERS, camera("c2", (-8, -7, 4)))
    steps = film(walkers, 12, fps, (turned(cameras[0], 0, degrees, 0), *cameras[1:]))
    output = track(steps, cameras)
    assert (len(identities(output)), output[-1].set_aside) == (4, ("c0",))


def test_someone_whom_only_a_knocked_camera_sees_is_tracked_in_the_right_place():
    yard = [camera(f"c{k}", (x, -9, 4), focal=1600) for k, x in enumerate((-2, 0, 2))]
    wide = camera("wide", (0, -12, 5), focal=700)
    steps = film(lambda t: walkers(t) + [person(-9, -3)] * int(t > 15), 20, 5, (*yard, wide))
    tracks = track(steps, (*yard, turned(wide, 0, 14, 0)))[-1]
    assert (len(tracks), tracks.set_aside) == (5, ("wide",))
    (alone,) = (found for found in tracks if found.cameras == ("wide",))
    assert alone.position[:2] == pytest.approx((-9, -3), abs=1)


def test_an_alignment_outlasts_a_restart_but_not_a_mended_scene():
    actual = (turned(ROOM[0], 0, 20, 0), *ROOM[1:])
    steps, tracker, restarted = film(walkers, 20, 5, actual), Tracker(scene()), Tracker(scene())
    for frames in steps[:60]:
        tracker.update(frames)
    restarted.restore(tracker.save())
    assert_right([restarted.update(frames) for frames in steps[60:80]], ("c0",))
    restarted.set_scene(scene(actual))
    assert_right([restarted.update(frames) for frames in steps[80:]], ())

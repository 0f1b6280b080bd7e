"""One camera cannot outvote the others, and a detector need not be what was assumed."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack import Frame, Tracker
from tests.engine.stage import (
    ROOM,
    START,
    between,
    camera,
    circling,
    edited,
    errors,
    film,
    identities,
    nearest,
    person,
    scene,
    spliced,
    stroll,
    stroller,
    track,
)

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def turned(degrees):
    turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    return (replace(ROOM[0], rotation=ROOM[0].rotation @ turn), *ROOM[1:])


@pytest.mark.parametrize("fps", [2, 15])
@pytest.mark.parametrize("degrees", [6, 15])
def test_a_knocked_camera_is_set_aside_until_it_is_put_back(degrees, fps):
    sound, knocked = film(circling, 50, fps), film(circling, 50, fps, turned(degrees))
    output = track(spliced(sound, knocked, 10, 35))
    assert {(len(t), t.set_aside) for t in between(output, 16, 35)} == {(3, ("c0",))}
    assert output[-1].set_aside == ()
    assert set(output[-1].ids) == set(output[5].ids)


@pytest.mark.parametrize("fps", [2, 10])
@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_frozen_picture_leaves_no_ghosts_even_once_the_room_is_empty(count, fps):
    cameras = ROOM[:count]
    live = film(lambda t: circling(t) * int(not 25 < t < 35), 55, fps, cameras)
    frozen = film(lambda t: circling(10), 55, fps, cameras)
    output = track(spliced(live, frozen, 10, 40), cameras)
    assert {(len(t), t.set_aside) for t in between(output, 19, 25)} == {(3, ("c0",))}
    assert {(len(t), t.frozen) for t in between(output, 28, 35)} == {(0, ("c0",))}
    assert {(len(t), t.set_aside, t.frozen) for t in between(output, 50)} == {(3, (), ())}


@pytest.mark.parametrize("seed", range(4))
def test_two_rooms_are_no_disagreement_though_their_cameras_overlap_on_paper(seed):
    """In one of them, all sit still."""
    rng = np.random.default_rng(seed)
    cameras = [camera(f"c{k}", (x, rng.uniform(-4, 4), 3.5)) for k, x in enumerate((-9, 9))]
    seated = [person(-2, y, height=1.3) for y in (-1.5, 1.5)]

    def pacing(t):
        return [person(2 + k, 3 * np.sin(t / 3 + 2 * k + seed)) for k in range(2)]

    films = (
        film(cast, 60, 4, [eye])
        for cast, eye in zip((lambda t: seated, pacing), cameras, strict=True)
    )
    output = track([a + b for a, b in zip(*films, strict=True)], cameras)
    assert {(len(t), t.set_aside) for t in between(output, 10)} == {(4, ())}


def test_a_camera_with_another_rooms_stream_makes_no_ghosts_where_only_it_seems_to_see():
    yard = [camera(f"c{k}", (x, -6, 4), focal=1400) for k, x in enumerate((-4, 0, 4), 1)]
    cameras = (camera("c0", (0, -12, 4), focal=600), *yard)

    def elsewhere(t):
        return [person(x + np.sin(t + x), -2 + np.cos(t / 2)) for x in (-11, 0, 11)]

    steps = spliced(film(circling, 40, 5, cameras), film(elsewhere, 40, 5, cameras), 15, 40)
    late = between(track(steps, cameras), 28)
    assert {t.set_aside for t in late} == {("c0",)}
    assert np.mean([len(t) for t in late]) == pytest.approx(3, abs=0.2)


def test_a_poster_never_becomes_a_person():
    poster = film(lambda t: [*circling(t), person(0, 0)], 90, 5)
    output = track(spliced(film(circling, 90, 5), poster, 0, 90))
    assert {(len(t), t.set_aside) for t in between(output, 1)} == {(3, ())}


@pytest.mark.parametrize(("fps", "gap"), [(5, 0.6), (15, 0.6), (15, 0.1)])
def test_someone_who_stops_at_a_poster_does_not_bring_it_to_life(fps, gap):
    def cast(t):
        visitor = person(np.interp(t, [15, 19, 22, 26], [-4, 0, 0, 4]), gap)
        return circling(t)[:1] * int(t < 10) + [visitor] * int(15 < t < 26)

    poster = film(lambda t: [*cast(t), person(0, 0)], 40, fps, ROOM[:2])
    output = track(spliced(film(cast, 40, fps, ROOM[:2]), poster, 0, 40), ROOM[:2])
    assert len(identities(output)) == 2
    assert {len(t) for t in between(output, 29)} == {0}


def test_a_blind_spot_is_learned_from_someone_who_walks_through_it():
    def pacing(t):
        return [person(3 * np.sin(t / 2), 0)]

    walled = film(lambda t: [], 20)
    output = track([a[:1] + b[1:] for a, b in zip(film(pacing, 20), walled, strict=True)])
    assert {(len(t), t.set_aside) for t in between(output, 10)} == {(1, ())}


@pytest.mark.parametrize("score", [0.15, 0.3])
def test_scores_are_judged_against_their_cameras_usual(score):
    assert errors(track(film(stroller, 6, score=score)), stroll).max() < 0.15


def test_weak_boxes_in_an_empty_room_stay_weak():
    steps = film(stroller, 60, 5)[:30] + film(lambda t: [person(2, 2)], 60, 5, score=0.2)[30:]
    assert len(identities(track(steps))) == 1


@pytest.mark.parametrize("fps", [2, 15])
def test_a_camera_that_has_seen_nobody_does_not_take_a_weak_box_for_its_best(fps):
    coat = film(lambda t: [person(2, 3)], 40, fps, ROOM[:1], score=0.33)
    visit = film(lambda t: stroller(t - 20) * int(20 < t < 26), 40, fps, ROOM[:1])
    steps = [
        [Frame("c0", a.time, np.vstack([a.boxes, b.boxes]), np.r_[a.scores, b.scores])]
        for (a,), (b,) in zip(coat, visit, strict=True)
    ]
    output = track(steps, ROOM[:1])
    assert len(identities(output)) == 1
    assert nearest(between(output, 23)[0], *stroll(3)).unseen_for == 0


def test_a_faint_detectors_walkers_vouch_for_those_who_stand():
    steps = film(lambda t: [*circling(t), person(0, 0)], 12, cameras=ROOM[:1], score=0.3)
    output = track(steps, ROOM[:1])
    assert (len(between(output, 3)[0]), len(output[-1])) == (3, 4)


@pytest.mark.parametrize("count", [1, 4])
def test_boxes_without_suppression_make_one_track_each(count):
    rng = np.random.default_rng(0)
    steps = edited(
        film(circling, 10, cameras=ROOM[:count]),
        boxes=lambda f: np.repeat(f.boxes, 4, axis=0) + rng.normal(0, 2, (4 * len(f.boxes), 4)),
        scores=lambda f: None,
        categories=lambda f: "person",
    )
    assert len(identities(track(steps))) == 3


def test_a_box_under_its_cameras_mask_is_not_tracked():
    middle = ROOM[0].project(np.array([0, 0, 0.9]))
    masked = (replace(ROOM[0], ignore=(tuple(map(tuple, middle + 40 * SQUARE)),)),)
    steps = film(lambda t: [person(0, 0), person(-2, 2)], 2, cameras=ROOM[:1])
    assert len(track(steps, ROOM[:1])[-1]) == 2
    (found,) = track(steps, masked)[-1]
    assert found.position[:2] == pytest.approx((-2, 2), abs=0.2)


def test_someone_who_crosses_masked_floor_is_hidden_there_and_keeps_their_id():
    output = track(film(stroller, 6), ignore=(tuple(map(tuple, 1.0 * SQUARE)),))
    assert {len(tracks) for tracks in between(output, 2.2, 3.8)} == {0}
    assert output[-1].ids == output[10].ids != []


def test_an_identical_scene_keeps_the_learned_sizes():
    def heights(reload):
        tracker = Tracker(scene())
        for frames in film(lambda t: circling(t, height=1.5), 30, 2):
            tracker.update(frames)
        if reload:
            tracker.set_scene(scene())
        return tracker._state.learned.classes["size"][0, 2]

    assert heights(True) == heights(False) < 1.62


def test_metadata_survives_being_hidden():
    steps = film(lambda t: [person(0, 0)] * (not 2 < t < 6), 8)
    tagged = edited(steps[:10], metadata=lambda frame: [{"badge": 7}] * len(frame.boxes))
    output = track(tagged + steps[10:])
    assert len(output[55]) == 0
    assert nearest(output[-1], 0, 0).metadata == {"badge": 7}
    assert output[-1].first_seen[0] == START

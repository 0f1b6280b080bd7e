"""Errors that last, bodies that fit no model, and decisions that are taken back."""

from dataclasses import replace

import numpy as np
import pytest

from floortrack import Frame, Settings
from floortrack.tracker.offline.smoother.window import smooth
from tests.engine.stage import (
    ROOM,
    START,
    between,
    circling,
    edited,
    film,
    identities,
    nearest,
    person,
    solid,
    stroll,
    track,
)


def with_lasting_errors(steps, fps, spread=6.0):
    """Each edge strays by `spread` pixels, and stays astray for about a second."""
    rng, kept, astray = np.random.default_rng(0), np.exp(-1 / fps), {}

    def boxes(frame):
        fresh = rng.normal(0, spread, frame.boxes.shape)
        astray[frame.camera] = kept * astray.get(frame.camera, fresh) + np.sqrt(1 - kept**2) * fresh
        return frame.boxes + astray[frame.camera]

    return edited(steps, boxes=boxes)


def offsets(output):
    """From each track to the person nearest to it, with its covariance."""
    for tracks in between(output, 1):
        true = np.array([body.points.mean(axis=0)[:2] for body in circling(tracks.time - START)])
        for found in tracks:
            yield min(true - found.position[:2], key=np.linalg.norm), found.covariance


def test_more_frames_are_no_worse_and_the_ellipse_holds_the_truth():
    steps = with_lasting_errors(film(circling, 40, 25, ROOM[:3], noise=0), 25)
    fast, slow = (track(steps[::n], settings=Settings(smoothing_s=0)) for n in (1, 5))
    error = [np.mean([np.linalg.norm(d) for d, _ in offsets(output)]) for output in (fast, slow)]
    assert len(identities(fast)) == 3
    assert error[0] < 1.1 * error[1]
    assert np.mean([d @ np.linalg.solve(P, d) < 5.99 for d, P in offsets(fast)]) > 0.9


@pytest.mark.parametrize("count", [1, 2, 4])
def test_someone_already_lying_down_is_found(count):
    lying = solid(0.5, 0, size=(1.7, 0.5, 0.3), heading=2.0, label="person")
    output = track(film(lambda t: [lying], 6, cameras=ROOM[:count]), ROOM[:count])
    assert {len(tracks) for tracks in between(output, 4)} == {1}
    if count > 1:  # one view cannot tell it from the shoulders of someone nearer
        assert np.linalg.norm(output[-1].positions[0] - (0.5, 0, 0)) < 1.7 / 2


def test_a_steady_box_that_fits_no_body_is_an_object():
    banner = np.array([[500.0, 560, 1100, 640]])
    output = track([[Frame("c0", START + k / 25, banner, np.array([0.9]))] for k in range(250)])
    assert {len(tracks) for tracks in between(output, 3)} == {1}
    assert len(identities(output)) == 1


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("scale", [0.4, 2.0])
def test_giants_and_dwarfs_are_tracked(scale, count):
    stated = [replace(eye, position=eye.position * scale) for eye in ROOM[:count]]
    output = track(film(circling, 20, cameras=ROOM[:count]), stated)
    assert {len(tracks) for tracks in between(output, 10)} == {3}


def meeting(t, looks=(None, None), heights=(1.75, 1.75)):
    """Two people walk up to one another and both turn back, which looks just like passing."""
    x = abs(t - 3)
    return [
        person(side * x, 0.05 * side, height=height, look=look)
        for side, look, height in zip((-1, 1), looks, heights, strict=True)
    ]


def unseen_while_close(steps):
    return [frames for frames in steps if abs(frames[0].time - START - 3) > 0.45]


def sides(output):
    """Who is on the left, at each step."""
    return [min(tracks, key=lambda found: found.position[0]).id for tracks in output]


def test_without_a_cue_those_who_turn_back_unseen_are_swapped():
    first, *_, last = sides(between(track(unseen_while_close(film(meeting, 6))), 1))
    assert first != last


def test_height_takes_a_swap_back_and_hindsight_undoes_it_throughout():
    steps = unseen_while_close(film(lambda t: meeting(t, heights=(1.55, 1.9)), 6))
    output = track(steps, settings=Settings(smoothing_s=0))
    assert sides(output)[-1] == sides(output)[10]
    assert len(set(sides(between(list(smooth(output)), 1)))) == 1


@pytest.mark.parametrize("honest", [True, False])
def test_a_sources_ids_count_only_if_they_have_proved_their_worth(honest):
    rng = np.random.default_rng(0)

    def cast(t):
        return meeting(max(t - 10, 0))

    def ids(frame):
        return np.arange(2) if honest else rng.permutation(2)

    steps = [s for s in film(cast, 16) if abs(s[0].time - START - 13) > 0.45]
    output = track(edited(steps, track_ids=ids))
    assert (sides(output)[-1] == sides(output)[10]) == honest
    assert len(identities(output)) == 2


def test_one_camera_follows_someone_behind_a_group():
    def cast(t):
        return [person(*stroll(t))] * (not 2.5 < t < 3.7) + [person(1.2, 1.6), person(1.8, 1.4)]

    output = track(film(cast, 6, 25, ROOM[:1]), ROOM[:1])
    assert nearest(output[-1], *stroll(6)).id == nearest(output[25], *stroll(1)).id

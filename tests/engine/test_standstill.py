"""Sources that report only what moves."""

import numpy as np
import pytest
from msgspec.structs import replace

from tests.engine.stage import ROOM, between, edited, errors, film, identities, person, track


def pausing(t, seconds=90):
    """Walks in, slows to a halt at the origin at 4 s, and later walks on."""
    before, after = max(4 - t, 0), max(t - 4 - seconds, 0)
    gone = [span**2 / 2 if span < 1 else span - 0.5 for span in (before, after)]
    return gone[1] - gone[0], 0.0


def reported(path, t):
    return [person(*path(t))] if abs(path(t + 0.1)[0] - path(t)[0]) > 0.02 else []


def motion_only(cast, seconds, cameras, fps=5):
    return edited(film(cast, seconds, fps, cameras), moving_only=lambda frame: True)


@pytest.mark.parametrize("count", [1, 4])
def test_someone_who_stands_keeps_their_track(count):
    cameras = ROOM[:count]
    steps = motion_only(lambda t: reported(pausing, t), 98, cameras)
    assert errors(track(steps, cameras), pausing).max() < 0.5


def test_the_same_boxes_from_an_ordinary_source_mean_that_they_have_gone():
    output = track(film(lambda t: reported(pausing, t), 10, 5))
    assert not identities(between(output, 7))


def test_where_the_source_is_slow_to_drop_those_who_stand_a_walker_has_not_stopped():
    def cast(t):
        standing = [person(0, 3), person(2, -3)] if t < 6 else []
        return standing + ([person(1.4 * t - 9, 0)] if 4 < t < 7 else [])

    left = track(motion_only(cast, 12, ROOM))[-1].positions[:, :2]
    np.testing.assert_allclose(left[np.argsort(left[:, 0])], [(0, 3), (2, -3)], atol=0.2)


def test_a_camera_that_reports_everything_can_deny_them():
    steps = film(lambda t: reported(pausing, t), 12, 5)
    steps = [[replace(f, moving_only=k > 1) for k, f in enumerate(frames)] for frames in steps]
    assert not identities(between(track(steps), 8))


def test_a_passer_by_does_not_carry_them_off():
    def cast(t):
        return reported(pausing, t) + ([person(0.6, 1.2 * (t - 12))] if 7 < t < 17 else [])

    output = track(motion_only(cast, 16, ROOM))
    (standing,) = identities(between(output, 5, 6))
    last = {found.id: found.position for found in output[-1]}
    assert len(last) == 2
    assert np.hypot(*last[standing][:2]) < 0.3

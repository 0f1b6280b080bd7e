"""A time in which no camera is heard makes nobody new."""

import numpy as np
import pytest

from floortrack import Settings
from tests.engine.stage import ROOM, START, between, film, identities, nearest, person, track


def dark(steps, start, seconds):
    return [frames for frames in steps if not 0 <= frames[0].time - START - start < seconds]


def new_after_an_outage(seed):
    """Of five who wander in a room."""
    rng = np.random.default_rng(seed)
    cameras, fps = ROOM[: rng.integers(2, 5)], rng.choice([2, 5, 15])
    paces, phases = rng.uniform(0.15, 0.4, (5, 2)), rng.uniform(0, 7, (5, 2))

    def wandering(t):
        return [person(*place) for place in 3 * np.sin(paces * t + phases)]

    steps = film(wandering, 26, fps, cameras, seed=seed)
    output = track(dark(steps, 10, rng.uniform(3, 10)), cameras)
    assert len(output[-1]) == 5
    return len(set(output[-1].ids) - set(between(output, 9)[0].ids))


def test_nine_in_ten_who_wander_in_a_room_are_not_counted_again():
    assert sum(map(new_after_an_outage, range(12))) <= 6


@pytest.mark.parametrize("seconds", [3, 8, 50])
@pytest.mark.parametrize("count", [1, 4])
def test_each_of_those_who_stand_keeps_their_own_id(seconds, count):
    places = [(x, y) for x in (-1.5, 0, 1.5) for y in (-1, 1)]
    steps = film(lambda t: [person(*place) for place in places], seconds + 8, 4, ROOM[:count])
    output = track(dark(steps, 5, seconds), ROOM[:count])
    before, after = ([nearest(output[k], *place).id for place in places] for k in (19, -1))
    assert before == after and len(identities(output)) == 6


def test_where_people_pass_through_newcomers_do_not_take_the_ids_of_those_who_left():
    def passing(t):
        walked = 1.3 * (t - 2 * np.arange(40))
        return [person(x - 4, k % 3 - 1) for k, x in enumerate(walked) if 0 < x < 8]

    output = track(dark(film(passing, 60, 5), 40, 12))
    assert len(output[199]) == 3
    assert identities(output[:200]).isdisjoint(identities(output[200:]))


def test_an_outage_longer_than_the_memory_is_not_bridged():
    steps = dark(film(lambda t: [person(0, 0)], 15, 5), 3, 8)
    assert len(identities(track(steps, settings=Settings(memory_s=5)))) == 2


def test_a_camera_that_slows_down_for_good_is_not_out():
    steps = film(lambda t: [person(0, 0), person(2, 2)][: 1 + (t > 15)], 40, 5, ROOM[:1])
    output = track(steps[:25] + steps[25::20], ROOM[:1])
    assert (len(output[-1]), len(identities(output))) == (2, 2)

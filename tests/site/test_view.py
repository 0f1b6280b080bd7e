"""The site's own tracks, and when it has a step."""

from dataclasses import replace

import numpy as np
import pytest

from tests.site.made import START, Engine, ids, run, site_of, times, walk


def play(site, arrivals):
    """Of pairs of a scene's uid and its step."""
    return [step for uid, tracks in arrivals for step in site.update(uid, tracks)[1]] + site.flush()


def seconds(steps):
    return [round(tracks.time - START, 3) for tracks in steps]


def test_two_views_are_fused_by_their_covariances():
    site, steps = site_of("ab"), []
    a, b = Engine(ann=walk(0.3, speed=0)), Engine(x=walk(x=0.3, speed=0))
    along_y, along_x = np.diag([0.01, 0.25])[None], np.diag([0.25, 0.01])[None]
    for t in times(2):
        site.update("a", a.step(t, covariances=along_y, cameras=[("east",)], metadata=[{"a": 1}]))
        more = {"covariances": along_x, "cameras": [("west",)], "metadata": [{"b": 2}]}
        steps += site.update("b", b.step(t, **more))[1]
    (track,) = steps[-1]
    information = np.linalg.inv(along_y[0]), np.linalg.inv(along_x[0])
    covariance = np.linalg.inv(sum(information))
    assert track.covariance == pytest.approx(covariance)
    expected = covariance @ (information[0] @ (0, 0.3) + information[1] @ (0.3, 0))
    assert track.position[:2] == pytest.approx(expected)
    assert (track.cameras, track.metadata) == (("east", "west"), {"a": 1, "b": 2})


def test_two_whom_one_scene_tells_apart_stay_two():
    steps = run(3, a=Engine(ann=walk(0.2), bob=walk(-0.2)), b=Engine(0.4, x=walk(since=1)))
    assert {len(tracks) for tracks in steps["site"]} == {2}


def test_a_vague_track_is_left_out_only_where_a_sharper_scene_sees_nobody():
    sharp = Engine(0.05, ann=walk(1, x=1, speed=0, until=6))
    vague = Engine(0.6, ghost=walk(3, x=3, speed=0, since=8), far=walk(30, speed=0, since=8))
    assert ids(run(10, a=sharp, b=vague)["site"][-1:]) == ["far"]
    plain = Engine(0.1, real=walk(3, x=3, speed=0, since=8))
    assert ids(run(10, a=sharp, b=plain)["site"][-1:]) == ["real"]


def test_it_keeps_the_rate_of_its_quickest_scene():
    quick, slow = Engine(ann=walk()), Engine(bob=walk(9))
    arrivals = [("a", quick.step(t)) for t in times(6)]
    arrivals += [("b", slow.step(t + 0.03)) for t in times(6)[::5]]
    steps = play(site_of("ab"), sorted(arrivals, key=lambda pair: pair[1].time))
    assert seconds(steps)[-50:] == pytest.approx(times(6)[-50:], abs=0.04)
    for tracks in steps[-50:]:
        assert tracks.positions[:, 0] == pytest.approx([tracks.time - START] * 2, abs=1e-3)


@pytest.mark.parametrize("ahead", [None, -3600, 3600], ids=["down", "behind", "ahead"])
def test_a_scene_that_stops_or_changes_its_clock_is_left_out(ahead):
    engines = {uid: Engine(**{uid: walk(9 * k)}) for k, uid in enumerate("abc")}
    arrivals = []
    for t in times(12):
        arrivals += [(uid, engines[uid].step(t)) for uid in "ab"]
        if t < 4 or ahead:
            tracks = engines["c"].step(t)
            arrivals.append(("c", tracks if t < 4 else replace(tracks, time=tracks.time + ahead)))
    site = site_of("abc")
    steps = [step for uid, tracks in arrivals for step in site.update(uid, tracks)[1]]
    assert seconds(steps) == times(12)
    assert ids(steps[:40]) == ["a", "b", "c"] and ids(steps[60:]) == ["a", "b"]


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_it_follows_when_all_clocks_jump(jump):
    engines = {uid: Engine(**{uid: walk(9 * k)}) for k, uid in enumerate("ab")}
    arrivals = [
        (uid, replace(engine.step(t), time=START + t + jump * (t >= 4)))
        for t in times(8)
        for uid, engine in engines.items()
    ]
    steps = play(site_of("ab"), arrivals)
    assert seconds(steps) == pytest.approx([t + jump * (t >= 4) for t in times(8)])
    assert {len(tracks) for tracks in steps} == {2}

"""Who gets which ID."""

from dataclasses import replace

import numpy as np
import pytest

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.errors import InputError
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.handover import Handover
from floortrack.tracker.tracks import Swap
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.site.made import START, Engine, id_at, ids, key, run, site_of, times, walk
from tests.zones.made import parsed, scene_with


def handovers(*uids):
    board = Board(60)
    return [Handover(Scene(uid, uid, ()), board) for uid in uids]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_in_an_overlap_the_id_is_there_from_the_first_step(order):
    engines = {"a": Engine(ann=walk(until=6)), "b": Engine(new=walk(since=4))}
    steps = run(10, **{uid: engines[uid] for uid in order})
    assert ids(steps["b"]) == ids(steps["site"]) == ["ann"]
    assert [len(tracks) for tracks in steps["site"]] == [1] * 100
    assert steps["b"][-1].first_seen[0] == START
    assert not any(tracks.renamed for tracks in steps["b"])


def test_an_id_goes_through_three_scenes_and_over_gaps():
    engines = Engine(ann=walk(until=4)), Engine(x=walk(since=6, until=9)), Engine(y=walk(since=11))
    steps = run(15, **dict(zip("abc", engines, strict=True)))
    assert [id_at(steps[uid][k], 0) for uid, k in (("b", 89), ("c", -1))] == ["ann", "ann"]


@pytest.mark.parametrize(
    "newcomer",
    [
        Engine(new=walk(since=20)),
        Engine(new=walk(y=9, since=6)),
        Engine(new=walk(z=3.5, since=3)),
        Engine(new=walk(z=3.5, since=5)),
        Engine(new=walk(since=3), category="car"),
        Engine(new=walk(x=10, speed=-1, since=6), heights={"new": 1.2}),
    ],
    ids=["too late", "elsewhere", "upstairs", "upstairs later", "a car", "a child going back"],
)
def test_someone_else_gets_an_id_of_their_own(newcomer):
    assert ids(run(25, a=Engine(ann=walk(until=4)), b=newcomer)["b"]) == ["new"]


def test_two_who_could_be_either_get_new_ids_and_heights_settle_it():
    def crossing(heights):
        before = Engine(ann=walk(0.2, until=4), bob=walk(-0.2, until=4), heights=heights)
        after = Engine(x=walk(-0.1, since=6), y=walk(0.1, since=6), heights=heights)
        return [uid.rstrip(".") for uid in run(10, a=before, b=after)["b"][-1].ids]

    assert crossing({}) == ["x", "y"]
    assert crossing({"ann": 1.55, "bob": 1.9, "x": 1.55, "y": 1.9}) == ["ann", "bob"]


def test_an_id_that_was_given_up_goes_to_nobody():
    unsure = Engine(x=lambda t: (t, max(6 - t, 0)))
    late = Engine(new=lambda t: (t, 6 - t) if t > 7.5 else None)
    steps = run(9, a=Engine(0.05, ann=walk()), b=unsure, c=late)
    assert (ids(steps["b"]), ids(steps["c"])) == (["x", "ann"], ["new"])


def test_those_who_left_two_scenes_compete_for_a_newcomer():
    a, b = Engine(ann=walk(0.2, until=4)), Engine(bob=walk(-0.2, until=4, z=1.0))
    assert ids(run(10, a=a, b=b, c=Engine(new=walk(since=6, z=0.5)))["c"]) == ["new"]


def test_the_scene_that_sees_better_decides_after_the_other_has_swapped_two():
    def changing(y):
        return lambda t: (t, y * np.clip(6 - t, -1, 1))

    good = Engine(0.05, ann=walk(0.6), bob=walk(-0.6))
    steps = run(10, a=good, b=Engine(0.2, x=changing(0.6), y=changing(-0.6)))
    assert not any(tracks.renamed for tracks in steps["a"][10:])
    for uid in ("b", "site"):
        assert [id_at(steps[uid][-1], y) for y in (0.6, -0.6)] == ["ann", "bob"]


def test_a_track_that_strays_from_its_leader_gives_the_id_up():
    astray = Engine(0.12, x=lambda t: (t, max(t - 5, 0)) if t > 2 else None)
    steps = run(9, a=Engine(0.05, ann=walk()), b=astray)
    assert ids(steps["a"]) == ["ann"]
    assert ids(steps["b"][:50]) == ["ann"] and "ann" not in ids(steps["b"][70:])
    assert len(steps["site"][-1]) == 2


def test_a_lost_track_that_is_brought_back_does_not_share_an_id_that_has_gone_on():
    def mistaken(t):
        return (t, 0) if t < 4 else (4, 0) if t > 15 else None

    steps = run(18, a=Engine(ann=mistaken), b=Engine(new=walk(since=5)))
    assert ids(steps["b"][80:]) == ["ann"] and "ann" not in ids(steps["a"][50:])


def test_when_the_engine_undoes_a_swap_after_a_hand_over_nobody_shares_an_id():
    """Ann's key has left with Bob. Then the engine finds that it is Ann who has stayed."""
    site, b = site_of("ab"), Engine(new=walk(since=3))
    wrong = Engine(ann=walk(until=4), bob=walk(3, speed=0))
    right = Engine(ann=walk(3, speed=0))
    for t in times(8):
        swaps = (Swap(key("ann"), key("bob"), START + 2),) * (t == 5)
        here = site.update("a", (wrong if t < 5 else right).step(t, swaps=swaps))[0]
        there = site.update("b", b.step(t))[0]
        assert t < 5 or not {*here.ids} & {*there.ids}


def test_ids_that_a_neighbour_has_put_right_stay_when_the_engine_does_the_same():
    def changing(y):
        return lambda t: (t, y * np.clip(4 - t, -1, 1) if t < 7 else y)

    site = site_of("ab")
    a = Engine(0.05, ann=walk(0.6), bob=walk(-0.6))
    b = Engine(0.2, x=changing(0.6), y=changing(-0.6))
    for t in times(9):
        site.update("a", a.step(t))
        swaps = (Swap(key("x"), key("y"), START + 4),) * (t == 7)
        tracks = site.update("b", b.step(t, swaps=swaps))[0]
        assert t < 6.5 or (id_at(tracks, 0.6), tracks.swaps, tracks.renamed) == ("ann", (), ())


@pytest.mark.parametrize("lag", [None, 4.0], ids=["down", "late"])
def test_a_neighbour_that_is_down_or_late_changes_nothing(lag):
    site, mine = site_of("ab"), Engine(0.2, x=walk(since=2), y=walk(5, since=9))
    theirs = Engine(0.05, ann=lambda t: (t, max(t - 6, 0)), bob=walk(5))
    steps = []
    for t in times(14):
        if t < 5 or (lag and t >= 5 + lag):
            site.update("a", theirs.step(t if t < 5 else t - lag))
        steps.append(site.update("b", given := mine.step(t))[0])
        assert steps[-1].positions is given.positions
    assert ids(steps) == ["ann", "y"]


def test_a_clock_that_is_set_keeps_the_ids():
    site, engines = site_of("ab"), {"a": Engine(ann=walk()), "b": Engine(new=walk(since=1))}
    for t in times(8):
        for uid, engine in engines.items():
            tracks, ahead = engine.step(t), 3600.0 * (t >= 4)
            tracks = replace(tracks, time=tracks.time + ahead, first_seen=tracks.first_seen + ahead)
            named, merged = site.update(uid, replace(tracks, clock_step=3600.0 * (t == 4)))
    assert ids([named]) == ids(merged) == ["ann"]
    assert named.first_seen[0] == START + 3600


def test_ids_outlast_a_restart_unless_they_have_gone_on_elsewhere():
    def back(t):
        return (t, 9) if t < 4 else (4, 9) if t >= 12 else None

    a = Engine(ann=walk(until=4), x=walk(9, since=3, until=9))
    b = Engine(new=walk(since=3), bob=back)
    first, second = handovers("a", "b")
    for t in times(10):
        first.name(a.step(t))
        second.name(b.step(t))
    (restarted,) = handovers("b")
    restarted.restore(second.save())
    tracks = restarted.name(b.step(100))[0]
    assert id_at(tracks, 0) == "ann" and id_at(tracks, 9) != "bob"
    with pytest.raises(InputError, match="damaged"):
        restarted.restore(second.save()[:-3])


def test_a_restored_track_yields_to_a_neighbour_that_has_carried_its_id_on():
    a, b = Engine(0.2, x=walk(since=2)), Engine(0.05, ann=lambda t: (min(t, 4), 0))
    first, second = handovers("a", "b")
    for t in times(12):
        carried = first.name(a.step(t))[0]
        if t < 4:
            second.name(b.step(t))
    board = Board(60)
    board.post(first.name(a.step(12))[1])
    restarted = Handover(Scene("b", "b", ()), board)
    restarted.restore(second.save())
    assert ids([carried]) == ["ann"] != ids([restarted.name(b.step(12))[0]])


def wandering(rng, count, seconds):
    """Paths, and for each of three scenes their pieces, with gaps, swaps and returning keys."""
    knots = np.arange(0, seconds + 4, 2)
    places = np.cumsum(rng.normal(0, 1.2, (count, len(knots), 2)), axis=1)

    def piece(people, hidden):
        def path(t):
            k = int(max(t, 0) // 3)
            at = places[people[k]]
            return None if hidden[k] else tuple(np.interp(t, knots, axis) for axis in at.T)

        return path

    engines = {}
    for uid in "abc":
        turns = [rng.permutation(count)]
        for _ in range(seconds // 3 + 1):
            turns.append(turns[-1].copy())
            pair = rng.choice(count, 2, replace=False)
            turns[-1][pair] = turns[-1][pair[::-1]]
        hidden = rng.random((count, len(turns))) < 0.3
        paths = {f"{uid}{k}": piece(np.array(turns)[:, k], hidden[k]) for k in range(count)}
        engines[uid] = Engine(rng.uniform(0.05, 0.2), **paths)
    return engines


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_engines_do_an_id_is_in_one_place_and_zones_count_nobody_twice(seed):
    steps = run(24, **wandering(np.random.default_rng(seed), 6, 24))
    shared_for = {}
    for step in zip(steps["a"], steps["b"], steps["c"], strict=True):
        places = {}
        for tracks in step:
            assert len({*tracks.ids}) == len(tracks)
            for uid, place in zip(tracks.ids, tracks.positions, strict=True):
                places.setdefault(uid, []).append(place)
        apart = [uid for uid, own in places.items() if np.ptp(own, axis=0).max() > 2]
        shared_for = {uid: shared_for.get(uid, 0) + 1 for uid in apart}
        assert max(shared_for.values(), default=0) <= 6  # steps
    assert all(len({*tracks.ids}) == len(tracks) for tracks in steps["site"])
    assert sum(len(tracks.renamed) for uid in "abc" for tracks in steps[uid]) > 5

    everywhere = Region("all", "All", ((-99, -99), (99, -99), (99, 99), (-99, 99)))
    for uid in "abc":
        monitor, seen = ZoneMonitor(scene_with(everywhere)), 0
        for before, tracks in zip([None, *steps[uid]], steps[uid], strict=False):
            monitor.update(tracks)
            carried = {dict(tracks.renamed).get(old, old) for old in (before.ids if before else ())}
            entries = monitor.counts()["regions"][0]["entries"]
            assert entries - seen <= len({*tracks.ids} - carried)
            seen = entries


def test_a_visit_and_a_crossing_go_on_under_a_new_id():
    room = Region("room", "Room", ((1, -1), (5, -1), (5, 1), (1, 1)))
    monitor = ZoneMonitor(scene_with(room, Tripwire("door", "Door", ((3, -1), (3, 1)))))
    old, new, events = Engine(x=walk(x=0.05)), Engine(ann=walk(x=0.05)), {}
    for t in times(7):
        renamed = ((key("x"), key("ann")),) * (t == 3)
        events |= parsed(monitor.update((old if t < 3 else new).step(t, renamed=renamed)))
    (region,), (wire,) = monitor.counts().values()
    assert (region["entries"], region["exits"], wire["forward"] + wire["backward"]) == (1, 1, 1)
    (leaver,) = events["event/region/s/room/objects"]["exited"]
    assert leaver["object"]["id"] == key("x") and leaver["dwell"] == pytest.approx(4, abs=0.15)

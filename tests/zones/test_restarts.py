"""Totals and visits through a save and a restore, and the least stay."""

import json
from dataclasses import replace

import numpy as np
import pytest

from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, ROOM, scene_with, tracks_at
from tests.zones.test_properties import crowd

SCENE = scene_with(ROOM, DOOR)
QUEUE = scene_with(replace(ROOM, min_stay_s=5))


def events(messages):
    return [json.loads(payload) for topic, payload in messages if topic.endswith("/objects")]


def entries(messages):
    return [track["id"] for event in events(messages) for track in event["entered"]]


def exits(messages):
    found = [leaver for event in events(messages) for leaver in event["exited"]]
    return [(leaver["object"]["id"], leaver["dwell"], leaver["reason"]) for leaver in found]


def play(zones, start, stop, places):
    times = np.arange(start, stop, 0.5).tolist()
    return [message for time in times for message in zones.update(tracks_at(time, places))]


def restarted(zones, scene=SCENE, later=()):
    again = ZoneMonitor(scene)
    return again, again.restore(zones.save() if isinstance(zones, ZoneMonitor) else zones, later)


def room(zones, *keys):
    return [zones.counts()["regions"][0][key] for key in keys]


def wire(zones):
    return [zones.counts()["tripwires"][0][key] for key in ("forward", "backward")]


@pytest.mark.parametrize("downtime", [0.5, 30, 170])
def test_a_visit_goes_on_with_its_whole_dwell(downtime):
    zones = ZoneMonitor(SCENE)
    play(zones, 0, 1, {"a": (2, -1)})
    play(zones, 1, 5, {"a": (2, 2)})
    again, said = restarted(zones)
    assert room(again, "entries", "hidden", "since") == [1, 1, "2026-01-01T00:00:00.000Z"]
    back = 4.5 + downtime
    said += play(again, back, back + 1, {}) + play(again, back + 1, back + 5, {"a": (2, 2)})
    said += play(again, back + 5, back + 6, {"a": (6, 2)})
    assert (entries(said), exits(said)) == ([], [("a", back + 4, "left")])
    assert room(again, "entries", "exits", "since") == [1, 1, "2026-01-01T00:00:00.000Z"]
    assert wire(again) == [0, 1]


@pytest.mark.parametrize("back", [0, 500])
def test_visits_end_if_the_steps_do_not_carry_on_and_totals_go_on(back):
    zones = ZoneMonitor(SCENE)
    play(zones, 0, 5, {"a": (2, 2)})
    again, _ = restarted(zones)
    said = play(again, back, back + 1, {"b": (2, 2)})
    assert (exits(said), entries(said)) == ([("a", 4.5, "lost")], ["b"])
    assert room(again, "entries", "exits", "occupancy") == [2, 1, 1]


def test_walkers_who_come_back_under_other_ids_are_not_counted_again():
    zones = ZoneMonitor(SCENE)
    play(zones, 0, 5, {"a": (1, 1), "b": (3, 3), "passer": (6, 3)})
    again, _ = restarted(zones)
    said = play(again, 10, 11, {"x": (1.5, 1), "b": (7, 3), "passer": (3, 2), "new": (6, 1)})
    said += play(again, 11, 20, {"x": (1.5, 1), "b": (7, 3), "passer": (3, 2), "new": (2, 1)})
    assert (entries(said), exits(said)) == (["new"], [])
    assert sorted(exits(again.finish())) == [
        ("a", 19.5, "shutdown"),
        ("b", 19.5, "shutdown"),
        ("new", 8.5, "shutdown"),
    ]


@pytest.mark.parametrize(("downtime", "crossed"), [(0.5, [0, 1]), (5, [0, 0])])
def test_a_crossing_while_it_was_down_counts_only_if_the_id_is_sure(downtime, crossed):
    zones = ZoneMonitor(SCENE)
    play(zones, 0, 1, {"a": (2, -0.5)})
    again, _ = restarted(zones)
    play(again, 0.5 + downtime, 2 + downtime, {"a": (2, 0.5)})
    assert wire(again) == crossed


def test_zones_that_changed_while_it_was_down_count_as_in_a_reload():
    zones = ZoneMonitor(SCENE)
    play(zones, 0, 1, {"a": (2, -1)})
    play(zones, 1, 3, {"a": (2, 2)})
    annex, turned = replace(ROOM, uid="annex"), replace(DOOR, points=DOOR.points[::-1])
    again, said = restarted(zones, scene_with(annex, turned))
    assert (exits(said), wire(again)) == ([("a", 1.5, "lost")], [1, 0])
    play(again, 3, 4, {"a": (2, 2)})
    assert room(again, "entries", "since") == [1, "2026-01-01T00:00:03.000Z"]


def test_a_state_that_comes_late_is_added():
    zones, running = ZoneMonitor(SCENE), ZoneMonitor(SCENE)
    play(zones, 0, 5, {"a": (2, 2)})
    play(running, 20, 25, {"b": (2, 2)})
    running.restore(zones.save())
    assert exits(play(running, 25, 70, {"b": (2, 2)})) == [("a", 4.5, "lost")]
    assert room(running, "entries", "occupancy", "since") == [2, 1, "2026-01-01T00:00:00.000Z"]


def test_attributes_are_not_saved():
    zones = ZoneMonitor(SCENE)
    zones.update(replace(tracks_at(0, {"a": (2, 2)}), metadata=[{"hair": "auburn"}]))
    assert b"auburn" not in restarted(zones)[0].finish()[0][1]
    assert b"auburn" in zones.finish()[0][1]


@pytest.mark.parametrize("seed", range(6))
def test_through_crashes_totals_are_what_was_published_and_every_entry_has_one_exit(seed):
    rng, counted, said = np.random.default_rng(seed), [], []
    zones = ZoneMonitor(SCENE, listener=counted.append)
    saved = zones.save()
    for step, places in enumerate(crowd(rng, np.array([2.0, 1.0]), 300)):
        said += zones.update(tracks_at(step / 10, places))
        if crashed := rng.random() < 0.07:
            later, counted = counted, []
            zones = ZoneMonitor(SCENE, listener=counted.append)
            said += zones.restore(saved, later)
        if crashed or step % 10 == 0:
            saved = zones.save()
            counted.clear()
    said += zones.finish()
    assert sorted(entries(said)) == sorted(track for track, _, _ in exits(said))
    assert room(zones, "entries", "exits") == [len(entries(said))] * 2
    ways = [t["direction"] for event in events(said) for t in event["objects"] if "direction" in t]
    assert wire(zones) == [ways.count(1), ways.count(-1)] and len(ways) > 20


def test_passers_by_are_no_queue_and_a_stay_counts_from_its_start():
    zones = ZoneMonitor(QUEUE)
    said = play(zones, 0, 3, {"waits": (1, 1), "passes": (3, 3)})
    said += play(zones, 3, 5, {"waits": (1, 1), "passes": (6, 3)})
    assert (said, room(zones, "occupancy", "entries")) == ([], [0, 0])
    said = play(zones, 5, 9, {"waits": (1, 1), "passes": (3, 3)})
    assert (entries(said), room(zones, "occupancy")) == (["waits"], [1])
    assert exits(play(zones, 9, 20, {"waits": (6, 1), "passes": (6, 3)})) == [("waits", 9, "left")]


def test_the_wait_outlasts_a_gap_a_step_over_the_line_and_a_restart():
    zones = ZoneMonitor(QUEUE)
    for start, places in enumerate([{"a": (1, 1)}, {}, {"a": (-0.1, 1)}, {"a": (1, 1)}]):
        play(zones, start, start + 1, places)
    again, _ = restarted(zones, QUEUE)
    assert entries(play(again, 4.5, 5, {"a": (1, 1)})) == []
    assert entries(play(again, 5, 5.5, {"a": (1, 1)})) == ["a"]
    play(again, 5.5, 6, {})
    play(again, 6, 6.5, {"a": (1, 1)})  # an open visit does not wait again
    assert room(again, "occupancy", "entries") == [1, 1]

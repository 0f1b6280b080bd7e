"""A visit outlasts gaps in its track, and its exit says why it ended."""

import json

import numpy as np
import pytest

from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.zones.monitor import ZoneMonitor
from floortrack.tracker.zones.visits import Reason
from tests.zones.made import DOOR, ROOM, START, parsed, scene_with, tracks_at

INSIDE, OUTSIDE = (2, 2), (9, 2)
COUNT = "event/region/s/room/count"


def walk(zones, path, start=0):
    """A place a second. None hides the track."""
    steps = (tracks_at(t, {"a": xy} if xy else {}) for t, xy in enumerate(path, start))
    return [message for tracks in steps for message in zones.update(tracks)]


def events(messages):
    return [json.loads(payload) for topic, payload in messages if topic.endswith("/objects")]


def exits(messages):
    return [(e["reason"], e["dwell"]) for event in events(messages) for e in event["exited"]]


def totals(zones):
    room = zones.counts()["regions"][0]
    return [room[key] for key in ("entries", "exits", "occupancy", "hidden")]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([INSIDE] * 3 + [OUTSIDE], [("left", 3)]),
        ([INSIDE] * 3 + [None] * 50 + [INSIDE, OUTSIDE], [("left", 54)]),
        ([INSIDE] * 3 + [None] * 50 + [OUTSIDE], [("left", 2)]),
        ([INSIDE] * 3 + [None] * 70, [("lost", 2)]),
        ([INSIDE] * 3 + [None] * 70 + [INSIDE, OUTSIDE], [("lost", 2), ("left", 1)]),
        ([(0.1, 2), None, (-0.1, 2), (0.1, 2), OUTSIDE], [("left", 4)]),  # on the boundary
    ],
)
def test_ways_to_end_a_visit(path, expected):
    zones = ZoneMonitor(scene_with(ROOM))
    assert exits(walk(zones, path)) == expected
    assert totals(zones) == [len(expected), len(expected), 0, 0]


def test_the_count_follows_the_tracks_while_the_visit_stays_open():
    zones = ZoneMonitor(scene_with(ROOM))
    walk(zones, [INSIDE])
    hidden = parsed(walk(zones, [None], 1))[COUNT]
    assert (hidden["counts"], hidden["objects"], hidden["exited"]) == ({"person": 0}, [], [])
    assert totals(zones) == [1, 0, 0, 1]
    back = parsed(walk(zones, [INSIDE], 2))[COUNT]
    assert (back["counts"], back["entered"]) == ({"person": 1}, [])
    assert back["objects"][0]["regions"]["room"]["dwell"] == 2
    assert totals(zones) == [1, 0, 1, 0]


def test_a_visit_is_held_for_the_trackers_memory():
    zones = ZoneMonitor(scene_with(ROOM), Settings(memory_s=10))
    assert exits(walk(zones, [INSIDE] * 2 + [None] * 10)) == []
    assert exits(walk(zones, [None] * 5, 12)) == [("lost", 1)]


def test_slow_cameras_and_no_memory_make_one_visit():
    zones = ZoneMonitor(scene_with(ROOM), Settings(memory_s=0))
    for step in range(10):
        zones.update(tracks_at(10 * step, {"a": INSIDE}))
    assert totals(zones) == [1, 0, 1, 0]


@pytest.mark.parametrize(("speed", "expected"), [(1.2, [("left", 1)]), (0.1, []), (-1.2, [])])
def test_walking_out_of_the_scenes_area_is_leaving(speed, expected):
    zones = ZoneMonitor(scene_with(ROOM, area=ROOM.points))
    walk(zones, [INSIDE])
    last = tracks_at(1, {"a": (3.95, 2)})
    last.velocities[0, 0] = speed
    zones.update(last)
    assert exits(walk(zones, [None], 2)) == expected


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda zones: zones.finish(), "shutdown"),
        (lambda zones: zones.pause() + zones.finish(), "shutdown"),
        (lambda zones: zones.set_scene(scene_with()), "deleted"),
        (lambda zones: zones.pause() + zones.set_scene(scene_with()), "deleted"),
        (lambda zones: zones.update(tracks_at(-5, {})), "restart"),
        (lambda zones: zones.update(tracks_at(3600, {})), "lost"),
    ],
)
def test_everybody_leaves_for_a_reason(end, reason):
    zones = ZoneMonitor(scene_with(ROOM))
    assert zones.finish() == zones.pause() == zones.streams({}) == []
    for seconds, places in enumerate([{"a": INSIDE, "b": INSIDE}] * 2 + [{"a": INSIDE}]):
        zones.update(tracks_at(seconds, places))
    messages = end(zones)
    assert exits(messages) == [("lost", 1), (reason, 2)]
    assert events(messages)[-1]["counts"] == {"person": 0}


def test_a_pause_shows_nobody_and_ends_no_visit():
    zones = ZoneMonitor(scene_with(ROOM))
    walk(zones, [INSIDE] * 2)
    assert parsed(zones.pause())[COUNT]["counts"] == {"person": 0}
    assert totals(zones) == [1, 0, 0, 1]
    assert parsed(walk(zones, [INSIDE], 9))[COUNT]["counts"] == {"person": 1}
    assert totals(zones) == [1, 0, 1, 0]


def test_dwell_leaves_out_a_stall_during_which_the_track_left():
    zones = ZoneMonitor(scene_with(ROOM))
    assert exits(walk(zones, [INSIDE] * 3) + walk(zones, [OUTSIDE], 30)) == [("left", 2)]


@pytest.mark.parametrize("seed", range(5))
def test_pauses_and_announcements_change_no_entry_exit_or_crossing(seed):
    rng, seconds = np.random.default_rng(seed), 0.0
    file, live = (ZoneMonitor(scene_with(ROOM, DOOR), Settings(memory_s=5)) for _ in range(2))
    places, filed, sent = rng.uniform(-1, 5, (8, 2)), [], []
    for _ in range(300):
        gap = float(rng.choice([0.1, 1.5, 20], p=[0.9, 0.08, 0.02]))
        if gap > 1 or rng.random() < 0.1:  # a backlog stalls the link, but not capture time
            sent += live.pause() + live.announce(0)
        if gap > live.hold_s:
            sent += live.finish(Reason.LOST)
        seconds, places = seconds + gap, (places + rng.normal(0, 0.3, (8, 2))).clip(-1, 5)
        tracks = tracks_at(seconds, {str(k): places[k] for k in range(8) if rng.random() < 0.8})
        filed += file.update(tracks)
        sent += live.update(tracks)
        assert live.counts() == file.counts()
    assert exits(sent) == exits(filed) != []


def test_an_announcement_states_the_present_count():
    zones = ZoneMonitor(scene_with(ROOM))
    first = parsed(zones.announce(START) + zones.streams({}))
    assert first[COUNT]["timestamp"] == "2026-01-01T00:00:00.000Z"
    assert first[COUNT]["counts"] == {"person": 0}
    assert first["data/region/s/room/person"]["objects"] == []
    zones.update(tracks_at(-100, {"a": INSIDE}, "car"))
    again = parsed(zones.announce(START))[COUNT]
    assert (again["counts"], again["entered"]) == ({"car": 1, "person": 0}, [])

import numpy as np
import pytest

from floortrack.calibration.scene.model import Tripwire
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, parsed, scene_with, tracks_at

TOPIC = "event/tripwire/s/door/objects"


def directions(path, wire=DOOR, period=0.1):
    """One track's crossings, as step and direction. None in the path hides the track."""
    zones, found = ZoneMonitor(scene_with(wire)), []
    for step, place in enumerate(path):
        for event in parsed(
            zones.update(tracks_at(step * period, {"a": place} if place else {}))
        ).values():
            found += [(step, track["direction"]) for track in event["objects"]]
    return found


def test_a_crossing_gives_scenescapes_event():
    zones = ZoneMonitor(scene_with(DOOR))
    zones.update(tracks_at(0, {"a": (1, 1), "b": (2, -1), "c": (5, 1)}))
    event = parsed(zones.update(tracks_at(1, {"c": (5, -1), "b": (2, 1), "a": (1, -1)})))[TOPIC]
    assert {track["id"]: track["direction"] for track in event.pop("objects")} == {"a": 1, "b": -1}
    assert event == {
        "timestamp": "2026-01-01T00:00:01.000Z",
        "scene_id": "s",
        "scene_name": "Site",
        "tripwire_id": "door",
        "tripwire_name": "Door",
        "counts": {"person": 2},
        "entered": [],
        "exited": [],
        "metadata": {"title": "Door", "uuid": "door", "points": [[0, 0], [4, 0]]},
    }
    (door,) = zones.counts()["tripwires"]
    assert (door["forward"], door["backward"]) == (1, 1)


@pytest.mark.parametrize(
    ("ys", "expected"),
    [
        ([1, -1, 1, -1], [(1, 1), (2, -1), (3, 1)]),  # quick returns are not debounced away
        ([1, 0, 0, -1], [(1, 1)]),  # stops on the wire
        ([1, -0.1, 0.1, -0.1, -1], [(1, 1)]),  # hesitates, then goes on
        ([1, -0.1, 0.1, 0.2, 1], [(1, 1), (4, -1)]),  # hesitates, then turns back
        ([1, -0.1, 0.1, None], [(1, 1), (3, -1)]),  # turns back and is lost at once
        ([1, None, None, -1], [(3, 1)]),  # crosses while hidden
        ([1, *[None] * 150, -1], []),  # hidden for too long to tell its way
    ],
)
def test_ways_over_a_wire(ys, expected):
    assert directions([None if y is None else (2, y) for y in ys]) == expected


@pytest.mark.parametrize(("speed", "crossings"), [(1, 0), (20, 1)])
def test_a_hidden_track_crosses_only_if_its_speed_explains_the_jump(speed, crossings):
    zones = ZoneMonitor(scene_with(DOOR))
    for seconds, places in enumerate([{"a": (2, 20)}, {}, {"a": (2, -20)}]):
        tracks = tracks_at(seconds, places)
        tracks.velocities[:, 1] = -speed
        zones.update(tracks)
    assert zones.counts()["tripwires"][0]["forward"] == crossings


def test_standing_on_the_wire_is_one_crossing():
    assert len(directions([(2, y) for y in np.random.default_rng(0).normal(0, 0.1, 1000)])) == 1


def test_passing_through_a_corner_is_one_crossing():
    bent = Tripwire("door", "Door", ((0, 0), (2, 1), (2, 1), (4, 0)))
    assert directions([(2, 3), (2, -1), (2, 3)], bent) == [(1, 1), (2, -1)]


def test_the_jump_to_a_new_timeline_crosses_nothing():
    assert directions([(2, 1), (2, -1)], period=-5) == []


def test_a_reload_keeps_counts_and_positions():
    zones = ZoneMonitor(scene_with(DOOR))
    for step, y in enumerate([1, -1, 1]):
        zones.update(tracks_at(step, {"a": (2, y)}))
        zones.set_scene(scene_with(Tripwire(f"new{step}", "New", ((9, 9), (9, 8))), DOOR))
    assert [(w["forward"], w["backward"]) for w in zones.counts()["tripwires"]] == [(0, 0), (1, 1)]


RING = ((0, 0), (4, 0), (4, -4), (0, -4), (0, 0))


@pytest.mark.parametrize(
    ("points", "changed", "expected"),
    [
        (DOOR.points, DOOR.points[::-1], (0, 2)),
        (DOOR.points, ((5, 0.2), (2, 0.1), (-1, 0.3)), (0, 2)),  # redrawn from the other end
        (DOOR.points, ((-1, 0.3), (2, 0.1), (5, 0.2)), (2, 0)),
        (RING, RING[::-1], (0, 2)),
        (RING, (*RING[1:], RING[1]), (2, 0)),  # begun at another corner
    ],
)
def test_crossings_keep_their_way_when_a_wire_is_redrawn(points, changed, expected):
    zones = ZoneMonitor(scene_with(Tripwire("door", "Door", points)))
    zones.update(tracks_at(0, {"a": (2, 1), "b": (3, 1)}))
    zones.update(tracks_at(1, {"a": (2, -1), "b": (3, 1)}))
    zones.set_scene(scene_with(Tripwire("door", "Door", changed)))
    zones.update(tracks_at(2, {"a": (2, -1), "b": (3, -1)}))
    (door,) = zones.counts()["tripwires"]
    assert (door["forward"], door["backward"]) == expected


def test_a_crossing_that_waits_is_turned_with_its_wire():
    zones = ZoneMonitor(scene_with(DOOR))
    for step, y in enumerate([1, -0.1, 0.1]):
        zones.update(tracks_at(step, {"a": (2, y)}))
    zones.set_scene(scene_with(Tripwire("door", "Door", DOOR.points[::-1])))
    zones.update(tracks_at(3, {"a": (2, 1)}))
    (door,) = zones.counts()["tripwires"]
    assert (door["forward"], door["backward"]) == (1, 1)

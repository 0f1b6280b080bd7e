"""The scene's clock is set while people are inside, or hidden behind a wire."""

from dataclasses import replace

import pytest

from floortrack.common.timestamps import format_time
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, ROOM, START, parsed, scene_with, tracks_at

pytestmark = pytest.mark.parametrize("step", [-START, -3600, -2, 0.5, 3600])


def test_a_visit_carries_on_with_its_true_dwell(step):
    zones = ZoneMonitor(scene_with(ROOM))
    for seconds in (10, 11):
        zones.update(tracks_at(seconds, {"a": (2, 2)}))
        zones.streams({})
    assert zones.update(replace(tracks_at(12 + step, {"a": (2, 2)}), clock_step=step)) == []
    regulated = parsed(zones.streams({}))["regulated/scene/s"]
    assert regulated["scene_rate"] == 1
    visit = {"entered": format_time(START + 10 + step), "dwell": 2}
    assert regulated["objects"][0]["regions"] == {"room": visit}
    zones.update(tracks_at(13 + step, {"a": (9, 2)}))
    (room,) = zones.counts()["regions"]
    assert (room["entries"], room["exits"], room["dwell_s"]) == (1, 1, 3)


def test_a_hidden_track_still_crosses(step):
    zones = ZoneMonitor(scene_with(DOOR))
    zones.update(tracks_at(10, {"a": (2, 1), "b": (3, 1)}))
    zones.update(tracks_at(11, {"b": (3, 1)}))
    zones.update(replace(tracks_at(12 + step, {}), clock_step=step))
    zones.update(tracks_at(13 + step, {"a": (2, -1), "b": (3, -1)}))
    assert zones.counts()["tripwires"][0]["forward"] == 2


def test_a_hidden_visit_is_held_for_as_long_as_ever(step):
    zones = ZoneMonitor(scene_with(ROOM))
    for seconds, places in enumerate([{"a": (2, 2)}, {"a": (2, 2)}, {}]):
        zones.update(tracks_at(seconds, places))
    assert zones.update(replace(tracks_at(3 + step, {}), clock_step=step)) == []
    assert zones.update(tracks_at(60 + step, {})) == []
    event = parsed(zones.update(tracks_at(70 + step, {})))["event/region/s/room/objects"]
    (leaver,) = event["exited"]
    assert (leaver["dwell"], leaver["object"]["first_seen"]) == (1, format_time(START + step))

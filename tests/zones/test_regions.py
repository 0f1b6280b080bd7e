import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

from floortrack.calibration.scene.model import Region
from floortrack.tracker.zones.counts import MAX_CATEGORIES
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import ROOM, parsed, scene_with, tracks_at

OBJECTS, COUNT = "event/region/s/room/objects", "event/region/s/room/count"


def totals(zones):
    room = zones.counts()["regions"][0]
    return room["entries"], room["exits"], room["occupancy"]


def test_a_visit_gives_scenescapes_events():
    zones = ZoneMonitor(scene_with(ROOM))
    assert zones.update(tracks_at(0, {"a": (-1, 2)})) == []

    events = parsed(zones.update(tracks_at(1, {"a": (2, 2), "b": (9, 9)})))
    assert events[OBJECTS] == events[COUNT]
    event = events[OBJECTS]
    (visitor,) = event.pop("objects")
    assert event == {
        "timestamp": "2026-01-01T00:00:01.000Z",
        "scene_id": "s",
        "scene_name": "Site",
        "region_id": "room",
        "region_name": "Room",
        "counts": {"person": 1},
        "entered": [visitor],
        "exited": [],
        "metadata": {
            "title": "Room",
            "uuid": "room",
            "points": [[0, 0], [4, 0], [4, 4], [0, 4]],
            "area": "poly",
            "fromSensor": False,
        },
    }
    assert visitor["translation"] == [2, 2, 0]
    assert visitor["regions"] == {"room": {"entered": "2026-01-01T00:00:01.000Z", "dwell": 0}}

    assert zones.update(tracks_at(2, {"a": (3, 2)})) == []
    event = parsed(zones.update(tracks_at(3.5, {"a": (5, 2)})))[COUNT]
    assert (event["counts"], event["objects"]) == ({"person": 0}, [])
    assert [(e["object"]["translation"], e["dwell"]) for e in event["exited"]] == [([5, 2, 0], 2.5)]
    assert zones.counts()["regions"][0]["mean_dwell_s"] == 2.5


def test_a_swap_changes_the_objects_but_not_the_count():
    zones = ZoneMonitor(scene_with(ROOM))
    zones.update(tracks_at(0, {"a": (2, 2)}))
    assert list(parsed(zones.update(tracks_at(0.01, {"b": (2, 2)})))) == [OBJECTS]


def test_standing_on_the_boundary_is_one_entry():
    zones = ZoneMonitor(scene_with(ROOM))
    for step, x in enumerate(np.random.default_rng(0).normal(0, 0.1, 1000)):
        zones.update(tracks_at(step / 15, {"a": (x, 2)}))
    assert totals(zones) == (1, 0, 1)


@pytest.mark.parametrize(
    ("points", "inside", "outside"),
    [
        (((0, 0), (6, 0), (6, 2), (2, 2), (2, 6), (0, 6)), (1, 5), (4, 4)),  # concave
        (((0, 0), (6, 6), (6, 0), (0, 6)), (1, 3), (3, 1)),  # crosses itself
        (((0, 0), (6, 6), (6, 0), (0, 6)), (5, 3), (3, 5)),
        (((0, 0), (6, 0), (6, 0.2), (0, 0.2)), (3, 0.1), (3, 1)),  # narrower than the margin
    ],
)
def test_awkward_outlines(points, inside, outside):
    zones = ZoneMonitor(scene_with(Region("room", "Room", points)))
    for step, place in enumerate([outside, inside, outside, inside]):
        zones.update(tracks_at(step, {"a": place}))
    assert totals(zones) == (2, 1, 1)


@pytest.mark.parametrize(
    ("region", "place", "heading", "occupancy"),
    [
        ({}, (5.5, 2), 0, 0),
        ({"volumetric": True}, (5.5, 2), 0, 1),
        ({"volumetric": True}, (5.5, 2), np.pi / 2, 0),
        ({"volumetric": True}, (5.5, 2, 1.5), 0, 0),
        ({"volumetric": True, "height": 2}, (5.5, 2, 1.5), 0, 1),
        ({"volumetric": True, "buffer_size": 1.1}, (5.5, 2), np.pi / 2, 1),
        ({"buffer_size": 2}, (5.5, 2), 0, 0),
    ],
)
def test_a_volumetric_region_counts_a_box_that_reaches_in(region, place, heading, occupancy):
    zones = ZoneMonitor(scene_with(replace(ROOM, **region)))
    zones.update(tracks_at(0, {"a": place}, "forklift", (4, 1, 2), heading))
    assert totals(zones)[2] == occupancy


def test_a_relabelled_track_leaves_under_the_category_it_entered_with():
    zones = ZoneMonitor(scene_with(ROOM))
    zones.update(tracks_at(0, {"a": (2, 2)}, "car"))
    zones.update(tracks_at(1, {"a": (9, 2)}, "truck"))
    assert zones.counts()["regions"][0]["categories"] == {
        "car": {"occupancy": 0, "hidden": 0, "entries": 1, "exits": 1, "dwell_s": 1}
    }


def test_endless_categories_are_pooled():
    zones = ZoneMonitor(scene_with(ROOM))
    for step in range(200):
        zones.update(tracks_at(step, {f"t{step}": (2, 2), f"t{step - 1}": (9, 9)}, f"kind{step}"))
    categories = zones.counts()["regions"][0]["categories"]
    assert len(categories) == MAX_CATEGORIES + 1
    assert (categories["other"]["occupancy"], totals(zones)) == (1, (200, 199, 1))


def test_a_reload_keeps_counts_and_empties_a_deleted_region():
    zones = ZoneMonitor(scene_with(ROOM))
    zones.update(tracks_at(0, {"a": (1, 1), "b": (3, 3)}))
    smaller = replace(ROOM, name="Corner", points=((0, 0), (2, 0), (2, 2), (0, 2)))
    assert zones.set_scene(scene_with(smaller)) == []
    zones.update(tracks_at(1, {"a": (1, 1), "b": (3, 3)}))
    assert totals(zones) == (2, 1, 1)

    zones.streams({})
    event = parsed(zones.set_scene(scene_with()))[COUNT]
    assert ([e["object"]["id"] for e in event["exited"]], event["counts"]) == (["a"], {"person": 0})
    assert parsed(zones.streams({}))["data/region/s/room/person"]["objects"] == []
    zones.set_scene(scene_with(ROOM))
    assert totals(zones) == (0, 0, 0)


def test_the_region_stream_ends_with_one_empty_list():
    zones = ZoneMonitor(scene_with(ROOM))
    sent = []
    for step, x in enumerate([-2, 2, 3, 6, 7]):
        zones.update(tracks_at(step, {"a": (x, 2), "b": (9, 9)}))
        message = parsed(zones.streams({})).get("data/region/s/room/person")
        sent.append(message and [track["regions"]["room"]["dwell"] for track in message["objects"]])
    assert sent == [None, [0], [1], [], None]


@pytest.mark.parametrize(
    ("fps", "limit", "expected"), [(30, 30, 300), (30, 10, 100), (25, 10, 100), (2, 30, 20)]
)
def test_the_regulated_stream_keeps_to_its_rate(fps, limit, expected):
    zones = ZoneMonitor(scene_with(regulated_rate=limit))
    sent = []
    for step in range(10 * fps):
        zones.update(tracks_at(round(step / fps, 3), {"a": (0, 0), "b": (1, 1)}, ["person", "car"]))
        sent += parsed(zones.streams({"east": 12.53})).values()
    assert expected <= len(sent) <= expected + 1
    assert sent[-1]["scene_rate"] == pytest.approx(fps, abs=0.1)
    assert sent[-1]["rate"] == {"east": 12.5}
    assert [track["category"] for track in sent[-1]["objects"]] == ["person", "car"]
    zones.pause()
    assert parsed(zones.streams({}))["regulated/scene/s"]["objects"] == []


def test_the_streams_are_valid_scene_messages(shared):
    schema = json.loads((shared / "data/scenescape-schemas/scene-data.schema.json").read_text())
    zones = ZoneMonitor(scene_with(ROOM))
    zones.update(tracks_at(0, {"e5a9b0d4-1c27-4f86-a3d1-90b6c47e2f08": (2, 2)}))
    messages = parsed(zones.streams({}))
    assert len(messages) == 2
    del messages["regulated/scene/s"]["rate"]  # by camera here, a number in scene messages
    for message in messages.values():
        jsonschema.validate(message, schema)

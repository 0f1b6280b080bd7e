"""Random crowds in random zones, checked against shapely alone."""

import pickle
from collections import Counter

import numpy as np
import pytest
import shapely

from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.tracker.zones.geometry import MARGIN
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, ROOM, parsed, scene_with, tracks_at


def star(rng, origin):
    """A concave polygon, anticlockwise."""
    angles = np.linspace(0, 2 * np.pi, 7, endpoint=False)
    points = rng.uniform(1, 4, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return tuple(map(tuple, points + origin + rng.uniform(-1, 1, 2)))


def crowd(rng, origin, steps=120):
    """People who come, wander and go for good, in a new order at every step."""
    places = {}
    for step in range(steps):
        places[f"t{step}"] = origin + rng.uniform(-4, 4, 2)
        places = {
            str(track): places[track] + rng.normal(0, 0.3, 2)
            for track in rng.permutation(list(places))
            if rng.random() > 0.05
        }
        yield places


@pytest.mark.parametrize("seed", range(8))
def test_events_counts_and_geometry_agree_through_reloads_and_restarts(seed):
    rng, origin = np.random.default_rng(seed), np.array([5e5, 5e6]) * (seed % 2)
    zones, members, seconds = ZoneMonitor(scene_with()), {uid: set() for uid in "abc"}, 0.0
    shown = {}
    for step, everybody in enumerate(crowd(rng, origin)):
        messages = []
        places = {track: xy for track, xy in everybody.items() if rng.random() < 0.9}  # some hide
        if step % 30 == 0:
            regions = [Region(uid, uid, star(rng, origin)) for uid in "abc" if rng.random() < 0.8]
            messages += zones.set_scene(scene_with(*regions))
        if rng.random() < 0.03:
            messages += zones.pause()
        seconds += -5 if rng.random() < 0.03 else 0.1
        messages += zones.update(tracks_at(seconds, places))

        for message in messages:
            if message[0].endswith("/objects"):
                (event,) = parsed([message]).values()
                inside = members[event["region_id"]]
                entered = {track["id"] for track in event["entered"]}
                exited = {leaver["object"]["id"] for leaver in event["exited"]}
                assert exited <= inside and not entered & inside
                assert all(leaver["dwell"] >= 0 for leaver in event["exited"])
                inside ^= entered | exited
                shown[event["region_id"]] = {track["id"] for track in event["objects"]}
                assert shown[event["region_id"]] <= inside
                assert sum(event["counts"].values()) == len(event["objects"])
        for region, counts in zip(regions, zones.counts()["regions"], strict=True):
            inside, polygon = shown.get(region.uid, set()), shapely.Polygon(region.points)
            assert counts["entries"] - counts["exits"] == len(members[region.uid])
            assert counts["occupancy"] == len(inside)
            assert counts["hidden"] == len(members[region.uid] - inside)
            truly = {track for track, xy in places.items() if shapely.contains_xy(polygon, *xy)}
            for track in truly ^ inside:
                assert polygon.exterior.distance(shapely.Point(places[track])) <= MARGIN + 1e-3
    zones.finish()
    assert all(counts["entries"] == counts["exits"] for counts in zones.counts()["regions"])


@pytest.mark.parametrize("seed", range(8))
def test_net_crossings_of_a_closed_wire_equal_the_change_in_who_is_within(seed):
    rng, origin = np.random.default_rng(seed), np.array([5e5, 5e6]) * (seed % 2)
    ring = star(rng, origin)
    zones = ZoneMonitor(scene_with(Tripwire("ring", "Ring", (*ring, ring[0]))))
    polygon, first, last, net = shapely.Polygon(ring), {}, {}, Counter()
    for step, places in enumerate([*crowd(rng, origin), {}]):
        last |= {track: int(shapely.contains_xy(polygon, *xy)) for track, xy in places.items()}
        first = last | first
        for event in parsed(zones.update(tracks_at(step / 10, places))).values():
            for track in event["objects"]:
                net[track["id"]] += track["direction"]
    assert any(net.values())
    assert net == Counter({track: first[track] - last[track] for track in first})


def test_memory_stays_flat_while_people_come_and_go():
    zones, sizes = ZoneMonitor(scene_with(ROOM, DOOR)), []
    for step in range(1000, 1800):
        places = {f"t{step - age}": (2, 0.15 * age - 0.3) for age in range(4)}
        zones.update(tracks_at(step / 2, places))
        zones.streams({})
        if step in (1200, 1799):
            sizes.append(len(pickle.dumps(zones)))
    assert zones.counts()["tripwires"][0]["backward"] > 790
    assert sizes[1] < 1.05 * sizes[0]

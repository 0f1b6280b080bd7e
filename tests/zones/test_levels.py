from dataclasses import replace

import pytest

from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.tracker.store.lookout import Lookout
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.store.made import listed, record, steps
from tests.view.site import camera_at
from tests.zones.made import DECK, DOOR, ROOM, STAIRS, scene_with, slab, tracks_at

GALLERY = replace(ROOM, uid="gallery", level="deck")
HALL = Region("hall", "Hall", ((-9, -9), (30, -9), (30, 9), (-9, 9)))


def occupied(zones, place):
    monitor = ZoneMonitor(
        scene_with(*zones, surfaces=(DECK, STAIRS, slab("stage", 20, 0, 25, 5, 1.6)))
    )
    monitor.update(tracks_at(0, {"a": place}))
    return {region for region, _ in monitor.occupancy()}


def on_stairs(x):
    return x, 4, (11 - x) / 2


@pytest.mark.parametrize(
    ("place", "regions"),
    [
        ((2, 2, 0), {"room", "hall"}),
        ((2, 2, 3), {"gallery"}),
        ((5.3, 1, 3), set()),  # placed just past the deck's edge
        ((22, 2, 1.6), {"hall"}),
        (on_stairs(8), {"hall"}),
        (on_stairs(6), set()),
        ((15, 0, 4), {"hall"}),  # hoisted
        ((2, 2, 2), {"room", "hall"}),  # lifted under the deck
    ],
)
def test_a_region_counts_its_own_level(place, regions):
    assert occupied([ROOM, GALLERY, HALL], place) == regions


def test_a_region_on_stairs_has_all_of_them_and_nothing_beneath():
    flight = replace(HALL, level="stairs")
    places = on_stairs(10), on_stairs(5.5), (5.5, 4, 0), (0, 4, 3)
    assert [bool(occupied([flight], place)) for place in places] == [True, True, False, False]


def test_a_volume_rises_from_its_level():
    volume = replace(GALLERY, volumetric=True)
    assert [bool(occupied([volume], (4.1, 2, z))) for z in (0, 3, 4.5)] == [False, True, False]


def test_standing_where_stairs_change_level_is_one_visit():
    monitor = ZoneMonitor(scene_with(HALL, surfaces=(DECK, STAIRS)))
    for k, x in enumerate([9, 8, *[6.9, 7.1] * 10, 6, 5.2]):
        monitor.update(tracks_at(k / 10, {"a": on_stairs(x)}))
    [hall] = monitor.counts()["regions"]
    assert (hall["entries"], hall["exits"]) == (1, 1)


def test_a_wire_counts_by_where_it_is_crossed_also_through_a_restart():
    across = Tripwire("low", "", ((7.5, 2), (7.5, 6)))
    wires = DOOR, replace(DOOR, uid="upper", level="deck"), across
    scene = scene_with(
        *wires, replace(across, uid="flight", level="stairs"), surfaces=(DECK, STAIRS)
    )
    first, second = ZoneMonitor(scene), ZoneMonitor(scene)
    first.update(
        tracks_at(0, {"a": (2, 1, 3), "b": (2, -1, 0), "up": on_stairs(8), "by": (8, 2.5, 0)})
    )
    second.restore(first.save())
    second.update(
        tracks_at(1, {"a": (2, -1, 3), "b": (2, 1, 0), "up": on_stairs(6), "by": (7, 2.5, 0)})
    )
    counts = {w["id"]: (w["forward"], w["backward"]) for w in second.counts()["tripwires"]}
    assert counts == {"door": (0, 1), "upper": (1, 0), "low": (0, 2), "flight": (0, 1)}


def test_a_camera_does_not_watch_a_zone_through_a_level():
    cameras = camera_at("low", (2, -5, 2.5), (2, 2, 0)), camera_at("high", (2, 2, 12), (2, 2, 0))
    lookout = Lookout(scene_with(ROOM, GALLERY, cameras=cameras, surfaces=(DECK,)))
    assert {uid for _, uid in lookout.watched(silent=("low",))} == {"s", "gallery"}
    assert {uid for _, uid in lookout.watched(silent=("high",))} == {"s", "room"}


def test_the_store_keeps_levels_apart(tmp_path):
    places = {"a": (2.1, 2.1, 0), "b": (2.1, 2.1, 3), "c": (2.1, 2.1, 3)}
    record(tmp_path, steps(0, 31, lambda _: places), scene_with(surfaces=(DECK,)), keep_paths=1)
    heat = {cell.level: cell.seconds for cell in listed(tmp_path, "heat")}
    assert heat == pytest.approx({None: 30, "deck": 60})
    points = {(point.id, point.z, point.level) for point in listed(tmp_path, "points")}
    assert points == {("a", 0, None), ("b", 3, "deck"), ("c", 3, "deck")}

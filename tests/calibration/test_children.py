"""SceneScape's child scenes, as the scenes of a site."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from floortrack.calibration.scene.camera_entry import camera_document
from floortrack.calibration.scene.files import load_scenes, save_cameras, save_scenes
from floortrack.tracker.engine.tracker import Tracker
from tests.calibration.rigs import calibrate
from tests.stream.hall import camera, people, view

SPOT = np.array([1.0, 2.0, 0.0])


def scene(uid, translation=None, rotation=(0, 0, 0), scale=(1, 1, 1), **more):
    cameras = [camera_document(camera(f"{uid}-{k}", x, 9)) for k, x in enumerate((-9, 9))]
    wire = {"uid": "door", "points": [[0, 0], [1, 2]]}
    transform = {"translation": translation, "rotation": rotation, "scale": scale}
    placed = {"transform": transform} if translation else {}
    return {"uid": uid, "cameras": cameras, "tripwires": [wire]} | placed | more


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "site.json").write_text(json.dumps(data))
        return {scene.uid: scene for scene in load_scenes(tmp_path / "site.json")}

    return load


@pytest.mark.parametrize(
    ("shift", "angles", "scale"),
    [([5, 0, 4], [0, 0, 30], 1), ([0, 0, -3], [0, 0, 0], 1), ([5, 1, 1], [0, -5, 90], 1.1)],
    ids=["upstairs", "basement", "ramp"],
)
def test_a_child_off_its_parents_floor_stands_on_a_surface(load, tmp_path, shift, angles, scale):
    child = scene("child", shift, angles, [scale] * 3)
    scenes = load(scene("house", children=[child]))
    save_scenes(scenes.values(), tmp_path / "saved.json")
    spot = scale * Rotation.from_euler("XYZ", angles, degrees=True).apply(SPOT) + shift
    for house, placed in (scenes.values(), load_scenes(tmp_path / "saved.json")):
        assert (house.site, placed.site, house.surfaces) == ("house", "house", ())
        seer, (wire,) = placed.cameras[1], placed.tripwires
        assert seer.project(spot) == pytest.approx(camera("own").project(SPOT))
        assert placed.ground.cast(seer.position, spot - seer.position)[0] == pytest.approx(spot)
        assert wire.points[1] == pytest.approx(spot[:2]) and wire.level == "child"


def test_people_upstairs_are_tracked_at_their_height_in_the_parents_frame(load):
    placed = load(scene("house", children=[scene("up", [20, 0, 4])]))["up"]
    tracker = Tracker(placed)
    for step in range(20):
        own = [camera(f"up-{k}", x, 9) for k, x in enumerate((-9, 9))]
        tracks = tracker.update([view(source, step / 10) for source in own])
    places = np.c_[people(1.9), np.zeros(3)] + (20, 0, 4)
    assert np.sort(tracks.positions, axis=0) == pytest.approx(np.sort(places, axis=0), abs=0.2)


def test_places_add_up_and_a_calibration_goes_back_into_the_childs_own_frame(load, tmp_path):
    wing, loft = scene("wing", [10, 0, 0]), scene("loft", [0, 1, 3])
    upstairs = scene("up", [0, 0, 4], [0, 0, 90], children=[wing, loft])
    scenes = load({"uid": "house", "site": "campus", "children": [upstairs]})
    assert {uid: (s.site, len(s.cameras)) for uid, s in scenes.items()} == {
        "up": ("campus", 4),
        "loft": ("campus", 2),
    }
    assert scenes["up"].cameras[3].position == pytest.approx([-9, 19, 10])
    assert scenes["loft"].cameras[1].position == pytest.approx([-10, 9, 13])
    assert {z for _, _, z in scenes["loft"].surfaces[0].points} == {7}
    path = tmp_path / "site.json"
    for uid, k in (("up", 3), ("loft", 1)):
        save_cameras(
            [replace(scenes[uid].cameras[k], position=np.array([1.0, 2, 12]))], uid, path, path
        )
        (changed,) = (one for one in load_scenes(path) if one.uid == uid)
        assert changed.cameras[k].position == pytest.approx([1, 2, 12])


def test_a_storey_is_as_large_as_its_map_which_stays_if_it_still_fits(load, tmp_path):
    Image.new("L", (200, 100)).save(tmp_path / "up.png")
    plan = {"map": "up.png", "scale": 10}
    children = [scene("up", [0, 0, 4]) | plan, scene("aside", [5, 0, 8]) | plan]
    _, up, aside = load(scene("house", children=children)).values()
    assert up.surfaces[0].points == ((0, 0, 4), (20, 0, 4), (20, 10, 4), (0, 10, 4))
    assert up.map_image and not aside.map_image


def test_a_joining_child_brings_its_surfaces(load):
    stage = {"uid": "stage", "points": [[0, 0, 1], [2, 0, 1], [2, 2, 1]]}
    child = scene("wing", [30, 0, 0], surfaces=[stage])
    child["tripwires"][0]["level"] = "stage"
    (house,) = load(scene("house", surfaces=[stage], children=[child])).values()
    assert (house.site, house.surfaces[1].points[0]) == (None, (30, 0, 1))
    assert [wire.level for wire in house.tripwires] == [None, "wing-stage"]


@pytest.mark.parametrize(
    "child",
    [scene("odd"), scene("odd", [0, 0, 4], scale=[1, 2, 1]), scene("odd", [0, 0, 4], [90, 0, 0])],
    ids=["no transform", "stretched", "a wall"],
)
def test_a_child_that_cannot_be_placed_keeps_its_own_frame(load, caplog, child):
    house, odd = load(scene("house", children=[child])).values()
    assert (house.site, odd.site) == (None, None) and "tracked apart" in caplog.text
    assert odd.cameras[1].position == pytest.approx([9, 9, 6])


def test_the_managers_list_is_tracked_as_it_stands_and_imports_as_a_site(load, tmp_path):
    link = {"uid": "up", "transform": scene("up", [0, 0, 4])["transform"]}
    scenes = load({"results": [scene("up"), scene("house", children=[link])]})
    assert [(one.site, one.cameras[0].position[2]) for one in scenes.values()] == [(None, 6)] * 2
    calibrate("import", tmp_path / "site.json", "-o", tmp_path / "out.json")
    imported = [
        (s.uid, s.site, s.cameras[0].position[2]) for s in load_scenes(tmp_path / "out.json")
    ]
    assert imported == [("house", "house", 6), ("up", "house", 10)]

"""Changing one scene of a file, and moving a scene over its floor."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from floortrack.calibration.scene.edits import editable_document, with_scene
from floortrack.calibration.scene.files import parse_site
from floortrack.calibration.scene.motion import Motion, motion_between
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.errors import InputError

PATH = Path("site.json")
SQUARE = [[0, 0], [400, 0], [400, 400], [0, 400]]
LENS = {"resolution": [1280, 720], "intrinsics": {"fov": 70}}
EAST = {"uid": "east", **LENS, "translation": [900, 200, 300], "rotation": [-120, 20, 15], "ip": 7}
WEST = EAST | {"uid": "west", "translation": [0, 0, 280], "stream_resolution": [640, 360]}
HALL = {
    "uid": "hall",
    "units": "cm",
    "owner": "facilities",
    "map": "mesh.glb",
    "cameras": [EAST, WEST],
    "regions": [{"name": "Till", "points": SQUARE, "colour": "red"}],
    "tripwires": [{"uuid": "door", "points": SQUARE[:2]}],
}
FILE = {"count": 2, "results": [HALL, deepcopy(HALL) | {"uid": "yard"}]}


def first(data):
    return parse_site(deepcopy(data), "test")[0]


def edited(data, edit):
    document = editable_document(data, first(data))
    return with_scene(data, edit(document) or document, PATH)


def test_no_change_changes_nothing():
    assert edited(FILE, lambda _: None) == FILE


def test_only_what_differs_is_written_and_in_the_files_units():
    def edit(scene):
        scene["regions"][0] |= {"name": "Checkout", "points": [[0, 0], [1, 0], [1, 2]]}
        scene["regions"].append({"uid": "new", "points": [[5, 5], [6, 5], [6, 6]]})
        scene["cameras"][1]["ignore"] = [[[0, 0], [90, 0], [90, 90]]]
        del scene["tripwires"]

    till = {"name": "Checkout", "points": [[0, 0], [100, 0], [100, 200]], "colour": "red"}
    new = {"uid": "new", "name": "new", "points": [[500, 500], [600, 500], [600, 600]]}
    hall = HALL | {"regions": [till | {"uid": "Till"}, new], "tripwires": []}
    hall["cameras"] = [EAST, WEST | {"ignore": [[[0, 0], [90, 0], [90, 90]]]}]
    assert edited(FILE, edit) == {"count": 2, "results": [hall, FILE["results"][1]]}


@pytest.mark.parametrize("seed", range(5))
def test_a_moved_scene_sees_the_moved_floor_alike_and_the_motion_is_found_again(seed):
    x, y, a, b = np.random.default_rng(seed).normal(size=4)
    motion, before = Motion(complex(a, b), 30 * complex(x, y)), first(HALL)
    data = edited(HALL, lambda _: scene_document(motion.scene(before)) | {"map": "mesh.glb"})
    after = first(data)
    for old, new in zip(before.cameras, after.cameras, strict=True):
        place = motion.places(old.floor_points([300, 340]))
        assert new.project([*place, 0]) == pytest.approx([300, 340])
    assert after.regions[0].points[2] == pytest.approx(motion.places([4, 4]), abs=1e-3)
    assert motion_between(before.cameras, after.cameras).is_like(motion)
    assert motion_between(before.cameras, (before.cameras[0], after.cameras[1])) is None
    assert (data["cameras"][0]["ip"], data["cameras"][1]["intrinsics"]) == (7, {"fov": 70})


def test_cameras_and_scenes_come_and_go():
    third = replace(first(HALL).cameras[0], uid="north")
    wanted = replace(first(HALL), cameras=(first(HALL).cameras[1], third))
    data = edited(HALL, lambda _: scene_document(wanted))
    assert [camera["uid"] for camera in data["cameras"]] == ["west", "north"]
    assert first(data).cameras[1].position == pytest.approx([9, 2, 3])
    other = scene_document(replace(wanted, uid="other"))
    kept, added = with_scene(HALL, other, PATH)
    assert (kept, added["uid"]) == (HALL, "other")


def test_a_legacy_scene_keeps_its_form_and_its_uid():
    legacy = {"name": "Old hall", "units": "cm", "sensors": {"east": EAST, "west": WEST}}
    data = edited(legacy, lambda scene: scene | {"name": "New", "cameras": scene["cameras"][:1]})
    assert data == {"name": "New", "uid": "Old-hall", "units": "cm", "sensors": {"east": EAST}}


def test_a_childs_zone_is_not_changed_through_its_parent():
    child = HALL | {"uid": "wing", "transform": {"translation": [50, 0, 0], "rotation": [0, 0, 0]}}
    parent = {"uid": "house", "units": "cm", "cameras": [], "children": [child]}
    own = {"uid": "own", "name": "Own", "points": [[0, 0], [1, 1]]}
    data = edited(parent, lambda scene: scene["tripwires"].append(own))
    assert ([wire["uid"] for wire in data["tripwires"]], data["children"]) == (["own"], [child])
    with pytest.raises(InputError, match="child scene"):
        edited(parent, lambda scene: scene["regions"][0].update(name="Other"))

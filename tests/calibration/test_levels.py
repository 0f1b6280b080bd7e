import json

import numpy as np
import pytest

from floortrack.calibration.ground import Ground
from floortrack.calibration.levels import Levels
from floortrack.calibration.scene.edits import editable_document, with_scene
from floortrack.calibration.scene.scene_entry import parse_scene, scene_document
from floortrack.common.errors import InputError
from tests.zones.made import DECK, STAIRS, slab

CAMERA = {
    "uid": "a",
    "intrinsics": {"fx": 900, "fy": 900, "cx": 640, "cy": 360},
    "extrinsics": {"translation": [0, 0, 600], "rotation": [180, 0, 0]},
}
CORNERS = [[0, 0], [400, 0], [400, 400]]
IN_CM = {
    "uid": "s",
    "units": "cm",
    "cameras": [CAMERA],
    "surfaces": [{"uid": 1, "points": [[*xy, 300] for xy in CORNERS], "finish": "oak"}],
    "regions": [{"uid": "r", "points": CORNERS, "level": 1}],
}


def test_surfaces_fall_into_storeys_whatever_their_order():
    surfaces = [
        slab("balcony", 20, 0, 22, 2, 3.4),
        slab("stage", 30, 0, 60, 30, 1),
        slab("roof", -1, -1, 5, 4, 6),
        slab("cellar", 0, 0, 9, 9, -3),
        slab("hill", 70, 0, 170, 5, 0, 9),
        DECK,
        STAIRS,
    ]
    points = np.array(
        [(21, 1, 3.4), (40, 5, 1), (1, 1, 6), (1, 1, -3), (80, 1, 0.9), (120, 1, 4.5)]
    )
    for order in surfaces, surfaces[::-1]:
        levels = Levels(Ground(order, lowest_camera=-1))
        assert [level.uid for level in levels.all] == ["", "cellar", "deck", "roof", "hill"]
        assert levels.of(points) == ["deck", "", "roof", "cellar", "", "hill"]
        assert levels.reached_by(levels.surface("stairs")) == ["", "deck"]


def test_a_zone_names_a_surface_of_its_scene(caplog):
    scene = parse_scene(IN_CM, None)
    assert parse_scene(scene_document(scene), None).regions[0].level == "1"
    with pytest.raises(InputError, match=r"tripwire 'w'.*level 'top' is no surface's uid.*'1'"):
        parse_scene(IN_CM | {"tripwires": [{"uid": "w", "points": CORNERS, "level": "top"}]}, None)
    assert parse_scene(IN_CM | {"surfaces": []}, None).regions[0].level is None
    assert "only the floor" in caplog.text


def test_edits_keep_the_units_and_unknown_keys_of_surfaces(tmp_path):
    document = json.loads(json.dumps(editable_document(IN_CM, parse_scene(IN_CM, None))))
    assert with_scene(IN_CM, document, tmp_path / "s.json") == IN_CM
    document["surfaces"][0]["points"][1][0] = 5
    document["regions"].append(document["regions"][0] | {"uid": "new"})
    del document["regions"][0]["level"]
    edited = with_scene(IN_CM, document, tmp_path / "s.json")
    points = [[0, 0, 300], [500, 0, 300], [400, 400, 300]]
    assert edited["surfaces"] == [{"uid": 1, "points": points, "finish": "oak"}]
    assert [region.get("level") for region in edited["regions"]] == [None, "1"]

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from floortrack.calibration.scene.files import (
    load_scene,
    parse_scenes,
    save_cameras,
    save_scenes,
    scene_document,
)
from floortrack.calibration.scene.model import ObjectClass, Region, Tripwire
from floortrack.common.documents import read_document
from floortrack.common.errors import InputError
from tests.calibration.rigs import FLOOR, aimed, knocked, room, with_camera

LENS = {"fx": 900, "fy": 900, "cx": 640, "cy": 360}
POSE = {"translation": [2, -1, 3], "rotation": [-120, 20, 15], "scale": [1, 1, 1]}
CAMERA = {"uid": "east", "name": "East door", "intrinsics": LENS, "extrinsics": POSE}
QUATERNION = [0.834239, -0.197403, 0.084826, -0.507820]


def scene(camera=(), **keys):
    return {"uid": "dock", "name": "Dock", "cameras": [CAMERA | dict(camera)], **keys}


def posed(**keys):
    return scene({"extrinsics": POSE | keys})


def paired(first_pixel):
    pixels = [first_pixel, *aimed().project(FLOOR[1:]).tolist()]
    return scene({"extrinsics": None, "camera points": pixels, "map points": FLOOR.tolist()})


@pytest.mark.parametrize(
    "data",
    [
        [scene()],
        scene(),
        {
            "results": [
                scene({"extrinsics": None, "distortion": None, **POSE}, sensors=[], map=None)
            ]
        },
        posed(rotation=QUATERNION),
        scene({"translation": [9, 9, 9], "rotation": [0, 0, 0]}),
        posed(translation=[200, -100, 300]) | {"units": "cm"},
        {"name": "Dock", "sensors": {"east": {"intrinsics": [900, 900, 640, 360], **POSE}}},
    ],
)
def test_every_form_gives_the_same_camera(data):
    (camera,) = parse_scenes(data, "test")[0].cameras
    assert camera.floor_points([640, 360]) == pytest.approx([4.183821, 4.196152], abs=1e-4)
    assert (camera.uid, camera.resolution) == ("east", (1280, 720))


@pytest.mark.parametrize(
    "camera",
    [
        {"intrinsics": LENS | {"distortion": {"k1": -0.1, "k3": 0.01}}, "distortion": [1, 1, 1, 1]},
        {"intrinsics": LENS | {"distortion": [-0.1, 0, 0, 0, 0.01]}},
        {"distortion": {"k1": -0.1, "k2": None, "k3": 0.01}},
    ],
)
def test_distortion_forms(camera):
    assert parse_scenes(scene(camera), "")[0].cameras[0].distortion == (-0.1, 0, 0, 0, 0.01)


@pytest.mark.parametrize(
    ("view", "focals"),
    [
        (70, [571.2592] * 2),
        ({"fov": 70}, [571.2592] * 2),
        ("90:90", [320, 240]),
        ([90, 90], [320, 240]),
    ],
)
def test_a_field_of_view_stands_for_intrinsics(view, focals):
    (camera,) = parse_scenes(scene({"intrinsics": view, "width": 640, "height": 480}), "")[
        0
    ].cameras
    assert np.diag(camera.matrix)[:2] == pytest.approx(focals)


def legacy_file(folder, map_points):
    Image.new("RGB", (500, 400)).save(folder / "map.png")
    pairs = {"camera points": aimed().project(FLOOR).tolist(), "map points": map_points.tolist()}
    sensors = {"a": {"intrinsics": [900, 900, 640, 360], **pairs}}
    path = folder / "config.json"
    path.write_text(json.dumps({"name": "A b", "map": "map.png", "scale": 50, "sensors": sensors}))
    return path


@pytest.mark.parametrize("points", [FLOOR, [0, 400] + FLOOR[:, :2] * [50, -50]])
def test_legacy_point_pairs_in_metres_or_map_pixels(tmp_path, points):
    loaded = load_scene(legacy_file(tmp_path, points))
    assert loaded.cameras[0].position == pytest.approx([0, 0, 4], abs=1e-4)
    assert (loaded.uid, loaded.map_image) == ("A-b", tmp_path / "map.png")


def test_loading_needs_no_opencv_and_ordinarily_no_optimiser(tmp_path):
    save_scenes([room()], tmp_path / "room.json")
    program = (
        "import sys; from floortrack import load_scene\n"
        "load_scene(sys.argv[1]); assert 'scipy.optimize' not in sys.modules\n"
        "load_scene(sys.argv[2]); assert 'cv2' not in sys.modules"
    )
    paths = [tmp_path / "room.json", legacy_file(tmp_path, FLOOR)]
    assert subprocess.run([sys.executable, "-c", program, *paths]).returncode == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (scene(units="furlongs"), "'furlongs' are unknown: use m"),
        (posed(translation=[200, -100, 300]), "camera 'east': its height is 300 m.*\"cm\""),
        (posed(translation=[2, -1, -3]), "camera 'east': its height is -3 m.*tvec"),
        (posed(translation=[2, float("nan"), 3]), r"translation\[1\] is nan"),
        (posed(rotation=[1, 2, 3, 4]), "unit quaternion"),
        (posed(scale=[100, 100, 100]), "cannot stretch"),
        (scene({"intrinsics": {"fx": 900, "cx": 1, "cy": 1}}), "'east': intrinsics.fy is missing"),
        (scene({"intrinsics": LENS | {"fx": 3.6}}), "3.6.*not in millimetres"),
        (scene({"intrinsics": LENS | {"cx": 0}}), "principal point"),
        (scene({"distortion": {"k9": 1}}), "'k9'"),
        (scene({"extrinsics": None}), "'east': extrinsics is missing"),
        (scene({"uid": "a/b"}), "MQTT topic"),
        (scene({"uid": "east "}), "remove the spaces"),
        (scene(cameras=[CAMERA, CAMERA]), "camera 'east' appears 2 times"),
        (scene(cameras=[]), "at least one camera"),
        ([scene(), scene()], "scene 'dock' appears 2 times"),
        (scene(regions=[{"uid": "r", "points": [[0, 0], [1, 1], [1, 0], [0, 1]]}]), "'r'.*crosses"),
        (scene(tripwires=[{"uid": "w#", "points": [[0, 0], [1, 1]]}]), "MQTT topic"),
        (scene(classes={"cart": {"sizes": [1, 1, 1]}}), "cart.sizes is not a known key"),
        (scene(regions=[{"uid": "r", "points": [], "buffer_size": 1e308}]), "buffer_size is 1e"),
        (scene({"intrinsics": 1e-320, "width": 800, "height": 600}), "field of view"),
        (paired([1e308, 119]), r"camera points\[0\]\[0\] is 1e"),
        (paired([1100, 700]), "'east': the best pose still misses"),
        ([7], "scene number 1: it is 7"),
        (None, "no scene"),
    ],
)
def test_a_bad_scene_is_refused_with_the_place_and_the_remedy(data, message):
    with pytest.raises(InputError, match=f"^site.json: .*{message}"):
        parse_scenes(data, "site.json")


def test_a_misspelt_key_is_pointed_out_and_other_unknown_keys_are_not(caplog):
    camera = {"clock_ofset": 1, "moving-only": True, "intrinsics": LENS, "scene": "dock"}
    parse_scenes(scene(camera, Tripwires=[], map_type="upload", sensors=[]), "site.json")
    meant = sorted(record.args[2] for record in caplog.records)
    assert meant == ["clock_offset", "moving_only", "tripwires"]


@pytest.mark.parametrize("name", ["scene.json", "scene.yaml"])
def test_saving_keeps_everything(tmp_path, name):
    matrix = np.array([[400, 0.5, 600], [0, 401, 300], [0, 0, 1]])
    odd = aimed("010", (0, 0, 3), (5, 0, 3), matrix=matrix, fisheye=True, clock_offset=0.12)
    triangle = ((0.0, 0.0), (4.0, 0.0), (0.0, 4.0))
    saved = replace(
        with_camera(room(), 0, replace(odd, distortion=(0.1, 0, 0, 0.01))),
        area=triangle,
        classes={"cart": ObjectClass(size=(1, 0.5, 1))},
        regions=(Region("r", "Tills", triangle, True, 2.0, 0.5),),
        tripwires=(Tripwire("w", "Door", triangle[:2]),),
        regulated_rate=5.0,
    )
    save_scenes([saved], tmp_path / name)
    loaded = load_scene(tmp_path / name)
    assert scene_document(loaded) | {"cameras": 0} == scene_document(saved) | {"cameras": 0}
    for first, second in zip(saved.cameras, loaded.cameras, strict=True):
        assert (first.uid, first.clock_offset) == (second.uid, second.clock_offset)
        assert second.project(FLOOR) == pytest.approx(first.project(FLOOR), abs=1e-4)


def test_yaml_keeps_padded_names_and_refuses_repeated_keys(tmp_path):
    (path := tmp_path / "a.yaml").write_text("{uid: 010, fov: 70:40, n: -3}")
    assert read_document(path) == {"uid": "010", "fov": "70:40", "n": -3}
    path.write_text("{uid: a, uid: b}")
    with pytest.raises(InputError, match="'uid' appears 2 times"):
        read_document(path)


def test_rewriting_a_camera_keeps_the_rest_of_the_file(tmp_path):
    flat = {"extrinsics": None, **POSE, "translation": [200, -100, 300], "rtsp": "url"}
    data = {"count": 2, "results": [scene(uid="other"), scene(flat, units="cm", map="m.png")]}
    Image.new("RGB", (5, 5)).save(tmp_path / "m.png")
    (source := tmp_path / "in.json").write_text(json.dumps(data))
    output = tmp_path / "new" / "out.json"
    save_cameras(
        knocked(load_scene(source, "dock"), 0, metres=(1, 0, 0)).cameras, "dock", source, output
    )
    written = read_document(output)
    assert (written["count"], written["results"][0]) == (2, data["results"][0])
    (camera,) = written["results"][1]["cameras"]
    assert (camera["rtsp"], camera["translation"]) == ("url", pytest.approx([300, -100, 300]))
    assert load_scene(output, "dock").map_image == tmp_path / "m.png"
    with pytest.raises(InputError, match="several scenes"):
        load_scene(output)


POSTER = [[100, 50], [200, 50], [200, 300], [100, 300]]
MASKED = scene(
    {
        "stream_resolution": [640, 480],
        "ignore": [POSTER],
        "extrinsics": POSE | {"translation": [200, -100, 300]},
    },
    units="cm",
    ignore=[[[0, 0], [150, 0], [0, 250]]],
)


@pytest.mark.parametrize(
    "size", [[640, 480], "640x480", "640 X 480", {"width": 640, "height": 480}]
)
def test_a_camera_sees_in_the_pixels_of_its_stream(size):
    (plain,), (small,) = (
        parse_scenes(data, "s")[0].cameras for data in (scene(), scene({"stream_resolution": size}))
    )
    assert small.resolution == (640, 480)
    assert small.project(FLOOR) == pytest.approx(plain.project(FLOOR) * [1 / 2, 2 / 3])
    assert small.scale_from((1920, 1080)) == pytest.approx([1 / 3, 4 / 9])
    assert small.scale_from((320, 240)) == pytest.approx([2, 2])
    assert small.scale_from((640, 640)) is None


def test_legacy_point_pairs_are_in_the_pixels_of_the_calibration():
    data = paired(aimed().project(FLOOR[0]).tolist())
    data["cameras"][0]["stream_resolution"] = [640, 360]
    assert parse_scenes(data, "s")[0].cameras[0].position == pytest.approx([0, 0, 4], abs=1e-4)


def test_masks_and_the_stream_size_survive_every_writer(tmp_path):
    source, updated, saved = (tmp_path / f"{name}.json" for name in "abc")
    source.write_text(json.dumps(MASKED))
    loaded = load_scene(source)
    save_cameras(knocked(loaded, 0, degrees=(1, 0, 0)).cameras, "dock", source, updated)
    save_scenes([loaded], saved)
    for path in (source, updated, saved):
        assert load_scene(path).ignore == (((0, 0), (1.5, 0), (0, 2.5)),)
    for document in (read_document(updated), read_document(saved)[0]):
        (entry,) = document["cameras"]
        assert entry["intrinsics"] == pytest.approx(LENS)
        assert (entry["stream_resolution"], entry["ignore"]) == ([640, 480], [POSTER])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (scene({"stream_resolution": "720p"}), r"stream_resolution .*\[width, height\]"),
        (scene({"stream_resolution": [640, 0]}), r"stream_resolution\[1\] is 0"),
        (scene({"ignore": POSTER}), "camera 'east': ignore .* a list of polygons"),
        (scene({"ignore": [POSTER, [[0, 0], [1, 0], [1, 1]]]}), r"ignore\[1\]: .* not fractions"),
        (scene({"ignore": [POSTER], "stream_resolution": [96, 54]}), "nothing of a 96x54"),
        (scene(ignore=[[[0, 0], [1, 1]]]), r"ignore\[0\]: .* three or more"),
        (scene(ignore=[[[0, 0], [1, 1], [1, 0], [0, 1]]]), "crosses itself"),
    ],
)
def test_bad_masks_and_stream_sizes_are_refused(data, words):
    with pytest.raises(InputError, match=words):
        parse_scenes(data, "s")


BARREL = [-0.4, 0.1, 0, 0, 0]


@pytest.mark.parametrize(
    "keys",
    [
        {"dist_coeff": BARREL},
        {"distCoeffs": [BARREL]},
        {"D": [[k] for k in BARREL]},
        {"distortion_coefficients": {"rows": 1, "cols": 5, "data": BARREL}},
        {"distorsion": BARREL},
        {"k1": -0.4, "k2": 0.1},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_distortion_is_read_under_other_tools_names(keys, caplog):
    for camera in ({"intrinsics": LENS} | keys, {"intrinsics": LENS | keys}):
        [site] = parse_scenes(scene(camera | {"distance": [1, 2, 3, 4]}), "site.json")
        assert site.cameras[0].distortion == (-0.4, 0.1)
    assert not caplog.records


@pytest.mark.parametrize(
    ("keys", "fisheye"),
    [
        ({"distortion_model": "equidistant"}, True),
        ({"model": "fisheye"}, True),
        ({"fisheye": True}, True),
        ({"model": "P3265-LV", "distortion_model": "plumb_bob", "fisheye": False}, False),
    ],
)
def test_a_lens_model_beside_the_intrinsics_is_read(keys, fisheye):
    [site] = parse_scenes(scene({"intrinsics": LENS, "D": [0.1, 0, 0.2, 0]} | keys), "site.json")
    assert (site.cameras[0].fisheye, site.cameras[0].distortion) == (fisheye, (0.1, 0, 0.2))


def test_a_cameras_feed_is_read_and_saved(tmp_path):
    [site] = parse_scenes(scene({"topic": "cam1/onvif-mj/#", "moving_only": False}), "site.json")
    save_scenes([site], tmp_path / "again.json")
    [feed] = load_scene(tmp_path / "again.json").feeds.values()
    assert (feed.topic, feed.moving_only) == ("cam1/onvif-mj/#", False)
    for topic in ("a/#/b", "a+", "", "a\0"):
        with pytest.raises(InputError, match=r"camera 'east': topic .* give an MQTT topic"):
            parse_scenes(scene({"topic": topic}), "site.json")


def test_unit_stands_for_units_and_a_child_scenes_camera_keeps_its_topic(tmp_path):
    [feet] = parse_scenes(scene({}, unit="ft"), "site.json")
    [metres] = parse_scenes(scene({}, unit="Logistics"), "site.json")
    assert feet.cameras[0].position == pytest.approx(0.3048 * metres.cameras[0].position)
    level = {"translation": [5, 0, 0], "rotation": [0, 0, 0]}
    parent = {"uid": "site", "children": [scene({"topic": "cam1"}, transform=level)]}
    (tmp_path / "site.json").write_text(json.dumps(parent))
    assert load_scene(tmp_path / "site.json").feeds["east"].topic == "cam1"

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.rewriting import WRITERS
from floortrack.calibration.importers.lenses import save_lens
from floortrack.calibration.scene.files import load_scene, load_scenes, save_scenes
from floortrack.calibration.solvers.pose import angle_between
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.camera_messages import encode_frame
from tests.calibration.rigs import calibrate, knocked, misplacement, room, walk

SIZE = ("--resolution", "1280x720")
TRUE = {camera.uid: camera for camera in room().cameras}
FRAMES = [frame for frame in walk(room(), 0, 40) if frame.camera != "cam3"]


@pytest.fixture
def boxes(tmp_path):
    (path := tmp_path / "boxes.jsonl").write_bytes(b"\n".join(map(encode_frame, FRAMES)))
    return path


def rewritten(path, change):
    messages = [change(json.loads(line)) for line in path.read_text().splitlines()]
    path.write_text("\n".join(map(json.dumps, messages)))


def test_boxes_in_and_a_scene_and_its_plan_out(tmp_path, boxes):
    save_lens(TRUE["cam1"], lens := tmp_path / "lens.json")
    with boxes.open("a") as file:
        file.write('\n{"id":"idle","timestamp":"2001-09-09T01:46:50Z","objects":{}}')
    options = *SIZE, "--lens", f"cam1={lens}", "--height", "cam0=4,0"
    text = calibrate("auto", boxes, *options, "-o", output := tmp_path / "site.yaml", status=1)
    assert text.count(" good ") == 3 and "idle  left out" in text and "it saw nobody" in text
    assert "set by the height of cam0, 4 m" in text
    scene = load_scene(output)
    assert scene.cameras[0].position[2] == pytest.approx(4)
    assert (scene.cameras[1].matrix == TRUE["cam1"].matrix).all()
    assert misplacement(scene.cameras, TRUE)[1].max() < 0.15
    assert (tmp_path / "site-plan.png").stat().st_size > 10_000
    calibrate("check", output, boxes, "-o", tmp_path)


def test_tables_name_their_cameras_by_their_files(tmp_path):
    for uid in ("cam0", "cam2"):
        rows = [
            [round((f.time - 1e9) * 5) + 1, -1, *box[:2], *(box[2:] - box[:2]), 0.9]
            for f in FRAMES
            if f.camera == uid
            for box in f.boxes
        ]
        (folder := tmp_path / uid / "det").mkdir(parents=True)
        np.savetxt(folder / "det.txt", rows, "%g", ",")
    files = tmp_path / "cam0/det/det.txt", f"east={tmp_path}/cam2/det/det.txt"
    calibrate("auto", *files, *SIZE, "--fps", 5, "-o", tmp_path / "scene.json")
    first, second = load_scene(tmp_path / "scene.json").cameras
    assert (first.uid, second.uid) == ("cam0", "east")
    assert np.linalg.norm(first.position - second.position) == pytest.approx(12.8, rel=0.1)


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"SceneScape"}))
def test_the_formats_of_other_sources(tmp_path, name):
    files = {uid: tmp_path / f"{uid}.log" for uid in ("cam0", "cam1")}
    for uid, path in files.items():
        messages = (WRITERS[name](frame, (1280, 720)) for frame in FRAMES if frame.camera == uid)
        path.write_bytes(b"\n".join(message for each in messages for message in each))
    calibrate("auto", *files.values(), *SIZE, "-o", tmp_path / "scene.json")
    first, second = load_scene(tmp_path / "scene.json").cameras
    assert (first.uid, second.uid) == ("cam0", "cam1")
    assert np.linalg.norm(first.position - second.position) == pytest.approx(10, rel=0.05)


def test_a_lens_and_a_size_that_the_messages_state_are_used(tmp_path, boxes):
    rewritten(boxes, lambda m: m | {"resolution": [1280, 720], "intrinsics": [900, 900, 640, 360]})
    calibrate("auto", boxes, "-o", tmp_path / "scene.json")
    assert {camera.matrix[0, 0] for camera in load_scene(tmp_path / "scene.json").cameras} == {900}


def test_a_camera_is_added_or_replaced_and_all_else_in_the_file_stays(tmp_path, boxes):
    scene, mended = tmp_path / "scene.json", tmp_path / "mended.json"
    before = knocked(room(), 1, degrees=(10, 120, 0))
    save_scenes([replace(before, cameras=before.cameras[:2])], scene)
    (document,) = json.loads(scene.read_text())
    scene.write_text(json.dumps([document | {"owner": "facilities"}]))
    text = calibrate("auto", boxes, *SIZE, "--into", scene, "--replace", "cam1", "-o", mended)
    assert "cam0  kept" in text
    (after,) = json.loads(mended.read_text())
    assert after["owner"] == "facilities" and after["cameras"][0] == document["cameras"][0]
    assert after["cameras"][1]["intrinsics"] == document["cameras"][1]["intrinsics"]
    for camera in load_scenes(mended)[0].cameras:
        assert angle_between(camera, TRUE[camera.uid]) < 1.5
        assert camera.position == pytest.approx(TRUE[camera.uid].position, abs=0.3)


def normalised(message):
    for item in message["objects"].get("person", []):
        item["bounding_box"] = {k: v / 900 for k, v in item.pop("bounding_box_px").items()}
    return message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "image size of 'cam0' is unknown"),
        ((*SIZE, "--resolution", "640x480"), "given twice"),
        ((*SIZE, "--fisheye", "dome"), "--fisheye names 'dome'"),
        ((*SIZE, "--height", "cam0"), "give it in metres"),
        ((*SIZE, "--distance", "cam0,cam0=3"), "give it in metres"),
        ((*SIZE, "--distance", "cam0,cam9=3"), "names 'cam9'"),
        ((*SIZE, "--replace", "cam0"), "goes with --into"),
        ((*SIZE, "--seconds", 5), "either files"),
        ((*SIZE, "--into", "SCENE"), "name any that is to be placed anew"),
        ((*SIZE, "--into", "SCENE", "--height", "cam0=3"), "give the scale"),
        ((*SIZE, "-o", "SCENE"), "holds other cameras"),
        ((*SIZE, "-o", "BOXES", "--overwrite"), "is an input"),
        (("--resolution", "320x180"), "no camera could be placed"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(tmp_path, boxes, options, message):
    save_scenes([room()], scene := tmp_path / "scene.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    options = [{"SCENE": scene, "BOXES": boxes}.get(option, option) for option in options]
    with pytest.raises(InputError, match=message):
        calibrate("auto", boxes, "-o", tmp_path / "new.json", *options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_boxes_that_are_normalised_by_a_lens_need_it(tmp_path, boxes):
    rewritten(boxes, normalised)
    with pytest.raises(InputError, match="normalised by its lens"):
        calibrate("auto", boxes, *SIZE, "-o", tmp_path / "scene.json")

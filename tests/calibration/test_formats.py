"""Other tools' calibrations, written to their descriptions and held to OpenCV's projections."""

import gzip
import json
import zipfile
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from floortrack.calibration.importers.lenses import read_lens
from floortrack.calibration.importers.rig import Options
from floortrack.calibration.importers.sources import import_source
from floortrack.calibration.scene.camera_entry import camera_document
from floortrack.calibration.scene.files import load_scene, load_scenes, save_cameras, save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from tests.calibration.rigs import (
    FLOOR,
    MATRIX,
    aimed,
    calibrate,
    opencv_pose,
    opencv_project,
    room,
)
from tests.calibration.test_importers import POINTS, TERMS, matrix_of, same
from tests.fuzz import mutations

RIG = [replace(camera, distortion=TERMS[:4]) for camera in room().cameras]
RIG[1] = replace(RIG[1], fisheye=True)
LENS = {"image_width": 1280, "image_height": 720, "camera_matrix": MATRIX.tolist()}


@pytest.fixture
def run(tmp_path):
    def run(files, *options):
        """Imports one file, or a folder of several, and keeps what was printed."""
        for name, content in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        source, output = path if len(files) == 1 else tmp_path / "in", tmp_path / "out.json"
        run.said = calibrate("import", source, "-o", output, "--overwrite", *options)
        return read_lens(output) if "no pose" in run.said else load_scene(output)

    return run


def agree(scene, cameras, tolerance=0.01):
    for found, camera in zip(scene.cameras, cameras, strict=True):
        assert found.project(POINTS) == pytest.approx(opencv_project(camera, POINTS), abs=tolerance)


def extrinsic(camera):
    return np.vstack([np.column_stack([camera.rotation.T, opencv_pose(camera)[1]]), [0, 0, 0, 1]])


def opencv_entry(camera):
    turn, shift = opencv_pose(camera)
    return LENS | {"rvec": turn.tolist(), "tvec": shift.tolist()}


def kalibr():
    chain = {}
    for n, camera in enumerate(RIG):
        chain[f"cam{n}"] = entry = {
            "camera_model": "pinhole",
            "intrinsics": [900, 900, 640, 360],
            "distortion_model": "equidistant" if camera.fisheye else "radtan",
            "distortion_coeffs": list(camera.distortion),
            "resolution": [1280, 720],
            "rostopic": f"/cam{n}/image_raw",
        }
        if n:
            entry["T_cn_cnm1"] = (extrinsic(camera) @ np.linalg.inv(extrinsic(RIG[n - 1]))).tolist()
    return {"camchain.yaml": yaml.safe_dump(chain)}


def anipose():
    tables = [
        f'[cam_{n}]\nname = "{c.uid}"\nsize = [ 1280, 720,]\nmatrix = {MATRIX.tolist()}\n'
        f"distortions = {list(c.distortion)}\nrotation = {opencv_pose(c)[0].tolist()}\n"
        f"translation = {(1000 * opencv_pose(c)[1]).tolist()}\n{'fisheye = true' * c.fisheye}\n"
        for n, c in enumerate(RIG)
    ]
    return {"calibration.toml": "".join(tables) + "[metadata]\nerror = 0.3\n"}


def easymocap():
    files = {}
    for name in ("intri.yml", "extri.yml"):
        storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        for n, camera in enumerate(RIG[2:], 1):
            turn, shift = opencv_pose(camera)
            lens = {"K": MATRIX, "dist": [camera.distortion]}
            pose = {"R": turn[:, None], "Rot": camera.rotation.T, "T": shift[:, None]}
            for key, value in (lens if name == "intri.yml" else pose).items():
                storage.write(f"{key}_0{n}", np.array(value))
        files[name] = storage.releaseAndGetString() + 'names:\n  - "01"\n  - "02"\n'
    return files


def tsai():
    rx, ry, rz = Rotation.from_matrix(aimed().rotation.T).as_euler("ZYX")[::-1]
    tx, ty, tz = 1000 * opencv_pose(aimed())[1]
    return {
        "View_001.xml": '<?xml version="1.0" encoding="UTF-8"?>\n<Camera name="x">'
        '<Geometry width="1280" height="720" ncx="1" dpx="5.5e-03" dpy="5e-03"/>'
        '<Intrinsic focal="4.5" kappa1="4e-03" cx="640" cy="360" sx="1.1"/>'
        f'<Extrinsic tx="{tx}" ty="{ty}" tz="{tz}" rx="{rx}" ry="{ry}" rz="{rz}"/></Camera>'
    }


def rows_of(matrix, between):
    return between.join(" ".join(map(repr, row)) for row in (matrix / matrix[2, 2]).tolist())


def cityflow():
    """At latitude 45, where a degree is 111132 m northwards and 78847 m eastwards."""
    to_metres = np.array([[0, 78847, 78847 * 90], [111132, 0, -111132 * 45], [0, 0, 1]])
    files = {
        f"{c.uid}/calibration.txt": "Homography matrix: "
        f"{rows_of(matrix_of(c)[:, [0, 1, 3]] @ to_metres, ';')}\nReprojection error: 5.4\n"
        for c in RIG[:2]
    }
    files["cam0/calibration.txt"] += (
        f"Intrinsic parameter matrix: {rows_of(MATRIX, ';')}\nDistortion coefficients: -0.1 0 0 0\n"
    )
    return files


def epfl():
    """A top view of 2 cm a pixel, with y down."""
    views = [np.linalg.inv(matrix_of(c)[:, [0, 1, 3]] * [0.02, -0.02, 1]) for c in RIG]
    blocks = [
        f"####\n# Camera {n}\n####\n\n# Ground plane homography\n{rows_of(view, chr(10))}\n\n"
        "# Head plane height in camera view\n20\n\n"
        for n, view in enumerate(views)
    ]
    return {"calibration-4p.txt": "".join(blocks)}


def nvidia():
    def line(*ends):
        return {key: {"x": x, "y": y} for key, (x, y) in zip(("p1", "p2"), ends, strict=True)}

    def roi(side):
        corners = [{"x": x, "y": y} for x, y in ((0, 0), (side, 0), (0, side))]
        return {"id": "bay", "roiCoordinates": corners, "restrictedObjectTypes": ["Person"]}

    size = [{"name": "frameWidth", "value": "1280"}, {"name": "frameHeight", "value": "720"}]
    sensors = [
        {"id": c.uid, "cameraMatrix": matrix_of(c).tolist(), "attributes": size, "rois": [roi(n)]}
        for n, c in enumerate(RIG[:2], 1)
    ]
    wire = {"id": "door", "wire": line((0, 0), (4, 0)), "direction": line((2, -1), (2, 1))}
    return {"calibration.json": {"sensors": sensors, "rois": [roi(1)], "tripwires": [wire]}}


def family():
    def child(uid, camera, translation):
        return {
            "uid": uid,
            "cameras": [camera_document(camera)],
            "tripwires": [{"uid": "door", "points": [[0, 0], [1, 0]]}],
            "transform": {"translation": translation, "rotation": [0, 0, 90], "scale": [1, 1, 1]},
        }

    children = [child("annex", RIG[0], [10, 0, 0]), child("up", RIG[1], [0, 0, 4]), {"name": "far"}]
    return {"site.json": {"uid": "s", "name": "Hall", "scale": 100, "children": children}}


def test_kalibr_is_set_on_the_floor_by_landmarks_or_by_one_camera(run, tmp_path):
    with pytest.raises(InputError, match="first camera: give --align"):
        run(kalibr())
    (table := tmp_path / "a.csv").write_text("cam0,0,0,4\ncam1,10,0,3.5\ncam2,10,8,4\n")
    agree(run(kalibr(), "--align", table), RIG)
    assert "Not used: cam0.rostopic" in run.said
    assert run(kalibr(), "--lens-of", "cam1").fisheye
    save_scenes([Scene("s", "s", (RIG[2],))], tmp_path / "one.json")
    agree(run(kalibr(), "--align", tmp_path / "one.json"), RIG)


def test_anipose(run):
    agree(run(anipose(), "--units", "mm"), RIG)
    with pytest.raises(InputError, match="above the floor: check --units"):
        run(anipose(), "--units", "m")


def test_easymocap(run):
    agree(scene := run(easymocap()), RIG[2:])
    assert [camera.uid for camera in scene.cameras] == ["01", "02"]


def test_tsai_distortion_runs_the_other_way(run):
    (camera,) = run(tsai()).cameras
    sensor = (camera.project(POINTS) - (640, 360)) * 5e-3
    ideal = sensor * (1 + 4e-3 * np.sum(sensor**2, axis=1, keepdims=True)) / 5e-3 + (640, 360)
    assert ideal == pytest.approx(opencv_project(aimed(), POINTS), abs=0.05)


def test_cityflow_degrees_become_metres(run):
    first, second = run(cityflow(), "--resolution", "1280x720").cameras
    assert second.position - first.position == pytest.approx([10, 0, -0.5], abs=0.01)
    expected = opencv_project(aimed(distortion=(-0.1,)), POINTS)
    assert first.project(POINTS + first.position * [1, 1, 0]) == pytest.approx(expected, abs=0.1)


def test_epfl(run):
    with pytest.raises(InputError, match="give --units"):
        run(epfl(), "--resolution", "1280x720")
    agree(run(epfl(), "--resolution", "1280x720", "--units", "0.02"), room().cameras)
    assert "c0.Head plane height" in run.said


@pytest.mark.parametrize("inverse", [False, True])
def test_a_homography_of_clicked_points_keeps_its_floor(run, inverse):
    pixels = opencv_project(aimed(), FLOOR) + np.random.default_rng(0).normal(0, 1, (12, 2))
    fitted = cv2.findHomography(FLOOR[:, :2], pixels)[0]
    text = rows_of(np.linalg.inv(fitted) if inverse else fitted, "\n")
    (camera,) = run({"a.txt": text}, "--resolution", "1280x720", "--units", "m").cameras
    assert camera.project(FLOOR) == same(cv2.perspectiveTransform(FLOOR[None, :, :2], fitted)[0])
    assert camera.position == pytest.approx([0, 0, 4], abs=0.3)


def test_a_homography_from_straight_above_needs_the_focal_length(run):
    above = aimed(at=(5, 4, 6), target=(5, 4, 0))
    files = {"a.json": {"homography": matrix_of(above)[:, [0, 1, 3]].tolist()}}
    options = "--resolution", "1280x720", "--units", "m", "--pose", "world-to-camera"
    with pytest.raises(InputError, match="--focal"):
        run(files, *options)
    agree(run(files, *options, "--focal", 900), [above])


def test_nvidias_zones(run):
    scene = run(nvidia())
    assert [(r.uid, r.points[1]) for r in scene.regions] == [("bay", (1, 0)), ("cam1-bay", (2, 0))]
    assert scene.tripwires[0].points == ((4, 0), (0, 0))  # northwards is then left to right
    assert "rois.restrictedObjectTypes" in run.said


def test_child_scenes_join_their_parent_or_its_site(tmp_path, caplog):
    (path := tmp_path / "site.json").write_text(json.dumps(family()["site.json"]))
    hall, upstairs = load_scenes(path)
    assert hall.cameras[0].project([6, 5, 0]) == same(RIG[0].project([5, 4, 0]))
    assert hall.tripwires[0].points == ((10, 0), (10, 1))
    assert upstairs.cameras[0].project([-4, 5, 4]) == same(RIG[1].project([5, 4, 0]))
    assert hall.site == upstairs.site == "s"
    assert "'far' has no cameras" in caplog.text
    save_cameras([replace(hall.cameras[0], position=np.array([9.0, 1, 3]))], "s", path, path)
    assert load_scenes(path)[0].cameras[0].position == same([9, 1, 3])


def test_a_zip_export_brings_its_map_and_keeps_to_limits(tmp_path, monkeypatch):
    scene = family()["site.json"] | {"map": "https://web/media/x1.png", "apriltag_size": 0.1}
    with zipfile.ZipFile(source := tmp_path / "Hall.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Hall.json", json.dumps(scene))
        archive.writestr("Hall.png", b"picture")
    (tmp_path / "out-map.png").write_bytes(b"another")
    assert "apriltag_size" in calibrate("import", source, "-o", tmp_path / "out.json")
    assert load_scenes(tmp_path / "out.json")[0].map_image.read_bytes() == b"picture"
    assert (tmp_path / "out-map.png").read_bytes() == b"another"
    whole = source.read_bytes()
    for damaged in mutations(whole, 60):
        source.write_bytes(damaged)
        with suppress(InputError):
            calibrate("import", source, "-o", tmp_path / "out.json")
    source.write_bytes(whole)
    monkeypatch.setattr("floortrack.calibration.importers.archives.MOST_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        calibrate("import", source, "-o", tmp_path / "out.json")


@pytest.mark.parametrize(
    "entry",
    [
        {"dist_coeff": [TERMS]},
        {"distCoeffs": {"rows": 5, "cols": 1, "data": TERMS}},
        {"lens": {"kc": TERMS}},
        {"distortion": dict(zip(["k1", "k2", "p1", "p2", "k3"], TERMS, strict=True))},
        {"RadialDistortion": [-0.2, 0.05, 0.01], "TangentialDistortion": [0.001, -0.002]},
    ],
)
def test_distortion_under_any_name(run, entry):
    assert run({"a.json": LENS | entry | {"rms": 0.3}}).distortion == TERMS
    assert "Not used: rms." in run.said


@pytest.mark.parametrize("name", ["info.yaml", "info.txt"])
def test_an_interrupted_echo_of_a_topic(run, name):
    message = (
        f"header:\n  seq: 1\nheight: 720\nwidth: 1280\ndistortion_model: plumb_bob\n"
        f"D: {list(TERMS)}\nK: {MATRIX.ravel().tolist()}\nroi:\n  height: 0\n  width: 0\n---\n"
    )
    assert run({name: 2 * message + message[:90]}).distortion == TERMS


def test_four_coefficients_need_their_model(run):
    with pytest.raises(InputError, match="--model fisheye"):
        run(files := {"a.json": LENS | {"D": TERMS[:4]}})
    assert run(files, "--model", "fisheye").fisheye
    assert run({"a.json": LENS | {"D": TERMS[:4], "camera_model": "OPENCV_FISHEYE"}}).fisheye


@pytest.mark.parametrize("up", ["y", "-y"])
@pytest.mark.parametrize("at", [(0, 0, 4), (5, -3, 3), (5, 11, 3), (-2, 4, 3), (12, 9, 3)])
def test_another_upward_axis_is_named_and_not_guessed(run, up, at):
    camera, turn = (
        aimed(at=at),
        Rotation.from_euler("x", -90 if up == "y" else 90, True).as_matrix(),
    )
    source = replace(camera, rotation=turn @ camera.rotation, position=turn @ camera.position)
    with pytest.raises(InputError, match=f"give --up {up},"):
        run(files := {"a.json": opencv_entry(source)}, "--units", "m")
    agree(run(files, "--units", "m", "--up", up), [camera])


def test_a_pose_matrix_maps_as_its_name_or_the_flag_says(run):
    inverse = np.linalg.inv(extrinsic(aimed())).tolist()
    agree(run({"a.json": LENS | {"cam_to_world": inverse}}, "--units", "m"), [aimed()])
    with pytest.raises(InputError, match="--pose"):
        run(files := {"a.json": LENS | {"pose": inverse}}, "--units", "m")
    agree(run(files, "--units", "m", "--pose", "camera-to-world"), [aimed()])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", LENS | {"warp": TERMS}, "'warp' looks like its distortion"),
        ("a.json", LENS | {"D": [-9, 0, 0, 0, 0]}, "folds"),
        ("a.json", LENS | {"image_width": 3840, "image_height": 2160}, "principal point"),
        ("a.json", LENS | {"rvec": [0, 0, 0], "tvec": [0, 0, 0]}, "--align"),
        ("a.json", opencv_entry(aimed(target=(5, 4, 8))), "would not see the floor"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "EntitiesForbidden"),
        (
            "a.yml",
            "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9 * (n > 0)}]\n" for n in range(9)),
            "limit",
        ),
    ],
    ids=range(7),
)
def test_what_cannot_be_right_is_refused(run, name, content, cause):
    with pytest.raises(InputError, match=cause):
        run({name: content}, "--units", "m")


def test_a_compressed_file_keeps_to_the_limit(tmp_path):
    (path := tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 21_000_000, 1))
    with pytest.raises(InputError, match="limit of 20 MB"):
        import_source(path, Options())


@pytest.mark.parametrize(
    "files", [kalibr, anipose, easymocap, tsai, cityflow, epfl, nvidia, family]
)
def test_damage_ends_in_a_result_or_a_refusal(tmp_path, files):
    units = {anipose: "mm", epfl: "0.02"}.get(files)
    options = Options(units, None if files is nvidia else (1280, 720))
    texts = {n: c if isinstance(c, str) else json.dumps(c) for n, c in files().items()}
    for name, text in texts.items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    refused = 0
    for damaged in mutations(text.encode(), 100):
        path.write_bytes(damaged)
        try:
            import_source(tmp_path, options)
        except InputError:
            refused += 1
    assert refused > 10

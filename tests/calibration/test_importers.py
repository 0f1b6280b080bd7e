import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from floortrack.calibration.importers.i24 import read_i24, to_world
from floortrack.calibration.importers.lenses import read_lens
from floortrack.calibration.scene.files import load_scene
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

POINTS = np.vstack([FLOOR, FLOOR + np.array([0, 0, 1.7])])
TERMS = (-0.2, 0.05, 0.001, -0.002, 0.01)


def matrix_of(camera):
    return camera.matrix @ np.column_stack([camera.rotation.T, opencv_pose(camera)[1]])


def through(matrix, points):
    image = np.column_stack([points, np.ones(len(points))]) @ np.reshape(matrix, (3, 4)).T
    return image[:, :2] / image[:, 2:]


def same(pixels):
    return pytest.approx(pixels, abs=0.01)


@pytest.fixture
def imported(tmp_path):
    def run(source, *options):
        calibrate("import", source, "-o", tmp_path / "scene.json", *options)
        return load_scene(tmp_path / "scene.json").cameras

    return run


def write_storage(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in entries.items():
        storage.write(key, np.array(value, float))
    storage.release()


@pytest.mark.parametrize("suffix", ["xml", "yml"])
def test_files_that_opencv_wrote(tmp_path, imported, suffix):
    camera = aimed(distortion=TERMS)
    turn, shift = opencv_pose(camera)
    write_storage(
        tmp_path / f"intr_A.{suffix}", camera_matrix=MATRIX, distortion_coefficients=[TERMS]
    )
    write_storage(tmp_path / f"extr_A.{suffix}", rvec=turn[:, None], tvec=1000 * shift[:, None])
    with pytest.raises(InputError, match="4000 above the floor: give --units"):
        imported(tmp_path)
    for _ in range(2):  # the second time its own output lies in the folder
        (found,) = imported(tmp_path, "--units", "mm")
    assert (found.uid, found.project(POINTS)) == ("A", same(opencv_project(camera, POINTS)))
    with pytest.raises(InputError, match="would be overwritten"):
        calibrate("import", tmp_path, "--units", "mm", "-o", tmp_path / f"extr_A.{suffix}")


def test_a_left_handed_world_at_negative_depth_is_mirrored_and_said_so(tmp_path, imported, caplog):
    camera, mirror = aimed(distortion=TERMS), np.array([1, -1, 1])
    source = replace(
        camera, rotation=-mirror[:, None] * camera.rotation, position=camera.position * mirror
    )
    turn, shift = opencv_pose(source)
    write_storage(tmp_path / "c.xml", K=MATRIX, D=[TERMS], rvec=[turn], tvec=[shift])
    (found,) = imported(tmp_path / "c.xml", "--units", "m")
    assert found.project(POINTS) == same(opencv_project(source, POINTS * mirror))
    assert "y is now -y" in caplog.text


@pytest.mark.parametrize("scale", [1, -0.003])
@pytest.mark.parametrize("axes", [(1, 1, 1), (1, -1, -1), (1, 1, -1)])
@pytest.mark.parametrize("target", [(5, 4, 0), (0, 0, 0), (5, 4, 4.5)])
def test_a_bare_matrix_of_either_sign(tmp_path, imported, scale, axes, target):
    matrix = matrix_of(aimed(target=target))
    np.savetxt(tmp_path / "p.txt", scale * matrix * [*axes, 1])
    (found,) = imported(tmp_path / "p.txt", "--units", "m")
    assert found.project(POINTS) == same(through(matrix, POINTS))


def test_named_matrices_and_deepstream_files(tmp_path, imported):
    matrices = {camera.uid: matrix_of(camera) for camera in room().cameras}
    (tmp_path / "p.json").write_text(json.dumps({k: m.tolist() for k, m in matrices.items()}))
    (folder := tmp_path / "camInfo").mkdir()
    for uid, matrix in matrices.items():
        info = {"projectionMatrix_3x4_w2p": matrix.ravel().tolist(), "modelInfo": [{"height": 1.7}]}
        (folder / f"{uid}.yml").write_text("%YAML:1.0\n" + yaml.safe_dump(info))
    for cameras in (imported(tmp_path / "p.json", "--units", "m"), imported(folder)):
        assert [camera.uid for camera in cameras] == list(matrices)
        for camera in cameras:
            assert camera.project(POINTS) == same(through(matrices[camera.uid], POINTS))


def test_a_colmap_model_is_aligned_to_the_floor(tmp_path, imported):
    lenses = {
        "SIMPLE_RADIAL 1280 720 900 640.5 360.5 -0.1": {"distortion": (-0.1,)},
        "PINHOLE 1280 720 900 900 640.5 360.5": {},
        "OPENCV_FISHEYE 1280 720 900 900 640.5 360.5 0.1 0 0 0": {
            "distortion": (0.1,),
            "fisheye": True,
        },
    }
    cameras = [replace(c, **lens) for c, lens in zip(room().cameras, lenses.values(), strict=False)]
    frame, images = Rotation.from_rotvec([1, 2, 0.5]), "# header\n"
    for index, camera in enumerate(cameras):
        turn = Rotation.from_matrix(camera.rotation.T) * frame.inv()
        pose = [
            *turn.as_quat(scalar_first=True),
            *-turn.apply(0.3 * frame.apply(camera.position) + 2),
        ]
        images += (
            f"{index} {' '.join(map(str, pose))} {index} {camera.uid}.jpg\n{'1 2 -1' * index}\n"
        )
    (tmp_path / "images.txt").write_text(images)
    (tmp_path / "cameras.txt").write_text("".join(f"{i} {text}\n" for i, text in enumerate(lenses)))
    (tmp_path / "points3D.txt").write_text("17 {} {} {} 0".format(*0.3 * frame.apply(FLOOR[0]) + 2))
    (tmp_path / "a.csv").write_text("name,x,y,z\ncam0.jpg,0,0,4\ncam1,10,0,3.5\n17,3,2.5,0\n")
    with pytest.raises(InputError, match="give --align"):
        imported(tmp_path)
    for found, camera in zip(
        imported(tmp_path, "--align", tmp_path / "a.csv"), cameras, strict=True
    ):
        assert found.project(POINTS) == same(opencv_project(camera, POINTS))
    (tmp_path / "cameras.txt").write_text("0 FOV 1280 720 900 900 640 360 1")
    with pytest.raises(InputError, match="'FOV' is not one of"):
        imported(tmp_path, "--units", "m")


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_ros_camera_info_gives_a_lens(tmp_path, model):
    camera = aimed(distortion=TERMS[:4], fisheye=model == "equidistant")
    info = {
        "image_width": 1280,
        "image_height": 720,
        "camera_matrix": {"rows": 3, "cols": 3, "data": MATRIX.ravel().tolist()},
        "distortion_model": model,
        "distortion_coefficients": {"data": list(TERMS[:4])},
        "projection_matrix": {"data": [800, 0, 600, 0, 0, 800, 300, 0, 0, 0, 1, 0]},
    }
    (path := tmp_path / "info.yaml").write_text(yaml.safe_dump(info))
    calibrate("import", path, "-o", tmp_path / "lens.json")
    local = (POINTS - camera.position) @ camera.rotation
    assert read_lens(tmp_path / "lens.json").project(local) == same(opencv_project(camera, POINTS))
    assert read_lens(path, rectified=True).project([1, 0, 2]) == same([1000, 300])
    path.write_text(yaml.safe_dump(info | {"binning_x": 2, "binning_y": 2}))
    assert read_lens(path).project(local) == same(opencv_project(camera, POINTS) / 2)


def test_i24_feet_with_z_down_and_a_bent_road(tmp_path):
    matrix = matrix_of(aimed(at=(0, -20, 100), target=(200, 70, 0)))
    entry = {
        "P": (matrix * [1, 1, -1, 1]).tolist(),
        "curve": [0, 0.01, 75],
        "space_pts": [100, 72, 300, 84],
    }
    (path := tmp_path / "hg.json").write_text(json.dumps({"EB": {}, "WB": {"p1c1": entry}}))
    road, point = read_i24(path)["WB"]["p1c1"], [[200, 80, 5]]
    expected = through(matrix, np.array([[200, 85, 5]]))
    assert road.project(point) == same(expected)
    assert road.camera.project(to_world(point)) == same(expected)


def test_published_samples(shared, imported):
    samples = shared / "data" / "calibration-samples"
    matrix = json.loads((samples / "aicity2024-calibration.json").read_text())[
        "camera projection matrix"
    ]
    points = POINTS * [1, -1, 1] - [20, 0, 0]
    for name in ("aicity2024", "smartspaces2025"):
        (camera,) = imported(samples / f"{name}-calibration.json")
        assert camera.project(points) == same(through(matrix, points))

    info = samples / "deepstream-camInfo.yml"
    with pytest.raises(InputError, match="--resolution"):
        imported(info)
    (camera,) = imported(info, "--resolution", "1920x1080")
    points = np.pad(
        camera.floor_points([[100, 900], [1500, 500]]), ((0, 0), (0, 1)), constant_values=1
    )
    centred = through(
        yaml.safe_load(info.read_text())["projectionMatrix_3x4"], points * [100, -100, 100]
    )
    assert camera.project(points) == same(centred + np.array([960, 540]))


def test_wildtrack_and_the_legacy_retail_scene(shared, imported):
    for source, name in (
        ("wildtrack", "wildtrack-detector"),
        ("scenescape-retail/config.json", "retail-1fps"),
    ):
        expected = load_scene(shared / "recordings" / name / "scene.json").cameras
        for found, camera in zip(imported(shared / "data" / source), expected, strict=True):
            pixels = np.array([[10, 590], [700, 500]])
            assert found.project(camera.position + 9 * camera.rays(pixels)) == same(pixels)
            assert found.resolution == camera.resolution

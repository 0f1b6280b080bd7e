import cv2
import numpy as np
import pytest

from floortrack.calibration.importers.lenses import save_lens
from floortrack.calibration.scene.files import load_scene
from floortrack.calibration.solvers.pose import angle_between, solve_pose
from floortrack.common.errors import InputError
from tests.calibration.rigs import FLOOR, aimed, calibrate, opencv_pose, opencv_project

SIZE = ("--resolution", "1280x720")
KNOWN = (*SIZE, "--focal", 900)


def table(path, pixels, points):
    np.savetxt(path, np.hstack([pixels, points]), "%.4f", ",", header="u,v,x,y,z", comments="")
    return path


def clicks(camera, points, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.5, (len(points), 2))
    return opencv_project(camera, points) + noise


@pytest.mark.parametrize("seed", range(8))
def test_the_pose_is_opencvs_own_optimum_without_its_head_start(seed):
    random = np.random.default_rng(seed)
    camera = aimed(at=random.uniform([-5, -5, 2], [15, -1, 9]), distortion=(-0.1, 0.02, 0, 0, 0))
    points = (
        FLOOR[[0, 2, 9, 11, 4, 7][: 4 + seed % 3]] + np.array([0, 0, seed % 2]) * random.random()
    )
    pixels, terms = clicks(camera, points, seed), np.array(camera.distortion)
    start = [vector.reshape(3, 1).copy() for vector in opencv_pose(camera)]
    _, turn, shift = cv2.solvePnP(points, pixels, camera.matrix, terms, *start, True)
    found = solve_pose(camera, pixels, points).camera
    assert found.position == pytest.approx(-cv2.Rodrigues(turn)[0].T @ shift.ravel(), abs=0.002)


@pytest.mark.parametrize("seed", range(6))
def test_a_small_distant_pattern_gives_the_upright_pose(seed):
    camera = aimed(at=(0, -18, 14), target=(0, 0, 0))
    points = np.array([[0, 0, 0], [0.8, 0, 0], [0.8, 0.8, 0], [0, 0.8, 0.0]])
    assert (
        angle_between(solve_pose(camera, clicks(camera, points, seed), points).camera, camera) < 8
    )


def test_the_focal_length_is_solved_and_wrong_pairs_are_named(tmp_path):
    pixels = clicks(aimed(), FLOOR)
    pixels[[2, 7]] += [[40, -25], [-30, 0]]
    text = calibrate(
        "points", table(tmp_path / "a.csv", pixels, FLOOR), *SIZE, "-o", tmp_path / "s.json"
    )
    (camera,) = load_scene(tmp_path / "s.json").cameras
    assert camera.position == pytest.approx([0, 0, 4], abs=0.08)
    assert camera.matrix[0, 0] == pytest.approx(900, rel=0.015)
    assert [line.split(",")[1] for line in text.splitlines() if "Outlier" in line] == [
        " left out: line 4",
        " left out: line 9",
    ]
    assert "Error over 10 pairs: RMS 0." in text
    assert "m on the floor" in text


def test_a_spreadsheets_table_gives_the_same_pose(tmp_path):
    path = table(tmp_path / "a.csv", clicks(aimed(), FLOOR), FLOOR)
    clean = calibrate("points", path, *KNOWN)
    saved = "Door camera;;;;\n" + path.read_text().upper().replace(",", ";").replace(".", ",")
    path.write_text(saved, encoding="utf-8-sig", newline="\r\n")
    assert calibrate("points", path, *KNOWN) == clean
    assert "Outlier" not in clean


def test_cameras_are_added_one_by_one_and_none_is_lost(tmp_path):
    scene, lens = tmp_path / "scene.yaml", tmp_path / "lens.json"
    ceiling = aimed(
        "b", (5, 4, 3), (5, 4, 0), fisheye=True, matrix=aimed().matrix * [0.35, 0.35, 1]
    )
    save_lens(ceiling, lens)
    first = table(tmp_path / "a.csv", clicks(aimed(), FLOOR), FLOOR)
    second = table(tmp_path / "b.csv", clicks(ceiling, FLOOR), FLOOR)
    calibrate("points", first, *KNOWN, "-o", scene)
    for options in (("-o", scene), ("-o", scene, "--into", scene), ("-o", second)):
        with pytest.raises(InputError, match="--overwrite"):
            calibrate("points", second, "--lens", lens, *options)
    calibrate("points", second, "--lens", lens, "--into", scene, "-o", scene, "--overwrite")
    a, b = load_scene(scene).cameras
    assert (a.uid, b.uid, b.fisheye) == ("a", "b", True)
    assert b.position == pytest.approx([5, 4, 3], abs=0.03)


def wide(at=(0, 0, 3), target=(4, 3, 0), focal=448, **lens):
    """A camera of about 110 degrees, and twelve floor points from all over its image."""
    matrix = np.array([[focal, 0, 640], [0, focal, 360], [0, 0, 1.0]])
    camera = aimed(at=at, target=target, matrix=matrix, **lens)
    grid = [[u, v] for u in (200, 500, 800, 1080) for v in (300, 450, 620)]
    return camera, np.pad(camera.floor_points(grid), ((0, 0), (0, 1)))


@pytest.mark.parametrize(
    ("lens", "options"),
    [
        ({"distortion": (-0.1, 0, 0, 0, 0)}, ()),
        ({"distortion": (-0.3, 0.045, 0, 0, 0), "focal": 600}, ()),
        ({"distortion": (-0.2, 0.02, 0, 0, 0)}, ("--focal", 448)),
        ({"fisheye": True, "focal": 400}, ("--model", "fisheye")),
        ({"fisheye": True, "focal": 400, "distortion": (-0.06,)}, ("--model", "fisheye")),
    ],
)
def test_a_wide_lens_is_solved_and_a_wrong_pair_still_found(tmp_path, lens, options):
    camera, points = wide(**lens)
    pixels = clicks(camera, points)
    pixels[4] += 45
    path, scene = table(tmp_path / "a.csv", pixels, points), tmp_path / "s.json"
    text = calibrate("points", path, *SIZE, *options, "-o", scene)
    (found,) = load_scene(scene).cameras
    assert text.count("Outlier") == 1 and "line 6" in text
    assert found.position == pytest.approx(camera.position, abs=0.06)
    assert found.fisheye == camera.fisheye
    assert found.distortion[:1] == pytest.approx(camera.distortion[:1], abs=0.02)


DOME, AROUND = wide((5, 4, 3), (5, 5.5, 0), focal=330, fisheye=True)
TILTED, BELOW = wide((5, 4, 3), (5, 5.5, 0), distortion=(-0.25, 0.03, 0, 0, 0))
SIX = BELOW[[0, 2, 4, 7, 9, 11]]
NEAR = FLOOR / 6 + [4, 3, 0]
LINE = np.array([[3 + step, 2.5 + step / 2, 0.0] for step in range(5)])
ABOVE = aimed(at=(5, 4, 9), target=(5, 4, 0))


@pytest.mark.parametrize(
    ("pixels", "points", "options", "message"),
    [
        (clicks(aimed(), LINE), LINE, KNOWN, "collinear"),
        (clicks(aimed(), FLOOR[:4]), FLOOR[:4], KNOWN, "collinear, or all but one"),
        (clicks(aimed(), FLOOR[2:5]), FLOOR[2:5], KNOWN, "four or more"),
        (clicks(aimed(), FLOOR), FLOOR * [1, -1, 1], KNOWN, "mirrored"),
        (clicks(aimed(), FLOOR), FLOOR * 100, KNOWN, "400 m high.*--units"),
        (clicks(aimed(), FLOOR) * 2, FLOOR, KNOWN, "outside the 1280x720 image"),
        (clicks(ABOVE, FLOOR), FLOOR, SIZE, "focal length, as the camera looks straight down"),
        (clicks(aimed(), NEAR), NEAR, SIZE, "focal length, as they show too little perspective"),
        (clicks(TILTED, SIX), SIX, SIZE, "7 pairs or more|--model fisheye"),
        (clicks(DOME, AROUND), AROUND, SIZE, "fit a fisheye lens.*--model fisheye"),
        (clicks(aimed(), FLOOR), FLOOR, (), "the lens is unknown"),
    ],
)
def test_pairs_that_cannot_be_trusted_are_refused(tmp_path, pixels, points, options, message):
    with pytest.raises(InputError, match=message):
        calibrate("points", table(tmp_path / "a.csv", pixels, points), *options)

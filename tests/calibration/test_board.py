import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.lenses import read_lens
from floortrack.common.errors import InputError
from tests.calibration.rigs import calibrate

SIDE = 60  # pixels of a square in the printed board, which has 8 by 6
PIXELS = np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), axis=-1)
CHESS = np.kron(np.indices((6, 8)).sum(axis=0) % 2 * 255, np.ones((SIDE, SIDE))).astype(np.uint8)
MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CHARUCO = cv2.aruco.CharucoBoard((8, 6), 1, 0.75, MARKERS).generateImage((8 * SIDE, 6 * SIDE))


def lens(focal, distortion, fisheye=False):
    matrix = np.array([[focal, 0, 325], [0, focal, 236], [0, 0, 1.0]])
    return Camera("lens", (640, 480), matrix, np.eye(3), np.zeros(3), distortion, fisheye)


def photograph(folder, camera, board, tilt=0.5):
    rays, distance = camera.rays(PIXELS), camera.matrix[0, 0] / 34
    for index, angle in enumerate(np.linspace(0, 2 * np.pi, 7)[:-1]):
        around = np.array([np.cos(angle), np.sin(angle)])
        centre = distance * camera.rays([325, 236] + around * [140, 85])
        turn = Rotation.from_rotvec(tilt * np.array([-around[1], around[0], 0.2])).as_matrix()
        hits = rays * (centre @ turn[:, 2] / (rays @ turn[:, 2]))[..., None] - centre
        source = ((hits @ turn[:, :2] + [4, 3]) * SIDE - 0.5).astype(np.float32)
        soft = cv2.GaussianBlur(np.pad(board, SIDE, constant_values=255), None, 0.8)
        image = cv2.remap(soft, source + SIDE, None, cv2.INTER_LINEAR, borderValue=255)
        cv2.imwrite(str(folder / f"{index}.png"), image)


@pytest.mark.parametrize(
    ("camera", "board", "options"),
    [
        (lens(520, (-0.2, 0.06, 0.001, 0)), CHESS, "--board 7x5"),
        (
            lens(480, (0.2, 0, 0, 0, 0, 0.5)),
            CHARUCO,
            "--board 8x6 --charuco 4x4_50 --model rational",
        ),
        (lens(300, (-0.03, 0.005), True), CHESS, "--board 7x5 --model fisheye"),
    ],
)
def test_the_lens_is_recovered_from_photographs(tmp_path, camera, board, options):
    photograph(tmp_path, camera, board)
    (tmp_path / "notes.txt").write_text("taken on Monday")
    text = calibrate("lens", tmp_path, "-o", tmp_path / "lens.json", *options.split())
    found, inner = read_lens(tmp_path / "lens.json"), PIXELS[80:400:20, 100:540:20]
    assert "Skipped 'notes.txt'" in text
    assert found.fisheye == camera.fisheye
    assert found.matrix == pytest.approx(camera.matrix, abs=3)
    assert found.project(camera.rays(inner)) == pytest.approx(inner, abs=3)


def test_boards_that_all_face_the_camera_or_are_miscounted_are_refused(tmp_path):
    photograph(tmp_path, lens(520, ()), CHARUCO, tilt=0)
    options = ("lens", tmp_path, "-o", tmp_path / "lens.json", "--board", "8x6", "--charuco")
    with pytest.raises(InputError, match="tilted"):
        calibrate(*options, "4x4_50")
    with pytest.raises(InputError, match="usable in 0 images"):
        calibrate(*options, "6x6_50")

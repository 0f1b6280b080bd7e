import numpy as np
import pytest

from floortrack.calibration.lens import make_lens, to_close_rays, to_ray
from tests.calibration.rigs import aimed, opencv_project

RATIONAL = (0.3, -0.1, 0.001, -0.002, 0.01, 0.6, -0.05, 0.02)
PRISM = (*RATIONAL, 0.002, -0.001, 0.003, 0.001)
LENSES = {
    "ideal": {},
    "pinhole": {"distortion": (-0.2, 0.08, 0.002, -0.001, -0.005)},
    "rational": {"distortion": RATIONAL},
    "thin prism": {"distortion": PRISM},
    "tilted sensor": {"distortion": (*PRISM, 0.02, -0.03)},
    "fisheye": {"distortion": (-0.03, 0.01, -0.004, 0.0005), "fisheye": True},
}


@pytest.mark.parametrize("lens", LENSES)
def test_projection_and_its_inverse_agree_with_opencv(lens):
    camera = aimed(**LENSES[lens])
    pixels = np.random.default_rng(1).uniform(0, camera.resolution, (500, 2))
    points = camera.position + 7 * camera.rays(pixels)
    assert opencv_project(camera, points) == pytest.approx(pixels, abs=1e-5)
    assert camera.project(points) == pytest.approx(pixels, abs=1e-5)


def test_nothing_is_seen_behind_the_camera_or_where_its_lens_folds_back():
    camera = aimed(distortion=(-0.3, 0, 0, 0))
    folded, behind = camera.position + np.array([[1.7, 0, 1], [0, 0, -1]]) @ camera.rotation.T
    assert 0 < opencv_project(camera, folded[None])[0, 0] < 1280
    assert not camera.sees([folded, behind]).any()


def test_a_fisheye_sees_past_ninety_degrees():
    matrix = np.array([[200.0, 0, 640], [0, 200, 360], [0, 0, 1]])
    camera = aimed(at=(0, 0, 3), target=(0, 0, 0), fisheye=True, matrix=matrix)
    above = [10, 0, 3 + 10 * np.tan(np.radians(5))]
    assert camera.project(above) == pytest.approx([640 + 200 * np.radians(95), 360])
    assert np.isnan(camera.floor_points(camera.project(above))).all()
    assert camera.floor_points(camera.project([2, 1, 0])) == pytest.approx([2, 1])


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_neighbouring_ray_is_that_of_the_neighbouring_pixel(fisheye):
    rng, matrix = np.random.default_rng(0), np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]])
    for _ in range(50):
        lens = make_lens(matrix, tuple(rng.normal(0, 0.02, 4 if fisheye else 14)), fisheye)[0]
        (u, v), (du, dv) = rng.uniform(0, (1280, 720)), rng.normal(0, 0.01, 2)
        own, neighbour = np.array(to_close_rays(lens, u, v, du, dv))
        expected = np.subtract(to_ray(lens, u + du, v + dv), own)
        assert np.linalg.norm(neighbour - own - expected) < 1e-3 * np.linalg.norm(expected)

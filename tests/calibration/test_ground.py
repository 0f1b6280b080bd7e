import numpy as np
import pytest

from floortrack.calibration.ground import FLOOR, Ground, Surface
from floortrack.calibration.scene.motion import Motion
from floortrack.calibration.scene.scene_entry import parse_scene, scene_document
from floortrack.common.errors import InputError


def slab(uid, x, y, z):
    """A rectangle whose height runs from z[0] to z[1] along x."""
    corners = (x[0], y[0], z[0]), (x[1], y[0], z[1]), (x[1], y[1], z[1]), (x[0], y[1], z[0])
    return Surface(uid, uid, corners)


STAIRS, MEZZANINE = 1, 2
HALL = Ground(
    [slab("stairs", (4, 10), (0, 2), (0, 3)), slab("mezzanine", (10, 16), (0, 8), (3, 3))]
)
CAMERA = {
    "uid": "c",
    "intrinsics": {"fx": 900, "fy": 900, "cx": 640, "cy": 360},
    "extrinsics": {"translation": [0, 0, 5], "rotation": [-120, 0, 0]},
}


def test_the_floor_goes_on_under_what_leaves_headroom():
    points = [[0, 0.5, 0], [5, 1, 0], [9.5, 1, 0], [9.5, 1, 2.5], [12, 4, 0.5], [12, 4, 2.9]]
    assert HALL.under(points).tolist() == [FLOOR, STAIRS, FLOOR, STAIRS, FLOOR, MEZZANINE]


@pytest.mark.parametrize("stride", [0.05, 0.7, 3.0])
def test_a_walk_passes_to_another_surface_only_where_they_meet(stride):
    x = np.arange(0, 15.01, stride)
    up, beside = np.c_[x, np.ones_like(x)], np.c_[x, np.full_like(x, 4)]
    expected = np.clip((x - 4) / 2, 0, 3)
    assert HALL.heights(HALL.follow(FLOOR, up), up) == pytest.approx(expected)
    assert HALL.heights(HALL.follow(MEZZANINE, up[::-1]), up[::-1]) == pytest.approx(expected[::-1])
    assert set(HALL.follow(FLOOR, beside)) == {FLOOR}
    assert set(HALL.follow(MEZZANINE, beside[::-1])) == {MEZZANINE}


def test_stairs_cut_an_opening_in_a_storey():
    stairs, storey = slab("stairs", (4, 10), (0, 2), (0, 3)), slab("up", (0, 20), (-5, 9), (3, 3))
    ground = Ground([stairs, storey])
    assert ground.follow(2, [[12, 1], [9, 1], [5, 1], [2, 1]]).tolist() == [2, 1, 1, FLOOR]
    assert ground.hides([9, 1, 6], [[9, 1, 2.6], [12, 6, 1]]).tolist() == [False, True]


def test_a_level_hides_what_is_under_it_and_what_is_on_it_from_below():
    assert HALL.hides([13, 4, 8], [[12, 4, 1], [12, 4, 3], [0, 4, 1]]).tolist() == [1, 0, 0]
    assert HALL.hides([13, 4, 2.5], [[12, 4, 1], [12, 4, 4]]).tolist() == [0, 1]


def test_rays_land_on_the_first_surface():
    origin, targets = np.array([0, 1, 8.0]), np.array([[2, 5, 0], [7, 1, 1.5], [12, 4, 3]])
    points, surfaces = HALL.cast(origin, [*(targets - origin), [1, 0, 0.1]])
    assert points[:3] == pytest.approx(targets)
    assert np.isnan(points[3]).all()
    assert surfaces.tolist() == [FLOOR, STAIRS, MEZZANINE, -1]
    assert HALL.cast([13, 4, 1], [0, 0, 1])[1] == -1


def test_what_is_under_the_floor_is_a_pit_unless_a_camera_is_down_there():
    sunken = [slab("low", (0, 9), (0, 9), (-3, -3))]
    assert not Ground(sunken, lowest_camera=3).hides([4, 4, 3], [5, 5, -2])
    assert Ground(sunken, lowest_camera=-0.5).hides([4, 4, 3], [5, 5, -2])


def scene_with(points, **keys):
    entry = {"uid": "s", "cameras": [CAMERA], "surfaces": [{"uid": "ramp", "points": points}]}
    return parse_scene(entry | keys, None)


def test_surfaces_are_read_in_the_scenes_units_written_back_and_moved():
    scene = scene_with([[0, 0, 0], [1200, 0, 100], [1200, 200, 100]], units="cm", site="mall")
    again = parse_scene(scene_document(scene), None)
    assert (again.surfaces, again.site) == (scene.surfaces, "mall")
    assert scene.surfaces[0].plane == pytest.approx([1 / 12, 0, 0])
    assert Motion(2j, 1).scene(scene).surfaces[0].points[1] == pytest.approx((1, 24, 2))


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([[0, 0], [4, 0], [4, 4]], "x, y and z"),
        ([[0, 0, 0], [4, 0, 0], [4, 4, 1], [0, 4, 0]], "off one plane"),
        ([[0, 0, 0], [4, 0, 300], [4, 4, 300]], "too steep"),
        ([[0, 0, 0], [4, 0, 0], [4, 0, 3], [0, 0, 3]], "three or more"),
    ],
)
def test_a_surface_that_cannot_be_stood_on_is_refused(points, cause):
    with pytest.raises(InputError, match=f"(?s)ramp.*{cause}"):
        scene_with(points)


def test_a_camera_may_hang_in_a_basement():
    low = CAMERA | {"extrinsics": CAMERA["extrinsics"] | {"translation": [0, 0, -0.5]}}
    assert scene_with([[0, 0, -3], [9, 0, -3], [9, 9, -3]], cameras=[low]).cameras

from collections import defaultdict

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from floortrack.calibration.cuboids import footprints
from floortrack.evaluation.simulator.simulation import simulate

OVERHEAD = [{"at": [10, 5, 20], "looks_at": [10, 5]}]


def paths(simulation, category=None):
    """By ID, rows of time, x, y, z, heading."""
    rows = defaultdict(list)
    for truth in simulation.truth():
        for i, kind in enumerate(truth.categories):
            if category in (None, kind):
                rows[truth.ids[i]].append([truth.time, *truth.positions[i], truth.headings[i]])
    return {key: np.array(path) for key, path in rows.items()}


def velocities(path):
    return np.diff(path[:, 1:4], axis=0) / np.diff(path[:, :1], axis=0)


@pytest.mark.parametrize("seed", [1, 2])
def test_shoppers_come_and_go_and_keep_clear_of_shelves_and_each_other(seed):
    shop = simulate("shop", seed, seconds=180)
    assert np.percentile([pdist(t.positions).min() for t in shop.truth()], 1) > 0.3
    walks = paths(shop)
    assert len(walks) > 2 * 14
    shelves = shapely.union_all([shapely.box(*block[:4]) for block in shop.scenario.blocks()])
    for walk in walks.values():
        assert shapely.distance(shelves, shapely.points(walk[:, 1:3])).min() > 0.15
        assert walk[-1, 0] - walk[0, 0] < 150  # nobody is stuck
    speeds = np.concatenate([np.linalg.norm(velocities(w), axis=1) for w in walks.values()])
    assert 0.1 < (speeds < 0.1).mean() < 0.6
    assert 1 < speeds.max() < 2.5


def test_a_queue_is_a_line_of_people_standing():
    queue = {"at": [6, 5], "towards": [16, 5], "service_s": 100, "share": 1}
    crowd = {"count": 5, "doors": [[1, 1]], "stay_s": 0, "groups": 0, "queue": queue}
    *_, last = simulate(
        {"floor": [20, 10], "cameras": OVERHEAD, "crowds": [crowd]}, seconds=25
    ).truth()
    x, y, _ = last.positions[np.argsort(last.positions[:, 0])].T
    assert x == pytest.approx(6 + 0.9 * np.arange(5), abs=0.45)
    assert y == pytest.approx(5, abs=0.45)


def test_a_pair_stays_together():
    pair = simulate({"floor": [20, 10], "cameras": OVERHEAD, "crowds": [{"count": 2, "groups": 1}]})
    assert np.percentile([pdist(t.positions) for t in pair.truth() if len(t.ids) == 2], 95) < 1.2


def test_highway_traffic_is_fast_and_never_collides():
    highway = simulate("highway", 3, seconds=30, fps=5)
    sizes = {}
    for truth in highway.truth():
        shapes = shapely.polygons(footprints(truth.positions, truth.sizes, truth.headings))
        assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum())
        sizes.update(zip(truth.categories, truth.sizes[:, 0], strict=True))
    assert sizes == pytest.approx({"truck": 18, "car": 4.5}, abs=0.8)
    for path in paths(highway).values():
        along = (velocities(path)[:, :2] @ [1, 1j]) * np.exp(-1j * path[1:, 4])
        assert ((along.real > 25) & (along.real < 34) & (abs(along.imag) < 0.5)).all()


def test_forklifts_stop_and_reverse_without_turning_round():
    drives = paths(simulate("forklifts"), "forklift")
    assert len(drives) == 4
    for path in drives.values():
        along = (velocities(path)[:, :2] @ [1, 1j]) * np.exp(-1j * path[1:, 4])
        assert along.real.min() < -0.9 and along.real.max() > 1.9
        assert (abs(along) < 0.01).mean() > 0.1
        assert abs(along.imag).max() < 0.2
        assert abs(np.diff(np.unwrap(path[:, 4]))).max() < 0.07  # 1 rad/s


def test_people_keep_out_of_forklifts():
    inside = []
    for truth in simulate("forklifts", 1, fps=5).truth():
        people = np.array(truth.categories) == "person"
        shapes = shapely.polygons(footprints(truth.positions, truth.sizes, truth.headings))
        inside += [
            *shapely.contains_xy(shapely.union_all(shapes[~people]), truth.positions[people, :2])
        ]
    assert np.mean(inside) < 0.002


def test_the_hoist_leaves_the_floor_in_view_of_both_cameras():
    hoist = simulate("hoist")
    [path] = paths(hoist, "load").values()
    assert (path[:, 3].min(), path[:, 3].max()) == pytest.approx((0, 4), abs=0.05)
    assert hoist.scene.classes["load"].on_floor is False
    assert [camera.sees(path[:, 1:4]).all() for camera in hoist.scene.cameras] == [True, True]

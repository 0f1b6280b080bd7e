"""The engine's mathematics against filterpy, OpenCV and SciPy."""

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import predict as reference_predict
from filterpy.kalman import update as reference_update
from numba import njit
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from floortrack import Frame, Tracker
from floortrack.calibration.scene.model import ObjectClass
from floortrack.tracker.engine import records
from floortrack.tracker.engine.association.assignment import assign
from floortrack.tracker.engine.input.batch import gather
from floortrack.tracker.engine.models.measurement import downdate, fuse
from floortrack.tracker.engine.models.motion import predict
from floortrack.tracker.engine.records import FOOT, HEAD
from floortrack.tracker.engine.vector import DIMS, VX, VY, VZ, X, Y, Z
from tests.engine.stage import ROOM, START, camera, car, outline, person, pixels, scene, solid

BODIES = {
    "person": (person(1, 0.5), (1, 0.5, 1.75, 0.5, 0, 0, 0.5, 0, 0, 0)),
    "car": (car(1, 0.5, 0.4), (1, 0.5, 1.5, 1.8, 0, 0, 4.6, 0.4, 0, 0)),
    "load": (
        solid(1, 0.5, 1, size=(1.2, 1, 1), heading=0.4, label="load"),
        (1, 0.5, 1, 1, 0, 0, 1.2, 0.4, 1, 0),
    ),
}
CLASSES = {"load": ObjectClass(shape="box", size=(1.2, 1, 1), on_floor=False)}


@njit
def fused(states, classes, detections, i, time_offset, cameras, parameters, rows):
    camera, scratch = cameras[i], np.zeros(DIMS)
    state, cls, detection, params = states[0], classes[0], detections[i], parameters[0]
    detection.redundancy = 1.0
    fuse(state, True, cls, detection, 0, time_offset, 0.0, camera, params, rows, scratch)


@njit
def downdated(states, n, rows):
    downdate(states[0], n, rows, np.zeros(DIMS))


@njit
def assigned(starts, columns, gains, rows, column_count):
    return assign(starts, columns, gains, rows, column_count)


def described(body, cameras=ROOM):
    """The engine's working arrays, holding one detection of the body from each camera."""
    tracker = Tracker(scene(cameras, classes=CLASSES))
    frames = [Frame(c.uid, START, outline(c, body, False)[None], None, body.label) for c in cameras]
    return tracker._prepare(gather(frames, tracker._rig, tracker._labels), START)


def uncertain(mean, n):
    rng, states = np.random.default_rng(0), np.zeros(1, records.GAUSSIAN)
    root = rng.normal(0, 0.05, (n, n))
    states["x"][0, :n] = mean[:n] + rng.normal(0, 0.03, n)
    states["P"][0, :n, :n] = root @ root.T + 0.001 * np.eye(n)
    return states


def gaussian(states, n):
    return states["x"][0, :n].copy(), states["P"][0, :n, :n].copy()


def updated(x, P, rows):
    """filterpy's update with all of the rows at once."""
    rows = rows[np.isfinite(rows["variance"])]
    return reference_update(x, P, rows["target"], np.diag(rows["variance"]), rows["H"][:, : len(x)])


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-9)


@pytest.mark.parametrize("label", BODIES)
@pytest.mark.parametrize("dt", [1 / 60, 1.0])
def test_prediction_is_filterpys(label, dt):
    body, mean = BODIES[label]
    work = described(body)
    n, tracks, parameters = (
        work.classes["dims"][0],
        np.zeros(1, records.TRACK),
        work.parameters.copy(),
    )
    tracks["status"], tracks["state"] = records.ACTIVE, uncertain(mean, n)
    parameters["agility"] = parameters["resting"] = 1
    F, Q, q = np.eye(DIMS), np.zeros((DIMS, DIMS)), work.classes["agility"][0] ** 2
    axes = [(X, VX, q), (Y, VY, q), (Z, VZ, q / 4)][: 3 if n == DIMS else 2]
    for position, velocity, density in axes:
        F[position, velocity] = dt
        Q[np.ix_(*[[position, velocity]] * 2)] = Q_continuous_white_noise(2, dt, density)
    x, P = reference_predict(*gaussian(tracks["state"], n), F[:n, :n], Q[:n, :n])

    work.put(tracks=tracks, parameters=parameters, counters=np.ones(2, int))
    predict(work, dt)
    ours, motion = gaussian(tracks["state"], n), [i for axis in axes for i in axis[:2]]
    block = np.ix_(motion, motion)
    assert_same((ours[0][motion], ours[1][block]), (x[motion], P[block]))
    assert np.linalg.eigvalsh(ours[1]).min() > 0


@pytest.mark.parametrize("label", BODIES)
@pytest.mark.parametrize("time_offset", [0.0, -0.2])
def test_update_and_downdate_are_filterpys(label, time_offset):
    body, mean = BODIES[label]
    work = described(body)
    n, rows = work.classes["dims"][0], np.zeros((4, records.MAX_ROWS), records.ROW)
    states = uncertain(mean, n)
    prior = gaussian(states, n)
    for i in range(4):
        fused(
            states,
            work.classes,
            work.detections,
            i,
            time_offset,
            work.cameras,
            work.parameters,
            rows[i],
        )
    assert np.isfinite(rows["variance"]).sum() == 16
    assert_same(gaussian(states, n), updated(*prior, rows.ravel()))
    downdated(states, n, rows[1])
    assert_same(gaussian(states, n), updated(*prior, rows[[0, 2, 3]].ravel()))


def test_a_cuboid_at_its_true_state_explains_every_edge():
    body, mean = BODIES["load"]
    work, rows = described(body), np.zeros(records.MAX_ROWS, records.ROW)
    for i in range(4):
        states = np.zeros(1, records.GAUSSIAN)
        states["x"] = mean
        fused(states, work.classes, work.detections, i, 0.0, work.cameras, work.parameters, rows)
        np.testing.assert_allclose(rows["H"][:4] @ mean, rows["target"][:4], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"roll": 90},
        {"roll": 200},
        {"distortion": (-0.3, 0.1, 0.002, -0.003, -0.01)},
        {"distortion": (0.5, 0.1, 0.001, 0.001, 0.01, 0.8, 0.2, 0.02)},
        {"distortion": (0.05, -0.01, 0.002, 0.0), "fisheye": True, "focal": 550},
    ],
    ids=str,
)
@pytest.mark.parametrize("place", [(0, 0), (3.5, -1), (-2, -2)])
def test_edge_planes_project_onto_the_edges_in_opencv(options, place):
    eye, body = camera("c", (0, -7, 4), **options), person(*place)
    planes, box = described(body, [eye]).detections["planes"][0], outline(eye, body, False)
    distances = body.points @ planes[:, :3].T + planes[:, 3]  # (points, edges)
    assert distances.min(axis=0) == pytest.approx(0, abs=0.03)  # a curved edge has a tangent
    np.testing.assert_allclose(planes[:, :3] @ eye.position, -planes[:, 3], atol=1e-9)
    heights = body.points[distances.argmin(axis=0), 2]
    assert heights[FOOT] < 0.1 and heights[HEAD] > 1.6

    # The point of each plane nearest the body's middle lies on an edge of the box.
    middle = np.array([*place, 0.9])
    feet = middle - (planes[:, :3] @ middle + planes[:, 3])[:, None] * planes[:, :3]
    apart = abs(np.tile(pixels(eye, feet), 2) - box)
    assert sorted(apart.argmin(axis=1)) == [0, 1, 2, 3]
    assert apart.min(axis=1).max() < 1


@pytest.mark.parametrize("ties", [False, True])
def test_assignment_is_scipys(ties):
    rng = np.random.default_rng(0)
    for _ in range(400):
        shape = rng.integers(1, 30, 2)
        dense = rng.integers(-1, 4, shape) * 1.0 if ties else rng.normal(1, 2, shape)
        dense *= rng.random(shape) < rng.choice([0.05, 0.2, 1.0])
        sparse = csr_array(dense)
        columns = sparse.indices.astype(np.int64)
        chosen = assigned(sparse.indptr.astype(np.int64), columns, sparse.data, *shape)
        rows, pairs = np.flatnonzero(chosen >= 0), chosen[chosen >= 0]
        assert len(set(columns[pairs])) == len(pairs)
        best = np.maximum(dense, 0)
        total = best[linear_sum_assignment(best, maximize=True)].sum()
        assert dense[rows, columns[pairs]].sum() == pytest.approx(total)

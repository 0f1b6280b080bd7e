import cv2
import numpy as np
import pytest

from floortrack.calibration.cuboids import corners
from floortrack.calibration.ground import Ground, Surface
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.rig import aimed_camera
from floortrack.evaluation.simulator.sight import (
    IN_FRAME,
    UNHIDDEN,
    VISIBLE,
    WHOLE,
    Fixtures,
    in_view,
    outlines,
)
from floortrack.evaluation.simulator.simulation import simulate

CAMERA = aimed_camera("a", (0, 0, 3), (10, 0), 80, (1920, 1080))
NOTHING = np.empty((0, 5))
PERFECT = {"noise": 0, "misses": 0, "false_boxes": 0, "occlusion": False}


def pose(kind, x, y, heading=0.0, z=0.0):
    size = BODIES[kind].size
    return [x, y, z, np.cos(heading), np.sin(heading), 0, *size, KINDS.index(kind), 0]


def look(*poses, blocks=NOTHING, surfaces=(), camera=CAMERA):
    fixtures = Fixtures(np.array(blocks, float), Ground(surfaces))
    return outlines(camera, np.array([poses], float), fixtures, True)[0]


def test_a_crate_is_outlined_as_opencv_projects_it():
    hoist = simulate("hoist", seconds=20, detector=PERFECT, faults={"stagger": False})
    camera = hoist.true_scene.cameras[0]
    turn, shift = cv2.Rodrigues(camera.rotation.T)[0], -camera.rotation.T @ camera.position
    frames = [frame for frame in hoist.frames() if frame.camera == camera.uid]
    for frame, truth in zip(frames, hoist.truth(), strict=True):
        crate = corners(truth.positions, truth.sizes, truth.headings)[
            truth.categories.index("load")
        ]
        pixels = cv2.projectPoints(crate, turn, shift, camera.matrix, camera.distortion)[0][:, 0]
        box = frame.boxes[frame.categories.index("load")]
        assert box == pytest.approx([*pixels.min(axis=0), *pixels.max(axis=0)], abs=0.15)


def test_a_shelf_hides_the_legs():
    [seen] = look(pose("person", 10, 0), blocks=[[9, -2, 9.5, 2, 1.2]])
    shadow = 3 - (3 - 1.2) * 10 / 9.5
    assert seen[VISIBLE][3] == pytest.approx(CAMERA.project([10, 0, shadow])[1], abs=12)
    assert seen[WHOLE][3] == pytest.approx(CAMERA.project([10, 0, 0])[1], abs=5)
    assert seen[VISIBLE][1] == seen[WHOLE][1]


def test_a_level_hides_what_is_on_its_other_side():
    deck = Surface("deck", "", ((8, -5, 3), (20, -5, 3), (20, 5, 3), (8, 5, 3)))
    people = pose("person", 15, 1), pose("person", 15, -1, z=3), pose("person", 8.5, -3, z=3)
    high, low = (aimed_camera("a", (0, 0, z), (12, 0, 2), 80, (1920, 1080)) for z in (8, 1))
    assert look(*people, surfaces=[deck], camera=high)[:, UNHIDDEN] == pytest.approx([0, 1, 1])
    beneath, far, at_the_edge = look(*people, surfaces=[deck], camera=low)[:, UNHIDDEN]
    assert beneath == pytest.approx(1) and far == 0 and 0.7 < at_the_edge < 0.95
    fixtures = Fixtures(NOTHING, Ground([deck]))
    assert in_view([high], np.array([people]), fixtures, True).tolist() == [[False, True, True]]


def test_stairs_do_not_hide_the_feet_that_stand_on_them():
    stairs = Surface("stairs", "", ((8, -2, 0), (13, -2, 3), (13, 2, 3), (8, 2, 0)))
    [seen] = look(pose("person", 9, 0, z=0.6), surfaces=[stairs])
    assert seen[UNHIDDEN] == pytest.approx(1)


def test_the_nearer_body_hides_the_farther():
    near, far, behind_lorry, _ = look(
        pose("person", 10, 0), pose("person", 11, 0), pose("car", 30, 5), pose("truck", 25, 5, 1.57)
    )
    assert near[UNHIDDEN] == pytest.approx(1)
    assert 0.1 < far[UNHIDDEN] < 0.6
    assert behind_lorry[IN_FRAME] == pytest.approx(1) and behind_lorry[UNHIDDEN] == 0


def test_the_border_cuts_a_lorry_exactly():
    [seen] = look(pose("truck", 20, 15, np.pi / 2))
    assert seen[WHOLE][0] == pytest.approx(0, abs=1e-6)
    assert 0.3 < seen[IN_FRAME] < 0.8


def test_truth_leaves_out_what_no_camera_could_see():
    spots = {(10, 0): True, (-5, 0): False, (10, 20): False, (200, 0): False, (12, -6): False}
    poses = np.array([[pose("person", *spot) for spot in spots]], float)
    wall = np.array([[10, -8, 11, -3, 4.0]])
    assert in_view([CAMERA], poses, Fixtures(wall, Ground()), True)[0].tolist() == list(
        spots.values()
    )


def crate_frames(seconds=200, **detector):
    """Of a crate that barely moves."""
    legs = [{"through": [[10, 5.02]], "wait_s": 500}, {"through": [[10, 5]], "wait_s": 500}]
    scenario = {
        "floor": [20, 10],
        "cameras": [{"at": [4, 5, 3], "looks_at": [10, 5]}],
        "routes": [{"kinds": {"load": 1}, "speed": 1, "start": [10, 5], "legs": legs}],
    }
    return list(simulate(scenario, seconds=seconds, detector=PERFECT | detector).frames())


def test_misses_and_false_boxes_come_at_the_stated_rates():
    assert np.mean([len(f.boxes) for f in crate_frames(misses=0.2)]) == pytest.approx(0.8, abs=0.04)
    frames = crate_frames(false_boxes=0.5)
    assert np.mean([len(f.boxes) for f in frames]) == pytest.approx(1.5, abs=0.06)
    assert np.mean([s for f in frames for s in f.scores[1:]]) < 0.5 < frames[0].scores[0]


def test_edge_noise_has_the_stated_size_and_lingers():
    boxes = np.vstack([frame.boxes for frame in crate_frames(noise=0.02)])
    side = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).mean())
    assert boxes.std(axis=0) == pytest.approx(0.02 * (side + 25), rel=0.2)
    assert 0.3 < np.corrcoef(boxes[1:, 0], boxes[:-1, 0])[0, 1] < 0.6


def test_cars_and_trucks_are_sometimes_confused():
    sure, unsure = (
        [
            label
            for f in simulate("highway", seconds=4, detector={"confusion": share}).frames()
            for label in f.categories
        ]
        for share in (0, 0.1)
    )
    assert np.mean(np.array(sure) != unsure) == pytest.approx(0.1, abs=0.03)


def test_embeddings_tell_people_apart_but_not_perfectly():
    hall = simulate("corridor", seconds=30, detector=PERFECT, faults={"stagger": False})
    truths = {truth.time: truth for truth in hall.truth()}
    cameras = {camera.uid: camera for camera in hall.true_scene.cameras}
    who, vectors = [], []
    for frame in list(hall.frames())[::5]:
        truth = truths[frame.time]
        middles = cameras[frame.camera].project(truth.positions + np.array([0, 0, 0.85]))
        for box, vector in zip(frame.boxes, frame.embeddings, strict=True):
            apart = np.linalg.norm(middles - (box[:2] + box[2:]) / 2, axis=1)
            if (apart < 15).sum() == 1:
                who.append(truth.ids[np.nanargmin(apart)])
                vectors.append(vector)
    similarity, same = np.inner(vectors, vectors), np.equal.outer(who, who)
    assert 0.7 < similarity[same].mean() < 0.9
    assert 0.15 < similarity[~same].mean() < 0.45

"""The solver behind `calibrate auto`, on the simulator's people, who are not of its own shape."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace as changed

from floortrack.calibration.coverage import person_boxes
from floortrack.calibration.solvers.people import body
from floortrack.calibration.solvers.pose import angle_between
from floortrack.calibration.solvers.site.frame import Length
from floortrack.calibration.solvers.site.subject import guessed_camera
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import read_recording
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.classes import PERSON, SHAPES
from floortrack.tracker.engine.parameters import Parameters
from floortrack.tracker.frame import Frame
from floortrack.tracker.health import footage
from floortrack.tracker.health.auto import Newcomer, calibrate_site
from tests.calibration.rigs import FISHEYE, misplacement, places, room, walk, with_camera

HALL = {
    "floor": [14, 10],
    "cameras": [
        {"uid": "wide", "at": [0, 0, 3], "looks_at": [5, 4], "fov": 100, "k1": -0.25, "fps": 12},
        {"uid": "far", "at": [14, 0, 6], "looks_at": [8, 5], "fov": 55, "fps": 3, "clock_s": 1.7},
        {"uid": "low", "at": [14, 10, 2.4], "looks_at": [8, 5], "resolution": [640, 480]},
        {"uid": "late", "at": [0, 10, 4], "looks_at": [5, 6], "clock_s": -500.4},
    ],
    "crowds": [{"count": 6, "pause_s": 1}],
}
CORRIDOR = {
    "floor": [36, 4],
    "cameras": [{"at": [0.2, 2, 3.2], "looks_at": [4.6, 2], "k1": -0.1, "repeat": [[5, 7, 0]]}],
    "crowds": [{"count": 12, "doors": [[0.2, 2], [35.8, 2]], "stay_s": 4, "away_s": 2}],
}


@cache
def site(name, seed=0):
    """The true cameras by uid, and their frames."""
    simulation = simulate({"hall": HALL, "corridor": CORRIDOR}[name], seed, seconds=60, fps=5)
    return {c.uid: c for c in simulation.true_scene.cameras}, list(simulation.frames())


def unknown(cameras):
    return [Newcomer(guessed_camera(c.uid, c.resolution, c.fisheye)) for c in cameras]


def groups(solution):
    return sorted([camera.uid for camera in site.cameras] for site in solution.sites)


def statuses(solution):
    return [placing.status for placing in solution.placings]


def test_the_body_is_the_engines():
    foot, head, *widest = SHAPES["person"]
    assert pytest.approx(Parameters().taper * foot) == body.TAPER and foot == head
    assert tuple(widest) == body.WIDEST
    assert body.BODY.tolist() == [PERSON.size[2], PERSON.size[1] / 2]


def test_poses_lenses_and_clocks_of_unlike_cameras():
    true, frames = site("hall")
    told = []
    solution = calibrate_site(frames, unknown(true.values()), progress=lambda *a: told.append(a))
    assert statuses(solution) == ["good"] * 4
    (found,) = solution.sites
    factor, errors = misplacement(found.cameras, true)
    assert errors.max() < 0.3 and abs(factor - 1) < 2 * found.scale.sd < 0.15
    for camera in found.cameras:
        assert camera.matrix[0, 0] == pytest.approx(true[camera.uid].matrix[0, 0], rel=0.06)
        assert camera.clock_offset == pytest.approx(true[camera.uid].clock_offset, abs=0.05)
    assert found.cameras[0].distortion[0] == pytest.approx(-0.25, abs=0.05)
    assert not any(found.cameras[2].distortion)
    assert all(0 < placing.error_m < 0.2 for placing in solution.placings)
    shares = [done for _, done in told]
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 6


@pytest.mark.parametrize("cameras", [("far",), ("wide", "low")])
def test_one_length_sets_the_scale(cameras):
    true, frames = site("hall")
    length = Length(cameras, Length(cameras, 0).among(true))
    (found,) = calibrate_site(frames, unknown(list(true.values())[:3]), lengths=[length]).sites
    assert length.among({c.uid: c for c in found.cameras}) == pytest.approx(length.metres)
    assert misplacement(found.cameras, true)[0] == pytest.approx(1, abs=0.05)
    assert found.scale.lengths == (length,) and found.scale.sd < 0.05


def test_a_length_in_feet_is_refused():
    true, frames = site("hall")
    with pytest.raises(InputError, match=r"make the people 5\.\d m tall"):
        calibrate_site(frames, unknown([true["wide"]]), lengths=[Length(("wide",), 9.8)])


def test_a_chain_and_what_is_left_when_a_link_is_missing():
    true, frames = site("corridor")
    cameras = list(true.values())
    (whole,) = calibrate_site(frames, unknown(cameras)).sites
    assert len(whole.cameras) == 5 and misplacement(whole.cameras, true)[1].max() < 0.2
    # The same people pass both parts a few seconds apart, which must not pass for a clock.
    solution = calibrate_site(frames, unknown(cameras[:2] + cameras[4:]))
    assert groups(solution) == [["camera1", "camera2"], ["camera5"]]
    assert statuses(solution)[2] == "alone"
    assert solution.sites[1].cameras[0].position[2] == pytest.approx(3.2, rel=0.12)


def test_cameras_of_two_recordings_are_not_joined():
    (true, first), (_, second) = site("hall"), site("hall", seed=1)
    frames = [f for f in first if f.camera in ("wide", "far")]
    frames += [f for f in second if f.camera in ("low", "late")]
    assert groups(calibrate_site(frames, unknown(true.values()))) == [
        ["low", "late"],
        ["wide", "far"],
    ]


def test_a_ceiling_fisheye_and_a_camera_on_its_side():
    sideways = room().cameras[1]
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    scene = with_camera(
        with_camera(room(), 0, FISHEYE), 1, replace(sideways, rotation=sideways.rotation @ turn)
    )
    (found,) = calibrate_site(walk(scene, 0, 50), unknown(scene.cameras)).sites
    true = {camera.uid: camera for camera in scene.cameras}
    assert len(found.cameras) == 4 and misplacement(found.cameras, true)[1].max() < 0.25
    assert found.cameras[0].fisheye and found.cameras[0].matrix[0, 0] == pytest.approx(
        330, rel=0.06
    )


def test_a_camera_joins_a_scene_in_its_frame_although_another_has_moved():
    true, scene = room(), room()
    turned = true.cameras[0].rotation[[1, 0, 2]] * [[-1], [1], [1]]
    scene = with_camera(scene, 0, replace(true.cameras[0], rotation=turned))
    solution = calibrate_site(walk(true, 0, 40), unknown(true.cameras[3:]), scene)
    assert statuses(solution) == ["kept", "kept", "kept", "good"]
    found = solution.sites[0].cameras[-1]
    assert angle_between(found, true.cameras[3]) < 1
    assert found.position == pytest.approx(true.cameras[3].position, abs=0.15)


def standing(camera, time):
    noise = np.random.default_rng(int(time * 5)).normal(0, 2, (6, 4))
    return Frame(camera.uid, time, person_boxes(camera, places(0)) + noise)


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (lambda: walk(room(), 0, 4), "more people must walk where both|record a minute"),
        (lambda: [changed(f, boxes=f.boxes[:0]) for f in walk(room(), 0, 5)], "it saw nobody"),
        (lambda: [changed(f, categories="car") for f in walk(room(), 0, 20)], "it saw nobody"),
        (lambda: [standing(c, t / 5) for t in range(300) for c in room().cameras], "only stand"),
        (lambda: [changed(f, boxes=f.boxes * 3) for f in walk(room(), 0, 20)], "outside 1280x720"),
    ],
    ids=["short", "empty", "cars", "standing", "larger"],
)
def test_what_cannot_place_a_camera_is_refused_with_the_reason(frames, reason):
    solution = calibrate_site(frames(), unknown(room().cameras))
    assert solution.sites == []
    assert [p.detail for p in solution.placings if not re.search(reason, p.detail)] == []


def test_a_quiet_night_leaves_room_for_the_morning(monkeypatch):
    monkeypatch.setattr(footage, "MOST_FRAMES", 200)
    collector, camera = footage.Collector(room()), room().cameras[0]
    for frame in (
        *(standing(camera, 1e9 - 200 + t / 5) for t in range(1000)),
        *walk(room(), 0, 20),
    ):
        collector.add(frame)
    kept = collector.reels[camera.uid].footage()
    assert (
        len(kept.stamps) <= 200 and len(np.unique(kept.time[kept.walker & (kept.time > 1e9)])) > 90
    )


@pytest.mark.parametrize(("name", "worst"), [("cmc2-frcnn", 0.2), ("terrace-annotated", 0.2)])
def test_real_recordings(shared, name, worst):
    recording = read_recording(shared / "recordings" / name)
    solution = calibrate_site(recording.frames(), unknown(recording.scene.cameras))
    true = {camera.uid: camera for camera in recording.scene.cameras}
    assert statuses(solution) == ["good"] * 4
    assert misplacement(solution.sites[0].cameras, true)[1].max() < worst


def test_a_scale_that_rests_on_two_short_people_is_not_called_good(shared):
    recording = read_recording(shared / "recordings/retail-1fps")
    solution = calibrate_site(recording.frames(), unknown(recording.scene.cameras))
    (found,), true = solution.sites, {camera.uid: camera for camera in recording.scene.cameras}
    assert statuses(solution) == ["rough"] * 2 and "--distance" in solution.placings[0].detail
    assert abs(np.log(misplacement(found.cameras, true)[0])) < 2 * found.scale.sd


def test_a_camera_that_sees_mostly_stairs_is_not_placed_on_them(shared):
    recording = read_recording(shared / "recordings/wildtrack-detector")
    frames, camera = list(recording.frames()), recording.scene.cameras[4]
    early = [frame for frame in frames if frame.time < frames[0].time + 50]
    solution = calibrate_site(early, [Newcomer(camera, lens_known=True)], recording.scene)
    found = [c for site in solution.sites for c in site.cameras if c.uid == camera.uid]
    assert all(np.linalg.norm(each.position - camera.position) < 0.4 for each in found)

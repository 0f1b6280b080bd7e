from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from floortrack.cli.simulate import app
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import read_recording
from floortrack.evaluation.simulator.load import load_recording
from floortrack.evaluation.simulator.poses import START
from floortrack.evaluation.simulator.scenario import shipped
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.io.wire.camera_messages import encode_frame

MOUNT = {"at": [0, 0, 4], "looks_at": [6, 4]}
ROOM = {"floor": [12, 8], "seconds": 12, "cameras": [MOUNT], "crowds": [{"count": 3}]}


def messages(recording):
    return [encode_frame(frame, embeddings=True) for frame in recording.frames()]


def run(*arguments):
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_scenario_plays(name):
    simulation = simulate(name, seconds=0.5)
    frames = list(simulation.frames())
    assert {frame.camera for frame in frames} == {c.uid for c in simulation.scene.cameras}
    boxes = np.vstack([frame.boxes for frame in frames])
    assert len(boxes) > 20 and (boxes[:, 2:] > boxes[:, :2]).all()
    assert (boxes >= 0).all() and (boxes <= [1920, 1080, 1920, 1080]).all()
    assert all(0 < len(set(truth.ids)) == len(truth.positions) for truth in simulation.truth())


def test_the_warehouse_has_a_hundred_cameras():
    assert len(simulate("warehouse").scene.cameras) == 100


def test_a_seed_gives_the_same_recording_at_every_pass_and_length():
    recording = simulate("corridor", 5, seconds=10).recording
    first = messages(recording)
    assert messages(recording) == first
    assert messages(simulate("corridor", 5, seconds=12))[: len(first)] == first
    assert messages(simulate("corridor", 6, seconds=10)) != first


def test_a_month_long_recording_starts_at_once():
    assert next(simulate(ROOM, seconds=30 * 86_400).frames()).time < START + 0.1


def test_cameras_keep_their_own_rates_and_clocks():
    mounts = [MOUNT | {"fps": 4, "clock_s": -7}, MOUNT | {"clock_s": 0.25}, MOUNT | {"fps": 0.1}]
    simulation = simulate(ROOM, cameras=mounts, seconds=20, faults={"stagger": False})
    frames = list(simulation.frames())
    times = [frame.time for frame in frames]
    assert times == sorted(times) and (times[0], times[-1]) == (START - 7, START + 20.15)
    assert Counter(f.camera for f in frames) == {"camera1": 80, "camera2": 200, "camera3": 2}
    assert [camera.clock_offset for camera in simulation.true_scene.cameras] == [-7, 0.25, 0]
    assert not any(camera.clock_offset for camera in simulation.scene.cameras)


def test_truth_is_given_as_the_last_shutter_fires():
    shop = simulate("shop", seconds=2)
    times = [frame.time for frame in shop.frames()]
    assert len(set(times[:5])) > 3
    assert [truth.time for truth in shop.truth()] == times[4::5]


def test_calibration_error_is_in_the_scene_and_not_in_the_boxes():
    faults = {"rotation_deg": 2, "position_m": 0.1}
    site = simulate("warehouse", faults=faults)
    pairs = list(zip(site.scene.cameras, site.true_scene.cameras, strict=True))
    turns = Rotation.from_matrix([told.rotation @ true.rotation.T for told, true in pairs])
    assert turns.as_rotvec(degrees=True).std() == pytest.approx(2, rel=0.15)
    assert np.std([a.position - b.position for a, b in pairs]) == pytest.approx(0.1, rel=0.15)
    assert messages(simulate(ROOM, faults=faults)) == messages(simulate(ROOM))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flor": [1, 1]}, "flor is not a known key"),
        ({"cameras": [MOUNT | {"at": [0, 0, -1]}]}, r"cameras\[0\].at\[2\] is -1"),
        ({"cameras": [MOUNT | {"uid": "a"}] * 2}, "two cameras are called 'a'"),
        ({"cameras": [MOUNT | {"repeat": [[999, 1, 0], [999, 0, 1]]}]}, "more than 2000"),
        ({"crowds": []}, "nothing moves"),
        ({"crowds": [{"count": 1, "doors": [[13, 1]]}]}, r"\[13.0, 1.0\] is off the floor"),
        ({"obstacles": [{"at": [0, 0], "size": [12, 8, 1]}]}, "against an obstacle"),
        (
            {
                "routes": [
                    {
                        "kinds": {"car": 1},
                        "speed": 1,
                        "start": [0, 0],
                        "legs": [{"through": [[5, 5]]}],
                    }
                ]
            },
            "must end where it starts",
        ),
    ],
)
def test_a_bad_scenario_is_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        next(simulate(ROOM | change).frames())


def test_the_command_writes_a_recording_with_a_floor_plan(tmp_path):
    run("shop", "-o", tmp_path, "--seed", 2, "--seconds", 1, "--set", "detector.misses=0.5")
    recording = read_recording(tmp_path)
    expected = simulate("shop", 2, seconds=1, detector={"misses": 0.5})
    assert messages(recording) == messages(expected)
    assert next(recording.truth()).sizes == pytest.approx(next(expected.truth()).sizes)
    assert recording.scene.map_image.is_file() and recording.scene.map_scale == 100
    assert (len(recording.scene.regions), len(recording.scene.tripwires)) == (4, 1)


def test_the_command_replaces_only_a_simulated_recording(tmp_path):
    run("load", "-o", tmp_path / "a", "--seconds", 0.1)
    run("hoist", "-o", tmp_path / "a", "--seconds", 0.1)
    (tmp_path / "scene.json").write_text("a day's calibration")
    with pytest.raises(InputError, match=r"scene\.json"):
        run("hoist", "-o", tmp_path)
    assert (tmp_path / "scene.json").read_text() == "a day's calibration"


def test_an_unknown_name_lists_the_known(tmp_path):
    with pytest.raises(InputError, match="one of: atrium, concourse, corridor"):
        run("shopp", "-o", tmp_path)


@pytest.mark.parametrize("people", [1, 50, 1000])
def test_each_hall_of_the_load_is_seen_whole_by_four_cameras(people):
    load = load_recording(people=people, halls=2, fps=10, seconds=0.2, stagger=True)
    frames, truths = list(load.frames()), list(load.truth())
    times = [frame.time for frame in frames]
    assert len(frames) == 16 and times == sorted(times) and len(set(times)) > 8
    assert [truth.time for truth in truths] == times[7::8]
    assert all(f.boxes.shape == (people, 4) and (f.boxes > 0).all() for f in frames)
    views = [camera.sees(truths[0].positions) for camera in load.scene.cameras]
    assert np.array(views)[:4, :people].all() and np.array(views)[4:, people:].all()
    assert not np.array(views)[:4, people:].any() and not np.array(views)[4:, :people].any()


def test_the_manuals_example_plays():
    manual = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text(encoding="utf-8")
    example = yaml.safe_load(manual.split("```yaml")[1].split("```")[0])
    assert len({key for truth in simulate(example).truth() for key in truth.ids}) > 8

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from floortrack.calibration.coverage import floor_coverage
from floortrack.calibration.scene.files import load_scene, save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.pose import angle_between
from floortrack.common.errors import InputError
from floortrack.evaluation.metrics import score
from floortrack.evaluation.recording import read_recording
from floortrack.evaluation.run import track
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.check import check
from floortrack.tracker.health.refine import refine
from floortrack.tracker.health.watch import CameraWatch
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from tests.calibration.rigs import (
    FISHEYE,
    aimed,
    calibrate,
    knocked,
    places,
    room,
    streamed,
    walk,
    with_camera,
)


@pytest.fixture(scope="module")
def frames():
    return walk(room(), 0, 30)


def faulty(verdicts):
    return [verdict.camera for verdict in verdicts if verdict.status != "ok"]


def mend(scene, frames, everything=False):
    """The verdicts, and the refined scene."""
    findings = check(scene, lambda: frames)
    return findings.verdicts, refine(findings, everything).scene


def position_error(scene, frames):
    """The mean distance from each walker to the nearest track."""
    steps = [step.tracks for step in Pipeline(scene).run(frames)][10:]
    gaps = (places(t.time - 1e9)[:, None] - t.positions[:, :2] for t in steps)
    return np.mean([np.linalg.norm(gap, axis=2).min(axis=1) for gap in gaps])


@pytest.mark.parametrize(
    "knock",
    [{"degrees": turn} for turn in ((2, 0, 0), (0, -2, 0), (0, 0, 2), (5, 14, 0))]
    + [{"metres": shift} for shift in 0.3 * np.eye(3)],
)
@pytest.mark.parametrize("everything", [False, True])
def test_a_knocked_camera_is_named_and_mended_and_no_other_moves(frames, knock, everything):
    scene = knocked(room(), 1, **knock)
    verdicts, refined = mend(scene, frames, everything)
    assert faulty(verdicts) == ["cam1"]
    assert angle_between(refined.cameras[1], room().cameras[1]) < 0.2
    assert refined.cameras[1].position == pytest.approx(room().cameras[1].position, abs=0.04)
    assert all((refined.cameras[i].position == scene.cameras[i].position).all() for i in (0, 2, 3))


@pytest.mark.parametrize(
    ("cameras", "degrees"), [(4, (-20, 170, 30)), (4, (0, 0, 90)), (2, (0, 100, 0))]
)
def test_a_camera_knocked_by_any_angle_is_placed_again(frames, cameras, degrees):
    true = replace(room(), cameras=room().cameras[:cameras])
    frames = [frame for frame in frames if int(frame.camera[-1]) < cameras]
    verdicts, refined = mend(knocked(true, 1, degrees=degrees), frames)
    assert faulty(verdicts) == ["cam1"] and verdicts[1].turn_deg > 85
    assert angle_between(refined.cameras[1], true.cameras[1]) < 0.5
    assert refined.cameras[1].position == pytest.approx(true.cameras[1].position, abs=0.12)
    assert refined.cameras[0] is true.cameras[0]


def aim_spread(scene):
    """The most degrees by which a camera's error of aim differs from the average one."""
    pairs = zip(scene.cameras, room().cameras, strict=True)
    errors = Rotation.from_matrix([camera.rotation @ true.rotation.T for camera, true in pairs])
    return np.degrees((errors * errors.mean().inv()).magnitude().max())


def test_every_camera_off_and_one_clock_too():
    frames = walk(with_camera(room(), 2, replace(room().cameras[2], clock_offset=0.6)), 0, 30, 10)
    scene, directions = room(), np.random.default_rng(3).normal(size=(4, 2, 3))
    for index, (turn, shift) in enumerate(
        directions / np.linalg.norm(directions, axis=2)[..., None]
    ):
        scene = knocked(scene, index, turn, 0.1 * shift)
    _, refined = mend(scene, frames)
    assert [c.clock_offset for c in refined.cameras] == pytest.approx([0, 0, 0.6, 0], abs=0.05)
    # An error that all cameras share cannot be seen, so only their differences must go.
    assert aim_spread(refined) < 0.15 < 0.5 < aim_spread(scene)
    assert position_error(refined, frames) < position_error(scene, frames)
    before, after = (np.array([c.position for c in s.cameras]) for s in (scene, refined))
    assert after.mean(axis=0) == pytest.approx(before.mean(axis=0), abs=0.03)
    assert after.std(axis=0)[:2] == pytest.approx(before.std(axis=0)[:2], rel=0.015)


@pytest.mark.parametrize(("stated", "offset"), [(0, -0.8), (0, 0.6), (1, 3), (0, -1e9)])
def test_the_pipelines_clock_offset_is_written_and_not_blamed_on_the_pose(tmp_path, stated, offset):
    true, scene = (
        with_camera(room(), 2, replace(room().cameras[2], clock_offset=seconds))
        for seconds in (offset, stated)
    )
    verdicts, refined = mend(scene, walk(true, 0, 30))
    assert [verdict.status for verdict in verdicts] == ["ok", "ok", "clock", "ok"]
    save_scenes([refined], tmp_path / "scene.json")
    camera = load_scene(tmp_path / "scene.json").cameras[2]
    assert verdicts[2].clock_s == camera.clock_offset == pytest.approx(offset, abs=0.05)
    assert (camera.position == room().cameras[2].position).all()


def test_a_sound_scene_is_left_alone(frames):
    scene = room()
    assert mend(scene, frames, everything=True)[1].cameras == scene.cameras


def test_masked_boxes_are_not_surveyed(frames):
    half = ((0, 0), (640, 0), (640, 720), (0, 720))
    scene = with_camera(room(), 0, replace(room().cameras[0], ignore=(half,)))
    scene = replace(scene, ignore=(((0, 5), (10, 5), (10, 8), (0, 8)),))
    plain, masked = (check(s, lambda: frames).sightings for s in (room(), scene))
    for sightings, expected in ((plain, True), (masked, False)):
        left, _, right, bottom = sightings.boxes[sightings.camera == 0].T
        feet = scene.cameras[0].floor_points(np.column_stack([(left + right) / 2, bottom]))
        assert (any((left + right) / 2 < 640), any(feet[:, 1] > 5)) == (expected, expected)


@pytest.mark.parametrize(("cameras", "wrong"), [(4, 1), (4, 4), (1, 1)])
def test_check_names_another_stream_size_and_the_key_mends_it(tmp_path, frames, cameras, wrong):
    scene, boxes, same = (tmp_path / name for name in ("scene.json", "boxes.jsonl", "new.json"))
    uids = [camera.uid for camera in room().cameras[:cameras]]
    save_scenes([replace(room(), cameras=room().cameras[:cameras])], scene)
    sent = streamed([f for f in frames if f.camera in uids], (1920, 1080), uids[:wrong])
    boxes.write_bytes(b"\n".join(map(encode_frame, sent)))
    text = calibrate("check", scene, boxes, "-o", tmp_path, status=1)
    assert text.count('"stream_resolution": [1920, 1080]') == wrong
    assert "moved" not in text and "refine" not in text
    assert "Left the scene alone" in calibrate("refine", scene, boxes, "--all", "-o", same)
    (document,) = json.loads(same.read_text())
    assert [document] == json.loads(scene.read_text())
    for entry in document["cameras"][:wrong]:
        entry["stream_resolution"] = [1920, 1080]
    scene.write_text(json.dumps(document))
    calibrate("check", scene, boxes, "-o", tmp_path)
    assert position_error(load_scene(scene), sent) < 0.2


def test_what_the_people_cannot_tell_is_not_guessed(frames):
    pair = replace(room(), cameras=(*room().cameras[::2], aimed("far", (50, 0, 4), (55, 4, 0))))
    frames = [frame for frame in frames if frame.camera in ("cam0", "cam2")]
    verdicts, refined = mend(knocked(pair, 0, degrees=(0, 3, 0)), frames, everything=True)
    assert verdicts[0].status == "moved"
    assert verdicts[2].status == "unknown"
    assert (refined.cameras[2].position == pair.cameras[2].position).all()
    with pytest.raises(InputError, match="no people"):
        check(pair, lambda: [Frame(f.camera, f.time, f.boxes, categories="car") for f in frames])


def test_a_ceiling_fisheye_tracks_alone_and_agrees_with_other_cameras():
    alone, mixed = Scene("s", "s", (FISHEYE,)), with_camera(room(), 0, FISHEYE)
    assert position_error(alone, walk(alone, 0, 10)) < 0.2
    assert faulty(check(mixed, lambda: walk(mixed, 0, 20)).verdicts) == []


def test_the_watch_flags_a_knock_within_30_s_and_clears_when_it_is_put_back(frames):
    watch, changes = CameraWatch(room()), []
    later = walk(knocked(room(), 3, degrees=(0, 2, 0)), 30, 60) + walk(room(), 60, 90)
    for step in Pipeline(room()).run(frames + later):
        health = watch.update(step.frames, step.tracks)
        changes += [(int(step.tracks.time - 1e9) // 30, h.camera, h.status) for h in health]
    settled = [(0, camera.uid, "ok") for camera in room().cameras]
    assert changes == [*settled, (1, "cam3", "moved"), (2, "cam3", "ok")]
    watch.set_scene(replace(room(), name="Renamed"))
    assert watch.health()["cam0"].residual_m < 0.05
    watch.set_scene(knocked(room(), 3, degrees=(0, 2, 0)))
    assert watch.health()["cam3"].status == "unknown"


def test_coverage_counts_views_and_a_second_view_lowers_the_error():
    scene = replace(room(), cameras=room().cameras[:2], area=((0, -10), (10, -10), (10, 8), (0, 8)))
    coverage = floor_coverage(scene)
    assert coverage.floor.sum() * coverage.cell_area == pytest.approx(180, rel=0.02)
    assert coverage.views[0, :70].max() == 0  # behind both cameras
    errors = [np.median(coverage.errors[coverage.views == count]) for count in (1, 2)]
    assert 0.02 < errors[1] < errors[0] / 2


def test_the_commands(tmp_path, frames):
    scene, boxes, mended = (tmp_path / name for name in ("scene.json", "boxes.jsonl", "new.json"))
    save_scenes([knocked(room(), 2, degrees=(2, 0, 0))], scene)
    boxes.write_bytes(b"\n".join(map(encode_frame, frames)))
    Image.new("RGB", (640, 360)).save(picture := tmp_path / "cam0.png")
    text = calibrate("check", scene, boxes, "-o", tmp_path, "--image", picture, status=1)
    assert "Needs attention: cam2. `floortrack calibrate refine` can mend cam2." in text
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["cameras"][2]["turn_deg"] == pytest.approx(2, abs=0.3)
    grid = np.asarray(Image.open(tmp_path / "grid-cam0.png"))[..., 0]
    on_line, between = room().cameras[0].project([[4, 2.5, 0], [4.5, 2.5, 0]]).round().astype(int)
    assert (
        grid[on_line[1] - 1 : on_line[1] + 2, on_line[0]].max() > 100 > grid[between[1], between[0]]
    )
    assert (tmp_path / "plan.png").stat().st_size > 10_000

    for path in (scene, boxes):
        with pytest.raises(InputError, match="--overwrite"):
            calibrate("refine", scene, boxes, "-o", path)
    assert "1 of 4 cameras changed" in calibrate("refine", scene, boxes, "-o", mended)
    assert angle_between(load_scene(mended).cameras[2], room().cameras[2]) < 0.2


def test_tables_are_read_with_the_options_of_track(tmp_path, frames):
    scene, tables = tmp_path / "scene.json", []
    save_scenes([knocked(room(), 2, degrees=(2, 0, 0))], scene)
    for camera in room().cameras:
        own = (frame for frame in frames if frame.camera == camera.uid)
        rows = [(7, *box / 2, 1000 * frame.time) for frame in own for box in frame.boxes]
        tables.append(tmp_path / f"{camera.uid}.csv")
        np.savetxt(tables[-1], rows, ["%d", *["%.1f"] * 4, "%.0f"], ",")
    options = "--columns", "class,left,top,right,bottom,time", "--classes", "7=person"
    options += "--time-unit", "ms", "--resolution", "640x360"
    assert "attention: cam2." in calibrate(
        "check", scene, *tables, *options, "-o", tmp_path, status=1
    )
    assert "1 of 4" in calibrate("refine", scene, *tables, *options, "-o", tmp_path / "new.json")


@pytest.mark.parametrize(
    ("name", "index", "knock"),
    [
        ("wildtrack-detector", 5, {"degrees": (2, 0, 0)}),
        ("cmc2-fairmot", 3, {"degrees": (0, 2, 0)}),
    ],
)
def test_real_recordings(shared, name, index, knock):
    recording = read_recording(shared / "recordings" / name)
    frames, scene = list(recording.frames()), recording.scene
    watch = CameraWatch(scene)
    changes = [h for s in Pipeline(scene).run(frames) for h in watch.update(s.frames, s.tracks)]
    assert faulty(changes) == faulty(check(scene, lambda: frames).verdicts) == []
    verdicts, refined = mend(knocked(scene, index, **knock), frames)
    assert faulty(verdicts) == [scene.cameras[index].uid]
    runs = (replace(recording, scene=s, frames=lambda: iter(frames)) for s in (scene, refined))
    untouched, mended = (score(run, track(run))["HOTA"] for run in runs)
    assert mended > untouched - 1.5


@pytest.mark.parametrize("name", ["cmc1-frcnn", "cmc2-frcnn", "frida2-annotated", "terrace-detr"])
def test_poses_are_not_fitted_to_a_real_detectors_biases(shared, name):
    recording = read_recording(shared / "recordings" / name)
    _, refined = mend(recording.scene, list(recording.frames()), everything=True)
    for old, new in zip(recording.scene.cameras, refined.cameras, strict=True):
        assert (new.position == old.position).all()


@pytest.mark.parametrize("count", [2, 3])
def test_among_few_cameras_a_modest_gain_does_not_move_the_first(shared, count):
    recording = read_recording(shared / "recordings/pets-5cam")
    scene = replace(recording.scene, cameras=recording.scene.cameras[:count])
    uids = [camera.uid for camera in scene.cameras]
    frames = [frame for frame in recording.frames() if frame.camera in uids]
    assert (mend(scene, frames, True)[1].cameras[0].position == scene.cameras[0].position).all()


def test_check_spares_a_plan_that_is_not_its_own(tmp_path):
    save_scenes([room()], scene := tmp_path / "scene.json")
    (tmp_path / "plan.png").write_text("the architect's")
    with pytest.raises(InputError, match=r"plan\.png exists"):
        calibrate("check", scene, "-o", tmp_path)
    for _ in range(2):
        calibrate("check", scene, "-o", tmp_path / "check")


def test_check_does_not_recommend_a_refinement_that_would_not_help(shared, tmp_path):
    files = (shared / "recordings/frida2-annotated" / n for n in ("scene.json", "detections.jsonl"))
    text = calibrate("check", *files, "-o", tmp_path, status=1)
    assert "no clearly better pose for cam3" in text and "refine" not in text

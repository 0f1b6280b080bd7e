"""Which cause a camera is given, in the summary of `track` and by the service's review."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from typer.testing import CliRunner

from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.cli.track import app
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import read_recording
from floortrack.tracker.health.check import check
from floortrack.tracker.health.review import Review
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from tests.calibration.rigs import aimed, knocked, room, streamed, walk, with_camera

START = 1e9
SOUND = walk(room(), 0, 60)


@pytest.fixture
def track(tmp_path):
    def summary(frames, scene=None):
        save_scenes([scene or room()], files[0])
        files[1].write_bytes(b"\n".join(map(encode_frame, frames)))
        arguments = [*map(str, files), "-o", str(tmp_path / "out.jsonl")]
        lines = CliRunner().invoke(app, arguments, catch_exceptions=False).stderr.splitlines()
        return [line for line in lines if line.startswith(("Made", "Camera", "In "))]

    files = tmp_path / "scene.json", tmp_path / "in.jsonl"
    return summary


def scored(frames, score, uids=None):
    return [
        changed(f, scores=np.full(len(f.boxes), score)) if not uids or f.camera in uids else f
        for f in frames
    ]


def for_a_while(faulty):
    """cam2's frames are the faulty ones from 10 to 35 s."""
    pairs = zip(SOUND, faulty, strict=True)
    return [b if a.camera == "cam2" and 10 <= a.time - START < 35 else a for a, b in pairs]


PASSING = {
    "frozen": for_a_while([changed(frame, boxes=SOUND[202].boxes) for frame in SOUND]),
    "moved": for_a_while(walk(knocked(room(), 2, degrees=(0, 12, 0)), 0, 60)),
    "resolution": for_a_while(streamed(SOUND, (1920, 1080), ["cam2"])),
}


@pytest.mark.parametrize("cause", PASSING)
def test_a_fault_that_is_over_keeps_its_cause(track, cause):
    _, remark = track(PASSING[cause])
    assert remark.startswith("Camera cam2 was set aside") and cause in remark


@pytest.mark.parametrize("cause", PASSING)
def test_no_other_cause_is_named_while_a_fault_comes_and_goes(cause):
    review, kinds = Review(room()), set()
    for number, step in enumerate(Pipeline(room()).run(PASSING[cause])):
        review.add(step)
        if number % 10 == 0 and "cam2" in step.tracks.set_aside:
            kinds.add(review.finding("cam2", disagrees=True).kind)
    assert kinds - {"disagrees"} == {cause}


def with_clock(ahead):
    """In order of their stamps, so that only the boxes show it."""
    scene = with_camera(room(), 2, replace(room().cameras[2], clock_offset=ahead))
    return sorted(walk(scene, 0, 60), key=lambda frame: frame.time)


@pytest.mark.parametrize("ahead", [-14, 20])
def test_a_clock_that_is_too_far_off_for_the_pipeline(track, ahead):
    assert "cam2" in (remark := track(with_clock(ahead))[-1]) and "clock_offset" in remark
    findings = check(room(), lambda: with_clock(ahead))
    assert [verdict.status for verdict in findings.verdicts] == ["ok", "ok", "clock", "ok"]
    assert findings.scene.cameras[2].clock_offset == pytest.approx(ahead, abs=0.2)


def test_a_knock_is_not_blamed_on_a_clock_that_has_been_corrected(track):
    frames = [changed(f, time=f.time + 3600 * (f.camera == "cam2")) for f in PASSING["moved"]]
    assert "moved" in track(frames)[-1]


def test_low_scores_hide_no_fault(track):
    assert "640x360" in track(scored(streamed(SOUND[:600], (640, 360), ["cam1"]), 0.25))[-1]
    turned = knocked(room(), 1, degrees=(2, 0, 0))
    verdicts = check(turned, lambda: scored(SOUND[:600], 0.25)).verdicts
    assert [verdict.status for verdict in verdicts] == ["ok", "moved", "ok", "ok"]


def test_the_last_of_many_cameras_is_examined_too(track):
    more = [aimed(f"side{n}", at) for n, at in enumerate([(5, -2, 4), (12, 4, 4), (5, 12, 9)])]
    scene = replace(room(), cameras=(*room().cameras, *more))
    _, remark = track(streamed(walk(scene, 0, 20), (320, 240), ["side2"]), scene)
    assert remark.startswith("Camera side2") and "[320, 240]" in remark


@pytest.mark.parametrize("name", ["wildtrack-detector", "cmc2-frcnn", "terrace-detr", "pets-5cam"])
def test_sound_real_cameras_are_given_no_cause(track, shared, name):
    recording = read_recording(shared / "recordings" / name)
    (totals,) = track(recording.frames(), recording.scene)
    assert totals.startswith("Made")


def test_a_stream_of_another_shape_in_a_crowd(track, shared):
    recording = read_recording(shared / "recordings/wildtrack-detector")
    scale = np.tile([640 / 1920, 480 / 1080], 2)
    frames = [
        changed(f, boxes=f.boxes * scale) if f.camera == "IDIAP3" else f
        for f in list(recording.frames())[:420]
    ]
    assert "[640, 480]" in "".join(track(frames, recording.scene))


@pytest.mark.parametrize("wrong", [["cam1"], ["cam0", "cam1", "cam2", "cam3"]])
def test_corners_that_are_given_as_width_and_height(track, wrong):
    frames = [
        changed(f, boxes=f.boxes + np.pad(f.boxes[:, :2], ((0, 0), (2, 0))) * (f.camera in wrong))
        for f in SOUND[:400]
    ]
    cause = "right and bottom as their width and height"
    assert [line[7:11] for line in track(frames) if cause in line] == wrong
    assert [v.camera for v in check(room(), lambda: frames).verdicts if cause in v.detail] == wrong


def test_an_input_that_is_refused_for_its_size_is_told_the_size(track):
    lone = Scene("s", "s", (aimed(at=(1.5, 1, 3)),))
    with pytest.raises(InputError, match=r"outside its 1280x720 image.*\[3840, 2160\]"):
        track(streamed(walk(lone, 0, 120), (3840, 2160), ["a"]), lone)


def test_a_camera_whose_boxes_are_refused_is_named_and_they_are_counted(track):
    totals, remark = track(scored(SOUND[:100], 90.0, ["cam1"]))
    assert f"of {sum(len(frame.boxes) for frame in SOUND[:100])} boxes" in totals
    assert remark.startswith("Camera cam1 gave no box") and "per cent" in remark


def test_why_plenty_of_boxes_made_no_track(track):
    with pytest.raises(InputError, match=r"scores reach only 0\.01"):
        track(scored(SOUND[:200], 0.01))
    fractions = [changed(f, boxes=f.boxes / [1280, 720, 1280, 720]) for f in SOUND[:200]]
    with pytest.raises(InputError, match="fractions of the image"):
        track(fractions)

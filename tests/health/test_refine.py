"""What `refine` must leave alone, and which part of a recording it goes by."""

from dataclasses import replace

import pytest

from floortrack.calibration.solvers.pose import angle_between
from floortrack.evaluation.recording import read_recording
from floortrack.tracker.health.check import check
from floortrack.tracker.health.refine import refine
from tests.calibration.rigs import knocked, room, walk, with_camera

TURNED = knocked(room(), 2, degrees=(0, 12, 0))


@pytest.mark.parametrize(("first", "last"), [(room(), TURNED), (TURNED, room())])
def test_a_camera_is_given_the_pose_that_it_has_at_the_end(first, last):
    frames = walk(first, 0, 60) + walk(last, 60, 90)
    for found, true in zip(
        refine(check(room(), lambda: frames)).scene.cameras, last.cameras, strict=True
    ):
        assert angle_between(found, true) < 0.5


def test_a_clock_offset_that_the_boxes_do_not_bear_out_is_not_written():
    scene, frames = room(), walk(room(), 0, 20)
    findings = check(scene, lambda: frames)
    misled = with_camera(scene, 2, replace(scene.cameras[2], clock_offset=0.4))
    seen = findings.sightings
    seen = replace(seen, lag=seen.lag - 0.4 * (seen.camera == 2))
    assert refine(replace(findings, scene=misled, sightings=seen)).scene.cameras == scene.cameras


@pytest.mark.parametrize(("name", "degrees"), [("cmc2-frcnn", 3), ("pets-5cam", 12)])
def test_of_three_real_cameras_the_sound_two_stay(shared, name, degrees):
    recording = read_recording(shared / "recordings" / name)
    scene = replace(recording.scene, cameras=recording.scene.cameras[:3])
    scene = knocked(scene, 2, degrees=(0.4 * degrees, 0.9 * degrees, 0))
    uids = [camera.uid for camera in scene.cameras]
    frames = [frame for frame in recording.frames() if frame.camera in uids]
    findings = check(scene, lambda: frames)
    for everything in (False, True):
        assert refine(findings, everything).scene.cameras[:2] == scene.cameras[:2]

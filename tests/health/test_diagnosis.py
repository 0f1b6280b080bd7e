import re
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.recording import read_recording
from floortrack.tracker.health.check import check
from floortrack.tracker.health.diagnosis import Diagnosis
from floortrack.tracker.pipeline import Pipeline
from tests.calibration.rigs import aimed, knocked, room, streamed, walk

FRAMES = walk(room(), 0, 30)
UIDS = [camera.uid for camera in room().cameras]


def causes(scene, frames):
    """Each camera's likely size, "frozen" or None, at the end."""
    diagnosis = Diagnosis(scene)
    for step in Pipeline(scene).run(frames):
        diagnosis.add(step)
    found = [diagnosis.cause(camera.uid) for camera in scene.cameras]
    return [cause and (size_in(cause.detail) or cause.kind) for cause in found]


def size_in(detail):
    size = re.search(r"\[(\d+), (\d+)\]", detail)
    return size and tuple(map(int, size.groups()))


@pytest.mark.parametrize("size", [(640, 360), (960, 540), (1920, 1080), (3840, 2160), (704, 576)])
@pytest.mark.parametrize("wrong", [UIDS[1:2], UIDS[:2], UIDS])
def test_another_stream_size_is_named_on_one_camera_or_on_all(size, wrong):
    expected = [size if uid in wrong else None for uid in UIDS]
    assert causes(room(), streamed(FRAMES, size, wrong)) == expected


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080), (3840, 2160)])
@pytest.mark.parametrize("category", ["person", "car"])
def test_a_lone_camera_whose_boxes_reach_its_border(size, category):
    scene = Scene("s", "s", (aimed(at=(1.5, 1, 3)),))
    frames = [changed(frame, categories=category) for frame in walk(scene, 0, 60)]
    assert causes(scene, frames) == [None]
    assert causes(scene, streamed(frames, size, ["a"])) == [size]


def test_a_lone_camera_whose_people_keep_to_the_middle():
    scene = Scene("s", "s", (aimed(at=(-3, -3, 7)),))
    assert causes(scene, walk(scene, 0, 30)) == [None]
    assert causes(scene, streamed(walk(scene, 0, 30), (640, 360), ["a"])) == [(640, 360)]


def test_a_change_of_size_is_followed_both_ways_within_ten_seconds():
    later = walk(room(), 30, 40)
    assert causes(room(), FRAMES + streamed(later, (640, 360), ["cam0"]))[0] == (640, 360)
    assert causes(room(), streamed(FRAMES, (1920, 1080), ["cam0"]) + later)[0] is None


@pytest.mark.parametrize("degrees", [(0, 0, 0), (5, 0, 0), (-8, 8, 0), (8, -8, 0), (0, 20, 0)])
def test_a_knock_is_neither(degrees):
    frames = walk(knocked(room(), 1, degrees=degrees), 0, 30)
    assert causes(room(), frames) == [None] * 4


def frozen(uids):
    random, picture = np.random.default_rng(0), {f.camera: f.boxes for f in FRAMES[:300]}

    def detected(boxes):
        return (boxes + random.normal(0, 3, boxes.shape))[random.random(len(boxes)) > 0.05]

    return FRAMES[:300] + [
        changed(frame, boxes=detected(picture[frame.camera])) if frame.camera in uids else frame
        for frame in FRAMES[300:]
    ]


def test_a_picture_is_frozen_only_if_others_see_movement():
    assert causes(room(), frozen(["cam2"])) == [None, None, "frozen", None]
    assert causes(room(), frozen(UIDS)) == [None] * 4


def test_a_pause_in_another_rooms_stream_is_no_frozen_picture():
    other = [frame.boxes for frame in walk(room(), 100, 130) if frame.camera == "cam2"]
    own = [k for k, frame in enumerate(FRAMES) if frame.camera == "cam2"]
    pause, frames = sum(FRAMES[k].time < FRAMES[-1].time - 2 for k in own), list(FRAMES)
    for n, k in enumerate(own):
        boxes = other[min(n, pause)]
        frames[k] = changed(frames[k], boxes=boxes, scores=None, categories="person")
    *_, last = Pipeline(room()).run(frames)
    assert last.tracks.frozen == ("cam2",)
    assert causes(room(), frames) == [None] * 4


def test_check_names_a_picture_that_was_frozen_all_along():
    verdicts = check(room(), lambda: frozen(["cam2"])[300:]).verdicts
    assert [verdict.status for verdict in verdicts] == ["ok", "ok", "frozen", "ok"]


def test_cameras_with_nothing_to_go_on():
    scene = replace(room(), cameras=(*room().cameras, aimed("silent")))
    assert causes(scene, []) == causes(scene, FRAMES[:8]) == causes(scene, FRAMES) == [None] * 5


@pytest.mark.parametrize("name", ["cmc2-frcnn", "pets-1cam", "mot17-09", "wildtrack-detector"])
def test_real_recordings(shared, name):
    recording = read_recording(shared / "recordings" / name)
    scene, frames = recording.scene, list(recording.frames())
    assert set(causes(scene, frames)) == {None}
    smaller = [changed(frame, boxes=frame.boxes * 2 / 3) for frame in frames]
    expected = tuple(round(side * 2 / 3) for side in scene.cameras[0].resolution)
    assert causes(scene, smaller)[0] == expected

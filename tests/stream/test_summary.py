"""What `track` says at its end."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from floortrack.calibration.scene.files import save_scenes
from floortrack.cli.track import app
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.camera_messages import encode_frame
from tests.engine.stage import ROOM, circling, edited, film, person, scene, spliced

SOUND = film(circling, 30, 5)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(steps, site=None):
    save_scenes([site or scene()], "scene.json")
    lines = [encode_frame(frame) + b"\n" for frames in steps for frame in frames]
    Path("in.jsonl").write_bytes(b"".join(lines))
    arguments = ["scene.json", "in.jsonl", "-o", "out.jsonl"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stderr.splitlines()


def test_dropped_frames_do_not_count_as_used():
    assert summary([*SOUND, SOUND[-1]])[-2:] == [
        "Made 3 tracks in 150 steps. Used 600 of 604 frames; 1800 of 1812 boxes are in a track.",
        "Messages skipped: 4 duplicate.",
    ]


def test_a_camera_that_is_set_aside_is_named_with_its_cause():
    turn = Rotation.from_euler("y", 10, degrees=True).as_matrix()
    knocked = (replace(ROOM[0], rotation=ROOM[0].rotation @ turn), *ROOM[1:])
    faults = {
        "moved": film(circling, 30, 5, knocked),
        "frozen": film(lambda t: circling(5), 30, 5),
        "1280x720": edited(SOUND, boxes=lambda frame: frame.boxes / 1.5),
    }
    for cause, steps in faults.items():
        _, remark = summary(spliced(SOUND, steps, 5, 30))
        assert remark.startswith("Camera c0 was set aside for ") and cause in remark


def test_plenty_of_boxes_and_no_track_is_an_error_that_spares_the_old_output():
    summary(SOUND)
    before = Path("out.jsonl").read_bytes()
    with pytest.raises(InputError, match=r"1800 boxes made no track.*outside the scene's area"):
        summary(SOUND, scene(area=((50, 50), (60, 50), (60, 60))))
    assert Path("out.jsonl").read_bytes() == before


@pytest.mark.parametrize("scale", [0.5, 2.0])
def test_giants_and_dwarfs_are_remarked_on(scale):
    stated = [replace(eye, position=eye.position * scale) for eye in ROOM]
    assert f"people come out {scale:.1f} times" in summary(SOUND, scene(stated))[-1]


def test_a_mannequin_is_offered_as_a_mask():
    steps = film(lambda t: [person(1, 2)], 3700, 0.5, ROOM[:2], noise=0.002)
    offer = summary(steps)[-1]
    assert "has not moved for an hour" in offer
    polygon = np.array(json.loads(offer.rpartition(": ")[2].rstrip(".")))
    assert polygon.mean(axis=0) == pytest.approx((1, 2), abs=0.1)


def test_a_lone_camera_is_told_of_another_stream_size_and_otherwise_nothing():
    lone, sound = scene(ROOM[:1]), film(circling, 30, 5, ROOM[:1])
    assert len(summary(sound, lone)) == 1
    halved = edited(sound, boxes=lambda frame: frame.boxes / 3)
    assert "640x360" in " ".join(summary(halved, lone))

"""Recordings built from a scene file and MOTChallenge's text files, as the datasets' cards do."""

import json
from pathlib import Path

import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.evaluation.recording import read_recording
from tests.evaluation import made

CONVERT = "convert walk/scene.json --boxes det --truth gt.txt --source-fps 10 -o copy"


def write_mot(recording, every=1):
    """det/CAMERA.txt, and gt.txt with positions."""
    start, rows = next(recording.frames()).time, {c.uid: "" for c in recording.scene.cameras}
    for frame in recording.frames():
        number = 1 + round((frame.time - start) * recording.fps)
        scores = np.full(len(frame.boxes), -1) if frame.scores is None else frame.scores
        for (u, v, right, bottom), score in zip(frame.boxes, scores, strict=True):
            box = f"{u:.2f},{v:.2f},{right - u:.2f},{bottom - v:.2f}"
            rows[frame.camera] += f"{number},-1,{box},{score},-1,-1,-1\n"
    for uid, text in rows.items():
        made.write(Path(f"det/{uid}.txt"), text)
    truth = [
        f"{1 + round((s.time - start) * recording.fps)},{key},-1,-1,-1,-1,1,{x},{y},{z}\n"
        for s in list(recording.truth())[::every]
        for key, (x, y, z) in zip(s.ids, s.positions, strict=True)
    ]
    made.write(Path("gt.txt"), "".join(truth))


def scores(run, dataset):
    run("evaluate --tracker baseline --json s.json", dataset)
    return {
        k: v for k, v in json.loads(Path("s.json").read_text()).items() if k in ("HOTA", "IDF1")
    }


def test_boxes_and_positions_give_the_same_recording(run):
    write_mot(made.recording())
    run(f"{CONVERT} --area -1,9,-1,5")
    assert read_recording(Path("copy")).scored_area == (-1, 9, -1, 5)
    assert scores(run, "copy") == pytest.approx(scores(run, "walk"), abs=0.2)


def test_truth_of_every_fifth_frame_is_scored_there_even_where_it_is_empty(run):
    write_mot(made.recording(), every=5)
    rows = Path("gt.txt").read_text().splitlines(keepends=True)
    made.write(Path("gt.txt"), "".join(rows[:4] + rows[6:]))
    run(CONVERT)
    truth = list(read_recording(Path("copy")).truth())
    assert [len(snapshot.ids) for snapshot in truth[:4]] == [2, 2, 0, 2]
    assert np.diff([snapshot.time for snapshot in truth]) == pytest.approx([0.5] * 19)


@pytest.mark.parametrize("ending", ["1,0.8", "-1,-1,-1"])
def test_truth_may_be_the_feet_of_one_cameras_boxes(run, ending):
    recording = made.recording()
    write_mot(recording)
    u, v = recording.scene.cameras[1].project([2, 3, 0])
    rows = [f"4,{key},{u - 20},{v - 90},40,90,{conf},{ending}\n" for key, conf in ((7, 1), (8, 0))]
    made.write(Path("gt.txt"), "".join(rows))
    run(f"{CONVERT} --truth-camera cam2")
    (snapshot,) = read_recording(Path("copy")).truth()
    assert snapshot.ids == [7] and snapshot.positions[0] == pytest.approx([2, 3, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("1,1,10,10,30,80,1,-1,-1,-1", "", "--truth-camera"),
        ("1,1,10,10,30,80,1,1,0.8", "", "--truth-camera"),
        ("1,1,10,10,30,80,1,1,0.8", "--truth-camera cam9", "no camera 'cam9'"),
        ("1,1,10,-900,30,80,1,1,0.8", "--truth-camera cam1", "above the horizon"),
        ("0,1,-1,-1,-1,-1,1,2,2,0", "", "counts frames from 1"),
        ("1,1,-1,-1,-1,-1,1,2,2,0\n1,1,-1,-1,-1,-1,1,3,2,0", "", "more than once"),
    ],
)
def test_unusable_truth_names_the_cause(run, rows, options, cause):
    write_mot(made.recording())
    made.write(Path("gt.txt"), rows)
    with pytest.raises(InputError, match=cause):
        run(f"{CONVERT} {options}")


def test_a_real_recording_survives_the_round_trip(run, shared):
    folder = shared / "recordings/cmc1-frcnn"
    write_mot(read_recording(folder))
    options = "--boxes det --truth gt.txt --source-fps 4 --area 2.03,6.3,0,3.41"
    run(f"convert {options} -o copy", folder / "scene.json")
    assert scores(run, "copy") == pytest.approx(scores(run, folder), abs=0.5)

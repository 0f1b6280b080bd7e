import shutil

import numpy as np
import pytest

from floortrack.calibration.cuboids import image_boxes
from floortrack.common.errors import InputError
from floortrack.evaluation.metrics import score
from floortrack.evaluation.metrics.projection import BoxSample, projection_errors
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import write_recording
from floortrack.evaluation.run import Part
from tests.evaluation import made

WRITERS = [made.write_aicity, made.write_smartspaces, made.write_i24]


def camera_errors(recording):
    sample = BoxSample()
    list(sample.tap(recording.frames()))
    truth = tabulate_truth(recording.truth())
    return projection_errors(recording.scene, sample, truth, recording.fps)


def distances_to_boxes(recording, size=None):
    """For each box, the largest gap in pixels to the edges of the nearest true object's outline."""
    truth, cameras = list(recording.truth()), {c.uid: c for c in recording.scene.cameras}
    times = [snapshot.time for snapshot in truth]
    for frame in recording.frames():
        if frame.time <= times[-1]:
            step = np.interp(frame.time, times, range(len(times)))
            a, b = truth[int(step)], truth[int(np.ceil(step))]
            positions = a.positions + step % 1 * (b.positions - a.positions)
            shape = (np.array([size] * 2), np.zeros(2)) if size else (a.sizes, a.headings)
            expected = image_boxes(cameras[frame.camera], positions, *shape)
            yield from abs(frame.boxes[:, None] - expected).max(axis=2).min(axis=1)


@pytest.mark.parametrize(
    ("write", "size"), list(zip(WRITERS, [made.PERSON, None, None], strict=True))
)
def test_truth_lands_on_the_boxes(tmp_path, write, size):
    gaps = list(distances_to_boxes(open_dataset(write(tmp_path)), size))
    assert len(gaps) > 110
    assert max(gaps) < 1


@pytest.mark.parametrize("name", ["wildtrack", "scenescape-retail"])
def test_real_truth_lands_on_the_real_boxes(shared, name):
    _, part = Part(dataset=str(shared / "data" / name), frames=":100").open()
    for camera in camera_errors(part).values():
        assert camera["matched"] > 0.3 * camera["boxes"]  # the aircraft's foot is metres away
        assert camera["error_m"] < 0.35  # a box's bottom is a body's radius from the centre


def test_projection_error_finds_the_moved_camera():
    recording = made.recording(made.snapshots(sizes=[made.PERSON] * 2))
    recording.scene.cameras[1].position[:2] += [0.3, 0.4]
    errors = camera_errors(recording)
    assert errors["cam1"]["error_m"] == errors["cam1"]["error_px"] == 0
    assert errors["cam2"]["bias_m"] == pytest.approx(0.5, abs=0.02)


def test_projection_error_allows_for_each_cameras_shutter(tmp_path):
    errors = camera_errors(open_dataset(made.write_i24(tmp_path)))
    assert errors["p1c2-EB"]["error_m"] < 0.05  # the car does 0.27 m between truth and shutter


def test_wildtrack_is_converted_to_metres(shared):
    ours = open_dataset(shared / "data/wildtrack")
    theirs = open_dataset(shared / "recordings/wildtrack-annotated")
    assert ours.scene.cameras[0].position == pytest.approx([9.0955, -5.8439, 2.8890], abs=1e-3)
    scores = score(theirs, ours.truth())
    assert (scores["HOTA"], scores["error_m"]) == (100, 0)
    assert sorted(next(ours.frames()).boxes.tolist()) == sorted(
        next(theirs.frames()).boxes.tolist()
    )


@pytest.mark.parametrize(
    ("fps", "jerk", "variance"),
    [(30, 48.3008, 1.12954), (10, 10.9629, 0.31787), (1, 0.15815, 0.01411)],
)
def test_jitter_of_scenescapes_truth_is_as_its_own_formulas_give(shared, fps, jerk, variance):
    _, part = Part(dataset=str(shared / "data/scenescape-retail"), fps=fps).open()
    scores = score(part, part.truth())
    assert scores["rms_jerk_truth_nominal"] == pytest.approx(jerk, abs=5e-5)
    assert scores["acceleration_variance_truth_nominal"] == variance


def test_the_order_of_boxes_does_not_give_identities_away(tmp_path):
    frames = open_dataset(made.write_aicity(tmp_path)).frames()
    left_first = [f.boxes[0, 0] < f.boxes[1, 0] for f in frames if f.camera == "camera_0007"]
    assert 5 < sum(left_first) < 25


def test_smartspaces_boxes_stand_on_their_base_with_the_length_along_the_heading(tmp_path):
    first = next(open_dataset(made.write_smartspaces(tmp_path)).truth())
    assert first.categories == ["person", "forklift"]
    assert first.positions[1] == pytest.approx([0, 4, 0])
    assert first.sizes[1] == pytest.approx([2.4, 1.2, 2.2])


def test_i24_is_in_metres_from_the_centre_on_each_cameras_clock(tmp_path):
    recording = open_dataset(made.write_i24(tmp_path) / "obj/scene1_annotations.csv")
    truth = list(recording.truth())
    assert truth[0].positions / 0.3048 == pytest.approx(np.array([[47.5, 30, 0], [185, 90, 0]]))
    assert truth[0].headings == pytest.approx([0, np.pi])
    assert truth[30].positions[0, 0] / 0.3048 == pytest.approx(137.5, abs=0.1)
    late = next(frame for frame in recording.frames() if frame.camera == "p1c2-WB")
    assert (late.time - 1.6e9, late.categories) == (pytest.approx(0.21), ["semi"])


@pytest.mark.parametrize("write", WRITERS)
def test_a_converted_dataset_is_the_same_recording(tmp_path, write):
    original = open_dataset(write(tmp_path / "in"))
    write_recording(original, tmp_path / "out")
    copy = open_dataset(tmp_path / "out")
    assert (copy.boxes, copy.fps) == ("annotated", 30)
    assert score(copy, original.truth()) == score(original, original.truth())
    for a, b in zip(original.frames(), copy.frames(), strict=True):
        assert (a.camera, a.time) == (b.camera, b.time)
        assert np.sort(a.boxes, axis=0) == pytest.approx(np.sort(b.boxes, axis=0))


@pytest.mark.parametrize(
    ("write", "file"),
    [
        (made.write_aicity, "camera_0012/calibration.json"),
        (made.write_aicity, "ground_truth.txt"),
        (made.write_smartspaces, "calibration.json"),
        (made.write_i24, "ts/scene1_ts.csv"),
    ],
)
def test_a_missing_file_is_named(tmp_path, write, file):
    (write(tmp_path) / file).unlink()
    with pytest.raises(InputError, match=f"lacks {file}"):
        open_dataset(tmp_path)


def test_a_missing_wildtrack_camera_is_named(shared, tmp_path):
    ignore = shutil.ignore_patterns("extr_IDIAP2.xml", "0000[01]*")
    shutil.copytree(shared / "data/wildtrack", tmp_path / "w", ignore=ignore)
    with pytest.raises(InputError, match=r"lacks calibrations/extrinsic/extr_IDIAP2\.xml"):
        open_dataset(tmp_path / "w")


def test_a_wrong_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_dataset(tmp_path / "nothing")
    with pytest.raises(InputError, match="not a dataset in a known layout"):
        open_dataset(tmp_path)
    made.write_aicity(tmp_path / "val/scene_041")
    with pytest.raises(InputError, match=r"such as .*scene_041"):
        open_dataset(tmp_path)


def test_truth_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    clean = open_dataset(made.write_aicity(tmp_path))
    path = tmp_path / "ground_truth.txt"
    rows = path.read_text().replace(" ", ";").replace(".", ",")
    header = "Camera ID;Obj ID;Frame ID;xmin;ymin;Width;Height;xworld;yworld"
    path.write_text(f"Scene 41\n\n{header}\n{rows};;;\n", encoding="utf-8-sig", newline="\r\n")
    assert score(clean, open_dataset(tmp_path).truth())["error_m"] == 0

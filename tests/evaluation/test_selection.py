from dataclasses import replace

import msgspec
import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.evaluation.run import Part
from floortrack.evaluation.selection import truth_times, with_cameras, with_embeddings, with_frames
from tests.evaluation.made import START, recording, write, write_aicity


def numbers(part, camera):
    return [round((f.time - START) * 10) for f in part.frames() if f.camera == camera]


def test_range_and_rate_keep_the_same_frames_of_truth_and_boxes():
    part = with_frames(recording(), 11, 32, fps=2)
    assert numbers(part, "cam1") == numbers(part, "cam2") == [11, 16, 21, 26, 31]
    assert np.subtract(truth_times(part), START) == pytest.approx([1.1, 1.6, 2.1, 2.6, 3.1])
    assert part.fps == 2


def test_staggering_gives_each_camera_other_frames():
    part = with_frames(recording(), 0, 12, fps=2.5, stagger=True)
    assert (numbers(part, "cam1"), numbers(part, "cam2")) == ([0, 4, 8], [2, 6, 10])


def test_boxes_from_before_the_truth_begins_are_kept_and_thinned():
    whole = recording()
    part = with_frames(replace(whole, truth=lambda: iter([*whole.truth()][10:])), 0, 10, fps=2)
    assert numbers(part, "cam1") == [0, 5, 10, 15]


@pytest.mark.parametrize("stated_fps", [10, 1])
def test_the_rate_is_the_cameras_where_the_truth_is_sparser(stated_fps):
    whole = recording()
    sparse = replace(whole, fps=stated_fps, truth=lambda: iter([*whole.truth()][3::10]))
    part = with_frames(sparse, 1, 4, fps=5)
    assert numbers(part, "cam1") == list(range(13, 34, 2))
    assert np.subtract(truth_times(part), START) == pytest.approx([1.3, 2.3, 3.3])
    part = with_frames(sparse, 0, 5, fps=2.5)
    assert numbers(part, "cam1") == [0, *range(3, 44, 4)]
    assert np.subtract(truth_times(part), START) == pytest.approx([0.3, 2.3, 4.3])


def test_a_gap_in_the_truth_does_not_move_the_kept_frames():
    whole = recording()
    holed = replace(whole, truth=lambda: iter(np.delete([*whole.truth()], [3, 4, 5])))
    part = with_frames(holed, 0, 18, fps=2)
    assert numbers(part, "cam1") == [0, 5, 10, 15, 20]
    assert np.subtract(truth_times(part), START) == pytest.approx([0, 1, 1.5, 2])


def test_cameras_by_name_or_wildcard():
    part = with_cameras(recording(), ["*2"])
    assert {c.uid for c in part.scene.cameras} == {f.camera for f in part.frames()} == {"cam2"}
    with pytest.raises(InputError, match=r"no camera 'cam3'.*cam1"):
        with_cameras(recording(), ["cam1", "cam3"])


@pytest.mark.parametrize(
    ("start", "fps", "cause"), [(100, None, "has 0:100"), (0, 4, "n-th"), (0, 30, "n-th")]
)
def test_impossible_selections_are_refused(start, fps, cause):
    with pytest.raises(InputError, match=cause):
        with_frames(recording(), start, None, fps)


def test_embeddings_are_dropped_or_made_useless():
    frame = msgspec.structs.replace(next(recording().frames()), embeddings=np.ones((2, 64)))
    whole = replace(recording(), frames=lambda: iter([frame]))
    assert next(with_embeddings(whole, "drop").frames()).embeddings is None
    assert abs(np.corrcoef(next(with_embeddings(whole, "random").frames()).embeddings)[0, 1]) < 0.5


def test_the_detector_is_asked_for_the_chosen_pictures_only(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "floortrack.tracker.video.cache.cached_detections", lambda *given: asked.extend(given)
    )
    write(write_aicity(tmp_path) / "camera_0012/video.mp4", "")
    chosen = {"cameras": "*12", "frames": "3:", "fps": 3}
    _, part = Part(dataset=str(tmp_path), detector="m", size=432, **chosen).open()
    part.frames()
    assert asked[0] == {"camera_0012": tmp_path / "camera_0012/video.mp4"}
    assert asked[3:] == ["m", 432]
    assert asked[1] == {"camera_0012": dict(zip((3, 13, 23), truth_times(part), strict=True))}


def test_det_files_stand_in_for_the_annotations(tmp_path):
    rows = "".join(f"{n},-1,{100 + n},50,30,80,0.8,-1,-1,-1\n" for n in range(1, 11))
    write(tmp_path / "det/camera_0007/det/det.txt", rows)
    part = Part(dataset=str(write_aicity(tmp_path / "data")), boxes=tmp_path / "det", fps=10)
    with pytest.raises(InputError, match="no boxes for camera 'camera_0012'"):
        part.open()

    write(tmp_path / "det/camera_0012.txt", rows)
    _, chosen = part.open()
    frames = [frame for frame in chosen.frames() if frame.camera == "camera_0007"]
    assert chosen.boxes == "detector"
    assert [frame.time for frame in frames] == truth_times(chosen)
    assert [x for frame in frames for x in frame.boxes[:, 0]] == [101, 104, 107, 110]

    for frame in (0, 150):
        write(tmp_path / "det/camera_0012.txt", f"{rows}{frame},-1,100,50,30,80,0.8,-1,-1,-1\n")
        with pytest.raises(InputError, match="from 1 to 30"):
            list(part.open()[1].frames())

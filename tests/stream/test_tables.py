import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.files.boxes import read_boxes
from tests.stream.hall import START


@pytest.fixture
def read(tmp_path):
    def read(text, camera="a", fps=10, **options):
        (path := tmp_path / "boxes.csv").write_text(text, encoding="utf-8")
        return list(read_boxes(path, camera, fps, **options))

    return read


def brief(frames):
    return [(frame.camera, round(frame.time, 3), frame.boxes.tolist()) for frame in frames]


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n2,-1,11,20,30,40,0.8,-1,-1,-1\n",
        "2 7 11 20 30 40 0.8\r\n1 7 10.5 20 30 40 0.9\r\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
        "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n2,-1,11,20,30,40,0.8,-1,-1,-1\n",
        "\ufeffDock\n\nFrame;X;Y;W;H;Score\n1;10,5;20;30;40;0,9\n;;;;;\n2;11;20;30;40;0,8\n",
        "x_min,y_min,x_max,y_max,class_id,confidence,class_name,frame_index\n"
        "10.5,20,40.5,60,0,0.9,person,1\n11,20,41,60,0,0.8,person,2\n",
        "time,name,class,confidence,x1,y1,x2,y2\n"
        "0,person,0,0.9,10.5,20,40.5,60\n0.1,person,0,0.8,11,20,41,60\n",
        "time (ms),left,top,width,height,conf\n0,10.5,20,30,40,0.9\n100,11,20,30,40,0.8\n",
        "timestamp,left,top,width,height,conf\n"
        "1970-01-01T00:00:00Z,10.5,20,30,40,0.9\n1970-01-01 00:00:00.1,11,20,30,40,0.8\n",
    ],
    ids=range(8),
)
def test_one_table_in_many_layouts(read, text):
    frames = read(text)
    assert brief(frames) == [("a", 0, [[10.5, 20, 40.5, 60]]), ("a", 0.1, [[11, 20, 41, 60]])]
    assert [(f.scores.tolist(), f.categories) for f in frames] == [
        ([0.9], "person"),
        ([0.8], "person"),
    ]


def rows(*numbers, confidence=-1):
    return "".join(f"{number},-1,10,20,30,40,{confidence}\n" for number in numbers)


def test_a_frame_without_rows_is_an_empty_frame(read):
    frames = read(rows(2, 3, 3, 6), start=START)
    assert [len(frame.boxes) for frame in frames] == [0, 1, 2, 0, 0, 1]
    assert frames[-1].time == START + 0.5
    assert np.isnan(frames[1].scores).all()


def test_frames_that_a_detector_skipped_are_not_empty_frames(read):
    assert [len(frame.boxes) for frame in read(rows(1, 6, 16, 21))] == [1, 1, 0, 1, 1]


def test_a_wild_frame_number_does_not_make_endless_empty_frames(read):
    assert len(read(rows(1, 2, 10**9))) < 1000


def test_cameras_and_categories_from_columns(read):
    text = "camera,frame,label,x,y,w,h\nb,2,CAR,1,1,5,5\na,1,Do\u0308g,1,1,5,5\nb,1,,1,1,5,5\n"
    frames = read(text, camera=None, category="cat")
    found = sorted((f.time, f.camera, f.categories) for f in frames)
    assert found == [(0, "a", "D\u00f6g"), (0, "b", ["cat"]), (0.1, "b", ["car"])]


def test_bad_rows_are_skipped_with_their_line_numbers(read):
    heard = []
    text = rows(1) + "1,-1,10,20,0,40,1\n1,-1,nan,20,30,40,1\n1.5,-1,1,2,3,4,1\n1,-1\n" + rows(2)
    frames = read(text, faults=Faults(lambda fault, _, detail: heard.append(detail)))
    assert [len(frame.boxes) for frame in frames] == [1, 1]
    assert sorted(detail.split(", ")[1][:6] for detail in heard) == [
        f"line {n}" for n in (2, 3, 4, 5)
    ]


def test_scores_that_are_not_probabilities_cost_no_boxes(read):
    faults = Faults()
    frames = read(rows(1, confidence=2.3) + rows(2, confidence=0.4), faults=faults)
    np.testing.assert_equal([frame.scores for frame in frames], [[np.nan], [np.nan]])
    assert faults.counts == {"unscaled_confidence": 1}


@pytest.mark.parametrize(
    ("text", "fps", "cause"),
    [
        (rows(1), None, "--fps"),
        ("1,-1,0.1,0.2,0.3,0.4,1\n", 10, "fractions of the image"),
        ("frame,cls,u,v,w,h\n1,0,10,20,30,40\n", 10, "left, top, width, height"),
    ],
)
def test_what_cannot_be_guessed_is_refused(read, text, fps, cause):
    with pytest.raises(InputError, match=cause):
        read(text, fps=fps)

import sys
from queue import SimpleQueue

import cv2
import pytest

from benchmarks.mosquitto import PROGRAM, Mosquitto
from floortrack.common.errors import InputError
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.video.cache import cached_detections
from floortrack.tracker.video.models import Detector, input_sizes
from tests.video.films import SquareFinder, detect, film, picture, run, scene, scene_file, squares

pytestmark = pytest.mark.usefixtures("batches")


def test_files_share_a_start_and_merge_by_presentation_time(tmp_path, batches):
    a, b = film(tmp_path / "a.mp4", 20, fps=10), film(tmp_path / "b.avi", 50, fps=25)
    messages = detect(
        f"a={a}", f"b={b}", "--fps", 2, "--seconds", 1.5, "--start", "2026-03-01T12:00+01:00"
    )
    assert [(m["id"], m["timestamp"]) for m in messages] == [
        (camera, f"2026-03-01T11:00:0{seconds}Z")
        for camera, seconds in zip(
            "ababab", ["0.000", "0.000", "0.500", "0.520", "1.000", "1.000"], strict=True
        )
    ]
    assert [box[0] / 4 for box in squares(messages)] == [0, 0, 5, 13, 10, 25]
    assert batches == [4, 2]


def test_boxes_are_cut_to_the_picture_and_can_be_chosen_by_label(tmp_path):
    source = f"a={film(tmp_path / 'a.avi', 1)}"
    [message] = detect(source, "--label", "Traffic light")
    [[light]] = message["objects"].values()
    assert light["bounding_box_px"] == {"x": 0, "y": 200, "width": 20, "height": 40}
    with pytest.raises(InputError, match="no label 'people'; its nearest are person"):
        detect(source, "--label", "person,people")


def test_images_are_in_number_order_and_a_bad_one_costs_only_itself(tmp_path, caplog):
    for number in (8, 9, 11):
        cv2.imwrite(str(tmp_path / f"é {number}.PNG"), picture(number))
    (tmp_path / "é 10.PNG").write_text("not an image")
    messages = detect(f"a={tmp_path}", "--source-fps", 1)
    assert [m["timestamp"][17:19] for m in messages] == ["00", "01", "03"]
    assert [box[0] / 4 for box in squares(messages)] == [8, 9, 11]
    assert "10.PNG cannot be read" in caplog.text
    with pytest.raises(InputError, match="give --source-fps"):
        detect(f"a={tmp_path}")


@pytest.mark.parametrize(
    ("calibrated", "box"), [((960, 720), [0, 120, 96, 240]), ((316, 236), [0, 40, 32, 80])]
)
def test_boxes_are_scaled_to_the_calibration(tmp_path, calibrated, box):
    source = f"a={film(tmp_path / 'a.avi', 1)}"
    assert squares(detect(source, "--scene", scene_file(tmp_path, calibrated))) == [box]


def test_a_video_of_another_shape_or_camera_is_refused_before_any_work(tmp_path, batches):
    video, site = film(tmp_path / "a.avi", 1), scene_file(tmp_path, (1920, 1080))
    with pytest.raises(InputError, match="calibrated at 1920x1080, but its pictures are 320x240"):
        detect(f"a={video}", "--scene", site)
    with pytest.raises(InputError, match=r"no camera 'c'; it has \['a', 'b'\]"):
        detect(f"c={video}", "--scene", site)
    assert not batches


@pytest.mark.parametrize("kept", [0, 100, 2000])
def test_an_unreadable_video_is_named(tmp_path, kept):
    video = film(tmp_path / "a.mp4")
    video.write_bytes(video.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.mp4 cannot be read as a video"):
        detect(f"a={video}")


def test_a_video_that_breaks_off_gives_what_it_has(tmp_path, caplog):
    video = film(tmp_path / "a.avi", 60)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert 20 < len(detect(f"a={video}")) < 35
    assert "breaks off at 2." in caplog.text


def test_nothing_is_overwritten_unasked(tmp_path):
    video, output = film(tmp_path / "a.avi", 1), tmp_path / "out.jsonl"
    with pytest.raises(InputError, match="is an input"):
        run("detect", f"a={video}", "-o", video, "--overwrite")
    run("detect", f"a={video}", "-o", output)
    with pytest.raises(InputError, match="--overwrite"):
        run("detect", f"a={video}", "-o", output)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"needs torch.*pip install '\.\[video\]'"):
        Detector("any", 0.5)


def test_the_model_is_given_the_size_and_keeps_weak_boxes(tmp_path):
    detect(f"a={film(tmp_path / 'a.avi', 1)}", "--size", 432)
    assert SquareFinder.settings == (0.3, 432)


DETR = {"size": {"shortest_edge": 800, "longest_edge": 1333}, "pad_size": None}
SQUARE = {"size": {"height": 640, "width": 640}}
PADDED = {"size": {"max_height": 480, "max_width": 480}, "pad_size": {"height": 480, "width": 480}}


@pytest.mark.parametrize(
    ("settings", "shape", "size", "expected"),
    [
        (DETR, (1080, 1920), None, [[800, 1333]]),
        (DETR, (288, 360), None, [[432, 1333]]),
        (DETR, (360, 288), 800, [[800, 1000]]),
        (DETR, (1080, 1920), 1080, [[1080, 1920]]),
        (SQUARE, (288, 360), None, []),
        (SQUARE, (288, 360), 420, [[416, 416]]),
        (PADDED, (1080, 1920), 960, [[960, 960], [960, 960]]),
    ],
)
def test_the_size_that_a_model_sees(settings, shape, size, expected):
    sizes = input_sizes(settings, shape, size)
    assert [list(sides.values()) for sides in sizes.values()] == expected


def test_the_cache_detects_each_picture_once_until_something_changes(tmp_path, batches):
    paths = {"a": film(tmp_path / "a.avi"), "b": film(tmp_path / "b.avi", 3)}

    def lefts(numbers, model="m", size=None):
        batches.clear()
        times = {uid: {number: 100.0 + number for number in numbers} for uid in paths}
        frames = cached_detections(paths, times, scene((640, 480)), model, size)
        return [(frame.camera, frame.time, frame.boxes[0, 0]) for frame in frames], sum(batches)

    expected = [("a", 102, 16), ("b", 102, 16), ("a", 105, 40)]
    assert lefts([2, 5]) == (expected, 3)
    assert lefts([2, 5]) == (expected, 0)
    assert lefts([2, 5, 7]) == ([*expected, ("a", 107, 56)], 1)
    assert lefts([2, 5], "another") == (expected, 3)
    assert lefts([2, 5], size=432) == (expected, 3)
    assert SquareFinder.settings == (0.3, 432)
    assert lefts([2, 5], size=432) == (expected, 0)
    film(paths["a"], 10)
    assert lefts([2, 5]) == (expected, 2)


@pytest.mark.skipif(not PROGRAM, reason="mosquitto is not installed")
def test_the_broker_gets_what_the_file_gets(tmp_path):
    received, output = SimpleQueue(), tmp_path / "out.jsonl"
    with (
        Mosquitto(tmp_path) as server,
        Connection(server.broker, ["#"], lambda topic, payload, _: received.put((topic, payload))),
    ):
        run("detect", f"a={film(tmp_path / 'a.avi', 3)}", "--broker", server.broker, "-o", output)
        assert [received.get(timeout=60) for _ in range(3)] == [
            ("scenescape/data/camera/a", line) for line in output.read_bytes().splitlines()
        ]


def test_a_bare_stream_is_not_given_a_made_up_rate(tmp_path):
    video = tmp_path / "a.mjpeg"
    video.write_bytes(b"".join(cv2.imencode(".jpg", picture(k))[1].tobytes() for k in range(3)))
    with pytest.raises(InputError, match="give --source-fps"):
        detect(f"a={video}")
    messages = detect(f"a={video}", "--source-fps", 0.5)
    assert [m["timestamp"][17:19] for m in messages] == ["00", "02", "04"]

from dataclasses import replace

import cv2
import numpy as np
import pytest

from floortrack.calibration.cuboids import image_boxes
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.files import save_scenes
from floortrack.common.errors import InputError
from floortrack.evaluation.simulator.rig import aimed_camera
from floortrack.evaluation.snapshots import Snapshot, encode_snapshot
from floortrack.tracker.video.overlay import Timeline, draw
from tests.video.films import film, run, scene, scene_file


def output(time, x, y=0.0, key="one", category="person", z=0.0):
    return Snapshot(
        time, [key], [category], np.array([[x, y, z]]), np.array([[2, 1, 1.5]]), np.array([0.4])
    )


def test_boxes_move_between_outputs_and_vanish_in_a_gap():
    timeline = Timeline(
        [output(10, 0), output(10, 9, key="two", category="car"), output(11, 2), output(20, 5)]
    )

    def places(time):
        return {key: box.position[0] for key, box in timeline.at(time).items()}

    assert places(9) == {}
    assert places(10.25) == {"one": 0.5, "two": 9}
    assert places(11) == {"one": 2}
    assert places(15) == {}
    assert places(20) == {"one": 5}
    assert places(21) == {}


def test_a_box_is_drawn_where_it_projects_in_a_resized_picture():
    camera, crate = scene((1280, 960)).cameras[0], output(0, 8, 1)
    image = np.zeros((480, 640, 3), np.uint8)
    assert draw(image, Timeline([crate, output(0, -5, key="behind")]).at(0), camera) == 1
    left, top, right, bottom = (
        image_boxes(camera, crate.positions, crate.sizes, crate.headings)[0] / 2
    )
    rows, columns = np.nonzero(image[round(top) :].any(axis=2))
    assert (columns.min(), columns.max(), rows.max() + top) == pytest.approx(
        (left, right, bottom), abs=2
    )
    assert image[: round(top) - 5].any()  # the label


def test_the_command_writes_a_video_and_says_when_nothing_shows(tmp_path):
    tracks, result = tmp_path / "tracks.jsonl", tmp_path / "out.mp4"
    tracks.write_bytes(b"\n".join(encode_snapshot(output(50 + t, 8)) for t in (0, 1)))
    arguments = [
        "overlay",
        scene_file(tmp_path),
        tracks,
        f"a={film(tmp_path / 'a.avi')}",
        "-o",
        result,
    ]
    assert "tracks in 6 pictures" in run(*arguments, "--fps", 5).stderr
    video = cv2.VideoCapture(str(result))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (10, 5)
    assert video.read()[1][:, 100:].max() > 150
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    with pytest.raises(InputError, match="no track appears"):
        run(*arguments, "--overwrite", "--start", "2026-01-01")
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_a_track_on_a_mezzanine_is_drawn_up_there_and_one_beneath_is_not(tmp_path):
    camera = aimed_camera("a", (0, 0, 7), (10, 0), 70, (320, 240))
    deck = Surface("deck", "Deck", ((2, -5, 3), (14, -5, 3), (14, 5, 3), (2, 5, 3)))
    save_scenes([replace(scene(), cameras=(camera,), surfaces=(deck,))], tmp_path / "scene.json")
    above, beneath = output(0, 10, z=3), output(0, 10, key="two", category="car")
    (tmp_path / "tracks.jsonl").write_bytes(b"\n".join(map(encode_snapshot, (above, beneath))))
    cv2.imwrite(str(tmp_path / "0.png"), np.zeros((240, 320, 3), np.uint8))
    run(
        *("overlay", tmp_path / "scene.json", tmp_path / "tracks.jsonl", f"a={tmp_path}"),
        *("--source-fps", 1, "-o", tmp_path / "out.mp4"),
    )
    image = cv2.VideoCapture(str(tmp_path / "out.mp4")).read()[1]
    [(*_, bottom)] = image_boxes(camera, above.positions, above.sizes, above.headings)
    assert np.nonzero(image.mean(axis=2) > 50)[0].max() == pytest.approx(bottom, abs=4)

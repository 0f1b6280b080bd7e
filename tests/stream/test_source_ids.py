"""The IDs of a source's own tracker, in each format that can carry them."""

import json

import pytest

from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.io.wire.decoder import Decoder
from tests.engine.stage import scene

STAMP, BOX = "2026-01-01T00:00:00Z", {"x": 10, "y": 10, "width": 50, "height": 150}


def decoded(*extras):
    people = [{"bounding_box_px": BOX, **extra} for extra in extras]
    message = {"id": "c0", "timestamp": STAMP, "objects": {"person": people}}
    return Decoder(scene()).frames(json.dumps(message).encode())[0]


def test_scenescapes_id_is_only_an_index():
    assert decoded({"id": 3}).track_ids is None


@pytest.mark.parametrize("odd", [None, -1, 2**64 - 1, "", [1], {}, True, float("nan")])
def test_an_unusable_id_costs_no_box_and_the_rest_survive_encoding(odd):
    frame = decoded({"track_id": 7}, {"track_id": "8"}, {"track_id": odd})
    assert frame.track_ids.tolist() == [7, 8, -1]
    assert Decoder(scene()).frames(encode_frame(frame))[0].track_ids.tolist() == [7, 8, -1]


def test_names_serve_as_ids():
    a, b, again = decoded(*({"track_id": name} for name in ("ab-1", "ab-2", "ab-1"))).track_ids
    assert 0 <= a == again != b


def test_deepstreams_ids():
    objects = [f"{number}|10|10|60|160|Person" for number in (41, 2**64 - 1)]
    message = {"sensorId": "c0", "@timestamp": STAMP, "objects": objects}
    assert Decoder(scene()).frames(json.dumps(message).encode())[0].track_ids.tolist() == [41, -1]


def test_a_table_gives_ids_only_by_name_since_motchallenges_may_be_the_truth(tmp_path):
    def ids(text):
        (tmp_path / "boxes.csv").write_text(text)
        (frame,) = read_boxes(tmp_path / "boxes.csv", "c0", 10)
        return frame.track_ids

    assert ids("Frame,Track ID,x,y,w,h\n1,5,10,10,50,150\n1,,90,10,50,150\n").tolist() == [5, -1]
    assert ids("frame,id,x,y,w,h\n1,5,10,10,50,150\n") is None
    assert ids("1,5,10,10,50,150,1\n") is None

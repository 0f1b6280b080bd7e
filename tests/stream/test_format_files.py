"""Files of other makers' formats give the tracks of the original."""

import gzip
import io
import json
import random

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.rewriting import WRITERS
from floortrack.calibration.scene.files import save_scenes
from floortrack.cli.main import app
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.io.files.xml_frames import split_frames
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES
from floortrack.tracker.service.mqtt.replay import from_file, merged
from tests.stream.hall import CAMERAS, HALL, walk
from tests.stream.test_formats import FOREIGN, SIZE, damaged

FRAMES = walk(seconds=3)


def payloads(name, uid="a"):
    return [one for frame in FRAMES if frame.camera == uid for one in WRITERS[name](frame, SIZE)]


def track(folder, *arguments):
    save_scenes([HALL], folder / "scene.json")
    result = CliRunner().invoke(app, ["track", str(folder / "scene.json"), *map(str, arguments)])
    steps = [json.loads(line)["objects"] for line in result.stdout.splitlines()]
    return result, np.array([one["translation"] for step in steps for one in step])


def write_files(folder, name):
    for camera in CAMERAS:
        (folder / f"{camera.uid}.txt").write_bytes(b"\n".join(payloads(name, camera.uid)))
    return [folder / f"{camera.uid}.txt" for camera in CAMERAS]


@pytest.mark.parametrize("name", FOREIGN)
def test_files_named_after_their_cameras_give_the_same_tracks(name, tmp_path):
    _, expected = track(tmp_path, *write_files(tmp_path, "SceneScape"))
    result, found = track(tmp_path, *(files := write_files(tmp_path, name)))
    assert "Used 120 of 120 frames; 360 of 360 boxes" in result.stderr
    np.testing.assert_allclose(found, expected, atol=0.002)
    replayed = list(merged([from_file(file, pytest.fail) for file in files]))
    assert [message.time for message in replayed] == sorted(message.time for message in replayed)
    assert {message.camera for message in replayed} == set("abcd")


def test_fractions_are_right_whatever_the_size_of_the_pictures(tmp_path):
    files = write_files(tmp_path, "Axis")
    (_, found), (_, expected) = (
        track(tmp_path, *files, *o) for o in (["--resolution=640x360"], [])
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_file_whose_camera_nothing_names_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "capture.xml").write_bytes(b"".join(payloads("ONVIF XML")))
    result, _ = track(tmp_path, tmp_path / "capture.xml")
    assert (result.exit_code != 0, "CAMERA=FILE" in result.stderr) == (True, True)
    assert track(tmp_path, f"a={tmp_path / 'capture.xml'}")[0].exit_code == 0


def one_document(documents):
    frames = [d[d.index(b"<tt:Frame") : d.index(b"</tt:VideoAnalytics>")] for d in documents]
    return b"<MetadataStream><VideoAnalytics>%b</VideoAnalytics></MetadataStream>" % b"".join(
        frames
    )


LAYOUTS = {
    "one document": one_document,
    "no line ends": lambda documents: b"".join(documents).replace(b"\n", b""),
    "with topics": lambda documents: b"".join(b"cam/1 %b\r\n" % one for one in documents),
    "joined late": lambda documents: documents[0][-200:] + b"".join(documents),
    "with a comment": lambda documents: b"".join(documents) + b"<!-- %b -->" % documents[0],
    "compressed": lambda documents: gzip.compress(b"".join(documents)),
    "UTF-16": lambda documents: b"".join(documents).decode().encode("utf-16"),
    "newest first": lambda documents: b"".join(documents[::-1]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_xml_as_it_is_saved(layout, tmp_path):
    (tmp_path / "a.xml").write_bytes(LAYOUTS[layout](payloads("ONVIF XML")))
    frames = list(read_messages(tmp_path / "a.xml", HALL, faults := Faults()))
    assert not faults.counts
    np.testing.assert_allclose([f.boxes for f in frames], [f.boxes for f in FRAMES[::4]], atol=1e-6)


def test_a_damaged_frame_costs_only_itself_and_is_placed(tmp_path):
    documents, heard = payloads("ONVIF XML"), []
    documents[1] = documents[1][:-150]
    documents[5] = documents[5].replace(b"Human", b" " * (MAX_PAYLOAD_BYTES + 2**20), 1)
    (tmp_path / "a.xml").write_bytes(b"\n".join(documents)[:-60])
    frames = list(read_messages(tmp_path / "a.xml", HALL, Faults(lambda *told: heard.append(told))))
    assert (len(frames), [told[0] for told in heard]) == (27, ["bad_xml", "too_large", "bad_xml"])
    assert "a.xml, line 10: " in heard[0][2]


class Trickle(io.BytesIO):
    def read1(self, size):
        return self.read(random.Random(self.tell()).randint(1, 90))

    def peek(self, size):
        return self.getvalue()


def test_xml_is_cut_alike_however_it_arrives_and_whatever_is_wrong_with_it():
    rng, sound = random.Random(0), payloads("ONVIF XML")[:4]
    for _ in range(200):
        text = b"".join([sound[0], damaged(damaged(sound[1], rng), rng), *sound[2:]])
        whole = list(split_frames(io.BufferedReader(io.BytesIO(text))))
        assert whole == list(split_frames(Trickle(text)))
        assert all(whole[k][1] in sound[k] for k in (0, -2, -1))

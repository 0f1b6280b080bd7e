"""What worked with a released floortrack still works, and what it wrote still opens whole."""

import json
from pathlib import Path

import pytest
import yaml
from typer.main import get_command
from typer.testing import CliRunner

import floortrack
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.cli.main import app
from floortrack.evaluation.recording import read_recording
from floortrack.evaluation.snapshots import read_snapshots

RELEASED = yaml.safe_load(Path(__file__).with_name("released.yaml").read_text("utf-8"))


@pytest.fixture
def stored(shared):
    return shared / "released" / "4134569"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def keys(value, path=""):
    """Every key at any depth, as a path."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    items = value.items() if isinstance(value, dict) else ()
    return {
        key for name, item in items for key in (f"{path}.{name}", *keys(item, f"{path}.{name}"))
    }


@pytest.mark.parametrize(("name", "options"), RELEASED["commands"].items())
def test_each_command_takes_its_options(name, options):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    offered = {o for p in command.params for o in (*p.opts, *p.secondary_opts)}
    assert set(options.split()) <= offered


@pytest.mark.parametrize(("name", "members"), RELEASED["python"].items())
def test_each_python_name_has_its_members(name, members):
    found = getattr(floortrack, name)
    assert set(members.split()) <= {*dir(found), *getattr(found, "__annotations__", ())}


def test_scenes_open_whole(stored):
    (camera,) = floortrack.load_scene(stored / "scene.yaml").cameras
    assert (camera.uid, camera.resolution, camera.position[2]) == ("dock-east", (1280, 720), 3)
    (written,) = json.loads((stored / "shop/scene.json").read_text("utf-8"))
    read = scene_document(floortrack.load_scene(stored / "shop/scene.json"))
    assert written.keys() <= read.keys()
    assert [read[key] for key in ("regions", "tripwires")] == [
        written[key] for key in ("regions", "tripwires")
    ]
    for old, new in zip(written["cameras"], read["cameras"], strict=True):
        zeros = dict.fromkeys(old["intrinsics"]["distortion"], 0)
        distortion = zeros | new["intrinsics"]["distortion"]
        assert new["intrinsics"] | {"distortion": distortion} == old["intrinsics"]
        for part in ("translation", "rotation"):
            assert new["extrinsics"][part] == pytest.approx(old["extrinsics"][part])


def test_a_recording_and_its_tracks_open_whole(stored):
    recording, messages = read_recording(stored / "shop"), lines(stored / "shop/detections.jsonl")
    boxes = [sum(map(len, message["objects"].values())) for message in messages]
    assert sorted(len(frame.boxes) for frame in recording.frames()) == sorted(boxes)
    for name in ("shop/truth.jsonl", "tracks.jsonl"):
        ids = [[o["id"] for o in message["objects"]] for message in lines(stored / name)]
        assert [snapshot.ids for snapshot in read_snapshots(stored / name)] == ids


def test_stored_tracks_score_as_they_did(stored, tmp_path):
    scores = tmp_path / "scores.json"
    run("evaluate", stored / "shop", "--tracks", stored / "tracks.jsonl", "--json", scores)
    old, new = (json.loads(path.read_text("utf-8")) for path in (stored / "scores.json", scores))
    assert keys(old) <= keys(new)
    figures = [key for key, value in old.items() if isinstance(value, int | float)]
    assert len(figures) > 40 and [new[key] for key in figures] == [old[key] for key in figures]
    assert "No metric moved" in run("compare", stored / "scores.json", scores)


def test_tracks_and_events_keep_every_field(stored, tmp_path):
    inputs = stored / "shop/scene.json", stored / "shop/detections.jsonl"
    run("track", *inputs, "-o", tmp_path / "tracks.jsonl", "--events", tmp_path / "events.jsonl")
    for name in ("tracks.jsonl", "events.jsonl"):
        assert keys(lines(stored / name)) <= keys(lines(tmp_path / name))

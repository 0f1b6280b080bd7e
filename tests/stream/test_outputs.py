"""Tracks as tables, and on the Earth."""

import csv
import json
from dataclasses import replace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from msgspec.structs import replace as changed
from PIL import Image
from pyproj import Geod
from shapely.geometry import shape
from typer.testing import CliRunner

from floortrack.calibration.scene.files import load_scene, parse_scenes, save_scenes
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.cli.main import app
from floortrack.common.errors import InputError
from floortrack.common.timestamps import parse_time
from floortrack.tracker.io.geojson import present_features
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from tests.stream.hall import HALL, walk

EARTH = Geod(ellps="WGS84")


def reached(x, y, start=(52.5, 13.4), azimuth=60):
    """By geodesics: the latitude and longitude of (x, y), if the x axis points to `azimuth`."""
    turn = np.degrees(np.arctan2(y, x))
    longitude, latitude, _ = EARTH.fwd(start[1], start[0], azimuth - turn, np.hypot(x, y))
    return [latitude, longitude]


def corners(**where):
    return [[*reached(x, y, **where), 34] for x, y in ((0, 0), (40, 0), (40, 20), (0, 20))]


def placed(folder=None, **keys):
    entry = scene_document(HALL) | {"output_lla": True, "map_corners_lla": corners()} | keys
    return parse_scenes(entry, "scene.json", folder)[0]


def apart(first, second):
    return EARTH.inv(first[1], first[0], second[1], second[0])[2]


@pytest.mark.parametrize("start", [(52.5, 13.4), (-17, 179.9999), (0, 0), (78, -120)])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 3, 2, 1]], ids=["anticlockwise", "clockwise"])
def test_points_are_where_geodesics_put_them(start, order):
    earth = placed(map_corners_lla=[corners(start=start)[k] for k in order]).georeference
    for x, y, z in ((0, 0, 0), (33, 7, 2), (-60, 90, 0)):
        [place] = earth.lat_long_alt([(x, y, z)])
        assert apart(place, reached(x, y, start)) < 0.005
        assert place[2] == pytest.approx(34 + z, abs=0.005)


def test_the_corners_are_those_of_the_map_whatever_its_scale(tmp_path):
    Image.new("L", (380, 190)).save(tmp_path / "map.png")
    save_scenes([placed(tmp_path, map="map.png", scale=10)], tmp_path / "scene.json")
    [place] = load_scene(tmp_path / "scene.json").georeference.lat_long_alt([(38, 19, 0)])
    assert apart(place, corners()[2]) < 0.005


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (corners()[:3], r"map_corners_lla\[3\] is missing"),
        ([[120, 30, 0]] * 4, "less than or equal to 90"),
        ([[1, 1, 0]] * 4, "not the corners of a rectangle"),
        ([corners()[k] for k in (0, 1, 3, 2)], "not the corners of a rectangle"),
    ],
)
def test_corners_that_cannot_be_right_are_refused_if_they_are_needed(given, words):
    with pytest.raises(InputError, match=words):
        placed(map_corners_lla=given)
    assert placed(map_corners_lla=given, output_lla=False).georeference is None


@pytest.fixture
def track(tmp_path):
    note = [{"note": 'a "b", c\n'}, None, None]
    lines = [encode_frame(changed(frame, metadata=note)) for frame in walk(seconds=2)]
    (tmp_path / "in.jsonl").write_bytes(b"\n".join(lines))

    def run(scene, name, *options):
        save_scenes([scene], tmp_path / "scene.json")
        files = [str(tmp_path / file) for file in ("scene.json", "in.jsonl", name)]
        result = CliRunner().invoke(app, ["track", *files[:2], "-o", files[2], *options])
        if result.exception:
            raise result.exception
        return tmp_path / name

    return run


def objects_in(path):
    messages = map(json.loads, path.read_text().splitlines())
    return [one | {"timestamp": m["timestamp"]} for m in messages for one in m["objects"]]


def test_messages_have_lat_long_alt_if_the_scene_asks(track):
    assert "lat_long_alt" not in objects_in(track(placed(output_lla=False), "out.jsonl"))[0]
    for one in objects_in(track(placed(), "out.jsonl")):
        assert apart(one["lat_long_alt"], reached(*one["translation"][:2])) < 0.005


@pytest.mark.parametrize("options", [[], ["--smooth"]])
def test_tables_hold_what_the_messages_do(track, options):
    scene = replace(placed(), uid="=1,2")
    expected = objects_in(track(scene, "out.jsonl", *options))
    for _ in ("new", "replacing the earlier output"):
        text, binary = (track(scene, name, *options) for name in ("out.CSV", "out.parquet"))
    rows = list(csv.DictReader(text.open(newline="")))
    typed = pyarrow.parquet.read_table(binary).to_pylist()
    assert len(expected) > 50
    for one, row, other in zip(expected, rows, typed, strict=True):
        assert list(row) == list(other)
        assert (row["scene"], other["scene"]) == ("'=1,2", "=1,2")
        assert row["timestamp"] == one["timestamp"]
        assert other["timestamp"].timestamp() == other["time"] == parse_time(one["timestamp"])
        numbers = "x y z vx vy vz length width height latitude longitude altitude"
        wanted = [*one["translation"], *one["velocity"], *one["size"], *one["lat_long_alt"]]
        for found in (row, other):
            assert [float(found[name]) for name in numbers.split()] == pytest.approx(
                wanted, abs=1e-6
            )
            assert (found["id"], found["cameras"].split("/")) == (one["id"], one["visibility"])
            assert json.loads(found["metadata"] or "null") == one.get("metadata")


def test_a_run_with_nobody_in_it_gives_empty_files_of_each_format(track):
    scene = replace(placed(), area=((50, 50), (51, 50), (51, 51)))
    (track(placed(), "out.csv").parent / "in.jsonl").write_bytes(encode_frame(walk()[0]))
    assert track(scene, "out.csv").read_text().count("\n") == 1
    assert pyarrow.parquet.read_table(track(scene, "out.parquet")).num_rows == 0
    assert json.loads(track(scene, "out.geojson").read_text())["features"] == []


@pytest.mark.parametrize("name", ["theirs.csv", "theirs.parquet", "theirs.geojson"])
def test_somebody_elses_file_is_not_replaced(track, tmp_path, name):
    pyarrow.parquet.write_table(pyarrow.table({"x": [1]}), tmp_path / "theirs.parquet")
    (tmp_path / "theirs.csv").write_text("timestamp,x\n")
    (tmp_path / "theirs.geojson").write_text('{"type":"FeatureCollection","features":[]}')
    with pytest.raises(InputError, match="--overwrite"):
        track(placed(), name)


def test_geojson_has_a_line_for_each_track(track):
    expected = objects_in(track(placed(), "out.jsonl"))
    features = json.loads(track(placed(), "out.geojson").read_text())["features"]
    assert len(features) == 3
    for feature in features:
        own = [one for one in expected if one["id"] == feature["properties"]["id"]]
        places = np.array([one["lat_long_alt"] for one in own])[:, [1, 0, 2]]
        np.testing.assert_equal(shape(feature["geometry"]).coords[:], places)
        assert feature["properties"]["times"] == [one["timestamp"] for one in own]
    with pytest.raises(InputError, match="map_corners_lla"):
        track(HALL, "out.geojson")


def test_the_present_as_geojson_and_as_a_table():
    zones = {
        "regions": (Region("r", "R", ((0, 0), (0, 5), (5, 0))),),
        "tripwires": (Tripwire("w", "W", ((0, 0), (1, 1))),),
    }
    scene = replace(placed(), **zones)
    *_, tracks = (step.tracks for step in Pipeline(scene).run(walk(seconds=1)))
    shapes = [shape(feature["geometry"]) for feature in present_features(scene, tracks)]
    assert [one.geom_type for one in shapes] == ["Polygon", "LineString", *["Point"] * 3]
    assert shapes[0].exterior.is_ccw
    rows = pyarrow.table(tracks.to_table()).to_pylist()
    assert [(row["id"], row["time"], row["y"], row["var_y"]) for row in rows] == [
        (one.id, tracks.time, one.position[1], one.covariance[1, 1]) for one in tracks
    ]

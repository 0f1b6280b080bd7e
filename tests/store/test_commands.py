"""`track --data` and `history`, as a user runs them."""

import csv
import json
import os
from collections import Counter
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed
from typer.testing import CliRunner

from floortrack import InputError, Pipeline, ZoneMonitor, load_scene
from floortrack.calibration.scene.files import save_scenes
from floortrack.cli.main import app
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.store.database import open_store
from floortrack.tracker.store.filling import filling
from tests.engine.stage import camera, film, person, scene
from tests.store.made import column, counts, listed, record, steps
from tests.zones.made import ROOM

SECONDS = int(os.environ.get("FLOORTRACK_TEST_SECONDS", 200))  # 86400 for a whole day


def run(*arguments, typed=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def write(folder, site, frames):
    save_scenes([site], folder / "scene.json")
    with (folder / "detections.jsonl").open("wb") as file:
        file.writelines(encode_frame(frame) + b"\n" for frame in frames)
    return "track", folder / "scene.json", folder / "detections.jsonl", "-o", os.devnull


@pytest.mark.parametrize("options", [[], ["--smooth"]], ids=["plain", "smoothed"])
def test_history_equals_the_sums_of_the_events(tmp_path, options, state_folder):
    crowd = {"count": 5, "doors": [[4, 0.2]], "places": [[3, 8], [9, 6], [16, 9], [14, 3]]}
    shop = simulate("shop", seconds=SECONDS, fps=1, crowds=[crowd | {"stay_s": 30}]).recording
    queue = replace(shop.scene.regions[-1], min_stay_s=3)
    site = replace(shop.scene, regions=(*shop.scene.regions[:-1], queue))
    track = *write(tmp_path, site, shop.frames()), "--data", tmp_path, *options
    run(*track, "--events", tmp_path / "events.jsonl")

    expected = Counter()
    for event in map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()):
        place = event["timestamp"][:16], event.get("region_id") or event["tripwire_id"]
        expected[*place, "entries"] += len(event["entered"])
        expected[*place, "exits"] += len(event["exited"])
        expected[*place, "dwell_s"] += sum(leaver["dwell"] for leaver in event["exited"])
        for way in (track["direction"] for track in event["objects"] if "direction" in track):
            expected[*place, "forward" if way > 0 else "backward"] += 1
    text = run("history", "--data", tmp_path, "--by", "minute", "--from", "2026-01-01").stdout
    found = {
        (row["start"][:16], row["zone"], key): float(row[key] or 0)
        for row in csv.DictReader(text.splitlines())
        for key in ("entries", "exits", "dwell_s", "forward", "backward")
    }
    assert +Counter(found) == pytest.approx(+expected) and len(+expected) > 30
    print(sum(number for (*_, key), number in expected.items() if key != "dwell_s"), "events")
    assert not state_folder.exists()


def test_a_zone_whose_camera_is_silent_has_no_data(tmp_path):
    cameras = camera("near", (2, -5, 3), (2, 2, 0)), camera("far", (42, -5, 3), (42, -20, 0))
    yard = replace(ROOM, uid="yard", points=tuple((x + 40, y - 16) for x, y in ROOM.points))
    rounds = film(lambda t: [person(2, 2)], 240, 1, cameras)
    frames = [f for k, pair in enumerate(rounds) for f in pair if f.camera == "far" or k % 180 < 55]
    run(*write(tmp_path, scene(cameras, regions=(ROOM, yard)), frames), "--data", tmp_path)
    ends = "2027-01-15T08:00", "2027-01-15T08:03"
    room, other = (counts(tmp_path, uid, "minute", *ends, "stage") for uid in ("room", "yard"))
    assert column(room, "mean_occupancy") == [pytest.approx(1, abs=0.05), None, None]
    assert (column(other, "coverage"), column(other, "mean_occupancy")) == ([1] * 3, [0] * 3)
    [outage] = listed(tmp_path, "outages", *ends, "stage")
    assert (outage.camera, outage.end[11:19]) == ("near", "08:03:00")
    assert "08:00:54" <= outage.start[11:19] <= "08:00:58"


def test_the_silence_of_a_source_that_sees_nobody_is_data(tmp_path):
    site = scene(regions=(ROOM,))
    frames = [frame for some in film(lambda t: [person(1, 1)], 3, 5) for frame in some]
    another = film(lambda t: [person(-1, -1)], 3, 5)
    frames += [changed(frame, time=frame.time + 300) for some in another for frame in some]
    with filling(open_store(tmp_path), [site], 0) as fillers:
        pipeline, zones = Pipeline(site), ZoneMonitor(site)
        for step in pipeline.run(changed(frame, skips_empty=True) for frame in frames):
            fillers[site].recorder.hear(pipeline, step)
            zones.update(step.tracks)
            fillers[site].step(step.tracks, zones)
    rows = counts(tmp_path, "room", "minute", "2027-01-15T08:01", "2027-01-15T08:05", "stage")
    assert {(row.coverage, row.peak_occupancy) for row in rows} == {(1, 0)}


def test_tables_and_erasing(data):
    record(data, steps(0, 121), keep_paths=1)
    history = "history", "--data", data
    table = run(*history, "--zone", "door", "--to", "2026-01-01T02:00", "--format", "table").stdout
    assert [line.split() for line in table.splitlines()[2:]] == [
        ["2026-01-01T00:00:00+00:00", "3.3%", "0", "4"],
        ["2026-01-01T01:00:00+00:00", "no", "data", "-", "-"],
    ]
    assert CliRunner().invoke(app, [*history, "--erase", "all"], "n\n").exit_code == 1
    run(*history, "--erase", "paths", "--from", "2026-01-01T00:00:10", typed="y\n")
    assert len(run(*history, "--show", "paths").stdout.splitlines()) == 1 + 10
    assert counts(data, "room")[0].entries == 4
    run(*history, "--erase", "all", "--yes")
    assert counts(data, "room", start="2026-01-01")[0].entries is None
    assert "Added 120.0 s" in record(data, steps(0, 121))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "there is no store in"),
        (["--data", "mysql://me:secret@db/x"], "a URL like postgresql"),
        (["--data", "{}", "hall"], "no scene 'hall'; it has 's'"),
        (["--data", "{}", "--zone", "Room"], "no zone 'Room'; it has 's', 'room', 'door'"),
        (["--data", "{}", "--erase", "all", "--from", "today"], "takes no range"),
    ],
)
def test_what_cannot_be_answered(tmp_path, state_folder, arguments, cause):
    record(tmp_path, steps(0, 5))
    with pytest.raises(InputError, match=cause):
        run("history", *(argument.format(tmp_path) for argument in arguments))
    assert not state_folder.exists()


def test_scene_files_keep_the_time_zone_and_the_least_stay(tmp_path):
    path = tmp_path / "scene.json"
    site = scene(regions=(replace(ROOM, min_stay_s=8),), time_zone="America/New_York")
    save_scenes([site], path)
    written = path.read_text()
    path.write_text(written.replace("America/New_York", "america/new york"))
    assert (load_scene(path).time_zone, load_scene(path).regions) == (site.time_zone, site.regions)
    path.write_text(written.replace("America/New_York", "Tokyo"))
    with pytest.raises(InputError, match=r"time_zone.*such as Asia/Tokyo"):
        load_scene(path)

import json
import math
import os
import pty
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace as replace_frame
from typer.testing import CliRunner

from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Tripwire
from floortrack.cli.track import app
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from tests.service.rig import until
from tests.stream.hall import CAMERAS, HALL, box, message, people, walk

COMMAND = [sys.executable, "-m", "floortrack", "track"]


def write(name, frames):
    Path(name).write_bytes(b"".join(encode_frame(frame) + b"\n" for frame in frames))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scenes([HALL], "scene.json")
    write("all.jsonl", walk(3))


def track(arguments, **options):
    return CliRunner().invoke(app, arguments.split(), catch_exceptions=False, **options)


def messages(text):
    return [json.loads(line) for line in text.splitlines()]


def positions(message):
    return sorted(item["translation"][:2] for item in message["objects"])


def test_file_to_file():
    result = track("scene.json all.jsonl -o out/tracks.jsonl")
    output = messages(Path("out/tracks.jsonl").read_text())
    assert (len(output), output[-1]["timestamp"]) == (30, "2026-01-01T00:00:02.900Z")
    np.testing.assert_allclose(positions(output[-1]), sorted(people(2.9).tolist()), atol=0.15)
    assert (
        result.stderr
        == "Made 3 tracks in 30 steps. Used 120 of 120 frames; 360 of 360 boxes are in a track.\n"
    )


def test_standard_input_and_a_file_for_each_camera_give_the_same():
    for camera in CAMERAS:
        write(f"{camera.uid}.jsonl", walk(3, cameras=[camera]))
    whole = track("scene.json all.jsonl").stdout
    windows = b"\xef\xbb\xbf" + Path("all.jsonl").read_bytes().replace(b"\n", b"\r\n\r\n")
    assert track("scene.json -", input=windows).stdout == whole
    assert track("scene.json a.jsonl b.jsonl c.jsonl d.jsonl").stdout == whole


def test_motchallenge_files_give_the_same_as_messages():
    for camera, name in zip(CAMERAS, ["a.txt", "b/det/det.txt", "one.txt", "two.txt"], strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        rows = [
            f"{number},-1,{left},{top},{right - left:.1f},{bottom - top:.1f},0.9,-1,-1,-1\n"
            for number, frame in enumerate(walk(3, cameras=[camera]), 1)
            for left, top, right, bottom in frame.boxes
        ]
        Path(name).write_text("".join(rows))
    files = "a.txt b/det/det.txt c=one.txt d=two.txt"
    tables = messages(track(f"scene.json {files} --fps 10 --start 2026-01-01").stdout)
    for got, wanted in zip(tables, messages(track("scene.json all.jsonl").stdout), strict=True):
        assert got["timestamp"] == wanted["timestamp"]
        np.testing.assert_allclose(positions(got), positions(wanted), atol=1e-4)


def test_bad_lines_are_reported_without_flooding_and_the_rest_is_tracked():
    clean = track("scene.json all.jsonl").stdout
    lines = Path("all.jsonl").read_bytes().splitlines()
    second = json.loads(lines[1])
    second["objects"]["person"] += [box(x=math.nan), box(width=0)]
    lines[1:2] = [json.dumps(second).encode(), message(id="[red]z"), *[b"{oops"] * 500]
    Path("bad.jsonl").write_bytes(b"\n".join(lines))
    result = track("scene.json bad.jsonl")
    assert result.stdout == clean
    for expected in [
        "bad.jsonl, line 2: x is nan",
        "bad.jsonl, line 2: width is 0",
        "bad.jsonl, line 3: no camera '[red]z'",
        "bad.jsonl, line 4: not JSON",
        "Messages skipped: 500 bad_json, 1 unknown_camera.",
        "Boxes skipped: 1 not_finite, 1 empty_box.",
    ]:
        assert expected in result.stderr
    assert len(result.stderr.splitlines()) < 20


def test_an_overlong_line_costs_only_itself(monkeypatch):
    for module in ("files.splitting", "wire.limits"):
        monkeypatch.setattr(f"floortrack.tracker.io.{module}.MAX_PAYLOAD_BYTES", 1000)
    Path("long.jsonl").write_bytes(b"x" * 3500 + b"\n{\n" + Path("all.jsonl").read_bytes())
    report = track("scene.json long.jsonl").stderr
    assert "line 2: not JSON" in report
    assert "in a track.\nMessages skipped: 1 too_large, 1 bad_json." in report


@pytest.mark.parametrize("content", [b"", b"hello", message(id="z"), message(box(width=0))])
def test_nothing_usable_is_an_error_that_leaves_an_old_output_alone(content):
    Path("bad.jsonl").write_bytes(content)
    Path("old.jsonl").write_text("old")
    with pytest.raises(InputError, match="nothing in the input"):
        track("scene.json bad.jsonl -o old.jsonl --overwrite")
    assert Path("old.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("all.jsonl -o all.jsonl", "is an input"),
        ("all.jsonl -o link.jsonl", "is an input"),
        ("all.jsonl -o ./scene.json", "is an input"),
        ("all.jsonl --events all.jsonl", "is an input"),
        ("all.jsonl -o x --events ./x", "a file each"),
        ("all.jsonl --events x", "no regions or tripwires"),
        ("missing.jsonl", "no such file"),
        ("z=all.jsonl", "no camera 'z'"),
        ("all.jsonl --coast-s -1", "coast_s is -1"),
        ("all.jsonl --start noon", "--start"),
        ("all.jsonl --fps nan", "--fps"),
    ],
)
def test_refusals(arguments, cause):
    Path("link.jsonl").symlink_to("all.jsonl")
    with pytest.raises(InputError, match=cause):
        track(f"scene.json {arguments}")


@pytest.mark.parametrize("option", ["-o", "--events"])
@pytest.mark.parametrize(
    "content",
    [message(box()), b'{"timestamp":"2024-01-01T00:00:01.000Z","objects":[]}', b'[{"uid": "a"}]'],
)
def test_a_file_of_another_kind_is_replaced_only_when_asked(option, content):
    add_door()
    Path("other").write_bytes(content)
    with pytest.raises(InputError, match=r"does not hold.*--overwrite"):
        track(f"scene.json all.jsonl {option} other")
    assert Path("other").read_bytes() == content
    track(f"scene.json all.jsonl {option} other --overwrite")
    track(f"scene.json all.jsonl {option} other")
    assert len(messages(Path("other").read_text())) == (30 if option == "-o" else 1)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_run_that_breaks_off_leaves_everything_as_it_was(monkeypatch, failure):
    add_door()
    arguments = "scene.json all.jsonl -o tracks.jsonl --events events.jsonl"
    track(arguments)
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def flush(_):
        raise failure

    monkeypatch.setattr(Pipeline, "flush", flush)
    with suppress(OSError):
        assert track(f"{arguments} --confirm-s 1").exit_code
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_link_and_the_mode_of_an_old_output_are_kept():
    Path("real.jsonl").touch(0o600)
    Path("link.jsonl").symlink_to("real.jsonl")
    track("scene.json all.jsonl -o link.jsonl")
    assert len(messages(Path("real.jsonl").read_text())) == 30
    assert Path("link.jsonl").is_symlink() and Path("real.jsonl").stat().st_mode & 0o777 == 0o600


def test_dev_stdout_is_written_into_and_not_replaced():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        command = [*COMMAND, "scene.json", "all.jsonl", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    first, *rest = Path("log").read_text().splitlines()
    assert (first, len(rest)) == ("earlier", 30)


def test_live_input_reaches_the_file_before_it_ends():
    command, output = [*COMMAND, "scene.json", "-", "-o", "live.jsonl"], Path("live.jsonl")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(Path("all.jsonl").read_bytes())
        process.stdin.flush()
        assert until(lambda: output.exists() and output.read_text().count("\n") > 10)


def test_settings_reach_the_engine():
    output = messages(track("scene.json all.jsonl --confirm-s 2").stdout)
    assert (len(output[15]["objects"]), len(output[25]["objects"])) == (0, 3)


@pytest.mark.parametrize("option", ["", "--smooth"])
def test_several_scenes(option):
    cameras = tuple(replace(camera, uid=camera.uid * 2) for camera in CAMERAS)
    save_scenes([HALL, replace(HALL, uid="annex", name="Annex", cameras=cameras)], "two.json")
    write("annex.jsonl", [replace_frame(frame, camera=frame.camera * 2) for frame in walk(2)])
    both = messages(track(f"two.json all.jsonl annex.jsonl {option}").stdout)
    annex = messages(track(f"two.json all.jsonl annex.jsonl --scene-id annex {option}").stdout)
    assert (len(both), len(annex)) == (50, 20)
    assert [message for message in both if message["id"] == "annex"] == annex


def test_hindsight_knows_the_speed_from_the_first_steps():
    early = messages(track("scene.json all.jsonl --smooth").stdout)[1]["objects"]
    speeds = [math.hypot(*item["velocity"]) for item in early]
    assert speeds == pytest.approx([0.9] * 3, abs=0.2)


def add_door():
    door = Tripwire("door", "Door", ((0.0, 0.0), (4.0, 2.0)))
    save_scenes([replace(HALL, tripwires=(door,))], "scene.json")


def test_events():
    add_door()
    track("scene.json all.jsonl -o tracks.jsonl --events events.jsonl")
    [event] = messages(Path("events.jsonl").read_text())
    assert (event["tripwire_id"], event["objects"][0]["direction"]) == ("door", -1)


def test_standard_input_is_an_input_too():
    with Path("all.jsonl").open() as given:
        command = [*COMMAND, "scene.json", "-", "-o", "all.jsonl"]
        result = subprocess.run(command, stdin=given, capture_output=True, text=True)
    assert result.returncode == 2
    assert "is an input" in result.stderr


def test_a_terminal_shows_progress():
    screen, terminal = pty.openpty()
    command = [*COMMAND, "scene.json", "all.jsonl", "-o", "tracks.jsonl"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's way of saying that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"100%" in shown

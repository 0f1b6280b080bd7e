"""Sites from files, through the real engine."""

import json
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from typer.testing import CliRunner

from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region
from floortrack.cli.track import app
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.camera_messages import encode_frame
from tests.site.corridor import EAST, WEST, film, passing
from tests.stream.hall import HALL, START, walk


def write(frames):
    lines = (encode_frame(frame, embeddings=True) + b"\n" for frame in frames)
    Path("all.jsonl").write_bytes(b"".join(lines))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(film(10))


def track(scenes, options=""):
    """The messages, by the uid of their scene or site."""
    save_scenes(scenes, "site.json")
    arguments = f"site.json all.jsonl -o out.jsonl {options}".split()
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    told = {}
    for message in map(json.loads, Path("out.jsonl").read_text().splitlines()):
        told.setdefault(message["id"], []).append(message["objects"])
    return told


def everyone(steps):
    return {track["id"] for objects in steps for track in objects}


@pytest.mark.parametrize("options", ["", "--smooth"])
def test_people_keep_their_ids_and_the_site_shows_each_once(options):
    apart = track([replace(scene, site=None) for scene in (EAST, WEST)], options)
    assert len(everyone(apart["east"] + apart["west"])) == 4
    told = track([EAST, WEST], options)
    assert len(everyone(told["east"])) == 2 and everyone(told["east"]) == everyone(told["west"])
    for uid in told:
        for named, plain in zip(told[uid], apart[uid], strict=True):
            ours, theirs = (sorted(t["translation"][1::-1] for t in one) for one in (named, plain))
            # In a site, hindsight also draws on where a track went beyond the area.
            np.testing.assert_allclose(ours, theirs, atol=0.05 if options else 0)

    ((uid, steps),) = track([EAST, WEST], f"--site {options}").items()
    assert (uid, len(steps), everyone(steps)) == ("depot", 100, everyone(told["east"]))
    for k, objects in enumerate(steps[10:], 10):
        places = sorted((track["translation"][:2] for track in objects), key=lambda xy: xy[1])
        assert places == pytest.approx(passing(k / 10), abs=0.2)


def test_a_scene_outside_the_site_is_written_as_ever_and_events_stay_the_scenes():
    write(sorted(film(10) + walk(10), key=lambda frame: frame.time))
    room = Region("room", "Room", ((2, -4), (14, -4), (14, 4), (2, 4)))
    told = track([replace(EAST, regions=(room,)), HALL, WEST], "--site --events events.jsonl")
    assert told.keys() == {"depot", "hall"} and told["hall"] == track([HALL])["hall"]
    events = list(map(json.loads, Path("events.jsonl").read_text().splitlines()))
    assert {event["scene_id"] for event in events} == {"east"}
    assert everyone(event["entered"] for event in events) == everyone(told["depot"])


def test_the_site_option_needs_a_site():
    with pytest.raises(InputError, match="--site needs scenes with a site"):
        track([HALL], "--site")


def test_appearance_settles_who_is_who_across_a_gap_only_if_it_is_allowed():
    """Two change sides where nobody sees them, while two others teach the east what differs."""
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(4, 64))

    def people(t):
        side = 0.4 * np.clip(9 - t, -1, 1)
        return np.array([[t - 9, side], [t - 9, -side], [8, 2.5], [9, 3]])

    def unseen(frame):
        shown = abs(people(frame.time - START)[:, 0]) > 1.5
        shown &= (people(frame.time - START)[:, 0] > 0) == frame.camera.startswith("east")
        noisy = (looks + rng.normal(0, 0.4, looks.shape)).astype(np.float32)
        kept = {"boxes": frame.boxes, "scores": frame.scores, "embeddings": noisy}
        return msgspec.structs.replace(frame, **{k: v[shown] for k, v in kept.items()})

    def left_one(objects):
        walkers = [track for track in objects if abs(track["translation"][1]) < 1]
        return max(walkers, key=lambda track: track["translation"][1])["id"]

    write(map(unseen, film(14, people)))
    plain, helped = (track([EAST, WEST], option) for option in ("", "--share-embeddings"))
    assert everyone(helped["west"]) < everyone(helped["east"][-1:])
    assert left_one(helped["west"][60]) != left_one(helped["east"][-1])
    assert plain["east"][-1] != helped["east"][-1]


def test_the_manuals_example():
    save_scenes([EAST, WEST], "site.json")
    page = (Path(__file__).parents[2] / "docs/sites.md").read_text("utf-8")
    names = {"frames": film(8)}
    exec(page.split("```python\n")[1].split("```")[0], names)
    (whole,) = names["site_steps"]
    assert len(whole) == 2 and {*names["tracks"].ids} < {*whole.ids}


def between(x0, x1):
    return (x0, -5), (x1, -5), (x1, 5), (x0, 5)


@pytest.mark.parametrize("options", ["", "--smooth"])
def test_areas_that_only_touch_hand_over_at_once(options):
    scenes = [replace(WEST, area=between(-15, 0)), replace(EAST, area=between(0, 15))]
    told = track(scenes, options)
    assert len(everyone(told["east"] + told["west"])) == 2
    assert all(one["translation"][0] >= 0 for objects in told["east"] for one in objects)
    assert all(one["translation"][0] <= 0 for objects in told["west"] for one in objects)
    assert {len(objects) for objects in track(scenes, f"{options} --site")["depot"][5:]} == {2}


def test_what_lies_in_no_scenes_area_is_in_no_digest():
    scenes = [replace(WEST, area=between(-15, -2)), replace(EAST, area=between(2, 15))]
    steps = track(scenes, "--site")["depot"]
    assert min(abs(one["translation"][0]) for objects in steps for one in objects) > 1.8

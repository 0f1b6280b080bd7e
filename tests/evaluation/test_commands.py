import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from floortrack.calibration.scene.files import save_scenes
from floortrack.common.errors import InputError
from floortrack.evaluation.gates import Suite
from floortrack.evaluation.snapshots import encode_snapshot
from tests.evaluation import made

DATASETS = Path(__file__).parents[2] / "datasets"


def read(name):
    return json.loads(Path(name).read_text())


def write_tracks(name, outputs):
    Path(name).write_bytes(b"\n".join(map(encode_snapshot, outputs)))


@pytest.mark.parametrize(
    ("option", "label"),
    [
        ("", "floortrack online"),
        ("--tracker baseline", "baseline online"),
        ("--tracker bytetrack", "bytetrack online"),
        ("--smooth", "floortrack smoothed offline"),
    ],
)
def test_two_walkers_are_tracked_and_the_run_is_labelled(run, option, label):
    printed = run(f"evaluate walk --json s.json {option}")
    assert f"walk: {label}, simulated boxes, 2 cameras, 100 frames at 10 fps" in printed
    assert read("s.json")["IDF1"] > 95
    assert read("s.json")["track_ids"] == 2


def test_scoring_needs_no_opencv(run):
    program = (
        "import sys; sys.modules['cv2'] = None; from floortrack.cli.main import main;"
        "sys.argv[1:] = ['evaluate', 'walk', '--json', 's.json']; main()"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert read("s.json")["HOTA"] > 80


@pytest.mark.parametrize("name", ["cmc2-frcnn", "retail-1fps"])
def test_scores_equal_those_of_the_independent_scorer(run, shared, name):
    folder = shared / "recordings" / name
    run("track -o t.jsonl", folder / "scene.json", folder / "detections.jsonl")
    scorer = [sys.executable, shared / "tools/score.py", folder, "t.jsonl"]
    theirs = json.loads(subprocess.run(scorer, check=True, capture_output=True).stdout)
    for option in ("", "--tracks t.jsonl"):
        run(f"evaluate --json s.json {option}", folder)
        assert {key: read("s.json")[key] for key in theirs} == theirs


def test_a_scenario_is_simulated_on_the_fly_with_its_seed(run):
    scenario = {
        "floor": [10, 8],
        "seconds": 3,
        "fps": 5,
        "cameras": [{"at": [0, 0, 4], "looks_at": [5, 4], "fov": 90}],
        "crowds": [{"count": 3}],
    }
    Path("room.yaml").write_text(yaml.safe_dump(scenario))
    results = [run(f"evaluate room.yaml --tracker baseline --seed {seed}") for seed in (1, 1, 2)]
    assert results[0] == results[1]
    assert results[0].splitlines()[1:] != results[2].splitlines()[1:]


def test_convert_applies_the_selection(run):
    run("convert walk -o part --cameras cam2 --frames 10:50 --fps 5")
    assert "1 camera, 20 frames at 5 fps" in run("evaluate part --tracks walk/truth.jsonl")


@pytest.mark.parametrize(
    "command",
    [
        "convert walk -o walk --fps 5",
        "evaluate walk --json walk/about.json",
        "evaluate walk --report walk/../walk/truth.jsonl",
        "export walk/truth.jsonl -o walk/truth.jsonl --format mot --fps 10",
    ],
)
def test_no_command_overwrites_its_input(run, command):
    with pytest.raises(InputError, match="would be overwritten"):
        run(command)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate walk --tracks walk/truth.jsonl --json {}",
        "evaluate walk --tracks walk/truth.jsonl --report {}",
        "export walk/truth.jsonl --dataset walk --format mot -o {}",
        "export walk/truth.jsonl --dataset walk --format aicity2024 -o {}",
        "export tracks.jsonl --dataset walk --format aicity2025 --scene-id 1 -o {}",
    ],
)
def test_a_command_replaces_its_own_output_and_no_other(run, command):
    run("track walk/scene.json walk/detections.jsonl -o tracks.jsonl")
    other = Path("det.txt")
    other.write_text("1,-1,10,20,30,40,0.9,-1,-1,-1\n")
    with pytest.raises(InputError, match="--overwrite"):
        run(command.format(other))
    for more in (" --overwrite", ""):
        run(command.format(other) + more)
        assert not other.read_text().startswith("1,-1,10")


def test_convert_replaces_only_a_recording_of_the_same_scene(run):
    Path("copy").mkdir()
    Path("copy/detections.jsonl").write_text("recorded on Monday")
    with pytest.raises(InputError, match="--overwrite"):
        run("convert walk -o copy")
    run("convert walk -o copy --overwrite")
    run("convert walk -o copy --frames :5")
    assert len(Path("copy/truth.jsonl").read_text().splitlines()) == 5
    with pytest.raises(InputError, match="--overwrite"):
        run("convert corridor -o copy")


def test_scores_beside_the_dataset_may_be_replaced(run):
    for frames in (10, 20):
        run(f"evaluate walk --tracks walk/truth.jsonl --json walk/s.json --frames :{frames}")
    assert read("walk/s.json")["run"]["frames"] == 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--smooth --tracker baseline", "cannot be combined"),
        ("--frames 10-20", "START:STOP"),
        ("--area 0,5,1", "x from, x to"),
        ("--source-fps 5", "go with --truth"),
        ("--truth gt.txt", "needs --boxes"),
        ("--seed 1", "only a scenario"),
        ("--detector yolo11n", "no video"),
        ("--tracks walk/detections.jsonl", "line 1"),
    ],
)
def test_bad_options_name_the_cause(run, options, cause):
    with pytest.raises(InputError, match=cause):
        run(f"evaluate walk {options}")


@pytest.mark.parametrize(
    ("form", "first_row", "box_hota"),
    [
        ("mot", "1,1,-1,-1,-1,-1,1,0.0000,0.0000,0.0000", None),
        ("aicity2024", "7 1 0 ", None),
        ("aicity2025 --scene-id 17", "17 0 1 0 0.0000 0.0000 0.9000 0.6000 0.4000 1.8000 0.2", 100),
    ],
)
def test_exported_truth_scores_100(run, form, first_row, box_hota):
    write = made.write_aicity if form == "aicity2024" else made.write_smartspaces
    write(Path("data"))
    run("convert data -o copy")
    run(f"export copy/truth.jsonl -o by-dataset.txt --dataset data --format {form}")
    run(f"export copy/truth.jsonl -o out.txt --fps 30 --scene copy/scene.json --format {form}")
    assert Path("out.txt").read_text() == Path("by-dataset.txt").read_text()
    assert Path("out.txt").read_text().startswith(first_row)
    run("evaluate data --tracks out.txt --json s.json")
    assert (read("s.json")["HOTA"], read("s.json")["HOTA_3D"]) == (100, box_hota)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("500,1,-1,-1,-1,-1,1,0,0,0", "shares no time"),
        ("0,1,-1,-1,-1,-1,1,0,0,0", "counts frames from 1"),
        ("1,1,10,10,30,80,1,-1,-1,-1", "image boxes only"),
        ("9,1,10,10,30,80,1,1,0.9", "no camera number 9"),
        ("1,1,-1,-1,-1,-1,1,0,0,0\n1,1,-1,-1,-1,-1,1,2,0,0", "more than once"),
        ("1,1,-1,-1,-1,-1,1,0,0,0\n2,1,-1,-1,-1,-1,1,nan,0,0", "line 2"),
        ("1,1,-1,-1,-1,-1,1,,0,0", "line 1: x is empty"),
        ("", "no tracks"),
    ],
)
def test_a_bad_submission_is_never_scored(run, rows, cause):
    Path("t.txt").write_text(rows)
    with pytest.raises(InputError, match=cause):
        run("evaluate walk --tracks t.txt")


def test_a_suite_fails_on_a_miss_and_writes_junit(run):
    write_tracks("swap.jsonl", made.snapshots(ids=lambda k: "ab" if k < 50 else "ba"))
    write_tracks("shreds.jsonl", made.snapshots(ids=lambda k: (k // 4, -1 - k // 4)))
    gates = [
        {"name": "good", "tracks": "walk/truth.jsonl", "at_least": {"person.HOTA": 100}},
        {"name": "[red]<swap>\x1b", "tracks": "swap.jsonl", "at_most": {"switches": 1}},
        {"name": "shreds", "tracks": "shreds.jsonl", "at_most": {"rms_jerk": 10}},
        {"name": "typo", "dataset": "wakl", "at_least": {"HOTA": 1}},
    ]
    Path("suite.yaml").write_text(yaml.dump({"gates": [{"dataset": "walk"} | g for g in gates]}))
    printed = run("evaluate suite.yaml --jobs 2 --json s.json", status=1)
    assert "1 passed, 3 failed, 0 skipped" in printed
    assert "[red]<swap>\\x1b" in printed
    suite = ElementTree.parse("suite.junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert suite.find("testcase/failure").get("message") == "switches is 2, wanted <= 1"
    alarms = run("compare s.json s.json").splitlines()
    assert [line.split(":")[0] for line in alarms] == ["FAILED"] * 3
    assert alarms[1] == "FAILED: shreds: rms_jerk is not measured, wanted <= 10"


def test_an_external_suite_is_skipped_without_a_folder_but_not_for_a_wrong_one(run):
    gate = {"dataset": "walk", "tracker": "baseline", "at_least": {"IDF1": 90}}
    made.write(Path("suites/real.yaml"), {"external": True, "gates": [gate]})
    assert "with --data\n0 passed, 0 failed, 1 skipped" in run("evaluate suites/real.yaml")
    with pytest.raises(InputError, match="absent is not a folder"):
        run("evaluate suites/real.yaml --data absent")
    assert ElementTree.parse("real.junit.xml").find(".//skipped") is not None
    assert "1 passed" in run("evaluate suites/real.yaml --data .")


@pytest.mark.parametrize(
    ("gate", "cause"), [({"at_least": {"HOTTA": 1}}, "none of the metrics"), ({}, "never fail")]
)
def test_a_gate_that_checks_nothing_is_refused(run, gate, cause):
    made.write(Path("suite.yaml"), {"gates": [{"dataset": "walk"} | gate]})
    with pytest.raises(InputError, match=cause):
        run("evaluate suite.yaml")


@pytest.mark.parametrize("name", ["gates.yaml", "gates-real.yaml"])
def test_the_projects_suites_are_valid(name):
    assert len(Suite.model_validate(yaml.safe_load((DATASETS / name).read_text())).gates) > 5


def test_compare_says_what_moved_and_which_way(run):
    write_tracks("swap.jsonl", made.snapshots(ids=lambda k: "ab" if k < 50 else "ba"))
    run("evaluate walk --tracks walk/truth.jsonl --json a.json")
    run("evaluate walk --tracks swap.jsonl --json b.json")
    rows = [line.split() for line in run("compare a.json b.json").splitlines()]
    assert ["all", "HOTA", "100.0", "57.7", "-42.3", "worse"] in rows
    assert ["all", "switches", "0", "2", "+2", "worse"] in rows
    assert not any("DetA" in row for row in rows)
    run("evaluate walk --tracks swap.jsonl --json c.json --fps 5")
    assert "fps was 10" in run("compare b.json c.json")
    with pytest.raises(InputError, match="holds no scores"):
        run("compare a.json walk/about.json")


def compared(run, before, after):
    for name, gates in (("a", before), ("b", after)):
        usual = {"dataset": "walk", "tracks": "walk/truth.jsonl", "at_least": {"HOTA": 0}}
        made.write(Path(f"{name}.yaml"), {"gates": [usual | gate for gate in gates]})
        broken = any(gate.get("dataset") == "typo" for gate in gates)
        run(f"evaluate {name}.yaml --jobs 1 --json {name}.json", status=int(broken))
    return run("compare a.json b.json")


def test_compare_pairs_unnamed_gates_whose_options_changed(run):
    write_tracks("swap.jsonl", made.snapshots(ids=lambda k: "ab" if k < 50 else "ba"))
    before = [{"name": "same"}, {"fps": 5}, {"fps": 2}]
    after = [{"name": "same"}, {"fps": 2, "tracks": "swap.jsonl"}, {"fps": 5, "embeddings": "drop"}]
    printed = compared(run, before, after)
    (row,) = (line.split() for line in printed.splitlines() if " HOTA " in line)
    assert row[-6:] == ["2.0", "HOTA", "100.0", "57.7", "-42.3", "worse"]
    assert "tracker was 'tracks from truth.jsonl' and is 'tracks from swap.jsonl'" in printed
    assert "NOT COMPARED" not in printed


@pytest.mark.parametrize(
    ("after", "alarms"),
    [
        ([], ["NOT COMPARED: other is only in a.json"]),
        ([{"name": "other"}, {"name": "new"}], ["NOT COMPARED: new is only in b.json"]),
        ([{"name": "other", "cameras": "cam1"}], ["other camera cam2 is only in a.json"]),
        (
            [{"name": "other", "dataset": "typo"}],
            ["only in a.json", "FAILED: other: typo does not"],
        ),
    ],
)
def test_compare_never_passes_over_what_is_unpaired_or_failed(run, after, alarms):
    printed = compared(run, [{"name": "same"}, {"name": "other"}], [{"name": "same"}, *after])
    assert "No metric moved" not in printed
    assert [alarm for alarm in alarms if alarm not in printed] == []


def strollers(t):
    return np.array([[0.5 * t, np.sin(t), 0], [4 - 0.1 * t, 4 + 0.3 * t, 0], [9, 0.2 * t, 0]])


def scatter(places):
    return np.random.default_rng(int(1000 * places[0, 0])).normal(0, 1, places.shape)


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        (lambda p: 100 * p, "Multiplied by 0.01 (as if in centimetres), they would be 0.00 m"),
        (
            lambda p: np.add(p, [3, 9, 0]) / 0.025,
            "Multiplied by 0.025, then moved by (-3.0, -9.0) m",
        ),
        (lambda p: p * [1, -1, 1], "Read with y negated, they"),
        (lambda p: p[:, [0, 2, 1]], "Read with z as y, they"),
        (lambda p: p[:, [1, 0, 2]] * [1, -1, 1], "Turned by 90 degrees, they"),
        (lambda p: np.add(p, [2.5, 0, 0]), "Moved by (-2.5, 0.0) m, they"),
        (lambda p: 1000 + 300 * scatter(p), "Give them in metres, in the scene's world frame"),
        (lambda p: p + scatter(p), None),
        (lambda p: np.add(p, [0.2, 0, 0]), None),
    ],
)
def test_tracks_in_other_units_or_another_frame_get_a_hint(run, written, hint):
    write_tracks("walk/truth.jsonl", made.snapshots(strollers, lambda k: "abc"))
    write_tracks("t.jsonl", made.snapshots(lambda t: written(strollers(t)), lambda k: "abc"))
    printed = run("evaluate walk --tracks t.jsonl --json s.json")
    given = read("s.json").get("hint")
    assert (given is None) if hint is None else (hint in given and given in printed)


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "walk/truth.jsonl", "cam1=t.jsonl"])
def test_replay_refuses_what_no_camera_sends(run, name):
    for output in ("t.jsonl", "t.csv"):
        run("track walk/scene.json walk/detections.jsonl -o", output)
    with pytest.raises(InputError, match="not tracks, truth"):
        run("replay", name)


def test_tracking_within_evaluate_scores_as_the_file_that_track_writes(run):
    run("simulate forklifts --seconds 6 -o yard")
    run("track yard/scene.json yard/detections.jsonl -o t.jsonl")
    run("evaluate yard --json a.json")
    run("evaluate yard --json b.json --tracks t.jsonl")
    direct, filed = read("a.json"), read("b.json")
    assert len(direct["categories"]) > 1
    for key in ("HOTA", "HOTA_3D", "matched", "false", "error_m", "rms_jerk", "inside_95_ellipse"):
        assert direct[key] == pytest.approx(filed[key], abs=0.11)


def test_bytetrack_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackers", None)
    monkeypatch.delitem(sys.modules, "floortrack.evaluation.baselines.bytetrack", raising=False)
    with pytest.raises(InputError, match=r"pip install '.\[baselines\]'"):
        run("evaluate walk --tracker bytetrack")


def test_bytetrack_is_the_stronger_baseline_under_ceiling_fisheyes(run, shared):
    for tracker in ("baseline", "bytetrack"):
        options = f"--frames 200:280 --tracker {tracker} --json {tracker}.json"
        run(f"evaluate {options}", shared / "recordings/frida2-annotated")
    assert read("bytetrack.json")["HOTA"] > 75 > 40 > read("baseline.json")["HOTA"]


def test_site_wide_tracks_are_scored_against_a_recording_of_the_sites_scenes(run, caplog):
    def write_as(senders):
        messages = [json.loads(encode_snapshot(snapshot)) for snapshot in made.snapshots()]
        lines = [json.dumps({"id": uid} | message) for message in messages for uid in senders]
        Path("t.jsonl").write_text("\n".join(lines))

    scene = made.recording().scene
    halves = [replace(scene, uid=c.uid, name=c.uid, cameras=(c,)) for c in scene.cameras]
    save_scenes(halves, "walk/scene.json")
    write_as(["campus"])
    with pytest.raises(InputError, match="the same site"):
        run("evaluate walk --tracks t.jsonl")
    save_scenes([replace(half, site="campus") for half in halves], "walk/scene.json")
    run("convert walk -o copy")
    assert [scene["uid"] for scene in read("copy/scene.json")] == ["cam1", "cam2"]
    run("evaluate copy --tracks t.jsonl --json s.json")
    assert (read("s.json")["HOTA"], [*read("s.json")["cameras"]]) == (100, ["cam1", "cam2"])
    assert not caplog.text
    run("track walk/scene.json walk/detections.jsonl --site -o site.jsonl")
    run("evaluate walk --tracks site.jsonl --json a.json")
    run("evaluate walk --json b.json")
    assert read("a.json")["HOTA"] == read("b.json")["HOTA"] > 70
    with pytest.raises(InputError, match="only one"):
        run("evaluate walk --via mqtt")
    write_as(["cam1", "cam2"])
    run("evaluate walk --tracks t.jsonl")
    assert "track --site" in caplog.text

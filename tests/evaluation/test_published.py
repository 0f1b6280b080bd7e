"""The commands of the recordings' cards, and those that make the tables of results."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from benchmarks import accuracy
from floortrack.evaluation.recording import read_recording, write_recording
from tests.evaluation import made

DATASETS = Path(__file__).parents[2] / "datasets"
CARDS = (DATASETS / "recordings.md").read_text("utf-8")
GATES = yaml.safe_load((DATASETS / "gates-real.yaml").read_text("utf-8"))["gates"]


def arguments(name):
    (row,) = (line for line in CARDS.splitlines() if re.match(rf"\|[^|]*`{name}`", line))
    return row.split("|")[-2].strip(" `")


def test_every_recording_has_a_card():
    assert all(arguments(gate["dataset"]) for gate in GATES)


@pytest.mark.parametrize("name", ["wildtrack-annotated", "retail-1fps"])
def test_a_cards_command_builds_its_recording(run, shared, name):
    Path("Wildtrack").symlink_to(shared / "data/wildtrack")
    Path("scenescape-retail").symlink_to(shared / "data/scenescape-retail")
    run(f"convert {arguments(name)} -o built")
    built, published = read_recording(Path("built")), read_recording(shared / "recordings" / name)
    for ours, theirs in zip(built.truth(), published.truth(), strict=True):
        assert (ours.time, sorted(ours.ids)) == (theirs.time, sorted(theirs.ids))
        assert ours.positions.sum(axis=0) == pytest.approx(theirs.positions.sum(axis=0), abs=0.01)
    ours, theirs = (sum(f.boxes.sum() for f in one.frames()) for one in (built, published))
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.fixture
def data(tmp_path):
    """Two people who walk, under the names of two recordings."""
    for name, count in (("mot17-04", 30), ("cmc1-frcnn", 8)):
        write_recording(made.recording(made.snapshots(count=count)), tmp_path / "data" / name)
    return tmp_path / "data"


def test_the_tables_of_accuracy_hold_what_evaluate_gives(run, data):
    files = {"json": Path("tables.json"), "scores": Path("all.json")}
    accuracy.main(data, only=["mot17-04", "cmc1-frcnn"], **files)
    tables = json.loads(files["json"].read_text())
    assert [name.removeprefix("accuracy-") for name in tables] == [*accuracy.TABLES]
    others = tables["accuracy-others"]
    row = dict(zip(others["columns"], others["rows"][1], strict=True))
    for column, tracker in {
        "Online": "floortrack",
        "ByteTrack": "bytetrack",
        "Textbook": "baseline",
    }.items():
        run(f"evaluate data/mot17-04 --tracker {tracker} --json s.json")
        assert float(row[column]) == json.loads(Path("s.json").read_text())["HOTA"]
    assert tables["accuracy-summary"]["rows"][-1][0] == "The mean of all 2"
    assert "No metric moved" in run("compare all.json all.json")


def test_held_out_writes_its_table(data, tmp_path):
    program = (  # it forks, which is safe only in a process without threads
        "import typer; from benchmarks import held_out, sites;"
        "sites.SITES = {'A': ['mot17-04'], 'B': ['cmc1-frcnn']}; typer.run(held_out.main)"
    )
    options = [data, "--trials", "2", "--json", tmp_path / "t.json"]
    subprocess.run([sys.executable, "-c", program, *options], check=True, cwd=DATASETS.parent)
    table = json.loads((tmp_path / "t.json").read_text())["held-out"]
    assert table["columns"] == ["Constants chosen on", "A", "B", "Mean"]
    others, _, own, _ = ([float(cell) for cell in row[1:]] for row in table["rows"])
    assert all(best >= chosen > 50 for best, chosen in zip(own, others, strict=True))

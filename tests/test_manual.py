"""The commands of the README and the walk-through, typed into a shell one after another."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.main import get_command

from floortrack.cli import detect
from floortrack.evaluation.demo import free_address
from tests.service.rig import Serve, environment, until

ROOT = Path(__file__).parents[1]
COMMAND = re.compile(r"^cat .*?^EOF$|^[^\n]+", re.MULTILINE | re.DOTALL)


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return [command for block in blocks for command in COMMAND.findall(block)]


class Terminal(ExitStack):
    """Only the ports differ from the page's. `serve` stays running, as in a second window."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.broker, self.service = folder, free_address(), None

    def type(self, command):
        words = shlex.split(command.partition("\n")[0], comments=True)
        if words[0] == "make":  # tests/test_package.py runs the demo
            assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
        elif words[1] == "detect":  # it needs footage and PyTorch; tests/video runs it
            get_command(detect.app).commands["detect"].make_context("detect", words[2:])
        elif words[1] == "serve":
            service = Serve(self.folder, *words[2:], FLOORTRACK_EMBEDDED_BROKER=self.broker)
            self.service = self.enter_context(service).ready()
        else:
            return self.run(command)
        return ""

    def run(self, command):
        if self.service:
            command = command.replace("127.0.0.1:1883", str(self.broker))
            command = command.replace("127.0.0.1:8080", str(self.service.address))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment(PATH=path, no_proxy="127.0.0.1")
        done = subprocess.run(command, shell=True, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Terminal(tmp_path) as terminal:
        yield terminal


def test_the_readme(terminal):
    terminal.run(
        "floortrack simulate shop -o site --seed 1 && cp site/detections.jsonl boxes.jsonl"
    )
    for command in commands("README.md"):
        terminal.type(command)
    assert len(terminal.service.http.get("/api/cameras").json()) == 5
    assert "HOTA" in Path("report.html").read_text("utf-8")
    assert len(Path("tracks.jsonl").read_text().splitlines()) > 800


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_walk_through_ends_in_the_shops_counts(terminal):
    *steps, ask = commands("docs/walkthrough.md")
    said = {command.split()[1]: terminal.type(command) for command in steps}
    assert said["calibrate"].count(" good ") == 5
    rows = list(csv.DictReader(said["history"].splitlines()))

    def total(zone, column):
        return sum(int(row[column] or 0) for row in rows if row["zone"] == zone)

    # The simulated shop's own door is crossed 13 and 11 times in this minute.
    assert 9 <= total("door", "forward") <= 16 and 8 <= total("door", "backward") <= 14
    assert total("queue", "entries") >= 3

    def live_crossings():
        (door,) = json.loads(terminal.type(ask))["tripwires"]
        return door["forward"] + door["backward"]

    until(lambda: live_crossings() >= 17)

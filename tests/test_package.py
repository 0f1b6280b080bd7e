"""The wheel, installed and run outside the checkout, on a server where OpenCV cannot load."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from floortrack.commands.common import COMPILING
from tracker.engine.tracker import warm_up

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "-t", site, ROOT], check=True)
    (site / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    warm_up()
    for package in ("calibration", "evaluation", "tracker"):  # to save compiling them again
        for kernel in (ROOT / package).glob("**/__pycache__/*.nb[ic]"):
            copy = site / kernel.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(kernel, copy)
    return site


@pytest.fixture
def start(site, tmp_path):
    def start(arguments, **variables):
        return subprocess.Popen(
            [site / "bin" / "floortrack", *arguments.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(site)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def printed(process):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == 0, output
    return output


def test_it_tracks_and_says_when_it_has_to_compile(start, tmp_path):
    assert printed(start("--version")) == f"floortrack {version('floortrack')}\n"
    printed(start("simulate shop --seconds 3 -o shop"))
    track = "track shop/scene.json shop/detections.jsonl -o tracks.jsonl"
    assert printed(start(track)).startswith("Tracked ")
    assert json.loads((tmp_path / "tracks.jsonl").read_text().splitlines()[-1])["objects"]

    with start(track, NUMBA_CACHE_DIR=str(tmp_path / "empty")) as cold:
        line = cold.stdout.readline()
        cold.kill()
    assert line.strip() == COMPILING


def test_the_demo_plays_and_scores(start):
    printed(start("simulate shop --seconds 3 -o short"))
    assert "HOTA" in printed(start("demo short --once --speed 0 --http-port 0 --mqtt-port 0"))


def test_every_file_of_the_packages_is_shipped(site):
    sources = [
        path.relative_to(ROOT)
        for package in ("calibration", "evaluation", "floortrack", "tracker")
        for path in (ROOT / package).rglob("*.*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    ]
    assert len(sources) > 100
    assert [path for path in sources if not (site / path).exists()] == []

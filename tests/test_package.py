"""The wheel, installed and run outside the checkout, on a server where OpenCV cannot load."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from floortrack.cli.common import COMPILING
from floortrack.tracker.engine.tracker import warm_up

ROOT = Path(__file__).parents[1]
PACKAGES = "calibration", "cli", "common", "evaluation", "tracker"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site, source = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("build") / "source"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "node_modules")
    shutil.copytree(ROOT, source, ignore=ignored)  # setuptools builds in place
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--no-compile"]
    subprocess.check_call([sys.executable, "-m", "pip", "install", *offline, "-t", site, source])
    (site / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    warm_up()
    for package in PACKAGES:  # to save compiling them again
        for kernel in (ROOT / package).glob("**/__pycache__/*.nb[ic]"):
            copy = site / "floortrack" / kernel.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(kernel, copy)
        for module in (ROOT / package).rglob("*.py"):  # Numba goes by their times
            shutil.copystat(module, site / "floortrack" / module.relative_to(ROOT))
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
    assert printed(start(track)).startswith("Made ")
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
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    ]
    assert len(sources) > 100
    assert [path for path in sources if not (site / "floortrack" / path).exists()] == []
    assert (site / "floortrack/py.typed").exists()


def test_it_installs_one_name(site):
    names = {path.name.partition("-")[0] for path in site.iterdir()}
    assert names - {"__pycache__", "bin", "cv2.py"} == {"floortrack"}


def test_the_readme_example_runs_beside_a_users_own_modules(site, tmp_path):
    for name in PACKAGES:
        (tmp_path / f"{name}.py").touch()
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(f"{code}import floortrack; print(floortrack.__file__)")
    variables = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "example.py"]
    track, home = subprocess.check_output(command, cwd=tmp_path, env=variables).splitlines()
    assert b" person [" in track and home.decode().startswith(str(site))

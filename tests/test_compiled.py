"""Kernels are kept on disk, and compiled again when edited, damaged or not kept."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CALLER = """
from floortrack.common.compiled import kernel
{imports}

@kernel
def answer():
    return {value}
"""
RUN = """
import floortrack
floortrack.__path__.append({folder!r})
from floortrack.by_name import answer as a
from floortrack.by_module import answer as b
print(a(), b(), sum(a.stats.cache_hits.values()))
"""


def test_an_edit_to_a_callee_or_a_constant_is_noticed(tmp_path):
    callers = {
        "by_name": ("from floortrack.callee import VALUE", "VALUE"),
        "by_module": ("from floortrack import callee", "callee.VALUE"),
    }
    for name, (imports, value) in callers.items():
        (tmp_path / f"{name}.py").write_text(CALLER.format(imports=imports, value=value))

    def run(value):
        (tmp_path / "callee.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", RUN.format(folder=str(tmp_path))]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, env=variables, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "1", "0"], ["1", "1", "1"], ["2", "2", "0"]]


TINY = """
from floortrack.common.compiled import compiled, kernel

@compiled
def double(x):
    return 2 * x

@kernel
def answer():
    return double(21)
"""
ASK = """
from tiny import answer, double
{before}
print(answer(), double(0.25), sum(answer.stats.cache_hits.values()))
"""
COMPILED, LOADED = ["42", "0.5", "0"], ["42", "0.5", "1"]


def ask(folder, before=""):
    (folder / "tiny.py").write_text(TINY)
    places = {"NUMBA_CACHE_DIR": str(folder / "cache"), "XDG_CACHE_HOME": str(folder / "cache")}
    command = [sys.executable, "-B", "-c", ASK.format(before=before)]
    return subprocess.check_output(command, cwd=folder, env=os.environ | places, text=True).split()


def overwrite_machine_code(content):
    start = len(content) // 8
    return content[:start] + b"\xff" * 200 + content[start + 200 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda content: b""),
        ("nbi", lambda content: content[::-1]),
        ("nbc", lambda content: content[: len(content) // 2]),
        ("nbc", overwrite_machine_code),
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, suffix, damage):
    assert ask(tmp_path) == COMPILED
    for file in tmp_path.rglob(f"*.{suffix}"):
        file.write_bytes(damage(file.read_bytes()))
    assert [ask(tmp_path), ask(tmp_path)] == [COMPILED, LOADED]


def test_no_folder_for_the_cache_means_compiling(tmp_path):
    for name in ("cache", "__pycache__"):  # files in their place stop root too
        (tmp_path / name).touch()
    assert ask(tmp_path) == COMPILED


def test_a_cache_that_cannot_be_written_means_compiling(tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert [ask(tmp_path, full_disk), ask(tmp_path)] == [COMPILED, COMPILED]


def test_nothing_uses_numbas_own_cache():
    root = Path(__file__).parents[1]
    files = [
        f for top in ("calibration", "evaluation", "tracker") for f in root.glob(f"{top}/**/*.py")
    ]
    assert files and not [file for file in files if "cache=True" in file.read_text("utf-8")]

"""Kernels are kept on disk, and compiled again when they or what they call are edited."""

import os
import subprocess
import sys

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

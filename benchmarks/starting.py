"""Start-up with the kernels cached, against the least that such a program must spend."""

from benchmarks.measure import REPEATS, run_python, scratch_folder, track_arguments, written
from benchmarks.results import Cell, Results
from floortrack.evaluation.simulator.load import load_recording


def run(results: Results) -> None:
    with scratch_folder() as scratch:
        tiny = track_arguments(written(load_recording(people=2, seconds=1), scratch))
        pairs = [
            ("`--help`", ["-m", "floortrack", "--help"], "importing NumPy", ["-c", "import numpy"]),
            (
                "`track` on a tiny file",
                tiny,
                "importing Numba and SciPy, and calling one cached kernel",
                ["-m", "benchmarks.bare_kernel"],
            ),
        ]
        columns = ["Command", "Seconds", "Against", "Ratio"]
        results.table("start-up", columns, (_row(*pair) for pair in pairs))


def _row(name: str, ours: list[str], against: str, theirs: list[str]) -> list[Cell]:
    seconds, least = (run_python(arguments, REPEATS + 1)[0] for arguments in (ours, theirs))
    return [name, seconds, against, seconds / least]

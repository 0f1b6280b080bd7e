"""`track` at ten times the load, against 100 people whom 4 cameras see for 10 s."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import run_python, scratch_folder, time_track, track_arguments, written
from benchmarks.results import Cell, Results
from floortrack.evaluation.recording import DETECTIONS, SCENE
from floortrack.evaluation.simulator.load import load_recording

BASE = {"people": 100, "halls": 1, "seconds": 10}
GROWN = {"people": "people", "cameras": "halls", "length": "seconds"}


def run(results: Results) -> None:
    with scratch_folder() as scratch:
        columns = ["Ten times", "Seconds", "Times the time", "Times the memory"]
        results.table("growth", columns, _rows(scratch))


def _rows(scratch: Path) -> Iterator[list[Cell]]:
    def cost(name: str, options: dict) -> tuple[float, float]:
        folder = written(load_recording(**options), scratch / name)
        timing = time_track(folder / SCENE, [str(folder / DETECTIONS)], scratch / "tracks.jsonl")
        return timing.total, run_python(track_arguments(folder), 1)[1]

    base_seconds, base_memory = cost("base", BASE)
    for name, option in GROWN.items():
        seconds, memory = cost(name, BASE | {option: 10 * BASE[option]})
        yield [f"the {name}", seconds, seconds / base_seconds, memory / base_memory]

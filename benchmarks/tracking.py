"""`track`, file to file and without start-up, on simulated crowds and on recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measure import REPEATS, count_input, scratch_folder, time_track, written, yardstick
from benchmarks.results import Cell, Results
from floortrack.evaluation.metrics import score
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import DETECTIONS, SCENE
from floortrack.evaluation.simulator.load import load_recording
from floortrack.evaluation.snapshots import read_snapshots

LOADS: dict[str, dict[str, Any]] = {
    "300 people": {"people": 300},
    "1,000 people": {"people": 1000},
    "25 halls of 40 people, 100 cameras": {"people": 40, "halls": 25},
    "The same with unsynchronised shutters": {"people": 40, "halls": 25, "stagger": True},
    "10 people at 30 fps": {"people": 10, "fps": 30, "seconds": 60},
}
COLUMNS = [
    *("Input", "Messages", "Boxes", "Seconds", "µs a message", "µs a box"),
    *("Yardsticks", "Of which the engine", "HOTA"),
]


def run(results: Results, recordings: Sequence[Path] = ()) -> None:
    with scratch_folder() as scratch:
        results.table("track-crowds", COLUMNS, _crowds(scratch))
        if recordings:
            rows = (_row(f"`{folder.name}`", folder, scratch) for folder in recordings)
            results.table("track-recordings", COLUMNS, rows)


def _crowds(scratch: Path) -> Iterator[list[Cell]]:
    for number, (name, options) in enumerate(LOADS.items()):
        yield _row(name, written(load_recording(**options), scratch / str(number)), scratch)
    concourse = written(open_dataset("concourse"), scratch / "concourse")
    yield _row("The simulated concourse", concourse, scratch)


def _row(name: str, folder: Path, scratch: Path) -> list[Cell]:
    output, (messages, boxes) = scratch / "tracks.jsonl", count_input(folder)
    total, engine = time_track(folder / SCENE, [str(folder / DETECTIONS)], output)
    unit = min(yardstick(folder) for _ in range(REPEATS))
    hota = score(open_dataset(folder), read_snapshots(output))["HOTA"]
    each = 1e6 * total / messages, 1e6 * total / max(boxes, 1)
    return [name, messages, boxes, total, *each, total / unit, engine / unit, hota]

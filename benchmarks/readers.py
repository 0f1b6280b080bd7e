"""`track` on the same boxes in each kind of file, with ten times the people and the length too."""

import gzip
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import REPEATS, count_input, scratch_folder, time_track, written, yardstick
from benchmarks.results import Cell, Results
from benchmarks.rewriting import WRITERS
from floortrack.calibration.camera import Size
from floortrack.evaluation.recording import SCENE, read_recording
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.camera_messages import encode_frame

FPS = 15
LOADS = (10, 6), (100, 6), (10, 60)  # people, whom 4 cameras see, and seconds
COLUMNS = [
    *("File", "Seconds", "Yardsticks", "µs a box", "Of which outside the engine"),
    *("µs a box, 10 times the people", "µs a box, 10 times the length"),
]

Write = Callable[[Path, list[Frame], Size], object]  # one camera's frames


def _messages(kind: str, path: Path, frames: list[Frame], size: Size) -> None:
    path.write_bytes(b"\n".join(one for frame in frames for one in WRITERS[kind](frame, size)))


def _compressed(path: Path, frames: list[Frame], size: Size) -> None:
    path.write_bytes(gzip.compress(b"\n".join(map(encode_frame, frames)), 1))


def _indented(path: Path, frames: list[Frame], size: Size) -> None:
    path.write_text("\n".join(json.dumps(json.loads(encode_frame(f)), indent=2) for f in frames))


def _table(heading: str, row: str, path: Path, frames: list[Frame], size: Size) -> None:
    lines = [
        row.format(number, left, top, right - left, bottom - top)
        for number, frame in enumerate(frames, 1)
        for left, top, right, bottom in frame.boxes.tolist()
    ]
    path.write_text(heading + "\n".join(lines))


def _ultralytics(path: Path, frames: list[Frame], size: Size) -> None:
    def result(box: list[float]) -> dict[str, object]:
        corners = dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
        return {"name": "person", "class": 0, "confidence": 0.9, "box": corners}

    lists = (list(map(result, frame.boxes.round(2).tolist())) for frame in frames)
    path.write_text("\n".join(map(json.dumps, lists)))


def _yolo(path: Path, frames: list[Frame], size: Size) -> None:
    path.mkdir()
    for number, frame in enumerate(frames, 1):
        starts, ends = frame.boxes[:, :2] / size, frame.boxes[:, 2:] / size
        rows = np.hstack([(starts + ends) / 2, ends - starts]).tolist()
        text = "".join("0 {:.6f} {:.6f} {:.6f} {:.6f} 0.9\n".format(*row) for row in rows)
        (path / f"clip_{number}.txt").write_text(text)


_BOX = "{:.2f},{:.2f},{:.2f},{:.2f},0.9"
FILES: dict[str, tuple[str, Write]] = {  # each with the ending of its name
    **{kind: (".log", partial(_messages, kind)) for kind in WRITERS},
    "SceneScape, gzipped": (".gz", _compressed),
    "SceneScape, indented": (".json", _indented),
    "CSV": (".csv", partial(_table, "frame,left,top,width,height,confidence\n", "{}," + _BOX)),
    "MOTChallenge": (".txt", partial(_table, "", "{},-1," + _BOX + ",-1,-1,-1")),
    "Ultralytics JSON": (".json", _ultralytics),
    "YOLO labels": ("", _yolo),
}


def run(results: Results) -> None:
    """Yardsticks are those of SceneScape's messages."""
    with scratch_folder() as scratch:
        folders = [
            written(load_recording(people=people, seconds=seconds, fps=FPS), scratch / str(number))
            for number, (people, seconds) in enumerate(LOADS)
        ]
        results.table("readers", COLUMNS, _rows(folders))


def _rows(folders: list[Path]) -> Iterator[list[Cell]]:
    unit = min(yardstick(folders[0]) for _ in range(REPEATS))
    millions = [count_input(folder)[1] / 1e6 for folder in folders]
    for number, (name, (ending, write)) in enumerate(FILES.items()):
        timings = []
        for folder, repeats in zip(folders, (REPEATS, 1, 1), strict=True):
            sources = _sources(folder, f"{number}{ending}", write)
            output = folder / "tracks.jsonl"
            options = {"fps": FPS, "classes": "coco"}
            timings.append(time_track(folder / SCENE, sources, output, repeats, **options))
        total, engine = timings[0]
        each = [timing.total / boxes for timing, boxes in zip(timings, millions, strict=True)]
        yield [name, total, total / unit, each[0], (total - engine) / millions[0], *each[1:]]


def _sources(folder: Path, name: str, write: Write) -> list[str]:
    recording, sources = read_recording(folder), []
    frames = list(recording.frames())
    for number, camera in enumerate(recording.scene.cameras):
        path = folder / f"{number}-{name}"
        write(path, [frame for frame in frames if frame.camera == camera.uid], camera.resolution)
        sources.append(f"{camera.uid}={path}")
    return sources

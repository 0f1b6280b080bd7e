"""What reading a box costs in each format, against SceneScape's messages one on a line.

python -m benchmarks.readers
"""

import gzip
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import format_time
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.files.sources import Source, read_sources
from floortrack.tracker.io.files.tables.rows import TableOptions

BOXES = 30_000
SCENE = Scene("s", "s", (Camera("a", (1920, 1080), np.eye(3), np.eye(3), np.zeros(3)),))


def contents(per_frame: int) -> dict[str, bytes]:
    random = np.random.default_rng(0)
    frames = random.uniform(0, 800, (BOXES // per_frame, per_frame, 2)).round(2).tolist()
    messages, lists, rows = [], [], ["frame,left,top,width,height,confidence"]
    for number, corners in enumerate(frames):
        sized = [{"x": x, "y": y, "width": 80, "height": 200} for x, y in corners]
        people = [{"confidence": 0.9, "bounding_box_px": box} for box in sized]
        stamp = format_time(number / 10)
        messages.append({"id": "a", "timestamp": stamp, "objects": {"person": people}})
        boxes = [{"x1": x, "y1": y, "x2": x + 80, "y2": y + 200} for x, y in corners]
        lists.append([{"name": "person", "class": 0, "confidence": 0.9, "box": b} for b in boxes])
        rows += [f"{number},{x},{y},80,200,0.9" for x, y in corners]
    lines = "\n".join(map(json.dumps, messages)).encode()
    return {
        "messages.jsonl": lines,
        "messages.jsonl.gz": gzip.compress(lines),
        "indented.json": "\n".join(json.dumps(one, indent=2) for one in messages).encode(),
        "ultralytics.json": "\n".join(map(json.dumps, lists)).encode(),
        "table.csv": "\n".join(rows).encode(),
    }


def seconds(path: Path) -> float:
    start = process_time()
    frames = read_sources([Source(path, "a")], SCENE, TableOptions(10), Faults())
    assert sum(len(frame.boxes) for frame in frames) == BOXES
    return process_time() - start


def main() -> None:
    with TemporaryDirectory() as folder:
        for per_frame in (5, 200):
            costs = {}
            for name, content in contents(per_frame).items():
                (path := Path(folder, name)).write_bytes(content)
                costs[name] = min(seconds(path) for _ in range(3))
            ratios = (f"{name} {c / costs['messages.jsonl']:.1f}" for name, c in costs.items())
            print(f"{per_frame} boxes a frame:", ", ".join(ratios))


if __name__ == "__main__":
    main()

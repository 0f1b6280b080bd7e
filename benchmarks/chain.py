"""`calibrate auto` on a simulated corridor of ever more cameras: its CPU time and its errors.

python -m benchmarks.chain 20 100
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.measure import cpu_time, parsing_time
from benchmarks.results import Cell, JsonOption, Results
from floortrack.calibration.scene.files import load_scenes
from floortrack.cli.calibrate_auto import auto
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.io.wire.camera_messages import encode_frame

APART_M = 7
SIZES = 3, 30  # cameras
COLUMNS = "Cameras", "Placed", "Seconds", "µs a box", "Yardsticks", "Worst, m", "To a neighbour, m"


def corridor(cameras: int) -> dict[str, Any]:
    """People keep to their own stretch of it, so that it is equally busy at any length."""
    length = APART_M * cameras + 2
    crowds = [
        [
            [min(max(middle + x, 0.5), length - 0.5), y]
            for x in range(-22, 23, 11)
            for y in (0.7, 3.3)
        ]
        for middle in range(0, length + 1, 28)
    ]
    mount = {"at": [0.2, 2, 3.2], "looks_at": [4.6, 2], "k1": -0.1}
    return {
        "floor": [length, 4],
        "cameras": [mount | {"repeat": [[cameras, APART_M, 0]]}],
        "crowds": [{"count": 11, "pause_s": 1, "places": places} for places in crowds],
    }


def measure(cameras: int, folder: Path, seconds: float = 90) -> list[Cell]:
    """The errors are those that are left once the two world frames are aligned."""
    simulation = simulate(corridor(cameras), 7, seconds=seconds, fps=4)
    frames, boxes, scene = list(simulation.frames()), folder / "boxes.jsonl", folder / "scene.json"
    lines = list(map(encode_frame, frames))
    boxes.write_bytes(b"\n".join(lines))

    def command() -> None:
        with suppress(typer.Exit):  # for a camera that is left out
            auto(scene, [str(boxes)], ["1920x1080"], overwrite=True)

    spent, found = cpu_time(command), load_scenes(scene)[0].cameras
    ours = {camera.uid: complex(*camera.position[:2]) for camera in found}
    true = [camera for camera in simulation.true_scene.cameras if camera.uid in ours]
    here, there = np.array([(ours[c.uid], complex(*c.position[:2])) for c in true]).T
    errors = np.polyval(np.polyfit(here, there, 1), here) - there
    speed = spent, 1e6 * spent / sum(len(f.boxes) for f in frames), spent / parsing_time(lines)
    return [cameras, len(found), *speed, np.abs(errors).max(), np.abs(np.diff(errors)).max()]


def run(results: Results, sizes: Sequence[int] = SIZES) -> None:
    with TemporaryDirectory() as folder:
        measure(SIZES[0], Path(folder), seconds=40)  # loads the libraries and the compiled code
        results.table("chain", COLUMNS, (measure(size, Path(folder)) for size in sizes))


def main(
    cameras: Annotated[list[int] | None, typer.Argument()] = None, json: JsonOption = None
) -> None:
    run(Results(json), cameras or SIZES)


if __name__ == "__main__":
    typer.run(main)

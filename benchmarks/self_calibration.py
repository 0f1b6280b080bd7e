"""`calibrate auto` on real recordings, from their boxes and image sizes alone.

python -m benchmarks.self_calibration RECORDINGS
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.measure import cpu_time, scratch_folder
from benchmarks.results import Cell, JsonOption, Results
from floortrack.calibration.scene.files import load_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.motion import Motion
from floortrack.cli.calibrate_auto import auto
from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics import pair
from floortrack.evaluation.metrics.standard import hota_scores
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.recording import DETECTIONS, Recording, read_recording
from floortrack.evaluation.selection import shaken
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.pipeline import Pipeline

NAMES = ["cmc1-frcnn", "cmc2-fairmot", "cmc2-frcnn", "pets-5cam", "terrace-detr"]
NAMES += ["terrace-annotated", "wildtrack-detector", "frida2-annotated"]
COLUMNS = "Recording", "Cameras placed", "HOTA", "With its own scene", "Error of scale (%)"
SHAKES = 5


def _fit(ours: Floats, theirs: Floats) -> Motion:
    """The turn, shift and scale that lay places (n, 2 or more) on others."""
    here, there = (places[:, 0] + 1j * places[:, 1] for places in (ours, theirs))
    return Motion(*map(complex, np.polyfit(here, there, 1)))


def _aligned(recording: Recording, scene: Scene, start: Motion) -> tuple[float, float]:
    """HOTA with the tracks laid on the truth, and the scale that this took."""
    truth, scores = tabulate_truth(recording.truth()), []
    for seed in range(SHAKES):
        steps = [step.tracks for step in Pipeline(scene).run(shaken(recording, seed).frames())]
        motion = start
        for _ in range(4):
            moved = [np.c_[motion.places(s.positions[:, :2]), s.positions[:, 2]] for s in steps]
            snapshots = (
                Snapshot(s.time, s.ids, s.categories, at)
                for s, at in zip(steps, moved, strict=True)
            )
            pairing = pair(recording, truth, snapshots)
            true, tracked = pairing.matches
            more = _fit(tracked["position"], true["position"])
            motion = Motion(more.factor * motion.factor, more.factor * motion.shift + more.shift)
        scores.append(hota_scores(pairing, *pairing.similar)["HOTA"])
    return float(np.mean(scores)), abs(motion.factor)


def measure(folder: Path) -> list[Cell]:
    recording = read_recording(folder)
    own = {camera.uid: camera for camera in recording.scene.cameras}
    sizes = [f"{uid}={camera.resolution[0]}x{camera.resolution[1]}" for uid, camera in own.items()]
    fisheyes = [uid for uid, camera in own.items() if camera.fisheye]
    with scratch_folder() as scratch:

        def command() -> None:
            with suppress(typer.Exit):  # for a camera that is left out
                auto(scratch / "scene.json", [str(folder / DETECTIONS)], sizes, fisheye=fisheyes)

        cpu_time(command)
        found = replace(load_scenes(scratch / "scene.json")[0], classes=recording.scene.classes)
    positions = np.array([(camera.position, own[camera.uid].position) for camera in found.cameras])
    motion = _fit(positions[:, 0], positions[:, 1])
    hota, scale = _aligned(recording, found, motion)
    own_hota, _ = _aligned(recording, recording.scene, Motion())
    placed = f"{len(found.cameras)} of {len(own)}"
    return [f"`{folder.name}`", placed, hota, own_hota, round(100 * abs(scale - 1))]


def main(
    data: Annotated[Path, typer.Argument(help="The real recordings' folder.")],
    json: JsonOption = None,
) -> None:
    rows = (measure(data / name) for name in NAMES)
    Results(json).table("self-calibration", COLUMNS, rows)


if __name__ == "__main__":
    typer.run(main)

"""Prints what each of the engine's mechanisms is worth: the change in HOTA with it switched off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy.spatial.transform import Rotation

from floortrack.evaluation.metrics import pair
from floortrack.evaluation.metrics.standard import standard_scores
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.selection import with_cameras, with_frames
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.engine.parameters import Parameters
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.frame import Frame
from floortrack.tracker.pipeline import Pipeline

TRUNCATIONS = "foot", "foot_occluded", "side", "side_occluded", "head"
SWITCHED_OFF: dict[str, dict[str, Any]] = {
    "Truncated edges": {f"truncation_{e}": 0 for e in TRUNCATIONS} | {"truncated_sides": 0},
    "Bodies that taper": {"taper": 0},
    "Detector confidence": {"score_slope": 0, "score_noise": 0, "start_score": 0},
    "Sway": {"sway": 0},
    "Changes of posture": {"posture": 0, "vanished_belief": 0, "swerve": 0},
    "Reassociation": {"reassociation": 0},
    "Ambiguous matches pull less": {"ambiguity": 0},
    "Appearance": {"appearance": 0},
    "Misses": {"miss": 0},
    "Occluded objects are not missed": {"occlusion": 0},
    "Overlapped boxes vouch less": {"overlap_discount": 0},
    "Odd sizes raise suspicion": {"odd_size": 0},
    "Merging duplicates": {"merge_distance": 0},
    "Re-identification": {"return_rate": 1e-30},
    "Learned doors": {"entrances": 0},
    "Learned noise": {"noise_rate": 0},
    "Learned rotation bias": {"rotation_bias_rate": 0},
    "Learned blind spots": {"occlusion_prior": 1e9, "place_prior": 1e9},
    "Learned sizes": {"size_learning": 0},
}


@dataclass
class Case:
    recording: Recording

    def __post_init__(self) -> None:
        steps = Pipeline(self.recording.scene).run(self.recording.frames())
        self._steps: list[Sequence[Frame]] = [step.frames for step in steps]
        self._truth = tabulate_truth(self.recording.truth())

    def hota(self, parameters: Parameters) -> float:
        tracker = Tracker(self.recording.scene, parameters=parameters)
        outputs = (
            Snapshot(t.time, t.ids, t.categories, t.positions)
            for t in map(tracker.update, self._steps)
        )
        pairing = pair(self.recording, self._truth, outputs)
        return float(standard_scores(pairing)["HOTA"] or 0)


def _subsets(recording: Recording, count: int) -> list[Recording]:
    uids = [camera.uid for camera in recording.scene.cameras]
    return [with_cameras(recording, list(chosen)) for chosen in combinations(uids, count)]


def _knocked(recording: Recording, number: int) -> Recording:
    """With one camera's stated direction 2 degrees to the side."""
    cameras = list(recording.scene.cameras)
    turned = cameras[number].rotation @ Rotation.from_euler("y", 2, degrees=True).as_matrix()
    cameras[number] = replace(cameras[number], rotation=turned)
    return replace(recording, scene=replace(recording.scene, cameras=tuple(cameras)))


def _real_columns(data: Path) -> dict[str, list[Recording]]:
    names = "wildtrack-annotated", "wildtrack-detector", "cmc2-frcnn", "cmc2-fairmot"
    annotated, detector, frcnn, fairmot = (open_dataset(data / name) for name in names)
    halves = [with_frames(fairmot, start, None, fairmot.fps / 2) for start in (0, 1)]
    return {
        "annotated": [annotated],
        "detector": [detector],
        "knocked": [_knocked(detector, 2), _knocked(detector, 5)],
        "frcnn": [frcnn, *_subsets(frcnn, 3)],
        "fairmot": [*_subsets(fairmot, 2), *halves],
        "retail": [open_dataset(data / "retail-1fps")],
    }


def main(
    data: Annotated[Path | None, typer.Argument(help="The real recordings' folder.")] = None,
) -> None:
    recordings = _real_columns(data) if data else {}
    for name, seconds in [("corridor", 60), ("concourse", 20), ("warehouse", 8), ("highway", 25)]:
        recordings[name] = [simulate(name, seed=101, seconds=seconds).recording]
    columns = [[Case(recording) for recording in column] for column in recordings.values()]

    def scores(parameters: Parameters) -> np.ndarray:
        return np.array([np.mean([case.hota(parameters) for case in column]) for column in columns])

    print("| Switched off", *recordings, sep=" | ", end=" |\n")
    print("|---" * (len(columns) + 1), end="|\n")
    base = scores(Parameters())
    print("| Nothing (HOTA)", *(f"{value:.1f}" for value in base), sep=" | ", end=" |\n")
    for name, changes in SWITCHED_OFF.items():
        cells = (f"{change:+z.1f}" for change in scores(Parameters(**changes)) - base)
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    typer.run(main)

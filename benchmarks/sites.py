"""The recordings by site, ready to be tracked again and again with other parameters."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.evaluation.metrics import pair
from floortrack.evaluation.metrics.standard import standard_scores
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.selection import shaken
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.engine.parameters import Parameters
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.pipeline import Pipeline

SITES = {
    "Wildtrack": ["wildtrack-annotated", "wildtrack-detector"],
    "CMC": ["cmc2-frcnn", "cmc2-fairmot"],
    "Terrace": ["terrace-annotated", "terrace-detr"],
    "PETS": ["pets-1cam", "pets-5cam"],
    "MOT17": ["mot17-04", "mot17-09"],
    "Fisheyes": ["frida2-annotated", "cepdof-lunch1"],
    "Shelf": ["shelf-openpose"],
    "Retail": ["retail-1fps"],
}


class Case:
    def __init__(self, recording: Recording, runs: int) -> None:
        self._recording, self._truth = recording, tabulate_truth(recording.truth())
        films = (shaken(recording, seed).frames() for seed in range(runs))
        self._films = [[s.frames for s in Pipeline(recording.scene).run(film)] for film in films]

    def hota(self, parameters: Parameters) -> float:
        """The mean of the shaken runs."""
        scores = []
        for film in self._films:
            tracker = Tracker(self._recording.scene, parameters=parameters)
            outputs = (
                Snapshot(t.time, t.ids, t.categories, t.positions)
                for t in map(tracker.update, film)
            )
            scores.append(standard_scores(pair(self._recording, self._truth, outputs))["HOTA"] or 0)
        return float(np.mean(scores))


def real_sites(data: Path) -> dict[str, list[Recording]]:
    return {site: [open_dataset(data / name) for name in names] for site, names in SITES.items()}


def knocked(recording: Recording, number: int, axis: str, degrees: float) -> Recording:
    """With one camera's stated rotation turned about an axis of its own frame."""
    cameras = list(recording.scene.cameras)
    turn = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    cameras[number] = replace(cameras[number], rotation=cameras[number].rotation @ turn)
    return replace(recording, scene=replace(recording.scene, cameras=tuple(cameras)))


_cases: list[list[Case]] = []  # a global, so that forked workers share it


def score_all(
    columns: dict[str, list[Recording]], trials: Iterable[Parameters], runs: int
) -> Iterator[np.ndarray]:
    """For each trial, each column's mean HOTA."""
    _cases[:] = [[Case(recording, runs) for recording in column] for column in columns.values()]
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        yield from pool.map(_score, trials)


def _score(parameters: Parameters) -> np.ndarray:
    return np.array([np.mean([case.hota(parameters) for case in column]) for column in _cases])

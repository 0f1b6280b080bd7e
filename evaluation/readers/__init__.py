"""Datasets as they are published, each recognised by its files."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from floortrack.common.errors import InputError
from floortrack.evaluation.readers.aicity import read_aicity
from floortrack.evaluation.readers.i24 import SUFFIX as I24_SUFFIX
from floortrack.evaluation.readers.i24 import read_i24
from floortrack.evaluation.readers.scenescape import read_scenescape
from floortrack.evaluation.readers.smartspaces import read_smartspaces
from floortrack.evaluation.readers.wildtrack import read_wildtrack
from floortrack.evaluation.recording import Recording, read_recording

Reader = Callable[[Path], Recording]
RESULTS = (b'{\n  "HOTA"', b"<!DOCTYPE html>")  # how scores and reports begin

# Any one of a layout's marks is enough: its reader then names whatever else is missing.
LAYOUTS: dict[str, tuple[Reader, tuple[str, ...]]] = {
    "a recording": (read_recording, ("truth.jsonl", "about.json", "detections.jsonl")),
    "Wildtrack": (read_wildtrack, ("annotations_positions", "calibrations")),
    "SceneScape": (read_scenescape, ("gtLoc.json",)),
    "AI City 2024": (read_aicity, ("ground_truth.txt", "camera_*/calibration.json")),
    "SmartSpaces 2025": (read_smartspaces, ("ground_truth.json", "calibration.json")),
    "I-24 3D": (read_i24, ("obj/*_annotations.csv", "hg/*_hg.json")),
}


def open_dataset(
    dataset: str | Path, seed: int | None = None, scenario: Mapping[str, Any] | None = None
) -> Recording:
    """A dataset's folder, or a scenario's name or file, with its seed and keys to change."""
    path = Path(dataset)
    reader = read_i24 if path.name.endswith(I24_SUFFIX) else _recognise(path)
    changes = dict(scenario or {}) | ({} if seed is None else {"seed": seed})
    if reader is None:
        return _simulate(path, changes)
    if changes:
        raise InputError(f"{path} is recorded data: only a scenario takes {', '.join(changes)}")
    return reader(path)


def input_files(source: str | Path) -> Iterator[Path]:
    """Every file that may be read for a dataset or another input: all but our own results."""
    path = Path(source)
    if path.name.endswith(I24_SUFFIX):
        path = path.absolute().parent.parent
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as content:
                if not content.read(64).startswith(RESULTS):
                    yield file


def _recognise(folder: Path) -> Reader | None:
    for reader, marks in LAYOUTS.values():
        if folder.is_dir() and any(any(folder.glob(mark)) for mark in marks):
            return reader
    return None


def _simulate(path: Path, changes: dict[str, Any]) -> Recording:
    from floortrack.evaluation.simulator.scenario import shipped
    from floortrack.evaluation.simulator.simulation import simulate

    if str(path) in shipped() or (path.is_file() and path.suffix.lower() in (".yaml", ".yml")):
        return simulate(str(path), **changes).recording
    if not path.exists():
        raise InputError(f"{path} does not exist, and is none of the scenarios {[*shipped()]}")
    if not path.is_dir():
        raise InputError(
            f"{path} is a file: give a dataset's folder, a scenario's YAML file, or a scene file "
            "with --truth, --boxes and --source-fps"
        )
    for depth in ("*", "*/*"):
        if inner := [str(folder) for folder in sorted(path.glob(depth)) if _recognise(folder)]:
            raise InputError(
                f"{path} is not itself a dataset; choose one in it, such as {inner[0]}"
            )
    marks = ", ".join(f"{marks[0]} ({name})" for name, (_, marks) in LAYOUTS.items())
    raise InputError(f"{path} is not a dataset in a known layout: it has none of {marks}")

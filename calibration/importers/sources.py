"""Recognising a calibration source by its content, and importing it as scenes."""

from pathlib import Path
from typing import Any

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers import nvidia, opencv
from floortrack.calibration.importers.colmap import read_colmap
from floortrack.calibration.importers.projection import Resolution, read_matrices
from floortrack.calibration.scene.files import parse_scenes, scene_entries
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import scene_document, uid_from
from floortrack.common.documents import about, read_document
from floortrack.common.errors import InputError

COLMAP_FILES = ("cameras.txt", "images.txt", "points3D.txt")
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".p")


def inputs_among(source: Path, output: Path) -> list[Path]:
    """The inputs that `output` could be. An earlier import into the source's folder is none."""
    folder = source.parent if source.name in COLMAP_FILES else source
    if not folder.is_dir():
        return [source]
    inside = output.is_file() and output.resolve().is_relative_to(folder.resolve())
    earlier = inside and output.suffix.lower() in opencv.SUFFIXES and _kind(output) == "scene"
    return [output] if inside and not (earlier and list(_by_kind(folder)) != ["scene"]) else []


def holds_only_a_lens(source: Path) -> bool:
    if not source.is_file() or not opencv.storage_files(source):
        return False
    entry = opencv.read_storage(source)
    return "camera_matrix" in entry and "tvec" not in entry


def import_scenes(
    source: Path,
    units: str | None = None,
    resolution: Resolution = None,
    alignment: Path | None = None,
) -> list[Scene]:
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if source.name in COLMAP_FILES:
        source = source.parent
    kinds = _by_kind(source)
    if "colmap" not in kinds and alignment is not None:
        raise InputError(f"--align is for COLMAP text models, and {source} has no cameras.txt")
    if list(kinds) == ["scene"]:
        return [scene for path in kinds["scene"] for scene in _scene_file(path, units)]
    with about(str(source)):
        cameras = _cameras(source, kinds, units, resolution, alignment)
    name = source.resolve().stem
    # Passing through the file format gives imports the checks that every scene file gets.
    scene = Scene(uid_from(name), name, tuple(cameras))
    return parse_scenes(scene_document(scene), str(source))


def _by_kind(source: Path) -> dict[str, list[Path]]:
    if (source / "cameras.txt").is_file():
        return {"colmap": [source]}
    kinds: dict[str, list[Path]] = {}
    for path in opencv.storage_files(source):
        if path.name != "ground_truth.json":  # gigabytes, beside SmartSpaces' calibration
            kinds.setdefault(_kind(path), []).append(path)
    if texts := [path for path in sorted(source.glob("*")) if path.suffix.lower() in TEXT_SUFFIXES]:
        kinds["matrices"] = texts
    # A scene beside other calibrations is an earlier import, and any stray file counts as matrices.
    for weaker in ("scene", "matrices") if texts else ("matrices", "scene"):
        if len(kinds) > 1:
            kinds.pop(weaker, None)
    return kinds


def _kind(path: Path) -> str:
    data: Any = {} if path.suffix.lower() == ".xml" else read_document(path)
    first = data[0] if isinstance(data, list) and data else data
    keys = first.keys() if isinstance(first, dict) else set()
    if nvidia.AICITY_KEY in keys:
        return "aicity"
    if keys & {nvidia.CENTRED_KEY, nvidia.PIXELS_KEY} and first is data:
        return "deepstream"
    if keys & {"cameras", "results", "sensors"}:
        listed = isinstance(first.get("sensors"), list) and "cameras" not in keys
        return "smartspaces" if listed else "scene"
    return "opencv" if opencv.read_storage(path).keys() & {"camera_matrix", "rvec"} else "matrices"


def _scene_file(path: Path, units: str | None) -> list[Scene]:
    data = read_document(path)
    for entry in scene_entries(data):
        if units and isinstance(entry, dict):
            entry.setdefault("units", units)
    return parse_scenes(data, str(path), path.parent)


def _cameras(
    source: Path,
    kinds: dict[str, list[Path]],
    units: str | None,
    resolution: Resolution,
    alignment: Path | None,
) -> list[Camera]:
    if len(kinds) > 1:
        examples = " and ".join(paths[0].name for paths in kinds.values())
        raise InputError(f"{examples} are in different formats: import one kind at a time")
    kind, paths = next(iter(kinds.items()), ("matrices", []))
    if kind == "colmap":
        return read_colmap(source, alignment, units)
    if kind == "opencv":
        return opencv.read_opencv(source, units, resolution)
    if kind == "deepstream":
        return nvidia.read_deepstream(paths, units, resolution)
    if kind == "matrices":
        if not paths and source.is_dir():
            raise InputError("no calibration files were found; export a COLMAP model as text first")
        return read_matrices(paths or [source], units, resolution)
    if units not in (None, "m") or resolution not in (None, nvidia.DATASET_RESOLUTION):
        raise InputError("this format fixes its units and resolution: leave those options out")
    if kind == "smartspaces":
        return [camera for path in paths for camera in nvidia.read_smartspaces(path)]
    names = [
        path.resolve().parent.name if path.stem == "calibration" else path.stem for path in paths
    ]
    return [nvidia.read_aicity(path, name) for path, name in zip(paths, names, strict=True)]

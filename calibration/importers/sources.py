"""Recognising a calibration source by its content, and importing it as scenes or as a lens."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers import floor_maps, nvidia, scenescape, toolkits, tsai
from floortrack.calibration.importers.alignment import aligned
from floortrack.calibration.importers.colmap import read_colmap
from floortrack.calibration.importers.documents import STRUCTURED, Document, load
from floortrack.calibration.importers.frame import to_floor_frame
from floortrack.calibration.importers.projection import looks_like_matrices, read_matrices
from floortrack.calibration.importers.records import camera_entries
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.calibration.importers.sanity import check_cameras, check_lens
from floortrack.calibration.scene.camera_entry import lens_document, parse_lens
from floortrack.calibration.scene.files import parse_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import scene_document, uid_from
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.common.inputs import plain_name

COLMAP_FILES = ("cameras.txt", "images.txt", "points3D.txt")
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".p")
READERS: dict[str, Callable[[list[Document], Options], Rig]] = {
    "aicity": nvidia.read_aicity,
    "smartspaces": nvidia.read_smartspaces,
    "deepstream": nvidia.read_deepstream,
    "opencv": toolkits.read_opencv,
    "easymocap": toolkits.read_easymocap,
    "kalibr": toolkits.read_kalibr,
    "tsai": tsai.read_tsai,
    "cityflow": floor_maps.read_cityflow,
    "epfl": floor_maps.read_epfl,
    "homography": floor_maps.read_bare,
    "matrices": read_matrices,
}
# Each gives way to any other kind. A scene beside other calibrations is an earlier import.
_WEAKER = ("unknown", "scene", "homography", "matrices", "epfl")


@dataclass
class Imported:
    inputs: list[Path]
    scenes: list[Scene] = field(default_factory=list)
    lens: Camera | None = None  # in place of scenes
    unused: list[str] = field(default_factory=list)  # keys, then files


@np.errstate(all="ignore")  # absurd numbers end in a refusal
def import_source(source: Path, options: Options) -> Imported:
    """From a file or a folder."""
    if not source.exists():
        raise InputError(f"{source} does not exist")
    source = source.parent if source.name in COLMAP_FILES else source
    if (source / "cameras.txt").is_file():
        with about(str(source)):
            found = Imported([source / name for name in COLMAP_FILES])
            return _finish(found, read_colmap(source, options), source, options)
    kind, documents, passed_over = _recognise(source)
    found = Imported([document.path for document in documents])
    with about(str(source)):
        if kind == "scene":
            found.scenes = [s for one in documents for s in scenescape.read_scenes(one, options)]
            _check(found, options)
        else:
            _finish(found, READERS[kind](documents, options), source, options)
    keys = dict.fromkeys(key for document in documents for key in document.unused() if key)
    found.unused = [*keys, *(str(path.relative_to(source)) for path in passed_over)]
    return found


def read_cameras(source: Path, options: Options) -> list[Camera]:
    """Those of a dataset, taken on trust."""
    kind, documents, _ = _recognise(source)
    with about(str(source)):
        if kind == "scene":
            raise InputError("this is a scene, not the dataset's calibration")
        return to_floor_frame(READERS[kind](documents, options), options).cameras


def _finish(found: Imported, rig: Rig, source: Path, options: Options) -> Imported:
    """Passing through the file format gives imports the checks that every scene file gets."""
    if not rig.cameras:
        raise InputError("it holds no camera")
    if options.lens_of or not rig.posed:
        lenses = {camera.uid: camera for camera in rig.cameras}
        if (lens := lenses.get(options.lens_of or min(lenses))) is None:
            raise InputError(f"--lens-of is {options.lens_of!r}: choose one of {list(lenses)[:20]}")
        found.lens = parse_lens({"uid": lens.uid, **lens_document(lens)})
        return _check(found, options)
    if options.align:
        rig = aligned(rig, options.align, options.units)
    elif rig.floorless:
        raise InputError(
            f"{rig.floorless}: give --align with the measured positions of three or more cameras, "
            "or with a scene that has one of them"
        )
    else:
        rig = to_floor_frame(rig, options)
    name = plain_name(source.resolve()).stem
    scene = Scene(uid_from(name), name, tuple(rig.cameras))
    scene = replace(scene, regions=tuple(rig.regions), tripwires=tuple(rig.tripwires))
    found.scenes = parse_scenes(scene_document(scene), "as imported")
    return _check(found, options)


def _check(found: Imported, options: Options) -> Imported:
    if options.check:
        if found.lens:
            check_lens(found.lens)
        for scene in found.scenes:
            check_cameras(scene.cameras, up_is_known=bool(options.up or options.align))
    return found


def _recognise(source: Path) -> tuple[str, list[Document], list[Path]]:
    """The source's kind, its documents, and the files that were passed over."""
    files = _files(source)
    kinds: dict[str, list[Document]] = {}
    for path in files:
        if path == source or plain_name(path).suffix.lower() in STRUCTURED:
            document = load(path)
        elif path.stat().st_size < 100_000:  # beyond that, text is boxes or truth
            document = Document(path, None)
            with suppress(InputError):
                document = load(path)
        else:
            continue
        kinds.setdefault(_kind(document), []).append(document)
    for weaker in _WEAKER:
        if len(kinds) > 1:
            kinds.pop(weaker, None)
    if len(kinds) > 1:
        examples = " and ".join(documents[0].path.name for documents in kinds.values())
        raise InputError(f"{examples} are in different formats: import one kind at a time")
    kind, documents = next(iter(kinds.items()), ("unknown", []))
    if kind == "unknown":
        raise InputError(
            f"{source} is in no known format: `floortrack calibrate import --help` lists them. "
            "Export a COLMAP model as text first"
        )
    if kind == "easymocap" and source.is_file():  # either of its two files stands for both
        halves = [source.with_stem(stem) for stem in ("intri", "extri")]
        documents += [load(p) for p in halves if source in halves and p != source and p.is_file()]
    used = {document.path for document in documents}
    return kind, documents, [path for path in files if path not in used]


def _files(source: Path) -> list[Path]:
    """Where Wildtrack has `intrinsic_zero`, that is the lens that goes with its pictures."""
    if not source.is_dir():
        return [source]
    return [
        path
        for path in sorted(source.rglob("*"))
        if plain_name(path).suffix.lower() in (*STRUCTURED, *TEXT_SUFFIXES)
        and (path.suffix not in TEXT_SUFFIXES or path.parent == source or "calib" in path.name)
        and path.is_file()
        and not path.name.startswith(".")
        and path.name != "ground_truth.json"  # gigabytes, beside SmartSpaces' calibration
        and path.parent.name != "annotations_positions"
        and not (
            path.parent.name == "intrinsic_original"
            and path.parent.with_name("intrinsic_zero").is_dir()
        )
    ]


def _kind(document: Document) -> str:
    data = document.data
    keyed = data if isinstance(data, dict) else {}
    tests: dict[str, Callable[[], object]] = {
        "cityflow": lambda: f"{floor_maps.CITYFLOW_KEY}:" in document.text,
        "epfl": lambda: floor_maps.EPFL_KEY in document.text,
        "aicity": lambda: nvidia.AICITY_KEY in keyed,
        "deepstream": lambda: keyed.keys() & {nvidia.CENTRED_KEY, nvidia.PIXELS_KEY},
        "scene": lambda: scenescape.is_scene(data),
        "smartspaces": lambda: isinstance(keyed.get("sensors"), list),
        "tsai": lambda: tsai.is_tsai(keyed),
        "easymocap": lambda: toolkits.is_easymocap(keyed),
        "kalibr": lambda: toolkits.is_kalibr(keyed),
        "opencv": lambda: next(camera_entries(data, ""), None),
        "homography": lambda: floor_maps.is_bare(document.text or data),
        "matrices": lambda: looks_like_matrices(document),
    }
    return next((kind for kind, test in tests.items() if test()), "unknown")

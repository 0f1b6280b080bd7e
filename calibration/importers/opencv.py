"""OpenCV's FileStorage, as XML or YAML: a file per camera, or one each for its lens and pose."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import numbers, posed, to_floor_frame
from floortrack.calibration.importers.projection import Resolution, image_size
from floortrack.common.documents import about, read_document, read_small
from floortrack.common.errors import InputError

SUFFIXES = (".xml", ".yml", ".yaml", ".json")
WILDTRACK = {"CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3"}
_SPELLINGS = {
    "camera_matrix": "cameramatrix k intrinsicmatrix mtx",
    "distortion_coefficients": "distortioncoefficients distcoeffs distortion dist d",
    "rvec": "rvec r rotation rotationmatrix",
    "tvec": "tvec t translation",
    "image_width": "imagewidth width",
    "image_height": "imageheight height",
    "model": "distortionmodel fisheyemodel fisheye",
}
_KEYS = {other: key for key, others in _SPELLINGS.items() for other in others.split()}
_PREFIX = re.compile(r"^(intr|extr)(insics?)?[_-]|[_-](intr|extr)(insics?)?$", re.IGNORECASE)


def read_storage(path: Path) -> dict[str, Any]:
    """A file's calibration entries under their usual names."""
    data = _read_xml(path) if path.suffix.lower() == ".xml" else read_document(path)
    entries = data if isinstance(data, dict) else {}
    spelt = {str(key).lower().replace("_", ""): value for key, value in entries.items()}
    return {_KEYS[key]: value for key, value in spelt.items() if key in _KEYS}


def _read_xml(path: Path) -> dict[str, Any]:
    with about(str(path)):
        try:
            root = ElementTree.fromstring(read_small(path))
        except ElementTree.ParseError as error:
            raise InputError(f"not valid XML: {error}") from None
    # Wildtrack writes its vectors as bare lists, without the `data` element of a matrix.
    values = {node.tag: (node.findtext("data") or node.text or "").split() for node in root}
    return {key: words[0] if len(words) == 1 else words for key, words in values.items()}


def read_opencv(
    source: Path, units: str | None = None, resolution: Resolution = None
) -> list[Camera]:
    """The cameras in a file or under a folder, sorted by name.

    `intr_X` and `extr_X` are the two halves of camera X. Where a folder `intrinsic_zero` stands
    beside `intrinsic_original`, it is the one that goes with the annotated images.
    """
    entries: dict[str, dict[str, Any]] = {}
    for path in storage_files(source):
        uid, content = _PREFIX.sub("", path.stem), read_storage(path)
        if not content.keys() & {"camera_matrix", "rvec"}:
            continue
        entry = entries.setdefault(uid, {})
        if entry.keys() & content.keys() & {"camera_matrix", "rvec"}:
            raise InputError(f"{path} calibrates camera {uid!r} a second time: remove one file")
        entry.update(content)
    if not entries:
        raise InputError(f"{source} holds no camera_matrix, rvec and tvec")
    if entries.keys() <= WILDTRACK:
        units, resolution = units or "cm", resolution or (1920, 1080)
    cameras = []
    for uid, entry in sorted(entries.items()):
        with about(f"camera {uid!r}"):
            cameras.append(_with_pose(storage_lens(uid, entry, resolution), entry))
    return to_floor_frame(cameras, units)


def storage_files(source: Path) -> list[Path]:
    return [
        path
        for path in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if path.suffix.lower() in SUFFIXES
        and not path.name.startswith(".")
        and path.parent.name != "annotations_positions"
        and not (
            path != source
            and path.parent.name == "intrinsic_original"
            and path.parent.with_name("intrinsic_zero").is_dir()
        )
    ]


def storage_lens(uid: str, entry: dict[str, Any], resolution: Resolution) -> Camera:
    """The lens alone, as a camera at the origin. ROS's camera_info uses the same names."""
    matrix = numbers(entry, "camera_matrix", 9).reshape(3, 3)
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[2].tolist() != [0, 0, 1]:
        raise InputError(
            f"camera_matrix is {matrix.tolist()}: calibrate the lens, and give the matrix by rows"
        )
    model = str(entry.get("model") or "0").lower()
    fisheye = model in ("equidistant", "fisheye", "1", "true")
    if not fisheye and model not in ("0", "false", "plumb_bob", "rational_polynomial", "pinhole"):
        raise InputError(
            f"distortion model {model[:40]!r} is not supported: "
            "use plumb_bob, rational_polynomial or equidistant"
        )
    distortion: tuple[float, ...] = ()
    if entry.get("distortion_coefficients"):
        counts = (4,) if fisheye else (0, 4, 5, 8, 12, 14)
        distortion = tuple(numbers(entry, "distortion_coefficients", *counts).tolist())
    if "image_width" in entry:
        sides = {"the image size": [entry["image_width"], entry.get("image_height")]}
        width, height = numbers(sides, "the image size", 2).astype(int).tolist()
        if resolution not in (None, (width, height)):
            raise InputError(f"it was calibrated at {width}x{height}: leave out --resolution")
        resolution = (width, height)
    size = image_size(matrix, resolution)
    return Camera(uid, size, matrix, np.eye(3), np.zeros(3), distortion, fisheye, name=uid)


def _with_pose(lens: Camera, entry: dict[str, Any]) -> Camera:
    turn = numbers(entry, "rvec", 3, 9)
    if len(turn) == 3:
        rotation = Rotation.from_rotvec(turn)
    else:
        matrix = turn.reshape(3, 3)
        if np.linalg.det(matrix) < 0 or not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-3):
            raise InputError("its rotation matrix is not a rotation: give the Rodrigues vector")
        rotation = Rotation.from_matrix(matrix)
    return posed(lens, rotation.as_matrix(), numbers(entry, "tvec", 3))

"""COLMAP text models. Their scale, origin and up are arbitrary, so they are aligned to a floor."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import numbers, posed
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.calibration.solvers.pose import on_a_line
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table
from floortrack.common.units import metres_per

log = logging.getLogger(__name__)

MODELS = {  # how many focal lengths, and how many distortion coefficients
    "SIMPLE_PINHOLE": (1, 0),
    "PINHOLE": (2, 0),
    "SIMPLE_RADIAL": (1, 1),
    "RADIAL": (1, 2),
    "OPENCV": (2, 4),
    "FULL_OPENCV": (2, 8),
    "OPENCV_FISHEYE": (2, 4),
}
ALIGNMENT = {"name": ["image", "camera", "point", "id"], "x": [], "y": [], "z": []}
WORST_ALIGNMENT = 0.05  # RMS error as a share of the landmarks' spread


def read_colmap(folder: Path, alignment: Path | None, units: str | None) -> list[Camera]:
    """One camera per image. Without an alignment the model must already stand on z = 0."""
    if alignment is None and units is None:
        raise InputError(
            "a COLMAP model has no scale or floor: give --align with the measured positions of "
            "three or more images or points, or --units if it is already aligned"
        )
    cameras = _images(folder, _lenses(folder))
    scale, rotation, shift = metres_per(units or "m"), np.eye(3), np.zeros(3)
    if alignment is not None:
        scale, rotation, shift = _similarity(*_landmarks(alignment, folder, cameras, units or "m"))
    return [
        replace(c, rotation=rotation @ c.rotation, position=scale * rotation @ c.position + shift)
        for c in cameras
    ]


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from (line.strip() for line in file if not line.startswith("#"))


def _lenses(folder: Path) -> dict[str, Camera]:
    lenses = {}
    for line in filter(None, _lines(folder / "cameras.txt")):
        uid, model, *words = [*line.split(), ""]
        with about(f"cameras.txt, camera {uid[:20]!r}"):
            if model not in MODELS:
                raise InputError(f"model {model[:40]!r} is not one of {', '.join(MODELS)}")
            focals, terms = MODELS[model]
            key = "the size and parameters"
            width, height, *values = numbers({key: words[:-1]}, key, 4 + focals + terms).tolist()
        cx, cy, *distortion = values[focals:]
        # COLMAP puts the first pixel's centre at (0.5, 0.5), and OpenCV at (0, 0).
        matrix = np.array([[values[0], 0, cx - 0.5], [0, values[focals - 1], cy - 0.5], [0, 0, 1]])
        size, fisheye = (int(width), int(height)), model == "OPENCV_FISHEYE"
        lenses[uid] = Camera(uid, size, matrix, np.eye(3), np.zeros(3), tuple(distortion), fisheye)
    return lenses


def _images(folder: Path, lenses: dict[str, Camera]) -> list[Camera]:
    cameras, lines = [], _lines(folder / "images.txt")
    for line in filter(None, lines):
        next(lines, None)  # its keypoints, which may be an empty line
        words = line.split(maxsplit=9)
        with about(f"images.txt, image {words[0][:20]!r}"):
            pose = numbers({"the pose": words[1:8]}, "the pose", 7)
            if len(words) < 10 or words[8] not in lenses or not pose[:4].any():
                raise InputError("it needs a quaternion, a camera of cameras.txt and a name")
        uid = uid_from(str(PurePosixPath(words[9]).with_suffix("")))
        rotation = Rotation.from_quat(pose[:4], scalar_first=True).as_matrix()
        cameras.append(posed(replace(lenses[words[8]], uid=uid, name=words[9]), rotation, pose[4:]))
    return sorted(cameras, key=lambda camera: camera.uid)


def _landmarks(
    alignment: Path, folder: Path, cameras: list[Camera], units: str
) -> tuple[Floats, Floats]:
    """The (n, 3) positions, in the model and in the world, of the images and points listed."""
    rows = list(read_table(alignment, ALIGNMENT, headerless=True))
    known = {key: camera.position for camera in cameras for key in (camera.uid, camera.name)}
    wanted = {row.text("name") for row in rows} - known.keys()
    if wanted and (folder / "points3D.txt").is_file():
        for words in map(str.split, filter(None, _lines(folder / "points3D.txt"))):
            if words[0] in wanted:
                known[words[0]] = numbers({"a 3D point": words[1:4]}, "a 3D point", 3)
    for row in rows:
        if row.text("name") not in known:
            raise InputError(
                f"{row.where}: {row.text('name')!r} is neither an image's name nor a POINT3D_ID"
            )
    world = [[row.metres(axis, units) for axis in "xyz"] for row in rows]
    return np.array([known[row.text("name")] for row in rows]), np.array(world)


def _similarity(model: Floats, world: Floats) -> tuple[float, Floats, Floats]:
    """Scale, rotation and shift such that world = scale * rotation @ model + shift."""
    if len(world) < 3 or on_a_line(world) or on_a_line(model):
        raise InputError("the alignment needs three or more landmarks that are not in a line")
    source, target = model - model.mean(axis=0), world - world.mean(axis=0)
    rotation = Rotation.align_vectors(target, source)[0].as_matrix()
    scale = float(np.sum(target * (source @ rotation.T)) / np.sum(source**2))
    errors = np.linalg.norm(scale * source @ rotation.T - target, axis=1)
    summary = f"by up to {errors.max():.3f} m, at landmark {errors.argmax() + 1}"
    if np.linalg.norm(errors) > WORST_ALIGNMENT * np.linalg.norm(target):
        raise InputError(f"the alignment misses {summary}: check the positions and the axes")
    log.warning("The alignment to the floor misses %s.", summary)
    return scale, rotation, world.mean(axis=0) - scale * rotation @ model.mean(axis=0)

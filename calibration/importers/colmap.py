"""COLMAP text models. Their scale, origin and up are arbitrary, so they are aligned to a floor."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import numbers
from floortrack.calibration.importers.frame import posed
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.common.inputs import open_text

MODELS = {  # how many focal lengths, and how many distortion coefficients
    "SIMPLE_PINHOLE": (1, 0),
    "PINHOLE": (2, 0),
    "SIMPLE_RADIAL": (1, 1),
    "RADIAL": (1, 2),
    "OPENCV": (2, 4),
    "FULL_OPENCV": (2, 8),
    "OPENCV_FISHEYE": (2, 4),
}


def read_colmap(folder: Path, options: Options) -> Rig:
    """One camera per image. With units and no alignment, the model must already stand on z = 0."""
    floorless = "" if options.units else "a COLMAP model without --units has no scale or floor"
    cameras = _images(folder, _lenses(folder))
    return Rig(cameras, floorless=floorless, points=partial(_points, folder / "points3D.txt"))


def _lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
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


def _points(path: Path, wanted: Collection[str]) -> dict[str, Floats]:
    lines = filter(None, _lines(path)) if wanted and path.is_file() else ()
    return {
        words[0]: numbers({"a 3D point": words[1:4]}, "a 3D point", 3)
        for words in map(str.split, lines)
        if words[0] in wanted
    }

"""Bare 3x4 projection matrices, of either sign and any scale."""

import logging
import re
from pathlib import Path

import numpy as np
from scipy.linalg import rq

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import numbers, to_floor_frame
from floortrack.common.arrays import Floats
from floortrack.common.documents import about, read_document, read_small
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table

log = logging.getLogger(__name__)

Resolution = tuple[int, int] | None


def decompose(uid: str, projection: Floats, resolution: Resolution) -> Camera:
    """The camera of a matrix that sends world points to pixels, in the matrix's own world."""
    projection = np.reshape(projection, (3, 4))
    if np.linalg.cond(projection[:, :3]) > 1e10:
        raise InputError("the projection matrix is singular: give its 12 numbers row by row")
    matrix, rotation = rq(projection[:, :3] * np.sign(np.linalg.det(projection[:, :3])))
    signs = np.sign(np.diag(matrix))
    matrix, rotation = np.triu(matrix * signs / abs(matrix[2, 2])), signs[:, None] * rotation
    position = -np.linalg.solve(projection[:, :3], projection[:, 3]).astype(float)
    return Camera(uid, image_size(matrix, resolution), matrix, rotation.T, position, name=uid)


def image_size(matrix: Floats, resolution: Resolution) -> tuple[int, int]:
    """The stated resolution, or else twice the principal point."""
    cx, cy = matrix[:2, 2]
    if not resolution and min(cx, cy) < 2:
        raise InputError(
            f"the principal point is ({cx:.0f}, {cy:.0f}): check the matrix, or give --resolution"
        )
    if not resolution:
        resolution = round(2 * cx), round(2 * cy)
        log.warning("No image size is stated, so %dx%d is assumed: see --resolution.", *resolution)
    return resolution


def camera_from_projection(
    uid: str, projection: Floats, resolution: Resolution = None, units: str = "m"
) -> Camera:
    return to_floor_frame([decompose(uid, projection, resolution)], units)[0]


def read_matrices(paths: list[Path], units: str | None, resolution: Resolution) -> list[Camera]:
    """Text files of one matrix each, or JSON and YAML of one matrix or of names to matrices."""
    cameras = []
    for path in paths:
        for uid, projection in _matrices(path).items():
            with about(f"camera {uid!r}"):
                cameras.append(decompose(uid, projection, resolution))
    return to_floor_frame(cameras, units)


def _matrices(path: Path) -> dict[str, Floats]:
    if path.suffix.lower() not in (".json", ".yaml", ".yml"):
        return {path.stem: _text_matrix(path)}
    data = read_document(path)
    named = data if isinstance(data, dict) and data else {path.stem: data}
    with about(f"{path.name} is in no known format; read as projection matrices"):
        matrices = {str(uid): numbers(named, uid, 12) for uid in named}
    return {path.stem: matrices["P"]} if list(matrices) == ["P"] else matrices


def _text_matrix(path: Path) -> Floats:
    text = read_small(path).decode("utf-8-sig", errors="replace")
    words = re.findall(r"[^\s,;\[\]]+", text)
    if len(words) == 12:  # on one line, or printed by NumPy or MATLAB
        return numbers({path.name: words}, path.name, 12)
    columns: dict[str, list[str]] = {f"column {n}": [] for n in range(1, 5)}
    try:
        rows = list(read_table(path, columns, headerless=True))
    except InputError:
        rows = []
    if len(rows) != 3 or any("".join(row.cells[4:]).strip() for row in rows):
        raise InputError(
            f"{path.name} is in no known format, nor three rows of four numbers: "
            "`floortrack calibrate import --help` lists the formats"
        )
    return np.array([[row.number(name) for name in columns] for row in rows])

"""Bare 3x4 projection matrices, of either sign and any scale."""

import logging
import re

import numpy as np
from scipy.linalg import rq

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import Document, flat_numbers, numbers
from floortrack.calibration.importers.frame import to_floor_frame
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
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
    rig = Rig([decompose(uid, projection, resolution)], units, z_vertical=True)
    return to_floor_frame(rig, Options()).cameras[0]


def looks_like_matrices(document: Document) -> bool:
    """Even a faulty one, which must be refused and not passed over."""
    if document.data is None:
        return 8 <= len(re.findall(r"\d+\.?\d*", document.text[:5000])) <= 40
    values = document.data.values() if isinstance(document.data, dict) else [document.data]
    return any(len(flat_numbers(value)) == 12 for value in values)


def read_matrices(documents: list[Document], options: Options) -> Rig:
    """Text files of one matrix each, or JSON and YAML of one matrix or of names to matrices."""
    cameras = []
    for document in documents:
        for uid, projection in _matrices(document).items():
            with about(f"camera {uid!r}"):
                cameras.append(decompose(uid, projection, options.resolution))
    return Rig(cameras)


def _matrices(document: Document) -> dict[str, Floats]:
    if document.data is None:
        return {document.stem: _text_matrix(document)}
    if not isinstance(document.data, dict):
        document.data = {document.stem: document.data}
    with about(f"{document.path.name} is in no known format; read as projection matrices"):
        matrices = {uid: numbers(document.data, uid, 12) for uid in list(document.data)}
    return {document.stem: matrices["P"]} if list(matrices) == ["P"] else matrices


def _text_matrix(document: Document) -> Floats:
    if len(values := flat_numbers(document.text)) == 12:  # in any layout, as NumPy or MATLAB print
        return values
    columns: dict[str, list[str]] = {f"column {n}": [] for n in range(1, 5)}
    try:
        rows = list(read_table(document.path, columns, headerless=True))
    except InputError:
        rows = []
    if len(rows) != 3 or any("".join(row.cells[4:]).strip() for row in rows):
        raise InputError(
            f"{document.path.name} is in no known format, nor three rows of four numbers: "
            "`floortrack calibrate import --help` lists the formats"
        )
    return np.array([[row.number(name) for name in columns] for row in rows])

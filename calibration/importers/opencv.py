"""A lens in OpenCV's terms, which most formats share: a matrix, distortion and an image size."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.importers import records
from floortrack.calibration.importers.documents import flat_numbers, numbers
from floortrack.calibration.importers.projection import image_size
from floortrack.calibration.importers.records import Record
from floortrack.calibration.importers.rig import Options
from floortrack.calibration.scene.camera_entry import COEFFICIENTS
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

_MODELS = {
    name: model
    for model, names in {
        "pinhole": "pinhole plumbbob rationalpolynomial radtan radialtangential brownconrady "
        "opencv fullopencv perspective standard rational none",
        "fisheye": "fisheye equidistant equi kannalabrandt kannalabrandt4 kannalabrandt8 kb4 "
        "opencvfisheye",
    }.items()
    for name in names.split()
}
_DISTORTION = re.compile(r"d|kc|.*(dist(?!ance)|coef).*")
_NOT_DISTORTION = re.compile(r"std|dev|err|rms|flag|fix|model|rot|quat|extr|^(r|q|.vecs?)$")


def lens_from(uid: str, record: Record, options: Options) -> Camera:
    """As a camera at the origin."""
    matrix = _matrix(record)
    size = image_size(matrix, _stated_size(record, matrix, options.resolution))
    lens = Camera(uid, size, matrix, np.eye(3), np.zeros(3), name=uid)
    if options.rectified:
        return replace(lens, matrix=record.numbers("p projectionmatrix", 12).reshape(3, 4)[:, :3])
    return with_distortion(lens, record, options.model)


def with_distortion(camera: Camera, record: Record, model: str | None) -> Camera:
    """`model` holds unless the record names its own."""
    model = _model(record, model)
    return replace(camera, distortion=_distortion(record, model), fisheye=model == "fisheye")


def _matrix(record: Record) -> Floats:
    if record.find(records.MATRIX) or not record.find("fx"):
        values = record.numbers("camera_matrix " + records.MATRIX, 9, 4)
    else:
        values = np.array([record.number(name) for name in ("fx", "fy", "cx ppx", "cy ppy")])
    if len(values) == 4:
        fx, fy, cx, cy = values
        values = np.array([fx, record.number("skew", 0), cx, 0, fy, cy, 0, 0, 1])
    matrix = values.reshape(3, 3)
    if min(matrix[0, 0], matrix[1, 1]) < 1e-3 or matrix[1, 0] or matrix[2].tolist() != [0, 0, 1]:
        raise InputError(
            f"camera_matrix is {matrix.tolist()}: calibrate the lens, and give the matrix by rows"
        )
    return matrix


def _model(record: Record, given: str | None) -> str | None:
    """What the file says comes first. A `pinhole` projection may have fisheye distortion."""
    stated = set()
    for key in ("distortionmodel", "cameramodel", "lensmodel", "modeltype", "model", "type"):
        name = re.sub(r"[\W_]", "", str(record.peek(key)).lower()) if record.find(key) else ""
        if name in _MODELS:
            stated.add(_MODELS[name])
            record.take(key)
        elif name and key not in ("model", "type"):  # these two may be the camera's make
            raise InputError(
                f"its lens model {name[:40]!r} is not supported: use plumb_bob, "
                "rational_polynomial or equidistant"
            )
    if (flag := record.take("fisheye fisheyemodel isfisheye usefisheye")) is not None:
        stated.add("fisheye" if str(flag).lower() in ("1", "true", "yes") else "pinhole")
    if record.number("xi", 0):
        raise InputError("its lens model is omnidirectional (xi): calibrate it as a fisheye")
    return min(stated, default=given)


def _distortion(record: Record, model: str | None) -> tuple[float, ...]:
    listed = [
        name
        for name in record.places
        if _DISTORTION.fullmatch(name)
        and not _NOT_DISTORTION.search(name)
        and not _is_blank(record.peek(name))
    ]
    if radial := record.find("radialdistortion radial"):
        k = record.numbers(radial, 1, 2, 3, 6)
        tangential = record.find("tangentialdistortion tangential")
        p = record.numbers(tangential, 2) if tangential else np.zeros(2)
        return tuple(np.r_[np.r_[k, 0][:2], p, k[2:]].tolist())
    if len(listed) > 1:
        raise InputError(f"{' and '.join(listed[:2])} could each be its distortion: remove one")
    if listed:
        values = record.numbers(listed[0], 4, 5, 8, 12, 14)
    elif record.find("k1"):
        values = _named_coefficients(record, model)
    else:
        _refuse_strays(record)
        return ()
    if model == "fisheye" and values[4:].any():
        raise InputError(f"a fisheye lens has 4 coefficients, and this has {len(values)}")
    if model is None and len(values) == 4 and values.any():
        raise InputError(
            "its 4 distortion coefficients could be k1 k2 p1 p2 or a fisheye's k1 to k4: import it "
            "with --model pinhole or --model fisheye"
        )
    return tuple(values[: 4 if model == "fisheye" else None].tolist())


def _is_blank(value: Any) -> bool:
    """An empty list, or a flag such as `undistorted`."""
    value = value.get("data") if isinstance(value, dict) else value
    return not value or isinstance(value, bool)


def _named_coefficients(record: Record, model: str | None) -> Floats:
    if model is None and record.find("k4") and not record.find("p1 k5"):
        raise InputError("k1 to k4 without p1 and p2 suggest a fisheye: import it with --model")
    values = [record.number(name, 0) for name in COEFFICIENTS[model or "pinhole"]]
    if any(record.number(name, 0) for name in COEFFICIENTS["pinhole"]):
        raise InputError("a fisheye lens has no coefficients but k1 to k4")
    return np.array(values)


def _refuse_strays(record: Record) -> None:
    """A lens with no distortion is rare, so coefficients under another name are the likelier."""
    for name, (_, key) in record.places.items():
        values = flat_numbers(record.peek(name))
        small = len(values) in (4, 5, 8, 12, 14) and 0 < np.abs(values[:4]).max() < 1
        if small and name not in records.POSES.split() and not _NOT_DISTORTION.search(name):
            raise InputError(
                f"{key[:40]!r} looks like its distortion: call it distortion_coefficients, or "
                "remove it"
            )


def _stated_size(record: Record, matrix: Floats, given: Size | None) -> Size | None:
    if name := record.find("resolution imagesize imgsize size dim imageshape framesize"):
        value = record.take(name)
        value = value.lower().replace("x", " ") if isinstance(value, str) else value
        size = numbers({name: value}, name, 2, 3)[:2]
        # NumPy's shape has the height first, which the principal point shows.
        size = min(size, size[::-1], key=lambda sides: np.abs(sides / 2 - matrix[:2, 2]).sum())
    elif record.find(widths := "imagewidth width imgwidth framewidth w"):
        heights = "imageheight height imgheight frameheight h"
        size = np.array([record.number(widths), record.number(heights)])
    else:
        return given
    width, height = size.astype(int).tolist()
    if min(width, height) <= 0:  # some tools write 0 or -1 for unknown
        return given
    if given not in (None, (width, height)):
        raise InputError(f"it was calibrated at {width}x{height}: leave out --resolution")
    return width, height

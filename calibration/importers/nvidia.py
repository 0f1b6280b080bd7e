"""DeepStream camInfo files, and the AI City 2024 and SmartSpaces 2025 datasets."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import numbers, to_floor_frame
from floortrack.calibration.importers.projection import (
    Resolution,
    camera_from_projection,
    decompose,
)
from floortrack.calibration.scene.entries import Entry, Pixels, Uid
from floortrack.common.documents import about, read_document
from floortrack.common.errors import InputError

log = logging.getLogger(__name__)

AICITY_KEY = "camera projection matrix"
CENTRED_KEY = "projectionMatrix_3x4"
PIXELS_KEY = "projectionMatrix_3x4_w2p"
DATASET_RESOLUTION = (1920, 1080)


def read_aicity(path: Path, uid: str) -> Camera:
    """One camera's calibration.json."""
    data = read_document(path)
    with about(str(path)):
        return camera_from_projection(uid, numbers(data, AICITY_KEY, 12), DATASET_RESOLUTION)


class _Sensor(Entry):
    id: Uid
    attributes: list[dict[str, Any]] | None = None


class _Size(BaseModel):
    frameWidth: Pixels = DATASET_RESOLUTION[0]
    frameHeight: Pixels = DATASET_RESOLUTION[1]


class _Sensors(BaseModel):
    sensors: list[dict[str, Any]]


def read_smartspaces(path: Path) -> list[Camera]:
    """A scene's calibration.json."""
    data = read_document(path)
    with about(str(path)):
        sensors = _Sensors.model_validate(data).sensors
        cameras = [_sensor(s) for s in sensors if s.get("type", "camera") == "camera"]
        if not cameras:
            raise InputError("none of its sensors is a camera")
        return to_floor_frame(cameras, "m")


def _sensor(entry: dict[str, Any]) -> Camera:
    sensor = _Sensor.model_validate(entry)
    with about(f"camera {sensor.id!r}"):
        stated = {str(a.get("name")): a["value"] for a in sensor.attributes or [] if a.get("value")}
        size = _Size.model_validate(stated)
        # The extrinsic rotation is not quite orthonormal, so the product is decomposed afresh.
        if entry.get("cameraMatrix"):
            projection = numbers(entry, "cameraMatrix", 12)
        else:
            pose = numbers(entry, "extrinsicMatrix", 12).reshape(3, 4)
            projection = numbers(entry, "intrinsicMatrix", 9).reshape(3, 3) @ pose
        return decompose(sensor.id, projection, (size.frameWidth, size.frameHeight))


def read_deepstream(paths: list[Path], units: str | None, resolution: Resolution) -> list[Camera]:
    """One camInfo file per camera, which is named after it."""
    cameras, implied = [], set()
    for path in paths:
        data = read_document(path)
        with about(path.name):
            cameras.append(decompose(path.stem, _cam_info(data, resolution), resolution))
        implied.add(_implied_units(data.get("modelInfo")))
    if units is None and len(implied) == 1 and (units := implied.pop()):
        log.warning("Lengths are read as %s, going by the person's height in modelInfo.", units)
    return to_floor_frame(cameras, units)


def _cam_info(data: dict[str, Any], resolution: Resolution) -> np.ndarray:
    if PIXELS_KEY in data:
        return numbers(data, PIXELS_KEY, 12)
    if not resolution:
        raise InputError(
            f"{CENTRED_KEY} counts pixels from the image's centre: give the stream muxer's size, "
            "such as --resolution 1920x1080"
        )
    to_corner = np.array([[1, 0, resolution[0] / 2], [0, 1, resolution[1] / 2], [0, 0, 1]])
    return to_corner @ numbers(data, CENTRED_KEY, 12).reshape(3, 4)


def _implied_units(model: Any) -> str | None:
    """The one unit in which the first cylinder is as tall as a person, if there is one."""
    model = model[0] if isinstance(model, list) and model else model
    height = model.get("height") if isinstance(model, dict) else None
    if not isinstance(height, int | float):
        return None
    scales = {"m": 1, "cm": 100, "mm": 1000}
    return next((unit for unit, scale in scales.items() if 1.4 <= height / scale <= 2.5), None)

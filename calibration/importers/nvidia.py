"""DeepStream camInfo files, and the AI City 2024 and SmartSpaces 2025 datasets."""

import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import Document, numbers
from floortrack.calibration.importers.opencv import with_distortion
from floortrack.calibration.importers.projection import Resolution, decompose
from floortrack.calibration.importers.records import Record
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.calibration.scene.entries import Coordinate, Entry, Pixels, Uid
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.common.documents import about
from floortrack.common.errors import InputError

log = logging.getLogger(__name__)

AICITY_KEY = "camera projection matrix"
CENTRED_KEY = "projectionMatrix_3x4"
PIXELS_KEY = "projectionMatrix_3x4_w2p"
DATASET_RESOLUTION = (1920, 1080)


def read_aicity(documents: list[Document], options: Options) -> Rig:
    """A calibration.json for each camera."""
    _refuse_options(options)
    cameras = []
    for document in documents:
        with about(str(document.path)):
            projection = numbers(document.data, AICITY_KEY, 12)
            cameras.append(decompose(document.camera_name, projection, DATASET_RESOLUTION))
    return Rig(cameras, "m", z_vertical=True)


def _refuse_options(options: Options) -> None:
    if options.units not in (None, "m") or options.resolution not in (None, DATASET_RESOLUTION):
        raise InputError("this format fixes its units and resolution: leave those options out")


class _Point(Entry):
    x: Coordinate
    y: Coordinate


class _Line(Entry):
    p1: _Point
    p2: _Point


class _Roi(Entry):
    id: str
    roiCoordinates: list[_Point]


class _Wire(Entry):
    id: str
    wire: _Line
    direction: _Line | None = None  # an arrow across it


class _Zones(Entry):
    rois: list[_Roi] = Field(default_factory=list)
    tripwires: list[_Wire] = Field(default_factory=list)


class _Sensor(Entry):
    id: Uid
    attributes: list[dict[str, Any]] = Field(default_factory=list)


class _Size(BaseModel):
    frameWidth: Pixels = DATASET_RESOLUTION[0]
    frameHeight: Pixels = DATASET_RESOLUTION[1]


class _Sensors(Entry):
    sensors: list[dict[str, Any]]
    calibrationType: Literal["cartesian", ""] = "cartesian"  # the others are not in metres


def read_smartspaces(documents: list[Document], options: Options) -> Rig:
    """A site's calibration.json, with the zones that it or its sensors have."""
    _refuse_options(options)
    rig = Rig([], "m", z_vertical=True)
    for data in (document.data for document in documents):
        _Sensors.model_validate(data)
        data.pop("calibrationType", None)
        _add_zones(rig, data, "site")
        for entry in data["sensors"]:
            if entry.get("type", "camera") == "camera":
                rig.cameras.append(_sensor(entry))
                _add_zones(rig, entry, rig.cameras[-1].uid)
    if not rig.cameras:
        raise InputError("none of its sensors is a camera")
    return rig


def _sensor(entry: dict[str, Any]) -> Camera:
    sensor = _Sensor.model_validate(entry)
    with about(f"camera {sensor.id!r}"):
        stated = {str(a.get("name")): a["value"] for a in sensor.attributes if a.get("value")}
        size = _Size.model_validate(stated)
        entry.update(id=None, type=None, attributes=_without(stated, _Size))
        # The extrinsic rotation is not quite orthonormal, so the product is decomposed afresh.
        if entry.get("cameraMatrix"):
            projection = numbers(entry, "cameraMatrix", 12)
        else:
            pose = numbers(entry, "extrinsicMatrix", 12).reshape(3, 4)
            projection = numbers(entry, "intrinsicMatrix", 9).reshape(3, 3) @ pose
        camera = decompose(sensor.id, projection, (size.frameWidth, size.frameHeight))
        return with_distortion(camera, Record(entry), "pinhole")


def _without(entry: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in model.model_fields}


def _add_zones(rig: Rig, entry: dict[str, Any], owner: str) -> None:
    zones = _Zones.model_validate(entry)
    for key, model in (("rois", _Roi), ("tripwires", _Wire)):
        entry[key] = [_without(zone, model) for zone in entry.get(key) or []]
    for roi in zones.rois:
        if points := tuple((p.x, p.y) for p in roi.roiCoordinates):
            _add(rig.regions, Region(uid_from(roi.id), roi.id, points), owner)
    for line in zones.tripwires:
        a, b = line.wire.p1, line.wire.p2
        if arrow := line.direction:  # which is to cross from left to right, our direction 1
            across, along = arrow.p2.x - arrow.p1.x, arrow.p2.y - arrow.p1.y
            a, b = (b, a) if (b.x - a.x) * along > (b.y - a.y) * across else (a, b)
        _add(rig.tripwires, Tripwire(uid_from(line.id), line.id, ((a.x, a.y), (b.x, b.y))), owner)


def _add(zones: list[Any], zone: Region | Tripwire, owner: str) -> None:
    """Sensors repeat the zones that they share, and number their own from 1."""
    if not any(zone.name == other.name and zone.points == other.points for other in zones):
        taken = any(zone.uid == other.uid for other in zones)
        zones.append(replace(zone, uid=f"{owner}-{zone.uid}") if taken else zone)


def read_deepstream(documents: list[Document], options: Options) -> Rig:
    """One camInfo file per camera, which is named after it."""
    cameras, implied = [], set()
    for document in documents:
        with about(document.path.name):
            projection = _cam_info(document.data, options.resolution)
            camera = decompose(document.stem, projection, options.resolution)
            cameras.append(with_distortion(camera, Record(document.data), options.model))
        implied.add(_implied_units(document.data.get("modelInfo")))
    units = implied.pop() if len(implied) == 1 else None
    if units and not options.units:
        log.warning("Lengths are read as %s, going by the person's height in modelInfo.", units)
    return Rig(cameras, units, z_vertical=True)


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
